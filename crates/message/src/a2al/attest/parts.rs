//! What a note of an attestation says: its status, its parties and its terms.

use crate::a2al::party::parties;
use crate::a2al::traffic::Entry;

const EXCLUDES: &str = "EXCLUDES";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Pending,
    Ack,
    Done,
    Endorse,
    Withdrawn,
}

const STATUSES: [(&str, Status); 5] = [
    ("pending", Status::Pending),
    ("ack", Status::Ack),
    ("done", Status::Done),
    ("endorse", Status::Endorse),
    ("withdrawn", Status::Withdrawn),
];

impl Status {
    pub(super) fn of(entry: &Entry) -> Option<Self> {
        STATUSES
            .iter()
            .find(|(word, _)| entry.parsed.note.says("status", word))
            .map(|status| status.1)
    }
}

pub(super) fn get<'t>(entry: Option<&'t Entry>, key: &str) -> Option<&'t str> {
    entry?.parsed.note.get(key)
}

pub(super) fn names<'t>(entry: Option<&'t Entry>, key: &str) -> Vec<&'t str> {
    parties(get(entry, key)).iter().map(|party| party.name).collect()
}

pub(super) fn sender<'t>(entry: Option<&'t Entry>) -> &'t str {
    entry.and_then(|entry| entry.parsed.note.0.sender()).unwrap_or_default()
}

/// What a note's body covers, and what it excludes.
pub(super) fn terms<'t>(entry: Option<&'t Entry>) -> (Option<&'t str>, Option<&'t str>) {
    let body = entry.and_then(|entry| entry.parsed.note.body()).unwrap_or_default();
    let trimmed = |text: &'t str| {
        Some(text.trim_matches(|c: char| c.is_whitespace() || ":;.".contains(c)))
            .filter(|text| !text.is_empty())
    };
    body.split_once(EXCLUDES)
        .map_or((trimmed(body), None), |(covers, excludes)| (trimmed(covers), trimmed(excludes)))
}
