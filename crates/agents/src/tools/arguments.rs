//! Reads the arguments of a tool call. It also accepts the near misses of a model without strict mode.

use tersely_message::internal::Shape;
use tersely_message::{Receiver, Value};

use crate::error::{Error, Result};

pub(crate) type Fields = Vec<(String, Value)>;

/// The arguments that haven't been read yet.
pub(crate) struct Arguments(Fields);

impl Arguments {
    pub(crate) fn new(fields: Fields) -> Self {
        Self(fields)
    }

    pub(crate) fn parse(json: &str) -> Result<Self> {
        if json.trim().is_empty() {
            return Ok(Self(Fields::new()));
        }
        match json.parse() {
            Ok(Value::Map(fields)) => Ok(Self(fields)),
            Ok(_) => Err(Error::new(
                "the arguments are not an object",
                "give one with the tool's parameters",
            )),
            Err(problem) => Err(Error::from(problem).within("the arguments")),
        }
    }

    /// Removes an argument. Null counts as absent.
    pub(crate) fn take(&mut self, key: &str) -> Option<Value> {
        let index = self.0.iter().position(|(name, _)| name == key)?;
        match self.0.remove(index) {
            (_, Value::Null) => None,
            (_, value) => Some(value),
        }
    }

    /// Removes a text. A blank one counts as absent, and a list of names is joined with commas.
    pub(crate) fn take_text(&mut self, key: &str) -> Result<Option<String>> {
        let Some(value) = self.take(key) else { return Ok(None) };
        let Some(text) = text_or_names(&value) else {
            return Err(Error::new(format!("`{key}` is not a string"), "give it as one"));
        };
        if text.trim().is_empty() { Ok(None) } else { Ok(Some(text)) }
    }

    pub(crate) fn take_receiver(&mut self) -> Result<Option<Receiver>> {
        Ok(self.take_text("to")?.as_deref().map(Receiver::named))
    }

    /// Removes an argument that is an object, or a list of keys with values.
    pub(crate) fn take_fields(&mut self, key: &str) -> Result<Fields> {
        let Some(value) = self.take(key) else { return Ok(Fields::new()) };
        let fields = match parse_nested(value, &Shape::Any) {
            Value::Map(fields) => Some(fields),
            Value::List(pairs) => pairs.iter().map(key_and_value).collect(),
            _ => None,
        };
        fields.ok_or_else(|| {
            Error::new(
                format!("`{key}` doesn't match the tool's schema"),
                r#"a list of them looks like [{"key":"task","value":"build"}]"#,
            )
        })
    }

    /// Refuses an argument that was not read, as it would be lost.
    pub(crate) fn finish(self) -> Result<()> {
        match self.0.iter().find(|(_, value)| *value != Value::Null) {
            Some((key, _)) => Err(Error::new(
                format!("there is no argument `{key:.80}`"),
                "give only those of the tool's schema",
            )),
            None => Ok(()),
        }
    }
}

fn text_or_names(value: &Value) -> Option<String> {
    let Value::List(items) = value else { return value.as_str().map(String::from) };
    let names: Vec<_> = items.iter().map(Value::as_str).collect::<Option<_>>()?;
    Some(names.join(", "))
}

fn key_and_value(pair: &Value) -> Option<(String, Value)> {
    let key = pair.get("key")?.as_str()?;
    let value = pair.get("value")?;
    Some((key.to_owned(), value.clone()))
}

/// Parses a list or a map that is given as JSON text, unless the shape calls for text.
pub(crate) fn parse_nested(value: Value, shape: &Shape) -> Value {
    match (value, shape) {
        (Value::Map(fields), Shape::Fields(shapes)) => {
            Value::Map(parse_nested_fields(fields, shapes))
        }
        (Value::String(text), _)
            if *shape != Shape::Text && text.trim_start().starts_with(['[', '{']) =>
        {
            // Text such as `[WIP] fix` only looks like JSON, and stays as it is.
            text.parse().unwrap_or(Value::String(text))
        }
        (value, _) => value,
    }
}

pub(crate) fn parse_nested_fields(fields: Fields, shapes: &[(String, Shape)]) -> Fields {
    let mut parsed = Fields::with_capacity(fields.len());
    for (key, value) in fields {
        let shape = match shapes.iter().find(|(name, _)| *name == key) {
            Some((_, shape)) => shape,
            None => &Shape::Any,
        };
        parsed.push((key, parse_nested(value, shape)));
    }
    parsed
}
