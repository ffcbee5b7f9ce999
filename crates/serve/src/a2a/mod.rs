//! A2A 1.0: each agent of the bus as a server over JSON-RPC, and a client for agents outside.
//!
//! No task is stored. A task is a message of the bus, and its state follows from the replies to it.

mod card;
pub mod client;
mod incoming;
mod listing;
mod rpc;
mod service;
mod streaming;
mod task;

use std::sync::Arc;

use a2a::{A2AError, error_code};
use axum::Router;
use axum::http::StatusCode;
use axum::routing::{get, post};
use serde_json::json;
use tersely_message::Dialect;
use tersely_message::internal::a2a_part;
use tracing::error;

use crate::Shared;
use crate::refusal::Refusal;

const CARD_PATH: &str = "/.well-known/agent-card.json";

type Result<T> = std::result::Result<T, A2AError>;

pub(crate) fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route(CARD_PATH, get(card::at_root))
        .route(&format!("/agents/{{name}}{CARD_PATH}"), get(card::of_agent))
        .route("/agents/{name}/a2a", post(rpc::call))
}

impl From<Refusal> for A2AError {
    fn from(refusal: Refusal) -> Self {
        refusal.log();
        let code = match refusal.status {
            _ if refusal.code == "unsupported-part" => error_code::CONTENT_TYPE_NOT_SUPPORTED,
            // These are no fault of the parameters, and A2A has no closer code.
            StatusCode::UNAUTHORIZED
            | StatusCode::TOO_MANY_REQUESTS
            | StatusCode::SERVICE_UNAVAILABLE => error_code::INTERNAL_ERROR,
            _ => error_code::INVALID_PARAMS,
        };
        Self::new(code, refusal.message_with_hint())
    }
}

/// An error of the bus or of a message, in the words that the HTTP API has for it.
fn a2a_error(cause: impl Into<Refusal>) -> A2AError {
    let refusal: Refusal = cause.into();
    refusal.into()
}

/// A2A's fields come from Protocol Buffers, where an empty string means that a field is not set.
fn non_empty(field: &Option<String>) -> Option<&str> {
    field.as_deref().filter(|text| !text.is_empty())
}

/// The part that [`a2a_part`] makes of a text, as the SDK's type.
fn part_of(dialect: Dialect, text: &str, is_data: bool) -> a2a::Part {
    let part = json!(a2a_part(dialect, text, is_data));
    serde_json::from_value(part).unwrap_or_else(|_| {
        error!("the A2A SDK can't read a part that we wrote; sending it as plain text");
        a2a::Part::text(text)
    })
}
