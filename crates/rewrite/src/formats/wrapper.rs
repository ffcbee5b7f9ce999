//! Opens *wrappers*: JSON or a Python repr that is mostly one escaped string, such as a serialised text block.
//!
//! The string's content stands unescaped in its place, and all around it stays. So a wrapper needs no
//! known keys, and may be cut off anywhere.

use std::fmt::Write;
use std::ops::Range;

use super::json::string_end;
use crate::outline::{Directive, END_UNESCAPED, MAX_WRAPPER_DEPTH, has_sigil};
use crate::rewriter::one_value;

/// Fewer escapes cost less than the lines around an opened string.
const MIN_ESCAPES: usize = 8;
/// A shorter string holds too little JSON to be worth opening.
const MIN_DATA_BYTES: usize = 25;
/// A host that cuts a text off may leave half an escape and a short note after it.
const MAX_CUT_OFF_BYTES: usize = 48;
/// More strings than this are data, which is packed, unless they are the items of a list.
const MAX_STRINGS: usize = 6;
/// What may stand between two items of a list.
pub(crate) const MAX_BETWEEN_BYTES: usize = 200;
/// How far into a text a wrapper may begin, after a host's own lines.
const MAX_HEADER_BYTES: usize = 2048;

struct Escaped {
    /// Without the quotes.
    range: Range<usize>,
    content: String,
}

/// Whether a text is one line that begins with the text block of MCP or of a model's API.
pub(crate) fn is_text_block(text: &str) -> bool {
    let start = &text[..text.floor_char_boundary(120)];
    // Only letters are compared, so `{"type":"text","text":` matches in any spacing and quoting.
    let letters: String = start.chars().filter(char::is_ascii_alphabetic).collect();
    !text.contains('\n') && letters.contains("typetexttext")
}

/// The outline of a text with its wrappers opened, if it has any.
pub(crate) fn open(text: &str) -> Option<String> {
    open_within(text, 1)
}

fn open_within(text: &str, depth: usize) -> Option<String> {
    let start = structure_start(text)?;
    let strings = escaped_strings(text, start);
    let escaped_bytes: usize = strings.iter().map(|string| string.range.len()).sum();
    if strings.is_empty() || strings.iter().any(|string| has_sigil(&string.content)) {
        return None;
    }

    let mut outline = text[..start].to_owned();
    if let Some((between, items)) = as_list(text, &strings) {
        push_surroundings(&mut outline, &text[start..strings[0].range.start], false);
        push_opened(&mut outline, Some(between.into()), &items);
    } else if strings.len() <= MAX_STRINGS && escaped_bytes * 2 >= text.len() - start {
        let mut copied = start;
        for Escaped { range, content } in &strings {
            push_surroundings(&mut outline, &text[copied..range.start], copied > start);
            let inner =
                if depth < MAX_WRAPPER_DEPTH { open_within(content, depth + 1) } else { None };
            push_opened(&mut outline, None, inner.as_deref().unwrap_or(content));
            copied = range.end;
        }
    } else {
        return None;
    }

    let rest = &text[strings.last()?.range.end..];
    if rest.is_empty() {
        // The text is cut off within its last string, so no line follows.
        outline.pop();
    }
    push_surroundings(&mut outline, rest, true);
    Some(outline)
}

/// A wrapper with another content in some of its strings. None if `replace` gives none.
pub(crate) fn with_contents(
    text: &str,
    replace: impl Fn(&str) -> Option<String>,
) -> Option<String> {
    let mut replaced = String::new();
    let mut copied = 0;
    for Escaped { range, content } in escaped_strings(text, structure_start(text)?) {
        if let Some(content) = replace(&content) {
            let quote = char::from(text.as_bytes()[range.start - 1]);
            replaced.extend([&text[copied..range.start], &escape(&content, quote)]);
            copied = range.end;
        }
    }

    if copied == 0 { None } else { Some(replaced + &text[copied..]) }
}

fn push_opened(outline: &mut String, between: Option<String>, content: &str) {
    outline.extend([
        "\n",
        &Directive::Unescaped { between }.line(),
        "\n",
        content,
        "\n",
        END_UNESCAPED,
        "\n",
    ]);
}

/// Adds the text that stands before, between or after the opened strings. Indented JSON is put on one line.
fn push_surroundings(outline: &mut String, part: &str, follows_string: bool) {
    if !is_indented_json(part, follows_string) {
        outline.push_str(part);
        return;
    }

    outline.extend(part.lines().map(str::trim_start));
    if part.ends_with('\n') {
        outline.push('\n');
    }
}

fn is_indented_json(part: &str, follows_string: bool) -> bool {
    let mut lines = part.lines();
    if follows_string {
        // This is only the rest of the string's line, so its start says nothing.
        lines.next();
    }
    part.contains("\n ")
        && lines.all(|line| line.trim_start().starts_with(['"', '{', '}', '[', ']']))
}

/// Where the first line begins that opens a list, an object, a string or a repr.
fn structure_start(text: &str) -> Option<usize> {
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        if line.starts_with(['{', '[', '"']) || super::python::begins_object(line) {
            return Some(start);
        }
        start += line.len();
        if start > MAX_HEADER_BYTES {
            break;
        }
    }
    None
}

/// The string values that are worth opening: those with many escapes, and those that hold data.
fn escaped_strings(text: &str, start: usize) -> Vec<Escaped> {
    let bytes = text.as_bytes();
    let mut strings = Vec::new();
    let mut at = start;

    while let Some(offset) = memchr::memchr2(b'"', b'\'', &bytes[at..]) {
        let quote = at + offset;
        // A string that is cut off runs to the end of its line.
        let end = string_end(bytes, quote).unwrap_or_else(|| line_end(bytes, quote));
        let before = text[start..quote].trim_end_matches(' ');
        at = end;

        let is_value = before.is_empty() || before.ends_with([':', '=']);
        if !is_value || !is_worth_opening(&bytes[quote..end]) {
            continue;
        }

        // Unescaping stops at an escape that is unknown or not whole.
        let start = quote + 1;
        let (content, read_bytes) = unescape(&text[start..end], char::from(bytes[quote]));
        let unread_bytes = end - start - read_bytes;
        if unread_bytes <= MAX_CUT_OFF_BYTES {
            strings.push(Escaped { range: start..start + read_bytes, content });
        }
    }
    strings
}

/// `string` begins with its quote.
fn is_worth_opening(string: &[u8]) -> bool {
    let escapes = memchr::memchr_iter(b'\\', string).count();
    // JSON begins with a bracket, and text that is packed already with its mark, `#`.
    let may_hold_data = matches!(string.get(1), Some(b'{' | b'[' | b'#'));
    escapes >= MIN_ESCAPES || (may_hold_data && string.len() >= MIN_DATA_BYTES)
}

fn line_end(bytes: &[u8], from: usize) -> usize {
    memchr::memchr(b'\n', &bytes[from..]).map_or(bytes.len(), |len| from + len)
}

/// What stands between the strings and their JSON a line each, if they are the items of one list.
fn as_list<'t>(text: &'t str, strings: &[Escaped]) -> Option<(&'t str, String)> {
    let mut gaps = strings.windows(2).map(|pair| &text[pair[0].range.end..pair[1].range.start]);
    let between = gaps.next().filter(|gap| gap.len() <= MAX_BETWEEN_BYTES)?;
    let is_one_quote = between.chars().next() == between.chars().next_back();
    if !is_one_quote || !gaps.all(|gap| gap == between) {
        return None;
    }
    let items: Option<Vec<_>> = strings.iter().map(|string| one_value(&string.content)).collect();
    Some((between, items?.join("\n")))
}

/// The content of a JSON or Python string up to its quote, its line's end or an escape that is not whole, and its length.
pub(crate) fn unescape(escaped: &str, quote: char) -> (String, usize) {
    let mut content = String::new();
    let mut rest = escaped;
    // A string in backticks may have several lines.
    let stop = if quote == '`' { b'`' } else { b'\n' };

    loop {
        let plain =
            memchr::memchr3(quote as u8, b'\\', stop, rest.as_bytes()).unwrap_or(rest.len());
        content.push_str(&rest[..plain]);
        rest = &rest[plain..];

        let Some((c, len)) = rest.strip_prefix('\\').and_then(escape_at) else {
            return (content, escaped.len() - rest.len());
        };
        content.push(c);
        rest = &rest[1 + len..];
    }
}

/// The character that stands after a backslash, and the length of its escape.
fn escape_at(text: &str) -> Option<(char, usize)> {
    let (code, len) = match text.chars().next()? {
        c @ ('\\' | '"' | '\'' | '/') => (c.into(), 1),
        'n' => (0x0A, 1),
        'r' => (0x0D, 1),
        't' => (0x09, 1),
        'b' => (0x08, 1),
        'f' => (0x0C, 1),
        'x' => (hex(text, 1..3)?, 3),
        'U' => (hex(text, 1..9)?, 9),
        'u' => match hex(text, 1..5)? {
            // A surrogate pair of UTF-16 is one character in two escapes.
            high @ 0xD800..0xDC00 if text[5..].starts_with("\\u") => {
                let low = hex(text, 7..11).filter(|low| (0xDC00..0xE000).contains(low))?;
                (0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00), 11)
            }
            code => (code, 5),
        },
        _ => return None,
    };
    Some((char::from_u32(code)?, len))
}

fn hex(text: &str, range: Range<usize>) -> Option<u32> {
    let digits = text.get(range)?;
    // `from_str_radix` alone would accept a `+`.
    if !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return None;
    }
    u32::from_str_radix(digits, 16).ok()
}

/// In UTF-8, 0xC2 begins the control characters of Latin-1.
fn may_need_escape(byte: u8) -> bool {
    byte < b' ' || matches!(byte, b'\\' | b'"' | b'\'' | 0x7F | 0xC2)
}

/// The content of a string in these quotes. In double quotes it is both JSON and Python.
pub(crate) fn escape(content: &str, quote: char) -> String {
    let mut escaped = String::with_capacity(content.len() + content.len() / 8);
    let mut rest = content;

    while let Some(at) = rest.bytes().position(may_need_escape) {
        let mut chars = rest[at..].chars();
        let Some(c) = chars.next() else { break };
        escaped.push_str(&rest[..at]);
        rest = chars.as_str();

        match c {
            '\n' => escaped.push_str("\\n"),
            '\r' => escaped.push_str("\\r"),
            '\t' => escaped.push_str("\\t"),
            _ if c == '\\' || c == quote => escaped.extend(['\\', c]),
            _ if quote == '\'' && c.is_control() => {
                write!(escaped, "\\x{:02x}", u32::from(c)).expect("a String takes any text");
            }
            '\0'..' ' => {
                write!(escaped, "\\u{:04x}", u32::from(c)).expect("a String takes any text");
            }
            _ => escaped.push(c),
        }
    }
    escaped + rest
}
