//! Says once that all values of a key are Decimals, dates or UUIDs, so that each can stand in its plain form.

use std::collections::BTreeMap;
use std::fmt;

use tersely_pack::internal::{inner, is_number, quoted};

use super::parse::Node;

const UTC: &str = ", tzinfo=datetime.timezone.utc";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type {
    Decimal,
    Datetime,
    Date,
    Uuid,
}

const NAMES: [(&str, Type); 4] = [
    ("Decimal", Type::Decimal),
    ("datetime", Type::Datetime),
    ("date", Type::Date),
    ("UUID", Type::Uuid),
];

impl Type {
    /// The JSON for a repr, if writing that gives the repr back.
    pub(super) fn read(self, repr: &str) -> Option<String> {
        let json = match self {
            Self::Decimal => {
                between(repr, "Decimal('", "')").filter(|number| is_number(number))?.into()
            }
            Self::Uuid => quoted(between(repr, "UUID('", "')")?),
            Self::Date => quoted(&iso(between(repr, "datetime.date(", ")")?)?),
            Self::Datetime => {
                let arguments = between(repr, "datetime.datetime(", ")")?;
                match arguments.strip_suffix(UTC) {
                    Some(arguments) => quoted(&(iso(arguments)? + "Z")),
                    None => quoted(&iso(arguments)?),
                }
            }
        };

        if self.write(&json)? == repr { Some(json) } else { None }
    }

    pub(super) fn write(self, json: &str) -> Option<String> {
        Some(match self {
            Self::Decimal => format!("Decimal('{json}')"),
            Self::Uuid => format!("UUID('{}')", inner(json)?),
            Self::Date => format!("datetime.date({})", arguments(inner(json)?)?),
            Self::Datetime => {
                let time = inner(json)?;
                let zone = if time.ends_with('Z') { UTC } else { "" };
                format!("datetime.datetime({}{zone})", arguments(time.trim_end_matches('Z'))?)
            }
        })
    }
}

fn between<'t>(text: &'t str, start: &str, end: &str) -> Option<&'t str> {
    text.strip_prefix(start)?.strip_suffix(end)
}

/// `2026, 1, 2, 9, 30` as `2026-01-02T09:30`.
fn iso(arguments: &str) -> Option<String> {
    const FIELDS: [(&str, usize); 7] =
        [("", 4), ("-", 2), ("-", 2), ("T", 2), (":", 2), (":", 2), (".", 6)];
    let mut iso = String::new();
    for (index, number) in arguments.split(", ").enumerate() {
        let (before, width) = FIELDS.get(index)?;
        iso += &format!("{before}{:0width$}", number.parse::<u32>().ok()?);
    }
    Some(iso)
}

/// The inverse of [`iso`].
fn arguments(iso: &str) -> Option<String> {
    let mut numbers = Vec::new();
    for field in iso.split(['-', 'T', ':', '.']) {
        numbers.push(field.parse::<u32>().ok()?.to_string());
    }
    Some(numbers.join(", "))
}

/// The keys whose values all have one type, or are None. The items of a list count under the list's key.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Types(BTreeMap<String, Type>);

impl Types {
    pub(super) fn of(node: &Node) -> Self {
        let mut found = BTreeMap::new();
        gather(node, "", &mut found);

        let mut types = BTreeMap::new();
        for (key, key_type) in found {
            // The key stands unquoted in the directive's line, so it must be one word.
            if let Some(key_type) = key_type
                && !key.is_empty()
                && key.chars().all(|c| c.is_alphanumeric() || c == '_')
            {
                types.insert(key.to_owned(), key_type);
            }
        }
        Self(types)
    }

    pub(super) fn get(&self, key: &str) -> Option<Type> {
        self.0.get(key).copied()
    }

    /// Reads clauses such as `, price is Decimal, id is UUID`.
    pub(super) fn parse(words: &str) -> Option<Self> {
        let mut types = BTreeMap::new();
        if words.is_empty() {
            return Some(Self(types));
        }

        for clause in words.strip_prefix(", ")?.split(", ") {
            let (key, name) = clause.split_once(" is ")?;
            let (_, key_type) = NAMES.iter().find(|(known, _)| *known == name)?;
            types.insert(key.to_owned(), *key_type);
        }
        Some(Self(types))
    }
}

impl fmt::Display for Types {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (key, key_type) in &self.0 {
            let (name, _) = NAMES.iter().find(|(_, known)| known == key_type).ok_or(fmt::Error)?;
            write!(f, ", {key} is {name}")?;
        }
        Ok(())
    }
}

/// A key whose values differ in type gets None.
fn gather<'n>(node: &'n Node, key: &'n str, found: &mut BTreeMap<&'n str, Option<Type>>) {
    match node {
        // Python's `None` fits any type.
        Node::Literal("null") => {}
        Node::Literal(_) | Node::Text(_) => note(found, key, None),
        Node::Repr(repr) => note(found, key, type_of(repr)),
        Node::List(items) => {
            for item in items {
                gather(item, key, found);
            }
        }
        Node::Object(members) => {
            for (key, value) in members {
                gather(value, key, found);
            }
        }
    }
}

fn note<'n>(found: &mut BTreeMap<&'n str, Option<Type>>, key: &'n str, value_type: Option<Type>) {
    let so_far = found.entry(key).or_insert(value_type);
    if *so_far != value_type {
        *so_far = None;
    }
}

fn type_of(repr: &str) -> Option<Type> {
    NAMES.iter().map(|(_, known)| *known).find(|known| known.read(repr).is_some())
}
