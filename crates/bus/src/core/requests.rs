//! The requests of this process that wait for a reply.
//!
//! A request looks for its reply in the log. A reader of the same agent may come upon the reply
//! first, and then passes it to the request in place of delivering it.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{RwLock, RwLockReadGuard};

use crate::types::fields::field_text;
use crate::types::letter::Letter;
use crate::types::name::SYS;

/// How many taken replies are remembered, for readers that had claimed them at the time.
const MAX_TAKEN: usize = 4096;

#[derive(Default)]
pub(crate) struct PendingRequests {
    /// Held for reading while a request is sent and registered, so that a reader can wait for that.
    registering: RwLock<()>,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    pending: Vec<Pending>,
    /// The replies that requests have taken, each with the agent that asked.
    taken: BTreeSet<(u64, Arc<str>)>,
    last_ticket: u64,
}

struct Pending {
    ticket: u64,
    request: Letter,
    reply: Option<Letter>,
}

/// A registered request. Dropping it ends the wait.
pub(crate) struct Ticket<'r> {
    requests: &'r PendingRequests,
    number: u64,
}

impl PendingRequests {
    /// Holds readers back until the guard is dropped, as a reply may come before
    /// [`Self::register`].
    pub(crate) async fn begin_registering(&self) -> RwLockReadGuard<'_, ()> {
        self.registering.read().await
    }

    /// Waits until every request that is being sent is registered.
    pub(crate) async fn wait_for_registrations(&self) {
        drop(self.registering.write().await);
    }

    pub(crate) fn register(&self, request: Letter, agent: &str, is_repeat: bool) -> Ticket<'_> {
        let mut table = self.table.lock();
        if is_repeat {
            // A repeated request asks again for a reply that an earlier call may have taken.
            table.taken.retain(|(seq, asker)| *seq < request.seq() || **asker != *agent);
        }

        table.last_ticket += 1;
        let number = table.last_ticket;
        table.pending.push(Pending { ticket: number, request, reply: None });
        Ticket { requests: self, number }
    }

    /// Offers a letter to all of an agent's requests, and says whether one has taken it.
    pub(crate) fn offer(&self, letter: &Letter, agent: &Arc<str>) -> bool {
        self.table.lock().offer(letter, agent, None)
    }
}

impl Table {
    fn offer(&mut self, letter: &Letter, agent: &Arc<str>, only_ticket: Option<u64>) -> bool {
        if self.taken.contains(&(letter.seq(), agent.clone())) {
            return true;
        }

        let answered = self.pending.iter_mut().find(|pending| {
            only_ticket.is_none_or(|ticket| ticket == pending.ticket)
                && pending.reply.is_none()
                && pending.request.sender() == &**agent
                && is_reply(letter, &pending.request)
        });
        let Some(answered) = answered else { return false };
        answered.reply = Some(letter.clone());

        self.taken.insert((letter.seq(), agent.clone()));
        if self.taken.len() > MAX_TAKEN {
            self.taken.pop_first();
        }
        true
    }

    fn get_mut(&mut self, ticket: u64) -> Option<&mut Pending> {
        self.pending.iter_mut().find(|pending| pending.ticket == ticket)
    }
}

impl Ticket<'_> {
    /// Offers a letter to this request alone.
    pub(crate) fn offer(&self, letter: &Letter, agent: &Arc<str>) {
        self.requests.table.lock().offer(letter, agent, Some(self.number));
    }

    pub(crate) fn reply(&self) -> Option<Letter> {
        self.requests.table.lock().get_mut(self.number)?.reply.clone()
    }

    /// Lets the request take another reply.
    pub(crate) fn clear_reply(&self) {
        if let Some(pending) = self.requests.table.lock().get_mut(self.number) {
            pending.reply = None;
        }
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        self.requests.table.lock().pending.retain(|pending| pending.ticket != self.number);
    }
}

/// A quick test that rules out most mail without taking a lock.
pub(crate) fn may_be_reply(letter: &Letter) -> bool {
    letter.reply_links().next().is_some() || letter.message().command() == "HELLO"
}

fn is_reply(letter: &Letter, request: &Letter) -> bool {
    letter.seq() > request.seq()
        && (is_hello_back(letter, request) || letter.is_reply_to(request))
        && letter.message().command() != "WAIT"
        && letter.recipients().any(|recipient| recipient == request.sender())
        && may_answer(letter.sender(), request)
}

/// A `HELLO` answers another of the same session, even with no link.
fn is_hello_back(letter: &Letter, request: &Letter) -> bool {
    letter.message().command() == "HELLO"
        && request.message().command() == "HELLO"
        && field_text(letter.message(), "sid") == field_text(request.message(), "sid")
}

/// The bus and the agents that were asked may answer, and anyone if a group was asked.
fn may_answer(agent: &str, request: &Letter) -> bool {
    let queues = &request.envelope().queues;
    queues.iter().any(|queue| queue.group().is_some() || queue.as_str() == agent) || agent == SYS
}
