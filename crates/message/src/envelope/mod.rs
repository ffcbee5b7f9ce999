//! Puts a message in an A2A message or an MCP content part, and takes it out exactly.
//!
//! An envelope is JSON text, which any SDK reads. The message is kept in it as a string, since A2A's
//! `data` turns numbers into doubles and reorders keys.
//!
//! ```
//! use tersely_message::{Message, envelope};
//!
//! let message: Message = "A→B:DO:task:refund|amount:19.90".parse()?;
//! let json = envelope::to_a2a(&message, &envelope::A2aOptions::new("m-1"));
//! assert_eq!(envelope::from_a2a(&json)?, message);
//! assert_eq!(envelope::from_mcp(&envelope::to_mcp(&message))?, message);
//! # Ok::<(), tersely_message::Problem>(())
//! ```

pub(crate) mod payload;

use crate::json_form::object;
use crate::message::{Message, check_size};
use crate::problem::{Problem, Result};
use crate::value::Value;
use payload::{Payload, a2a_part, dialect_metadata, to_text};

/// What an A2A message says beside its content.
#[derive(Clone, Debug)]
#[must_use]
pub struct A2aOptions {
    message_id: String,
    context_id: Option<String>,
    is_answer: bool,
    is_data: bool,
}

impl A2aOptions {
    /// A client's message of this id, with one text part. Its `contextId` is its `thread`, if it has one.
    pub fn new(message_id: impl Into<String>) -> Self {
        Self { message_id: message_id.into(), context_id: None, is_answer: false, is_data: false }
    }

    /// Sets its `contextId`.
    pub fn context_id(self, context_id: impl Into<String>) -> Self {
        Self { context_id: Some(context_id.into()), ..self }
    }

    /// Makes it a server's message, with `ROLE_AGENT`.
    pub fn answer(self, is_answer: bool) -> Self {
        Self { is_answer, ..self }
    }

    /// Uses a data part, `{"ail": TEXT}` or `{"a2al": TEXT}`.
    pub fn data_part(self, is_data: bool) -> Self {
        Self { is_data, ..self }
    }
}

/// The JSON of an A2A 1.0 message that holds this one.
pub fn to_a2a(message: &Message, options: &A2aOptions) -> String {
    let (dialect, text) = to_text(message);
    let part = a2a_part(dialect, &text, options.is_data);
    let thread = message.get("thread").and_then(Value::as_str);
    let role = if options.is_answer { "ROLE_AGENT" } else { "ROLE_USER" };

    let envelope = object([
        ("messageId", Some(options.message_id.as_str().into())),
        ("contextId", options.context_id.as_deref().or(thread).map(Value::from)),
        ("role", Some(role.into())),
        ("parts", Some(vec![part].into())),
    ]);
    envelope.to_string()
}

/// The message in the JSON of an A2A message or artifact.
///
/// Plain words give a `NOTE` with that body. Other data and links give a `DATA`, under `data` and `files`.
///
/// # Errors
///
/// It has no parts, a part holds raw bytes, or a text that is marked as AIL or A2AL has a fault.
pub fn from_a2a(json: &str) -> Result<Message> {
    Payload::in_a2a(json)?.into_message()
}

/// The JSON of an MCP text part that holds a message.
pub fn to_mcp(message: &Message) -> String {
    let (dialect, text) = to_text(message);
    let part = object([
        ("type", Some("text".into())),
        ("text", Some(text.into())),
        ("_meta", Some(dialect_metadata(dialect))),
    ]);
    part.to_string()
}

/// The message in the JSON of an MCP content part: a text, or an embedded resource of text.
///
/// Plain words give a `NOTE` with that body.
///
/// # Errors
///
/// The part holds no text, or a text that is marked as AIL or A2AL has a fault.
pub fn from_mcp(json: &str) -> Result<Message> {
    check_size(json)?;
    let part: Value = json.parse()?;

    // An embedded resource has its text one level down.
    let content = part.get("resource").unwrap_or(&part);
    let Some(text) = content.get("text").and_then(Value::as_str) else {
        let hint = "give one part of the type `text`";
        return Err(Problem::new("unsupported-part", "the part holds no text", hint));
    };

    Payload::in_text(text, part.get("_meta"))?.into_message()
}
