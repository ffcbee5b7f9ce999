//! Why a file, a folder or a server could not be used.

use std::path::Path;
use std::{fmt, io};

/// The result of using the system.
pub type Result<T> = std::result::Result<T, Error>;

/// What went wrong, for a caller to act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The operating system refused.
    Io(io::ErrorKind),
    /// Using the path could change or run what a cloned repository has chosen.
    Unsafe,
    /// A file is larger than its limit.
    TooLarge,
    /// A URL is not well formed.
    BadUrl,
    /// A server can't be reached.
    Unreachable,
}

/// A failure, as a sentence that names its file or host.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// `verb` is what could not be done with the path, as in `read`.
    pub fn io(verb: &str, path: &Path, error: &io::Error) -> Self {
        Self::new(ErrorKind::Io(error.kind()), format!("can't {verb} {}: {error}", path.display()))
    }

    /// Its kind.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// For callers whose own errors are made from a sentence.
impl From<Error> for String {
    fn from(error: Error) -> Self {
        error.message
    }
}
