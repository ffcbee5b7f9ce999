//! The system prompt that teaches a model AIL.

use super::commands::BUILT_IN;
use super::extensions::Extensions;
use super::write::encode_value;

const SYNTAX: &str = r#"Write to other agents in AIL. Send the message alone: no code fence, no other text.
Form: SENDER→RECEIVER:COMMAND:key:value|key:value. The route and the payload are optional. No spaces beside separators.
Receiver: B, * (all), [B,C] (each), <GROUP> (any one).
Values: 42, 3.5, T, F, _ (null), word, main.rs, [a,b], {k:v}, fn(a,b). Quote text with spaces or marks: "hello, world"; escape \" \\ \n. A value may stand without a key."#;

const CONVENTIONS: &str = "Keys: id, ref (the message answered), sid (session), seq, ttl, pri (0-9, 9 first), topic, status, code (as in HTTP), msg, reason, cf (confidence 0-100). Durations: 500ms 3s 5m 1h 2d.
For reasoning or doubt, and when cf is under 80, add a line of --- and then plain text.
Examples:
A→B:DO:id:m1|task:build|files:[a.rs,b.rs]
B→A:ERR:ref:m1|code:503|msg:\"cache is down\"|retry:T
ACK:#m1";

const EXTENSIONS: &str = "Extensions. Write a command as NAMESPACE.COMMAND. keys gives each key's type or allowed values, enums the allowed values of a key or type, and abbr the short form of a key.";

/// The system prompt that teaches a model AIL and these extensions.
pub fn prompt(extensions: &Extensions) -> String {
    let mut groups = Vec::new();
    for group in BUILT_IN.chunk_by(|left, right| left.purpose == right.purpose) {
        let names: Vec<_> = group.iter().map(|command| command.name).collect();
        groups.push(format!("{} ({})", names.join(" "), group[0].purpose));
    }
    let commands = format!("Commands: {}.", groups.join(", "));

    let mut lines = vec![SYNTAX.into(), commands, CONVENTIONS.into()];
    if extensions.iter().next().is_some() {
        lines.push(EXTENSIONS.into());
    }
    for schema in extensions.iter() {
        lines.push(format!("{}: {}", schema.namespace, encode_value(&schema.source)));
    }
    lines.join("\n")
}
