//! Tools by which a model sends messages, so that it never has to write AIL or A2AL.

mod arguments;
mod calls;
mod schema;

use tersely_message::a2al::Note;
use tersely_message::ail::Extensions;
use tersely_message::internal::{Outline, commands, outlines};
use tersely_message::{Message, Value};
use tersely_pack::Codebook;
use tersely_pack::internal::Blank;

use crate::error::{Error, Result};
pub(crate) use calls::Said;
use schema::{Schema, map};

const MOST_TOOLS: usize = 128;
const LONGEST_NAME: usize = 64;

/// The form that a provider wants tool definitions in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Provider {
    /// OpenAI's Chat Completions, in strict mode.
    OpenAi,
    /// OpenAI's Responses, in strict mode.
    OpenAiResponses,
    /// Anthropic's Messages.
    Anthropic,
}

/// Tool definitions for AIL's commands, the A2AL note, extensions and a codebook's templates, and the messages that their calls stand for.
#[derive(Clone, Debug)]
#[must_use]
pub struct Tools {
    extensions: Extensions,
    all: Vec<Tool>,
    /// Whether a call answers a message, which then gives the receiver and the topic.
    is_for_replies: bool,
}

#[derive(Clone, Debug)]
struct Tool {
    name: String,
    kind: Kind,
}

#[derive(Clone, Debug)]
enum Kind {
    Note,
    Command,
    Extension(Outline),
    Template(Blank),
}

impl Default for Tools {
    fn default() -> Self {
        Self::new()
    }
}

impl Tools {
    /// The tools `send_note` and `send_command`.
    pub fn new() -> Self {
        let tools = Self { extensions: Extensions::new(), all: Vec::new(), is_for_replies: false };
        tools.with("note", Kind::Note).with("command", Kind::Command)
    }

    /// Sets the extensions. Each gets a tool, such as `send_game`, and calls are checked against its schema.
    pub fn extensions(mut self, extensions: Extensions) -> Self {
        self.all.retain(|tool| !matches!(tool.kind, Kind::Extension(_)));
        let tools = outlines(&extensions).into_iter().fold(self, |tools, outline| {
            tools.with(&outline.namespace.clone(), Kind::Extension(outline))
        });
        Self { extensions, ..tools }
    }

    /// Adds a tool for each template of a codebook.
    pub fn codebook(self, codebook: &Codebook) -> Self {
        Blank::all_in(codebook)
            .into_iter()
            .fold(self, |tools, blank| tools.with(&blank.name.clone(), Kind::Template(blank)))
    }

    fn with(mut self, word: &str, kind: Kind) -> Self {
        let word: String = word
            .chars()
            .filter(|c| c.is_ascii_alphanumeric() || *c == '_')
            .take(LONGEST_NAME - 12)
            .collect();
        let numbered = |number| {
            format!(
                "send_{}{}",
                word.to_ascii_lowercase(),
                if number > 1 { format!("_{number}") } else { String::new() }
            )
        };
        let name = (1..).map(numbered).find(|name| self.all.iter().all(|tool| tool.name != *name));
        self.all.push(Tool { name: name.unwrap_or_default(), kind });
        self
    }

    /// The JSON list for a request's `tools`.
    ///
    /// # Errors
    ///
    /// There are more than the 128 that providers take.
    pub fn definitions(&self, provider: Provider) -> Result<String> {
        if self.all.len() > MOST_TOOLS {
            return Err(Error::new(
                format!("{} tools are more than the limit of {MOST_TOOLS}", self.all.len()),
                "use fewer extensions, or a smaller codebook",
            ));
        }
        let definitions = self.all.iter().map(|tool| {
            let (description, schema) = self.described(&tool.kind);
            definition(provider, &tool.name, &description, schema)
        });
        Ok(Value::List(definitions.collect()).to_string())
    }

    /// The checked message that a call stands for. `arguments` is JSON, and a note gets today's date.
    ///
    /// # Errors
    ///
    /// The call is wrong. Give the model the error's text as the call's result, and it can try again.
    pub fn message(&self, sender: &str, tool: &str, arguments: &str) -> Result<Message> {
        match self.read(sender, tool, arguments)? {
            Said::Command(message) => Ok(message),
            Said::Note { mut header, body } => {
                header.insert(0, ("from", sender.into()));
                header.insert(2, ("date", jiff::Timestamp::now().strftime("%F").to_string()));
                Ok(Note::new(header, body)?.into())
            }
        }
    }

    fn described(&self, kind: &Kind) -> (String, Schema) {
        let optional = |description| Schema::text().about(description).or_null();
        let to = match self.is_for_replies {
            true => ("to", optional("null answers the sender; or names with commas")),
            false => (
                "to",
                Schema::text().about("names with commas, * for all, or <group> for any one member"),
            ),
        };
        let body = ("body", optional("longer text, if any"));
        match kind {
            Kind::Note => {
                let text =
                    ("text", Schema::text().about("terse fragments, one fact each; keep every id"));
                let status = ("status", optional("a state word, such as done or blocked"));
                let rest = [
                    ("topic", Schema::text()),
                    ("reply_to", optional("the id of the message that it answers")),
                    ("thread", Schema::text().or_null()),
                ];
                let properties = [to, text, status, ("refs", optional("the ids that it is about"))]
                    .into_iter()
                    .chain(rest.into_iter().filter(|_| !self.is_for_replies));
                ("Send other agents a note in words.".into(), Schema::object(properties))
            }
            Kind::Command => {
                let names: Vec<_> = commands().map(|(name, _)| name.to_owned()).collect();
                let description = "Send other agents a command with its data: DO a task and DONE or FAIL, REQ or GET and RES, ACK or NAK, EVT for an event.";
                (
                    description.into(),
                    Schema::object([
                        to,
                        ("command", Schema::one_of(&names)),
                        ("fields", Schema::pairs()),
                        body,
                    ]),
                )
            }
            Kind::Extension(Outline { namespace, commands, keys }) => {
                let typed = Schema::of_fields(keys, &mut 0)
                    .into_iter()
                    .map(|(key, schema)| (key, schema.or_null()));
                let typed = (!keys.is_empty()).then(|| ("fields", Schema::object(typed)));
                let properties = [to, ("command", Schema::one_of(commands))]
                    .into_iter()
                    .chain(typed)
                    .chain([("other_fields", Schema::pairs()), body]);
                (
                    format!(
                        "Send other agents a command of the extension {namespace}. Null leaves a field out."
                    ),
                    Schema::object(properties),
                )
            }
            Kind::Template(Blank { params, example, .. }) => {
                let values =
                    Schema::object(params.iter().map(|(name, _)| (name, Schema::any().or_null())));
                let description = format!(
                    "Send {example:.800}. A value fills its <name> or replaces the one shown, and null leaves it. Give a list or a map as JSON text."
                );
                (description, Schema::object([to, ("values", values)]))
            }
        }
    }
}

#[cfg(feature = "net")]
impl Tools {
    /// The tools of an agent that answers its mail, in one dialect or in any.
    pub(crate) fn for_replies(mut self, dialect: Option<tersely_message::Dialect>) -> Self {
        let wants_notes = dialect.map(|dialect| dialect == tersely_message::Dialect::A2al);
        self.all.retain(|tool| {
            wants_notes.is_none_or(|wants| wants == matches!(tool.kind, Kind::Note))
        });
        Self { is_for_replies: true, ..self }
    }

    /// The definition of a tool that takes no arguments.
    pub(crate) fn bare_definition(provider: Provider, name: &str, description: &str) -> Value {
        definition(provider, name, description, Schema::object::<&str>([]))
    }
}

fn definition(provider: Provider, name: &str, description: &str, schema: Schema) -> Value {
    let (name, description, kind) =
        (("name", name.into()), ("description", description.into()), ("type", "function".into()));
    match provider {
        Provider::OpenAi => map([
            kind,
            (
                "function",
                map([name, description, ("parameters", schema.into()), ("strict", true.into())]),
            ),
        ]),
        Provider::OpenAiResponses => {
            map([kind, name, description, ("parameters", schema.into()), ("strict", true.into())])
        }
        Provider::Anthropic => map([name, description, ("input_schema", schema.into())]),
    }
}
