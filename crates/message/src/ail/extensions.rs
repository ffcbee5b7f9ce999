//! The extensions that are known.

use std::collections::BTreeMap;

use super::parse::Parser;
use super::schema::Schema;
use crate::message::{Message, check_size};
use crate::problem::{Problem, Result, locate};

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
        let mut parser = Parser::new(text, 0);
        if parser.peek() == Some(b'{') {
            return self.register(&Message::from_json(text)?);
        }
        let mut schemas = Vec::new();
        while schemas.is_empty() || parser.peek().is_some() {
            let line = parser.line();
            let Some(line) = line.filter(|_| parser.problems.is_empty()) else {
                return Err(locate(parser.problems, text).remove(0));
            };
            schemas.push(read(&line.message).map_err(|problem| problem.at(line.at).located(text))?);
        }
        schemas.into_iter().for_each(|schema| self.add(schema));
        Ok(())
    }

    /// Registers the schema in a `META` message.
    ///
    /// # Errors
    ///
    /// The message is no registration, or its schema is wrong.
    pub fn register(&mut self, message: &Message) -> Result<()> {
        read(message).map(|schema| self.add(schema))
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
        let own =
            key.split_once('.').and_then(|(namespace, key)| Some((self.get(namespace)?, key)));
        own.or_else(|| Some((self.get(command.split_once('.')?.0)?, key)))
    }
}

pub(super) fn is_registration(message: &Message) -> bool {
    message.command == "META" && message.get("schema").is_some() && message.get("ext").is_some()
}

pub(super) fn read(message: &Message) -> Result<Schema> {
    match (message.get("ext"), message.get("schema")) {
        (Some(name), Some(schema)) if message.command == "META" => Schema::new(name, schema),
        _ => Err(Problem::new(
            "bad-schema",
            "expected the registration of an extension",
            "write META:ext:GAME_V1|schema:{cmds:[MOVE]}",
        )),
    }
}
