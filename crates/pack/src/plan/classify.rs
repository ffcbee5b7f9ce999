//! What kind of thing a value is, judged by its form alone and never by its key.

use crate::estimate::Cost;
use crate::syntax::is_number;
use crate::tree::{ABSENT, Id, Kind, Tree};

/// A value cheaper than this is short, and stays where it is.
pub(super) const MIN_NAMED_COST: Cost = 5.0;
pub(super) const MIN_NAMED_PHRASE_COST: Cost = 10.0;

/// Whether text is a date or a time: `2024-05-21…`, `21/05/2024`, `Mon, 10 Jul 2017 03:41:31`.
pub(super) fn is_timestamp(text: &str) -> bool {
    const MAX_BYTES: usize = 40;

    let bytes = text.as_bytes();
    if !(5..=MAX_BYTES).contains(&bytes.len()) {
        return false;
    }
    if starts_with_form(bytes, b"0000-00-00") || starts_with_form(bytes, b"00-00-0000") {
        return true;
    }

    let has_clock =
        bytes.windows(5).any(|five| five[2] == b':' && starts_with_form(five, b"00:00"));
    // An address and its port can look like a clock.
    has_clock && !is_url(text)
}

/// In `form`, `0` stands for any digit, and `-` for any mark between the parts of a date.
fn starts_with_form(bytes: &[u8], form: &[u8]) -> bool {
    bytes.len() >= form.len()
        && form.iter().zip(bytes).all(|(wanted, byte)| match wanted {
            b'0' => byte.is_ascii_digit(),
            b'-' => matches!(byte, b'-' | b'/' | b'.'),
            _ => byte == wanted,
        })
}

pub(super) fn is_url(text: &str) -> bool {
    let scheme = text
        .bytes()
        .take(16)
        .take_while(|&byte| byte.is_ascii_alphanumeric() || byte == b'+')
        .count();
    text.as_bytes()[scheme..].starts_with(b"://")
}

pub(super) fn has_space(text: &str) -> bool {
    memchr::memchr(b' ', text.as_bytes()).is_some()
}

/// Whether text is a URL, a path or a like chain of parts.
pub(super) fn is_locator(text: &str) -> bool {
    memchr::memchr2(b'/', b':', text.as_bytes()).is_some()
        && !has_space(text)
        && !is_timestamp(text)
}

/// Whether a value could be what a record is known by: a whole number, a code or a short name.
pub(super) fn may_identify(tree: &Tree, id: Id) -> bool {
    const MAX_NAME_BYTES: usize = 48;
    let text = tree.text(id);
    match tree.kind(id) {
        Kind::Number => text.bytes().all(|byte| byte.is_ascii_digit()),
        Kind::String => !is_timestamp(text) && (text.len() <= MAX_NAME_BYTES || !has_space(text)),
        _ => false,
    }
}

/// How much a value looks like what a record is known by, least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Likeness {
    Time,
    Url,
    /// Digits alone, in a number or a string.
    Number,
    Path,
    /// A hash, a UUID or an address.
    Code,
    /// A few words.
    Title,
    Name,
}

/// `None` for what identifies nothing: a flag, a fraction, a sentence, a list or an object.
pub(super) fn likeness(tree: &Tree, id: Id) -> Option<Likeness> {
    const MAX_TITLE_WORDS: usize = 4;

    let text = tree.text(id);
    if tree.kind(id) == Kind::String && is_timestamp(text) {
        return Some(Likeness::Time);
    }
    // A text that ends in a hyphen is the stem of names, and not one of them.
    if !may_identify(tree, id) || text.is_empty() || text.ends_with('-') {
        return None;
    }

    let count = |mark: u8| text.bytes().filter(|&byte| byte == mark).count();
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        Some(Likeness::Number)
    } else if is_url(text) {
        Some(Likeness::Url)
    } else if is_number(text) || count(b' ') >= MAX_TITLE_WORDS {
        None
    } else if has_space(text) {
        Some(Likeness::Title)
    } else if count(b'/') > 0 || count(b':') > 2 {
        Some(Likeness::Path)
    } else if is_opaque(text) || text.ends_with('=') || !text.contains(char::is_alphabetic) {
        Some(Likeness::Code)
    } else {
        Some(Likeness::Name)
    }
}

/// Whether text is a hash, a UUID or another code that nobody could say aloud.
fn is_opaque(text: &str) -> bool {
    let bytes = text.as_bytes();
    let has_digit = |bytes: &[u8]| bytes.iter().any(u8::is_ascii_digit);
    let is_hex = bytes.iter().all(|&byte| byte.is_ascii_hexdigit() || byte == b'-');
    let mut runs = bytes.split(|byte| !byte.is_ascii_alphanumeric());
    bytes.len() >= 7
        && has_digit(bytes)
        && (is_hex || runs.any(|run| run.len() >= 12 && has_digit(run)))
}

/// Whether a value was handed out to identify something, whether or not the rows differ in it.
///
/// In a record's first field, which is where an id stands, any number but 0 and 1 may have been.
pub(super) fn looks_like_id(tree: &Tree, id: Id, is_first_field: bool) -> bool {
    const MIN_DIGITS: usize = 6;

    let text = tree.text(id);
    match likeness(tree, id) {
        Some(Likeness::Number) if is_first_field => !matches!(text, "0" | "1"),
        Some(Likeness::Number) => text.len() >= MIN_DIGITS,
        Some(Likeness::Name) => is_first_field && text.ends_with(|c: char| c.is_ascii_digit()),
        Some(Likeness::Code) => is_opaque(text),
        _ => false,
    }
}

/// Whether a cell is absent, a flag, a null or empty, and so says nothing of the column that it is in.
#[inline]
pub(crate) fn is_blank(tree: &Tree, cell: Id) -> bool {
    if cell == ABSENT {
        return true;
    }
    match tree.kind(cell) {
        Kind::Keyword => true,
        Kind::Number | Kind::Embedded(_) => false,
        Kind::String => tree.text(cell).is_empty(),
        Kind::List | Kind::Object => tree.children(cell).is_empty(),
    }
}

/// Short values, numbers and timestamps stay where they are.
pub(super) fn may_be_named(tree: &Tree, id: Id, cost: Cost) -> bool {
    match tree.kind(id) {
        Kind::Keyword | Kind::Number => false,
        Kind::String => cost >= MIN_NAMED_COST && may_name_text(tree.text(id), cost),
        Kind::Embedded(_) | Kind::List | Kind::Object => cost >= MIN_NAMED_COST,
    }
}

/// A few words are a label that readers search for, and count as short.
pub(super) fn may_name_text(text: &str, cost: Cost) -> bool {
    (cost >= MIN_NAMED_PHRASE_COST || !has_space(text)) && !is_timestamp(text) && !is_number(text)
}

/// Whether a value is a list of records, and so takes a line for each.
pub(super) fn holds_records(tree: &Tree, id: Id) -> bool {
    tree.is(id, Kind::List)
        && matches!(tree.children(id), [first, _, ..] if tree.is(*first, Kind::Object))
}
