//! Gemini CLI's sessions: one object with all messages, or JSON Lines in which a message is logged again as it grows.

use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};

use super::{Format, Output, UNKNOWN_MODEL};
use crate::audit::conversation::{Conversation, Turn, id_of};
use crate::reported::read_usage;

#[derive(Default)]
pub(super) struct Gemini {
    session: String,
    /// Each with its line.
    messages: Vec<(Value, usize)>,
    /// The index of each message, by its id.
    places: HashMap<String, usize>,
}

impl Format for Gemini {
    fn read(&mut self, text: &str, line: usize, output: &mut Output) -> serde_json::Result<()> {
        let record: Value = serde_json::from_str(text)?;
        if let Some(session) = record["sessionId"].as_str() {
            self.session = session.into();
        }

        if let Some(messages) =
            record["messages"].as_array().or(record["$set"]["messages"].as_array())
        {
            let kept: HashSet<_> =
                messages.iter().filter_map(|message| message["id"].as_str()).collect();
            self.retain(output, |id| kept.contains(id));
            for message in messages {
                self.put(message.clone(), line);
            }
        } else if let Some(removed) = record["$patch"]["removeIds"].as_array() {
            let removed: HashSet<_> = removed.iter().filter_map(Value::as_str).collect();
            self.retain(output, |id| !removed.contains(id));
        } else if let Some(first_removed) = record["$rewindTo"].as_str() {
            let places = self.places.clone();
            self.retain(output, |id| places.get(id) < places.get(first_removed));
        } else if record["type"].is_string() {
            self.put(record, line);
        }
        Ok(())
    }

    fn finish(self: Box<Self>, output: &mut Output) {
        output.conversations.push(self.conversation());
    }
}

impl Gemini {
    /// Adds a message, or brings it up to date.
    fn put(&mut self, message: Value, line: usize) {
        let Value::Object(members) = message else { return };
        let id = members.get("id").and_then(Value::as_str);

        if let Some(&place) = id.and_then(|id| self.places.get(id)) {
            // A later copy may lack the tokens.
            for (key, value) in members.into_iter().filter(|(_, value)| !value.is_null()) {
                self.messages[place].0[key] = value;
            }
            return;
        }

        if let Some(id) = id {
            self.places.insert(id.into(), self.messages.len());
        }
        self.messages.push((members.into(), line));
    }

    /// If messages go, as in a compaction, the conversation ends. Those that stay begin the next.
    fn retain(&mut self, output: &mut Output, stays: impl Fn(&str) -> bool) {
        if self.places.keys().all(|id| stays(id)) {
            return;
        }
        output.conversations.push(self.conversation());

        self.places.clear();
        for (message, line) in std::mem::take(&mut self.messages) {
            if message["id"].as_str().is_some_and(&stays) {
                self.put(message, line);
            }
        }
    }

    fn conversation(&self) -> Conversation {
        let mut conversation = Conversation::default();
        let mut answered = HashSet::default();
        let has_usage = self.messages.iter().any(|(message, _)| message["tokens"].is_object());

        for (message, line) in &self.messages {
            let mut results = Vec::new();
            if message["type"] == "gemini" {
                // A summary that Gemini CLI wrote itself has no tokens.
                if message["tokens"].is_object() || !has_usage {
                    conversation.turns.push(self.turn(message, conversation.items.len()));
                }
                push(&mut conversation, "model", reply_parts(message), *line);
                results.extend(calls(message).flat_map(|call| parts(&call["result"])));
            } else if message["type"] == "user" {
                results = parts(&message["content"]);
            }

            // Newer versions log a result with its call, and again as the user's message.
            results.retain(|part| {
                part["functionResponse"]["id"]
                    .as_str()
                    .is_none_or(|id| answered.insert(id.to_owned()))
            });
            push(&mut conversation, "user", results, *line);
        }
        conversation
    }

    fn turn(&self, message: &Value, reply_item: usize) -> Turn {
        let timestamp = message["timestamp"].as_str();
        let id = match message["id"].as_str() {
            Some(id) => id_of((id, timestamp)),
            None => id_of((&self.session, reply_item)),
        };
        let mut turn = Turn::new(
            reply_item,
            id,
            message["model"].as_str().unwrap_or(UNKNOWN_MODEL),
            timestamp,
        );

        let tokens = &message["tokens"];
        if tokens.is_object() {
            turn.usage = Some(read_usage(&json!({
                "promptTokenCount": tokens["input"],
                "cachedContentTokenCount": tokens["cached"],
                "toolUsePromptTokenCount": tokens["tool"],
                "candidatesTokenCount": tokens["output"],
                "thoughtsTokenCount": tokens["thoughts"],
            })));
        }
        turn
    }
}

fn calls(message: &Value) -> impl Iterator<Item = &Value> {
    message["toolCalls"].as_array().into_iter().flatten()
}

fn reply_parts(message: &Value) -> Vec<Value> {
    let mut parts = parts(&message["content"]);
    if !parts.iter().any(|part| part["functionCall"].is_object()) {
        for call in calls(message) {
            parts.push(json!({"functionCall": {"id": call["id"], "name": call["name"], "args": call["args"]}}));
        }
    }
    parts
}

/// Content is a text, a part, or a list of those.
fn parts(content: &Value) -> Vec<Value> {
    match content {
        Value::String(text) => vec![json!({"text": text})],
        Value::Object(_) => vec![content.clone()],
        Value::Array(items) => items.iter().flat_map(parts).collect(),
        _ => Vec::new(),
    }
}

fn push(conversation: &mut Conversation, role: &str, parts: Vec<Value>, line: usize) {
    if !parts.is_empty() {
        let json = json!({"role": role, "parts": Value::Array(parts)}).to_string();
        conversation.push("contents", &json, role == "model", line);
    }
}
