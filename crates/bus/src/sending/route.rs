//! Checks a message, and works out where it goes, how urgently and for how long.

use tersely_message::{Message, Receiver};

use super::topics;
use crate::delivery_state::Part;
use crate::sessions;
use crate::time::{Time, now};
use crate::types::content::Content;
use crate::types::directory::Directory;
use crate::types::error::{Error, ErrorKind, Result, quoted, refuse_errors};
use crate::types::fields::{field_count, field_equals, is_for_bus, sender_of, ttl_millis};
use crate::types::letter::{DEFAULT_PRIORITY, Envelope, MAX_PRIORITY};
use crate::types::name::{Queue, SYS, group_in};

/// The envelope of a message that may be sent, or why it may not.
pub(super) fn envelope(content: &Content, directory: &Directory) -> Result<Envelope> {
    let message = &content.message;
    let sender = directory.agent(sender_of(message)?)?.clone();
    check(content, directory)?;

    let at = now();
    let queues = queues(content, &sender, directory)?;
    let priority = priority(message)?;
    let expires = expiry(message, at)?;
    if Part::of(message)?.is_some() {
        check_stream(&queues, priority)?;
    }
    Ok(Envelope { at, sender, queues, priority, expires, form: content.form, answers: None })
}

fn check(content: &Content, directory: &Directory) -> Result<()> {
    let message = &content.message;
    if let Some(note) = &content.note
        && message.command() == "NOTE"
    {
        return refuse_errors(note.check_header());
    }

    // A session checks an extension's command against the version that it agreed, which may be
    // older.
    if message.command().contains('.') && sessions::concerns(message) {
        return Ok(());
    }
    refuse_errors(directory.checker.check(message))
}

/// Whether its recipients are whoever is listed at the moment.
pub(crate) fn is_for_unnamed(message: &Message) -> bool {
    message.command() == "PUB" || message.receiver() == Some(&Receiver::Broadcast)
}

fn queues(content: &Content, sender: &str, directory: &Directory) -> Result<Vec<Queue>> {
    let message = &content.message;
    let mut queues = match message.receiver() {
        _ if is_for_bus(message) => topics::subscribers(message, directory)?,
        Some(Receiver::Single(name)) => queues_named(name, sender, directory)?,
        Some(Receiver::Multicast(names)) => {
            let mut all = Vec::new();
            for name in names {
                all.extend(queues_named(name, sender, directory)?);
            }
            all
        }
        Some(Receiver::Anycast(group)) => vec![directory.group(group)?.clone()],
        Some(Receiver::Broadcast) => everyone(sender, directory)?,
        _ => {
            let hint = "begin it with SENDER→RECEIVER:, or say who it is for";
            return Err(Error::invalid("the message names no receiver", hint));
        }
    };
    for name in content.note.iter().flat_map(|note| note.cc()) {
        queues.extend(queues_named(name, sender, directory)?);
    }

    queues.sort_unstable();
    queues.dedup();
    Ok(queues)
}

fn queues_named(name: &str, sender: &str, directory: &Directory) -> Result<Vec<Queue>> {
    if let Some(group) = group_in(name) {
        return Ok(vec![directory.group(group)?.clone()]);
    }
    match name {
        "*" => everyone(sender, directory),
        SYS => Ok(Vec::new()),
        _ => Ok(vec![directory.inbox_for(name)?.clone()]),
    }
}

fn everyone(sender: &str, directory: &Directory) -> Result<Vec<Queue>> {
    let others = directory.inboxes(|name, _| name != sender);
    if others.is_empty() {
        let message = format!("no agent but {} is on the bus to hear a broadcast", quoted(sender));
        return Err(Error::new(ErrorKind::Unknown, message).with_hint("add the others first"));
    }
    Ok(others)
}

/// `pri`, or else the higher of a note's `priority` and `urgency`.
pub(crate) fn priority(message: &Message) -> Result<u8> {
    if let Some(value) = message.get("pri") {
        let number = field_count(message, "pri").or_else(|| value.as_str()?.parse().ok());
        if let Some(number) = number
            && number <= MAX_PRIORITY.into()
        {
            return Ok(number as u8);
        }
        let reason = format!("expected 0 to 9 as `pri`, found {}", quoted(&value.to_string()));
        return Err(Error::invalid(reason, "9 goes first, and the default is 5"));
    }

    if message.command() == "NOTE" {
        let levels =
            [("P0", "urgent", 9), ("P1", "high", 7), ("P2", "medium", 5), ("P3", "low", 3)];
        for (priority, urgency, level) in levels {
            if field_equals(message, "priority", priority)
                || field_equals(message, "urgency", urgency)
            {
                return Ok(level);
            }
        }
    }
    Ok(DEFAULT_PRIORITY)
}

pub(crate) fn expiry(message: &Message, at: Time) -> Result<Option<Time>> {
    let ttl = ttl_millis(message)?;
    // The `ttl` of a HELLO is its session's.
    if message.command() == "HELLO" {
        return Ok(None);
    }
    Ok(ttl.map(|ttl| at + ttl))
}

fn check_stream(queues: &[Queue], priority: u8) -> Result<()> {
    if queues.iter().any(|queue| queue.group().is_some()) {
        let message = "a stream can't go to a group, as each member would get other parts";
        return Err(Error::invalid(message, "send it to the member that answered"));
    }
    if priority != DEFAULT_PRIORITY {
        let message = "the parts of a stream have no `pri`, as they would overtake each other";
        return Err(Error::invalid(message, "leave it out"));
    }
    Ok(())
}
