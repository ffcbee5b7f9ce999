//! Registers extensions, and answers questions about them for the bus or for an agent.

use tersely_message::{Message, MessageBuilder, Value};

use crate::sessions::{latest_version, namespace_of};
use crate::types::directory::Listing;
use crate::types::error::{Error, ErrorKind, Result, quoted};
use crate::types::fields::{data_answer, field_is_true, field_text, not_found_answer};

pub(super) fn register(listing: &mut Listing, name: &str, schema: &Value) -> Result<()> {
    let registration =
        Message::builder("META").field("ext", name).field("schema", schema.clone()).build()?;
    if listing.registration(name).is_some_and(|known| known != registration) {
        let reason = format!("the extension {} is registered with another schema", quoted(name));
        return Err(Error::new(ErrorKind::Conflict, reason)
            .with_hint("give this one the next version, as in GAME_V2"));
    }

    listing.extensions.insert(name.into(), registration.to_string());
    Ok(())
}

/// Answers a `PING` or a question about extensions, for someone who supports the `supported`.
pub(crate) fn standard_answer(
    message: &Message,
    supported: &[String],
    listing: &Listing,
) -> Option<MessageBuilder> {
    match message.command() {
        "PING" => Some(Message::builder("PONG")),
        "GET" => answer_get(field_text(message, "_0")?, supported, listing),
        "META" if field_is_true(message, "propose") => {
            Some(answer_proposal(field_text(message, "ext")?, supported))
        }
        _ => None,
    }
}

fn answer_get(path: &str, supported: &[String], listing: &Listing) -> Option<MessageBuilder> {
    if path == "extensions" {
        return Some(data_answer(supported.to_vec().into()));
    }

    let name = path.strip_prefix("schema.")?;
    if let Some(registration) = listing.registration(name)
        && let Some(schema) = registration.get("schema")
    {
        return Some(data_answer(schema.clone()));
    }
    Some(not_found_answer("extension"))
}

fn answer_proposal(name: &str, supported: &[String]) -> MessageBuilder {
    if supported.iter().any(|own| own == name) {
        return Message::builder("ACK").field("ext", name);
    }

    let refusal = Message::builder("NAK").field("ext", name).field("reason", "unsupported");
    match latest_version(supported, namespace_of(name)) {
        Some(alternative) => refusal.field("alt", alternative),
        None => refusal,
    }
}
