//! What the bus itself does under the name `SYS`: it changes the directory, and answers questions.

use tersely_message::{Message, MessageBuilder, Receiver};

use super::{append, extensions, topics};
use crate::core::{Core, Undo};
use crate::sessions;
use crate::store::Outgoing;
use crate::time::now;
use crate::types::content::{Content, Form};
use crate::types::directory::{DIRECTORY, Directory, Listing};
use crate::types::error::Result;
use crate::types::fields::{field_text, is_for_bus, not_found_answer, registered_extension};
use crate::types::id::MessageId;
use crate::types::letter::{DEFAULT_PRIORITY, Envelope};
use crate::types::name::SYS;

/// Whether the bus must act on a message, beyond delivering it.
pub(super) fn concerns(message: &Message) -> bool {
    (is_for_bus(message) && message.command() != "PUB") || registered_extension(message).is_some()
}

/// Registers the extension or changes the subscription that a message asks for, if any.
pub(super) async fn apply(core: &Core, message: &Message) -> Result<Option<Undo>> {
    if let Some(name) = registered_extension(message)
        && let Some(schema) = message.get("schema")
    {
        return core.change(DIRECTORY, |listing| extensions::register(listing, name, schema)).await;
    }
    if is_for_bus(message) && matches!(message.command(), "SUB" | "UNSUB") {
        return topics::change_subscription(core, message).await;
    }
    Ok(None)
}

/// Puts the bus's answer in the sender's inbox, if the message with this `id` asks it something.
pub(super) async fn answer(core: &Core, question: &Message, id: MessageId) -> Result<()> {
    if !is_for_bus(question) {
        return Ok(());
    }
    let Some(asker) = question.sender() else { return Ok(()) };
    let directory = core.fresh_directory().await?;
    let Some(builder) = answer_to(core, question, asker, &directory.listing).await? else {
        return Ok(());
    };

    let link = match field_text(question, "id") {
        Some(own_id) => own_id.to_owned(),
        None => id.to_string(),
    };
    let message = builder.sender(SYS).receiver(Receiver::from(asker)).field("ref", link).build()?;
    let outgoing = Outgoing {
        envelope: answer_envelope(asker, id, &directory)?,
        content: Content::of_command(message),
        // A question that is sent again gets no second answer.
        key: Some(id.to_string()),
        directory: directory.version,
        // The question is accepted, so its answer can't be refused.
        inbox_limit: usize::MAX,
    };
    append(core, outgoing, |_, directory| answer_envelope(asker, id, directory)).await?;
    Ok(())
}

async fn answer_to(
    core: &Core,
    question: &Message,
    asker: &str,
    listing: &Listing,
) -> Result<Option<MessageBuilder>> {
    let registered: Vec<_> = listing.extensions.keys().cloned().collect();
    if let Some(answer) = extensions::standard_answer(question, &registered, listing) {
        return Ok(Some(answer));
    }
    if let Some(peer) = field_text(question, "peer")
        && sessions::asks_for_context(question)
    {
        return Ok(Some(sessions::context_answer(core, question, asker, peer).await?));
    }

    // The sender of these waits for an answer.
    if matches!(question.command(), "GET" | "REQ" | "DO" | "HELLO") {
        return Ok(Some(not_found_answer("service")));
    }
    Ok(None)
}

fn answer_envelope(asker: &str, question: MessageId, directory: &Directory) -> Result<Envelope> {
    Ok(Envelope {
        at: now(),
        sender: SYS.into(),
        queues: vec![directory.inbox(asker)?.clone()],
        priority: DEFAULT_PRIORITY,
        expires: None,
        form: Form::Ail,
        answers: Some(question.seq),
    })
}
