//! The JSON form of a note.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::prose::Prose;
use super::{Format, Note};
use crate::a2al::body::facts::{self, Fact};
use crate::json_form::{ObjectReader, object};
use crate::problem::{Result, shown};
use crate::value::Value;

const HINT: &str = "a note has `header`, an object of strings, and may have `body`";

pub(crate) fn is_note_form(value: &Value) -> bool {
    value.get("header").is_some() && value.get("command").is_none()
}

pub(super) fn write(note: &Note) -> Value {
    let format = note.format();
    let facts = match note.body() {
        Some(body) if format == Format::Shorthand => {
            Some(Value::List(facts::read(body).iter().map(write_fact).collect()))
        }
        _ => None,
    };
    let format_name = if note.body().is_some() { Some(format.name()) } else { None };

    object([
        ("header", Some(Value::Map(note.message.payload.clone()))),
        ("body", note.body().map(Value::from)),
        ("format", format_name.map(Value::from)),
        ("facts", facts),
        ("before", unless_empty(&note.prose().before)),
        ("after", unless_empty(&note.prose().after)),
    ])
}

fn unless_empty(text: &str) -> Option<Value> {
    if text.is_empty() { None } else { Some(text.into()) }
}

fn write_fact(fact: &Fact) -> Value {
    // A fragment that follows no pattern has all its text as its value, which isn't written twice.
    let value = fact.value.filter(|value| *value != fact.text);

    object([
        ("pattern", Some(fact.pattern.name().into())),
        ("text", Some(fact.text.into())),
        ("about", fact.about.map(Value::from)),
        ("action", fact.action.map(Value::from)),
        ("subject", fact.subject.map(Value::from)),
        ("state", fact.state.map(Value::from)),
        ("ratio", fact.ratio.map(|(part, whole)| vec![part, whole].into())),
        ("value", value.map(Value::from)),
        ("reason", fact.reason.map(Value::from)),
        ("question", fact.question.map(Value::from)),
    ])
}

pub(crate) fn read(value: Value) -> Result<Note> {
    let mut fields = ObjectReader::new("a note", value, HINT)?;
    let header = read_header(&mut fields)?;

    // Each of these is left out of the JSON form when it is empty.
    let body = fields.string("body")?.unwrap_or_default();
    let before = fields.string("before")?.unwrap_or_default();
    let after = fields.string("after")?.unwrap_or_default();

    // These are computed from the body, so they are accepted and ignored.
    fields.take("format");
    fields.take("facts");
    fields.finish()?;

    Ok(Note::new(header, body)?.with_prose(Prose { before, after }))
}

fn read_header(fields: &mut ObjectReader) -> Result<Vec<(String, String)>> {
    let entries = match fields.take("header") {
        Some(Value::Map(entries)) => entries,
        Some(other) => return Err(fields.wrong("an object as `header`", &other)),
        None => return Err(fields.missing("header")),
    };

    let mut header = Vec::new();
    for (key, value) in entries {
        let Value::String(text) = value else {
            return Err(fields.wrong(&format!("a string as {}", shown(&key)), &value));
        };
        header.push((key, text));
    }
    Ok(header)
}

impl Serialize for Note {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        write(self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Note {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        read(Value::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
