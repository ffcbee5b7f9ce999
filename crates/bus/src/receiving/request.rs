//! Sends a message and waits for its reply, leaving the rest of the inbox as it is.

use std::sync::Arc;
use std::time::Duration;

use tersely_message::{Message, Value};
use tokio::time::Instant;

use super::delivery::Delivery;
use super::reader::Reader;
use super::{Outcome, settle, status};
use crate::core::{Core, Ticket, may_be_reply};
use crate::sending;
use crate::store::Signal;
use crate::time::deadline;
use crate::types::error::{Error, ErrorKind, Result};
use crate::types::fields::field_is_true;
use crate::types::letter::Letter;
use crate::types::mail::Mail;
use crate::types::name::Queue;

/// No signal comes when a message dies, so a request looks after this long, and then less often.
const FIRST_LOOK: Duration = Duration::from_millis(100);
const MAX_LOOK_INTERVAL: Duration = Duration::from_secs(1);

pub(crate) async fn request(
    core: &Core,
    agent: &Arc<str>,
    mail: Mail,
    timeout: Duration,
) -> Result<Letter> {
    let end = deadline(timeout);
    let (request, ticket) = send_and_register(core, agent, mail).await?;

    let mut after = request.seq();
    let mut attempt = 1;
    let mut sent = request.clone();
    while let Some(reply) = await_reply(core, agent, &ticket, &sent, &mut after, end).await? {
        if let Err(error) = settle(core, agent, vec![reply.clone()], Outcome::Ack).await {
            tracing::debug!(
                kind = ?error.kind(),
                "can't acknowledge a reply, so it stays in the inbox too"
            );
        }

        let message = reply.message();
        let invites_retry = message.command() == "ERR" && field_is_true(message, "retry");
        let delay =
            message.get("delay").and_then(Value::as_duration).unwrap_or(core.options.retry_delay);
        if !invites_retry || attempt >= core.options.max_attempts || deadline(delay) >= end {
            return Ok(reply);
        }

        attempt += 1;
        tracing::debug!(request = %request.id(), attempt, ?delay, "retrying a request");
        tokio::time::sleep(delay).await;
        ticket.clear_reply();
        let retry = retry_of(&request, reply.sender(), attempt)?;
        let receipt = sending::send(core, Some(agent), retry.into()).await?;
        sent = core.letter(receipt.id).await?;
    }

    let reason = format!("no reply to `{}` came within {timeout:?}", request.id());
    Err(Error::new(ErrorKind::Timeout, reason).with_hint("a later reply goes to the inbox"))
}

async fn send_and_register<'c>(
    core: &'c Core,
    agent: &str,
    mail: Mail,
) -> Result<(Letter, Ticket<'c>)> {
    let _registering = core.requests.begin_registering().await;
    let receipt = sending::send(core, Some(agent), mail).await?;
    let request = core.letter(receipt.id).await?;
    let ticket = core.requests.register(request.clone(), agent, receipt.is_repeat);
    Ok((request, ticket))
}

fn retry_of(request: &Letter, receiver: &str, attempt: u32) -> Result<Message> {
    let mut retry = Message::builder("RETRY")
        .receiver(receiver)
        .field("ref", request.id().to_string())
        .field("attempt", attempt);
    if let Some(sid) = request.message().get("sid") {
        retry = retry.field("sid", sid.clone());
    }
    Ok(retry.build()?)
}

/// Reads the log from `after` on, until a reply is there, the time is up, or `sent` is dead.
async fn await_reply(
    core: &Core,
    agent: &Arc<str>,
    ticket: &Ticket<'_>,
    sent: &Letter,
    after: &mut u64,
    end: Instant,
) -> Result<Option<Letter>> {
    let listener = core.store.listen(vec![Signal::Queue(Queue::new(agent))]).await?;
    let mut interval = FIRST_LOOK;
    let mut next_look = deadline(interval);
    let mut death: Option<String> = None;
    loop {
        let page = core.store.page(*after).await?;
        let is_at_end = page.through <= *after;
        *after = page.through.max(*after);
        for letter in page.letters.iter().filter(|letter| may_be_reply(letter)) {
            ticket.offer(letter, agent);
        }

        let reply = ticket.reply();
        if reply.is_some() || Instant::now() >= end {
            return Ok(reply);
        }
        if !is_at_end {
            continue;
        }
        // The log was read again after the death, as a handler may reply and then fail.
        if let Some(cause) = death {
            return Err(
                Error::new(ErrorKind::Dead, cause).with_hint("`tersely dead` lists and replays it")
            );
        }

        listener.wait_until(next_look.min(end)).await;
        if Instant::now() >= next_look {
            death = Box::pin(status::cause_of_death(core, sent)).await?;
            interval = (interval * 2).min(MAX_LOOK_INTERVAL);
            next_look = deadline(interval);
        }
    }
}

/// Acknowledges the deliveries that the agent's requests take as replies, and gives the rest.
pub(super) async fn without_awaited_replies(
    reader: &Reader,
    deliveries: Vec<Delivery>,
) -> Result<Vec<Delivery>> {
    let requests = &reader.core.requests;
    requests.wait_for_registrations().await;

    let (taken, rest): (Vec<_>, _) = deliveries
        .into_iter()
        .partition(|delivery| requests.offer(delivery.letter(), &reader.agent));
    Delivery::ack_all(&taken).await?;
    Ok(rest)
}
