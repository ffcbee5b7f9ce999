//! What is wrong with a message, or was mended in it.

use std::fmt;

use tersely_pack::{ErrorKind, Place};

pub(crate) type Result<T> = std::result::Result<T, Problem>;

/// How much a problem matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Severity {
    /// The message is wrong.
    Error,
    /// The message can be used, but is probably not as meant.
    Warning,
    /// The message is right, and could be shorter or clearer.
    Advice,
}

/// `error`, `warning` or `advice`.
impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Advice => "advice",
        })
    }
}

/// A fault in a message, with a stable code, a hint and, in a text, its place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    code: &'static str,
    severity: Severity,
    message: String,
    hint: String,
    saving: Option<usize>,
    /// Where it is, before lines and columns are counted.
    offset: Option<usize>,
    place: Option<Place>,
}

impl Problem {
    #[cold]
    pub(crate) fn new(
        code: &'static str,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Self {
        let (message, hint) = (message.into(), hint.into());
        Self(Box::new(Details {
            code,
            severity: Severity::Error,
            message,
            hint,
            saving: None,
            offset: None,
            place: None,
        }))
    }

    pub(crate) fn at(mut self, offset: usize) -> Self {
        self.0.offset = Some(offset);
        self
    }

    pub(crate) fn warning(mut self) -> Self {
        self.0.severity = Severity::Warning;
        self
    }

    pub(crate) fn error(mut self) -> Self {
        self.0.severity = Severity::Error;
        self
    }

    /// A warning, or when strict an error.
    pub(crate) fn warning_unless(self, strict: bool) -> Self {
        if strict { self } else { self.warning() }
    }

    /// Advice that saves these tokens, which its message then states.
    pub(crate) fn advice(mut self, saving: usize) -> Self {
        (self.0.severity, self.0.saving) = (Severity::Advice, Some(saving));
        match saving {
            0 => {}
            1 => self.0.message += " (saves 1 token)",
            _ => self.0.message += &format!(" (saves {saving} tokens)"),
        }
        self
    }

    pub(crate) fn offset(&self) -> Option<usize> {
        self.0.offset
    }

    /// Counts its line and column in the text that its offset is in.
    pub(crate) fn located(mut self, text: &str) -> Self {
        if let Some(offset) = self.0.offset {
            self.0.place = Some(Place::START.moved_to(text, offset));
        }
        self
    }

    /// A short name for the kind of problem, such as `duplicate-key`, which never changes.
    pub fn code(&self) -> &'static str {
        self.0.code
    }

    /// Whether it is an error, a warning or advice.
    pub fn severity(&self) -> Severity {
        self.0.severity
    }

    /// What is wrong, without the place or the hint.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// How it might be mended.
    pub fn hint(&self) -> &str {
        &self.0.hint
    }

    /// The tokens that following a piece of advice would save.
    pub fn saving(&self) -> Option<usize> {
        self.0.saving
    }

    /// Where it is, if it was found in a text.
    pub fn place(&self) -> Option<Place> {
        self.0.place
    }
}

/// The problem that comes first in a text, with its place.
pub(crate) fn first_in(problems: Vec<Problem>, text: &str) -> Option<Problem> {
    problems.into_iter().min_by_key(Problem::offset).map(|problem| problem.located(text))
}

/// Sorts problems by their offsets in a text, and counts their lines and columns in one pass.
pub(crate) fn locate(mut problems: Vec<Problem>, text: &str) -> Vec<Problem> {
    problems.sort_by_cached_key(Problem::offset);
    let mut place = Place::START;
    for Problem(details) in &mut problems {
        if let Some(offset) = details.offset {
            place = place.moved_to(text, offset);
            details.place = Some(place);
        }
    }
    problems
}

impl From<tersely_pack::Error> for Problem {
    fn from(error: tersely_pack::Error) -> Self {
        let code = match error.kind() {
            ErrorKind::Truncated | ErrorKind::RowCount => "cut-off",
            ErrorKind::Limit => "limit",
            ErrorKind::Encoding => "encoding",
            _ => "syntax",
        };
        let mut problem =
            Self::new(code, error.message(), error.hint().unwrap_or("correct the input"));
        (problem.0.offset, problem.0.place) =
            (error.place().map(|place| place.offset), error.place());
        problem
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Place { line, column, .. }) = self.place() {
            write!(f, "line {line}, column {column}: ")?;
        }
        write!(f, "{} [{}] (hint: {})", self.message(), self.code(), self.hint())
    }
}

impl std::error::Error for Problem {}

/// A piece of a message, short and printable enough to stand in a problem.
pub(crate) fn shown(text: &str) -> String {
    const MOST: usize = 40;
    let cut = text.char_indices().nth(MOST).map(|(at, _)| at);
    let printable = text[..cut.unwrap_or(text.len())].chars().map(|c| match c.is_control() {
        true => c.escape_default().to_string(),
        false => c.into(),
    });
    format!("`{}{}`", printable.collect::<String>(), if cut.is_some() { "…" } else { "" })
}

/// Some choices, for a hint.
pub(crate) fn listed(choices: impl Iterator<Item = impl AsRef<str>>) -> String {
    const MOST: usize = 12;
    let mut some: Vec<String> =
        choices.take(MOST + 1).map(|choice| shown(choice.as_ref())).collect();
    some.iter_mut().skip(MOST).for_each(|last| *last = "…".into());
    some.join(", ")
}
