//! What a message says, in either dialect.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use tersely_message::a2al::{self, Note};
use tersely_message::{Dialect, MAX_MESSAGE_BYTES, Message, Receiver};

use super::error::{Error, Result, quoted};

/// How the stored text is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Form {
    Ail = 0,
    Note = 1,
    /// A note whose header gets its `id` on reading, as NATS tells the id only after it has the
    /// text.
    NoteWithoutId = 2,
}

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
        // A command that a note carries may leave its route to the header. If the header's route
        // doesn't fit, the command stays as it is, and sending refuses what it lacks.
        if message.command() != "NOTE"
            && let Ok(header) = header_only(&note)
            && let Ok(routed) =
                with_route(message.clone(), header.sender(), header.receiver().cloned())
        {
            message = routed;
        }
        Self { message, note: Some(Box::new(note)), text: None, form: Form::Note }
    }

    /// A stand-in for a stored text that can't be parsed: a `NOTE` with the text as its body.
    pub(crate) fn unreadable(sender: &str, text: &str) -> Self {
        let stand_in = Message::builder("NOTE").sender(format!("{sender:1}"));
        let message = stand_in.body(format!("{text:1}")).build();
        Self::of_command(message.expect("its sender and body are padded, so neither is empty"))
    }

    pub(crate) fn with_text(self, text: String) -> Self {
        Self { text: Some(text), ..self }
    }

    pub(crate) fn text(&self) -> Cow<'_, str> {
        match (&self.text, &self.note) {
            (Some(text), _) => text.into(),
            (None, Some(note)) => note.to_string().into(),
            (None, None) => self.message.to_string().into(),
        }
    }

    /// Its size in bytes. For a message that has no text yet, only the body is counted.
    pub(crate) fn size(&self) -> usize {
        self.text.as_deref().or(self.message.body()).map_or(0, str::len)
    }

    /// Reads a text in either dialect.
    pub(crate) fn read(text: &str) -> Result<Self> {
        let (content, spelling) = match Dialect::of(text) {
            Some(Dialect::Ail) => (Self::of_command(text.parse()?), without_blank_end(text)),
            Some(_) => (Self::of_note(a2al::decode(text)?), text),
            None => {
                let found = quoted(text.trim());
                let reason = format!("expected a command in AIL or a note in A2AL, found {found}");
                let hint = "write A→B:DO:task:build, or give a sender, a receiver and a topic to make a note of it";
                return Err(Error::invalid(reason, hint));
            }
        };
        Ok(content.with_text(normalize_line_breaks(spelling)))
    }

    /// Fills in the sender and the receiver where the message lacks them.
    pub(crate) fn complete_route(
        mut self,
        sender: Option<&str>,
        receiver: Option<Receiver>,
    ) -> Result<Self> {
        self.message = with_route(self.message, sender, receiver)?;
        // The text as it was written lacks the route.
        self.text = None;
        Ok(self)
    }
}

fn with_route(
    message: Message,
    sender: Option<&str>,
    receiver: Option<Receiver>,
) -> Result<Message> {
    let lacks_sender = message.sender().is_none();
    let lacks_receiver = message.receiver().is_none();

    let mut builder = message.into_builder();
    if lacks_sender && let Some(sender) = sender {
        builder = builder.sender(sender);
    }
    if lacks_receiver && let Some(receiver) = receiver {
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

/// Converts line breaks to LF, and drops the leading ones and the final one.
fn normalize_line_breaks(text: &str) -> String {
    // The parsers skip a byte order mark, but this text is stored as it is.
    let text = text.trim_start_matches(['\u{feff}', '\n', '\r']);

    // The first line break shows how the text was saved. In an LF text, a CR is content.
    let is_lf = text.find(['\n', '\r']).is_none_or(|at| text[at..].starts_with('\n'));
    let mut normal =
        if is_lf { text.into() } else { text.replace("\r\n", "\n").replace('\r', "\n") };

    // After a blank line, the final line break belongs to a note's body.
    if normal.ends_with('\n') && !normal.ends_with("\n\n") {
        normal.pop();
    }
    normal
}

/// Blank lines after a command say nothing, and its reader would pay for them.
fn without_blank_end(text: &str) -> &str {
    let content_end = text.trim_end_matches([' ', '\t', '\n', '\r']).len();
    match text[content_end..].find(['\n', '\r']) {
        Some(line_end) => &text[..content_end + line_end],
        None => text,
    }
}
