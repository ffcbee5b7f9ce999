//! What the bus itself does, under the name `SYS`: topics, extensions, and answers about them.

use tersely_message::ail::Extensions;
use tersely_message::{Message, MessageBuilder, Receiver, Value};

use crate::bus::Bus;
use crate::content::Content;
use crate::directory::{DIRECTORY, Directory, Listing};
use crate::documents::Undo;
use crate::error::{Error, ErrorKind, Result, shown};
use crate::id::MessageId;
use crate::letter::{DEFAULT_PRIORITY, Envelope, Letter, is_set, word};
use crate::name::{Queue, SYS};
use crate::route::is_for_bus;
use crate::session::{self, split_extension};
use crate::util::now;

const LONGEST_TOPIC: usize = 256;

pub(crate) fn concerns(message: &Message) -> bool {
    (is_for_bus(message) && message.command() != "PUB") || registered_by(message).is_some()
}

/// The extension that a message registers.
pub(crate) fn registered_by(message: &Message) -> Option<&str> {
    (message.command() == "META").then(|| message.get("schema").and(word(message, "ext")))?
}

fn topic(message: &Message) -> Result<&str> {
    word(message, "topic").filter(|topic| (1..=LONGEST_TOPIC).contains(&topic.len())).ok_or_else(
        || {
            let command = message.command();
            let message = format!("{command} needs a `topic` of 1 to {LONGEST_TOPIC} bytes");
            Error::invalid(message, format!("write {command}:topic:build.status"))
        },
    )
}

/// The inboxes that a message to the bus goes to.
pub(crate) fn subscribers(message: &Message, directory: &Directory) -> Result<Vec<Queue>> {
    if message.command() != "PUB" {
        return Ok(Vec::new());
    }
    let topic = topic(message)?;
    let covers = |pattern: &String| {
        pattern.strip_suffix('*').map_or(pattern == topic, |start| topic.starts_with(start))
    };
    Ok(directory.inboxes(|_, member| member.topics.iter().any(covers)))
}

/// A letter as one of its recipients reads it: what was published is an event from the bus.
pub(crate) fn as_delivered(letter: Letter, agent: &str) -> Letter {
    let published = letter.message();
    if published.command() != "PUB" || !is_for_bus(published) {
        return letter;
    }
    let mut event =
        with_fields(Message::builder("EVT").sender(SYS).receiver(agent), published.payload());
    if let Some(body) = published.body() {
        event = published.also().iter().cloned().fold(event.body(body), MessageBuilder::also);
    }
    event.build().map_or_else(|_| letter.clone(), |event| letter.rewritten(event))
}

pub(crate) fn with_fields(builder: MessageBuilder, fields: &[(String, Value)]) -> MessageBuilder {
    fields.iter().fold(builder, |builder, (key, value)| builder.field(key, value.clone()))
}

pub(crate) fn not_found(what: &str) -> MessageBuilder {
    Message::builder("ERR").field("code", 404).field("msg", format!("no such {what}"))
}

/// The answer of one who supports these extensions, if the message is about extensions or is a ping.
pub(crate) fn common_answer(
    message: &Message,
    supported: &[String],
    listing: &Listing,
) -> Option<MessageBuilder> {
    let data = |data: Value| Message::builder("RES").field("data", data);
    match (message.command(), word(message, "_0"), word(message, "ext")) {
        ("PING", ..) => Some(Message::builder("PONG")),
        ("GET", Some("extensions"), _) => Some(data(supported.to_vec().into())),
        ("GET", Some(sought), _) => {
            let registration = listing.registration(sought.strip_prefix("schema.")?);
            let schema = registration.and_then(|registration| registration.get("schema").cloned());
            Some(schema.map_or_else(|| not_found("extension"), data))
        }
        ("META", _, Some(name)) if is_set(message, "propose") => {
            if supported.iter().any(|own| own == name) {
                return Some(Message::builder("ACK").field("ext", name));
            }
            let refusal = Message::builder("NAK").field("ext", name).field("reason", "unsupported");
            let versions =
                supported.iter().filter(|own| split_extension(own).0 == split_extension(name).0);
            let latest = versions.max_by_key(|own| split_extension(own).1);
            Some(
                latest
                    .into_iter()
                    .fold(refusal, |refusal, other| refusal.field("alt", other.as_str())),
            )
        }
        _ => None,
    }
}

fn register(listing: &mut Listing, name: &str, schema: &Value) -> Result<()> {
    let registration =
        Message::builder("META").field("ext", name).field("schema", schema.clone()).build()?;
    if listing.registration(name).is_some_and(|known| known != registration) {
        let message = format!("the extension {} is registered with another schema", shown(name));
        return Err(Error::new(ErrorKind::Conflict, message)
            .with_hint("give this one the next version, as in GAME_V2"));
    }
    listing.extensions.insert(name.into(), registration.to_string());
    Ok(())
}

impl Bus {
    /// The extensions that agents have registered with `META`.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn extensions(&self) -> Result<Extensions> {
        let listing = &self.fresh_directory().await?.listing;
        Ok(listing.schemas(listing.extensions.keys()))
    }

    pub(crate) async fn enact_in_directory(&self, message: &Message) -> Result<Option<Undo>> {
        if let (Some(name), Some(schema)) = (registered_by(message), message.get("schema")) {
            return self.change(DIRECTORY, |listing| register(listing, name, schema)).await;
        }
        if !is_for_bus(message) || !matches!(message.command(), "SUB" | "UNSUB") {
            return Ok(None);
        }
        let (topic, agent) = (topic(message)?, message.sender().unwrap_or_default());
        let subscribe = |listing: &mut Listing| {
            let topics = &mut listing.member_mut(agent)?.topics;
            _ = if message.command() == "SUB" {
                topics.insert(topic.into())
            } else {
                topics.remove(topic)
            };
            Ok(())
        };
        self.change(DIRECTORY, subscribe).await
    }

    /// Puts the bus's answer in the sender's inbox, if the message asks it something.
    pub(crate) async fn answer_as_system(&self, message: &Message, id: MessageId) -> Result<()> {
        let (true, Some(asker)) = (is_for_bus(message), message.sender()) else { return Ok(()) };
        let directory = self.fresh_directory().await?;
        let registered: Vec<_> = directory.listing.extensions.keys().cloned().collect();
        let answer = match (
            common_answer(message, &registered, &directory.listing),
            word(message, "peer"),
        ) {
            (Some(answer), _) => answer,
            (None, Some(peer)) if session::asks_for_context(message) => {
                self.context_answer(message, asker, peer).await?
            }
            (None, _) if matches!(message.command(), "GET" | "REQ" | "DO" | "HELLO") => {
                not_found("service")
            }
            _ => return Ok(()),
        };
        let name = word(message, "id").map_or_else(|| id.to_string(), String::from);
        let content = Content::of_command(
            answer.sender(SYS).receiver(Receiver::from(asker)).field("ref", name).build()?,
        );
        let envelope = |content: &Content, directory: &Directory| {
            let queues = vec![directory.inbox(asker)?.clone()];
            Ok(Envelope {
                at: now(),
                sender: SYS.into(),
                queues,
                priority: DEFAULT_PRIORITY,
                expires: None,
                form: content.form,
                answers: Some(id.seq),
            })
        };
        let mut draft =
            self.draft(envelope(&content, &directory)?, content, Some(id.to_string()), &directory);
        // The question is accepted, so its answer can't be refused.
        draft.inbox_limit = usize::MAX;
        self.append(draft, envelope).await.map(drop)
    }
}
