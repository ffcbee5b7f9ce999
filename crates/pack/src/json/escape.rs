//! Our one spelling of a string: only `"`, `\` and control characters are escaped.

use std::borrow::Cow;
use std::fmt::Write;

/// A word with 1 in each of its eight bytes.
const ONES: u64 = u64::from_le_bytes([1; 8]);

/// Sets the top bit of the first byte that is below `limit`, as a subtraction borrows into it.
#[inline]
fn bytes_below(word: u64, limit: u64) -> u64 {
    word.wrapping_sub(ONES * limit) & !word
}

/// Sets the top bit of the first byte that equals `byte`.
#[inline]
fn bytes_equal(word: u64, byte: u8) -> u64 {
    bytes_below(word ^ (ONES * u64::from(byte)), 1)
}

/// How many bytes come before the first quote, backslash or control character.
pub(crate) fn plain_len(bytes: &[u8]) -> usize {
    let (words, tail) = bytes.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let special = bytes_below(word, 0x20) | bytes_equal(word, b'"') | bytes_equal(word, b'\\');
        let found = special & (ONES << 7);
        if found != 0 {
            return index * 8 + found.trailing_zeros() as usize / 8;
        }
    }

    let plain = tail.iter().take_while(|&&byte| !matches!(byte, ..0x20 | b'"' | b'\\'));
    words.len() * 8 + plain.count()
}

/// The length, quotes included, of the well-formed string at the start.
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
