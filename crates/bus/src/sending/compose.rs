//! Turns mail into content, with its sender and receiver filled in.

use tersely_message::a2al::Note;
use tersely_message::{Message, Receiver};

use crate::time::{now, timestamp};
use crate::types::content::{Content, Form, check_size};
use crate::types::directory::Directory;
use crate::types::error::{Error, ErrorKind, Result, quoted};
use crate::types::mail::{NoteDraft, Source};
use crate::types::name::SYS;

/// What some mail says when `sender` sends it, or with none, the agent that it names.
pub(super) fn content(
    source: Source,
    sender: Option<&str>,
    mut receiver: Option<Receiver>,
    directory: &Directory,
) -> Result<Content> {
    let content = match source {
        Source::Text(text) => Content::read(&text)?,
        Source::Command(message) => Content::of_command(message),
        Source::Note(note) => Content::of_note(note.with_prose_in_body()),
        Source::Draft(draft) => {
            complete_note(draft, sender.ok_or_else(Error::no_sender)?, directory)?
        }
    };

    let message = &content.message;
    check_sender(message, sender)?;
    check_receiver(message, receiver.as_ref())?;
    if message.sender().is_some() && message.receiver().is_some() {
        return Ok(content);
    }

    if receiver.is_none() && matches!(message.command(), "SUB" | "UNSUB" | "PUB") {
        receiver = Some(SYS.into());
    }
    content.complete_route(sender, receiver)
}

/// Refuses a message in which any line names another sender.
fn check_sender(message: &Message, sender: Option<&str>) -> Result<()> {
    let own = sender.or(message.sender()).ok_or_else(Error::no_sender)?;
    for line in std::iter::once(message).chain(message.also()) {
        if let Some(named) = line.sender()
            && named != own
        {
            let reason = format!("{} can't send under the name {}", quoted(own), quoted(named));
            return Err(Error::new(ErrorKind::Forbidden, reason)
                .with_hint("write your own name as the sender, or none"));
        }
    }
    Ok(())
}

/// Refuses a message in which any line names another receiver.
fn check_receiver(message: &Message, receiver: Option<&Receiver>) -> Result<()> {
    let expected = receiver.or(message.receiver());
    for line in std::iter::once(message).chain(message.also()) {
        if line.receiver().is_some() && line.receiver() != expected {
            return Err(Error::invalid(
                "the message is addressed in two ways that differ",
                "name the receiver once, or send a message to each",
            ));
        }
    }
    Ok(())
}

fn complete_note(mut draft: NoteDraft, sender: &str, directory: &Directory) -> Result<Content> {
    let role = directory.listing.agents.get(sender).and_then(|agent| agent.role.as_ref());
    let from = match role {
        Some(role) => format!("{sender}({role})"),
        None => sender.into(),
    };
    let date = timestamp(now()).strftime("%Y-%m-%dT%H:%MZ").to_string();

    // The required fields come first, in this order.
    let mut header = Vec::new();
    for (key, default) in
        [("from", Some(from)), ("to", None), ("date", Some(date)), ("topic", None)]
    {
        if let Some(value) = draft.take(key).or(default) {
            header.push((key.to_owned(), value));
        }
    }
    header.extend(draft.fields);

    let note = Note::new(header, draft.body)?;
    check_size(&note.to_string())?;
    let has_id = note.get("id").is_some();
    let mut content = Content::of_note(note);
    if !has_id {
        content.form = Form::NoteWithoutId;
    }
    Ok(content)
}
