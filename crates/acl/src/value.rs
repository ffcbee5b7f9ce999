//! The values that steps give and take.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};
use tersely_message::Value as Json;

use crate::json_in_output;
use crate::quote::{compact, excerpt, quoted};
use crate::spelling::nearest;

const MAX_BYTES: usize = 32 << 20;
const MAX_DEPTH: usize = 24;
const MAX_EXCERPT_BYTES: usize = 3000;
/// A test's result holds no routine output, so all of it matters.
pub(crate) const MAX_TEST_EXCERPT_BYTES: usize = 48 << 10;

/// Journals and session files store it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Value {
    #[default]
    Nothing,
    Bool(bool),
    Number(String),
    /// Text that the program itself spells out. Only this can be a command.
    Written(String),
    Text(String),
    /// A list or an object, as exact JSON.
    Json(String),
    List(Vec<Value>),
    /// The result of a command, a test or a fetch: a text with properties.
    Record(String, Vec<(String, Value)>),
    /// An agent's answer with its fields. Unlike a record's, they mean nothing to ACL itself.
    Reply(String, Vec<(String, Value)>),
}

impl Value {
    pub(crate) fn number(number: impl ToString) -> Self {
        Self::Number(number.to_string())
    }

    pub(crate) fn json(value: &(impl Serialize + ?Sized)) -> Self {
        Self::Json(serde_json::to_string(value).expect("every map that ACL writes has string keys"))
    }

    pub(crate) fn record<const N: usize>(text: String, fields: [(&str, Self); N]) -> Self {
        Self::Record(text, fields.map(|(key, value)| (key.into(), value)).into())
    }

    /// `fields` is a JSON object.
    pub(crate) fn of_answer(text: String, fields: Option<String>) -> Self {
        let Some(Ok(Json::Map(members))) = fields.map(|json| json.parse()) else {
            return Self::Text(text);
        };
        let fields = members.iter().map(|(key, value)| (key.clone(), Self::from_json(value)));
        Self::Reply(text, fields.collect())
    }

    /// The results of several steps as one list, or nothing if that is too large: the steps have still succeeded.
    pub(crate) fn list_of_results(results: Vec<Self>) -> Self {
        match Self::List(results).bounded() {
            Ok(list) => list,
            Err(error) => {
                tracing::warn!(%error, "dropping the results of a loop or of concurrent steps");
                Self::Nothing
            }
        }
    }

    fn from_json(json: &Json) -> Self {
        match json {
            Json::Null => Self::Nothing,
            Json::Bool(flag) => Self::Bool(*flag),
            Json::Number(number) => Self::number(number.as_str()),
            Json::String(text) => Self::Text(text.clone()),
            other => Self::Json(other.to_string()),
        }
    }

    /// The list or object that the value's text holds. A text that only begins like one is prose.
    fn as_json(&self) -> Option<Json> {
        match self {
            Self::Record(text, _) => json_in_output::whole(text),
            Self::Json(text) | Self::Text(text) | Self::Written(text) | Self::Reply(text, _)
                if text.trim_start().starts_with(['{', '[']) =>
            {
                text.parse().ok()
            }
            _ => None,
        }
    }

    /// The value as a command or a note gets it.
    pub(crate) fn text(&self) -> String {
        match self {
            Self::Nothing => String::new(),
            Self::Bool(flag) => flag.to_string(),
            Self::Number(text)
            | Self::Written(text)
            | Self::Text(text)
            | Self::Json(text)
            | Self::Record(text, _) => text.clone(),
            Self::Reply(text, _) if text.is_empty() => self.plain(),
            Self::Reply(text, _) => text.clone(),
            Self::List(items) => items.iter().map(Self::text).collect::<Vec<_>>().join("\n"),
        }
    }

    /// The value as a person reads it. A reply has a line for each field that isn't its text.
    pub(crate) fn plain(&self) -> String {
        match self {
            Self::Reply(text, fields) => {
                let mut lines = vec![text.clone()];
                for (key, value) in fields.iter().filter(|(_, value)| value.text() != *text) {
                    lines.push(format!("{key}: {}", value.text()));
                }
                lines.join("\n").trim().into()
            }
            Self::List(items) => items.iter().map(Self::plain).collect::<Vec<_>>().join("\n"),
            other => other.text(),
        }
    }

    /// The value as a model reads it.
    pub(crate) fn packed(&self) -> String {
        match self {
            Self::Json(json) => compact(json),
            Self::List(items) => items.iter().map(Self::packed).collect::<Vec<_>>().join("\n"),
            other => other.plain(),
        }
    }

    /// What an agent is told of a step that came before its task.
    pub(crate) fn excerpt(&self) -> String {
        if self.is_test_result() {
            return excerpt(&self.text(), MAX_TEST_EXCERPT_BYTES, self.log());
        }
        match self.field("output") {
            Some(Self::Text(output)) => excerpt(output, MAX_EXCERPT_BYTES, self.log()),
            _ => excerpt(&self.packed(), MAX_EXCERPT_BYTES, self.log()),
        }
    }

    pub(crate) fn is_test_result(&self) -> bool {
        self.field("passed").is_some()
    }

    /// The same value, as data that can't be a command.
    pub(crate) fn into_data(self) -> Self {
        match self {
            Self::Written(text) => Self::Text(text),
            Self::List(items) => Self::List(items.into_iter().map(Self::into_data).collect()),
            other => other,
        }
    }

    /// The path of the file with all of a command's output, if that was long.
    pub(crate) fn log(&self) -> Option<&str> {
        match self.field("log")? {
            Self::Text(path) => Some(path),
            _ => None,
        }
    }

    pub(crate) fn field(&self, name: &str) -> Option<&Self> {
        let Self::Record(_, fields) = self else { return None };
        let (_, value) = fields.iter().find(|(key, _)| key == name)?;
        Some(value)
    }

    /// A record's field, a member or an element of JSON, or `length`. Prose has no properties, and gives `None`.
    pub(crate) fn property(&self, name: &str) -> Result<Option<Self>, NoProperty> {
        if let Some(field) = self.field(name) {
            return Ok(Some(field.clone()));
        }
        if let Self::Reply(_, fields) = self
            && let Some((_, value)) = fields.iter().find(|(key, _)| key == name)
        {
            return Ok(Some(value.clone()));
        }
        if let Self::List(items) = self
            && let Some(item) = name.parse().ok().and_then(|index: usize| items.get(index))
        {
            return Ok(Some(item.clone()));
        }

        let json = self.as_json();
        if let Some(json) = &json
            && let Some(part) = part_of_json(json, name)
        {
            return Ok(Some(Self::from_json(part)));
        }
        if name == "length" {
            return Ok(Some(Self::number(self.items().len())));
        }
        if let Some(Self::Text(stdout)) = self.field("stdout")
            && let Some(part) = json_in_output::member(stdout, name)
        {
            return Ok(Some(Self::from_json(&part)));
        }

        let suggestion = match (self, &json) {
            (_, Some(Json::Map(members))) => {
                nearest(name, members.iter().map(|(key, _)| key.as_str()))
            }
            (Self::Record(_, fields) | Self::Reply(_, fields), _) => {
                nearest(name, fields.iter().map(|(key, _)| key.as_str()))
            }
            _ => None,
        };
        let is_text =
            matches!(self, Self::Text(_) | Self::Reply(..)) || self.field("stdout").is_some();
        if is_text && json.is_none() && suggestion.is_none() {
            return Ok(None);
        }
        Err(NoProperty { name: name.into(), suggestion: suggestion.map(String::from) })
    }

    /// What a loop goes through: a list's items, an object's keys, or a text's lines.
    pub(crate) fn items(&self) -> Vec<Self> {
        if let Self::List(items) = self {
            return items.clone();
        }
        match self.as_json() {
            Some(Json::List(items)) => items.iter().map(Self::from_json).collect(),
            Some(Json::Map(members)) => {
                members.into_iter().map(|(key, _)| Self::Text(key)).collect()
            }
            _ => {
                let text = self.text();
                let lines = text.lines().filter(|line| !line.trim().is_empty());
                lines.map(|line| Self::Text(line.into())).collect()
            }
        }
    }

    pub(crate) fn is_true(&self) -> bool {
        match self {
            Self::Nothing => false,
            Self::Bool(flag) => *flag,
            Self::Number(number) => number.parse() != Ok(0.0),
            Self::Record(..) => self.field("ok") != Some(&Self::Bool(false)),
            _ => !self.items().is_empty(),
        }
    }

    /// Returns `None` if one value is a number and the other can't be read as one.
    pub(crate) fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Number(_), _) | (_, Self::Number(_)) => {
                self.as_number()?.partial_cmp(&other.as_number()?)
            }
            (Self::Bool(_), _) | (_, Self::Bool(_)) => Some(self.is_true().cmp(&other.is_true())),
            _ => Some(self.text().trim().cmp(other.text().trim())),
        }
    }

    /// Beside a number, a list stands for its length, and a command for its exit code.
    fn as_number(&self) -> Option<f64> {
        if let Self::List(_) | Self::Json(_) = self {
            return Some(self.items().len() as f64);
        }
        self.field("code").unwrap_or(self).text().trim().parse().ok()
    }

    /// Refuses a value that is too large or too deep. A loop can double a value with each turn.
    pub(crate) fn bounded(self) -> Result<Self, TooLarge> {
        let Size { bytes, depth } = self.size();
        if bytes <= MAX_BYTES && depth <= MAX_DEPTH { Ok(self) } else { Err(TooLarge) }
    }

    fn size(&self) -> Size {
        match self {
            Self::Nothing | Self::Bool(_) => Size { bytes: size_of::<Self>(), depth: 0 },
            Self::Number(text) | Self::Written(text) | Self::Text(text) | Self::Json(text) => {
                Size { bytes: size_of::<Self>() + text.len(), depth: 0 }
            }
            Self::List(items) => Size::of_container(size_of::<Self>(), items.iter()),
            Self::Record(text, fields) | Self::Reply(text, fields) => {
                Size::of_container(text.len(), fields.iter().map(|(_, value)| value))
            }
        }
    }
}

fn part_of_json<'j>(json: &'j Json, name: &str) -> Option<&'j Json> {
    match json {
        Json::List(items) => items.get(name.parse::<usize>().ok()?),
        _ => json.get(name),
    }
}

struct Size {
    bytes: usize,
    depth: usize,
}

impl Size {
    fn of_container<'v>(own_bytes: usize, parts: impl Iterator<Item = &'v Value>) -> Self {
        let mut total = Self { bytes: own_bytes, depth: 1 };
        for part in parts.map(Value::size) {
            total.bytes += part.bytes;
            total.depth = total.depth.max(part.depth + 1);
        }
        total
    }
}

/// A value exceeds the limit on its size or its depth.
#[derive(Debug)]
pub(crate) struct TooLarge;

impl fmt::Display for TooLarge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a value passes the limit of {} MiB or {MAX_DEPTH} levels", MAX_BYTES >> 20)
    }
}

impl std::error::Error for TooLarge {}

/// A value lacks the property that a program names.
#[derive(Debug)]
pub(crate) struct NoProperty {
    name: String,
    suggestion: Option<String>,
}

impl fmt::Display for NoProperty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "there is no property {}", quoted(&self.name))?;
        if let Some(suggestion) = &self.suggestion {
            write!(f, "; did you mean {}?", quoted(suggestion))?;
        }
        Ok(())
    }
}

impl std::error::Error for NoProperty {}
