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
        let Some(mut json) = str::from_utf8(line).ok().and_then(Json::shallow) else {
            tracing::debug!("a line of the client is not JSON-RPC");
            return Vec::new();
        };
        json.messages().iter().map(Self::of).collect()
    }

    fn of(message: &Json) -> Self {
        let method: String = message.read("method").unwrap_or_default();
        // The id of an answer is one of the server's, and awaits nothing.
        let id = if method.is_empty() { None } else { message.raw("id").map(RawValue::to_owned) };
        let params = message.read("params").unwrap_or(Value::Null);
        Self { id, method, params }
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
        if self.method != "notifications/cancelled" {
            return None;
        }
        Some(self.params["requestId"].to_string())
    }
}

/// An id in one spelling, as a server may escape it anew.
pub(super) fn key_of(id: &RawValue) -> String {
    match serde_json::from_str::<Value>(id.get()) {
        Ok(id) => id.to_string(),
        Err(_) => id.get().into(),
    }
}

/// The key of the request that a server's message answers.
pub(super) fn answered_by(message: &Json) -> Option<String> {
    // With a method it is the server's own request, whose id may equal one of the client's.
    if message.get("method").is_some() {
        return None;
    }
    message.raw("id").map(key_of)
}

/// An answer that has `body` under `key`, which is `result` or `error`.
pub(super) fn answer(id: &RawValue, key: &str, body: &Value) -> Json<'static> {
    Json::Object(vec![
        ("jsonrpc".into(), Json::of(&"2.0".into())),
        ("id".into(), Json::Raw(Cow::Owned(id.to_owned()))),
        (key.into(), Json::of(body)),
    ])
}

/// The line that fails a request.
pub(super) fn error(id: &RawValue, reason: &str) -> String {
    let error = json!({"code": INTERNAL_ERROR, "message": format!("tersely: {reason}")});
    answer(id, "error", &error).line()
}
