//! Says in a few words what a message is about.

use crate::types::fields::as_text;
use crate::types::letter::Letter;

const MAX_TITLE_BYTES: usize = 120;

/// A note's topic, or a command with the first value that says what it is about.
pub fn title_of(letter: &Letter) -> String {
    let title = match letter.note().and_then(|note| note.get("topic")) {
        Some(topic) => topic.into(),
        None if letter.message().command() == "HELLO" => "A session".into(),
        None => format!("{} {}", letter.message().command(), subject_of(letter)),
    };
    title[..title.floor_char_boundary(MAX_TITLE_BYTES)].trim_end().replace(char::is_control, " ")
}

fn subject_of(letter: &Letter) -> String {
    let message = letter.message();
    match message.payload().iter().find(|(key, _)| !is_routing_field(key)) {
        Some((_, value)) => as_text(value).map_or_else(|| value.to_string(), String::from),
        None => message.body().and_then(|body| body.lines().next()).unwrap_or("").into(),
    }
}

fn is_routing_field(key: &str) -> bool {
    matches!(key, "id" | "ref" | "sid" | "thread" | "pri" | "ttl")
}
