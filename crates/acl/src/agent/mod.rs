//! What an agent is given, and what it gives back.

mod outcome;

use serde::{Deserialize, Serialize};

use crate::stop::Stop;

/// The kind of a task that asks whether something is true.
pub(crate) const CONDITION: &str = "condition";
/// The kind of a task that is a step in plain words.
pub(crate) const STEP: &str = "step";

/// A step that needs judgement.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Task {
    /// What [`Runner::resume`](crate::Runner::resume) knows it by.
    pub id: String,
    /// The function that it comes from, such as `fix`, or `step` for words.
    pub kind: String,
    /// All that the agent needs to know.
    pub prompt: String,
    /// Whether the agent must leave the files as they are.
    #[serde(rename = "read_only")]
    pub is_readonly: bool,
    /// What its agent asks a person, if the run waits for that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    /// The member of the [`Team`] that it is for, as in `researcher.research()`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
}

/// How a task went.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    pub(crate) is_ok: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_question: bool,
    pub(crate) text: String,
    /// The result's properties, as a JSON object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) fields: Option<String>,
}

impl Answer {
    /// It was done. The text is the step's result.
    pub fn ok(text: impl Into<String>) -> Self {
        Self { is_ok: true, is_question: false, text: text.into(), fields: None }
    }

    /// It was not done, and the text says why.
    pub fn failed(text: impl Into<String>) -> Self {
        Self { is_ok: false, is_question: false, text: text.into(), fields: None }
    }

    /// A person must answer this first. The run [waits](crate::Outcome::Waiting) for that.
    pub fn question(text: impl Into<String>) -> Self {
        Self { is_ok: false, is_question: true, text: text.into(), fields: None }
    }

    /// Gives the step's result these properties.
    #[must_use]
    pub fn with_fields(self, fields: Vec<(String, tersely_message::Value)>) -> Self {
        if fields.is_empty() {
            return self;
        }
        Self { fields: Some(tersely_message::Value::Map(fields).to_string()), ..self }
    }
}

/// Does the steps that need judgement. Concurrent branches call it from their own threads.
pub trait Agent: Send + Sync {
    /// Does a task. It should return soon after `stop` is requested.
    fn perform(&self, task: &Task, stop: &Stop) -> Answer;
}

/// Agents that a program calls by name. With a member `writer`, `writer.draft("x")` is a task for it.
pub trait Team: Send + Sync {
    /// The names of its members. It is asked only about a call whose object nothing else defines.
    fn members(&self) -> Vec<String>;

    /// Has a member do a task. It should return soon after `stop` is requested.
    fn perform(&self, member: &str, task: &Task, stop: &Stop) -> Answer;
}
