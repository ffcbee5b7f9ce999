//! Counts the problems of a check, and shows them to a person or as JSON.

use std::path::Path;

use serde::Serialize;
use tersely::{Problem, Severity};

use crate::cli::failure::{Failure, Fault, Result};
use crate::cli::find_files::Found;
use crate::cli::output::{self, counted};
use crate::cli::read_input::Input;

#[derive(Default, Serialize)]
pub(crate) struct Report {
    #[serde(skip)]
    is_json: bool,
    files: usize,
    errors: usize,
    warnings: usize,
    advice: usize,
    /// The tokens that all the advice would save.
    saves: usize,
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

impl Report {
    pub(crate) fn new(is_json: bool) -> Self {
        Self { is_json, ..Self::default() }
    }

    /// The files that can be read. Each other one is an error.
    pub(crate) fn read(&mut self, files: Vec<Found>) -> Vec<Input> {
        self.files += files.len();
        let read = |file: Found| {
            let path = file.path.clone();
            file.read().map_err(|failure| self.unreadable(&path, &failure)).ok()
        };
        files.into_iter().filter_map(read).collect()
    }

    fn unreadable(&mut self, file: &Path, failure: &Failure) {
        self.errors += 1;
        if !self.is_json {
            failure.report();
            return;
        }
        let (file, message) = (file.display().to_string(), failure.message().into());
        let hint = "name a text file that can be read".into();
        self.problems.push(Entry {
            file,
            line: None,
            column: None,
            severity: Severity::Error.to_string(),
            code: "unreadable",
            message,
            hint,
            saves: None,
        });
    }

    pub(crate) fn add(&mut self, input: &Input, problem: &Problem) {
        self.add_fault(input, problem, problem.saving());
    }

    pub(crate) fn add_fault(&mut self, input: &Input, problem: &dyn Fault, saves: Option<usize>) {
        let (message, hint, kind) = problem.details();
        let (code, severity) = kind.unwrap_or(("unreadable", Severity::Error));
        let count = match severity {
            Severity::Error => &mut self.errors,
            Severity::Advice => &mut self.advice,
            _ => &mut self.warnings,
        };
        *count += 1;
        self.saves += saves.unwrap_or(0);
        if !self.is_json {
            input.blame(problem).report();
            return;
        }
        self.problems.push(Entry {
            file: input.name().into(),
            line: problem.place().map(|place| place.line),
            column: problem.place().map(|place| place.column),
            severity: severity.to_string(),
            code,
            message: message.into(),
            hint: hint.unwrap_or_default().into(),
            saves,
        });
    }

    /// Writes the report or its summary, and fails if there was an error.
    pub(crate) fn finish(self) -> Result<()> {
        let mut summary = format!(
            "{} and {} in {}",
            counted(self.errors, "error"),
            counted(self.warnings, "warning"),
            counted(self.files, "file")
        );
        if self.advice > 0 {
            summary += &format!(
                "; {} of advice would save {}",
                counted(self.advice, "piece"),
                counted(self.saves, "token")
            );
        }
        if self.is_json {
            output::json(&self)?;
        }
        if self.errors > 0 {
            return Err(Failure::new(summary));
        }
        if !self.is_json {
            output::note(&summary);
        }
        Ok(())
    }
}
