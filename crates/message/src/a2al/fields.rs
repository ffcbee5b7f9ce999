//! The fields of a header, and what each may hold.

use super::{date, party};
use crate::problem::{Problem, listed, shown};

pub(super) const REQUIRED: [&str; 4] = ["from", "to", "date", "topic"];

#[rustfmt::skip]
const OPTIONAL: [&str; 12] = [
    "cc", "audience", "urgency", "priority", "status", "thread", "in-reply-to", "refs", "evidence",
    "id", "summary", "supersedes",
];

const HASH_MARK: &str = "@sha256:";

/// A known key in its usual spelling, whatever its case.
pub(super) fn known(key: &str) -> Option<&'static str> {
    REQUIRED.into_iter().chain(OPTIONAL).find(|known| known.eq_ignore_ascii_case(key))
}

pub(super) fn is_key(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_key_char)
}

pub(super) fn is_key_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '.')
}

/// Whether a field holds free text, in which anything may stand.
pub(super) fn is_free_text(key: &str) -> bool {
    matches!(known(key), None | Some("topic" | "summary" | "evidence"))
}

/// The ids of a comma-separated list.
pub(super) fn ids(list: &str) -> impl Iterator<Item = &str> {
    list.trim_end_matches(',').split(',').map(str::trim)
}

/// The pointer of `evidence`, and its hash if it has one.
pub(super) fn evidence(value: &str) -> (&str, Option<&str>) {
    match value.to_ascii_lowercase().rfind(HASH_MARK) {
        Some(at) => (&value[..at], Some(&value[at + HASH_MARK.len()..])),
        None => (value, None),
    }
}

pub(super) fn missing(key: &str) -> Problem {
    let example = match key {
        "date" => "2026-05-13",
        "topic" => "a short label",
        _ => "Name(Role)",
    };
    let hint = format!("add {key}={example}");
    Problem::new("missing-field", format!("the header has no `{key}`"), hint)
}

/// What is wrong with the value of a field.
pub(super) fn fault(key: &str, value: &str) -> Option<Problem> {
    let bad = |cause: String, hint: &str| Some(Problem::new("bad-field", cause, hint));
    let expected = |what: &str, hint: &str| {
        bad(format!("expected {what} as `{key}`, found {}", shown(value)), hint)
    };
    let one_of = |choices: &[&str]| match choices.iter().any(|own| own.eq_ignore_ascii_case(value))
    {
        true => None,
        false => expected(&format!("one of {}", listed(choices.iter())), "choose one"),
    };
    match known(key)? {
        _ if value.is_empty() && REQUIRED.contains(&key) => {
            bad(format!("`{key}` is empty"), missing(key).hint())
        }
        _ if value.is_empty() => {
            bad(format!("`{key}` is empty"), "give its value, or leave it out")
        }
        "from" | "to" | "cc" => match party::parse(value) {
            Err(cause) => bad(
                format!("in `{key}`, {cause}"),
                "write Name(Role), Name/Role or Name, with commas between",
            ),
            Ok(parties) if key == "from" && parties.len() > 1 => expected(
                "one sender",
                "put the others in `cc`, or a role that has a comma in brackets",
            ),
            Ok(_) => None,
        },
        "date" if date::moment(value).is_none() => expected(
            "an ISO 8601 date that exists",
            "write year, month and day in that order, as in 2026-05-13 or 2026-05-13T15:30Z",
        ),
        "audience" => one_of(&["agent", "mixed"]),
        "urgency" => one_of(&["low", "medium", "high", "urgent"]),
        "priority" => one_of(&["P0", "P1", "P2", "P3"]),
        "status" if !is_key(value) => expected(
            "one state word",
            "write a word like done or blocked, and the rest in `summary`",
        ),
        "in-reply-to" | "refs" | "supersedes" if ids(value).any(str::is_empty) => {
            expected("ids with one comma between", "remove the spare comma")
        }
        "evidence" if evidence(value).1.is_some_and(|hash| !is_sha256(hash)) => bad(
            "the hash in `evidence` is not 64 hexadecimal digits".into(),
            "give the whole SHA-256, as `sha256sum` prints it",
        ),
        _ => None,
    }
}

fn is_sha256(hash: &str) -> bool {
    hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
}
