//! Sends a message and waits for its reply, leaving the rest of the inbox as it is.
//!
//! A request looks for its reply in the log. A reader of the same agent in this process may come
//! upon it first, and then passes it on in place of delivering it.

use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use tersely_message::{Message, Value};
use tokio::sync::RwLock;
use tokio::time::Instant;

use crate::agent::Agent;
use crate::bus::Bus;
use crate::delivery::Delivery;
use crate::error::{Error, ErrorKind, Result};
use crate::letter::{Letter, is_set, word};
use crate::mail::Mail;
use crate::name::Queue;
use crate::store::Signal;
use crate::util::deadline;

/// How many taken replies are remembered, for readers that had them in hand at the time.
const REMEMBERED: usize = 4096;

#[derive(Default)]
pub(crate) struct Requests {
    /// Shared while a request is sent and entered, so that a reader can wait to know of it.
    entering: RwLock<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    awaited: Vec<Awaited>,
    taken: BTreeSet<(u64, Arc<str>)>,
    tickets: u64,
}

struct Awaited {
    ticket: u64,
    request: Letter,
    reply: Option<Letter>,
}

/// A request's place among the awaited, which it gives up when dropped.
struct Ticket<'b>(&'b Bus, u64);

pub(crate) fn may_answer(letter: &Letter) -> bool {
    letter.answers().next().is_some() || letter.message().command() == "HELLO"
}

fn is_reply(letter: &Letter, request: &Letter) -> bool {
    let (said, asked) = (letter.message(), request.message());
    let is_greeting = [said, asked].iter().all(|message| message.command() == "HELLO")
        && word(said, "sid") == word(asked, "sid");
    let was_asked = |queue: &Queue| queue.group().is_some() || queue.as_str() == letter.sender();
    let queues = &request.envelope().queues;
    letter.seq() > request.seq()
        && (is_greeting || letter.is_reply_to(request))
        && said.command() != "WAIT"
        && letter.recipients().any(|recipient| recipient == request.sender())
        && (queues.iter().any(was_asked) || letter.sender() == crate::name::SYS)
}

impl State {
    /// Gives a letter to the agent's request that it answers, or only to that of a `ticket`, and says whether one has it.
    fn offer(&mut self, letter: &Letter, agent: &Arc<str>, ticket: Option<u64>) -> bool {
        if self.taken.contains(&(letter.seq(), agent.clone())) {
            return true;
        }
        let is_waiting = |awaited: &&mut Awaited| {
            ticket.is_none_or(|ticket| ticket == awaited.ticket)
                && awaited.reply.is_none()
                && awaited.request.sender() == &**agent
                && is_reply(letter, &awaited.request)
        };
        let Some(awaited) = self.awaited.iter_mut().find(is_waiting) else { return false };
        awaited.reply = Some(letter.clone());
        self.taken.insert((letter.seq(), agent.clone()));
        if self.taken.len() > REMEMBERED {
            self.taken.pop_first();
        }
        true
    }
}

impl Ticket<'_> {
    fn with<T>(&self, act: impl FnOnce(&mut Option<Letter>) -> T) -> Option<T> {
        let mut state = self.0.0.requests.state.lock();
        state
            .awaited
            .iter_mut()
            .find(|awaited| awaited.ticket == self.1)
            .map(|awaited| act(&mut awaited.reply))
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.0.0.requests.state.lock().awaited.retain(|awaited| awaited.ticket != self.1);
    }
}

impl Agent {
    /// Sends a message, and gives the first reply to it, which is acknowledged.
    ///
    /// A reply names it with `ref` or `in-reply-to`, as [`Delivery::reply`] does, and is not `WAIT`.
    /// An `ERR` with `retry:T` is answered with `RETRY` after its `delay`, as attempts and time allow.
    /// Any other `ERR` is the reply. Other mail, and later replies, stay in the inbox.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send), or [`ErrorKind::Timeout`]. The request may still be handled then,
    /// unless it has a `ttl`.
    pub async fn request(&self, mail: impl Into<Mail>, timeout: Duration) -> Result<Letter> {
        let (mail, end) = (mail.into(), deadline(timeout));
        let (request, ticket) = self.enter(mail).await?;
        let mut after = request.seq();
        for attempt in 2.. {
            let Some(reply) = self.await_reply(&ticket, &mut after, end).await? else { break };
            // If this fails the reply stays in the inbox too, which loses nothing.
            _ = self.settle(vec![reply.clone()], None).await;
            let delay = reply
                .message()
                .get("delay")
                .and_then(Value::as_duration)
                .unwrap_or(self.bus.0.options.retry_delay);
            let invites_retry =
                reply.message().command() == "ERR" && is_set(reply.message(), "retry");
            if !invites_retry || attempt > self.bus.0.options.max_attempts || deadline(delay) >= end
            {
                return Ok(reply);
            }
            tokio::time::sleep(delay).await;
            ticket.with(Option::take);
            let retry = Message::builder("RETRY")
                .receiver(reply.sender())
                .field("ref", request.id().to_string())
                .field("attempt", attempt);
            let sid = request.message().get("sid").cloned();
            self.send(sid.into_iter().fold(retry, |retry, sid| retry.field("sid", sid)).build()?)
                .await?;
        }
        let message = format!("no reply to `{}` came within {timeout:?}", request.id());
        Err(Error::new(ErrorKind::Timeout, message).with_hint("a later reply goes to the inbox"))
    }

    async fn enter(&self, mail: Mail) -> Result<(Letter, Ticket<'_>)> {
        let requests = &self.bus.0.requests;
        let _entering = requests.entering.read().await;
        let receipt = self.send(mail).await?;
        let request = self.bus.letter(receipt.id).await?;
        let mut state = requests.state.lock();
        state.tickets += 1;
        let ticket = state.tickets;
        if receipt.is_repeat {
            // It asks again for a reply that an earlier call may have taken.
            state.taken.retain(|(seq, agent)| *seq < request.seq() || *agent != self.name);
        }
        state.awaited.push(Awaited { ticket, request: request.clone(), reply: None });
        Ok((request, Ticket(&self.bus, ticket)))
    }

    /// Reads the log from `after` on until a reply is there.
    async fn await_reply(
        &self,
        ticket: &Ticket<'_>,
        after: &mut u64,
        end: Instant,
    ) -> Result<Option<Letter>> {
        let store = self.bus.store();
        let listener = store.listen(vec![Signal::Queue(Queue::spelled(&self.name))]).await?;
        loop {
            let page = store.page(*after).await?;
            let is_at_end = page.through <= *after;
            *after = page.through.max(*after);
            for letter in page.letters.iter().filter(|letter| may_answer(letter)) {
                self.bus.0.requests.state.lock().offer(letter, &self.name, Some(ticket.1));
            }
            let reply = ticket.with(|reply| reply.clone()).flatten();
            if reply.is_some() || Instant::now() >= end {
                return Ok(reply);
            }
            if is_at_end {
                listener.wait_until(end).await;
            }
        }
    }

    /// Acknowledges the replies that this agent's requests have taken, and gives the rest.
    pub(crate) async fn without_awaited(&self, deliveries: Vec<Delivery>) -> Result<Vec<Delivery>> {
        let requests = &self.bus.0.requests;
        drop(requests.entering.write().await);
        let is_taken =
            |delivery: &Delivery| requests.state.lock().offer(delivery.letter(), &self.name, None);
        let (taken, rest): (Vec<_>, _) = deliveries.into_iter().partition(is_taken);
        Delivery::ack_all(&taken).await?;
        Ok(rest)
    }
}
