//! Reads the query and the body of a request, within their limits.

use std::str::FromStr;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri};
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use tersely_message::Value;
use tokio::time::timeout;
use tracing::debug;

use crate::refusal::{Refusal, Result};
use crate::{Shared, deserialize};

/// The parameters of a query.
pub(crate) struct Params(Vec<(String, String)>);

impl Params {
    /// Refuses any that is not `known`, or a client would never learn why a mistyped one has no effect.
    pub(crate) fn parse(uri: &Uri, known: &[&str]) -> Result<Self> {
        let mut params = Self(Vec::new());
        let Some(query) = uri.query() else { return Ok(params) };

        for (name, value) in url::form_urlencoded::parse(query.as_bytes()).into_owned() {
            if !known.contains(&name.as_str()) {
                return Err(unknown_parameter(&name, known));
            }
            if params.text(&name).is_some() {
                return Err(Refusal::invalid(format!("the parameter `{name}` is given twice")));
            }
            params.0.push((name, value));
        }
        Ok(params)
    }

    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// `expected` describes a valid value, for the refusal.
    pub(crate) fn parsed<T: FromStr>(&self, name: &str, expected: &str) -> Result<Option<T>> {
        let Some(text) = self.text(name) else { return Ok(None) };
        match text.parse() {
            Ok(value) => Ok(Some(value)),
            Err(_) => Err(wrong_value(name, expected, text)),
        }
    }

    pub(crate) fn flag(&self, name: &str) -> Result<bool> {
        Ok(self.parsed(name, "true or false")?.unwrap_or(false))
    }

    pub(crate) fn count(&self, name: &str, max: usize) -> Result<Option<usize>> {
        let Some(text) = self.text(name) else { return Ok(None) };
        match text.parse() {
            Ok(count) if (1..=max).contains(&count) => Ok(Some(count)),
            _ => Err(wrong_value(name, &format!("1 to {max}"), text)),
        }
    }

    pub(crate) fn duration(&self, name: &str, max: Duration) -> Result<Option<Duration>> {
        let Some(text) = self.text(name) else { return Ok(None) };
        match parse_duration(text) {
            Some(duration) if duration <= max => Ok(Some(duration)),
            _ => Err(wrong_value(name, &format!("up to {} seconds", max.as_secs()), text)),
        }
    }
}

/// A number with a unit, or of seconds.
fn parse_duration(text: &str) -> Option<Duration> {
    Value::from(text).as_duration().or_else(|| Value::from(format!("{text}s")).as_duration())
}

fn unknown_parameter(name: &str, known: &[&str]) -> Refusal {
    let names = if known.is_empty() { "none".into() } else { known.join(", ") };
    Refusal::invalid(format!("this route has no parameter `{name:.40}`"))
        .with_hint(format!("it takes {names}"))
}

fn wrong_value(name: &str, expected: &str, found: &str) -> Refusal {
    Refusal::invalid(format!("expected {expected} as `{name}`, found `{found:.40}`"))
}

impl Shared {
    /// The text of a body, within the server's limits.
    pub(crate) async fn read_body(&self, body: Body) -> Result<String> {
        read_body(body, self.options.max_body, self.options.idle).await
    }

    /// The JSON body of a route that takes no parameters. `example` is a right one, for the refusal.
    pub(crate) async fn read_json<T: DeserializeOwned>(
        &self,
        uri: &Uri,
        body: Body,
        example: &str,
    ) -> Result<T> {
        Params::parse(uri, &[])?;
        let text = self.read_body(body).await?;
        let json = if text.trim().is_empty() { "{}" } else { &text };
        deserialize::from_str(json).map_err(|error| {
            Refusal::invalid(error.to_string()).with_hint(format!("send {example}"))
        })
    }
}

/// The text of a body, in any encoding that a file may have.
pub(crate) async fn read_body(body: Body, max_bytes: usize, idle: Duration) -> Result<String> {
    // A body that states its length is refused before any of it is read.
    if body.size_hint().lower() > max_bytes as u64 {
        return Err(too_large(max_bytes));
    }

    let mut chunks = body.into_data_stream();
    let mut bytes = Vec::new();
    while let Some(chunk) = timeout(idle, chunks.next()).await.map_err(|_| stalled(idle))? {
        match chunk {
            Ok(chunk) => bytes.extend_from_slice(&chunk),
            Err(error) => {
                debug!(%error, "can't read a request's body");
                return Err(Refusal::invalid("the body is cut off"));
            }
        }
        if bytes.len() > max_bytes {
            return Err(too_large(max_bytes));
        }
    }
    Ok(tersely_pack::text_from_bytes(bytes)?)
}

fn too_large(max_bytes: usize) -> Refusal {
    let message = format!("the body is larger than the limit of {max_bytes} bytes");
    Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "too-large", message)
}

fn stalled(idle: Duration) -> Refusal {
    let message = format!("the body stopped coming for {} seconds", idle.as_secs_f32());
    Refusal::new(StatusCode::REQUEST_TIMEOUT, "idle", message)
}

/// Whether a text begins as a JSON object or list does.
pub(crate) fn looks_like_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
}

/// The agent that a path names.
pub(crate) struct AgentName(pub(crate) String);

impl<S: Send + Sync> FromRequestParts<S> for AgentName {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        match Path::from_request_parts(parts, state).await {
            Ok(Path(name)) => Ok(Self(name)),
            Err(_) => Err(Refusal::invalid("the name in the path is not UTF-8")),
        }
    }
}
