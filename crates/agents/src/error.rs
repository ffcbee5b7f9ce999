//! Why a request or a tool call is refused.

use std::fmt;

use tersely_message::Problem;
use tersely_pack::Place;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// A fault in a request or a tool call. As text it says what is wrong and how to fix it, to a person or a model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    message: String,
    hint: Option<String>,
    place: Option<Place>,
}

impl Error {
    pub(crate) fn new(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { message: message.into(), hint: Some(hint.into()), place: None }
    }

    /// Names the part of the input that is wrong. The place is dropped, as it counts from the start of that part.
    pub(crate) fn within(self, part: &str) -> Self {
        Self { message: format!("{part}: {}", self.message), place: None, ..self }
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// How to fix it.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_deref()
    }

    /// Where it is in a request.
    pub fn place(&self) -> Option<Place> {
        self.place
    }
}

impl From<tersely_pack::Error> for Error {
    fn from(error: tersely_pack::Error) -> Self {
        Self {
            message: error.message().into(),
            hint: error.hint().map(String::from),
            place: error.place(),
        }
    }
}

impl From<tersely_rewrite::Error> for Error {
    fn from(error: tersely_rewrite::Error) -> Self {
        Self {
            message: error.message().into(),
            hint: error.hint().map(String::from),
            place: error.place(),
        }
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self::new(problem.message(), problem.hint())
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
