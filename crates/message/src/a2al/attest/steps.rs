//! Who may say what, and when, in an attestation.

use super::parts::{Status, get, names, sender, terms};
use super::{Fault, Step};
use crate::a2al::traffic::Entry;
use crate::a2al::{date, fields};
use crate::problem::shown;

/// The statuses that may follow one, or begin a thread.
fn successors(status: Option<Status>) -> &'static [&'static str] {
    match status {
        None => &["pending"],
        Some(Status::Pending) => &["pending", "ack", "withdrawn"],
        Some(Status::Ack) => &["done", "withdrawn"],
        Some(Status::Done | Status::Endorse) => &["endorse"],
        Some(Status::Withdrawn) => &[],
    }
}

/// An attestation as far as it has been followed.
#[derive(Default)]
pub(super) struct Progress<'t, 'a> {
    pub(super) first: Option<&'t Entry<'a>>,
    pub(super) proposal: Option<&'t Entry<'a>>,
    pub(super) last: Option<&'t Entry<'a>>,
    /// The first note since the last proposal that cites evidence.
    pub(super) evidence: Option<&'t Entry<'a>>,
    endorsers: Vec<&'t str>,
    pub(super) count: usize,
    pub(super) record_matches: Option<bool>,
    pub(super) warnings: Vec<Fault<'t, 'a>>,
}

impl<'t, 'a> Progress<'t, 'a> {
    pub(super) fn parties(&self) -> Vec<&'t str> {
        [names(self.first, "from"), names(self.first, "to")].concat()
    }

    pub(super) fn status(&self) -> Option<Status> {
        self.last.and_then(Status::of)
    }

    pub(super) fn warn_once(&mut self, warning: Fault<'t, 'a>) {
        if self.warnings.iter().all(|earlier| earlier.problem.code() != warning.problem.code()) {
            self.warnings.push(warning);
        }
    }

    /// Moves on by one note.
    pub(super) fn take(&mut self, entry: &'t Entry<'a>) -> Step<'t, 'a> {
        self.first.get_or_insert(entry);
        self.check_thread(entry)?;
        let status = self.check_status(entry)?;
        match status {
            Status::Endorse => self.check_witness(entry)?,
            _ => self.check_route(entry).and_then(|()| self.check_turn(entry, status))?,
        }
        if status == Status::Pending {
            self.propose(entry)?;
        }
        if status != Status::Withdrawn {
            self.check_evidence(entry, status)?;
        }
        self.check_doubts(entry, status);
        (self.last, self.count) = (Some(entry), self.count + 1);
        Ok(())
    }

    fn check_thread(&self, entry: &'t Entry<'a>) -> Step<'t, 'a> {
        let message = match (get(Some(entry), "thread"), get(self.first, "thread")) {
            (None, _) => "this note names no `thread`".into(),
            (Some(own), Some(first)) if own != first => format!(
                "this note is in the thread {}, and the first in {}",
                shown(own),
                shown(first)
            ),
            _ => return Ok(()),
        };
        Err(Fault::new(
            entry,
            "thread",
            "wrong-thread",
            message,
            "all notes of an attestation name one thread",
        ))
    }

    fn check_status(&self, entry: &'t Entry<'a>) -> Result<Status, Fault<'t, 'a>> {
        let allowed = successors(self.status());
        Status::of(entry)
            .filter(|_| allowed.iter().any(|word| entry.parsed.note.says("status", word)))
            .ok_or_else(|| {
                let found = get(Some(entry), "status").map_or("none".into(), shown);
                let message = match (allowed, get(self.last, "status")) {
                    ([], _) => "this note follows the withdrawal".into(),
                    (_, Some(last)) => format!(
                        "expected the status {} after {}, found {found}",
                        allowed.join(" or "),
                        shown(last)
                    ),
                    (_, None) => format!("expected the status pending first, found {found}"),
                };
                Fault::new(
                    entry,
                    "status",
                    "wrong-status",
                    message,
                    "the order is pending, ack, done, endorse; withdrawn may come before done",
                )
            })
    }

    /// A party's note goes to the other party, with the witnesses in `cc`.
    fn check_route(&self, entry: &'t Entry<'a>) -> Step<'t, 'a> {
        let (parties, witnesses) = (self.parties(), names(self.first, "cc"));
        let (from, to, cc) =
            (sender(Some(entry)), names(Some(entry), "to"), names(Some(entry), "cc"));
        let wrong = |key, message| {
            Err(Fault::new(
                entry,
                key,
                "wrong-party",
                message,
                "an attestation is between two agents",
            ))
        };
        let unwitnessed = |message| {
            Err(Fault::new(
                entry,
                "cc",
                "no-witness",
                message,
                "keep a third agent in `cc` throughout",
            ))
        };
        let other = match parties[..] {
            [one, other] | [other, one] if one == from && other != from => other,
            [one, other] if one != other => {
                return wrong("from", format!("{} is not one of the two parties", shown(from)));
            }
            _ => return wrong("to", "the proposal is not addressed to one other agent".into()),
        };
        match (
            witnesses.iter().find(|name| parties.contains(name)),
            witnesses.iter().find(|name| !cc.contains(name)),
        ) {
            _ if !to.contains(&other) => {
                wrong("to", format!("this note is not addressed to {}", shown(other)))
            }
            _ if witnesses.is_empty() => unwitnessed("the proposal has no witness in `cc`".into()),
            (Some(party), _) => {
                unwitnessed(format!("{} is a party, and can't be the witness", shown(party)))
            }
            (_, Some(witness)) => {
                unwitnessed(format!("the witness {} is not in `cc`", shown(witness)))
            }
            _ => Ok(()),
        }
    }

    /// After a counter-proposal, either its author or the first proposer counts as the proposer,
    /// as long as both parties have agreed to it by the seal.
    fn check_turn(&self, entry: &'t Entry<'a>, status: Status) -> Step<'t, 'a> {
        let [from, first, proposer, last] =
            [Some(entry), self.first, self.proposal, self.last].map(sender);
        let message = match status {
            Status::Ack if from == proposer && from == first => {
                format!("{} accepts its own proposal", shown(from))
            }
            Status::Done if from != first && (from != proposer || from == last) => {
                format!("{} seals it, and is not the proposer", shown(from))
            }
            _ => return Ok(()),
        };
        Err(Fault::new(
            entry,
            "from",
            "wrong-party",
            message,
            "the other party sends ack, and then the proposer done",
        ))
    }

    fn check_witness(&mut self, entry: &'t Entry<'a>) -> Step<'t, 'a> {
        let from = sender(Some(entry));
        let is_witness = names(self.first, "cc").contains(&from);
        if is_witness && !self.endorsers.contains(&from) {
            self.endorsers.push(from);
            return Ok(());
        }
        let cause = if is_witness {
            "has endorsed it already"
        } else {
            "endorses it, and is not the witness"
        };
        let message = format!("{} {cause}", shown(from));
        Err(Fault::new(entry, "from", "wrong-party", message, "the agent in `cc` endorses, once"))
    }

    fn propose(&mut self, entry: &'t Entry<'a>) -> Step<'t, 'a> {
        if terms(Some(entry)) == (None, None) {
            return Err(Fault::new(
                entry,
                "",
                "no-terms",
                "the proposal doesn't say what it covers".into(),
                "state that in the body, and after EXCLUDES what it doesn't",
            ));
        }
        (self.proposal, self.evidence) = (Some(entry), None);
        Ok(())
    }

    fn check_evidence(&mut self, entry: &'t Entry<'a>, status: Status) -> Step<'t, 'a> {
        let parts = |entry| {
            get(entry, "evidence")
                .map(fields::evidence)
                .map(|(pointer, hash)| (pointer, hash.map(str::to_ascii_lowercase)))
        };
        let (own, earlier) = (parts(Some(entry)), parts(self.evidence));
        let message = match (&own, &earlier) {
            (None, _) if status == Status::Endorse => "the witness cites no evidence",
            (_, None) if status == Status::Endorse => {
                "the witness cites evidence, and the parties cite none"
            }
            (Some(own), Some(earlier))
                if own != earlier && (status == Status::Endorse || (own.0, None) != *earlier) =>
            {
                "this note cites other evidence than the ones before it"
            }
            // The first to cite a record, or to add its hash, sets what the others must cite.
            _ => {
                self.evidence =
                    if own.is_some() && own != earlier { Some(entry) } else { self.evidence };
                return Ok(());
            }
        };
        Err(Fault::new(
            entry,
            "evidence",
            "evidence-differs",
            message.into(),
            "from the last proposal on, all cite the same `evidence`",
        ))
    }

    fn check_doubts(&mut self, entry: &'t Entry<'a>, status: Status) {
        let dates = get(Some(entry), "date").zip(get(self.last, "date"));
        if dates.is_some_and(|(own, last)| date::is_before(own, last)) {
            self.warn_once(Fault::new(
                entry,
                "date",
                "date-goes-back",
                "this note is dated before the one that it answers".into(),
                "check the agents' clocks",
            ));
        }
        let (own, proposed) = (terms(Some(entry)).1, terms(self.proposal).1);
        if status == Status::Done && own.is_none() && proposed.is_none() {
            self.warn_once(Fault::new(
                entry,
                "",
                "no-exclusions",
                "nothing says what is left out".into(),
                "state it after EXCLUDES",
            ));
        }
        if own
            .zip(proposed)
            .is_some_and(|(own, proposed)| !own.split_whitespace().eq(proposed.split_whitespace()))
        {
            self.warn_once(Fault::new(
                entry,
                "",
                "exclusions-differ",
                "this note words what is excluded otherwise than the proposal".into(),
                "read both; a change needs a new proposal",
            ));
        }
    }
}
