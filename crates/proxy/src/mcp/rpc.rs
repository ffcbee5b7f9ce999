//! The little of JSON-RPC that a proxy must know.

use std::borrow::Cow;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::json::Json;

const INTERNAL_ERROR: i32 = -32603;

/// A message of the client: a request, a notification, or with no method an answer.
pub(super) struct Request {
    pub(super) id: Option<Box<RawValue>>,
    pub(super) method: String,
    pub(super) params: Value,
}

impl Request {
    /// The messages of a line. What isn't JSON has none.
    pub(super) fn all_in(line: &[u8]) -> Vec<Self> {
        let json = str::from_utf8(line).ok().and_then(Json::shallow);
        json.map(|mut json| json.messages().iter().map(Self::of).collect()).unwrap_or_default()
    }

    fn of(message: &Json) -> Self {
        let method: String = message.read("method").unwrap_or_default();
        let id = message.raw("id").filter(|_| !method.is_empty()).map(RawValue::to_owned);
        Self { id, method, params: message.read("params").unwrap_or_default() }
    }

    pub(super) fn key(&self) -> Option<String> {
        self.id.as_deref().map(key_of)
    }

    pub(super) fn param(&self, name: &str) -> Option<&str> {
        self.params[name].as_str()
    }

    /// From 2026-07-28 on, each request names its revision.
    pub(super) fn revision(&self) -> Option<&str> {
        self.params["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str()
    }

    /// The key of the request that it cancels.
    pub(super) fn cancels(&self) -> Option<String> {
        (self.method == "notifications/cancelled").then(|| self.params["requestId"].to_string())
    }
}

/// An id in one spelling, as a server may escape it anew.
pub(super) fn key_of(id: &RawValue) -> String {
    serde_json::from_str::<Value>(id.get()).map_or_else(|_| id.get().into(), |id| id.to_string())
}

/// The key of the request that a server's message answers.
pub(super) fn answered_by(message: &Json) -> Option<String> {
    message.raw("id").filter(|_| message.get("method").is_none()).map(key_of)
}

pub(super) fn answer(id: &RawValue, kind: &str, body: &Value) -> Json<'static> {
    let id = Json::Raw(Cow::Owned(id.to_owned()));
    let members = [("jsonrpc", Json::of(&"2.0")), ("id", id), (kind, Json::of(body))];
    Json::Object(members.map(|(key, value)| (key.into(), value)).into())
}

pub(super) fn error(id: &RawValue, reason: &str) -> String {
    answer(id, "error", &json!({"code": INTERNAL_ERROR, "message": format!("tersely: {reason}")}))
        .line()
}
