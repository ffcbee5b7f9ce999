//! Finds out whether a server needs OAuth. Only its answer tells, as its entry looks like any other.

use std::time::Duration;

use reqwest::StatusCode;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use serde_json::json;

use super::Endpoint;
use crate::Error;

const TIMEOUT: Duration = Duration::from_secs(10);

/// Whether the server at a URL refuses a client that has no credentials.
///
/// # Errors
///
/// It can't be reached.
pub async fn asks_for_sign_in(url: &str) -> Result<bool, Error> {
    Ok(status_without_credentials(url).await? == StatusCode::UNAUTHORIZED)
}

/// Sends `initialize` with no headers of the user's, and gives the status of the answer.
async fn status_without_credentials(url: &str) -> Result<StatusCode, Error> {
    let endpoint = Endpoint::new(url, &[])?;
    let client = endpoint.client()?;

    let info = json!({"name": "tersely install", "version": env!("CARGO_PKG_VERSION")});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info});
    let greeting = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});

    let request = client
        .post(endpoint.url.clone())
        .header(ACCEPT, "application/json, text/event-stream")
        .header(CONTENT_TYPE, "application/json")
        .body(greeting.to_string());
    let response =
        request.timeout(TIMEOUT).send().await.map_err(|error| endpoint.unreachable(error))?;

    if let Some(session) = response.headers().get("mcp-session-id") {
        let end = client.delete(endpoint.url.clone()).header("mcp-session-id", session);
        // Nothing is lost if this fails: the server ends an idle session by itself.
        if end.timeout(TIMEOUT).send().await.is_err() {
            tracing::debug!("can't end the session of a sign-in check");
        }
    }
    Ok(response.status())
}
