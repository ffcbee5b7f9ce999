//! Finds out whether a server needs OAuth. Only its answer tells, as its entry looks like any other.

use std::time::Duration;

use reqwest::StatusCode;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use serde_json::json;

use super::Endpoint;

const PATIENCE: Duration = Duration::from_secs(10);

/// Whether the server at a URL refuses a client that has no credentials.
///
/// # Errors
///
/// It can't be reached.
pub async fn asks_for_sign_in(url: &str) -> Result<bool, String> {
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
        request.timeout(PATIENCE).send().await.map_err(|error| endpoint.failure(error))?;

    if let Some(session) = response.headers().get("mcp-session-id") {
        // The server ends a session that stays open by itself.
        let end = client.delete(endpoint.url.clone()).header("mcp-session-id", session);
        _ = end.timeout(PATIENCE).send().await;
    }
    Ok(response.status() == StatusCode::UNAUTHORIZED)
}
