//! Reads what a note of an attestation says: its status, its parties and its terms.
//!
//! Most functions take an optional note, since the first, the last and the proposal don't exist
//! until the thread has been followed that far.

use crate::a2al::header::party::parties;
use crate::a2al::traffic::Entry;

/// The word in a body after which the exclusions follow.
const EXCLUDES: &str = "EXCLUDES";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Pending,
    Ack,
    Done,
    Endorse,
    Withdrawn,
}

impl Status {
    const ALL: [Self; 5] = [Self::Pending, Self::Ack, Self::Done, Self::Endorse, Self::Withdrawn];

    pub(super) fn of(entry: &Entry) -> Option<Self> {
        Self::ALL.into_iter().find(|status| entry.parsed.note.says("status", status.word()))
    }

    pub(super) fn word(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Ack => "ack",
            Self::Done => "done",
            Self::Endorse => "endorse",
            Self::Withdrawn => "withdrawn",
        }
    }
}

pub(super) fn field<'t>(entry: Option<&'t Entry>, key: &str) -> Option<&'t str> {
    entry?.parsed.note.get(key)
}

/// The names in a field that lists parties, without their roles.
pub(super) fn party_names<'t>(entry: Option<&'t Entry>, key: &str) -> Vec<&'t str> {
    parties(field(entry, key)).iter().map(|party| party.name).collect()
}

/// The sender's name, or `""` if there is no note.
pub(super) fn sender<'t>(entry: Option<&'t Entry>) -> &'t str {
    entry.and_then(|entry| entry.parsed.note.message.sender()).unwrap_or("")
}

/// What a note's body says that the attestation covers, and what it excludes.
pub(super) struct Scope<'t> {
    pub(super) covers: Option<&'t str>,
    pub(super) excludes: Option<&'t str>,
}

impl<'t> Scope<'t> {
    pub(super) fn of(entry: Option<&'t Entry>) -> Self {
        let body = entry.and_then(|entry| entry.parsed.note.body()).unwrap_or("");
        let (covers, excludes) = body.split_once(EXCLUDES).unwrap_or((body, ""));
        Self { covers: trimmed(covers), excludes: trimmed(excludes) }
    }
}

/// A text without the white space and punctuation around it, unless nothing is left.
fn trimmed(text: &str) -> Option<&str> {
    let text = text.trim_matches(|c: char| c.is_whitespace() || ":;.".contains(c));
    if text.is_empty() { None } else { Some(text) }
}
