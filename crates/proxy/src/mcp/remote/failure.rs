//! Why one exchange with a remote server failed. The proxy goes on.

use std::{fmt, io};

use reqwest::StatusCode;
use tersely_system::lines::LONGEST_LINE;

/// Its text goes to the user, and to the client as the error of each request in the exchange.
#[derive(Debug)]
pub(super) enum Failure {
    Unreachable(tersely_system::Error),
    /// The server answered with an HTTP error, and with no JSON-RPC error in it.
    Refused {
        host: String,
        status: StatusCode,
    },
    NotJsonRpc {
        host: String,
    },
    TooLong,
    ClientGone(io::Error),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreachable(error) => error.fmt(f),
            Self::Refused { host, status } => {
                write!(f, "{host} answered {status}{}", hint_for(*status))
            }
            Self::NotJsonRpc { host } => {
                write!(f, "{host} answered, but not with JSON-RPC; check the URL's path")
            }
            Self::TooLong => {
                write!(f, "the server's message is over the limit of {} MiB", LONGEST_LINE >> 20)
            }
            Self::ClientGone(error) => write!(f, "can't write to the client: {error}"),
        }
    }
}

impl std::error::Error for Failure {}

impl Failure {
    /// For logs, which don't name the host.
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::Unreachable(_) => "unreachable",
            Self::Refused { .. } => "refused",
            Self::NotJsonRpc { .. } => "not JSON-RPC",
            Self::TooLong => "too long",
            Self::ClientGone(_) => "client gone",
        }
    }
}

fn hint_for(status: StatusCode) -> &'static str {
    match status.as_u16() {
        401 | 403 => {
            "; give its key with --bearer-env or --header-env, as the proxy can't sign in with OAuth"
        }
        300..=399 => "; give the URL that it leads to",
        404 | 405 => {
            "; check the URL's path, and that it speaks Streamable HTTP and not the older SSE"
        }
        _ => "",
    }
}
