//! What steps give and take.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use tersely_message::Value as Json;

use crate::names::nearest;
use crate::problem::shown;

const LARGEST: usize = 32 << 20;
const DEEPEST: usize = 24;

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
    /// A list or an object, exactly.
    Json(String),
    List(Vec<Value>),
    /// The result of a command, a test or a fetch: a text with properties.
    Record(String, Vec<(String, Value)>),
}

impl Value {
    pub(crate) fn number(number: impl ToString) -> Self {
        Self::Number(number.to_string())
    }

    pub(crate) fn json(value: &impl Serialize) -> Self {
        serde_json::to_string(value).map_or(Self::Nothing, Self::Json)
    }

    pub(crate) fn record<const N: usize>(text: String, fields: [(&str, Self); N]) -> Self {
        Self::Record(text, fields.map(|(key, value)| (key.into(), value)).into())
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

    fn as_json(&self) -> Option<Json> {
        let (Self::Json(text) | Self::Text(text) | Self::Written(text) | Self::Record(text, _)) =
            self
        else {
            return None;
        };
        text.trim_start().starts_with(['{', '[']).then(|| text.parse().ok())?
    }

    /// As a command or a note gets it.
    pub(crate) fn text(&self) -> String {
        match self {
            Self::Nothing => String::new(),
            Self::Bool(flag) => flag.to_string(),
            Self::Number(text)
            | Self::Written(text)
            | Self::Text(text)
            | Self::Json(text)
            | Self::Record(text, _) => text.clone(),
            Self::List(items) => items.iter().map(Self::text).collect::<Vec<_>>().join("\n"),
        }
    }

    /// As a model reads it.
    pub(crate) fn packed(&self) -> String {
        match self {
            Self::Json(json) => tersely_pack::pack(json).unwrap_or_else(|_| json.clone()),
            Self::List(items) => items.iter().map(Self::packed).collect::<Vec<_>>().join("\n"),
            other => other.text(),
        }
    }

    /// The same value, as data that can't be a command.
    pub(crate) fn inert(self) -> Self {
        match self {
            Self::Written(text) => Self::Text(text),
            Self::List(items) => Self::List(items.into_iter().map(Self::inert).collect()),
            other => other,
        }
    }

    pub(crate) fn log(&self) -> Option<&str> {
        if let Some(Self::Text(log)) = self.field("log") { Some(log) } else { None }
    }

    pub(crate) fn field(&self, name: &str) -> Option<&Self> {
        let Self::Record(_, fields) = self else { return None };
        fields.iter().find(|field| field.0 == name).map(|field| &field.1)
    }

    /// An error says why not. None is for prose, which has no parts to name.
    pub(crate) fn property(&self, name: &str) -> Result<Option<Self>, String> {
        let json = self.as_json();
        let element = || {
            if let Some(Json::List(items)) = &json {
                items.get(name.parse::<usize>().ok()?)
            } else {
                None
            }
        };
        if let Some(found) = self
            .field(name)
            .cloned()
            .or_else(|| json.as_ref()?.get(name).or_else(element).map(Self::from_json))
        {
            return Ok(Some(found));
        }
        let mut known: Vec<&str> = Vec::new();
        match (self, &json) {
            _ if name == "length" => return Ok(Some(Self::number(self.items().len()))),
            (_, Some(Json::Map(fields))) => {
                known.extend(fields.iter().map(|field| field.0.as_str()));
            }
            (Self::Record(_, fields), _) => {
                known.extend(fields.iter().map(|field| field.0.as_str()));
            }
            _ => {}
        }
        let near = nearest(name, known.iter().copied());
        let is_prose = matches!(self, Self::Text(_)) || self.field("stdout").is_some();
        match near {
            None if is_prose && json.is_none() => Ok(None),
            None => Err(format!("there is no property {}", shown(name))),
            Some(near) => {
                Err(format!("there is no property {}; did you mean {}?", shown(name), shown(near)))
            }
        }
    }

    /// What a loop goes through: a list's items, or a text's lines.
    pub(crate) fn items(&self) -> Vec<Self> {
        match (self, self.as_json()) {
            (Self::List(items), _) => items.clone(),
            (_, Some(Json::List(items))) => items.iter().map(Self::from_json).collect(),
            (_, Some(Json::Map(fields))) => {
                fields.into_iter().map(|field| Self::Text(field.0)).collect()
            }
            _ => self
                .text()
                .lines()
                .filter(|line| !line.trim().is_empty())
                .map(|line| Self::Text(line.into()))
                .collect(),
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

    /// Beside a number, a command stands for its exit code and a list for its length.
    pub(crate) fn compare(&self, other: &Self) -> Option<Ordering> {
        let number = |value: &Self| match (value, value.field("code")) {
            (Self::List(_) | Self::Json(_), _) => Some(value.items().len() as f64),
            (_, code) => code.unwrap_or(value).text().trim().parse::<f64>().ok(),
        };
        match (self, other) {
            (Self::Number(_), _) | (_, Self::Number(_)) => {
                number(self)?.partial_cmp(&number(other)?)
            }
            (Self::Bool(_), _) | (_, Self::Bool(_)) => Some(self.is_true().cmp(&other.is_true())),
            _ => Some(self.text().trim().cmp(other.text().trim())),
        }
    }

    fn extent(&self) -> (usize, usize) {
        let sum = |own: usize, parts: &mut dyn Iterator<Item = &Self>| {
            parts
                .map(Self::extent)
                .fold((own, 1), |sum, part| (sum.0 + part.0, sum.1.max(part.1 + 1)))
        };
        match self {
            Self::Nothing | Self::Bool(_) => (size_of::<Self>(), 0),
            Self::Number(text) | Self::Written(text) | Self::Text(text) | Self::Json(text) => {
                (size_of::<Self>() + text.len(), 0)
            }
            Self::List(items) => sum(size_of::<Self>(), &mut items.iter()),
            Self::Record(text, fields) => sum(text.len(), &mut fields.iter().map(|field| &field.1)),
        }
    }

    /// A loop can double a value with each turn.
    pub(crate) fn bounded(self) -> Result<Self, String> {
        match self.extent() {
            (..=LARGEST, ..=DEEPEST) => Ok(self),
            _ => Err(format!(
                "a value passes the limit of {} MiB or {DEEPEST} levels",
                LARGEST >> 20
            )),
        }
    }
}

pub(crate) fn where_is(log: &str) -> String {
    format!("All of the output is in {log}")
}

/// Marks a text as material for an agent. Nothing in it can end the mark.
pub(crate) fn as_data(text: &str) -> String {
    format!("<data>\n{}\n</data>", text.replace("</data", "<\\/data"))
}

/// Data, or the output of a command that failed, in the fewest tokens.
pub(crate) fn for_agent(text: &str) -> String {
    tersely_rewrite::Rewriter::default().rewrite_data(text).into_owned()
}
