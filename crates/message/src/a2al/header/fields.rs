//! The fields of a header, and what each may hold.

use super::{date, party};
use crate::problem::{Problem, Result, listed, shown};

pub(crate) const REQUIRED: [&str; 4] = ["from", "to", "date", "topic"];

#[rustfmt::skip]
const OPTIONAL: [&str; 12] = [
    "cc", "audience", "urgency", "priority", "status", "thread", "in-reply-to", "refs", "evidence",
    "id", "summary", "supersedes",
];

const HASH_MARK: &str = "@sha256:";

/// A known key in its usual spelling, whatever its case.
pub(crate) fn known_key(key: &str) -> Option<&'static str> {
    REQUIRED.into_iter().chain(OPTIONAL).find(|known| known.eq_ignore_ascii_case(key))
}

pub(crate) fn is_key(text: &str) -> bool {
    !text.is_empty() && text.chars().all(is_key_char)
}

pub(crate) fn is_key_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '-' | '.')
}

/// Whether a field holds free text, in which anything may stand.
pub(crate) fn is_free_text(key: &str) -> bool {
    matches!(known_key(key), None | Some("topic" | "summary" | "evidence"))
}

/// The ids of a comma-separated list.
pub(crate) fn ids(list: &str) -> impl Iterator<Item = &str> {
    list.trim_end_matches(',').split(',').map(str::trim)
}

/// Splits the value of `evidence` into its pointer and, if it has one, its hash.
pub(crate) fn split_evidence(value: &str) -> (&str, Option<&str>) {
    match value.to_ascii_lowercase().rfind(HASH_MARK) {
        Some(at) => (&value[..at], Some(&value[at + HASH_MARK.len()..])),
        None => (value, None),
    }
}

pub(crate) fn missing(key: &str) -> Problem {
    let example = match key {
        "date" => "2026-05-13",
        "topic" => "a short label",
        _ => "Name(Role)",
    };
    let hint = format!("add {key}={example}");
    Problem::new("missing-field", format!("the header has no `{key}`"), hint)
}

/// Checks the value of a field. A key that isn't known takes any value.
pub(crate) fn check(key: &str, value: &str) -> Result<()> {
    let Some(known) = known_key(key) else { return Ok(()) };
    if value.is_empty() {
        return Err(empty_field(key));
    }

    match known {
        "from" | "to" | "cc" => check_parties(key, value),
        "date" if date::moment(value).is_none() => {
            let hint =
                "write year, month and day in that order, as in 2026-05-13 or 2026-05-13T15:30Z";
            Err(expected("an ISO 8601 date that exists", key, value, hint))
        }
        "audience" => check_choice(key, value, &["agent", "mixed"]),
        "urgency" => check_choice(key, value, &["low", "medium", "high", "urgent"]),
        "priority" => check_choice(key, value, &["P0", "P1", "P2", "P3"]),
        "status" if !is_key(value) => {
            let hint = "write a word like done or blocked, and the rest in `summary`";
            Err(expected("one state word", key, value, hint))
        }
        "in-reply-to" | "refs" | "supersedes" if ids(value).any(str::is_empty) => {
            Err(expected("ids with one comma between", key, value, "remove the spare comma"))
        }
        "evidence" => check_evidence(value),
        _ => Ok(()),
    }
}

fn check_parties(key: &str, value: &str) -> Result<()> {
    let parties = party::parse(value).map_err(|error| {
        let hint = "write Name(Role), Name/Role or Name, with commas between";
        Problem::new("bad-field", format!("in `{key}`, {error}"), hint)
    })?;

    if key == "from" && parties.len() > 1 {
        let hint = "put the others in `cc`, or a role that has a comma in brackets";
        return Err(expected("one sender", key, value, hint));
    }
    Ok(())
}

fn check_choice(key: &str, value: &str, choices: &[&str]) -> Result<()> {
    if choices.iter().any(|choice| choice.eq_ignore_ascii_case(value)) {
        return Ok(());
    }
    Err(expected(&format!("one of {}", listed(choices.iter())), key, value, "choose one"))
}

fn check_evidence(value: &str) -> Result<()> {
    match split_evidence(value) {
        (_, Some(hash)) if !is_sha256(hash) => Err(Problem::new(
            "bad-field",
            "the hash in `evidence` is not 64 hexadecimal digits",
            "give the whole SHA-256, as `sha256sum` prints it",
        )),
        _ => Ok(()),
    }
}

fn empty_field(key: &str) -> Problem {
    let message = format!("`{key}` is empty");
    if REQUIRED.contains(&key) {
        Problem::new("bad-field", message, missing(key).hint())
    } else {
        Problem::new("bad-field", message, "give its value, or leave it out")
    }
}

fn expected(what: &str, key: &str, value: &str, hint: &str) -> Problem {
    Problem::new("bad-field", format!("expected {what} as `{key}`, found {}", shown(value)), hint)
}

fn is_sha256(hash: &str) -> bool {
    hash.len() == 64 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())
}
