//! Counts the problems of a check, and shows them to a person or as JSON.

use std::collections::HashMap;
use std::path::Path;

use serde::Serialize;
use tersely::{Problem, Severity};
use tersely_message::internal::Letterhead;
use tersely_pack::internal::printable;

use crate::cli::failure::{Failure, Fault, ProblemKind, Result};
use crate::cli::find_files::FoundFile;
use crate::cli::output::{self, counted};
use crate::cli::read_input::Input;

/// The kind of a fault that has no code of its own.
const UNREADABLE: ProblemKind = ProblemKind { code: "unreadable", severity: Severity::Error };

/// Advice that saves fewer tokens is given only on request.
const MIN_SAVING: usize = 3;
/// This advice is about clarity, and never saves tokens.
const CLARITY_ADVICE: [&str; 2] = ["stacked-facts", "missing-id"];
/// How many further places of an equal problem are named.
const MAX_PLACES: usize = 3;

#[derive(Default, Serialize)]
pub(crate) struct ProblemReport {
    #[serde(skip)]
    is_json: bool,
    #[serde(skip)]
    gives_all_advice: bool,
    /// The warnings and the advice for a person, in the order of their first places.
    #[serde(skip)]
    groups: Vec<Group>,
    /// The index of the group of each code and message.
    #[serde(skip)]
    group_indexes: HashMap<(&'static str, String), usize>,
    files: usize,
    /// The letters in Markdown, which have no rules to check.
    #[serde(skip_serializing_if = "is_zero")]
    letters: usize,
    errors: usize,
    warnings: usize,
    advice: usize,
    /// The tokens that all the advice would save.
    saves: usize,
    /// How many pieces of advice were left out because they save too little.
    #[serde(skip_serializing_if = "is_zero")]
    minor_advice: usize,
    /// Empty unless `is_json`.
    problems: Vec<Entry>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// A problem, and the other places that have it.
struct Group {
    first: Failure,
    other_places: Vec<String>,
}

impl Group {
    fn report(&self) {
        self.first.report();
        let count = self.other_places.len();
        if count > 0 {
            let named = self.other_places[..count.min(MAX_PLACES)].join(", ");
            let more = if count > MAX_PLACES { ", …" } else { "" };
            output::note(&printable(&format!(
                "  and in {}: {named}{more}",
                counted(count, "other place")
            )));
        }
    }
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

    pub(crate) fn all_advice(self, gives_all_advice: bool) -> Self {
        Self { gives_all_advice, ..self }
    }

    /// Gives one line to an input that is no message. A letter is what A2AL asks for when a person
    /// will read it, so only other text is an error.
    pub(crate) fn add_prose(&mut self, input: &Input) {
        let name = input.name();
        let file_name = name.rsplit(['/', '\\']).next().unwrap_or(name);
        if Letterhead::read(&input.text).or_from_file_name(file_name).from.is_some() {
            self.letters += 1;
            if !self.is_json {
                output::note(&printable(&format!("{name}: a letter in Markdown, so not checked")));
            }
            return;
        }

        let message = "no message: it begins with no command, and no header like from=A; to=B; date=2026-05-13; topic=T";
        self.errors += 1;
        if !self.is_json {
            output::note(&printable(&format!("error[missing-header]: {name}: {message}")));
            return;
        }
        self.problems.push(Entry {
            file: name.into(),
            line: Some(1),
            column: Some(1),
            severity: Severity::Error.to_string(),
            code: "missing-header",
            message: message.into(),
            hint: "add a header, or leave the file out".into(),
            saves: None,
        });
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
        let is_minor =
            saves.is_some_and(|tokens| tokens < MIN_SAVING) && !CLARITY_ADVICE.contains(&code);
        if is_minor && !self.gives_all_advice {
            self.minor_advice += 1;
            return;
        }

        match severity {
            Severity::Error => self.errors += 1,
            Severity::Advice => self.advice += 1,
            _ => self.warnings += 1,
        }
        self.saves += saves.unwrap_or(0);

        if !self.is_json {
            return self.show(input, fault, ProblemKind { code, severity });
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

    /// Shows an error at once. Other problems wait, so that equal ones are shown together.
    fn show(&mut self, input: &Input, fault: &dyn Fault, kind: ProblemKind) {
        if kind.severity == Severity::Error {
            input.blame(fault).report();
            return;
        }

        let key = (kind.code, fault.message().to_owned());
        let index = *self.group_indexes.entry(key).or_insert(self.groups.len());
        if index == self.groups.len() {
            self.groups.push(Group { first: input.blame(fault), other_places: Vec::new() });
            return;
        }
        let line = fault.place().map_or(String::new(), |place| format!(":{}", place.line));
        self.groups[index].other_places.push(format!("{}{line}", input.name()));
    }

    /// Writes the report or its summary, and fails if there was an error.
    pub(crate) fn finish(self) -> Result<()> {
        if self.is_json {
            output::json(&self)?;
        }
        for group in &self.groups {
            group.report();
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
        if self.minor_advice > 0 {
            summary +=
                &format!("; --all-advice shows {} more with small savings", self.minor_advice);
        }
        summary
    }
}
