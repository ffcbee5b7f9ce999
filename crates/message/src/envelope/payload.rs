//! Reads and writes the parts of an envelope.

use crate::a2al::{self, Defaults, Note};
use crate::ail;
use crate::dialect::Dialect;
use crate::json_form::{self, object};
use crate::message::{Message, check_size};
use crate::problem::{Problem, Result};
use crate::value::Value;

/// The key in a part's metadata that names its dialect.
///
/// The media type isn't used for that, so that it can stay one that every agent accepts.
const DIALECT_KEY: &str = "tersely/dialect";

/// The content of an envelope. A note keeps its header as it was written.
#[derive(Clone, Debug)]
pub enum Payload {
    /// A command.
    Command(Message),
    /// A note.
    Note(Note),
    /// A text in neither dialect.
    Words(String),
}

fn dialect_name(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Ail => "ail",
        Dialect::A2al => "a2al",
    }
}

pub(super) fn dialect_metadata(dialect: Dialect) -> Value {
    object([(DIALECT_KEY, Some(dialect_name(dialect).into()))])
}

/// Writes a `NOTE` as A2AL if reading that gives it back exactly, and any other message as AIL.
pub(super) fn to_text(message: &Message) -> (Dialect, String) {
    if message.command() == "NOTE"
        && let Ok(note) = Note::from_message(message, &Defaults::new())
    {
        let text = note.to_string();
        if a2al::decode(&text).is_ok_and(|decoded| Message::from(decoded) == *message) {
            return (Dialect::A2al, text);
        }
    }

    (Dialect::Ail, message.to_string())
}

/// The part of an A2A message that holds a text in a dialect.
pub fn a2a_part(dialect: Dialect, text: &str, is_data: bool) -> Value {
    if is_data {
        let data = object([(dialect_name(dialect), Some(text.into()))]);
        object([("data", Some(data)), ("mediaType", Some("application/json".into()))])
    } else {
        object([
            ("text", Some(text.into())),
            ("mediaType", Some("text/plain".into())),
            ("metadata", Some(dialect_metadata(dialect))),
        ])
    }
}

/// Whether a text that parses as AIL was written as AIL.
///
/// `OK`, `TODO: tests` and `Paris->Rome: when?` look like AIL, but may come from an agent that knows none.
fn is_meant_as_ail(text: &str, message: &Message) -> bool {
    let is_terse =
        text.split_once(':').is_some_and(|(_, rest)| !rest.starts_with(char::is_whitespace));
    let is_known = ail::outline::commands().any(|(name, _)| name == message.command());
    is_terse && (message.receiver().is_some() || is_known)
}

impl Payload {
    /// Reads a text in the dialect of this name. `None` if no dialect has the name.
    fn in_dialect(name: &str, text: &str) -> Option<Result<Self>> {
        match name {
            "ail" => Some(ail::decode(text).map(Self::Command)),
            "a2al" => Some(a2al::decode(text).map(Self::Note)),
            _ => None,
        }
    }

    /// Reads a text that may be plain words, unless its part's metadata names a dialect.
    ///
    /// # Errors
    ///
    /// It has a fault in the dialect that is named.
    pub fn in_text(text: &str, metadata: Option<&Value>) -> Result<Self> {
        if let Some(metadata) = metadata
            && let Some(name) = metadata.get(DIALECT_KEY).and_then(Value::as_str)
            && let Some(result) = Self::in_dialect(name, text)
        {
            return result;
        }

        // No dialect is named, so a text that doesn't decode is plain words and not an error.
        if let Ok(message) = ail::decode(text)
            && is_meant_as_ail(text, &message)
        {
            return Ok(Self::Command(message));
        }

        // The header must come first. Reading a quoted note would drop the words around it.
        if text.trim_start().lines().next().is_some_and(a2al::begins_like_header)
            && let Ok(note) = a2al::decode(text)
        {
            return Ok(Self::Note(note));
        }

        Ok(Self::Words(text.into()))
    }

    /// Reads the JSON form of a message or of a note.
    ///
    /// # Errors
    ///
    /// It is neither.
    pub fn in_json_form(json: &str) -> Result<Self> {
        check_size(json)?;
        Self::in_form(json.parse()?)
    }

    fn in_form(value: Value) -> Result<Self> {
        if a2al::is_note_form(&value) {
            a2al::read_note_form(value).map(Self::Note)
        } else {
            json_form::read(value).map(Self::Command)
        }
    }

    /// Reads `{"ail": TEXT}`, `{"a2al": TEXT}` or a JSON form. `None` for any other data.
    fn in_data(data: &Value) -> Option<Result<Self>> {
        let Value::Map(fields) = data else { return None };
        if let [(name, Value::String(text))] = &fields[..]
            && let Some(result) = Self::in_dialect(name, text)
        {
            return Some(result);
        }

        // Data that is no JSON form isn't lost: the caller keeps it in a `DATA` message.
        let payload = Self::in_form(data.clone()).ok()?;
        Some(Ok(payload))
    }

    /// Reads the parts of an A2A message or artifact.
    ///
    /// # Errors
    ///
    /// As [`from_a2a`](super::from_a2a).
    pub fn in_a2a(json: &str) -> Result<Self> {
        check_size(json)?;
        let envelope: Value = json.parse()?;
        let parts = match envelope.get("parts") {
            Some(Value::List(parts)) if !parts.is_empty() => parts,
            _ => {
                let hint = r#"write "parts":[{"text":"…"}]"#;
                return Err(Problem::new("bad-message", "an A2A message needs a part", hint));
            }
        };

        if let [part] = &parts[..] {
            if let Some(text) = part.get("text").and_then(Value::as_str) {
                return Self::in_text(text, part.get("metadata"));
            }
            if let Some(result) = part.get("data").and_then(Self::in_data) {
                return result;
            }
        }
        Self::merge_parts(parts)
    }

    /// Joins the parts into plain words, or into a `DATA` message if some hold data or links.
    fn merge_parts(parts: &[Value]) -> Result<Self> {
        let mut texts = Vec::new();
        let mut data = Vec::new();
        let mut files = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            if let Some(text) = part.get("text").and_then(Value::as_str) {
                texts.push(text);
            } else if let Some(value) = part.get("data") {
                data.push(value.clone());
            } else if part.get("url").is_some() {
                files.push(part.clone());
            } else {
                let message = format!("part {} holds no text, data or URL", index + 1);
                return Err(Problem::new("unsupported-part", message, "send a file by its URL"));
            }
        }

        let words = texts.join("\n\n");
        if data.is_empty() && files.is_empty() {
            return Ok(Self::Words(words));
        }

        // Data goes under a key of its own. In the payload itself, the bus would act on a field like `ttl`.
        let mut message = Message::bare("DATA".into());
        if data.len() > 1 {
            message.payload.push(("data".into(), data.into()));
        } else if let Some(only) = data.pop() {
            message.payload.push(("data".into(), only));
        }
        if !files.is_empty() {
            message.payload.push(("files".into(), files.into()));
        }
        with_body(message, words).map(Self::Command)
    }

    /// Converts it to a message. Plain words become the body of a `NOTE`.
    ///
    /// # Errors
    ///
    /// The message exceeds a limit.
    pub fn into_message(self) -> Result<Message> {
        match self {
            Self::Command(message) => Ok(message),
            Self::Note(note) => Ok(note.into()),
            Self::Words(words) => with_body(Message::bare("NOTE".into()), words),
        }
    }
}

fn with_body(mut message: Message, words: String) -> Result<Message> {
    if !words.is_empty() {
        message.body = Some(words);
    }
    message.into_builder().build()
}
