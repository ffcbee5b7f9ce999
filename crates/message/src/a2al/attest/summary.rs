//! What an attestation amounts to, as far as it has been followed.

use super::parts::{Status, get, names, sender, terms};
use super::steps::Progress;
use super::{Attestation, AttestationState as State, Fault};
use crate::problem::shown;
use crate::text::enumeration;

impl<'t, 'a> Progress<'t, 'a> {
    /// What the last note means, and what comes next.
    pub(super) fn standing(&self) -> Option<Fault<'t, 'a>> {
        let witnesses =
            enumeration(&names(self.first, "cc").into_iter().map(shown).collect::<Vec<_>>());
        let (code, act, next) = match self.status()? {
            Status::Pending => (
                "proposed",
                "proposed it",
                "the other party sends ack, or a counter-proposal".into(),
            ),
            Status::Ack => ("accepted", "accepted it", "the proposer seals it with done".into()),
            Status::Done => ("sealed", "sealed it", format!("{witnesses} may endorse it")),
            Status::Endorse => ("endorsed", "endorsed it", "nothing more is needed".into()),
            Status::Withdrawn => {
                ("withdrawn", "withdrew it", "a new proposal needs a new thread".to_owned())
            }
        };
        Some(Fault::new(
            self.last?,
            "status",
            code,
            format!("{} {act}", shown(sender(self.last))),
            &next,
        ))
    }

    pub(super) fn summary(&self) -> Attestation {
        let owned = |names: Vec<&str>| names.into_iter().map(String::from).collect();
        let (covers, excludes) = terms(self.proposal);
        Attestation {
            state: match self.status() {
                None | Some(Status::Pending | Status::Ack) => State::Open,
                Some(Status::Done) => State::Sealed,
                Some(Status::Endorse) => State::Witnessed,
                Some(Status::Withdrawn) => State::Withdrawn,
            },
            thread: get(self.first, "thread").map(String::from),
            notes: self.count,
            parties: owned(self.parties()),
            witnesses: owned(names(self.first, "cc")),
            covers: covers.map(String::from),
            excludes: excludes.map(String::from),
            evidence: get(self.evidence, "evidence").map(String::from),
            record_matches: self.record_matches,
            ..Attestation::default()
        }
    }
}
