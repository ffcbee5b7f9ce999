//! Why a tool call fails, and why the server does.

use std::path::PathBuf;
use std::{fmt, io};

use rmcp::service::ServerInitializeError;
use tokio::task::JoinError;

/// Why the server ended before its client left.
#[derive(Debug)]
pub enum Error {
    /// The client didn't begin as MCP asks.
    Handshake(Box<ServerInitializeError>),
    /// The task that serves the client panicked.
    Panicked(JoinError),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Handshake(error) => write!(f, "the client didn't begin as MCP asks: {error}"),
            Self::Panicked(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Error {}

/// Why a tool call failed. Its text is the call's result, for the model to read.
#[derive(Debug)]
pub(super) enum ToolError {
    /// The arguments are wrong, as the text explains.
    Arguments(String),
    /// The arguments don't make a valid message.
    Message(tersely_message::Problem),
    Bus(tersely_bus::Error),
    /// A workflow can't be started or resumed.
    Workflow(tersely_acl::Problem),
    /// A workflow ran and didn't succeed. The text is its whole report.
    RunFailed(String),
    File(FileError),
    Cancelled,
    Panicked(JoinError),
}

impl ToolError {
    pub(super) fn arguments(explanation: impl fmt::Display) -> Self {
        Self::Arguments(explanation.to_string())
    }

    /// A word for the log, where the error's text must not go: it may quote the arguments or a result.
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::Arguments(_) => "arguments",
            Self::Message(_) => "message",
            Self::Bus(_) => "bus",
            Self::Workflow(_) => "workflow",
            Self::RunFailed(_) => "run-failed",
            Self::File(_) => "file",
            Self::Cancelled => "cancelled",
            Self::Panicked(_) => "panicked",
        }
    }
}

impl From<tersely_bus::Error> for ToolError {
    fn from(error: tersely_bus::Error) -> Self {
        Self::Bus(error)
    }
}

impl From<tersely_acl::Problem> for ToolError {
    fn from(problem: tersely_acl::Problem) -> Self {
        Self::Workflow(problem)
    }
}

impl From<FileError> for ToolError {
    fn from(error: FileError) -> Self {
        Self::File(error)
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Arguments(text) | Self::RunFailed(text) => f.write_str(text),
            // A place in a message or in mail is left out, as the model didn't write that text.
            Self::Message(problem) => write!(f, "{}; {}", problem.message(), problem.hint()),
            Self::Bus(error) => match error.hint() {
                Some(hint) => write!(f, "{}; {hint}", error.message()),
                None => f.write_str(error.message()),
            },
            Self::Workflow(problem) => {
                if let Some(place) = problem.place() {
                    write!(f, "line {}, column {}: ", place.line, place.column)?;
                }
                write!(f, "{}; {}", problem.message(), problem.hint())
            }
            Self::File(error) => error.fmt(f),
            Self::Cancelled => f.write_str("cancelled"),
            Self::Panicked(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for ToolError {}

/// Why `read_json` can't give a file. Each path is the one that the model gave.
#[derive(Debug)]
pub(super) enum FileError {
    Unresolved(PathBuf, io::Error),
    OutsideProject(PathBuf),
    NotAFile(PathBuf),
    Unreadable(tersely_system::Error),
    NotJson(PathBuf, tersely_pack::Error),
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unresolved(path, error) => write!(f, "can't read {}: {error}", path.display()),
            Self::OutsideProject(path) => write!(
                f,
                "{} is outside the project; the user can allow its folder with --allow-read",
                path.display()
            ),
            Self::NotAFile(path) => write!(f, "{} is not a file", path.display()),
            Self::Unreadable(error) => error.fmt(f),
            Self::NotJson(path, error) => write!(f, "{}: {error}", path.display()),
        }
    }
}

impl std::error::Error for FileError {}
