//! Who may say what, and when, in an attestation.

use super::reading::{Scope, Status, field, party_names, sender};
use super::{Checked, NoteProblem};
use crate::a2al::header::date;
use crate::a2al::header::fields::split_evidence;
use crate::a2al::traffic::Entry;
use crate::problem::{Problem, shown};

/// The statuses that may follow `status`, or that may begin a thread.
fn successors(status: Option<Status>) -> &'static [Status] {
    match status {
        None => &[Status::Pending],
        Some(Status::Pending) => &[Status::Pending, Status::Ack, Status::Withdrawn],
        Some(Status::Ack) => &[Status::Done, Status::Withdrawn],
        Some(Status::Done | Status::Endorse) => &[Status::Endorse],
        Some(Status::Withdrawn) => &[],
    }
}

/// An attestation as far as it has been followed.
#[derive(Default)]
pub(super) struct Progress<'t, 'a> {
    /// The first note, which names the thread, the parties and the witnesses.
    pub(super) first: Option<&'t Entry<'a>>,
    /// The latest proposal or counter-proposal.
    pub(super) proposal: Option<&'t Entry<'a>>,
    pub(super) last: Option<&'t Entry<'a>>,
    /// The note since the latest proposal whose evidence the later ones must cite.
    pub(super) evidence: Option<&'t Entry<'a>>,
    endorsers: Vec<&'t str>,
    pub(super) count: usize,
    pub(super) record_matches: Option<bool>,
    pub(super) warnings: Vec<NoteProblem<'t, 'a>>,
}

impl<'t, 'a> Progress<'t, 'a> {
    pub(super) fn parties(&self) -> Vec<&'t str> {
        let mut parties = party_names(self.first, "from");
        parties.extend(party_names(self.first, "to"));
        parties
    }

    pub(super) fn witnesses(&self) -> Vec<&'t str> {
        party_names(self.first, "cc")
    }

    pub(super) fn status(&self) -> Option<Status> {
        self.last.and_then(Status::of)
    }

    pub(super) fn warn_once(&mut self, warning: NoteProblem<'t, 'a>) {
        if self.warnings.iter().all(|earlier| earlier.problem.code() != warning.problem.code()) {
            self.warnings.push(warning);
        }
    }

    /// Checks the next note, and moves on by it.
    pub(super) fn advance(&mut self, entry: &'t Entry<'a>) -> Checked<'t, 'a> {
        self.first.get_or_insert(entry);
        self.check_thread(entry)?;
        let status = self.check_status(entry)?;

        if status == Status::Endorse {
            self.add_endorser(entry)?;
        } else {
            self.check_parties(entry)?;
            self.check_witnesses(entry)?;
            self.check_turn(entry, status)?;
        }

        if status == Status::Pending {
            self.propose(entry)?;
        }
        if status != Status::Withdrawn {
            self.check_evidence(entry, status)?;
        }
        self.warn_of_date(entry);
        self.warn_of_exclusions(entry, status);

        self.last = Some(entry);
        self.count += 1;
        Ok(())
    }

    fn check_thread(&self, entry: &'t Entry<'a>) -> Checked<'t, 'a> {
        let message = match (entry.parsed.note.get("thread"), field(self.first, "thread")) {
            (None, _) => "this note names no `thread`".into(),
            (Some(own), Some(first)) if own != first => format!(
                "this note is in the thread {}, and the first in {}",
                shown(own),
                shown(first)
            ),
            _ => return Ok(()),
        };

        let hint = "all notes of an attestation name one thread";
        Err(NoteProblem::at_field(entry, "thread", Problem::new("wrong-thread", message, hint)))
    }

    fn check_status(&self, entry: &'t Entry<'a>) -> Checked<'t, 'a, Status> {
        let allowed = successors(self.status());
        if let Some(status) = Status::of(entry)
            && allowed.contains(&status)
        {
            return Ok(status);
        }

        let found = entry.parsed.note.get("status").map_or("none".into(), shown);
        let message = if allowed.is_empty() {
            "this note follows the withdrawal".into()
        } else if let Some(last) = field(self.last, "status") {
            let words: Vec<_> = allowed.iter().map(|status| status.word()).collect();
            let expected = words.join(" or ");
            format!("expected the status {expected} after {}, found {found}", shown(last))
        } else {
            format!("expected the status pending first, found {found}")
        };

        let hint = "the order is pending, ack, done, endorse; withdrawn may come before done";
        Err(NoteProblem::at_field(entry, "status", Problem::new("wrong-status", message, hint)))
    }

    /// Checks that a note is from one of the two parties, and to the other.
    fn check_parties(&self, entry: &'t Entry<'a>) -> Checked<'t, 'a> {
        let (proposer, addressee) = match self.parties()[..] {
            [proposer, addressee] if proposer != addressee => (proposer, addressee),
            _ => {
                let message = "the proposal is not addressed to one other agent";
                return Err(not_between_parties(entry, "to", message));
            }
        };

        let from = sender(Some(entry));
        if from != proposer && from != addressee {
            let message = format!("{} is not one of the two parties", shown(from));
            return Err(not_between_parties(entry, "from", &message));
        }

        let other = if from == proposer { addressee } else { proposer };
        if !party_names(Some(entry), "to").contains(&other) {
            let message = format!("this note is not addressed to {}", shown(other));
            return Err(not_between_parties(entry, "to", &message));
        }
        Ok(())
    }

    /// Checks that a party's note has all the witnesses in `cc`.
    fn check_witnesses(&self, entry: &'t Entry<'a>) -> Checked<'t, 'a> {
        let parties = self.parties();
        let witnesses = self.witnesses();
        let cc = entry.parsed.note.cc();

        let message = if witnesses.is_empty() {
            "the proposal has no witness in `cc`".into()
        } else if let Some(party) = witnesses.iter().find(|name| parties.contains(name)) {
            format!("{} is a party, and can't be the witness", shown(party))
        } else if let Some(witness) = witnesses.iter().find(|name| !cc.contains(name)) {
            format!("the witness {} is not in `cc`", shown(witness))
        } else {
            return Ok(());
        };

        let hint = "keep a third agent in `cc` throughout";
        Err(NoteProblem::at_field(entry, "cc", Problem::new("no-witness", message, hint)))
    }

    /// Checks that the right party accepts or seals.
    fn check_turn(&self, entry: &'t Entry<'a>, status: Status) -> Checked<'t, 'a> {
        let from = sender(Some(entry));
        let opened_thread = from == sender(self.first);
        let made_proposal = from == sender(self.proposal);
        let sent_last_note = from == sender(self.last);

        // After a counter-proposal, either its author or the first proposer counts as the
        // proposer, as long as both parties have agreed to it by the seal.
        let may_seal = opened_thread || (made_proposal && !sent_last_note);
        let message = match status {
            Status::Ack if made_proposal && opened_thread => {
                format!("{} accepts its own proposal", shown(from))
            }
            Status::Done if !may_seal => {
                format!("{} seals it, and is not the proposer", shown(from))
            }
            _ => return Ok(()),
        };

        let hint = "the other party sends ack, and then the proposer done";
        Err(NoteProblem::at_field(entry, "from", Problem::new("wrong-party", message, hint)))
    }

    fn add_endorser(&mut self, entry: &'t Entry<'a>) -> Checked<'t, 'a> {
        let from = sender(Some(entry));
        let message = if !self.witnesses().contains(&from) {
            format!("{} endorses it, and is not the witness", shown(from))
        } else if self.endorsers.contains(&from) {
            format!("{} has endorsed it already", shown(from))
        } else {
            self.endorsers.push(from);
            return Ok(());
        };

        let hint = "the agent in `cc` endorses, once";
        Err(NoteProblem::at_field(entry, "from", Problem::new("wrong-party", message, hint)))
    }

    fn propose(&mut self, entry: &'t Entry<'a>) -> Checked<'t, 'a> {
        let scope = Scope::of(Some(entry));
        if scope.covers.is_none() && scope.excludes.is_none() {
            let message = "the proposal doesn't say what it covers";
            let hint = "state that in the body, and after EXCLUDES what it doesn't";
            return Err(NoteProblem::at_start(entry, Problem::new("no-terms", message, hint)));
        }

        // A new proposal may be about another record, so earlier evidence no longer binds.
        self.proposal = Some(entry);
        self.evidence = None;
        Ok(())
    }

    fn check_evidence(&mut self, entry: &'t Entry<'a>, status: Status) -> Checked<'t, 'a> {
        let is_witness = status == Status::Endorse;
        let message = match (Evidence::of(Some(entry)), Evidence::of(self.evidence)) {
            (None, _) if is_witness => "the witness cites no evidence",
            (Some(_), None) if is_witness => {
                "the witness cites evidence, and the parties cite none"
            }
            (None, _) => return Ok(()),
            (Some(own), Some(earlier)) if own == earlier => return Ok(()),
            (Some(own), Some(earlier)) if is_witness || !own.adds_hash_to(&earlier) => {
                "this note cites other evidence than the ones before it"
            }
            // The first party to cite a record, or to add its hash, sets what the others must cite.
            (Some(_), _) => {
                self.evidence = Some(entry);
                return Ok(());
            }
        };

        let hint = "from the last proposal on, all cite the same `evidence`";
        let problem = Problem::new("evidence-differs", message, hint);
        Err(NoteProblem::at_field(entry, "evidence", problem))
    }

    /// Compares the SHA-256 of a record, if one was given, with the hash that the thread cites.
    pub(super) fn check_record(&mut self, record: Option<[u8; 32]>) -> Checked<'t, 'a> {
        let Some(record) = record else { return Ok(()) };
        let Some(entry) = self.evidence.or(self.last) else { return Ok(()) };

        let Some((_, Some(cited))) = entry.parsed.note.get("evidence").map(split_evidence) else {
            let message = "the thread cites no hash to compare the record with";
            let hint = "end `evidence` with @sha256: and the record's hash";
            let problem = Problem::new("no-hash", message, hint);
            return Err(NoteProblem::at_field(entry, "evidence", problem));
        };

        let actual: String = record.iter().map(|byte| format!("{byte:02x}")).collect();
        let matches = cited.eq_ignore_ascii_case(&actual);
        self.record_matches = Some(matches);
        if matches {
            return Ok(());
        }

        let message = format!(
            "the record's hash is {}, and the thread cites {}",
            shown(&actual),
            shown(cited)
        );
        let hint = "this is another record, or it has changed; line endings count";
        Err(NoteProblem::at_field(entry, "evidence", Problem::new("record-differs", message, hint)))
    }

    fn warn_of_date(&mut self, entry: &'t Entry<'a>) {
        if let Some(own) = entry.parsed.note.get("date")
            && let Some(last) = field(self.last, "date")
            && date::is_before(own, last)
        {
            let message = "this note is dated before the one that it answers";
            let problem = Problem::new("date-goes-back", message, "check the agents' clocks");
            self.warn_once(NoteProblem::at_field(entry, "date", problem));
        }
    }

    fn warn_of_exclusions(&mut self, entry: &'t Entry<'a>, status: Status) {
        let problem = match (Scope::of(Some(entry)).excludes, Scope::of(self.proposal).excludes) {
            (None, None) if status == Status::Done => Problem::new(
                "no-exclusions",
                "nothing says what is left out",
                "state it after EXCLUDES",
            ),
            (Some(own), Some(proposed)) if !has_same_words(own, proposed) => Problem::new(
                "exclusions-differ",
                "this note's exclusions are worded differently from the proposal's",
                "read both; a change needs a new proposal",
            ),
            _ => return,
        };
        self.warn_once(NoteProblem::at_start(entry, problem));
    }
}

/// The record that a note cites.
#[derive(PartialEq, Eq)]
struct Evidence<'t> {
    pointer: &'t str,
    /// In lower case, so that hashes compare equal in any case.
    hash: Option<String>,
}

impl<'t> Evidence<'t> {
    fn of(entry: Option<&'t Entry>) -> Option<Self> {
        let (pointer, hash) = split_evidence(field(entry, "evidence")?);
        Some(Self { pointer, hash: hash.map(str::to_ascii_lowercase) })
    }

    fn adds_hash_to(&self, earlier: &Self) -> bool {
        self.pointer == earlier.pointer && earlier.hash.is_none() && self.hash.is_some()
    }
}

fn not_between_parties<'t, 'a>(
    entry: &'t Entry<'a>,
    key: &str,
    message: &str,
) -> NoteProblem<'t, 'a> {
    let problem = Problem::new("wrong-party", message, "an attestation is between two agents");
    NoteProblem::at_field(entry, key, problem)
}

fn has_same_words(text: &str, other: &str) -> bool {
    text.split_whitespace().eq(other.split_whitespace())
}
