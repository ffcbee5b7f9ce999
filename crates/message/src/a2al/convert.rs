//! Between notes and other messages.
//!
//! A note is the command `NOTE`. Any other message rides in a *carrier*: a note with `body=ail`,
//! whose body is that message as AIL.

use super::fields::{self, REQUIRED};
use super::note::{COMMAND, Format, Note, check_writable};
use super::party;
use crate::ail;
use crate::message::Message;
use crate::problem::{Problem, Result};

pub(super) const FORMAT_KEY: &str = "body";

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

    /// The values of the required fields for a message, where it or these defaults have them.
    fn required(&self, message: &Message) -> [Option<String>; 4] {
        let own = |key: &str, field: &str| {
            let text = message.get(key)?.as_str()?;
            (check_writable(field, text).is_ok() && fields::fault(field, text).is_none())
                .then(|| text.to_owned())
        };
        let with_roles = |named: Option<String>, default: &Option<String>| match (named, default) {
            (Some(named), Some(default)) if party::receiver(&named) != party::receiver(default) => {
                Some(named)
            }
            (named, default) => default.clone().or(named),
        };
        let receivers =
            message.receiver().map(party::spelled_receiver).filter(|names| !names.is_empty());
        [
            with_roles(message.sender().map(party::spelled_name), &self.from),
            with_roles(receivers, &self.to),
            own("date", "date").or_else(|| own("ts", "date")).or_else(|| self.date.clone()),
            own("topic", "topic").or_else(|| self.topic.clone()),
        ]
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
        let lacking = REQUIRED
            .iter()
            .zip(&required)
            .filter(|(key, value)| value.is_none() && !is_in_payload(message, key));
        let lacking: Vec<_> = lacking.map(|(key, _)| *key).collect();
        match REQUIRED.iter().zip(&required).find(|field| field.1.is_none()) {
            Some((key, _)) if lacking.is_empty() => Err(lacks(&[key])),
            Some(_) => Err(lacks(&lacking)),
            None => carrier(message, &required),
        }
    }

    /// The message in a carrier. A note that says more than a carrier would is none.
    pub(super) fn carried(&self) -> Option<Message> {
        let body = self.body().filter(|_| self.get(FORMAT_KEY) == Some(Format::Ail.name()))?;
        let message = ail::decode(body).ok()?;
        let [from, to, date, topic] = REQUIRED.map(|key| self.get(key).map(String::from));
        let required = Defaults { from, to, date, topic }.required(&message);
        let header = carrier(&message, &required).ok()?.0.payload;
        (header == self.0.payload).then_some(message)
    }
}

fn is_in_payload(message: &Message, key: &str) -> bool {
    message.command == COMMAND && matches!(key, "from" | "to") && message.get(key).is_some()
}

fn lacks(keys: &[&str]) -> Problem {
    let keys: Vec<_> = keys.iter().map(|key| format!("`{key}`")).collect();
    let message =
        format!("a note needs {}, which this message lacks", crate::text::enumeration(&keys));
    Problem::new("missing-field", message, "give a default for each")
}

fn carrier(message: &Message, required: &[Option<String>; 4]) -> Result<Note> {
    let fields = REQUIRED
        .into_iter()
        .zip(required)
        .filter_map(|(key, value)| Some((key, value.as_deref()?)));
    Note::new(fields.chain([(FORMAT_KEY, Format::Ail.name())]), ail::encode(message))
}

/// The note that says just what a `NOTE` says, if there is one.
fn plain_note(message: &Message, required: &[Option<String>; 4]) -> Option<Note> {
    if message.command != COMMAND || !message.also.is_empty() {
        return None;
    }
    let as_field = |(key, value): &'_ (String, crate::Value)| {
        let is_respelled = fields::known(key).is_some_and(|known| known != key);
        Some((key.clone(), value.as_str().filter(|_| !is_respelled)?.to_owned()))
    };
    let mut header = message.payload.iter().map(as_field).collect::<Option<Vec<_>>>()?;
    for (place, (key, value)) in REQUIRED.into_iter().zip(required).enumerate() {
        if message.get(key).is_none() {
            header.insert(place.min(header.len()), (key.into(), value.clone()?));
        }
    }
    let note = Note::new(header, message.body().unwrap_or_default()).ok()?;
    let is_same_route = (message.sender.is_none() || message.sender == note.0.sender)
        && (message.receiver.is_none() || message.receiver == note.0.receiver);
    (is_same_route && note.carried().is_none()).then_some(note)
}

/// The command `NOTE` with the header as its payload, or the message that the note carries.
///
/// `from` and `to` stay in the payload only where they say more than the route.
impl From<Note> for Message {
    fn from(note: Note) -> Self {
        if let Some(carried) = note.carried() {
            return carried;
        }
        let mut message = note.0;
        let from = message.sender().map(party::spelled_name);
        let to = message.receiver().map(party::spelled_receiver);
        for (place, key, implied) in [(1, "to", to), (0, "from", from)] {
            let field =
                message.payload.get(place).map(|(key, value)| (key.as_str(), value.as_str()));
            if field == Some((key, implied.as_deref())) {
                message.payload.remove(place);
            }
        }
        message
    }
}
