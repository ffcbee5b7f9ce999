//! What is wrong with a program, its definitions or its stored state.

use std::fmt;
use std::path::Path;

use tersely_message::Severity;
use tersely_pack::Place;

use crate::session::SessionError;

/// A fault that is found before anything runs, with a stable code, a hint and often a place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    code: &'static str,
    severity: Severity,
    message: String,
    hint: String,
    place: Option<Place>,
}

impl Problem {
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
            place: None,
        }))
    }

    /// A file that a run needs can't be read or written.
    pub(crate) fn state(cause: impl fmt::Display) -> Self {
        let hint = "nothing was run; a session's own files are in .tersely/acl";
        Self::new("state", cause.to_string(), hint)
    }

    pub(crate) fn at(mut self, text: &str, offset: usize) -> Self {
        self.0.place = Some(Place::START.moved_to(text, offset));
        self
    }

    pub(crate) fn into_warning(mut self) -> Self {
        self.0.severity = Severity::Warning;
        self
    }

    /// The same problem in a file other than the program. The place moves into the message, beside the file's name.
    pub(crate) fn in_file(mut self, file: &Path) -> Self {
        let mut location = file.display().to_string();
        if let Some(Place { line, column, .. }) = self.0.place.take() {
            location += &format!(", line {line}, column {column}");
        }
        self.0.message = format!("{location}: {}", self.0.message);
        self
    }

    /// A short name for the kind of problem, such as `unknown-method`, which never changes.
    ///
    /// `cut-off` means that more text could still make it right.
    pub fn code(&self) -> &'static str {
        self.0.code
    }

    /// Whether it is an error or a warning.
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

    /// Where it is in the text that was given.
    pub fn place(&self) -> Option<Place> {
        self.0.place
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Place { line, column, .. }) = self.place() {
            write!(f, "line {line}, column {column}: ")?;
        }
        write!(f, "{} (hint: {})", self.message(), self.hint())
    }
}

impl std::error::Error for Problem {}

impl From<SessionError> for Problem {
    fn from(error: SessionError) -> Self {
        Self::state(error)
    }
}
