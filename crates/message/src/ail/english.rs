//! Renders a message as plain English.

use super::commands::built_in;
use super::extensions::Extensions;
use crate::message::{Message, Receiver, is_place_key};
use crate::text::{enumeration, printable};
use crate::value::{Value, duration_parts, is_decimal};

#[rustfmt::skip]
const LONG_KEYS: [(&str, &str); 38] = [
    ("alt", "alternative"), ("attr", "attribute"), ("avg", "average"), ("cap", "capabilities"),
    ("cf", "confidence"), ("cfg", "configuration"), ("cmds", "commands"), ("cnt", "count"),
    ("ctx", "context"), ("cur", "current"), ("desc", "description"), ("dst", "destination"),
    ("dur", "duration"), ("el", "element"), ("env", "environment"), ("err", "error"),
    ("ext", "extension"), ("fmt", "format"), ("fn", "function"), ("idx", "index"),
    ("len", "length"), ("lvl", "level"), ("msg", "message"), ("num", "number"),
    ("op", "operation"), ("pos", "position"), ("prev", "previous"), ("pri", "priority"),
    ("ref", "in reply to"), ("seq", "sequence number"), ("sev", "severity"), ("sid", "session or stream"),
    ("src", "source"), ("ts", "time"), ("ttl", "time to live"), ("v", "version"),
    ("val", "value"), ("ver", "version"),
];

#[rustfmt::skip]
const ERROR_CODES: [(&str, &str); 9] = [
    ("400", "bad request"), ("401", "not authenticated"), ("403", "forbidden"), ("404", "not found"),
    ("408", "timed out"), ("409", "conflict"), ("429", "too many requests"), ("500", "internal error"),
    ("503", "unavailable"),
];

/// Keys whose values are durations. Elsewhere `5m` might be metres or millions.
const DURATION_KEYS: [&str; 7] = ["ttl", "dur", "delay", "timeout", "time", "eta", "uptime"];

/// Renders a message for a person: a sentence for each command, its payload as a list, and the body.
///
/// Abbreviated keys are written out, with those of the extensions. Ids and other text stay as they are.
///
/// ```
/// use tersely_message::ail;
///
/// let english = ail::expand(&ail::decode("B→A:ERR:code:503|delay:2s")?, &ail::Extensions::new());
/// assert_eq!(english, "B reports an error to A.\n- code: 503 (unavailable)\n- delay: 2 seconds");
/// # Ok::<(), tersely_message::Problem>(())
/// ```
pub fn expand(message: &Message, extensions: &Extensions) -> String {
    let paragraphs = message.lines().map(|line| {
        let mut writer = Writer { out: sentence(line), extensions, command: &line.command };
        for (place, (key, value)) in line.payload.iter().enumerate() {
            writer.entry((!is_place_key(key, place)).then_some(key), value, 0);
        }
        writer.out
    });
    printable(&paragraphs.chain(message.body.clone()).collect::<Vec<_>>().join("\n\n"))
}

fn sentence(message: &Message) -> String {
    let receiver = match &message.receiver {
        Some(Receiver::Single(agent)) => agent.clone(),
        Some(Receiver::Broadcast) => "everyone".into(),
        Some(Receiver::Multicast(agents)) if agents.is_empty() => "nobody".into(),
        Some(Receiver::Multicast(agents)) => enumeration(agents),
        Some(Receiver::Anycast(group)) => format!("any one member of {group}"),
        None => "the receiver".into(),
    };
    let act = match (built_in(&message.command), message.command.split_once('.')) {
        (Some(command), _) => command.act.replace("{}", &receiver),
        (_, Some((namespace, name))) => {
            format!("sends {receiver} the command {name} of the extension {namespace}")
        }
        _ => format!("sends {receiver} the command {}", message.command),
    };
    format!("{} {act}.", message.sender.as_deref().unwrap_or("The sender"))
}

/// A duration such as `2.5s` in words.
fn duration(text: &str) -> Option<String> {
    let (amount, (_, unit, _)) = duration_parts(text)?;
    Some(format!("{amount} {unit}{}", if amount == "1" { "" } else { "s" }))
}

/// A percentage, or under a fitting key a duration, perhaps marked as rough by `~`.
fn quantity(key: &str, text: &str) -> Option<String> {
    let (about, amount) = text.strip_prefix('~').map_or(("", text), |amount| ("about ", amount));
    let percent = amount
        .strip_suffix("pct")
        .filter(|number| is_decimal(number))
        .map(|number| format!("{number}%"));
    percent
        .or_else(|| duration(amount).filter(|_| DURATION_KEYS.contains(&key)))
        .map(|words| format!("{about}{words}"))
}

struct Writer<'w> {
    out: String,
    extensions: &'w Extensions,
    command: &'w str,
}

impl Writer<'_> {
    fn entry(&mut self, key: Option<&str>, value: &Value, depth: usize) {
        let indent = "  ".repeat(depth);
        let label = key.map(|key| format!(" {}:", self.long_key(key))).unwrap_or_default();
        self.out.extend(["\n", &indent, "-", &label]);
        if let Some(phrase) = self.phrase(key.unwrap_or_default(), value) {
            return self.out.extend([" ", &phrase.replace('\n', &format!("\n{indent}  "))]);
        }
        match value {
            Value::Map(fields) => {
                fields.iter().for_each(|(key, inner)| self.entry(Some(key), inner, depth + 1));
            }
            Value::List(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.entry(Some(&format!("item {}", index + 1)), item, depth + 1);
                }
            }
            _ => {}
        }
    }

    fn long_key<'k>(&'k self, key: &'k str) -> &'k str {
        let own = self
            .extensions
            .for_key(self.command, key)
            .map(|(schema, key)| (key, schema.long_form(key)));
        match own {
            Some((short, long)) if short != long => long,
            _ => LONG_KEYS.iter().find(|known| known.0 == key).map_or(key, |known| known.1),
        }
    }

    /// A value in a few words, unless it needs a list of its own.
    fn phrase(&self, key: &str, value: &Value) -> Option<String> {
        let phrases = |items: &[Value]| {
            let simple = |item: &Value| {
                (!matches!(item, Value::List(_) | Value::Map(_)))
                    .then(|| self.phrase("", item))
                    .flatten()
            };
            items
                .iter()
                .map(|item| simple(item).filter(|phrase| !phrase.contains([',', '\n'])))
                .collect::<Option<Vec<_>>>()
        };
        Some(match value {
            Value::Null => "no value".into(),
            Value::Bool(flag) => if *flag { "yes" } else { "no" }.into(),
            Value::Number(number) => self.number(key, number.as_str()),
            Value::String(text) if text.is_empty() => "empty text".into(),
            Value::String(text) => quantity(key, text).unwrap_or_else(|| text.clone()),
            Value::List(items) if items.is_empty() => "an empty list".into(),
            Value::List(items) => phrases(items)?.join(", "),
            Value::Map(fields) if fields.is_empty() => "an empty map".into(),
            Value::Map(_) => match value.as_call()? {
                (name, []) => format!("a call of {name}"),
                (name, arguments) => {
                    format!("a call of {name} with {}", enumeration(&phrases(arguments)?))
                }
            },
        })
    }

    fn number(&self, key: &str, number: &str) -> String {
        let meaning = ERROR_CODES
            .iter()
            .find(|code| code.0 == number)
            .filter(|_| matches!(self.command, "ERR" | "FAIL" | "NAK"));
        match (key, meaning) {
            ("code", Some((_, meaning))) => format!("{number} ({meaning})"),
            ("cf", _) => format!("{number}%"),
            ("pri", _) => format!("{number} (9 is highest)"),
            _ => number.into(),
        }
    }
}
