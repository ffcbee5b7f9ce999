//! Codex's rollouts. They have the items of OpenAI's Responses, and after each reply a count of tokens.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Format, Output, UNKNOWN_MODEL};
use crate::audit::conversation::{Conversation, Turn, id_of};
use crate::reported::read_usage;

#[derive(Default)]
pub(super) struct Codex {
    conversation: Conversation,
    /// The session that all others were forked from. A fork logs that one's turns again.
    first_session: String,
    model: Option<String>,
    /// So many of the turns came before the last count of tokens.
    counted_turns: usize,
    /// Older versions log a reply's count before its items.
    counts_come_first: bool,
    seen: foldhash::HashSet<u64>,
}

#[derive(Deserialize)]
struct Record<'r> {
    #[serde(rename = "type")]
    kind: String,
    timestamp: Option<String>,
    #[serde(borrow)]
    payload: &'r RawValue,
}

#[derive(Deserialize)]
struct Session {
    id: Option<String>,
    forked_from_id: Option<String>,
    cwd: Option<PathBuf>,
}

#[derive(Deserialize)]
struct TurnContext {
    model: Option<String>,
    cwd: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(rename = "type")]
    kind: String,
    role: Option<String>,
    call_id: Option<String>,
}

#[derive(Deserialize)]
struct Event {
    #[serde(rename = "type")]
    kind: String,
    info: Option<Value>,
}

#[derive(Deserialize)]
struct Compaction<'r> {
    #[serde(borrow)]
    replacement_history: Option<Vec<&'r RawValue>>,
}

impl Format for Codex {
    fn read(&mut self, text: &str, line: usize, output: &mut Output) -> serde_json::Result<()> {
        let record: Record = serde_json::from_str(text)?;
        let payload = record.payload.get();
        let timestamp = record.timestamp.as_deref();

        match record.kind.as_str() {
            "session_meta" => {
                let session: Session = serde_json::from_str(payload)?;
                output.note_folder(session.cwd);
                // Files may have been joined.
                if let Some(id) =
                    session.forked_from_id.or(session.id).filter(|id| *id != self.first_session)
                {
                    self.end_conversation(output);
                    self.first_session = id;
                }
            }
            "turn_context" => {
                let context: TurnContext = serde_json::from_str(payload)?;
                output.note_folder(context.cwd);
                self.model = context.model.or(self.model.take());
            }
            "response_item" => self.add_item(payload, line, timestamp)?,
            "event_msg" => {
                let event: Event = serde_json::from_str(payload)?;
                if let Some(info) = event.info.filter(|_| event.kind == "token_count") {
                    self.add_count(&info, timestamp);
                }
            }
            "compacted" => {
                let compaction: Compaction = serde_json::from_str(payload)?;
                self.end_conversation(output);
                for item in compaction.replacement_history.into_iter().flatten() {
                    self.conversation.push("input", item.get(), false, line);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, output: &mut Output) {
        self.end_conversation(output);
    }
}

impl Codex {
    fn add_item(
        &mut self,
        json: &str,
        line: usize,
        timestamp: Option<&str>,
    ) -> serde_json::Result<()> {
        let Item { kind, role, call_id } = serde_json::from_str(json)?;
        if call_id.is_some() && !self.seen.insert(id_of((&self.first_session, json))) {
            return Ok(());
        }

        let is_by_model =
            role.as_deref() == Some("assistant") || kind == "reasoning" || kind.ends_with("_call");
        let last_turn = self.conversation.turns.last();
        if role.as_deref() == Some("user") {
            self.counts_come_first = false;
        } else if is_by_model
            && last_turn.is_some_and(|turn| turn.reply_item == self.conversation.items.len())
        {
            self.counts_come_first = true;
        }

        let is_reply_open = self.conversation.ends_with_reply()
            && self.counted_turns < self.conversation.turns.len();
        if is_by_model && !is_reply_open && !self.counts_come_first {
            self.add_turn(
                id_of((&self.first_session, self.conversation.items.len(), json)),
                timestamp,
            );
        }
        self.conversation.push("input", json, is_by_model, line);
        Ok(())
    }

    fn add_turn(&mut self, id: u64, timestamp: Option<&str>) {
        let model = self.model.as_deref().unwrap_or(UNKNOWN_MODEL);
        let turn = Turn::new(self.conversation.items.len(), id, model, timestamp);
        self.conversation.turns.push(turn);
    }

    fn add_count(&mut self, info: &Value, timestamp: Option<&str>) {
        let usage = read_usage(&info["last_token_usage"]);
        let total = &info["total_token_usage"];

        // Codex repeats its last count whenever the rate limits change. Then the running total is the same.
        let counted = if total.is_object() { read_usage(total) } else { usage };
        let id = id_of((&self.first_session, counted.input, counted.cached, counted.output));
        if usage.input == 0 || !self.seen.insert(id) {
            return;
        }

        // A request to compact leaves no item.
        if self.counted_turns == self.conversation.turns.len() {
            self.add_turn(id, timestamp);
        }
        let turn = self.conversation.turns.last_mut().expect("a turn was just added");
        turn.request_id = id;
        turn.usage = Some(usage);
        self.counted_turns = self.conversation.turns.len();
    }

    fn end_conversation(&mut self, output: &mut Output) {
        self.counts_come_first = false;
        let mut conversation = std::mem::take(&mut self.conversation);
        // Where tokens are counted, a turn with no count was broken off, or is a part of the next.
        if std::mem::take(&mut self.counted_turns) > 0 {
            conversation.turns.retain(|turn| turn.usage.is_some());
        }
        output.conversations.push(conversation);
    }
}
