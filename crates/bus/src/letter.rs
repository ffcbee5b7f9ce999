//! A message as the bus keeps it.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tersely_message::a2al::{self, Note};
use tersely_message::internal::block_quote;
use tersely_message::{Message, Value};

use crate::content::Content;
use crate::id::MessageId;
use crate::name::Queue;
use crate::util::{Time, system_time};

pub(crate) const DEFAULT_PRIORITY: u8 = 5;
pub(crate) const TOP_PRIORITY: u8 = 9;

/// What a store keeps beside a message's text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Envelope {
    pub(crate) at: Time,
    pub(crate) sender: Arc<str>,
    pub(crate) queues: Vec<Queue>,
    pub(crate) priority: u8,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) expires: Option<Time>,
    pub(crate) form: Form,
    /// The message that it was sent in reply to. Its text may name that by an `id` that others have too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) answers: Option<u64>,
}

/// How the stored text is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Form {
    Ail = 0,
    Note = 1,
    /// A note whose header gets its `id` on reading, as NATS tells the id only after it has the text.
    NoteWithoutId = 2,
}

/// A message that the bus has accepted. It is cheap to clone.
#[derive(Clone)]
pub struct Letter(Arc<Parts>);

struct Parts {
    id: MessageId,
    envelope: Envelope,
    content: Content,
}

impl Letter {
    pub(crate) fn new(id: MessageId, envelope: Envelope, content: Content) -> Self {
        match envelope.form {
            Form::NoteWithoutId => Self::stored(id, envelope, content.text().into_owned()),
            _ => Self(Arc::new(Parts { id, envelope, content })),
        }
    }

    pub(crate) fn stored(id: MessageId, envelope: Envelope, mut text: String) -> Self {
        if envelope.form == Form::NoteWithoutId {
            text.insert_str(text.find('\n').unwrap_or(text.len()), &format!("; id={id}"));
        }
        let read = match envelope.form {
            Form::Ail => text.parse().map(Content::of_command),
            _ => a2al::decode(&text).map(Content::of_note),
        };
        // A text that can't be read is still delivered, or it would stop all mail behind it.
        let content = read.unwrap_or_else(|_| Content::unreadable(&envelope.sender, &text));
        Self(Arc::new(Parts { id, envelope, content: content.spelled(text) }))
    }

    /// The same letter, saying something else.
    pub(crate) fn rewritten(&self, message: Message) -> Self {
        let envelope = Envelope { form: Form::Ail, ..self.envelope().clone() };
        Self::new(self.id(), envelope, Content::of_command(message))
    }

    /// The id that the bus gave it.
    pub fn id(&self) -> MessageId {
        self.0.id
    }

    /// Who sent it.
    pub fn sender(&self) -> &str {
        &self.envelope().sender
    }

    /// The agents that it was put before, and as `<name>` the groups.
    pub fn recipients(&self) -> impl Iterator<Item = &str> {
        self.envelope().queues.iter().map(Queue::as_str)
    }

    /// When the bus accepted it.
    pub fn accepted_at(&self) -> SystemTime {
        system_time(self.envelope().at)
    }

    /// Its text, in the dialect that it was sent in.
    pub fn text(&self) -> Cow<'_, str> {
        self.0.content.text()
    }

    /// What it says. A note is the command `NOTE`, or the command that it carries.
    pub fn message(&self) -> &Message {
        &self.0.content.message
    }

    /// The note, if it was sent as A2AL.
    pub fn note(&self) -> Option<&Note> {
        self.0.content.note.as_deref()
    }

    /// Whether it names another message as the one that it answers.
    pub fn is_reply_to(&self, other: &Self) -> bool {
        let means_other = |name| match self.exact_link(name) {
            Some(id) => id == other.id(),
            None => other.is_called(name),
        };
        self.id() > other.id() && self.answers().any(means_other)
    }

    /// The message that a name in it means, where the bus is sure: by its id, or as the one that was replied to.
    pub(crate) fn exact_link(&self, name: &str) -> Option<MessageId> {
        let tag = self.id().tag;
        match self.envelope().answers {
            Some(seq) if self.answers().next() == Some(name) => Some(tag.id(seq)),
            _ => MessageId::read(name).filter(|id| id.tag == tag),
        }
    }

    /// Its id and sender over a text as a quote, so that a peer's words never pass for the user's.
    pub(crate) fn quoted(
        &self,
        remarks: impl IntoIterator<Item = Option<String>>,
        text: &str,
    ) -> String {
        block_quote(&format!("[{}] from {}", self.id(), self.sender()), remarks, text)
    }

    pub(crate) fn seq(&self) -> u64 {
        self.0.id.seq
    }

    pub(crate) fn kib(&self) -> u32 {
        (self.0.content.size() >> 10) as u32
    }

    pub(crate) fn envelope(&self) -> &Envelope {
        &self.0.envelope
    }

    /// The id that its sender wrote in it.
    pub(crate) fn own_id(&self) -> Option<&str> {
        word(self.message(), "id")
    }

    /// What a reply calls it.
    pub(crate) fn name(&self) -> String {
        self.own_id().map_or_else(|| self.id().to_string(), String::from)
    }

    pub(crate) fn is_called(&self, name: &str) -> bool {
        MessageId::read(name) == Some(self.id()) || self.own_id() == Some(name)
    }

    pub(crate) fn answers(&self) -> impl Iterator<Item = &str> {
        links(self.message())
    }

    pub(crate) fn ids(&self, key: &'static str) -> impl Iterator<Item = &str> {
        ids_in(self.message(), key)
    }
}

/// The messages that one answers: `in-reply-to`, `ref`, or as in `ACK:#m1`.
pub(crate) fn links(message: &Message) -> impl Iterator<Item = &str> {
    let marked = word(message, "_0").and_then(|first| first.strip_prefix('#'));
    ids_in(message, "in-reply-to").chain(ids_in(message, "ref")).chain(marked)
}

/// The ids in a field, with commas between or as a list.
fn ids_in<'m>(message: &'m Message, key: &'static str) -> impl Iterator<Item = &'m str> {
    let items = match message.get(key) {
        Some(Value::List(items)) => &items[..],
        other => other.map_or(&[][..], std::slice::from_ref),
    };
    let ids = items.iter().filter_map(as_word).flat_map(|list| list.split(','));
    ids.map(|id| id.trim().trim_start_matches('#')).filter(|id| !id.is_empty())
}

/// A string or a number under a key, as text.
pub(crate) fn word<'m>(message: &'m Message, key: &str) -> Option<&'m str> {
    message.get(key).and_then(as_word)
}

pub(crate) fn as_word(value: &Value) -> Option<&str> {
    value.as_str().or_else(|| Some(value.as_number()?.as_str()))
}

/// A whole number that isn't negative.
pub(crate) fn count(message: &Message, key: &str) -> Option<u64> {
    message.get(key)?.as_number()?.as_i64()?.try_into().ok()
}

pub(crate) fn is_set(message: &Message, key: &str) -> bool {
    message.get(key) == Some(&Value::Bool(true))
}

impl fmt::Debug for Letter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Letter").field("id", &self.id()).field("text", &self.text()).finish()
    }
}
