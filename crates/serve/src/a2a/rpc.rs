//! JSON-RPC: reads a request, calls its method, and writes the response.

use std::sync::Arc;

use a2a::{A2AError, JsonRpcId, JsonRpcRequest, JsonRpcResponse, methods};
use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tracing::debug;

use super::service::Service;
use super::{Result, card, listing, streaming};
use crate::access::Caller;
use crate::request::AgentName;
use crate::response::json_response;
use crate::{Shared, deserialize, refusal};

/// A fault in the token, the agent's name or the body's size gets an HTTP status. Any other is a JSON-RPC error.
pub(super) async fn call(
    State(shared): State<Arc<Shared>>,
    caller: Caller,
    AgentName(name): AgentName,
    headers: HeaderMap,
    body: Body,
) -> refusal::Result<Response> {
    // This refuses an agent that isn't on the bus.
    shared.options.bus.agent(&name).await?;

    let value: Value = match serde_json::from_str(&shared.read_body(body).await?) {
        Ok(value) => value,
        Err(error) => {
            let error = A2AError::parse_error(format!("the body is not JSON: {error}"));
            return Ok(json_response(&failure(&JsonRpcId::Null, error)));
        }
    };
    // JSON-RPC answers with a null id where the request's can't be read.
    let id = serde_json::from_value(value["id"].clone()).unwrap_or(JsonRpcId::Null);

    match dispatch(Service { shared, caller, agent: name }, value, &headers).await {
        Ok(response) => Ok(response),
        Err(error) => Ok(json_response(&failure(&id, error))),
    }
}

pub(super) fn success(id: &JsonRpcId, result: impl Serialize) -> JsonRpcResponse {
    JsonRpcResponse::success(id.clone(), json!(result))
}

pub(super) fn failure(id: &JsonRpcId, error: A2AError) -> JsonRpcResponse {
    debug!(code = error.code, "an A2A call failed");
    JsonRpcResponse::error(id.clone(), error.into())
}

async fn dispatch(service: Service, request: Value, headers: &HeaderMap) -> Result<Response> {
    let JsonRpcRequest { id, method, params, .. } = read_request(request)?;
    check_version(headers, &method)?;
    // Any other name is the client's own text, which stays out of the log.
    if methods::is_valid(&method) {
        debug!(method, "an A2A call");
    }

    let result = match method.as_str() {
        methods::SEND_MESSAGE => json!({"task": service.send(read_params(params)?).await?}),
        methods::SEND_STREAMING_MESSAGE => {
            return streaming::send(service, id, read_params(params)?).await;
        }
        methods::SUBSCRIBE_TO_TASK => {
            return streaming::subscribe(service, id, read_params(params)?).await;
        }
        methods::GET_TASK => json!(service.get(read_params(params)?).await?),
        methods::LIST_TASKS => json!(listing::list(&service, read_params(params)?).await?),
        methods::CANCEL_TASK => json!(service.cancel(read_params(params)?).await?),
        methods::GET_EXTENDED_AGENT_CARD => {
            json!(card::extended(&service.shared, &service.agent, headers).await?)
        }
        // A2A's remaining methods all configure push notifications.
        other if methods::is_valid(other) => {
            return Err(A2AError::push_notification_not_supported());
        }
        other => return Err(A2AError::method_not_found(&format!("{other:.80}"))),
    };
    Ok(json_response(&success(&id, result)))
}

fn read_request(value: Value) -> Result<JsonRpcRequest> {
    if value["jsonrpc"] != "2.0" {
        return Err(A2AError::invalid_request(r#"expected one request with "jsonrpc":"2.0""#));
    }
    deserialize::from_value(value).map_err(|error| A2AError::invalid_request(error.to_string()))
}

fn read_params<T: DeserializeOwned>(params: Option<Value>) -> Result<T> {
    deserialize::from_value(params.unwrap_or(json!({})))
        .map_err(|error| A2AError::invalid_params(error.to_string()))
}

fn check_version(headers: &HeaderMap, method: &str) -> Result<()> {
    let header = headers.get(a2a::SVC_PARAM_VERSION).and_then(|value| value.to_str().ok());
    let version = match header {
        Some(version) if !version.is_empty() => version,
        // By the standard no header means 0.3. But only 0.3 has a slash in the names of its methods.
        _ if method.contains('/') => "0.3",
        _ => a2a::VERSION,
    };

    let major_and_minor = version.split('.').take(2);
    if !major_and_minor.eq(a2a::VERSION.split('.')) {
        let detail = format!("{version:.20}; this server speaks {}", a2a::VERSION);
        return Err(A2AError::version_not_supported(&detail));
    }
    Ok(())
}
