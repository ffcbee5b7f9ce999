//! Why a request is refused, and the response that says so.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use tersely_bus::ErrorKind;
use tersely_message::Problem;
use tersely_pack::Place;
use tracing::{debug, warn};

use crate::response::with_media_type;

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

impl Refusal {
    pub(crate) fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into(), hint: None, line: None, column: None }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid", message)
    }

    pub(crate) fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", message)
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

    /// For a fault in text that we wrote, where a line and a column mean nothing to the client.
    pub(crate) fn without_place(self) -> Self {
        self.at(None)
    }

    /// The JSON body of the response, with its line break.
    pub(crate) fn body(&self) -> String {
        format!("{}\n", serde_json::json!({"error": self}))
    }

    pub(crate) fn message_with_hint(&self) -> String {
        match &self.hint {
            Some(hint) => format!("{}; {hint}", self.message),
            None => self.message.clone(),
        }
    }

    /// Logs only the status and the code, since the message may quote the request.
    pub(crate) fn log(&self) {
        let status = self.status.as_u16();
        if self.status.is_server_error() {
            warn!(status, code = self.code, "a request failed");
        } else {
            debug!(status, code = self.code, "a request is refused");
        }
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
        if let Some(problem) = error.problem() {
            return problem.clone().into();
        }

        let (status, code) = match error.kind() {
            _ if error.first_with_key().is_some() => {
                (StatusCode::UNPROCESSABLE_ENTITY, "key-reused")
            }
            ErrorKind::Invalid => (StatusCode::BAD_REQUEST, "invalid"),
            ErrorKind::Forbidden => (StatusCode::FORBIDDEN, "forbidden"),
            ErrorKind::Unknown => (StatusCode::NOT_FOUND, "unknown"),
            ErrorKind::Conflict => (StatusCode::CONFLICT, "conflict"),
            ErrorKind::Full => (StatusCode::TOO_MANY_REQUESTS, "full"),
            _ => (StatusCode::SERVICE_UNAVAILABLE, "store"),
        };
        Self { hint: error.hint().map(String::from), ..Self::new(status, code, error.message()) }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        self.log();
        let mut response = with_media_type("application/json", self.body());
        *response.status_mut() = self.status;

        let headers = response.headers_mut();
        match self.status {
            StatusCode::UNAUTHORIZED => {
                headers.insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            }
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                headers.insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
            }
            _ => {}
        }
        response
    }
}
