//! Why an install, a check or a hook failed.

use std::fmt;

use tersely_message::Problem;

/// The result of working on a host's settings.
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong, for a caller to act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file or a folder can't be found, read or written.
    System,
    /// A file doesn't parse, or is laid out in a way that can't be edited.
    Malformed,
    /// The change would overwrite what the user or another program has written.
    Conflict,
    /// The bus would refuse the agent's name.
    BadAgentName,
    /// The host has no server of that name.
    UnknownServer,
    /// The proxy can't stand in for that server.
    CannotWrap,
    /// The host's requests can't go through a gateway, as it is set up.
    CannotLaunch,
    /// The bus failed.
    Bus,
}

/// A failure, with its cause and often a hint.
#[derive(Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hint: None }
    }

    pub(crate) fn from_bus(kind: ErrorKind, error: &tersely_bus::Error) -> Self {
        Self { kind, message: error.message().into(), hint: error.hint().map(String::from) }
    }

    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Its kind.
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
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self::new(ErrorKind::Malformed, problem.message()).with_hint(problem.hint())
    }
}

impl From<tersely_bus::Error> for Error {
    fn from(error: tersely_bus::Error) -> Self {
        Self::from_bus(ErrorKind::Bus, &error)
    }
}

impl From<tersely_system::Error> for Error {
    fn from(error: tersely_system::Error) -> Self {
        Self::new(ErrorKind::System, error.to_string())
    }
}
