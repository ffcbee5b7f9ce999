//! Renders a message as plain English.

use super::commands::built_in;
use super::extensions::Extensions;
use crate::message::{Message, Receiver, is_positional_key};
use crate::number::{is_decimal, split_duration};
use crate::text::{join_with_and, printable};
use crate::value::Value;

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
    let mut paragraphs = Vec::new();
    for line in message.lines() {
        let mut writer = Writer { out: sentence(line), extensions, command: &line.command };
        for (index, (key, value)) in line.payload.iter().enumerate() {
            let key = if is_positional_key(key, index) { None } else { Some(key.as_str()) };
            writer.write_entry(key, value, 0);
        }
        paragraphs.push(writer.out);
    }

    paragraphs.extend(message.body.clone());
    printable(&paragraphs.join("\n\n"))
}

fn sentence(message: &Message) -> String {
    let receiver = match &message.receiver {
        Some(Receiver::Single(agent)) => agent.clone(),
        Some(Receiver::Broadcast) => "everyone".into(),
        Some(Receiver::Multicast(agents)) if agents.is_empty() => "nobody".into(),
        Some(Receiver::Multicast(agents)) => join_with_and(agents),
        Some(Receiver::Anycast(group)) => format!("any one member of {group}"),
        None => "the receiver".into(),
    };

    let act = if let Some(command) = built_in(&message.command) {
        command.act.replace("{}", &receiver)
    } else if let Some((namespace, name)) = message.command.split_once('.') {
        format!("sends {receiver} the command {name} of the extension {namespace}")
    } else {
        format!("sends {receiver} the command {}", message.command)
    };

    format!("{} {act}.", message.sender.as_deref().unwrap_or("The sender"))
}

/// A duration such as `2.5s` in words.
fn duration(text: &str) -> Option<String> {
    let (amount, unit) = split_duration(text)?;
    let plural = if amount == "1" { "" } else { "s" };
    Some(format!("{amount} {}{plural}", unit.name))
}

/// A percentage in words, or a duration if the key is for one. A leading `~` reads as "about".
fn quantity(key: &str, text: &str) -> Option<String> {
    let (about, amount) = match text.strip_prefix('~') {
        Some(amount) => ("about ", amount),
        None => ("", text),
    };

    if let Some(number) = amount.strip_suffix("pct")
        && is_decimal(number)
    {
        return Some(format!("{about}{number}%"));
    }
    if DURATION_KEYS.contains(&key) {
        return Some(format!("{about}{}", duration(amount)?));
    }
    None
}

/// The value that a table has for a key.
fn look_up(table: &[(&str, &'static str)], key: &str) -> Option<&'static str> {
    table.iter().find(|(known, _)| *known == key).map(|(_, value)| *value)
}

struct Writer<'w> {
    out: String,
    extensions: &'w Extensions,
    command: &'w str,
}

impl Writer<'_> {
    /// Writes one item of the list, with a nested list below it if its value needs one.
    fn write_entry(&mut self, key: Option<&str>, value: &Value, depth: usize) {
        let indent = "  ".repeat(depth);
        self.out.extend(["\n", &indent, "-"]);
        if let Some(key) = key {
            let label = format!(" {}:", self.long_key(key));
            self.out.push_str(&label);
        }

        if let Some(phrase) = self.phrase(key.unwrap_or(""), value) {
            // Further lines of a text are indented to stay within their item.
            let indented = phrase.replace('\n', &format!("\n{indent}  "));
            self.out.extend([" ", &indented]);
            return;
        }

        match value {
            Value::Map(fields) => {
                for (key, inner) in fields {
                    self.write_entry(Some(key), inner, depth + 1);
                }
            }
            Value::List(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.write_entry(Some(&format!("item {}", index + 1)), item, depth + 1);
                }
            }
            _ => {}
        }
    }

    /// A key written out. An extension's abbreviation wins over a built-in one.
    fn long_key<'k>(&'k self, key: &'k str) -> &'k str {
        if let Some((schema, own_key)) = self.extensions.for_key(self.command, key) {
            let long = schema.long_form(own_key);
            if long != own_key {
                return long;
            }
        }
        look_up(&LONG_KEYS, key).unwrap_or(key)
    }

    /// A value in a few words, unless it needs a list of its own.
    fn phrase(&self, key: &str, value: &Value) -> Option<String> {
        let phrase = match value {
            Value::Null => "no value".into(),
            Value::Bool(true) => "yes".into(),
            Value::Bool(false) => "no".into(),
            Value::Number(number) => self.number(key, number.as_str()),
            Value::String(text) if text.is_empty() => "empty text".into(),
            Value::String(text) => quantity(key, text).unwrap_or_else(|| text.clone()),
            Value::List(items) if items.is_empty() => "an empty list".into(),
            Value::List(items) => self.inline_phrases(items)?.join(", "),
            Value::Map(fields) if fields.is_empty() => "an empty map".into(),
            Value::Map(_) => match value.as_call()? {
                (name, []) => format!("a call of {name}"),
                (name, arguments) => {
                    let arguments = join_with_and(&self.inline_phrases(arguments)?);
                    format!("a call of {name} with {arguments}")
                }
            },
        };
        Some(phrase)
    }

    /// A phrase for each item, if they can all stand on one line with commas between them.
    fn inline_phrases(&self, items: &[Value]) -> Option<Vec<String>> {
        let mut phrases = Vec::new();
        for item in items {
            if matches!(item, Value::List(_) | Value::Map(_)) {
                return None;
            }
            let phrase = self.phrase("", item)?;
            if phrase.contains([',', '\n']) {
                return None;
            }
            phrases.push(phrase);
        }
        Some(phrases)
    }

    fn number(&self, key: &str, number: &str) -> String {
        let is_error = matches!(self.command, "ERR" | "FAIL" | "NAK");
        match key {
            "code" if is_error => match look_up(&ERROR_CODES, number) {
                Some(meaning) => format!("{number} ({meaning})"),
                None => number.into(),
            },
            "cf" => format!("{number}%"),
            "pri" => format!("{number} (9 is highest)"),
            _ => number.into(),
        }
    }
}
