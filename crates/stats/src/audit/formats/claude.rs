//! Claude Code's transcripts. Each block of a reply has its own line, which repeats the reply's id and usage.

use std::collections::BTreeMap;
use std::path::PathBuf;

use foldhash::{HashMap, HashSet};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Format, Output, UNKNOWN_MODEL};
use crate::audit::conversation::{Conversation, Turn, id_of};
use crate::reported::read_usage;

/// The model of the messages that Claude Code writes itself, such as errors.
const NO_MODEL: &str = "<synthetic>";
const MAIN_AGENT: u64 = 0;

#[derive(Default)]
pub(super) struct Claude {
    /// By agent.
    contexts: BTreeMap<u64, Context>,
    /// The sub-agent of each of their lines, by its `uuid`.
    agents: HashMap<String, u64>,
    seen_lines: HashSet<u64>,
    session: Option<String>,
}

#[derive(Default)]
struct Context {
    conversation: Conversation,
    /// The index of each turn, by its id.
    turns: HashMap<u64, usize>,
    /// The user's messages for the next request, with their lines. A quick result may be logged before its call.
    unsent: Vec<(String, usize)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record<'r> {
    #[serde(rename = "type")]
    kind: Option<String>,
    subtype: Option<String>,
    uuid: Option<String>,
    parent_uuid: Option<String>,
    request_id: Option<String>,
    session_id: Option<String>,
    agent_id: Option<String>,
    is_sidechain: Option<bool>,
    is_compact_summary: Option<bool>,
    cwd: Option<PathBuf>,
    timestamp: Option<String>,
    #[serde(borrow)]
    message: Option<&'r RawValue>,
}

#[derive(Deserialize)]
struct Message<'r> {
    id: Option<String>,
    model: Option<String>,
    #[serde(borrow)]
    content: Option<&'r RawValue>,
    usage: Option<Value>,
}

impl Message<'_> {
    fn content(&self) -> &str {
        self.content.map_or("[]", RawValue::get)
    }
}

impl Format for Claude {
    fn read(&mut self, text: &str, line: usize, output: &mut Output) -> serde_json::Result<()> {
        let mut record: Record = serde_json::from_str(text)?;
        let message = match (record.kind.as_deref(), record.message) {
            (Some("user" | "assistant"), Some(message)) => {
                Some(serde_json::from_str::<Message>(message.get())?)
            }
            _ => None,
        };

        output.note_folder(record.cwd.take());
        if message.is_some() {
            self.note_session(&record, output);
        }
        let is_new = self.is_new(&record, message.as_ref());
        let agent = self.agent_of(&record);
        let context = self.contexts.entry(agent).or_default();

        let is_compaction = record.subtype.as_deref() == Some("compact_boundary")
            || record.is_compact_summary == Some(true);
        if is_compaction && is_new {
            output.conversations.push(std::mem::take(context).conversation);
        }

        let Some(message) = message else { return Ok(()) };
        let is_by_model = record.kind.as_deref() == Some("assistant");
        if is_by_model && message.model.as_deref() != Some(NO_MODEL) {
            context.add_turn(&record, &message, is_new);
        }
        if is_new {
            let role = if is_by_model { "assistant" } else { "user" };
            let json = format!(r#"{{"role":"{role}","content":{}}}"#, message.content());
            if is_by_model {
                context.conversation.push("messages", &json, true, line);
            } else {
                context.unsent.push((json, line));
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, output: &mut Output) {
        self.end_conversations(output);
    }
}

impl Claude {
    /// Files may have been joined. A session that was resumed has another id too, but its lines have parents.
    fn note_session(&mut self, record: &Record, output: &mut Output) {
        if record.session_id.is_none() || record.session_id == self.session {
            return;
        }
        self.session.clone_from(&record.session_id);

        if record.parent_uuid.is_none() && record.is_sidechain != Some(true) {
            self.end_conversations(output);
        }
    }

    fn end_conversations(&mut self, output: &mut Output) {
        let contexts = std::mem::take(&mut self.contexts).into_values();
        output.conversations.extend(contexts.map(|context| context.conversation));
    }

    /// Whether the file has not had this line before, under this `uuid` or another.
    fn is_new(&mut self, record: &Record, message: Option<&Message>) -> bool {
        let has_new_uuid =
            record.uuid.as_ref().is_none_or(|uuid| self.seen_lines.insert(id_of(uuid)));
        let Some(message) = message else { return has_new_uuid };

        // A user may say the same twice, but replies and results hold ids.
        let has_id = message.id.is_some() || message.content().contains("\"tool_use_id\"");
        let has_new_content =
            !has_id || self.seen_lines.insert(id_of((&message.id, message.content())));
        has_new_uuid && has_new_content
    }

    /// Older versions name no sub-agent, and log them all in one file. There each line's parent tells.
    fn agent_of(&mut self, record: &Record) -> u64 {
        if record.is_sidechain != Some(true) {
            return MAIN_AGENT;
        }
        if let Some(agent) = &record.agent_id {
            return id_of(agent);
        }

        let of_parent = record.parent_uuid.as_ref().and_then(|parent| self.agents.get(parent));
        let agent = of_parent.copied().unwrap_or_else(|| id_of(&record.uuid));
        if let Some(uuid) = &record.uuid {
            self.agents.insert(uuid.clone(), agent);
        }
        agent
    }
}

impl Context {
    fn add_turn(&mut self, record: &Record, message: &Message, is_new: bool) {
        let id = match (&message.id, &record.request_id, &record.uuid) {
            (Some(id), _, _) | (_, Some(id), _) | (_, _, Some(id)) => id_of(id),
            _ => id_of((&record.timestamp, message.content())),
        };

        if is_new && !self.turns.contains_key(&id) {
            for (json, line) in self.unsent.drain(..) {
                self.conversation.push("messages", &json, false, line);
            }

            let model = message.model.as_deref().unwrap_or(UNKNOWN_MODEL);
            let turn =
                Turn::new(self.conversation.items.len(), id, model, record.timestamp.as_deref());
            self.turns.insert(id, self.conversation.turns.len());
            self.conversation.turns.push(turn);
        }

        let turns = &mut self.conversation.turns;
        // The first lines of a reply may have the output as it was when the stream began.
        if let Some(&index) = self.turns.get(&id)
            && let Some(usage) = message.usage.as_ref().map(read_usage)
            && turns[index].usage.is_none_or(|old| old.output < usage.output)
        {
            turns[index].usage = Some(usage);
        }
    }
}
