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

use crate::refusal::{Refusal, Result};

/// The parameters of a query.
pub(crate) struct Params(Vec<(String, String)>);

impl Params {
    /// A mistyped one is refused, or a client would never learn why it has no effect.
    pub(crate) fn of(uri: &Uri, known: &[&str]) -> Result<Self> {
        let pairs = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        let params = Self(pairs.into_owned().collect());
        for (place, (name, _)) in params.0.iter().enumerate() {
            if !known.contains(&name.as_str()) {
                let hint = if known.is_empty() {
                    "it takes none".into()
                } else {
                    format!("it takes {}", known.join(", "))
                };
                return Err(Refusal::invalid(format!("this route has no parameter `{name:.40}`"))
                    .with_hint(hint));
            }
            if params.0[..place].iter().any(|(earlier, _)| earlier == name) {
                return Err(Refusal::invalid(format!("the parameter `{name}` is given twice")));
            }
        }
        Ok(params)
    }

    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    fn read<T>(
        &self,
        name: &str,
        expected: &str,
        read: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let wrong =
            |text| Refusal::invalid(format!("expected {expected} as `{name}`, found `{text:.40}`"));
        self.text(name).map(|text| read(text).ok_or_else(|| wrong(text))).transpose()
    }

    pub(crate) fn parsed<T: FromStr>(&self, name: &str, expected: &str) -> Result<Option<T>> {
        self.read(name, expected, |text| text.parse().ok())
    }

    pub(crate) fn flag(&self, name: &str) -> Result<bool> {
        Ok(self.parsed(name, "true or false")?.unwrap_or(false))
    }

    pub(crate) fn count(&self, name: &str, most: usize) -> Result<Option<usize>> {
        self.read(name, &format!("1 to {most}"), |text| {
            text.parse().ok().filter(|count| (1..=most).contains(count))
        })
    }

    /// Seconds, or a number with a unit.
    pub(crate) fn duration(&self, name: &str, most: Duration) -> Result<Option<Duration>> {
        self.read(name, &format!("up to {} seconds", most.as_secs()), |text| {
            let duration = Value::from(text)
                .as_duration()
                .or_else(|| Value::from(format!("{text}s")).as_duration());
            duration.filter(|duration| *duration <= most)
        })
    }
}

/// The text of a body, in any encoding that a file may have.
pub(crate) async fn text_of(body: Body, most: usize, idle: Duration) -> Result<String> {
    let too_large = || {
        let message = format!("the body is larger than the limit of {most} bytes");
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "too-large", message)
    };
    let stalled = |_| {
        let message = format!("the body stopped coming for {} seconds", idle.as_secs_f32());
        Refusal::new(StatusCode::REQUEST_TIMEOUT, "idle", message)
    };
    if body.size_hint().lower() > most as u64 {
        return Err(too_large());
    }
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    while let Some(chunk) = tokio::time::timeout(idle, chunks.next()).await.map_err(stalled)? {
        bytes.extend_from_slice(&chunk.map_err(|_| Refusal::invalid("the body is cut off"))?);
        if bytes.len() > most {
            return Err(too_large());
        }
    }
    Ok(tersely_pack::text_from_bytes(bytes)?)
}

/// Reads JSON, and names the field that is wrong.
pub(crate) fn typed_json<T: DeserializeOwned>(json: &str) -> std::result::Result<T, String> {
    let mut reader = serde_json::Deserializer::from_str(json);
    let value = serde_path_to_error::deserialize(&mut reader)
        .map_err(|error| format!("{:.300}", error.to_string()))?;
    reader.end().map(|()| value).map_err(|error| error.to_string())
}

impl crate::Shared {
    pub(crate) async fn text_of(&self, body: Body) -> Result<String> {
        text_of(body, self.options.max_body, self.options.idle).await
    }
}

/// The agent that a path names.
pub(crate) struct Named(pub(crate) String);

impl<S: Send + Sync> FromRequestParts<S> for Named {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let name = Path::from_request_parts(parts, state).await;
        name.map(|Path(name)| Self(name))
            .map_err(|_| Refusal::invalid("the name in the path is not UTF-8"))
    }
}
