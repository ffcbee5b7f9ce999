//! The extensions that are known.

use std::collections::BTreeMap;

use super::parse::Parser;
use super::schema::Schema;
use crate::message::{Message, check_size};
use crate::problem::{Problem, Result, fail_on_first};

/// Extension schemas, by namespace. Of two versions, the later counts.
///
/// ```
/// use tersely_message::ail::{Checker, Extensions};
///
/// let mut extensions = Extensions::new();
/// extensions.load("META:ext:GAME_V1|schema:{cmds:[HIT],keys:{damage:int},abbr:{damage:dmg}}")?;
/// let problems = Checker::new().extensions(extensions).check_text("GAME.HIT:dmg:lots");
/// assert_eq!(problems[0].code(), "wrong-type");
/// # Ok::<(), tersely_message::Problem>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Extensions(BTreeMap<String, Schema>);

impl Extensions {
    /// No extensions.
    pub fn new() -> Self {
        Self::default()
    }

    /// Registers each `META:ext:NAME|schema:{…}` of an AIL text, or one in the JSON form.
    ///
    /// # Errors
    ///
    /// The text holds anything else, or a schema is wrong. Nothing is registered then.
    pub fn load(&mut self, text: &str) -> Result<()> {
        check_size(text)?;
        let mut parser = Parser::new(text);
        if parser.peek() == Some(b'{') {
            return self.register(&Message::from_json(text)?);
        }

        // The first line is read even from an empty text, which makes that an error.
        let mut schemas = Vec::new();
        while let Some(line) = parser.line()
            && parser.problems.is_empty()
        {
            let schema = read_registration(&line.message);
            schemas.push(schema.map_err(|problem| problem.at(line.at).located(text))?);
            if parser.peek().is_none() {
                break;
            }
        }
        fail_on_first(parser.problems, text)?;

        for schema in schemas {
            self.add(schema);
        }
        Ok(())
    }

    /// Registers the schema in a `META` message.
    ///
    /// # Errors
    ///
    /// The message is no registration, or its schema is wrong.
    pub fn register(&mut self, message: &Message) -> Result<()> {
        self.add(read_registration(message)?);
        Ok(())
    }

    pub(super) fn add(&mut self, schema: Schema) {
        if self.get(&schema.namespace).is_none_or(|known| known.version <= schema.version) {
            self.0.insert(schema.namespace.clone(), schema);
        }
    }

    pub(super) fn get(&self, namespace: &str) -> Option<&Schema> {
        self.0.get(namespace)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Schema> {
        self.0.values()
    }

    /// The schema that a key falls under, and the key without its namespace.
    pub(super) fn for_key<'k>(&self, command: &str, key: &'k str) -> Option<(&Schema, &'k str)> {
        // A key like `GAME.hp` names its own extension, under any command.
        if let Some((namespace, own_key)) = key.split_once('.')
            && let Some(schema) = self.get(namespace)
        {
            return Some((schema, own_key));
        }

        let (namespace, _) = command.split_once('.')?;
        Some((self.get(namespace)?, key))
    }
}

pub(super) fn is_registration(message: &Message) -> bool {
    message.command == "META" && message.get("schema").is_some() && message.get("ext").is_some()
}

pub(super) fn read_registration(message: &Message) -> Result<Schema> {
    match (message.get("ext"), message.get("schema")) {
        (Some(name), Some(schema)) if message.command == "META" => Schema::new(name, schema),
        _ => Err(Problem::new(
            "bad-schema",
            "expected the registration of an extension",
            "write META:ext:GAME_V1|schema:{cmds:[MOVE]}",
        )),
    }
}
