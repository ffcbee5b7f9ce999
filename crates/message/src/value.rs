//! JSON values that keep their key order and the spelling of their numbers.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use foldhash::{HashSet, HashSetExt};

use crate::json;
use crate::number::{Number, split_duration};
use crate::problem::{Problem, Result, shown};

/// How deep the lists and maps of a payload may nest.
pub(crate) const MAX_DEPTH: usize = 256;

/// Up to this many fields, repeated keys are found by comparing them, which needs no hash set.
const MAX_COMPARED_KEYS: usize = 12;

/// A value in a payload. It parses from JSON and displays as JSON, exactly.
///
/// ```
/// let value: tersely_message::Value = r#"{"price": 19.90}"#.parse()?;
/// assert_eq!(value.to_string(), r#"{"price":19.90}"#);
/// # Ok::<(), tersely_message::Problem>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// A number, as it was spelled.
    Number(Number),
    /// A string.
    String(String),
    /// A list.
    List(Vec<Value>),
    /// Keys and their values, in order. Within a message, the keys differ.
    Map(Vec<(String, Value)>),
}

impl Value {
    /// The string, if it is one.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// The number, if it is one.
    pub fn as_number(&self) -> Option<&Number> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    /// The duration, if it is a string like `2.5s`, with the unit `ms`, `s`, `m`, `h` or `d`.
    pub fn as_duration(&self) -> Option<Duration> {
        let (amount, unit) = split_duration(self.as_str()?)?;
        let seconds = amount.parse::<f64>().ok()? * unit.seconds;

        // The amount is never negative, so the conversion fails only if it is too large.
        Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
    }

    /// The value under a key, if this is a map that has it.
    pub fn get(&self, key: &str) -> Option<&Self> {
        if let Self::Map(fields) = self { field(fields, key) } else { None }
    }

    /// The name and arguments, if this is the JSON form of `name(a,b)`.
    pub(crate) fn as_call(&self) -> Option<(&str, &[Self])> {
        let Self::Map(fields) = self else { return None };
        match &fields[..] {
            [(first, Self::String(name)), (second, Self::List(arguments))]
                if first == "_fn" && second == "_args" =>
            {
                Some((name, arguments))
            }
            _ => None,
        }
    }

    /// The JSON form of `name(a,b)`.
    pub(crate) fn call(name: String, arguments: Vec<Self>) -> Self {
        Self::Map(vec![("_fn".into(), Self::String(name)), ("_args".into(), Self::List(arguments))])
    }

    /// What it is, for a problem's message.
    pub(crate) fn described(&self) -> String {
        match self {
            Self::List(_) => "a list".into(),
            Self::Map(_) => "a map".into(),
            Self::String(text) => format!("the string {}", shown(text)),
            other => shown(&other.to_string()),
        }
    }
}

pub(crate) fn field<'v>(fields: &'v [(String, Value)], key: &str) -> Option<&'v Value> {
    fields.iter().find(|(name, _)| name == key).map(|(_, value)| value)
}

/// The indexes of the fields whose key an earlier field has too.
pub(crate) fn repeated_keys(fields: &[(String, Value)]) -> Vec<usize> {
    let indexes = 0..fields.len();
    if fields.len() <= MAX_COMPARED_KEYS {
        return indexes
            .filter(|&index| field(&fields[..index], &fields[index].0).is_some())
            .collect();
    }

    let mut seen = HashSet::with_capacity(fields.len());
    indexes.filter(|&index| !seen.insert(&fields[index].0)).collect()
}

pub(crate) fn duplicate_key(key: &str) -> Problem {
    Problem::new(
        "duplicate-key",
        format!("the key {} is given twice", shown(key)),
        "keep one, or give it a list",
    )
}

pub(crate) fn too_deep() -> Problem {
    Problem::new(
        "limit",
        format!("values nest deeper than the limit of {MAX_DEPTH}"),
        "flatten the data",
    )
}

/// Checks that keys differ and nesting is within the limit, in fields that stand at `depth`.
pub(crate) fn check_fields(fields: &[(String, Value)], depth: usize) -> Result<()> {
    if let Some(&index) = repeated_keys(fields).first() {
        return Err(duplicate_key(&fields[index].0));
    }

    for (_, value) in fields {
        check_value(value, depth)?;
    }
    Ok(())
}

fn check_value(value: &Value, depth: usize) -> Result<()> {
    match value {
        Value::List(_) | Value::Map(_) if depth == MAX_DEPTH => Err(too_deep()),
        Value::List(items) => items.iter().try_for_each(|item| check_value(item, depth + 1)),
        Value::Map(fields) => check_fields(fields, depth + 1),
        _ => Ok(()),
    }
}

impl FromStr for Value {
    type Err = Problem;

    fn from_str(json: &str) -> Result<Self> {
        json::read(json)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = String::new();
        json::write(&mut out, self);
        f.write_str(&out)
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(text)
    }
}

impl<T: Into<Self>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}

macro_rules! from_integers {
    ($($integer:ty)*) => {$(
        impl From<$integer> for Value {
            fn from(integer: $integer) -> Self {
                Self::Number(Number(integer.to_string()))
            }
        }
    )*};
}

from_integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

/// Fails for NaN and the infinities.
impl TryFrom<f64> for Value {
    type Error = Problem;

    fn try_from(float: f64) -> Result<Self> {
        // `Debug` keeps the `.0` of a whole float and uses exponents. `Display` does neither.
        let Some(number) = Number::parse(&format!("{float:?}")) else {
            let message = format!("{float} is not a JSON number");
            return Err(Problem::new("bad-message", message, "use null or a string"));
        };
        Ok(Self::Number(number))
    }
}
