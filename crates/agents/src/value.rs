//! The values of a message's fields.

use tersely_message::{Message, Value};

/// A string without its quotes, and any other value as JSON.
pub(crate) fn plain_text(value: &Value) -> String {
    match value.as_str() {
        Some(text) => text.to_owned(),
        None => value.to_string(),
    }
}

/// The fields that route a message or link it to others.
const ROUTING_FIELDS: [&str; 6] = ["in-reply-to", "ref", "sid", "supersedes", "thread", "ttl"];

/// The fields that are part of what a message says.
pub(crate) fn content_fields(message: &Message) -> Vec<(String, Value)> {
    let is_note = message.command() == "NOTE";
    let fields = message.payload().iter().filter(|(key, _)| match key.as_str() {
        // In a command these are data, as in `RES:from:Oslo|to:Bergen`.
        "cc" | "date" | "from" | "id" | "to" | "topic" => !is_note,
        key => !ROUTING_FIELDS.contains(&key),
    });
    fields.cloned().collect()
}
