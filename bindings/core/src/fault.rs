//! Every error of the engine, in one form.

use std::fmt;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tersely::{Place, Problem, Severity, bus, llm};

/// A result of the engine.
pub type Result<T> = std::result::Result<T, Fault>;

/// It displays as JSON, of which a package makes its exception.
#[derive(Debug, Serialize)]
pub struct Fault(Box<Details>);

#[derive(Debug, Serialize)]
struct Details {
    /// `input`, `message` or `bus`.
    kind: &'static str,
    code: String,
    severity: String,
    message: String,
    hint: Option<String>,
    line: Option<usize>,
    column: Option<usize>,
    /// In a native value, as a JSON Pointer.
    path: Option<String>,
}

/// `RowCount` as `row-count`.
fn code_of(kind: impl fmt::Debug) -> String {
    let name = format!("{kind:?}");
    let dashed =
        name.chars().flat_map(|c| [c.is_uppercase().then_some('-'), Some(c.to_ascii_lowercase())]);
    dashed.flatten().skip(1).collect()
}

impl Fault {
    fn new(
        kind: &'static str,
        code: &str,
        message: &str,
        hint: Option<&str>,
        place: Option<Place>,
    ) -> Self {
        let (line, column) = place.map(|place| (place.line, place.column)).unzip();
        let (code, message, hint) = (code.into(), message.into(), hint.map(String::from));
        Self(Box::new(Details {
            kind,
            code,
            severity: Severity::Error.to_string(),
            message,
            hint,
            line,
            column,
            path: None,
        }))
    }

    pub(crate) fn option(message: &str) -> Self {
        Self::new("input", "option", message, None, None)
    }

    pub(crate) fn closed() -> Self {
        Self::new("bus", "closed", "the bus is closed", None, None)
    }

    /// A part of a native value that JSON can't hold.
    pub fn value(message: &str, hint: &str, path: String) -> Self {
        let mut fault = Self::new("input", "value", message, Some(hint), None);
        fault.0.path = Some(path);
        fault
    }

    /// A thread of the engine has ended without an answer.
    pub fn lost(cause: impl fmt::Display) -> Self {
        Self::new("input", "internal", &cause.to_string(), None, None)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&written(self))
    }
}

impl From<tersely::Error> for Fault {
    fn from(error: tersely::Error) -> Self {
        Self::new("input", &code_of(error.kind()), error.message(), error.hint(), error.place())
    }
}

impl From<llm::Error> for Fault {
    fn from(error: llm::Error) -> Self {
        Self::new("input", "invalid", error.message(), error.hint(), error.place())
    }
}

impl From<Problem> for Fault {
    fn from(problem: Problem) -> Self {
        let mut fault = Self::new(
            "message",
            problem.code(),
            problem.message(),
            Some(problem.hint()),
            problem.place(),
        );
        fault.0.severity = problem.severity().to_string();
        fault
    }
}

impl From<bus::Error> for Fault {
    fn from(error: bus::Error) -> Self {
        let own = || Self::new("bus", &code_of(error.kind()), error.message(), error.hint(), None);
        error.problem().cloned().map_or_else(own, Self::from)
    }
}

pub(crate) fn written(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

/// Reads a call or its options, and names the one that is wrong.
pub(crate) fn options<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(
        |error| {
            let (path, cause) = (error.path().to_string(), error.inner().to_string());
            let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
            Fault::option(&format!(
                "`{}` is wrong: {cause}",
                path.rsplit('.').next().unwrap_or_default()
            ))
        },
    )
}
