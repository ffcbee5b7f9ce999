//! Converts between notes and other messages.
//!
//! A note is the command `NOTE`. Any other message is sent in a *carrier*: a note with `body=ail`,
//! whose body is that message as AIL.

use super::{COMMAND, Format, Note, check_writable};
use crate::a2al::header::fields::{self, REQUIRED};
use crate::a2al::header::party;
use crate::ail;
use crate::message::Message;
use crate::problem::{Problem, Result};
use crate::text::join_with_and;

/// The field that marks a carrier, as `body=ail`.
pub(super) const FORMAT_KEY: &str = "body";

/// A value for each of the [`REQUIRED`] fields, in that order, where one is known.
type RequiredValues = [Option<String>; 4];

/// The required fields of a header, for a message that lacks them.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Defaults {
    from: Option<String>,
    to: Option<String>,
    date: Option<String>,
    topic: Option<String>,
}

impl Defaults {
    /// Fills in nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// The sender, as `Name(Role)`, `Name/Role` or `Name`. It also gives a sender of that name its role.
    pub fn from(mut self, sender: impl Into<String>) -> Self {
        self.from = Some(sender.into());
        self
    }

    /// The receivers, comma-separated. It also gives receivers of those names their roles.
    pub fn to(mut self, receivers: impl Into<String>) -> Self {
        self.to = Some(receivers.into());
        self
    }

    /// The date, in ISO 8601.
    pub fn date(mut self, date: impl Into<String>) -> Self {
        self.date = Some(date.into());
        self
    }

    /// The topic.
    pub fn topic(mut self, topic: impl Into<String>) -> Self {
        self.topic = Some(topic.into());
        self
    }

    /// The values of the required fields, from the message or else from these defaults.
    fn required(&self, message: &Message) -> RequiredValues {
        let sender = message.sender().map(party::write_name);
        let receivers =
            message.receiver().map(party::write_receiver).filter(|names| !names.is_empty());
        let date =
            header_value(message, "date", "date").or_else(|| header_value(message, "ts", "date"));
        let topic = header_value(message, "topic", "topic");

        [
            with_roles(sender, self.from.as_deref()),
            with_roles(receivers, self.to.as_deref()),
            date.or_else(|| self.date.clone()),
            topic.or_else(|| self.topic.clone()),
        ]
    }
}

/// The string under `key` in a payload, if it is valid as the header's `field`.
fn header_value(message: &Message, key: &str, field: &str) -> Option<String> {
    let text = message.get(key)?.as_str()?;
    let is_valid = check_writable(field, text).is_ok() && fields::check(field, text).is_ok();
    if is_valid { Some(text.into()) } else { None }
}

/// Chooses between a message's own names and a default. The default wins if it names the same
/// parties, because it may add their roles.
fn with_roles(own: Option<String>, default: Option<&str>) -> Option<String> {
    let Some(default) = default else { return own };
    match own {
        Some(own) if party::receiver(&own) != party::receiver(default) => Some(own),
        _ => Some(default.into()),
    }
}

impl Note {
    /// Writes any message as a note, from which `Message::from` gets it back.
    ///
    /// A `NOTE` whose payload fits a header becomes a plain note. Any other message becomes the
    /// body, as AIL, of a note with the field `body=ail`.
    ///
    /// # Errors
    ///
    /// Neither the message nor `defaults` has a required field, or a default is not valid.
    pub fn from_message(message: &Message, defaults: &Defaults) -> Result<Self> {
        let required = defaults.required(message);
        if let Some(note) = plain_note(message, &required) {
            return Ok(note);
        }

        let mut missing = Vec::new();
        for (key, value) in REQUIRED.into_iter().zip(&required) {
            if value.is_none() {
                missing.push(key);
            }
        }
        let Some(&first_missing) = missing.first() else { return carrier(message, &required) };

        // A `from` or `to` in the payload of a `NOTE` is named only if nothing else is missing,
        // since it may serve once the other fields are given.
        missing.retain(|key| !is_in_payload(message, key));
        if missing.is_empty() {
            missing.push(first_missing);
        }
        Err(missing_fields(&missing))
    }

    /// The message that this note carries. `None` if it is no carrier, or its header says more than one would.
    pub(crate) fn carried(&self) -> Option<Message> {
        if self.get(FORMAT_KEY) != Some(Format::Ail.name()) {
            return None;
        }

        // A body that isn't valid AIL stays the text of an ordinary note, and the checker reports it.
        let message = ail::decode(self.body()?).ok()?;

        // Unwrapping drops the header, so it must be just what wrapping the message again would give.
        let [from, to, date, topic] = REQUIRED.map(|key| self.get(key).map(String::from));
        let required = Defaults { from, to, date, topic }.required(&message);
        let rewrapped = carrier(&message, &required).ok()?;
        if rewrapped.message.payload == self.message.payload { Some(message) } else { None }
    }
}

fn is_in_payload(message: &Message, key: &str) -> bool {
    message.command == COMMAND && matches!(key, "from" | "to") && message.get(key).is_some()
}

fn missing_fields(keys: &[&str]) -> Problem {
    let quoted: Vec<_> = keys.iter().map(|key| format!("`{key}`")).collect();
    let message = format!("a note needs {}, which this message lacks", join_with_and(&quoted));
    Problem::new("missing-field", message, "give a default for each")
}

fn carrier(message: &Message, required: &RequiredValues) -> Result<Note> {
    let mut header = Vec::new();
    for (key, value) in REQUIRED.into_iter().zip(required) {
        if let Some(value) = value {
            header.push((key, value.as_str()));
        }
    }
    header.push((FORMAT_KEY, Format::Ail.name()));

    Note::new(header, ail::encode(message))
}

/// The note that says just what a `NOTE` says, if there is one.
fn plain_note(message: &Message, required: &RequiredValues) -> Option<Note> {
    if message.command != COMMAND || !message.also.is_empty() {
        return None;
    }

    let mut header = Vec::new();
    for (key, value) in &message.payload {
        // A header puts known keys in lower case, so `Topic` would come back as `topic`.
        if fields::known_key(key).is_some_and(|known| known != key) {
            return None;
        }
        header.push((key.as_str(), value.as_str()?));
    }
    for (index, (key, value)) in REQUIRED.into_iter().zip(required).enumerate() {
        if message.get(key).is_none() {
            header.insert(index.min(header.len()), (key, value.as_deref()?));
        }
    }

    // A payload that makes no valid header isn't an error: the caller uses a carrier.
    let note = Note::new(header, message.body().unwrap_or("")).ok()?;

    // The note must read back as this message: with its route, and not as a carrier of another.
    let is_same_route = (message.sender.is_none() || message.sender == note.message.sender)
        && (message.receiver.is_none() || message.receiver == note.message.receiver);
    if is_same_route && note.carried().is_none() { Some(note) } else { None }
}

/// The command `NOTE` with the header as its payload, or the message that the note carries.
///
/// `from` and `to` stay in the payload only where they say more than the route.
impl From<Note> for Message {
    fn from(note: Note) -> Self {
        if let Some(carried) = note.carried() {
            return carried;
        }

        let mut message = note.message;
        let from = message.sender().map(party::write_name);
        let to = message.receiver().map(party::write_receiver);

        // `to` goes first, because removing `from` would move it.
        remove_implied_field(&mut message, 1, "to", to.as_deref());
        remove_implied_field(&mut message, 0, "from", from.as_deref());
        message
    }
}

/// Removes a field if [`plain_note`] would put it back at the same index, from the route alone.
fn remove_implied_field(message: &mut Message, index: usize, key: &str, implied: Option<&str>) {
    if let Some((own_key, value)) = message.payload.get(index)
        && own_key == key
        && value.as_str() == implied
    {
        message.payload.remove(index);
    }
}
