//! The answers that the gateway gives itself, in place of the upstream's.

use std::fmt;

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::json;

use super::upload::MAX_BODY_BYTES;

/// Why a request is not relayed.
#[derive(Debug)]
pub(super) enum Refusal {
    /// Its `Host` header has this name, which is not allowed.
    Host(String),
    /// A web page of this origin sent it.
    Origin(String),
    /// A web page of another site sent it, and gave no origin.
    CrossSite,
    PathOutsideUpstream,
    /// Its path is below `/_tersely`, and is none that we serve.
    UnknownOwnPath,
    /// Its path begins with none of these.
    NoUpstream {
        prefixes: String,
    },
    /// It asks for a WebSocket or a tunnel.
    Upgrade,
    TooLarge,
    Stalled,
    CutOff,
    /// The client kept its history shrunk, and a result has lost one that it builds on.
    BrokenHistory(tersely_rewrite::Error),
    Unreachable(tersely_system::Error),
}

impl Refusal {
    /// Its kind in the metrics.
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Host(_) | Self::Origin(_) | Self::CrossSite => "forbidden",
            Self::PathOutsideUpstream | Self::UnknownOwnPath | Self::NoUpstream { .. } => {
                "bad-path"
            }
            Self::Upgrade => "upgrade",
            Self::TooLarge | Self::Stalled | Self::CutOff => "bad-body",
            Self::BrokenHistory(_) => "broken-history",
            Self::Unreachable(_) => "unreachable",
        }
    }

    pub(super) fn status(&self) -> StatusCode {
        match self {
            Self::Host(_) | Self::Origin(_) | Self::CrossSite => StatusCode::FORBIDDEN,
            Self::PathOutsideUpstream | Self::CutOff | Self::BrokenHistory(_) => {
                StatusCode::BAD_REQUEST
            }
            Self::UnknownOwnPath | Self::NoUpstream { .. } => StatusCode::NOT_FOUND,
            Self::Upgrade => StatusCode::UPGRADE_REQUIRED,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Stalled => StatusCode::REQUEST_TIMEOUT,
            Self::Unreachable(_) => StatusCode::BAD_GATEWAY,
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const HINT: &str = "`--allow-host NAME` allows a name";

        match self {
            Self::Host(name) => write!(f, "it doesn't serve the host {name:.80}; {HINT}"),
            Self::Origin(origin) => write!(f, "it doesn't serve pages of {origin:.80}; {HINT}"),
            Self::CrossSite => write!(f, "it doesn't serve pages of other sites; {HINT}"),
            Self::PathOutsideUpstream => f.write_str("the path leads outside the upstream"),
            Self::UnknownOwnPath => {
                f.write_str("its own paths are /_tersely/health and /_tersely/metrics")
            }
            Self::NoUpstream { prefixes } => {
                write!(f, "the path must begin with one of {prefixes}")
            }
            Self::Upgrade => f.write_str("it relays HTTP, and neither WebSockets nor tunnels"),
            Self::TooLarge => {
                write!(f, "the request is over the limit of {} MiB", MAX_BODY_BYTES >> 20)
            }
            Self::Stalled => f.write_str("the request stopped coming"),
            Self::CutOff => f.write_str("the request is cut off"),
            Self::BrokenHistory(error) => error.fmt(f),
            Self::Unreachable(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Refusal {}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let body = error_json(&format!("tersely gateway: {self}"));
        (self.status(), [(header::CONTENT_TYPE, "application/json")], body).into_response()
    }
}

/// The body of an error, in a shape that the clients of OpenAI, Anthropic and Google all read.
pub(super) fn error_json(message: &str) -> String {
    json!({"type": "error", "error": {"type": "gateway_error", "message": message}}).to_string()
}
