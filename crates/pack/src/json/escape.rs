//! Our one spelling of a string: only `"`, `\` and control characters are escaped.

use std::borrow::Cow;
use std::fmt::Write;

use crate::scan::len_until;

/// How many bytes come before the first quote, backslash or control character.
#[inline]
pub(crate) fn plain_len(bytes: &[u8]) -> usize {
    len_until(bytes, |byte| (byte < 0x20) | (byte == b'"') | (byte == b'\\'))
}

/// The length, quotes included, of the well-formed string at the start.
#[inline]
pub(crate) fn string_len(bytes: &[u8]) -> usize {
    let mut len = 1;
    loop {
        len += plain_len(&bytes[len..]);
        if bytes[len] == b'"' {
            return len + 1;
        }
        len += 2;
    }
}

pub(crate) fn push_escaped_char(out: &mut String, c: char) {
    match c {
        '"' => out.push_str("\\\""),
        '\\' => out.push_str("\\\\"),
        '\u{8}' => out.push_str("\\b"),
        '\u{c}' => out.push_str("\\f"),
        '\n' => out.push_str("\\n"),
        '\r' => out.push_str("\\r"),
        '\t' => out.push_str("\\t"),
        ..' ' => write!(out, "\\u{:04x}", u32::from(c)).expect("a String takes any text"),
        _ => out.push(c),
    }
}

pub(crate) fn push_escaped(out: &mut String, mut text: &str) {
    loop {
        let (plain, rest) = text.split_at(plain_len(text.as_bytes()));
        out.push_str(plain);
        let Some(&special) = rest.as_bytes().first() else { return };
        push_escaped_char(out, char::from(special));
        text = &rest[1..];
    }
}

/// The value of a string in our spelling.
pub fn unescape(mut escaped: &str) -> Cow<'_, str> {
    let mut value = String::new();
    while let Some(at) = memchr::memchr(b'\\', escaped.as_bytes()) {
        value.reserve(escaped.len());
        value.push_str(&escaped[..at]);

        let code = escaped.as_bytes()[at + 1];
        value.push(match code {
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            // Our spelling has `\u` only for control characters, so its first two digits are 00.
            b'u' => u8::from_str_radix(&escaped[at + 4..at + 6], 16).unwrap_or(0).into(),
            _ => code.into(),
        });
        let escape_len = if code == b'u' { 6 } else { 2 };
        escaped = &escaped[at + escape_len..];
    }
    if value.is_empty() { escaped.into() } else { (value + escaped).into() }
}

/// Whether a text has no control character other than a tab or a line break: those are never written raw.
pub(crate) fn is_printable(text: &str) -> bool {
    text.bytes().all(|byte| byte >= b' ' || matches!(byte, b'\t' | b'\n' | b'\r'))
}

/// A text as a JSON string.
pub fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    push_escaped(&mut out, text);
    out + "\""
}

/// A key as one step of a JSON Pointer.
pub fn pointer_step(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}
