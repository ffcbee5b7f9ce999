//! What is wrong with a program, its definitions or its stored state.

use std::fmt;

use tersely_message::Severity;
use tersely_pack::Place;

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

    pub(crate) fn state(message: String) -> Self {
        Self::new("state", message, "nothing was run; a session's own files are in .tersely/acl")
    }

    pub(crate) fn at(mut self, text: &str, offset: usize) -> Self {
        self.0.place = Some(Place::START.moved_to(text, offset));
        self
    }

    pub(crate) fn warning(mut self) -> Self {
        self.0.severity = Severity::Warning;
        self
    }

    /// The same problem in a file other than the program, whose place the message then gives.
    pub(crate) fn in_file(mut self, file: &str) -> Self {
        let place = self
            .0
            .place
            .take()
            .map(|place| format!(", line {}, column {}", place.line, place.column));
        self.0.message = format!("{file}{}: {}", place.unwrap_or_default(), self.0.message);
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

/// A text on one line, of at most so many characters.
pub(crate) fn brief(text: &str, most: usize) -> String {
    let mut chars = text.split_whitespace().flat_map(|word| word.chars().chain([' ']));
    let kept: String =
        chars.by_ref().take(most).map(|c| if c.is_control() { '\u{fffd}' } else { c }).collect();
    format!("{}{}", kept.trim_end(), if chars.nth(1).is_some() { "…" } else { "" })
}

pub(crate) fn shown(text: &str) -> String {
    format!("`{}`", brief(text, 80))
}
