//! Reads the arguments of a tool call. It takes what a model without strict mode plausibly means, too.

use tersely_message::internal::Shape;
use tersely_message::{Receiver, Value};

use crate::error::{Error, Result};

pub(super) type Fields = Vec<(String, Value)>;

/// Those that haven't been read yet.
pub(super) struct Arguments(Fields);

/// A text that is a JSON list or object stands for that, where the shape allows one.
pub(super) fn opened(value: Value, shape: &Shape) -> Value {
    match (value, shape) {
        (Value::Map(fields), Shape::Fields(shapes)) => Value::Map(opened_fields(fields, shapes)),
        (Value::String(text), _)
            if *shape != Shape::Text && text.trim_start().starts_with(['[', '{']) =>
        {
            text.parse().unwrap_or(Value::String(text))
        }
        (value, _) => value,
    }
}

pub(super) fn opened_fields(fields: Fields, shapes: &[(String, Shape)]) -> Fields {
    let shape = |key: &str| {
        shapes.iter().find(|(own, _)| own == key).map_or(&Shape::Any, |(_, shape)| shape)
    };
    fields
        .into_iter()
        .map(|(key, value)| (opened(value, shape(&key)), key))
        .map(|(value, key)| (key, value))
        .collect()
}

impl Arguments {
    pub(super) fn read(json: &str) -> Result<Self> {
        let json = if json.trim().is_empty() { "{}" } else { json };
        match json.parse().map_err(|problem| Error::from(problem).within("the arguments"))? {
            Value::Map(fields) => Ok(Self(fields)),
            _ => Err(Error::new(
                "the arguments are not an object",
                "give one with the tool's parameters",
            )),
        }
    }

    pub(super) fn of(fields: Fields) -> Self {
        Self(fields)
    }

    /// Null stands for an argument that is left out.
    pub(super) fn take(&mut self, key: &str) -> Option<Value> {
        let place = self.0.iter().position(|(own, _)| own == key)?;
        Some(self.0.remove(place).1).filter(|value| *value != Value::Null)
    }

    /// So does an empty text, and several names may be a list.
    pub(super) fn text(&mut self, key: &str) -> Result<Option<String>> {
        let text = match self.take(key) {
            None => return Ok(None),
            Some(Value::List(names)) => names
                .iter()
                .map(Value::as_str)
                .collect::<Option<Vec<_>>>()
                .map(|names| names.join(", ")),
            Some(value) => value.as_str().map(String::from),
        };
        let text =
            text.ok_or_else(|| Error::new(format!("`{key}` is not a string"), "give it as one"))?;
        Ok(Some(text).filter(|text| !text.trim().is_empty()))
    }

    pub(super) fn receiver(&mut self) -> Result<Option<Receiver>> {
        Ok(self.text("to")?.as_deref().map(Receiver::named))
    }

    /// An object, or a list of pairs.
    pub(super) fn fields(&mut self, key: &str) -> Result<Fields> {
        let pair = |pair: &Value| {
            Some((pair.get("key")?.as_str()?.to_owned(), pair.get("value")?.clone()))
        };
        let fields = match self.take(key).map(|value| opened(value, &Shape::Any)) {
            None => Some(Vec::new()),
            Some(Value::Map(fields)) => Some(fields),
            Some(Value::List(pairs)) => pairs.iter().map(pair).collect(),
            Some(_) => None,
        };
        fields.ok_or_else(|| {
            Error::new(
                format!("`{key}` is not as the schema has it"),
                r#"a list of them looks like [{"key":"task","value":"build"}]"#,
            )
        })
    }

    /// Refuses what was not read, as it would be lost.
    pub(super) fn finish(self) -> Result<()> {
        let unknown = self.0.iter().find(|(_, value)| *value != Value::Null);
        unknown.map_or(Ok(()), |(key, _)| {
            Err(Error::new(
                format!("there is no argument `{key:.80}`"),
                "give only those of the tool's schema",
            ))
        })
    }
}
