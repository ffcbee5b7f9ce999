//! Sessions between two agents. The bus keeps them, so they outlast a process and bind any sender.

mod context;
mod state;
mod terms;

use tersely_message::{Message, MessageBuilder, Receiver};
use tersely_system::hash::digest;

pub(crate) use self::context::{asks_for_context, only_sets_context};
use self::state::SessionPair;
pub use self::terms::{Detail, Terms};
pub(crate) use self::terms::{latest_version, namespace_of};
use crate::core::{Core, Undo};
use crate::time::now;
use crate::types::error::Result;
use crate::types::fields::{data_answer, field_text, not_found_answer, sender_of};
use crate::types::name::SYS;

/// The other agent of a message that may belong to a session.
fn peer_of(message: &Message) -> Option<&str> {
    let Some(Receiver::Single(peer)) = message.receiver() else { return None };
    let is_session = match message.command() {
        "HELLO" | "BYE" | "SYNC" => true,
        // Their `sid` is a stream's.
        "CHUNK" | "END" => false,
        _ => message.get("sid").is_some(),
    };
    if is_session && peer != SYS { Some(peer) } else { None }
}

pub(crate) fn concerns(message: &Message) -> bool {
    peer_of(message).is_some()
}

/// The key of two agents' document, which is the same for both.
fn pair_key(one: &str, other: &str) -> String {
    format!("sessions/{}", digest([one.min(other), one.max(other)]))
}

/// Reads the sessions between two agents.
pub(crate) async fn load(core: &Core, one: &str, other: &str) -> Result<SessionPair> {
    let (pair, _) = core.document(&pair_key(one, other)).await?;
    Ok(pair)
}

/// Lets a message take effect in its session, or refuses it.
pub(crate) async fn apply(core: &Core, message: &Message) -> Result<Option<Undo>> {
    let Some(peer) = peer_of(message) else { return Ok(None) };
    let key = pair_key(sender_of(message)?, peer);
    let directory = core.fresh_directory().await?;
    core.change(&key, |pair: &mut SessionPair| pair.apply(message, &directory, now())).await
}

/// The answer to `GET:ctx` about the session of two agents.
pub(crate) async fn context_answer(
    core: &Core,
    question: &Message,
    one: &str,
    other: &str,
) -> Result<MessageBuilder> {
    let pair = load(core, one, other).await?;
    let Some((_, state)) = pair.open(field_text(question, "sid"), now()) else {
        return Ok(not_found_answer("session"));
    };
    match context::asked(&state.context(), question) {
        Some(data) => Ok(data_answer(data.clone())),
        None => Ok(not_found_answer("path")),
    }
}
