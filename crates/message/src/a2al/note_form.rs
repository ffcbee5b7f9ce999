//! The JSON form of a note.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::facts::Fact;
use super::note::{Format, Note};
use super::prose::Prose;
use crate::form::{Fields, map};
use crate::problem::{Result, shown};
use crate::value::Value;

const HINT: &str = "a note has `header`, an object of strings, and may have `body`";

pub(crate) fn is_note_form(value: &Value) -> bool {
    value.get("header").is_some() && value.get("command").is_none()
}

pub(super) fn write(note: &Note) -> Value {
    let format = note.body().map(|_| note.format());
    let facts = || Value::List(note.facts_as(Format::Shorthand).iter().map(write_fact).collect());
    map([
        ("header", Some(Value::Map(note.0.payload.clone()))),
        ("body", note.body().map(Value::from)),
        ("format", format.map(|format| format.name().into())),
        ("facts", (format == Some(Format::Shorthand)).then(facts)),
        ("before", filled(&note.prose().before)),
        ("after", filled(&note.prose().after)),
    ])
}

fn filled(text: &str) -> Option<Value> {
    (!text.is_empty()).then(|| text.into())
}

fn write_fact(fact: &Fact) -> Value {
    let text = |part: Option<&str>| part.map(Value::from);
    map([
        ("pattern", text(Some(fact.pattern.name()))),
        ("text", text(Some(fact.text))),
        ("about", text(fact.about)),
        ("action", text(fact.action)),
        ("subject", text(fact.subject)),
        ("state", text(fact.state)),
        ("ratio", fact.ratio.map(|(part, whole)| vec![part, whole].into())),
        ("value", text(fact.value.filter(|value| *value != fact.text))),
        ("reason", text(fact.reason)),
        ("question", text(fact.question)),
    ])
}

pub(crate) fn read(value: Value) -> Result<Note> {
    let mut fields = Fields::of("a note", value, HINT)?;
    let header = match fields.take("header") {
        Some(Value::Map(header)) => header,
        Some(other) => return Err(fields.wrong("an object as `header`", &other)),
        None => return Err(fields.missing("header")),
    };
    let strings = header.iter().map(|(key, value)| match value.as_str() {
        Some(text) => Ok((key, text)),
        None => Err(fields.wrong(&format!("a string as {}", shown(key)), value)),
    });
    let strings = strings.collect::<Result<Vec<_>>>()?;
    let body = fields.string("body")?;
    let before = fields.string("before")?.unwrap_or_default();
    let after = fields.string("after")?.unwrap_or_default();
    _ = (fields.take("format"), fields.take("facts"));
    fields.finish()?;
    Ok(Note::new(strings, body.unwrap_or_default())?.with_prose(Prose { before, after }))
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
