//! The schema of one extension: its commands, and the types of its keys.

use foldhash::{HashMap, HashSet};

use super::commands::RESERVED_NAMESPACES;
use super::outline::Shape;
use super::write::encode_value;
use crate::builder::is_upper_word;
use crate::number::{Number, is_digits};
use crate::problem::{Problem, Result, listed, shown};
use crate::value::Value;

const SCHEMA_HINT: &str =
    "a registration looks like META:ext:GAME_V1|schema:{cmds:[MOVE],keys:{hp:int}}";
const TYPE_HINT: &str = "a type is int, float, str, bool, list, map, any, a list of allowed values, a map of fields, or a name from `types` or `enums`";

const SECTIONS: [&str; 5] = ["cmds", "keys", "abbr", "types", "enums"];

/// How many type names are followed to find a type. The limit also ends cycles.
const MAX_ALIAS_DEPTH: usize = 16;

#[derive(Clone, Debug)]
pub(super) struct Schema {
    pub(super) name: String,
    pub(super) namespace: String,
    pub(super) version: u64,
    /// `None` in a schema of types alone, which allows any command.
    pub(super) commands: Option<Choices>,
    /// The type of each key, by the key's long form.
    pub(super) keys: HashMap<String, Type>,
    /// The named types and enums.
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
    /// A built-in type such as `int`.
    Simple { shape: Shape, description: &'static str, accepts: fn(&Value) -> bool },
    /// A list of allowed values.
    OneOf { choices: Choices, values: Vec<Value> },
    /// A map that must have these fields.
    Fields(Vec<(String, Type)>),
    /// The name of a type in `types` or `enums`.
    Named(String),
}

fn bad_schema(message: String, hint: &str) -> Problem {
    Problem::new("bad-schema", message, hint)
}

pub(super) fn check_namespace(namespace: &str) -> Result<()> {
    if RESERVED_NAMESPACES.contains(&namespace) {
        let message = format!("the namespace `{namespace}` is reserved");
        let hint = "choose another than SYS, CORE, DBG and SEC";
        return Err(Problem::new("reserved-namespace", message, hint));
    }
    Ok(())
}

impl Schema {
    pub(super) fn new(name: &Value, source: &Value) -> Result<Self> {
        let (name, namespace, version) = read_name(name)?;
        check_sections(source)?;

        let mut schema = Self {
            name: name.into(),
            namespace: namespace.into(),
            version,
            commands: read_commands(source)?,
            keys: HashMap::default(),
            types: HashMap::default(),
            long_forms: HashMap::default(),
            source: source.clone(),
        };

        // Abbreviations come first, because keys are stored under their long forms.
        schema.read_abbreviations(section(source, "abbr")?)?;
        schema.read_types(source)?;
        Ok(schema)
    }

    fn read_abbreviations(&mut self, pairs: &[(String, Value)]) -> Result<()> {
        for (long, value) in pairs {
            if let Some(short) = value.as_str()
                && !self.long_forms.contains_key(short)
            {
                self.long_forms.insert(short.into(), long.clone());
                continue;
            }

            let message =
                format!("{} can't be the short form of {}", value.described(), shown(long));
            let hint = "`abbr` gives each long key a short form of its own, as in {position:pos}";
            return Err(bad_schema(message, hint));
        }
        Ok(())
    }

    fn read_types(&mut self, source: &Value) -> Result<()> {
        for (name, values) in section(source, "enums")? {
            if !matches!(values, Value::List(_)) {
                let message = format!("the enum {} is not a list", shown(name));
                return Err(bad_schema(message, "write enums:{state:[open,closed]}"));
            }

            // An enum is a named type, and also the type of the key that has its name.
            self.types.insert(name.clone(), Type::new(values)?);
            self.keys.insert(self.long_form(name).into(), Type::Named(name.clone()));
        }

        let types = section(source, "types")?;
        for (name, definition) in types {
            self.types.insert(name.clone(), Type::new(definition)?);
        }

        let keys = section(source, "keys")?;
        for (key, definition) in keys {
            self.keys.insert(self.long_form(key).into(), Type::new(definition)?);
        }

        // Names are checked last, since a type may name a later one. They are checked in the order
        // of the source, so that the error doesn't depend on the order of a hash map.
        for (_, definition) in types.iter().chain(keys) {
            self.check_names(&Type::new(definition)?)?;
        }
        Ok(())
    }

    /// Checks that each type name within a type resolves.
    fn check_names(&self, wanted: &Type) -> Result<()> {
        match wanted {
            Type::Fields(fields) => {
                fields.iter().try_for_each(|(_, inner)| self.check_names(inner))
            }
            Type::Named(name) if self.resolve(wanted).is_none() => {
                Err(bad_schema(format!("{} does not lead to a type", shown(name)), TYPE_HINT))
            }
            _ => Ok(()),
        }
    }

    /// Follows names to a type that is not a name. `None` for an unknown name or a cycle.
    pub(super) fn resolve<'t>(&'t self, wanted: &'t Type) -> Option<&'t Type> {
        let mut current = wanted;
        for _ in 0..MAX_ALIAS_DEPTH {
            let Type::Named(name) = current else { return Some(current) };
            current = self.types.get(name)?;
        }
        None
    }

    pub(super) fn long_form<'k>(&'k self, key: &'k str) -> &'k str {
        self.long_forms.get(key).map_or(key, String::as_str)
    }

    /// The ways in which a value breaks the type of its key. A key with no type takes any value.
    pub(super) fn check_field(&self, key: &str, value: &Value) -> Vec<Problem> {
        let key = self.long_form(key);
        let mut problems = Vec::new();
        if let Some(wanted) = self.keys.get(key) {
            self.check_value(wanted, value, key, &mut problems);
        }
        problems
    }

    fn check_value(&self, wanted: &Type, value: &Value, path: &str, problems: &mut Vec<Problem>) {
        match self.resolve(wanted) {
            Some(Type::Simple { description, accepts, .. }) if !accepts(value) => {
                problems.push(self.wrong_type(description, value, path));
            }
            Some(Type::OneOf { choices, .. }) if !choices.set.contains(&encode_value(value)) => {
                let message = mismatch("an allowed value", value, path);
                let hint = format!("use one of {}", listed(choices.in_order.iter()));
                problems.push(Problem::new("not-allowed", message, hint));
            }
            Some(Type::Fields(fields)) => match value {
                Value::Map(given) => self.check_map(fields, given, path, problems),
                _ => problems.push(self.wrong_type("a map", value, path)),
            },
            _ => {}
        }
    }

    fn wrong_type(&self, expected: &str, value: &Value, path: &str) -> Problem {
        let hint = format!("the schema of {} says so", self.name);
        Problem::new("wrong-type", mismatch(expected, value, path), hint)
    }

    fn check_map(
        &self,
        fields: &[(String, Type)],
        given: &[(String, Value)],
        path: &str,
        problems: &mut Vec<Problem>,
    ) {
        let mut unread: HashMap<&str, &Value> =
            given.iter().map(|(key, value)| (self.long_form(key), value)).collect();

        for (key, wanted) in fields {
            if let Some(value) = unread.remove(self.long_form(key)) {
                self.check_value(wanted, value, &format!("{path}.{key}"), problems);
            } else {
                let message = format!("{} lacks the field {}", shown(path), shown(key));
                problems.push(Problem::new("missing-field", message, fields_hint(fields)));
            }
        }

        for (key, _) in given {
            if unread.contains_key(self.long_form(key)) {
                let message = format!("the type of {} has no field {}", shown(path), shown(key));
                problems
                    .push(Problem::new("unknown-field", message, fields_hint(fields)).warning());
            }
        }
    }
}

fn mismatch(expected: &str, value: &Value, path: &str) -> String {
    format!("expected {expected} as {}, found {}", shown(path), value.described())
}

fn fields_hint(fields: &[(String, Type)]) -> String {
    format!("its fields are {}", listed(fields.iter().map(|(key, _)| key)))
}

/// The name of an extension, its namespace and its version: `GAME_V2` is `GAME` at version 2.
fn read_name(value: &Value) -> Result<(&str, &str, u64)> {
    if let Some(name) = value.as_str()
        && let Some((namespace, version)) = split_version(name)
        && is_upper_word(namespace)
        && (2..=16).contains(&namespace.len())
    {
        check_namespace(namespace)?;
        return Ok((name, namespace, version));
    }

    let message = format!("expected an extension's name, found {}", value.described());
    let hint = "it is 2 to 16 characters in upper snake case, and perhaps a version: WEB_UI_V2";
    Err(bad_schema(message, hint))
}

/// Splits off the version, which defaults to 1. `None` if its number is too large.
fn split_version(name: &str) -> Option<(&str, u64)> {
    match name.rsplit_once("_V") {
        Some((namespace, digits)) if is_digits(digits) => Some((namespace, digits.parse().ok()?)),
        _ => Some((name, 1)),
    }
}

fn check_sections(source: &Value) -> Result<()> {
    let Value::Map(sections) = source else {
        let message = format!("expected a map as `schema`, found {}", source.described());
        return Err(bad_schema(message, SCHEMA_HINT));
    };

    for (name, _) in sections {
        if !SECTIONS.contains(&name.as_str()) {
            let message = format!("a schema has no part {}", shown(name));
            return Err(bad_schema(message, "its parts are cmds, keys, abbr, types and enums"));
        }
    }
    Ok(())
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

/// The fields of a section of a schema. An absent section has none.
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
        match definition {
            Value::String(name) => Ok(Self::named(name)),
            Value::List(values) => {
                let choices = Choices::new(values.iter().map(encode_value));
                Ok(Self::OneOf { choices, values: values.clone() })
            }
            Value::Map(definitions) => {
                let mut fields = Vec::new();
                for (key, inner) in definitions {
                    fields.push((key.clone(), Self::new(inner)?));
                }
                Ok(Self::Fields(fields))
            }
            other => {
                let message = format!("expected a type, found {}", other.described());
                Err(bad_schema(message, TYPE_HINT))
            }
        }
    }

    fn named(name: &str) -> Self {
        match name {
            "int" => Self::simple(Shape::Whole, "a whole number", |value| {
                value.as_number().is_some_and(Number::is_whole)
            }),
            "float" => Self::simple(Shape::Number, "a number", |value| value.as_number().is_some()),
            "str" => Self::simple(Shape::Text, "a string", |value| value.as_str().is_some()),
            "bool" => Self::simple(Shape::Flag, "T or F", |value| matches!(value, Value::Bool(_))),
            "list" => Self::simple(Shape::List, "a list", |value| matches!(value, Value::List(_))),
            "map" => Self::simple(Shape::Map, "a map", |value| matches!(value, Value::Map(_))),
            "any" => Self::simple(Shape::Any, "any value", |_| true),
            // The public specification writes `list_3d` without defining it.
            _ if is_dimensioned_list(name) => Self::named("list"),
            _ => Self::Named(name.into()),
        }
    }

    fn simple(shape: Shape, description: &'static str, accepts: fn(&Value) -> bool) -> Self {
        Self::Simple { shape, description, accepts }
    }
}

fn is_dimensioned_list(name: &str) -> bool {
    name.strip_prefix("list_").and_then(|size| size.strip_suffix('d')).is_some_and(is_digits)
}
