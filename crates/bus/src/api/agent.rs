//! The handle that acts for one agent.

use std::sync::Arc;
use std::time::Duration;

use tersely_message::Message;

use super::bus::Bus;
use crate::core::Core;
use crate::receiving::Outcome;
use crate::receiving::inbox::Inbox;
use crate::reservations::{Reservation, Reserve};
use crate::sending::Receipt;
use crate::sending::reply::send_reply;
use crate::types::error::Result;
use crate::types::id::MessageId;
use crate::types::letter::Letter;
use crate::types::mail::Mail;
use crate::{agents, presence, receiving, reservations, sending};

/// Acts for one agent, and can't send under another's name or read another's mail. Clones share it.
#[derive(Clone, Debug)]
pub struct Agent {
    pub(crate) bus: Bus,
    pub(crate) name: Arc<str>,
}

impl Agent {
    pub(super) fn core(&self) -> &Core {
        &self.bus.core
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Checks a message and stores it. From then on it is delivered until it is acknowledged.
    ///
    /// # Errors
    ///
    /// The message has a fault or names another sender, a recipient is unknown, its session doesn't
    /// allow it, its key is another message's, or an inbox or the disk is full: nobody gets it
    /// then. After [`ErrorKind::Store`](crate::ErrorKind::Store) it may have been stored, so send
    /// it again with the same [key](Mail::key).
    pub async fn send(&self, mail: impl Into<Mail>) -> Result<Receipt> {
        let receipt = sending::send(self.core(), Some(&self.name), mail.into()).await?;
        receiving::end_claims(self.core(), receipt).await;
        Ok(receipt)
    }

    /// Answers a message's sender, with the link that [`request`](Self::request) and the log look
    /// for.
    ///
    /// A command gets `ref` and the session's `sid`; a note gets `in-reply-to`, and the `topic`,
    /// `thread` and `cc`. What it has already stays. The same reply to the same message is sent once, so a
    /// handler that runs twice doesn't answer twice. A reply that reports a group's task as done
    /// also acknowledges it.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send), or there is no such message.
    pub async fn reply(&self, id: MessageId, mail: impl Into<Mail>) -> Result<Receipt> {
        let mail = mail.into();
        let letter = self.core().letter(id).await?;
        let receipt = send_reply(self.core(), &self.name, &letter, id, mail).await?;
        receiving::end_claims(self.core(), receipt).await;
        Ok(receipt)
    }

    /// Sends a message, and gives the first reply to it, which is acknowledged.
    ///
    /// A reply names it with `ref` or `in-reply-to`, as [`Delivery::reply`](crate::Delivery::reply)
    /// does, and is not `WAIT`. An `ERR` with `retry:T` is answered with `RETRY` after its `delay`,
    /// as attempts and time allow. Any other `ERR` is the reply. Other mail, and later replies,
    /// stay in the inbox.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send), [`ErrorKind::Dead`](crate::ErrorKind::Dead) once it is a dead letter
    /// for all of its recipients, or [`ErrorKind::Timeout`](crate::ErrorKind::Timeout). The request
    /// may still be handled then, unless it has a `ttl`.
    pub async fn request(&self, mail: impl Into<Mail>, timeout: Duration) -> Result<Letter> {
        receiving::request(self.core(), &self.name, mail.into(), timeout).await
    }

    /// A reader of its mail, and of that of its groups.
    pub fn inbox(&self) -> Inbox {
        Inbox::new(self.bus.core.clone(), self.name.clone())
    }

    /// The first 1,000 messages that it could receive now, once one of them is not among the
    /// `known`.
    ///
    /// It takes nothing, so it can tell an agent of mail that the agent reads elsewhere. After
    /// `wait` it gives what there is.
    ///
    /// # Errors
    ///
    /// The agent was removed, or the store fails.
    pub async fn peek(&self, known: &[MessageId], wait: Duration) -> Result<Vec<MessageId>> {
        receiving::peek(self.bus.core.clone(), self.name.clone(), known, wait).await
    }

    /// Acknowledges messages, so that they don't come again. Doing so twice is no error.
    ///
    /// # Errors
    ///
    /// One is unknown or not for this agent, and then none is acknowledged. Or a group's message
    /// was not received, or has passed to another member.
    pub async fn ack(&self, ids: &[MessageId]) -> Result<()> {
        receiving::settle_ids(self.core(), &self.name, ids, Outcome::Ack).await
    }

    /// Says that messages could not be handled. Each comes again after a delay, or becomes a dead
    /// letter.
    ///
    /// # Errors
    ///
    /// As [`ack`](Self::ack).
    pub async fn fail(&self, ids: &[MessageId], cause: &str) -> Result<()> {
        receiving::settle_ids(self.core(), &self.name, ids, Outcome::failure(cause)).await
    }

    /// Has the events of a topic sent to it from now on. `build.*` is all that begin with `build.`.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send).
    pub async fn subscribe(&self, topic: &str) -> Result<()> {
        self.send(Message::builder("SUB").field("topic", topic).build()?).await?;
        Ok(())
    }

    /// Ends a subscription.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send).
    pub async fn unsubscribe(&self, topic: &str) -> Result<()> {
        self.send(Message::builder("UNSUB").field("topic", topic).build()?).await?;
        Ok(())
    }

    /// Sends each subscriber of a topic an `EVT` with this `data`.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send).
    pub async fn publish(
        &self,
        topic: &str,
        data: impl Into<tersely_message::Value>,
    ) -> Result<Receipt> {
        self.send(Message::builder("PUB").field("topic", topic).field("data", data).build()?).await
    }

    /// Reserves paths, so that no other agent can. Reserving a pattern again renews it.
    ///
    /// If the agent is [present](crate::Bus::take_seat), the reservations also end when it goes.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Conflict`](crate::ErrorKind::Conflict) names the holder of an overlapping
    /// pattern, and then nothing is reserved. Or a pattern leads out of the repository.
    pub async fn reserve(&self, request: Reserve) -> Result<Vec<Reservation>> {
        let visits = presence::open_visits(self.core(), &self.name).await?;
        reservations::reserve(self.core(), &self.name, visits.first().copied(), request).await
    }

    /// Ends its reservations of these patterns, or with none, all. Gives the patterns that it held.
    ///
    /// # Errors
    ///
    /// A pattern leads out of the repository, or the store fails.
    pub async fn release(&self, patterns: &[String]) -> Result<Vec<String>> {
        reservations::release(self.core(), &self.name, patterns).await
    }

    /// Leaves a group. The group's mail waits for its other members, or for later ones.
    ///
    /// # Errors
    ///
    /// It is not in that group.
    pub async fn leave(&self, group: &str) -> Result<()> {
        agents::leave_group(self.core(), &self.name, group).await
    }
}
