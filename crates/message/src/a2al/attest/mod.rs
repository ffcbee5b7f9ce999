//! Follows an attestation: two agents commit to something before a witness.

mod chain;
mod parts;
mod steps;
mod summary;

use serde::Serialize;
use tersely_pack::Place;

use super::fields;
use super::traffic::{Entry, Traffic};
use crate::problem::{Problem, shown};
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
    /// What would mend it, or comes next.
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

/// A problem at a field of a note.
struct Fault<'t, 'a> {
    entry: &'t Entry<'a>,
    problem: Problem,
}

type Step<'t, 'a, T = ()> = Result<T, Fault<'t, 'a>>;

impl<'t, 'a> Fault<'t, 'a> {
    fn new(
        entry: &'t Entry<'a>,
        key: &str,
        code: &'static str,
        message: String,
        hint: &str,
    ) -> Self {
        Self { entry, problem: Problem::new(code, message, hint).at(entry.parsed.field_at(key)) }
    }
}

impl Attestation {
    /// Follows the notes of one thread, given in any order. `record` is the SHA-256 of the record that `evidence` points to.
    pub fn verify(traffic: &Traffic, record: Option<[u8; 32]>) -> Self {
        let mut progress = Progress::default();
        if let Some((source, fault)) = traffic
            .sources
            .iter()
            .enumerate()
            .find_map(|(at, source)| Some((at, source.fault.as_ref()?)))
        {
            return Self {
                state: AttestationState::Broken,
                at: Some(finding(traffic, source, fault)),
                ..Self::default()
            };
        }
        let outcome =
            chain::follow(traffic, &mut progress).and_then(|()| progress.check_record(record));
        let found = |fault: &Fault| finding(traffic, fault.entry.source, &fault.problem);
        let mut attestation = progress.summary();
        attestation.warnings = progress.warnings.iter().map(found).collect();
        attestation.at = outcome.as_ref().err().or(progress.standing().as_ref()).map(found);
        if outcome.is_err() || traffic.entries.is_empty() {
            attestation.state = AttestationState::Broken;
        }
        attestation
    }
}

impl<'t, 'a> Progress<'t, 'a> {
    fn check_record(&mut self, record: Option<[u8; 32]>) -> Step<'t, 'a> {
        let (Some(record), Some(entry)) = (record, self.evidence.or(self.last)) else {
            return Ok(());
        };
        let Some(cited) =
            entry.parsed.note.get("evidence").and_then(|evidence| fields::evidence(evidence).1)
        else {
            let hint = "end `evidence` with @sha256: and the record's hash";
            return Err(Fault::new(
                entry,
                "evidence",
                "no-hash",
                "no hash is cited to hold the record against".into(),
                hint,
            ));
        };
        let actual: String = record.iter().map(|byte| format!("{byte:02x}")).collect();
        let matches = *self.record_matches.insert(cited.eq_ignore_ascii_case(&actual));
        let message = format!(
            "the record's hash is {}, and the thread cites {}",
            shown(&actual),
            shown(cited)
        );
        let hint = "this is another record, or it has changed; line endings count";
        if matches {
            Ok(())
        } else {
            Err(Fault::new(entry, "evidence", "record-differs", message, hint))
        }
    }
}

fn finding(traffic: &Traffic, source: usize, problem: &Problem) -> Finding {
    let source = &traffic.sources[source];
    let Place { line, column, .. } =
        Place::START.moved_to(source.text, problem.offset().unwrap_or(0));
    Finding {
        file: source.name.into(),
        line,
        column,
        code: problem.code(),
        message: problem.message().into(),
        hint: problem.hint().into(),
    }
}
