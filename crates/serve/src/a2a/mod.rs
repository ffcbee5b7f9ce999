//! A2A 1.0: each agent of the bus as a server over JSON-RPC, and a client for agents outside.
//!
//! No task is stored. A task is a message of the bus, and its state follows from the replies to it.

mod card;
pub mod client;
mod desk;
mod incoming;
mod listing;
mod task;

use std::sync::Arc;

use a2a::{A2AError, JsonRpcId, JsonRpcRequest, JsonRpcResponse, methods};
use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::Response;
use axum::routing::{get, post};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tersely_message::Dialect;
use tersely_message::internal::a2a_part;

use crate::Shared;
use crate::access::Caller;
use crate::refusal::{self, Refusal, json};
use crate::request::Named;
use desk::Desk;

const CARD: &str = "/.well-known/agent-card.json";

type Result<T> = std::result::Result<T, A2AError>;

pub(crate) fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route(CARD, get(card::at_root))
        .route(&format!("/agents/{{name}}{CARD}"), get(card::of_agent))
        .route("/agents/{name}/a2a", post(call))
}

impl From<Refusal> for A2AError {
    fn from(refusal: Refusal) -> Self {
        let code = match (refusal.code, refusal.status) {
            ("unsupported-part", _) => a2a::error_code::CONTENT_TYPE_NOT_SUPPORTED,
            (
                _,
                StatusCode::UNAUTHORIZED
                | StatusCode::TOO_MANY_REQUESTS
                | StatusCode::SERVICE_UNAVAILABLE,
            ) => a2a::error_code::INTERNAL_ERROR,
            _ => a2a::error_code::INVALID_PARAMS,
        };
        Self::new(code, refusal.sentence())
    }
}

/// The library's part for a text, as the SDK's type.
fn part_of(dialect: Dialect, text: &str, is_data: bool) -> a2a::Part {
    read(json!(a2a_part(dialect, text, is_data))).unwrap_or_else(|_| a2a::Part::text(text))
}

fn refused(cause: impl Into<Refusal>) -> A2AError {
    cause.into().into()
}

fn response(id: &JsonRpcId, result: Result<impl Serialize>) -> JsonRpcResponse {
    match result {
        Ok(result) => JsonRpcResponse::success(id.clone(), json!(result)),
        Err(error) => JsonRpcResponse::error(id.clone(), error.into()),
    }
}

/// Who may call is settled in HTTP, and all else within JSON-RPC.
async fn call(
    State(shared): State<Arc<Shared>>,
    caller: Caller,
    Named(name): Named,
    headers: HeaderMap,
    body: Body,
) -> refusal::Result<Response> {
    shared.options.bus.agent(&name).await?;
    let (id, request) = request_in(&shared.text_of(body).await?);
    let answered = async {
        let request = request?;
        check_version(&headers, &request.method)?;
        dispatch(Desk { shared, caller, agent: name }, request, &headers).await
    };
    Ok(answered.await.unwrap_or_else(|error| json(&response(&id, Result::<()>::Err(error)))))
}

fn request_in(body: &str) -> (JsonRpcId, Result<JsonRpcRequest>) {
    let value: Value = match serde_json::from_str(body) {
        Ok(value) => value,
        Err(error) => {
            return (
                JsonRpcId::Null,
                Err(A2AError::parse_error(format!("the body is not JSON: {error}"))),
            );
        }
    };
    let id = serde_json::from_value(value["id"].clone()).unwrap_or(JsonRpcId::Null);
    let request = match value["jsonrpc"] == "2.0" {
        true => read(value),
        false => Err(r#"expected one request with "jsonrpc":"2.0""#.into()),
    };
    (id, request.map_err(A2AError::invalid_request))
}

fn read<T: DeserializeOwned>(value: Value) -> std::result::Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| format!("{:.300}", error.to_string()))
}

/// With no header a client should mean 0.3, but the names of methods tell the versions apart.
fn check_version(headers: &HeaderMap, method: &str) -> Result<()> {
    let named = headers
        .get(a2a::SVC_PARAM_VERSION)
        .and_then(|version| version.to_str().ok())
        .filter(|version| !version.is_empty());
    match named.unwrap_or(if method.contains('/') { "0.3" } else { a2a::VERSION }) {
        version if version.split('.').take(2).eq(a2a::VERSION.split('.')) => Ok(()),
        version => Err(A2AError::version_not_supported(&format!(
            "{version:.20}; this server speaks {}",
            a2a::VERSION
        ))),
    }
}

async fn dispatch(desk: Desk, request: JsonRpcRequest, headers: &HeaderMap) -> Result<Response> {
    fn params<T: DeserializeOwned>(params: Option<Value>) -> Result<T> {
        read(params.unwrap_or(json!({}))).map_err(A2AError::invalid_params)
    }
    let JsonRpcRequest { id, method, params: given, .. } = request;
    let result = match method.as_str() {
        methods::SEND_MESSAGE => json!({"task": desk.send(params(given)?).await?}),
        methods::SEND_STREAMING_MESSAGE => return desk.send_streaming(id, params(given)?).await,
        methods::SUBSCRIBE_TO_TASK => return desk.subscribe(id, params(given)?).await,
        methods::GET_TASK => json!(desk.get(params(given)?).await?),
        methods::LIST_TASKS => json!(listing::list(&desk, params(given)?).await?),
        methods::CANCEL_TASK => json!(desk.cancel(params(given)?).await?),
        methods::GET_EXTENDED_AGENT_CARD => {
            json!(card::extended(&desk.shared, &desk.agent, headers).await?)
        }
        other if methods::is_valid(other) => {
            return Err(A2AError::push_notification_not_supported());
        }
        other => return Err(A2AError::method_not_found(&format!("{other:.80}"))),
    };
    Ok(json(&response(&id, Ok(result))))
}
