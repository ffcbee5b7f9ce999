//! Which strings may go without quotes: those that neither a decoder nor a reader can mistake.

use crate::encoding::is_space_or_bom;
use crate::syntax::{
    Delimiter, bare_len, begins_function, call_len, is_number, starts_bare, unlabelled_len,
    word_len,
};

/// Where a value stands, which decides what it could be mistaken for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Spot {
    /// Outside all brackets.
    Top,
    /// After `key:` or `name =`.
    Field,
    /// In a list on one line.
    Item,
    /// In a call or a row.
    Cell(Delimiter),
}

pub(crate) fn is_bare_key(key: &str) -> bool {
    !key.is_empty() && word_len(key.as_bytes()) == key.len() && is_all_visible(key)
}

/// Whether a whole string may stand unquoted here.
pub(crate) fn is_bare_string(text: &str, spot: Spot) -> bool {
    // Most strings are simple enough to be judged in one pass.
    let bytes = text.as_bytes();
    let simple_len = unlabelled_len(bytes);
    let is_among_spaces = matches!(spot, Spot::Field | Spot::Cell(Delimiter::Space));
    if simple_len == bytes.len() && (is_among_spaces || matches!(spot, Spot::Cell(_))) {
        return bytes.first().is_some_and(|&byte| starts_bare(byte)) && !looks_like_literal(text);
    }
    if is_among_spaces && bytes[simple_len] == b' ' {
        return false;
    }

    let is_whole = match spot {
        Spot::Top => false,
        Spot::Cell(delimiter @ (Delimiter::Comma | Delimiter::Bar)) => is_phrase(text, delimiter),

        // After a number, these words would open a table: `[3 rows`.
        Spot::Item if matches!(text, "rows" | "lines") => false,
        _ => is_bare_text(text),
    };
    is_whole && may_open_text(text, spot) && !looks_like_literal(text)
}

/// Whether text may stand unquoted beside a name or a hole, where a `+` would read as a join.
pub(super) fn is_bare_piece(text: &str) -> bool {
    is_bare_text(text) && !text.starts_with('+') && !text.ends_with('+')
}

fn is_bare_text(text: &str) -> bool {
    bare_len(text.as_bytes()) == text.len() && is_all_visible(text)
}

/// Whether unquoted text may be the beginning of a value here.
pub(super) fn may_open_text(text: &str, spot: Spot) -> bool {
    let bytes = text.as_bytes();
    let looks_named = matches!(spot, Spot::Cell(_)) && bytes.get(word_len(bytes)) == Some(&b'=');
    bytes.first().is_some_and(|&byte| starts_bare(byte)) && !looks_named
}

fn is_phrase(text: &str, delimiter: Delimiter) -> bool {
    let bytes = text.as_bytes();
    delimiter.phrase_len(bytes) == text.len()
        && !text.ends_with(' ')
        && memchr::memchr(b'$', bytes).is_none()
        && call_len(bytes).is_none()
        && !begins_function(bytes)
        && is_all_visible(text)
}

/// Whether a reader might take text for a number, a keyword or an absent key, in any language.
fn looks_like_literal(text: &str) -> bool {
    const KEYWORDS: [&str; 8] =
        ["true", "false", "null", "none", "nil", "nan", "undefined", "infinity"];
    if text.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return text.len() < 10
            && matches!(text.as_bytes()[0] | 0x20, b't' | b'f' | b'n' | b'u' | b'i')
            && text != "none"
            && KEYWORDS.iter().any(|keyword| text.eq_ignore_ascii_case(keyword));
    }

    let digits = text.strip_prefix('-').unwrap_or(text);
    let is_decimal = digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    (is_decimal && digits.bytes().filter(|&byte| byte == b'.').count() < 2) || is_number(text)
}

/// Whether text has no character that shows as a space or as nothing, but for the plain space.
#[inline]
pub(super) fn is_all_visible(text: &str) -> bool {
    text.is_ascii() || !text.contains(is_hidden)
}

fn is_hidden(c: char) -> bool {
    // The soft hyphen, and the characters of zero width or that set the direction of text.
    let is_invisible = matches!(
        c,
        '\u{ad}'
            | '\u{200b}'..='\u{200f}'
            | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}'
    );
    is_invisible || (!c.is_ascii() && (is_space_or_bom(c) || c.is_control()))
}
