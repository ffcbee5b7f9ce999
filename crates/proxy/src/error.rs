//! Why a proxy or a gateway can't start, or has ended badly.

use std::{fmt, io};

use reqwest::header::HeaderName;

/// A failure of a whole proxy or gateway. Its text never repeats a URL or a header's value.
#[derive(Debug)]
pub enum Error {
    /// The URL is not well formed, TLS can't be set up, or the server can't be reached.
    Http(tersely_system::Error),
    /// One of the user's headers is not like `Name: value`.
    MalformedHeader {
        /// Which header, counted from 1.
        number: usize,
    },
    /// The value of this header holds a control character.
    BadHeaderValue(HeaderName),
    /// The proxy's own runtime or thread can't be started.
    Start(io::Error),
    /// The server's command can't be started.
    Spawn {
        /// The program's file name.
        program: String,
        /// What the operating system said.
        cause: io::Error,
    },
    /// The server ended before the client, or left requests unanswered.
    ServerEnded {
        /// The program's file name.
        program: String,
        /// None if the proxy had to stop it.
        status: Option<std::process::ExitStatus>,
    },
    /// The client left while requests were open.
    ClientLeft,
}

impl From<tersely_system::Error> for Error {
    fn from(error: tersely_system::Error) -> Self {
        Self::Http(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Http(error) => error.fmt(f),
            Self::MalformedHeader { number } => {
                write!(f, "header {number} is not like `Name: value`")
            }
            Self::BadHeaderValue(name) => write!(f, "the header {name} holds a control character"),
            Self::Start(cause) => write!(f, "can't start: {cause}"),
            Self::Spawn { program, cause } => write!(f, "can't start {program}: {cause}"),
            Self::ServerEnded { program, status: Some(status) } => {
                write!(f, "the server {program} ended with {status}")
            }
            Self::ServerEnded { program, status: None } => {
                write!(f, "the server {program} ended and was stopped")
            }
            Self::ClientLeft => f.write_str("the client left before the server answered"),
        }
    }
}

impl std::error::Error for Error {}
