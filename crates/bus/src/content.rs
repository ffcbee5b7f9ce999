//! Reads mail into what it says, with its sender and receiver filled in.

use std::borrow::Cow;

use tersely_message::a2al::{self, Note};
use tersely_message::{Dialect, MAX_MESSAGE_BYTES, Message, Receiver};

use crate::directory::Directory;
use crate::error::{Error, ErrorKind, Result, shown};
use crate::letter::Form;
use crate::mail::{NoteDraft, Source};
use crate::name::SYS;
use crate::util::{now, timestamp};

#[derive(Clone, Debug)]
pub(crate) struct Content {
    pub(crate) message: Message,
    pub(crate) note: Option<Box<Note>>,
    /// As its sender wrote it. A message that was built has none until a store needs one.
    text: Option<String>,
    pub(crate) form: Form,
}

impl Content {
    pub(crate) fn of_command(message: Message) -> Self {
        Self { message, note: None, text: None, form: Form::Ail }
    }

    pub(crate) fn of_note(note: Note) -> Self {
        let mut message = Message::from(note.clone());
        // A carried command may leave its route to the header.
        if let (true, Ok(header)) = (message.command() != "NOTE", header_only(&note)) {
            let (sender, receiver) = (header.sender(), header.receiver().cloned());
            message = addressed(message.clone(), sender, receiver).unwrap_or(message);
        }
        Self { message, note: Some(Box::new(note)), text: None, form: Form::Note }
    }

    pub(crate) fn unreadable(sender: &str, text: &str) -> Self {
        let stand_in = Message::builder("NOTE").sender(format!("{sender:1}"));
        let message = stand_in.body(format!("{text:1}")).build();
        Self::of_command(message.expect("its sender and body are padded, so neither is empty"))
    }

    pub(crate) fn spelled(self, text: String) -> Self {
        Self { text: Some(text), ..self }
    }

    pub(crate) fn text(&self) -> Cow<'_, str> {
        match (&self.text, &self.note) {
            (Some(text), _) => text.into(),
            (None, Some(note)) => note.to_string().into(),
            (None, None) => self.message.to_string().into(),
        }
    }

    /// Its bytes, as far as they are known without writing it.
    pub(crate) fn size(&self) -> usize {
        self.text.as_deref().or(self.message.body()).map_or(0, str::len)
    }

    /// Reads a text in either dialect.
    pub(crate) fn read(text: &str) -> Result<Self> {
        let (content, spelling) = match Dialect::of(text) {
            Some(Dialect::Ail) => (Self::of_command(text.parse()?), without_blank_end(text)),
            Some(_) => (Self::of_note(a2al::decode(text)?), text),
            None => {
                return Err(Error::invalid(
                    format!(
                        "expected a command in AIL or a note in A2AL, found {}",
                        shown(text.trim())
                    ),
                    "write A→B:DO:task:build, or give a sender, a receiver and a topic to make a note of it",
                ));
            }
        };
        Ok(content.spelled(as_if_clean(spelling)))
    }

    /// What some mail says when `sender` sends it, or whoever it names.
    pub(crate) fn of(
        source: Source,
        sender: Option<&str>,
        receiver: Option<Receiver>,
        directory: &Directory,
    ) -> Result<Self> {
        let content = match source {
            Source::Text(text) => Self::read(&text)?,
            Source::Command(message) => Self::of_command(message),
            Source::Note(note) => Self::of_note(note.with_prose_in_body()),
            Source::Draft(draft) => completed(draft, sender.ok_or_else(no_sender)?, directory)?,
        };
        content.routed(sender, receiver)
    }

    fn routed(mut self, sender: Option<&str>, receiver: Option<Receiver>) -> Result<Self> {
        let message = &self.message;
        let own = sender.or(message.sender()).ok_or_else(no_sender)?;
        let mut lines = std::iter::once(message).chain(message.also());
        if let Some(other) = lines.find_map(|line| line.sender().filter(|named| *named != own)) {
            let message = format!("{} can't send under the name {}", shown(own), shown(other));
            return Err(Error::new(ErrorKind::Forbidden, message)
                .with_hint("write your own name as the sender, or none"));
        }
        let first = receiver.as_ref().or(message.receiver());
        let mut lines = std::iter::once(message).chain(message.also());
        if lines.any(|line| line.receiver().is_some_and(|named| Some(named) != first)) {
            return Err(Error::invalid(
                "the message is addressed in two ways that differ",
                "name the receiver once, or send a message to each",
            ));
        }
        if message.sender().is_none() || message.receiver().is_none() {
            let is_for_bus = matches!(message.command(), "SUB" | "UNSUB" | "PUB");
            let receiver = receiver.or_else(|| is_for_bus.then(|| SYS.into()));
            (self.message, self.text) = (addressed(self.message, sender, receiver)?, None);
        }
        Ok(self)
    }
}

/// The message with these for the parts of its route that it lacks.
fn addressed(
    message: Message,
    sender: Option<&str>,
    receiver: Option<Receiver>,
) -> Result<Message> {
    let sender = sender.filter(|_| message.sender().is_none());
    let receiver = receiver.filter(|_| message.receiver().is_none());
    let mut builder = message.into_builder();
    if let Some(sender) = sender {
        builder = builder.sender(sender);
    }
    if let Some(receiver) = receiver {
        builder = builder.receiver(receiver);
    }
    Ok(builder.build()?)
}

fn header_only(note: &Note) -> Result<Message> {
    Ok(Note::new(note.header(), "")?.into())
}

/// A text that is too large to be read back is refused. The margin is for a header's `id`.
pub(crate) fn check_size(text: &str) -> Result<()> {
    if text.len() <= MAX_MESSAGE_BYTES - 32 {
        return Ok(());
    }
    let message =
        format!("the message is larger than the limit of {} MiB", MAX_MESSAGE_BYTES >> 20);
    Err(Error::invalid(message, "send it in parts, with STREAM and CHUNK"))
}

fn no_sender() -> Error {
    Error::invalid(
        "the message names no sender",
        "begin it with SENDER→RECEIVER:, or say who sends it",
    )
}

/// The text with LF for its line breaks, as its first one tells how it was saved, and no last one.
fn as_if_clean(text: &str) -> String {
    let text = text.trim_start_matches(['\u{feff}', '\n', '\r']);
    let is_lf = text.find(['\n', '\r']).is_none_or(|at| text[at..].starts_with('\n'));
    let mut text = if is_lf { text.into() } else { text.replace("\r\n", "\n").replace('\r', "\n") };
    // After a blank line, the last one belongs to a note's body.
    if text.ends_with('\n') && !text.ends_with("\n\n") {
        text.pop();
    }
    text
}

/// Blank lines after a command say nothing, and its reader would pay for them.
fn without_blank_end(text: &str) -> &str {
    let said = text.trim_end_matches([' ', '\t', '\n', '\r']).len();
    text[said..].find(['\n', '\r']).map_or(text, |line_end| &text[..said + line_end])
}

fn completed(mut draft: NoteDraft, sender: &str, directory: &Directory) -> Result<Content> {
    let role = directory.listing.agents.get(sender).and_then(|agent| agent.role.as_ref());
    let from = role.map_or(sender.into(), |role| format!("{sender}({role})"));
    let date = timestamp(now()).strftime("%Y-%m-%dT%H:%MZ").to_string();
    let required = [("from", Some(from)), ("to", None), ("date", Some(date)), ("topic", None)];
    let required = required.map(|(key, default)| Some((key.into(), draft.take(key).or(default)?)));
    let note = Note::new(required.into_iter().flatten().chain(draft.fields), draft.body)?;
    check_size(&note.to_string())?;
    let form = if note.get("id").is_some() { Form::Note } else { Form::NoteWithoutId };
    Ok(Content { form, ..Content::of_note(note) })
}
