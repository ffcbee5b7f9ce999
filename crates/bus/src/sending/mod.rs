//! The way of a message into the store.
//!
//! `compose` reads the mail, `route` checks it and finds its queues, a command of the protocol
//! takes effect (`system`, and `crate::sessions`), and the store appends it. `repeat` guards its
//! key.

mod compose;
pub(crate) mod extensions;
pub(crate) mod repeat;
pub(crate) mod reply;
pub(crate) mod route;
mod system;
pub(crate) mod topics;

use tersely_message::Message;

use self::repeat::Keyed;
use crate::core::{Core, Undo};
use crate::sessions;
use crate::store::{Appended, Outgoing};
use crate::types::content::Content;
use crate::types::directory::Directory;
use crate::types::error::{Error, ErrorKind, Result};
use crate::types::fields::reply_links;
use crate::types::id::MessageId;
use crate::types::letter::Envelope;
use crate::types::mail::Mail;

const MAX_KEY_BYTES: usize = 1024;

/// Proof that a message is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Receipt {
    /// The message's id.
    pub id: MessageId,
    /// Whether it was sent before under its key. It was not sent again, and `id` is that of the
    /// first.
    pub is_repeat: bool,
    /// The message that it answers, where there is no doubt.
    pub(crate) answers: Option<u64>,
}

/// Sends mail as `sender`, or with none, as the agent that the mail names.
pub(crate) async fn send(core: &Core, sender: Option<&str>, mail: Mail) -> Result<Receipt> {
    let Mail { source, key, receiver, answered } = mail;
    if key.as_ref().is_some_and(|key| key.is_empty() || key.len() > MAX_KEY_BYTES) {
        let reason = format!("a key is 1 to {MAX_KEY_BYTES} bytes long");
        return Err(Error::invalid(reason, "use an id or a hash"));
    }

    let mut directory = core.directory().await?;
    let content = compose::content(source, sender, receiver, &directory)?;
    let mut envelope = match route::envelope(&content, &directory) {
        Ok(envelope) if !route::is_for_unnamed(&content.message) => envelope,
        // The cached directory may lack a new agent, subscription or extension.
        _ => {
            directory = Box::pin(core.fresh_directory()).await?;
            route::envelope(&content, &directory)?
        }
    };

    // A reply may have a link of its own, to another message than the one that it was sent for.
    if let Some(answered) = answered
        && reply_links(&content.message).next().is_some_and(|name| answered.has_name(name))
    {
        envelope.answers = Some(answered.seq());
    }

    let linked = reply_links(&content.message).next().and_then(MessageId::read);
    let answers =
        envelope.answers.or(linked.filter(|id| id.tag == core.store.tag()).map(|id| id.seq));

    let keyed = if key.is_some() { Some(Keyed::new(&content, &envelope)) } else { None };
    let is_protocol = system::concerns(&content.message) || sessions::concerns(&content.message);
    let outgoing = Outgoing {
        envelope,
        content,
        key,
        directory: directory.version,
        inbox_limit: core.options.inbox_limit,
    };
    let receipt = if is_protocol {
        Box::pin(append_with_effects(core, outgoing)).await?
    } else {
        append(core, outgoing, route::envelope).await?
    };

    if receipt.is_repeat
        && let Some(keyed) = keyed
    {
        let first = Box::pin(core.letter(receipt.id)).await?;
        keyed.check_repeats(&first)?;
    }
    Ok(Receipt { answers, ..receipt })
}

/// Stores a message. If the directory has changed since it was routed, `reroute` gives a new
/// envelope.
pub(crate) async fn append(
    core: &Core,
    mut outgoing: Outgoing,
    reroute: impl Fn(&Content, &Directory) -> Result<Envelope>,
) -> Result<Receipt> {
    let tag = core.store.tag();
    loop {
        let stale = match core.store.append(outgoing).await? {
            Appended::New(seq) => {
                return Ok(Receipt { id: tag.id(seq), is_repeat: false, answers: None });
            }
            Appended::Repeat(seq) => {
                tracing::debug!(first = %tag.id(seq), "a message's key was used before");
                return Ok(Receipt { id: tag.id(seq), is_repeat: true, answers: None });
            }
            Appended::Stale(stale) => stale,
        };

        tracing::debug!("the directory has changed, so a message is routed again");
        let directory = Box::pin(core.fresh_directory()).await?;
        let mut envelope = reroute(&stale.content, &directory)?;
        envelope.answers = stale.envelope.answers;
        outgoing = Outgoing { envelope, directory: directory.version, ..*stale };
    }
}

/// Sends a command of the protocol. Its effects come first, so that its receiver finds them.
async fn append_with_effects(core: &Core, outgoing: Outgoing) -> Result<Receipt> {
    let mut message = outgoing.content.message.clone();
    let mut effects = Vec::new();
    let outcome = match apply_effects(core, &message, &mut effects).await {
        Ok(()) => append(core, outgoing, route::envelope).await,
        Err(refusal) => Err(refusal),
    };

    let must_undo = match &outcome {
        Ok(receipt) => receipt.is_repeat,
        // After a failure of the store, the message may be there.
        Err(error) => error.kind() != ErrorKind::Store,
    };
    if must_undo {
        for effect in effects {
            core.undo(effect).await;
        }
    }

    let receipt = outcome?;
    if receipt.is_repeat {
        // Under a key that is used again, the stored message may be another.
        message = core.letter(receipt.id).await?.message().clone();
    }
    system::answer(core, &message, receipt.id).await?;
    Ok(receipt)
}

/// Adds to `effects` as it goes, so that the first can be undone if the second is refused.
async fn apply_effects(core: &Core, message: &Message, effects: &mut Vec<Undo>) -> Result<()> {
    effects.extend(system::apply(core, message).await?);
    effects.extend(sessions::apply(core, message).await?);
    Ok(())
}
