//! Every error of the engine, in one form.

use std::fmt;

use serde::Serialize;
use tersely::{Place, Problem, Severity, acl, bus, llm};

use crate::json::to_json;

/// A result of the engine.
pub type Result<T> = std::result::Result<T, Fault>;

/// An error of the engine. It displays as JSON, from which a package makes its exception.
#[derive(Debug, Serialize)]
pub struct Fault(Box<Details>);

#[derive(Debug, Serialize)]
struct Details {
    kind: Kind,
    code: String,
    severity: String,
    message: String,
    hint: Option<String>,
    line: Option<usize>,
    column: Option<usize>,
    /// In a native value, as a JSON Pointer.
    path: Option<String>,
}

/// What a fault is about.
#[derive(Debug, Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Input,
    Message,
    Bus,
}

/// The code for a variant of an error's kind: `RowCount` gives `row-count`.
fn code_of(variant: impl fmt::Debug) -> String {
    let mut code = String::new();
    for letter in format!("{variant:?}").chars() {
        if letter.is_uppercase() && !code.is_empty() {
            code.push('-');
        }
        code.push(letter.to_ascii_lowercase());
    }
    code
}

impl Fault {
    fn new(
        kind: Kind,
        code: &str,
        message: &str,
        hint: Option<&str>,
        place: Option<Place>,
    ) -> Self {
        Self(Box::new(Details {
            kind,
            code: code.into(),
            severity: Severity::Error.to_string(),
            message: message.into(),
            hint: hint.map(String::from),
            line: place.map(|place| place.line),
            column: place.map(|place| place.column),
            path: None,
        }))
    }

    /// An option or an argument is wrong.
    pub(crate) fn option(message: &str) -> Self {
        Self::new(Kind::Input, "option", message, None, None)
    }

    pub(crate) fn closed() -> Self {
        Self::new(Kind::Bus, "closed", "the bus is closed", None, None)
    }

    /// A part of a native value that JSON can't hold.
    pub fn value(message: &str, hint: &str, path: String) -> Self {
        let mut fault = Self::new(Kind::Input, "value", message, Some(hint), None);
        fault.0.path = Some(path);
        fault
    }

    /// Names the file that the fault is in.
    pub(crate) fn in_file(mut self, name: &str) -> Self {
        self.0.message = format!("{name}: {}", self.0.message);
        self
    }

    /// A thread of the engine has ended without an answer.
    pub fn lost(cause: impl fmt::Display) -> Self {
        Self::new(Kind::Input, "internal", &cause.to_string(), None, None)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&to_json(self))
    }
}

impl From<tersely::Error> for Fault {
    fn from(error: tersely::Error) -> Self {
        Self::new(Kind::Input, &code_of(error.kind()), error.message(), error.hint(), error.place())
    }
}

impl From<llm::Error> for Fault {
    fn from(error: llm::Error) -> Self {
        Self::new(Kind::Input, "invalid", error.message(), error.hint(), error.place())
    }
}

impl From<acl::Problem> for Fault {
    fn from(problem: acl::Problem) -> Self {
        let hint = Some(problem.hint());
        Self::new(Kind::Input, problem.code(), problem.message(), hint, problem.place())
    }
}

impl From<Problem> for Fault {
    fn from(problem: Problem) -> Self {
        let mut fault = Self::new(
            Kind::Message,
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
        match error.problem() {
            Some(problem) => problem.clone().into(),
            None => {
                Self::new(Kind::Bus, &code_of(error.kind()), error.message(), error.hint(), None)
            }
        }
    }
}
