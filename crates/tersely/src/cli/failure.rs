//! Why a command failed, and how that is shown to a person.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet, Title};
use tersely::{Place, Problem, Severity};

use crate::cli::exit_status;

pub(crate) type Result<T> = std::result::Result<T, Failure>;

/// How many characters an excerpt shows on each side of a fault. Minified JSON is one long line.
const MAX_EXCERPT_CHARS: usize = 40;

pub(crate) struct Failure {
    message: String,
    hint: Option<String>,
    excerpt: Option<Box<Excerpt>>,
    is_usage: bool,
    kind: Option<ProblemKind>,
}

/// The code and severity of a problem in a message or a workflow.
#[derive(Clone, Copy)]
pub(crate) struct ProblemKind {
    pub(crate) code: &'static str,
    pub(crate) severity: Severity,
}

impl Failure {
    pub(crate) fn new(message: impl Display) -> Self {
        Self {
            message: message.to_string(),
            hint: None,
            excerpt: None,
            is_usage: false,
            kind: None,
        }
    }

    /// A mistake in the command line itself.
    pub(crate) fn usage(message: impl Display) -> Self {
        Self { is_usage: true, ..Self::new(message) }
    }

    /// A flag's value that the library refuses.
    pub(crate) fn from_flag(problem: Problem) -> Self {
        Self::usage(problem.message()).with_hint(problem.hint())
    }

    /// A fault that belongs to no input in particular.
    pub(crate) fn from_fault(fault: &dyn Fault) -> Self {
        Self {
            hint: fault.hint().map(String::from),
            kind: fault.kind(),
            ..Self::new(fault.message())
        }
    }

    /// A fault in `text`, which is from the input called `name`.
    ///
    /// If `text` is only a part of that input, `lines_before` is the number of lines above it.
    pub(crate) fn in_input(
        name: &str,
        lines_before: Option<usize>,
        text: &str,
        fault: &dyn Fault,
    ) -> Self {
        let mut failure = Self::from_fault(fault);
        let message = fault.message();

        if let Some(place) = fault.place() {
            let line = lines_before.unwrap_or(0) + place.line;
            failure.message = format!("{name}, line {line}, column {}: {message}", place.column);
            failure.excerpt = Excerpt::around(text, place.offset, line).map(Box::new);
        } else if let Some(lines_before) = lines_before {
            failure.message = format!("{name}, line {}: {message}", lines_before + 1);
        } else {
            failure.message = format!("{name}: {message}");
        }
        failure
    }

    /// An input that can't be opened or read.
    pub(crate) fn unreadable(name: impl Display, error: &io::Error) -> Self {
        let failure = Self::new(format!("can't read {name}: {error}"));
        if error.kind() == io::ErrorKind::IsADirectory {
            return failure
                .with_hint("name one file; `tersely context` and `tersely bench` take folders");
        }
        failure
    }

    pub(crate) fn unwritable(path: &Path, error: &io::Error) -> Self {
        Self::new(format!("can't write {}: {error}", path.display()))
    }

    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub(crate) fn message(&self) -> &str {
        &self.message
    }

    /// Prints the failure on stderr, and gives the exit status for it.
    pub(crate) fn report(&self) -> u8 {
        let mut group = Group::with_title(self.title());
        if let Some(Excerpt { line, before, after }) = self.excerpt.as_deref() {
            let first_wrong_char = before.len()..before.len() + after.ceil_char_boundary(1);
            let snippet = Snippet::source(format!("{before}{after}")).line_start(*line);
            group =
                group.element(snippet.annotation(AnnotationKind::Primary.span(first_wrong_char)));
        }
        if let Some(hint) = &self.hint {
            group = group.element(Level::HELP.with_name("hint").message(hint));
        }

        // If stderr is closed, the exit status still tells of the failure.
        _ = writeln!(anstream::stderr(), "{}", Renderer::styled().render(&[group]));

        if self.is_usage { exit_status::USAGE } else { exit_status::FAILURE }
    }

    fn title(&self) -> Title<'_> {
        let Some(kind) = self.kind else {
            return Level::ERROR.primary_title(&self.message);
        };
        let level = match kind.severity {
            Severity::Error => Level::ERROR,
            Severity::Advice => Level::NOTE.with_name("advice"),
            _ => Level::WARNING,
        };
        level.primary_title(&self.message).id(kind.code)
    }
}

impl From<tersely::acl::Problem> for Failure {
    fn from(problem: tersely::acl::Problem) -> Self {
        Self::from_fault(&problem)
    }
}

impl From<tersely::bus::Error> for Failure {
    fn from(error: tersely::bus::Error) -> Self {
        Self {
            hint: error.hint().map(String::from),
            kind: error.problem().and_then(Fault::kind),
            ..Self::new(error.message())
        }
    }
}

impl From<tersely_hosts::Error> for Failure {
    fn from(error: tersely_hosts::Error) -> Self {
        Self { hint: error.hint().map(String::from), ..Self::new(error.message()) }
    }
}

impl From<tersely_system::Error> for Failure {
    fn from(error: tersely_system::Error) -> Self {
        Self::new(error)
    }
}

/// The part of a line that shows where an input is wrong.
struct Excerpt {
    line: usize,
    before: String,
    after: String,
}

impl Excerpt {
    /// `None` if there is nothing to see around `offset`.
    fn around(text: &str, offset: usize, line: usize) -> Option<Self> {
        let (head, tail) = text.split_at_checked(offset)?;
        let before: String = up_to_line_break(head.chars().rev()).chars().rev().collect();
        let after = up_to_line_break(tail.chars());

        if before.trim().is_empty() && after.trim().is_empty() {
            return None;
        }
        Some(Self { line, before, after })
    }
}

/// The characters before the first line break, cut short with `…` if there are too many.
fn up_to_line_break(chars: impl Iterator<Item = char>) -> String {
    let mut kept = String::new();
    for (count, character) in chars.enumerate() {
        if matches!(character, '\n' | '\r') {
            break;
        }
        if count == MAX_EXCERPT_CHARS {
            kept.push('…');
            break;
        }
        kept.push(character);
    }
    kept
}

/// An error of the library that is about an input.
///
/// The implementations forward to each error type's own methods of the same names.
pub(crate) trait Fault {
    fn message(&self) -> &str;

    fn hint(&self) -> Option<&str> {
        None
    }

    fn place(&self) -> Option<Place> {
        None
    }

    fn kind(&self) -> Option<ProblemKind> {
        None
    }
}

impl Fault for &str {
    fn message(&self) -> &str {
        self
    }
}

impl Fault for tersely::Error {
    fn message(&self) -> &str {
        self.message()
    }

    fn hint(&self) -> Option<&str> {
        self.hint()
    }

    fn place(&self) -> Option<Place> {
        self.place()
    }
}

impl Fault for tersely_rewrite::Error {
    fn message(&self) -> &str {
        self.message()
    }

    fn hint(&self) -> Option<&str> {
        self.hint()
    }

    fn place(&self) -> Option<Place> {
        self.place()
    }
}

impl Fault for Problem {
    fn message(&self) -> &str {
        self.message()
    }

    fn hint(&self) -> Option<&str> {
        Some(self.hint())
    }

    fn place(&self) -> Option<Place> {
        self.place()
    }

    fn kind(&self) -> Option<ProblemKind> {
        Some(ProblemKind { code: self.code(), severity: self.severity() })
    }
}

impl Fault for tersely::acl::Problem {
    fn message(&self) -> &str {
        self.message()
    }

    fn hint(&self) -> Option<&str> {
        Some(self.hint())
    }

    fn place(&self) -> Option<Place> {
        self.place()
    }

    fn kind(&self) -> Option<ProblemKind> {
        Some(ProblemKind { code: self.code(), severity: self.severity() })
    }
}
