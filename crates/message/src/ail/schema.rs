//! The schema of one extension: its commands, and the types of its keys.

use foldhash::{HashMap, HashSet};

use super::commands::RESERVED_NAMESPACES;
use super::outline::Shape;
use super::write::spelled;
use crate::builder::is_upper_word;
use crate::problem::{Problem, Result, listed, shown};
use crate::value::{Value, is_digits};

const SCHEMA_HINT: &str =
    "a registration looks like META:ext:GAME_V1|schema:{cmds:[MOVE],keys:{hp:int}}";
const TYPE_HINT: &str = "a type is int, float, str, bool, list, map, any, a list of allowed values, a map of fields, or a name from `types` or `enums`";

/// A type may be another's name only this many times over, which also ends cycles.
const MOST_ALIASES: usize = 16;

#[derive(Clone, Debug)]
pub(super) struct Schema {
    pub(super) name: String,
    pub(super) namespace: String,
    pub(super) version: u64,
    /// `None` in a schema of types alone, which allows any command.
    pub(super) commands: Option<Choices>,
    /// By the long form of each key.
    pub(super) keys: HashMap<String, Type>,
    types: HashMap<String, Type>,
    /// From the short form of a key to the long.
    long_forms: HashMap<String, String>,
    /// As it was registered.
    pub(super) source: Value,
}

/// Allowed values, as AIL.
#[derive(Clone, Debug)]
pub(super) struct Choices {
    pub(super) in_order: Vec<String>,
    pub(super) set: HashSet<String>,
}

#[derive(Clone, Debug)]
pub(super) enum Type {
    Simple(Shape, &'static str, fn(&Value) -> bool),
    OneOf(Choices, Vec<Value>),
    Fields(Vec<(String, Type)>),
    Named(String),
}

fn bad_schema(message: String, hint: &str) -> Problem {
    Problem::new("bad-schema", message, hint)
}

pub(super) fn reserved_namespace(namespace: &str) -> Option<Problem> {
    RESERVED_NAMESPACES.contains(&namespace).then(|| {
        Problem::new(
            "reserved-namespace",
            format!("the namespace `{namespace}` is reserved"),
            "choose another than SYS, CORE, DBG and SEC",
        )
    })
}

impl Schema {
    pub(super) fn new(name: &Value, source: &Value) -> Result<Self> {
        let (name, namespace, version) = read_name(name)?;
        let Value::Map(sections) = source else {
            return Err(bad_schema(
                format!("expected a map as `schema`, found {}", source.described()),
                SCHEMA_HINT,
            ));
        };
        if let Some((other, _)) = sections.iter().find(|section| {
            !matches!(section.0.as_str(), "cmds" | "keys" | "abbr" | "types" | "enums")
        }) {
            return Err(bad_schema(
                format!("a schema has no part {}", shown(other)),
                "its parts are cmds, keys, abbr, types and enums",
            ));
        }
        let (keys, types, long_forms) = Default::default();
        let commands = read_commands(source)?;
        let mut schema = Self {
            name,
            namespace,
            version,
            commands,
            keys,
            types,
            long_forms,
            source: source.clone(),
        };
        schema.read_abbreviations(section(source, "abbr")?)?;
        schema.read_types(source)?;
        Ok(schema)
    }

    fn read_abbreviations(&mut self, pairs: &[(String, Value)]) -> Result<()> {
        let hint = "`abbr` gives each long key a short form of its own, as in {position:pos}";
        for (long, short) in pairs {
            let is_new = short
                .as_str()
                .is_some_and(|short| self.long_forms.insert(short.into(), long.clone()).is_none());
            if !is_new {
                return Err(bad_schema(
                    format!("{} can't be the short form of {}", short.described(), shown(long)),
                    hint,
                ));
            }
        }
        Ok(())
    }

    fn read_types(&mut self, source: &Value) -> Result<()> {
        for (name, values) in section(source, "enums")? {
            let Value::List(_) = values else {
                return Err(bad_schema(
                    format!("the enum {} is not a list", shown(name)),
                    "write enums:{state:[open,closed]}",
                ));
            };
            self.types.insert(name.clone(), Type::new(values)?);
            self.keys.insert(self.long_form(name).into(), Type::Named(name.clone()));
        }
        for (name, definition) in section(source, "types")? {
            self.types.insert(name.clone(), Type::new(definition)?);
        }
        for (key, definition) in section(source, "keys")? {
            self.keys.insert(self.long_form(key).into(), Type::new(definition)?);
        }
        let defined = section(source, "types")?.iter().chain(section(source, "keys")?);
        defined
            .into_iter()
            .try_for_each(|(_, definition)| self.check_names(&Type::new(definition)?))
    }

    fn check_names(&self, wanted: &Type) -> Result<()> {
        match wanted {
            Type::Fields(fields) => {
                fields.iter().try_for_each(|(_, inner)| self.check_names(inner))
            }
            Type::Named(name) if self.resolved(wanted).is_none() => {
                Err(bad_schema(format!("{} does not lead to a type", shown(name)), TYPE_HINT))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn resolved<'t>(&'t self, wanted: &'t Type) -> Option<&'t Type> {
        let next = |current: &&'t Type| {
            if let Type::Named(name) = current { self.types.get(name) } else { None }
        };
        std::iter::successors(Some(wanted), next)
            .take(MOST_ALIASES)
            .find(|found| !matches!(found, Type::Named(_)))
    }

    pub(super) fn long_form<'k>(&'k self, key: &'k str) -> &'k str {
        self.long_forms.get(key).map_or(key, String::as_str)
    }

    /// Reports where a value breaks the type of its key. A key with no type takes any value.
    pub(super) fn check_field(&self, key: &str, value: &Value, report: &mut dyn FnMut(Problem)) {
        if let Some(wanted) = self.keys.get(self.long_form(key)) {
            self.check_value(wanted, value, self.long_form(key), report);
        }
    }

    fn check_value(
        &self,
        wanted: &Type,
        value: &Value,
        path: &str,
        report: &mut dyn FnMut(Problem),
    ) {
        let wrong = |code, expected: &str, hint: String| {
            Problem::new(
                code,
                format!("expected {expected} as {}, found {}", shown(path), value.described()),
                hint,
            )
        };
        let see_schema = || format!("the schema of {} says so", self.name);
        match (self.resolved(wanted), value) {
            (Some(Type::Simple(_, what, fits)), _) if !fits(value) => {
                report(wrong("wrong-type", what, see_schema()));
            }
            (Some(Type::OneOf(choices, _)), _) if !choices.set.contains(&spelled(value)) => {
                report(wrong(
                    "not-allowed",
                    "an allowed value",
                    format!("use one of {}", listed(choices.in_order.iter())),
                ));
            }
            (Some(Type::Fields(fields)), Value::Map(given)) => {
                self.check_map(fields, given, path, report);
            }
            (Some(Type::Fields(_)), _) => report(wrong("wrong-type", "a map", see_schema())),
            _ => {}
        }
    }

    fn check_map(
        &self,
        fields: &[(String, Type)],
        given: &[(String, Value)],
        path: &str,
        report: &mut dyn FnMut(Problem),
    ) {
        let hint = || format!("its fields are {}", listed(fields.iter().map(|field| &field.0)));
        let mut unread: HashMap<&str, &Value> =
            given.iter().map(|(key, value)| (self.long_form(key), value)).collect();
        for (key, wanted) in fields {
            match unread.remove(self.long_form(key)) {
                Some(value) => self.check_value(wanted, value, &format!("{path}.{key}"), report),
                None => report(Problem::new(
                    "missing-field",
                    format!("{} lacks the field {}", shown(path), shown(key)),
                    hint(),
                )),
            }
        }
        for (key, _) in given.iter().filter(|(key, _)| unread.contains_key(self.long_form(key))) {
            report(
                Problem::new(
                    "unknown-field",
                    format!("the type of {} has no field {}", shown(path), shown(key)),
                    hint(),
                )
                .warning(),
            );
        }
    }
}

/// `GAME_V2` is the namespace `GAME` at version 2.
fn read_name(name: &Value) -> Result<(String, String, u64)> {
    let text = name.as_str().unwrap_or_default();
    let versioned = text.rsplit_once("_V").filter(|(_, digits)| is_digits(digits));
    let (namespace, version) =
        versioned.map_or((text, Some(1)), |(namespace, digits)| (namespace, digits.parse().ok()));
    let Some(version) =
        version.filter(|_| is_upper_word(namespace) && (2..=16).contains(&namespace.len()))
    else {
        let hint = "it is 2 to 16 characters in upper snake case, and perhaps a version: WEB_UI_V2";
        return Err(bad_schema(
            format!("expected an extension's name, found {}", name.described()),
            hint,
        ));
    };
    reserved_namespace(namespace).map_or(Ok((text.into(), namespace.into(), version)), Err)
}

fn read_commands(source: &Value) -> Result<Option<Choices>> {
    match source.get("cmds") {
        Some(Value::List(names))
            if names.iter().all(|name| name.as_str().is_some_and(is_upper_word)) =>
        {
            Ok(Some(Choices::new(names.iter().filter_map(Value::as_str).map(String::from))))
        }
        // The public specification registers types and enums without commands.
        None if source.get("types").or(source.get("enums")).is_some() => Ok(None),
        _ => Err(bad_schema("`cmds` must list the commands, in upper case".into(), SCHEMA_HINT)),
    }
}

fn section<'v>(source: &'v Value, name: &str) -> Result<&'v [(String, Value)]> {
    match source.get(name) {
        Some(Value::Map(fields)) => Ok(fields),
        Some(other) => Err(bad_schema(
            format!("expected a map as `{name}`, found {}", other.described()),
            SCHEMA_HINT,
        )),
        None => Ok(&[]),
    }
}

impl Choices {
    fn new(values: impl Iterator<Item = String>) -> Self {
        let in_order: Vec<String> = values.collect();
        Self { set: in_order.iter().cloned().collect(), in_order }
    }
}

impl Type {
    fn new(definition: &Value) -> Result<Self> {
        Ok(match definition {
            Value::List(values) => {
                Self::OneOf(Choices::new(values.iter().map(spelled)), values.clone())
            }
            Value::Map(fields) => Self::Fields(
                fields
                    .iter()
                    .map(|(key, inner)| Ok((key.clone(), Self::new(inner)?)))
                    .collect::<Result<_>>()?,
            ),
            Value::String(name) => Self::named(name),
            other => {
                return Err(bad_schema(
                    format!("expected a type, found {}", other.described()),
                    TYPE_HINT,
                ));
            }
        })
    }

    fn named(name: &str) -> Self {
        // The public specification writes `list_3d` without defining it.
        let is_dimensioned = name
            .strip_prefix("list_")
            .and_then(|size| size.strip_suffix('d'))
            .is_some_and(is_digits);
        match if is_dimensioned { "list" } else { name } {
            "int" => Self::Simple(Shape::Whole, "a whole number", |value| {
                value.as_number().is_some_and(|number| number.is_whole())
            }),
            "float" => Self::Simple(Shape::Number, "a number", |value| value.as_number().is_some()),
            "str" => Self::Simple(Shape::Text, "a string", |value| value.as_str().is_some()),
            "bool" => Self::Simple(Shape::Flag, "T or F", |value| matches!(value, Value::Bool(_))),
            "list" => Self::Simple(Shape::List, "a list", |value| matches!(value, Value::List(_))),
            "map" => Self::Simple(Shape::Map, "a map", |value| matches!(value, Value::Map(_))),
            "any" => Self::Simple(Shape::Any, "any value", |_| true),
            _ => Self::Named(name.into()),
        }
    }
}
