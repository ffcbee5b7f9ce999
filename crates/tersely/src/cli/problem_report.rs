//! Counts the problems of a check, and shows them to a person or as JSON.

use std::path::Path;

use serde::Serialize;
use tersely::{Problem, Severity};

use crate::cli::failure::{Failure, Fault, ProblemKind, Result};
use crate::cli::find_files::FoundFile;
use crate::cli::output::{self, counted};
use crate::cli::read_input::Input;

/// The kind of a fault that has no code of its own.
const UNREADABLE: ProblemKind = ProblemKind { code: "unreadable", severity: Severity::Error };

#[derive(Default, Serialize)]
pub(crate) struct ProblemReport {
    #[serde(skip)]
    is_json: bool,
    files: usize,
    errors: usize,
    warnings: usize,
    advice: usize,
    /// The tokens that all the advice would save.
    saves: usize,
    /// Empty unless `is_json`, as a person is shown each problem at once.
    problems: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    file: String,
    line: Option<usize>,
    column: Option<usize>,
    severity: String,
    code: &'static str,
    message: String,
    hint: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    saves: Option<usize>,
}

impl ProblemReport {
    pub(crate) fn new(is_json: bool) -> Self {
        Self { is_json, ..Self::default() }
    }

    /// Reads the files. Each that can't be read counts as an error.
    pub(crate) fn read(&mut self, files: Vec<FoundFile>) -> Vec<Input> {
        self.files += files.len();

        let mut inputs = Vec::new();
        for file in files {
            let path = file.path.clone();
            match file.read() {
                Ok(input) => inputs.push(input),
                Err(failure) => self.add_unreadable(&path, &failure),
            }
        }
        inputs
    }

    fn add_unreadable(&mut self, file: &Path, failure: &Failure) {
        self.errors += 1;

        if !self.is_json {
            failure.report();
            return;
        }
        self.problems.push(Entry {
            file: file.display().to_string(),
            line: None,
            column: None,
            severity: UNREADABLE.severity.to_string(),
            code: UNREADABLE.code,
            message: failure.message().into(),
            hint: "name a text file that can be read".into(),
            saves: None,
        });
    }

    pub(crate) fn add_all(&mut self, input: &Input, problems: &[Problem]) {
        for problem in problems {
            self.add(input, problem, problem.saving());
        }
    }

    /// `saves` is the number of tokens that following a piece of advice would save.
    pub(crate) fn add(&mut self, input: &Input, fault: &dyn Fault, saves: Option<usize>) {
        let ProblemKind { code, severity } = fault.kind().unwrap_or(UNREADABLE);
        match severity {
            Severity::Error => self.errors += 1,
            Severity::Advice => self.advice += 1,
            _ => self.warnings += 1,
        }
        self.saves += saves.unwrap_or(0);

        if !self.is_json {
            input.blame(fault).report();
            return;
        }
        self.problems.push(Entry {
            file: input.name().into(),
            line: fault.place().map(|place| place.line),
            column: fault.place().map(|place| place.column),
            severity: severity.to_string(),
            code,
            message: fault.message().into(),
            hint: fault.hint().unwrap_or_default().into(),
            saves,
        });
    }

    /// Writes the report or its summary, and fails if there was an error.
    pub(crate) fn finish(self) -> Result<()> {
        if self.is_json {
            output::json(&self)?;
        }

        if self.errors > 0 {
            return Err(Failure::new(self.summary()));
        }
        if !self.is_json {
            output::note(&self.summary());
        }
        Ok(())
    }

    fn summary(&self) -> String {
        let errors = counted(self.errors, "error");
        let warnings = counted(self.warnings, "warning");
        let files = counted(self.files, "file");
        let mut summary = format!("{errors} and {warnings} in {files}");

        if self.advice > 0 {
            let pieces = counted(self.advice, "piece");
            let tokens = counted(self.saves, "token");
            summary += &format!("; {pieces} of advice would save {tokens}");
        }
        summary
    }
}
