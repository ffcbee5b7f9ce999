//! JSON Schemas that OpenAI's strict mode accepts: every property required, no other allowed, and none free.

use tersely_message::Value;
use tersely_message::internal::Shape;

/// Strict mode allows 1,000 values in all of a schema's enums, and limits the length of large ones.
const MAX_CHOICES: usize = 250;
const MAX_TOTAL_CHOICES: usize = 700;

/// A schema. Its keys keep their order, because a model writes its arguments in that order.
#[derive(Clone)]
pub(crate) struct Schema(Vec<(String, Value)>);

pub(crate) fn map<const N: usize>(members: [(&str, Value); N]) -> Value {
    Value::Map(members.map(|(key, value)| (key.into(), value)).into())
}

impl From<Schema> for Value {
    fn from(schema: Schema) -> Self {
        Self::Map(schema.0)
    }
}

impl Schema {
    fn of(types: &[&str]) -> Self {
        let value = match types {
            [only] => Value::from(*only),
            _ => types.to_vec().into(),
        };
        Self(Vec::new()).with("type", value)
    }

    fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.0.push((key.into(), value.into()));
        self
    }

    pub(crate) fn text() -> Self {
        Self::of(&["string"])
    }

    /// A list or a map is given as JSON text.
    pub(crate) fn any() -> Self {
        Self::of(&["string", "number", "boolean"])
    }

    pub(crate) fn one_of(names: &[String]) -> Self {
        if (1..=MAX_CHOICES).contains(&names.len()) {
            Self::text().with("enum", names.to_vec())
        } else {
            Self::text()
        }
    }

    pub(crate) fn object<K: Into<String>>(properties: impl IntoIterator<Item = (K, Self)>) -> Self {
        let properties: Vec<(String, Value)> =
            properties.into_iter().map(|(key, schema)| (key.into(), schema.into())).collect();
        let keys: Vec<_> = properties.iter().map(|(key, _)| key.clone()).collect();
        Self::of(&["object"])
            .with("properties", Value::Map(properties))
            .with("required", keys)
            .with("additionalProperties", false)
    }

    /// A list of keys with values, as strict mode has no object with free keys.
    pub(crate) fn pairs() -> Self {
        let value = Self::any().about("a list or a map as JSON text");
        Self::of(&["array"]).with("items", Self::object([("key", Self::text()), ("value", value)]))
    }

    pub(crate) fn about(self, description: &str) -> Self {
        self.with("description", description)
    }

    pub(crate) fn or_null(mut self) -> Self {
        if self.0.iter().any(|(key, _)| key == "enum" || key == "properties") {
            let choices = vec![Value::from(self), Self::of(&["null"]).into()];
            return Self(Vec::new()).with("anyOf", choices);
        }

        // `Schema::of` puts `type` first.
        let (_, types) = &mut self.0[0];
        match types {
            Value::List(list) => list.push("null".into()),
            only => *only = Value::List(vec![only.clone(), "null".into()]),
        }
        self
    }

    /// The schemas of an extension's keys. `total_choices` counts the values of the enums so far.
    pub(crate) fn of_fields(
        fields: &[(String, Shape)],
        total_choices: &mut usize,
    ) -> Vec<(String, Self)> {
        fields
            .iter()
            .map(|(key, shape)| (key.clone(), Self::of_shape(shape, total_choices)))
            .collect()
    }

    fn of_shape(shape: &Shape, total_choices: &mut usize) -> Self {
        match shape {
            Shape::Whole => Self::of(&["integer"]),
            Shape::Number => Self::of(&["number"]),
            Shape::Text => Self::text(),
            Shape::Flag => Self::of(&["boolean"]),
            Shape::List => Self::text().about("a list as JSON text"),
            Shape::Map => Self::text().about("a map as JSON text"),
            Shape::Fields(fields) => Self::object(Self::of_fields(fields, total_choices)),
            Shape::OneOf(values) => Self::of_choices(values, total_choices),
            Shape::Any => Self::any(),
        }
    }

    fn of_choices(values: &[Value], total_choices: &mut usize) -> Self {
        // An enum over the limits is left out. The call is still checked against the extension.
        if !(1..=MAX_CHOICES).contains(&values.len())
            || *total_choices + values.len() > MAX_TOTAL_CHOICES
        {
            return Self::any();
        }
        *total_choices += values.len();

        let names: Option<Vec<_>> =
            values.iter().map(|value| value.as_str().map(String::from)).collect();
        match names {
            Some(names) => Self::one_of(&names),
            None => Self::any().about(&format!("one of {}", Value::List(values.to_vec()))),
        }
    }
}
