//! Answers in JSON, and why a request is refused.

use axum::body::Body;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use tersely_bus::ErrorKind;
use tersely_message::Problem;
use tersely_pack::Place;

pub(crate) type Result<T> = std::result::Result<T, Refusal>;

/// A status, with a stable code, the cause, and often a hint and a place in the body.
#[derive(Debug, Serialize)]
pub(crate) struct Refusal {
    #[serde(skip)]
    pub(crate) status: StatusCode,
    pub(crate) code: &'static str,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    column: Option<usize>,
}

pub(crate) fn typed(media_type: &'static str, body: impl Into<Body>) -> Response {
    ([(header::CONTENT_TYPE, HeaderValue::from_static(media_type))], body.into()).into_response()
}

pub(crate) fn json(value: &impl Serialize) -> Response {
    typed("application/json", serde_json::to_string(value).unwrap_or_default() + "\n")
}

impl Refusal {
    pub(crate) fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into(), hint: None, line: None, column: None }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid", message)
    }

    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    fn at(self, place: Option<Place>) -> Self {
        Self {
            line: place.map(|place| place.line),
            column: place.map(|place| place.column),
            ..self
        }
    }

    /// For a text that we wrote, in which a place means nothing to the client.
    pub(crate) fn unplaced(self) -> Self {
        self.at(None)
    }

    pub(crate) fn body(&self) -> String {
        serde_json::json!({"error": self}).to_string()
    }

    pub(crate) fn sentence(&self) -> String {
        self.hint.iter().fold(self.message.clone(), |message, hint| format!("{message}; {hint}"))
    }
}

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self::new(StatusCode::BAD_REQUEST, problem.code(), problem.message())
            .with_hint(problem.hint())
            .at(problem.place())
    }
}

impl From<tersely_pack::Error> for Refusal {
    fn from(error: tersely_pack::Error) -> Self {
        Problem::from(error).into()
    }
}

impl From<tersely_bus::Error> for Refusal {
    fn from(error: tersely_bus::Error) -> Self {
        let (status, code) = match (error.problem(), error.kind()) {
            (Some(problem), _) => return problem.clone().into(),
            _ if error.first_with_key().is_some() => {
                (StatusCode::UNPROCESSABLE_ENTITY, "key-reused")
            }
            (_, ErrorKind::Invalid) => (StatusCode::BAD_REQUEST, "invalid"),
            (_, ErrorKind::Forbidden) => (StatusCode::FORBIDDEN, "forbidden"),
            (_, ErrorKind::Unknown) => (StatusCode::NOT_FOUND, "unknown"),
            (_, ErrorKind::Conflict) => (StatusCode::CONFLICT, "conflict"),
            (_, ErrorKind::Full) => (StatusCode::TOO_MANY_REQUESTS, "full"),
            _ => (StatusCode::SERVICE_UNAVAILABLE, "store"),
        };
        Self { hint: error.hint().map(String::from), ..Self::new(status, code, error.message()) }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                Some((header::RETRY_AFTER, "1"))
            }
            _ => None,
        };
        (self.status, advice.map(|advice| [advice]), typed("application/json", self.body() + "\n"))
            .into_response()
    }
}
