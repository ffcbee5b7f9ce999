//! Writes the definitions of the tools, in each provider's form.

use tersely_message::Value;
use tersely_message::internal::{Outline, commands};
use tersely_pack::internal::Blank;

use super::schema::{Schema, map};
use super::{Kind, Provider, Tools};
use crate::error::{Error, Result};

pub(crate) const MAX_TOOLS: usize = 128;

impl Tools {
    /// The JSON list for a request's `tools`.
    ///
    /// # Errors
    ///
    /// There are more than the 128 that providers take.
    pub fn definitions(&self, provider: Provider) -> Result<String> {
        if self.all.len() > MAX_TOOLS {
            return Err(Error::new(
                format!("{} tools are more than the limit of {MAX_TOOLS}", self.all.len()),
                "use fewer extensions, or a smaller codebook",
            ));
        }

        let mut definitions = Vec::new();
        for tool in &self.all {
            let schema = self.schema(&tool.kind);
            definitions.push(definition(provider, &tool.name, &description(&tool.kind), schema));
        }
        Ok(Value::List(definitions).to_string())
    }

    fn schema(&self, kind: &Kind) -> Schema {
        match kind {
            Kind::Note => self.note_schema(),
            Kind::Command => self.command_schema(),
            Kind::Extension(outline) => self.extension_schema(outline),
            Kind::Template(template) => self.template_schema(template),
        }
    }

    fn note_schema(&self) -> Schema {
        let mut properties = vec![
            ("to", self.receiver_schema()),
            ("text", Schema::text().about("terse fragments, one fact each; keep every id")),
            ("status", optional_text("a state word, such as done or blocked")),
            ("refs", optional_text("the ids that it is about")),
        ];
        // A reply takes these from the message that it answers.
        if !self.is_for_replies {
            properties.push(("topic", Schema::text()));
            properties.push(("reply_to", optional_text("the id of the message that it answers")));
            properties.push(("thread", Schema::text().or_null()));
        }
        Schema::object(properties)
    }

    fn command_schema(&self) -> Schema {
        let names: Vec<_> = commands().map(|(name, _)| name.to_owned()).collect();
        Schema::object([
            ("to", self.receiver_schema()),
            ("command", Schema::one_of(&names)),
            ("fields", Schema::pairs()),
            ("body", body_schema()),
        ])
    }

    fn extension_schema(&self, outline: &Outline) -> Schema {
        let mut properties =
            vec![("to", self.receiver_schema()), ("command", Schema::one_of(&outline.commands))];

        if !outline.keys.is_empty() {
            // Strict mode requires every property, so null is how a model leaves a field out.
            let fields = Schema::of_fields(&outline.keys, &mut 0);
            let optional_fields = fields.into_iter().map(|(key, schema)| (key, schema.or_null()));
            properties.push(("fields", Schema::object(optional_fields)));
        }

        properties.push(("other_fields", Schema::pairs()));
        properties.push(("body", body_schema()));
        Schema::object(properties)
    }

    fn template_schema(&self, template: &Blank) -> Schema {
        let values = template.params.iter().map(|(name, _)| (name, Schema::any().or_null()));
        Schema::object([("to", self.receiver_schema()), ("values", Schema::object(values))])
    }

    fn receiver_schema(&self) -> Schema {
        if self.is_for_replies {
            optional_text("null answers who asked; or names with commas")
        } else {
            Schema::text().about("names with commas, * for all, or <group> for any one member")
        }
    }
}

fn body_schema() -> Schema {
    optional_text("longer text, if any")
}

fn optional_text(description: &str) -> Schema {
    Schema::text().about(description).or_null()
}

fn description(kind: &Kind) -> String {
    match kind {
        Kind::Note => "Send other agents a note in words.".into(),
        Kind::Command => "Send other agents a command with its data: DO a task and DONE or FAIL, \
                          REQ or GET and RES, ACK or NAK, EVT for an event."
            .into(),
        Kind::Extension(Outline { namespace, .. }) => format!(
            "Send other agents a command of the extension {namespace}. Null leaves a field out."
        ),
        Kind::Template(Blank { example, .. }) => format!(
            "Send {example:.800}. A value fills its <name> or replaces the one shown, and null \
             leaves it. Give a list or a map as JSON text."
        ),
    }
}

/// The definition of a tool of ours, whose schema is valid in strict mode.
pub(crate) fn definition(
    provider: Provider,
    name: &str,
    description: &str,
    schema: Schema,
) -> Value {
    definition_with(provider, name, description, schema.into(), true)
}

pub(crate) fn definition_with(
    provider: Provider,
    name: &str,
    description: &str,
    schema: Value,
    is_strict: bool,
) -> Value {
    match provider {
        Provider::OpenAi => {
            let function = map([
                ("name", name.into()),
                ("description", description.into()),
                ("parameters", schema),
                ("strict", is_strict.into()),
            ]);
            map([("type", "function".into()), ("function", function)])
        }
        Provider::OpenAiResponses => map([
            ("type", "function".into()),
            ("name", name.into()),
            ("description", description.into()),
            ("parameters", schema),
            ("strict", is_strict.into()),
        ]),
        Provider::Anthropic => map([
            ("name", name.into()),
            ("description", description.into()),
            ("input_schema", schema),
        ]),
    }
}
