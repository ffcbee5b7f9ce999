//! What the parts of an envelope say.

use crate::a2al::{self, Defaults, Note};
use crate::ail;
use crate::dialect::Dialect;
use crate::form::{self, map};
use crate::message::{Message, check_size};
use crate::problem::{Problem, Result};
use crate::value::Value;

/// The key in a part's metadata that names its dialect. Its media type stays one that every agent takes.
const MARK: &str = "tersely/dialect";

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

fn name_of(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::Ail => "ail",
        Dialect::A2al => "a2al",
    }
}

pub(super) fn mark(dialect: Dialect) -> Value {
    map([(MARK, Some(name_of(dialect).into()))])
}

/// A note is written as one, if that gives it back exactly.
pub(super) fn spelled(message: &Message) -> (Dialect, String) {
    let note =
        (message.command() == "NOTE").then(|| Note::from_message(message, &Defaults::new()).ok());
    let is_exact =
        |text: &String| a2al::decode(text).is_ok_and(|note| Message::from(note) == *message);
    match note.flatten().map(|note| note.to_string()).filter(is_exact) {
        Some(text) => (Dialect::A2al, text),
        None => (Dialect::Ail, message.to_string()),
    }
}

/// The part of an A2A message that holds a text in a dialect.
pub fn a2a_part(dialect: Dialect, text: &str, is_data: bool) -> Value {
    match is_data {
        true => map([
            ("data", Some(map([(name_of(dialect), Some(text.into()))]))),
            ("mediaType", Some("application/json".into())),
        ]),
        false => map([
            ("text", Some(text.into())),
            ("mediaType", Some("text/plain".into())),
            ("metadata", Some(mark(dialect))),
        ]),
    }
}

/// `OK`, `TODO: tests` and `Paris->Rome: when?` are AIL too, but an agent that knows none may write them.
fn is_meant_as_ail(text: &str, message: &Message) -> bool {
    let is_terse =
        text.split_once(':').is_some_and(|(_, rest)| !rest.starts_with(char::is_whitespace));
    let is_known = ail::outline::commands().any(|(name, _)| name == message.command());
    is_terse && (message.receiver().is_some() || is_known)
}

impl Payload {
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
        let marked =
            metadata.and_then(|metadata| Self::in_dialect(metadata.get(MARK)?.as_str()?, text));
        marked.unwrap_or_else(|| {
            let command = ail::decode(text).ok().filter(|message| is_meant_as_ail(text, message));
            // Words that quote a note say more than the note.
            let note = || {
                a2al::begins_like_header(text.trim_start().lines().next()?)
                    .then(|| a2al::decode(text).ok())?
            };
            Ok(command
                .map(Self::Command)
                .or_else(|| note().map(Self::Note))
                .unwrap_or_else(|| Self::Words(text.into())))
        })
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
        match a2al::is_note_form(&value) {
            true => a2al::read_note_form(value).map(Self::Note),
            false => form::read(value).map(Self::Command),
        }
    }

    fn in_data(data: &Value) -> Option<Result<Self>> {
        let Value::Map(fields) = data else { return None };
        let text = match &fields[..] {
            [(name, Value::String(text))] => Self::in_dialect(name, text),
            _ => None,
        };
        text.or_else(|| Self::in_form(data.clone()).ok().map(Ok))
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
        let alone = |part: &Value| match part.get("text").and_then(Value::as_str) {
            Some(text) => Some(Self::in_text(text, part.get("metadata"))),
            None => Self::in_data(part.get("data")?),
        };
        parts
            .first()
            .filter(|_| parts.len() == 1)
            .and_then(alone)
            .unwrap_or_else(|| Self::gathered(parts))
    }

    /// Data stands under a key of ours, or a field of it such as `ttl` would be taken for an order to the bus.
    fn gathered(parts: &[Value]) -> Result<Self> {
        let (mut texts, mut data, mut files) = (Vec::new(), Vec::new(), Vec::new());
        for (place, part) in parts.iter().enumerate() {
            match (part.get("text").and_then(Value::as_str), part.get("data"), part.get("url")) {
                (Some(text), ..) => texts.push(text),
                (_, Some(value), _) => data.push(value.clone()),
                (.., Some(_)) => files.push(part.clone()),
                _ => {
                    let message = format!("part {} holds no text, data or URL", place + 1);
                    return Err(Problem::new(
                        "unsupported-part",
                        message,
                        "send a file by its URL",
                    ));
                }
            }
        }
        let words = texts.join("\n\n");
        let data = if data.len() > 1 { Some(data.into()) } else { data.pop() };
        let fields = [("data", data), ("files", (!files.is_empty()).then(|| files.into()))];
        let payload: Vec<_> =
            fields.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect();
        if payload.is_empty() {
            return Ok(Self::Words(words));
        }
        with_body(Message { payload, ..Message::bare("DATA".into()) }, words).map(Self::Command)
    }

    /// Plain words are the body of a `NOTE`.
    ///
    /// # Errors
    ///
    /// They pass a limit.
    pub fn into_message(self) -> Result<Message> {
        match self {
            Self::Command(message) => Ok(message),
            Self::Note(note) => Ok(note.into()),
            Self::Words(words) => with_body(Message::bare("NOTE".into()), words),
        }
    }
}

fn with_body(message: Message, words: String) -> Result<Message> {
    Message { body: Some(words).filter(|words| !words.is_empty()), ..message }
        .into_builder()
        .build()
}
