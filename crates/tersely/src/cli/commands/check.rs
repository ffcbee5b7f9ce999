//! `tersely check`

use std::path::{Path, PathBuf};

use serde::Serialize;
use tersely::ail::{Checker, decode_lenient};
use tersely::{Problem, Severity};

use crate::failure::{Failure, Result};
use crate::input::Input;
use crate::options::{Dialect, ExtensionOption};
use crate::output::{self, counted};

/// Report every problem in messages
///
/// A file may hold several messages, each beginning a line. Each problem has its place, a stable
/// code and a hint. The exit status is 1 if any is an error.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely check traffic.ail
  tersely check --strict --ext game.ail --json moves.ail")]
pub(crate) struct Args {
    /// Messages; stdin when it is `-` or absent
    files: Vec<PathBuf>,

    /// Read them as this dialect
    #[arg(long, value_enum)]
    dialect: Option<Dialect>,

    /// Make it an error when a command is neither built in nor registered
    #[arg(long)]
    strict: bool,

    /// Recover one message from each file as `decode --lenient` does, and check that
    #[arg(long)]
    lenient: bool,

    #[command(flatten)]
    extensions: ExtensionOption,

    /// Write the problems as JSON, on stdout
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Report {
    files: usize,
    errors: usize,
    warnings: usize,
    problems: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    file: String,
    line: Option<usize>,
    column: Option<usize>,
    severity: &'static str,
    code: &'static str,
    message: String,
    hint: String,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let Dialect::Ail = args.dialect.unwrap_or(Dialect::Ail);
    let checker = Checker::new().strict(args.strict).extensions(args.extensions.load()?);
    let mut report = Report::default();
    let files = args.files.iter().map(PathBuf::as_path);
    for file in files.chain(args.files.is_empty().then_some(Path::new("-"))) {
        report.files += 1;
        match Input::read(Some(file)) {
            Ok(input) => {
                for problem in problems(&checker, &input.text, args.lenient) {
                    report.add(
                        Entry::new(input.name(), &problem),
                        (!args.json).then(|| input.blame(&problem)),
                    );
                }
            }
            Err(failure) => {
                report.add(Entry::unreadable(file, &failure), (!args.json).then_some(failure))
            }
        }
    }
    if args.json {
        output::json(&report)?;
    }
    let summary = format!(
        "{} and {} in {}",
        counted(report.errors, "error"),
        counted(report.warnings, "warning"),
        counted(report.files, "file")
    );
    if report.errors > 0 {
        return Err(Failure::new(summary));
    }
    if !args.json {
        output::note(&summary);
    }
    Ok(())
}

fn problems(checker: &Checker, text: &str, is_lenient: bool) -> Vec<Problem> {
    if !is_lenient {
        return checker.check_text(text);
    }
    match decode_lenient(text) {
        Ok((_, repairs)) if repairs.is_empty() => checker.check_text(text),
        Ok((message, repairs)) => [repairs, checker.check(&message)].concat(),
        Err(problem) => vec![problem],
    }
}

impl Report {
    /// Counts a problem, and either shows it or keeps it for the JSON report.
    fn add(&mut self, entry: Entry, shown: Option<Failure>) {
        *if entry.severity == "error" { &mut self.errors } else { &mut self.warnings } += 1;
        match shown {
            Some(failure) => _ = failure.report(),
            None => self.problems.push(entry),
        }
    }
}

impl Entry {
    fn new(file: &str, problem: &Problem) -> Self {
        Self {
            file: file.into(),
            line: problem.place().map(|place| place.line),
            column: problem.place().map(|place| place.column),
            severity: if problem.severity() == Severity::Error { "error" } else { "warning" },
            code: problem.code(),
            message: problem.message().into(),
            hint: problem.hint().into(),
        }
    }

    fn unreadable(file: &Path, failure: &Failure) -> Self {
        let (file, message) = (file.display().to_string(), failure.message().into());
        let hint = "name a text file that can be read".into();
        Self {
            file,
            line: None,
            column: None,
            severity: "error",
            code: "unreadable",
            message,
            hint,
        }
    }
}
