//! Tools by which a model sends messages, so that it never has to write AIL or A2AL.

pub(crate) mod arguments;
pub(crate) mod calls;
pub(crate) mod definitions;
pub(crate) mod schema;

use tersely_message::Message;
use tersely_message::a2al::Note;
use tersely_message::ail::Extensions;
use tersely_message::internal::{Outline, outlines};
use tersely_pack::Codebook;
use tersely_pack::internal::Blank;

use crate::error::Result;
pub(crate) use calls::Outgoing;

/// Providers take no longer name for a tool.
pub(crate) const MAX_NAME_LENGTH: usize = 64;
/// Leaves room in a name for `send_`, and for a number that makes it unique.
const MAX_STEM_LENGTH: usize = MAX_NAME_LENGTH - 12;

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
        let mut tools =
            Self { extensions: Extensions::new(), all: Vec::new(), is_for_replies: false };
        tools.add("note", Kind::Note);
        tools.add("command", Kind::Command);
        tools
    }

    /// Sets the extensions. Each gets a tool, such as `send_game`, and calls are checked against its schema.
    pub fn extensions(mut self, extensions: Extensions) -> Self {
        self.all.retain(|tool| !matches!(tool.kind, Kind::Extension(_)));
        for outline in outlines(&extensions) {
            let namespace = outline.namespace.clone();
            self.add(&namespace, Kind::Extension(outline));
        }
        self.extensions = extensions;
        self
    }

    /// Adds a tool for each template of a codebook.
    pub fn codebook(mut self, codebook: &Codebook) -> Self {
        for template in Blank::all_in(codebook) {
            let name = template.name.clone();
            self.add(&name, Kind::Template(template));
        }
        self
    }

    /// The checked message that a call stands for. `arguments` is JSON, and a note gets today's date.
    ///
    /// # Errors
    ///
    /// The call is wrong. Give the model the error's text as the call's result, and it can try again.
    pub fn message(&self, sender: &str, tool: &str, arguments: &str) -> Result<Message> {
        match self.read_call(sender, tool, arguments)? {
            Outgoing::Command(message) => Ok(message),
            Outgoing::Note { mut header, body } => {
                // A header begins with `from`, `to` and `date`, and `to` is first so far.
                header.insert(0, ("from", sender.into()));
                header.insert(2, ("date", jiff::Timestamp::now().strftime("%F").to_string()));
                Ok(Note::new(header, body)?.into())
            }
        }
    }

    /// The tools of an agent that answers its mail, in one dialect or in any.
    #[cfg(feature = "net")]
    pub(crate) fn for_replies(mut self, dialect: Option<tersely_message::Dialect>) -> Self {
        if let Some(dialect) = dialect {
            let wants_notes = dialect == tersely_message::Dialect::A2al;
            self.all.retain(|tool| matches!(tool.kind, Kind::Note) == wants_notes);
        }
        self.is_for_replies = true;
        self
    }

    #[cfg(feature = "net")]
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.all.iter().map(|tool| tool.name.as_str())
    }

    /// Adds the tool `send_WORD`, or `send_WORD_2` and so on if that name is taken.
    fn add(&mut self, word: &str, kind: Kind) {
        let stem: String = word
            .chars()
            .filter(|c| c.is_ascii_alphanumeric() || *c == '_')
            .map(|c| c.to_ascii_lowercase())
            .take(MAX_STEM_LENGTH)
            .collect();

        let mut name = format!("send_{stem}");
        let mut number = 1;
        while self.find(&name).is_some() {
            number += 1;
            name = format!("send_{stem}_{number}");
        }
        self.all.push(Tool { name, kind });
    }

    fn find(&self, name: &str) -> Option<&Tool> {
        self.all.iter().find(|tool| tool.name == name)
    }
}
