//! What can be sent.

use tersely_message::a2al::Note;
use tersely_message::{Message, Receiver};

use super::letter::Letter;

/// Anything that can be sent: a [`Message`], a [`Note`], a [`NoteDraft`], or a text in either
/// dialect.
///
/// Sending takes `impl Into<Mail>`, so it needs a name only to be given a key or a receiver.
#[derive(Clone, Debug)]
#[must_use]
pub struct Mail {
    pub(crate) source: Source,
    pub(crate) key: Option<String>,
    pub(crate) receiver: Option<Receiver>,
    /// The message that it is a reply to.
    pub(crate) answered: Option<Letter>,
}

#[derive(Clone, Debug)]
pub(crate) enum Source {
    Text(String),
    Command(Message),
    Note(Note),
    Draft(NoteDraft),
}

impl Mail {
    /// Mail with no key.
    pub fn new(mail: impl Into<Self>) -> Self {
        mail.into()
    }

    /// Sends it once, however often its sender repeats this key. A repeat gets the first id.
    ///
    /// Another message under the same key is refused.
    pub fn key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// Addresses a command that names no receiver. One that names another is refused.
    pub fn to(self, receiver: impl Into<Receiver>) -> Self {
        Self { receiver: Some(receiver.into()), ..self }
    }

    fn of(source: Source) -> Self {
        Self { source, key: None, receiver: None, answered: None }
    }
}

/// A note whose header the bus completes with `from`, `date` and `id`.
#[derive(Clone, Debug)]
#[must_use]
pub struct NoteDraft {
    pub(crate) fields: Vec<(String, String)>,
    pub(crate) body: String,
}

impl NoteDraft {
    /// A note that says this. It needs a `to` and a `topic`, unless it is a reply.
    pub fn new(body: impl Into<String>) -> Self {
        Self { fields: Vec::new(), body: body.into() }
    }

    /// Sets who it is for: names with commas between, `*` for all, or `<group>` for any one member.
    pub fn to(self, receivers: impl Into<String>) -> Self {
        self.field("to", receivers)
    }

    /// Sets its topic.
    pub fn topic(self, topic: impl Into<String>) -> Self {
        self.field("topic", topic)
    }

    /// Sets any field of the header, such as `thread` or `status`.
    pub fn field(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        let key = key.into();
        self.take(&key);
        self.fields.push((key, value.into()));
        self
    }

    pub(crate) fn take(&mut self, key: &str) -> Option<String> {
        let place = self.fields.iter().position(|field| field.0.eq_ignore_ascii_case(key))?;
        Some(self.fields.remove(place).1)
    }

    /// Sets a field to `default` unless it is set already.
    pub(crate) fn or_field(mut self, key: &str, default: Option<&str>) -> Self {
        if let Some(value) = self.take(key).or(default.map(String::from)) {
            self.fields.push((key.into(), value));
        }
        self
    }
}

impl From<&str> for Mail {
    fn from(text: &str) -> Self {
        Self::of(Source::Text(text.into()))
    }
}

impl From<String> for Mail {
    fn from(text: String) -> Self {
        Self::of(Source::Text(text))
    }
}

impl From<Message> for Mail {
    fn from(message: Message) -> Self {
        Self::of(Source::Command(message))
    }
}

impl From<Note> for Mail {
    fn from(note: Note) -> Self {
        Self::of(Source::Note(note))
    }
}

impl From<NoteDraft> for Mail {
    fn from(draft: NoteDraft) -> Self {
        Self::of(Source::Draft(draft))
    }
}
