//! Publishing and subscribing.

use tersely_message::Message;

use crate::core::{Core, Undo};
use crate::types::directory::{DIRECTORY, Directory, Listing};
use crate::types::error::{Error, Result};
use crate::types::fields::{field_text, is_for_bus, sender_of};
use crate::types::letter::Letter;
use crate::types::name::{Queue, SYS};

const MAX_TOPIC_BYTES: usize = 256;

fn topic_of(message: &Message) -> Result<&str> {
    if let Some(topic) = field_text(message, "topic")
        && (1..=MAX_TOPIC_BYTES).contains(&topic.len())
    {
        return Ok(topic);
    }
    let command = message.command();
    let reason = format!("{command} needs a `topic` of 1 to {MAX_TOPIC_BYTES} bytes");
    Err(Error::invalid(reason, format!("write {command}:topic:build.status")))
}

/// Applies a `SUB` or an `UNSUB` to the directory.
pub(super) async fn change_subscription(core: &Core, message: &Message) -> Result<Option<Undo>> {
    let topic = topic_of(message)?;
    let agent = sender_of(message)?;
    core.change(DIRECTORY, |listing: &mut Listing| {
        let topics = &mut listing.member_mut(agent)?.topics;
        if message.command() == "SUB" {
            topics.insert(topic.into());
        } else {
            topics.remove(topic);
        }
        Ok(())
    })
    .await
}

/// The inboxes that a message to the bus goes to. Only a `PUB` goes to any.
pub(super) fn subscribers(message: &Message, directory: &Directory) -> Result<Vec<Queue>> {
    if message.command() != "PUB" {
        return Ok(Vec::new());
    }
    let topic = topic_of(message)?;
    Ok(directory.inboxes(|_, member| member.topics.iter().any(|pattern| covers(pattern, topic))))
}

fn covers(pattern: &str, topic: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(prefix) => topic.starts_with(prefix),
        None => pattern == topic,
    }
}

/// A letter as one of its recipients reads it: a `PUB` becomes an `EVT` from the bus.
pub(crate) fn as_delivered(letter: Letter, agent: &str) -> Letter {
    let published = letter.message();
    if published.command() != "PUB" || !is_for_bus(published) {
        return letter;
    }

    let mut builder = Message::builder("EVT").sender(SYS).receiver(agent);
    for (key, value) in published.payload() {
        builder = builder.field(key, value.clone());
    }
    if let Some(body) = published.body() {
        builder = builder.body(body);
        for line in published.also() {
            builder = builder.also(line.clone());
        }
    }

    let Ok(event) = builder.build() else {
        tracing::debug!(
            id = %letter.id(),
            "a PUB can't be written as an EVT, and is delivered as it is"
        );
        return letter;
    };
    letter.rewritten(event)
}
