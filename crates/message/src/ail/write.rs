//! Writes AIL: the shortest form that the public specification allows, or else our addition.

use std::fmt::Write;

use tersely_pack::{Packer, Tokenizer};

use super::body;
use crate::json::{self, write_joined};
use crate::message::{Message, Receiver, is_positional_key};
use crate::number::{is_decimal, is_json_number};
use crate::value::Value;

/// Room for a typical message, so that the output seldom has to grow.
const INITIAL_CAPACITY: usize = 96;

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
        let mut out = String::with_capacity(INITIAL_CAPACITY);
        for (index, line) in message.lines().enumerate() {
            if index > 0 {
                out.push('\n');
            }
            self.write_head(&mut out, line);
            write_groups(&mut out, &line.payload);
        }

        if let Some(text) = &message.body {
            body::write(&mut out, text);
        } else if let Some(packed) = self.packed_if_shorter(message, &out) {
            return packed;
        }
        out
    }

    /// The message with a packed payload, if packing is on and takes fewer tokens than `plain`.
    fn packed_if_shorter(&self, message: &Message, plain: &str) -> Option<String> {
        let tokenizer = self.pack.as_ref()?;
        if message.payload.is_empty() {
            return None;
        }

        // Nothing is lost if packing or counting fails, since the plain line says the same.
        let mut payload = String::new();
        json::write_fields(&mut payload, &message.payload);
        let packed = Packer::new().tokenizer(tokenizer.clone()).pack(&payload).ok()?;

        let mut out = String::new();
        self.write_head(&mut out, message);
        body::write_packed_payload(&mut out, &packed);

        let is_shorter = tokenizer.count(&out).ok()? < tokenizer.count(plain).ok()?;
        if is_shorter { Some(out) } else { None }
    }

    /// Writes the route, if there is one, and the command.
    fn write_head(&self, out: &mut String, message: &Message) {
        if message.sender.is_some() || message.receiver.is_some() {
            match &message.sender {
                // `-->` would read as a long arrow.
                Some(sender) if self.ascii && sender.ends_with('-') => write_quoted(out, sender),
                Some(sender) => write_agent(out, sender),
                None => {}
            }
            out.push_str(if self.ascii { "->" } else { "→" });
            if let Some(receiver) = &message.receiver {
                write_receiver(out, receiver);
            }
            out.push(':');
        }

        out.push_str(&message.command);
    }
}

fn write_receiver(out: &mut String, receiver: &Receiver) {
    match receiver {
        Receiver::Single(name) => write_agent(out, name),
        Receiver::Broadcast => out.push('*'),
        Receiver::Multicast(names) => {
            write_joined(out, '[', names, ']', |out, name| write_agent(out, name));
        }
        Receiver::Anycast(group) => {
            out.push('<');
            write_agent(out, group);
            out.push('>');
        }
    }
}

fn write_agent(out: &mut String, name: &str) {
    let is_bare =
        name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.'));
    if is_bare {
        out.push_str(name);
    } else {
        write_quoted(out, name);
    }
}

fn write_groups(out: &mut String, payload: &[(String, Value)]) {
    for (index, (key, value)) in payload.iter().enumerate() {
        out.push(if index == 0 { ':' } else { '|' });
        if is_positional_key(key, index) {
            write_value(out, value);
        } else {
            write_field(out, key, value);
        }
    }
}

fn write_field(out: &mut String, key: &str, value: &Value) {
    // A key may have a namespace, as in `GAME.hp`.
    if key.as_bytes().split(|&byte| byte == b'.').all(is_identifier) {
        out.push_str(key);
    } else {
        write_quoted(out, key);
    }
    out.push(':');
    write_value(out, value);
}

fn is_identifier(bytes: &[u8]) -> bool {
    matches!(bytes, [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..])
        && bytes.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn write_value(out: &mut String, value: &Value) {
    match value {
        Value::Null => out.push('_'),
        Value::Bool(flag) => out.push(if *flag { 'T' } else { 'F' }),
        Value::Number(number) => out.push_str(number.as_str()),
        Value::String(text) => write_string(out, text),
        Value::List(items) => write_joined(out, '[', items, ']', write_value),
        Value::Map(fields) => match value.as_call() {
            Some((name, arguments)) if is_identifier(name.as_bytes()) => {
                out.push_str(name);
                write_joined(out, '(', arguments, ')', write_value);
            }
            _ => write_joined(out, '{', fields, '}', |out, (key, value)| {
                write_field(out, key, value);
            }),
        },
    }
}

/// A value as AIL.
pub(super) fn encode_value(value: &Value) -> String {
    let mut out = String::new();
    write_value(&mut out, value);
    out
}

/// Writes a string in its shortest form: bare, bare with escapes, or quoted.
fn write_string(out: &mut String, text: &str) {
    if looks_like_other_type(text) {
        return write_quoted(out, text);
    }

    let inner = without_edge_marks(text.as_bytes());
    let mut has_body_separator = false;
    let mut delimiters = 0;
    let mut escapes = 0;
    for (at, byte) in inner.iter().enumerate() {
        match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'/' | b'+' | b'~' | b'.' => {}
            b'-' => has_body_separator |= inner[at..].starts_with(b"---"),
            b':' | b'|' | b',' => delimiters += 1,
            b'\\' | b'"' | b'\n' | b'\t' => escapes += 1,
            _ => return write_quoted(out, text),
        }
    }

    // Escaping one delimiter is shorter than two quotes. The other escapes don't count
    // against the bare form, because a quoted string needs them too.
    if has_body_separator || delimiters > 1 {
        write_quoted(out, text);
    } else if delimiters + escapes > 0 {
        write_escaped(out, text, true);
    } else {
        out.push_str(text);
    }
}

/// Whether a bare string could be taken for nothing at all, a flag, null or a number.
fn looks_like_other_type(text: &str) -> bool {
    match text.as_bytes() {
        [] | [b'T' | b'F' | b'_'] => true,
        [b'0'..=b'9' | b'-', ..] => is_json_number(text) || is_decimal(text),
        _ => false,
    }
}

/// Drops a leading `#`, `@` or `!` and a final `?`. The specification shows them bare only there.
fn without_edge_marks(bytes: &[u8]) -> &[u8] {
    let rest = match bytes {
        [b'#' | b'@' | b'!', rest @ ..] => rest,
        _ => bytes,
    };
    rest.strip_suffix(b"?").unwrap_or(rest)
}

fn write_quoted(out: &mut String, text: &str) {
    out.push('"');
    write_escaped(out, text, false);
    out.push('"');
}

fn write_escaped(out: &mut String, text: &str, is_bare: bool) {
    for c in text.chars() {
        match c {
            '\\' | '"' => out.extend(['\\', c]),
            ':' | '|' | ',' if is_bare => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\t' => out.push_str("\\t"),
            '\r' => out.push_str("\\r"),
            // U+2028 and U+2029 are escaped too, because some programs break lines at them.
            _ if c.is_control() || matches!(c, '\u{2028}' | '\u{2029}') => {
                write!(out, "\\u{:04x}", u32::from(c)).expect("writing to a String can't fail");
            }
            _ => out.push(c),
        }
    }
}
