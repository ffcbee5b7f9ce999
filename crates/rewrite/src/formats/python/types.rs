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
        let within = |start: &str, end: &str| repr.strip_prefix(start)?.strip_suffix(end);
        let json = match self {
            Self::Decimal => within("Decimal('", "')").filter(|number| is_number(number))?.into(),
            Self::Uuid => quoted(within("UUID('", "')")?),
            Self::Date => quoted(&iso(within("datetime.date(", ")")?)?),
            Self::Datetime => {
                let arguments = within("datetime.datetime(", ")")?;
                match arguments.strip_suffix(UTC) {
                    Some(arguments) => quoted(&(iso(arguments)? + "Z")),
                    None => quoted(&iso(arguments)?),
                }
            }
        };
        (self.write(&json)? == repr).then_some(json)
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

fn arguments(iso: &str) -> Option<String> {
    let numbers =
        iso.split(['-', 'T', ':', '.']).map(|number| Some(number.parse::<u32>().ok()?.to_string()));
    Some(numbers.collect::<Option<Vec<_>>>()?.join(", "))
}

/// The keys whose values all have one type, or are None. The items of a list count under the list's key.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Types(BTreeMap<String, Type>);

impl Types {
    pub(super) fn of(node: &Node) -> Self {
        let mut found = BTreeMap::new();
        gather(node, "", &mut found);

        let is_word =
            |key: &str| !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || c == '_');
        let typed = found.into_iter().filter_map(|(key, own)| Some((key, own?)));
        Self(
            typed.filter(|(key, _)| is_word(key)).map(|(key, own)| (key.to_owned(), own)).collect(),
        )
    }

    pub(super) fn get(&self, key: &str) -> Option<Type> {
        self.0.get(key).copied()
    }

    pub(super) fn parse(words: &str) -> Option<Self> {
        let mut clauses = words.split(", ");
        clauses.next().filter(|before| before.is_empty())?;

        let clause = |clause: &str| {
            let (key, name) = clause.split_once(" is ")?;
            Some((key.to_owned(), NAMES.iter().find(|(own, _)| *own == name)?.1))
        };
        clauses.map(clause).collect::<Option<_>>().map(Self)
    }
}

impl fmt::Display for Types {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (key, own) in &self.0 {
            write!(
                f,
                ", {key} is {}",
                NAMES.iter().find(|(_, other)| other == own).ok_or(fmt::Error)?.0
            )?;
        }
        Ok(())
    }
}

/// A key whose values differ in type gets None.
fn gather<'n>(node: &'n Node, key: &'n str, found: &mut BTreeMap<&'n str, Option<Type>>) {
    let own = match node {
        Node::Literal("null") => return,
        Node::List(items) => return items.iter().for_each(|item| gather(item, key, found)),
        Node::Object(members) => {
            return members.iter().for_each(|(key, value)| gather(value, key, found));
        }
        Node::Repr(repr) => NAMES.iter().map(|(_, own)| *own).find(|own| own.read(repr).is_some()),
        Node::Literal(_) | Node::Text(_) => None,
    };
    let so_far = found.entry(key).or_insert(own);
    if *so_far != own {
        *so_far = None;
    }
}
