//! What a change of the vocabulary means for its version.

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::{CORE, Term, Vocabulary};

/// The part of a semantic version that a change raises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Bump {
    /// No note changes its meaning.
    Patch,
    /// More notes can be read.
    Minor,
    /// An existing note may change its meaning, or no longer be understood.
    Major,
}

/// What happened to a term.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ChangeKind {
    /// It is new.
    Added,
    /// It is gone.
    Removed,
    /// It is gone, and a new term has its expansion.
    Renamed,
    /// It has another expansion.
    Redefined,
    /// It is in another domain.
    Moved,
    /// It has another example or other notes.
    Edited,
}

/// One difference between two vocabularies.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Change<'v> {
    /// What happened.
    pub kind: ChangeKind,
    /// What that means for the version.
    pub bump: Bump,
    /// The entry before.
    pub old: Option<&'v Term>,
    /// The entry after.
    pub new: Option<&'v Term>,
}

impl Vocabulary {
    /// What changes from this vocabulary to a newer one. The largest [`Bump`] is that of the version.
    pub fn diff<'v>(&'v self, newer: &'v Self) -> Vec<Change<'v>> {
        let added: Vec<&Term> =
            newer.terms().iter().filter(|term| self.get(&term.term).is_none()).collect();

        // A term that is gone was renamed if an added term has its expansion. The first such term wins.
        let mut added_by_expansion = HashMap::default();
        for &term in &added {
            added_by_expansion.entry(&term.expansion).or_insert(term);
        }

        let mut changes = Vec::new();
        let mut successors = HashSet::default();
        for old in self.terms() {
            let new = newer.get(&old.term).or_else(|| added_by_expansion.remove(&old.expansion));
            if let Some(new) = new {
                successors.insert(&new.term);
            }
            if new != Some(old) {
                changes.push(change(Some(old), new));
            }
        }

        for new in added {
            if !successors.contains(&new.term) {
                changes.push(change(None, Some(new)));
            }
        }
        changes
    }
}

/// Classifies the difference between two entries that are not equal.
fn change<'v>(old: Option<&'v Term>, new: Option<&'v Term>) -> Change<'v> {
    let (kind, bump) = match (old, new) {
        (None, _) => (ChangeKind::Added, Bump::Minor),
        (_, None) => (ChangeKind::Removed, Bump::Major),
        (Some(old), Some(new)) if old.term != new.term => (ChangeKind::Renamed, Bump::Major),
        // No program can tell a new wording from a new meaning.
        (Some(old), Some(new)) if old.expansion != new.expansion => {
            (ChangeKind::Redefined, Bump::Major)
        }
        // Every agent loads `core`, and one that loads only the old domain loses the term.
        (Some(old), Some(new)) if old.domain != new.domain => {
            (ChangeKind::Moved, if new.domain == CORE { Bump::Minor } else { Bump::Major })
        }
        _ => (ChangeKind::Edited, Bump::Patch),
    };
    Change { kind, bump, old, new }
}
