//! Why a request or a rewritten text is refused.

use std::fmt;

use tersely_pack::Place;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// What went wrong, for a program to act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is not a request, or not in the language that was named.
    Input,
    /// A rewritten text was changed after it was written.
    Damaged,
    /// A result builds on an earlier one that is gone or was changed.
    Base,
}

/// A fault in a request or a rewritten text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
    place: Option<Place>,
}

impl Error {
    pub(crate) fn input(message: impl Into<String>, hint: &str) -> Self {
        Self::new(ErrorKind::Input, message, hint)
    }

    pub(crate) fn damaged(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Damaged, message, "the text was changed or cut after it was packed")
    }

    pub(crate) fn base(message: impl Into<String>) -> Self {
        let hint =
            "a result builds on those before it; restore a history before you cut or edit it";
        Self::new(ErrorKind::Base, message, hint)
    }

    fn new(kind: ErrorKind, message: impl Into<String>, hint: &str) -> Self {
        Self { kind, message: message.into(), hint: Some(hint.into()), place: None }
    }

    /// The error of a packed value within a rewritten text.
    pub(crate) fn in_value(error: &tersely_pack::Error, body: &str) -> Self {
        use tersely_pack::ErrorKind::{Name, Sequence};

        // A call of a template that is not defined is read as a definition, and fails as one.
        let line = error.place().and_then(|place| body.lines().nth(place.line - 1));
        if matches!(error.kind(), Name | Sequence) || line.is_some_and(begins_call) {
            Self::base(error.message())
        } else {
            Self::damaged(error.message())
        }
    }

    pub(crate) fn at(self, text: &str, offset: usize) -> Self {
        Self { place: Some(Place::START.moved_to(text, offset)), ..self }
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// How to mend it.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }

    /// Where it is in the input.
    pub fn place(&self) -> Option<Place> {
        self.place
    }
}

/// Whether a line begins as the call of a template does, as in `User(`.
fn begins_call(line: &str) -> bool {
    let after_name = line.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
    line.starts_with(|c: char| c.is_ascii_uppercase()) && after_name.starts_with('(')
}

impl From<tersely_pack::Error> for Error {
    fn from(error: tersely_pack::Error) -> Self {
        Self {
            kind: ErrorKind::Input,
            message: error.message().into(),
            hint: error.hint().map(String::from),
            place: error.place(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Place { line, column, .. }) = self.place {
            write!(f, "line {line}, column {column}: ")?;
        }
        f.write_str(&self.message)?;
        if let Some(hint) = &self.hint {
            write!(f, "; {hint}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}
