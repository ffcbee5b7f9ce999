//! Why the store can't be used, in the words that the user reads.

use std::fmt;
use std::path::{Path, PathBuf};

use tersely_system::sqlite::OpenError;

/// A failure of the store. Its text names the file.
#[derive(Debug)]
#[allow(missing_docs, reason = "the fields say what they are")]
pub enum Error {
    /// The file's folder can't be used.
    Folder(tersely_system::Error),
    /// The file is another program's.
    Foreign(PathBuf),
    /// A later release wrote the file.
    LaterFormat {
        path: PathBuf,
        format: u32,
    },
    Sqlite {
        path: PathBuf,
        cause: rusqlite::Error,
    },
}

impl Error {
    pub(crate) fn new(path: &Path, cause: impl Into<OpenError>) -> Self {
        let path = path.to_owned();
        match cause.into() {
            OpenError::System(error) => Self::Folder(error),
            OpenError::Foreign => Self::Foreign(path),
            OpenError::Later(format) => Self::LaterFormat { path, format },
            OpenError::Sqlite(cause) => Self::Sqlite { path, cause },
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(error) => error.fmt(f),
            Self::Foreign(path) => {
                write!(f, "{} is not a ledger, and is left as it is", path.display())
            }
            Self::LaterFormat { path, format } => {
                write!(f, "{} is of format {format}, from a later Tersely; upgrade", path.display())
            }
            Self::Sqlite { path, cause } => write!(f, "can't use {}: {cause}", path.display()),
        }
    }
}

impl std::error::Error for Error {}
