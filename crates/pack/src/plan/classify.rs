//! What kind of thing a value is, judged by its form alone and never by its key.

use crate::estimate::Cost;
use crate::syntax::is_number;
use crate::tree::{Id, Kind, Tree};

/// A value cheaper than this is short, and stays where it is.
pub(super) const MIN_NAMED_COST: Cost = 5.0;
const MIN_NAMED_PHRASE_COST: Cost = 10.0;

/// Whether text is a date or a time: `2024-05-21…`, `21/05/2024`, `Mon, 10 Jul 2017 03:41:31`.
pub(super) fn is_timestamp(text: &str) -> bool {
    const MAX_BYTES: usize = 40;

    let bytes = text.as_bytes();
    if bytes.len() > MAX_BYTES {
        return false;
    }
    if starts_with_form(bytes, b"0000-00-00") || starts_with_form(bytes, b"00-00-0000") {
        return true;
    }

    let has_clock = memchr::memchr_iter(b':', bytes)
        .any(|at| starts_with_form(&bytes[at.saturating_sub(2)..], b"00:00"));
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

/// Whether text is a URL, a path or a like chain of parts.
pub(super) fn is_locator(text: &str) -> bool {
    memchr::memchr2(b'/', b':', text.as_bytes()).is_some()
        && !text.contains(' ')
        && !is_timestamp(text)
}

/// Whether a value could be what a record is known by: a whole number, a code or a short name.
pub(super) fn may_identify(tree: &Tree, id: Id) -> bool {
    const MAX_NAME_BYTES: usize = 48;
    let text = tree.text(id);
    match tree.kind(id) {
        Kind::Number => text.bytes().all(|byte| byte.is_ascii_digit()),
        Kind::String => {
            !is_timestamp(text) && (text.len() <= MAX_NAME_BYTES || !text.contains(' '))
        }
        _ => false,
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
    (cost >= MIN_NAMED_PHRASE_COST || !text.contains(' '))
        && !is_timestamp(text)
        && !is_number(text)
}

/// Whether a value is a list of records, and so takes a line for each.
pub(super) fn holds_records(tree: &Tree, id: Id) -> bool {
    tree.is(id, Kind::List)
        && matches!(tree.children(id), [first, _, ..] if tree.is(*first, Kind::Object))
}
