//! Follows an attestation: two agents commit to something before a witness.

mod chain;
mod reading;
mod steps;
mod summary;

use serde::Serialize;
use tersely_pack::Place;

use super::traffic::{Entry, Source, Traffic};
use crate::problem::Problem;
use steps::Progress;

/// How far an attestation has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum AttestationState {
    /// Proposed, and perhaps accepted, but not sealed.
    #[default]
    Open,
    /// Sealed, and not yet endorsed.
    Sealed,
    /// Sealed, and endorsed by a witness.
    Witnessed,
    /// Withdrawn before the seal.
    Withdrawn,
    /// A note breaks the rules.
    Broken,
}

/// Something to say about one place in a thread.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The name that its text was added under.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// The character within the line, from 1.
    pub column: usize,
    /// A short name for its kind, which never changes.
    pub code: &'static str,
    /// What was found.
    pub message: String,
    /// What would fix it, or comes next.
    pub hint: String,
}

/// What the notes of an attestation thread amount to.
///
/// It says whether they are consistent. Nothing proves who wrote them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Attestation {
    /// How far it has come.
    pub state: AttestationState,
    /// The note that gave it that state.
    pub at: Option<Finding>,
    /// The thread's id.
    pub thread: Option<String>,
    /// How many notes were followed without a fault.
    pub notes: usize,
    /// Who proposed it first, and to whom.
    pub parties: Vec<String>,
    /// Who is in `cc`.
    pub witnesses: Vec<String>,
    /// What the last proposal covers.
    pub covers: Option<String>,
    /// What it leaves out.
    pub excludes: Option<String>,
    /// The pointer to the record.
    pub evidence: Option<String>,
    /// Whether the record has the evidence's hash, if both were there to compare.
    pub record_matches: Option<bool>,
    /// What is doubtful, and breaks no rule.
    pub warnings: Vec<Finding>,
}

/// A problem, or a remark on the state, at a place in one note.
struct NoteProblem<'t, 'a> {
    entry: &'t Entry<'a>,
    problem: Problem,
}

type Checked<'t, 'a, T = ()> = Result<T, NoteProblem<'t, 'a>>;

impl<'t, 'a> NoteProblem<'t, 'a> {
    /// A problem at a field, or at the start of the note if it lacks that field.
    fn at_field(entry: &'t Entry<'a>, key: &str, problem: Problem) -> Self {
        Self { entry, problem: problem.at(entry.parsed.field_at(key)) }
    }

    fn at_start(entry: &'t Entry<'a>, problem: Problem) -> Self {
        Self { entry, problem: problem.at(entry.parsed.at) }
    }

    fn to_finding(&self, traffic: &Traffic) -> Finding {
        Finding::new(&traffic.sources[self.entry.source], &self.problem)
    }
}

impl Attestation {
    /// Follows the notes of one thread, given in any order. `record` is the SHA-256 of the record that `evidence` points to.
    pub fn verify(traffic: &Traffic, record: Option<[u8; 32]>) -> Self {
        for source in &traffic.sources {
            if let Some(fault) = &source.fault {
                let at = Some(Finding::new(source, fault));
                return Self { state: AttestationState::Broken, at, ..Self::default() };
            }
        }

        let mut progress = Progress::default();
        let outcome =
            chain::follow(traffic, &mut progress).and_then(|()| progress.check_record(record));

        // Even a broken attestation reports what had been agreed before the break.
        let mut attestation = progress.summary(traffic);
        if let Err(problem) = outcome {
            attestation.state = AttestationState::Broken;
            attestation.at = Some(problem.to_finding(traffic));
        } else if traffic.entries.is_empty() {
            attestation.state = AttestationState::Broken;
        }
        attestation
    }
}

impl Finding {
    fn new(source: &Source, problem: &Problem) -> Self {
        // A text that is too large has a problem without an offset, which is put at its start.
        let offset = problem.offset().unwrap_or(0);
        let Place { line, column, .. } = Place::START.moved_to(source.text, offset);

        Self {
            file: source.name.into(),
            line,
            column,
            code: problem.code(),
            message: problem.message().into(),
            hint: problem.hint().into(),
        }
    }
}
