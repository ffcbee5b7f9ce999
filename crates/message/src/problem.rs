//! What is wrong with a message, or was repaired in it.

use std::fmt;

use tersely_pack::{ErrorKind, Place};

/// How many characters of a message a problem quotes.
const MAX_SHOWN_CHARS: usize = 40;

/// How many choices a hint lists.
const MAX_LISTED_CHOICES: usize = 12;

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
    /// Its byte offset in the text. `place` is computed from this at a public entry.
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
        Self(Box::new(Details {
            code,
            severity: Severity::Error,
            message: message.into(),
            hint: hint.into(),
            saving: None,
            offset: None,
            place: None,
        }))
    }

    pub(crate) fn at(mut self, offset: usize) -> Self {
        self.0.offset = Some(offset);
        self
    }

    /// Turns an offset within a slice into one within the text, where the slice begins at `start`.
    pub(crate) fn shifted(self, start: usize) -> Self {
        let offset = start + self.offset().unwrap_or(0);
        self.at(offset)
    }

    pub(crate) fn warning(mut self) -> Self {
        self.0.severity = Severity::Warning;
        self
    }

    pub(crate) fn error(mut self) -> Self {
        self.0.severity = Severity::Error;
        self
    }

    /// Makes an error a warning, unless `strict` is set.
    pub(crate) fn warning_unless(self, strict: bool) -> Self {
        if strict { self } else { self.warning() }
    }

    /// Makes it advice, and adds the tokens that it saves to its message.
    pub(crate) fn advice(mut self, saving: usize) -> Self {
        self.0.severity = Severity::Advice;
        self.0.saving = Some(saving);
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

    /// Computes its line and column in the text that its offset refers to.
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

    /// How it might be fixed.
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

/// Fails with the problem that comes first in a text, with its place, if there is any.
pub(crate) fn fail_on_first(problems: Vec<Problem>, text: &str) -> Result<()> {
    match problems.into_iter().min_by_key(Problem::offset) {
        Some(first) => Err(first.located(text)),
        None => Ok(()),
    }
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
        let hint = error.hint().unwrap_or("correct the input");

        let mut problem = Self::new(code, error.message(), hint);
        problem.0.offset = error.place().map(|place| place.offset);
        problem.0.place = error.place();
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

/// A piece of a message in backticks, shortened and escaped so that a problem can quote it.
pub(crate) fn shown(text: &str) -> String {
    let mut out = String::from("`");
    for (index, c) in text.chars().enumerate() {
        if index == MAX_SHOWN_CHARS {
            out.push('…');
            break;
        }
        if c.is_control() {
            out.extend(c.escape_default());
        } else {
            out.push(c);
        }
    }
    out.push('`');
    out
}

/// The first few choices, each quoted as by [`shown`], for a hint.
pub(crate) fn listed(choices: impl Iterator<Item = impl AsRef<str>>) -> String {
    let mut items = Vec::new();
    for choice in choices {
        if items.len() == MAX_LISTED_CHOICES {
            items.push("…".into());
            break;
        }
        items.push(shown(choice.as_ref()));
    }
    items.join(", ")
}
