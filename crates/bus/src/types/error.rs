//! Why the bus refused something, or failed.

use std::fmt;

use tersely_message::{Problem, Severity};

use super::id::MessageId;

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// What went wrong, for a program to act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A message, a name or a location is wrong.
    Invalid,
    /// An agent acted under another's name, or on another's mail.
    Forbidden,
    /// There is no such agent, group or message.
    Unknown,
    /// No reply came in time.
    Timeout,
    /// A request became a dead letter, so no reply will come.
    Dead,
    /// It goes against what was agreed or registered before.
    Conflict,
    /// An inbox, the store or the disk has no room.
    Full,
    /// The store can't be reached, read or written. A send may or may not have been accepted.
    Store,
}

/// A refusal or a failure, with its cause and often a hint.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    hint: Option<String>,
    problem: Option<Problem>,
    first_with_key: Option<MessageId>,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Details { kind, message, hint: None, problem: None, first_with_key: None }))
    }

    pub(crate) fn invalid(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message).with_hint(hint)
    }

    pub(crate) fn store(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Store, message)
    }

    pub(crate) fn no_sender() -> Self {
        Self::invalid(
            "the message names no sender",
            "begin it with SENDER→RECEIVER:, or say who sends it",
        )
    }

    pub(crate) fn key_reused(first: MessageId) -> Self {
        let message = format!("this key was used for another message, {first}");
        let mut error = Self::new(ErrorKind::Conflict, message)
            .with_hint("nothing was sent; give each message a key of its own");
        error.0.first_with_key = Some(first);
        error
    }

    /// `action` is what couldn't be done, as in `write a/b`.
    pub(crate) fn io(action: impl fmt::Display, error: &std::io::Error) -> Self {
        use std::io::ErrorKind::{QuotaExceeded, StorageFull};
        let is_full = matches!(error.kind(), StorageFull | QuotaExceeded);
        let kind = if is_full { ErrorKind::Full } else { ErrorKind::Store };
        Self::new(kind, format!("can't {action}: {error}"))
    }

    pub(crate) fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// Its kind.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What is wrong, without the hint.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// How it might be mended.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// The fault in a message, with its code and place, if that is the cause.
    pub fn problem(&self) -> Option<&Problem> {
        self.0.problem.as_ref()
    }

    /// The message that has the key already, if a reused key is the cause.
    pub fn first_with_key(&self) -> Option<MessageId> {
        self.0.first_with_key
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        let mut error = Self::invalid(problem.message(), problem.hint());
        error.0.problem = Some(problem);
        error
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.problem(), self.hint()) {
            (Some(problem), _) => problem.fmt(f),
            (None, Some(hint)) => write!(f, "{} (hint: {hint})", self.message()),
            (None, None) => f.write_str(self.message()),
        }
    }
}

impl std::error::Error for Error {}

/// Fails with the first problem that is an error. Warnings pass.
pub(crate) fn refuse_errors(problems: Vec<Problem>) -> Result<()> {
    match problems.into_iter().find(|problem| problem.severity() == Severity::Error) {
        Some(problem) => Err(problem.into()),
        None => Ok(()),
    }
}

/// Quotes a user's text for an error message: shortened, and without control characters.
pub(crate) fn quoted(text: &str) -> String {
    const MAX_CHARS: usize = 64;
    let kept: String = text.chars().take(MAX_CHARS).collect();
    let end = if kept.len() < text.len() { "…" } else { "" };
    format!("`{}{end}`", kept.replace(char::is_control, "\u{fffd}"))
}
