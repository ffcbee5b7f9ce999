//! What an attestation amounts to, as far as it has been followed.

use super::reading::{Scope, Status, field, sender};
use super::steps::Progress;
use super::{Attestation, AttestationState, NoteProblem};
use crate::a2al::traffic::Traffic;
use crate::problem::{Problem, shown};
use crate::text::join_with_and;

impl<'t, 'a> Progress<'t, 'a> {
    pub(super) fn summary(&self, traffic: &Traffic) -> Attestation {
        let state = match self.status() {
            None | Some(Status::Pending | Status::Ack) => AttestationState::Open,
            Some(Status::Done) => AttestationState::Sealed,
            Some(Status::Endorse) => AttestationState::Witnessed,
            Some(Status::Withdrawn) => AttestationState::Withdrawn,
        };
        let scope = Scope::of(self.proposal);

        Attestation {
            state,
            at: self.last_step().map(|step| step.to_finding(traffic)),
            thread: field(self.first, "thread").map(String::from),
            notes: self.count,
            parties: self.parties().into_iter().map(String::from).collect(),
            witnesses: self.witnesses().into_iter().map(String::from).collect(),
            covers: scope.covers.map(String::from),
            excludes: scope.excludes.map(String::from),
            evidence: field(self.evidence, "evidence").map(String::from),
            record_matches: self.record_matches,
            warnings: self.warnings.iter().map(|warning| warning.to_finding(traffic)).collect(),
        }
    }

    /// What the last note did, with what comes next as the hint.
    fn last_step(&self) -> Option<NoteProblem<'t, 'a>> {
        let last = self.last?;
        let witnesses: Vec<_> = self.witnesses().into_iter().map(shown).collect();
        let may_endorse = format!("{} may endorse it", join_with_and(&witnesses));

        let (code, action, next) = match Status::of(last)? {
            Status::Pending => {
                ("proposed", "proposed it", "the other party sends ack, or a counter-proposal")
            }
            Status::Ack => ("accepted", "accepted it", "the proposer seals it with done"),
            Status::Done => ("sealed", "sealed it", may_endorse.as_str()),
            Status::Endorse => ("endorsed", "endorsed it", "nothing more is needed"),
            Status::Withdrawn => ("withdrawn", "withdrew it", "a new proposal needs a new thread"),
        };

        let message = format!("{} {action}", shown(sender(self.last)));
        Some(NoteProblem::at_field(last, "status", Problem::new(code, message, next)))
    }
}
