//! Writes AIL: the shortest form that the public specification allows, or else our addition.

use std::fmt::Write;

use tersely_pack::{Packer, Tokenizer};

use super::body;
use crate::json::{write_fields, write_joined};
use crate::message::{Message, Receiver, is_place_key};
use crate::value::{Value, is_decimal, is_number};

/// Writes a message as AIL, with the default settings of [`Encoder`].
pub fn encode(message: &Message) -> String {
    Encoder::new().encode(message)
}

/// Settings for writing AIL.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Encoder {
    ascii: bool,
    pack: Option<Tokenizer>,
}

impl Encoder {
    /// Writes `→`, and the payload in the line.
    pub fn new() -> Self {
        Self::default()
    }

    /// Writes `->` for `→`.
    pub fn ascii(mut self, ascii: bool) -> Self {
        self.ascii = ascii;
        self
    }

    /// Sends a payload as a packed body where that takes fewer of this tokenizer's tokens.
    ///
    /// A message that has a body already keeps its payload in the line.
    pub fn pack(mut self, tokenizer: Tokenizer) -> Self {
        self.pack = Some(tokenizer);
        self
    }

    /// Writes a message. The result has no final line break.
    pub fn encode(&self, message: &Message) -> String {
        let mut out = String::with_capacity(96);
        for (index, line) in message.lines().enumerate() {
            out.extend((index > 0).then_some('\n'));
            self.head(&mut out, line);
            groups(&mut out, &line.payload);
        }
        match &message.body {
            Some(text) => body::write(&mut out, text),
            None => return self.packed_if_shorter(message, &out).unwrap_or(out),
        }
        out
    }

    /// `None` too if packing or counting fails, as the plain line says the same.
    fn packed_if_shorter(&self, message: &Message, plain: &str) -> Option<String> {
        let tokenizer = self.pack.as_ref().filter(|_| !message.payload.is_empty())?;
        let (mut json, mut out) = (String::new(), String::new());
        write_fields(&mut json, &message.payload);
        self.head(&mut out, message);
        body::write_packed_payload(
            &mut out,
            &Packer::new().tokenizer(tokenizer.clone()).pack(&json).ok()?,
        );
        (tokenizer.count(&out).ok()? < tokenizer.count(plain).ok()?).then_some(out)
    }

    fn head(&self, out: &mut String, message: &Message) {
        if message.sender.is_some() || message.receiver.is_some() {
            match &message.sender {
                // `-->` would read as a long arrow.
                Some(sender) if self.ascii && sender.ends_with('-') => quoted(out, sender),
                Some(sender) => agent(out, sender),
                None => {}
            }
            out.push_str(if self.ascii { "->" } else { "→" });
            message.receiver.iter().for_each(|to| receiver(out, to));
            out.push(':');
        }
        out.push_str(&message.command);
    }
}

fn receiver(out: &mut String, receiver: &Receiver) {
    match receiver {
        Receiver::Single(name) => agent(out, name),
        Receiver::Broadcast => out.push('*'),
        Receiver::Multicast(names) => write_joined(out, "[,]", names, |out, name| agent(out, name)),
        Receiver::Anycast(group) => {
            write_joined(out, "<,>", &[group], |out, name| agent(out, name));
        }
    }
}

fn agent(out: &mut String, name: &str) {
    let is_bare =
        name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.'));
    if is_bare { out.push_str(name) } else { quoted(out, name) }
}

fn groups(out: &mut String, payload: &[(String, Value)]) {
    for (place, entry) in payload.iter().enumerate() {
        out.push(if place == 0 { ':' } else { '|' });
        if is_place_key(&entry.0, place) { value(out, &entry.1) } else { field(out, entry) }
    }
}

fn field(out: &mut String, (key, content): &(String, Value)) {
    if key.as_bytes().split(|&byte| byte == b'.').all(is_identifier) {
        out.push_str(key);
    } else {
        quoted(out, key);
    }
    out.push(':');
    value(out, content);
}

fn is_identifier(bytes: &[u8]) -> bool {
    matches!(bytes, [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..])
        && bytes.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

pub(super) fn value(out: &mut String, content: &Value) {
    match content {
        Value::Null => out.push('_'),
        Value::Bool(flag) => out.push(if *flag { 'T' } else { 'F' }),
        Value::Number(number) => out.push_str(number.as_str()),
        Value::String(text) => string(out, text),
        Value::List(items) => write_joined(out, "[,]", items, value),
        Value::Map(fields) => {
            match content.as_call().filter(|(name, _)| is_identifier(name.as_bytes())) {
                Some((name, arguments)) => {
                    out.push_str(name);
                    write_joined(out, "(,)", arguments, value);
                }
                None => write_joined(out, "{,}", fields, field),
            }
        }
    }
}

/// A value as AIL.
pub(super) fn spelled(content: &Value) -> String {
    let mut out = String::new();
    value(&mut out, content);
    out
}

fn string(out: &mut String, text: &str) {
    let is_other_type = match text.as_bytes() {
        [] | [b'T' | b'F' | b'_'] => true,
        [b'0'..=b'9' | b'-', ..] => is_number(text) || is_decimal(text),
        _ => false,
    };
    // The specification shows these marks only at a value's edges.
    let ([b'#' | b'@' | b'!', core @ ..] | core) = text.as_bytes();
    let core = core.strip_suffix(b"?").unwrap_or(core);
    let (mut needs_quotes, mut delimiters, mut escapes) = (is_other_type, 0, 0);
    for (at, byte) in core.iter().enumerate() {
        match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'/' | b'+' | b'~' | b'.' => {}
            b'-' => needs_quotes |= core[at..].starts_with(b"---"),
            b':' | b'|' | b',' => delimiters += 1,
            b'\\' | b'"' | b'\n' | b'\t' => escapes += 1,
            _ => return quoted(out, text),
        }
    }
    // One escape is shorter than two quotes. The escapes that quotes need too cost nothing more.
    match delimiters + escapes {
        _ if needs_quotes || delimiters > 1 => quoted(out, text),
        0 => out.push_str(text),
        _ => escaped(out, text, true),
    }
}

fn quoted(out: &mut String, text: &str) {
    out.push('"');
    escaped(out, text, false);
    out.push('"');
}

fn escaped(out: &mut String, text: &str, is_bare: bool) {
    for c in text.chars() {
        match c {
            '\\' | '"' => out.extend(['\\', c]),
            ':' | '|' | ',' if is_bare => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\t' => out.push_str("\\t"),
            '\r' => out.push_str("\\r"),
            // Some programs break lines at the last two.
            _ if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}') => {
                _ = write!(out, "\\u{:04x}", u32::from(c));
            }
            _ => out.push(c),
        }
    }
}
