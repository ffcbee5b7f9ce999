//! Why a call to an agent outside the bus failed.

use std::fmt;

use reqwest::StatusCode;
use serde_json::Value;
use tersely_message::MAX_MESSAGE_BYTES;

use crate::deserialize;

/// As text it is a sentence that holds no token, and of a URL at most its origin.
#[derive(Debug)]
#[allow(missing_docs, reason = "the names say what they are")]
pub enum Error {
    Unreachable(tersely_system::Error),
    TimedOut,
    TooLarge,
    /// The server answered `action` with an error.
    Refused {
        action: &'static str,
        status: StatusCode,
        body: Value,
    },
    /// The card offers no version and binding that we speak.
    NoInterface,
    BadEndpoint(tersely_system::Error),
    /// The card's endpoint has this origin, which is not the one that the token is meant for.
    OtherOrigin(String),
    NotA2a {
        method: &'static str,
        cause: deserialize::Error,
    },
}

impl Error {
    /// A word for the log, where the error's text must not go: it may quote the agent.
    pub(super) fn kind(&self) -> &'static str {
        match self {
            Self::Unreachable(_) => "unreachable",
            Self::TimedOut => "timed-out",
            Self::TooLarge => "too-large",
            Self::Refused { .. } => "refused",
            Self::NoInterface | Self::BadEndpoint(_) | Self::OtherOrigin(_) => "card",
            Self::NotA2a { .. } => "not-a2a",
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreachable(error) => error.fmt(f),
            Self::TimedOut => f.write_str("the agent doesn't answer"),
            Self::TooLarge => {
                let limit = MAX_MESSAGE_BYTES >> 20;
                write!(f, "the agent's answer is larger than the limit of {limit} MiB")
            }
            Self::Refused { action, status, body } => write_refusal(f, action, *status, body),
            Self::NoInterface => {
                f.write_str("the agent's card offers no A2A 1.0 over JSONRPC or HTTP+JSON")
            }
            Self::BadEndpoint(cause) => write!(f, "the agent's card is wrong: {cause}"),
            Self::OtherOrigin(origin) => write!(
                f,
                "the card leads to {origin}, and the token goes only to the server that you name"
            ),
            Self::NotA2a { method, cause } => {
                write!(f, "the answer to {method} is not A2A 1.0: {cause}")
            }
        }
    }
}

impl std::error::Error for Error {}

fn write_refusal(
    f: &mut fmt::Formatter<'_>,
    action: &str,
    status: StatusCode,
    body: &Value,
) -> fmt::Result {
    match status {
        StatusCode::UNAUTHORIZED => {
            let hint = "--bearer-env names the variable that holds a token";
            return write!(f, "{action} got {status}; {hint}");
        }
        // JSON-RPC sends its errors with 200.
        StatusCode::OK => write!(f, "{action} was refused")?,
        _ => write!(f, "{action} got {status}")?,
    }

    for key in ["message", "hint"] {
        if let Some(text) = body["error"][key].as_str() {
            write!(f, ": {text:.500}")?;
        }
    }
    Ok(())
}
