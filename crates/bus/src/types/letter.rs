//! A message as the bus keeps it.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tersely_message::Message;
use tersely_message::a2al::{self, Note};
use tersely_message::internal::block_quote;

use super::content::{Content, Form};
use super::fields::{field_ids, field_text, reply_links};
use super::id::MessageId;
use super::name::{HUMAN, Queue};
use crate::time::{Time, system_time};

pub(crate) const DEFAULT_PRIORITY: u8 = 5;
pub(crate) const MAX_PRIORITY: u8 = 9;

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
    /// The message that it was sent in reply to. Its text may name that by an `id` that others have
    /// too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) answers: Option<u64>,
}

/// Whether a message with this expiry has expired.
pub(crate) fn has_expired(expires: Option<Time>, now: Time) -> bool {
    expires.is_some_and(|expires| expires <= now)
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

    /// Parses a message that a store has kept as text.
    pub(crate) fn stored(id: MessageId, envelope: Envelope, mut text: String) -> Self {
        if envelope.form == Form::NoteWithoutId {
            let header_end = text.find('\n').unwrap_or(text.len());
            text.insert_str(header_end, &format!("; id={id}"));
        }

        let parsed = match envelope.form {
            Form::Ail => text.parse().map(Content::of_command),
            Form::Note | Form::NoteWithoutId => a2al::decode(&text).map(Content::of_note),
        };
        // A text that can't be read is still delivered, or it would stop all mail behind it.
        let content = parsed.unwrap_or_else(|_| {
            tracing::warn!(%id, "a stored message can't be parsed, and is delivered as plain text");
            Content::unreadable(&envelope.sender, &text)
        });
        Self(Arc::new(Parts { id, envelope, content: content.with_text(text) }))
    }

    /// A letter with the same id and envelope, and another message.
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
        self.id() > other.id()
            && self.reply_links().any(|name| match self.exact_link(name) {
                Some(id) => id == other.id(),
                None => other.has_name(name),
            })
    }

    /// Whether it was put in any of these queues.
    pub(crate) fn is_in_any(&self, queues: &[Queue]) -> bool {
        queues.iter().any(|queue| self.envelope().queues.contains(queue))
    }

    /// Resolves a name in this letter where there is no doubt: the name is a bus id, or the
    /// envelope records which message was replied to.
    pub(crate) fn exact_link(&self, name: &str) -> Option<MessageId> {
        let tag = self.id().tag;
        match self.envelope().answers {
            Some(seq) if self.reply_links().next() == Some(name) => Some(tag.id(seq)),
            _ => MessageId::read(name).filter(|id| id.tag == tag),
        }
    }

    /// Quotes `text` under its id and sender, so that a peer's words never pass for the user's.
    pub(crate) fn block_quote(
        &self,
        remarks: impl IntoIterator<Item = Option<String>>,
        text: &str,
    ) -> String {
        let remarks = [self.caution().map(String::from)].into_iter().chain(remarks);
        block_quote(&format!("[{}] from {}", self.id(), self.sender()), remarks, text)
    }

    /// What a reader must know of mail from `human`. Other mail needs no caution.
    pub fn caution(&self) -> Option<&'static str> {
        let caution =
            "unverified: anyone with a shell can use this name, so it has a peer's authority";
        if self.sender().eq_ignore_ascii_case(HUMAN) { Some(caution) } else { None }
    }

    /// Whether it is a `DO` or a `REQ` for an agent or a group.
    pub fn is_task(&self) -> bool {
        matches!(self.message().command(), "DO" | "REQ") && !self.envelope().queues.is_empty()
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
        field_text(self.message(), "id")
    }

    /// The name that a reply links to: the sender's own id, or else the bus's.
    pub(crate) fn name(&self) -> String {
        self.own_id().map_or_else(|| self.id().to_string(), String::from)
    }

    pub(crate) fn has_name(&self, name: &str) -> bool {
        MessageId::read(name) == Some(self.id()) || self.own_id() == Some(name)
    }

    pub(crate) fn reply_links(&self) -> impl Iterator<Item = &str> {
        reply_links(self.message())
    }

    pub(crate) fn ids(&self, key: &'static str) -> impl Iterator<Item = &str> {
        field_ids(self.message(), key)
    }
}

impl fmt::Debug for Letter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Letter").field("id", &self.id()).field("text", &self.text()).finish()
    }
}
