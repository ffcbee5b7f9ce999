//! Describes the commands and the extensions' types, for crates that turn them into tool schemas.

use super::commands::BUILT_IN;
use super::extensions::Extensions;
use super::schema::{Schema, Type};
use crate::value::Value;

// Types may refer to each other in a cycle, or many times over. Past these limits, a type with
// fields is described as a plain `Map`.
const MAX_SHAPE_DEPTH: usize = 3;
const MAX_FIELDS: usize = 500;

/// What a value may be.
#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// A whole number.
    Whole,
    /// Any number.
    Number,
    /// A string.
    Text,
    /// True or false.
    Flag,
    /// A list of anything.
    List,
    /// A map of anything.
    Map,
    /// Anything.
    Any,
    /// One of these.
    OneOf(Vec<Value>),
    /// A map with all of these.
    Fields(Vec<(String, Shape)>),
}

/// One extension.
#[derive(Clone, Debug)]
pub struct Outline {
    /// What its commands begin with.
    pub namespace: String,
    /// Its commands. The list is empty if it allows any.
    pub commands: Vec<String>,
    /// The keys that have a type, by name.
    pub keys: Vec<(String, Shape)>,
}

/// Each built-in command, and what it is for.
pub fn commands() -> impl Iterator<Item = (&'static str, &'static str)> {
    BUILT_IN.iter().map(|command| (command.name, command.purpose))
}

/// Each extension, by namespace.
pub fn outlines(extensions: &Extensions) -> Vec<Outline> {
    extensions.iter().map(outline).collect()
}

fn outline(schema: &Schema) -> Outline {
    let commands = match &schema.commands {
        Some(commands) => commands.in_order.clone(),
        None => Vec::new(),
    };

    // The keys are sorted because the order of a hash map differs from run to run.
    let mut types: Vec<_> = schema.keys.iter().collect();
    types.sort_by_key(|(key, _)| *key);

    let mut fields_left = MAX_FIELDS;
    let mut keys = Vec::new();
    for (key, key_type) in types.into_iter().take(MAX_FIELDS) {
        keys.push((key.clone(), shape(schema, key_type, 0, &mut fields_left)));
    }
    Outline { namespace: schema.namespace.clone(), commands, keys }
}

fn shape(schema: &Schema, key_type: &Type, depth: usize, fields_left: &mut usize) -> Shape {
    match schema.resolve(key_type) {
        Some(Type::Simple { shape, .. }) => shape.clone(),
        Some(Type::OneOf { values, .. }) => Shape::OneOf(values.clone()),
        Some(Type::Fields(fields)) => {
            if depth >= MAX_SHAPE_DEPTH || fields.len() > *fields_left {
                return Shape::Map;
            }

            *fields_left -= fields.len();
            let mut shapes = Vec::new();
            for (key, field_type) in fields {
                shapes.push((key.clone(), shape(schema, field_type, depth + 1, fields_left)));
            }
            Shape::Fields(shapes)
        }
        Some(Type::Named(_)) | None => Shape::Any,
    }
}
