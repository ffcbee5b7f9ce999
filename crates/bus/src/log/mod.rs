//! Reads and follows all that was sent.

pub(crate) mod index;
mod own_ids;
mod prune;
mod query;
mod questions;
mod sieve;
pub(crate) mod threads;

use std::fmt;

pub use self::query::Query;
use self::sieve::{Sieve, thread_named_by};
use crate::bus::Bus;
use crate::error::Result;
use crate::id::MessageId;
use crate::ledger::Ledger;
use crate::letter::Letter;
use crate::name::Queue;
use crate::store::{Listener, Offer, Signal};

/// A message in the log.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LogEntry {
    /// The message.
    pub letter: Letter,
    /// The latest message that names it in `supersedes`.
    pub superseded_by: Option<MessageId>,
}

/// Gives the log as it grows; see [`Bus::follow`].
pub struct Follower {
    bus: Bus,
    sieve: Sieve,
    after: u64,
    listener: Listener,
}

impl Bus {
    /// The messages that a query chooses, oldest first. Reading them changes nothing.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn log(&self, query: &Query) -> Result<Vec<LogEntry>> {
        Ok(self.sift(query).await?.0.take())
    }

    /// Gives what [`log`](Self::log) does, and from then on what is sent.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn follow(&self, query: &Query) -> Result<Follower> {
        let listener = self.store().listen(vec![Signal::Log]).await?;
        let (sieve, after) = self.sift(query).await?;
        Ok(Follower { bus: self.clone(), sieve, after, listener })
    }

    pub(crate) async fn unacknowledged(&self, queue: &Queue) -> Result<Vec<u64>> {
        let mut seqs: Vec<_> =
            self.store().waiting(queue).await?.iter().map(|waiting| waiting.seq).collect();
        seqs.extend(
            self.store()
                .update(queue, Offer::Nothing, |ledger: &mut Ledger, _: &[Letter]| {
                    Vec::from_iter(ledger.seqs())
                })
                .await?,
        );
        seqs.sort_unstable();
        seqs.dedup();
        Ok(seqs)
    }

    /// Reads as much of the log's end as the query needs. Gives the number that it read through.
    async fn sift(&self, query: &Query) -> Result<(Sieve, u64)> {
        let (mut query, end) = (query.clone(), self.store().last().await?);
        if let Some(thread) = query.thread.take() {
            query.thread = Some(self.thread_of(thread).await?);
        }
        let directory = self.fresh_directory().await?;
        let groups = query
            .agent
            .iter()
            .flat_map(|agent| directory.agent(agent))
            .flat_map(|(_, queues)| &queues[1..]);
        let queues: Vec<_> =
            groups.map(|queue| queue.as_str().into()).chain(query.agent.clone()).collect();
        let enough = query.last.filter(|_| query.thread.is_none() && !query.only_unanswered);
        let mut reach = enough.map_or(end, |last| (last as u64).max(1));
        loop {
            let (mut sieve, mut after) =
                (Sieve::new(query.clone(), queues.clone()), end.saturating_sub(reach));
            while after < end {
                let page = self.store().page(after).await?;
                page.letters.into_iter().for_each(|letter| sieve.read(letter));
                after = page.through.max(after + 1);
            }
            if reach >= end || enough.is_some_and(|last| sieve.len() >= last) {
                return Ok((sieve, after));
            }
            reach = reach.saturating_mul(8);
        }
    }

    /// The name of the thread that a message's id is in, or the id of its first message.
    async fn thread_of(&self, mut name: String) -> Result<String> {
        let mut before = u64::MAX;
        while let Some(id) =
            MessageId::read(&name).filter(|id| id.tag == self.store().tag() && id.seq < before)
        {
            let Some(letter) = self.store().get(id.seq).await? else { break };
            if let Some(thread) = thread_named_by(&letter) {
                return Ok(thread.into());
            }
            let Some(parent) = letter.answers().chain(letter.ids("supersedes")).next() else {
                break;
            };
            name = letter.exact_link(parent).map_or_else(|| parent.into(), |id| id.to_string());
            before = id.seq;
        }
        Ok(name)
    }
}

impl Follower {
    /// Waits until there are further messages, and gives them. Cancelling it loses nothing.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn next(&mut self) -> Result<Vec<LogEntry>> {
        loop {
            let entries = self.sieve.take();
            if !entries.is_empty() {
                return Ok(entries);
            }
            let page = self.bus.store().page(self.after).await?;
            if page.through <= self.after {
                self.listener.wait().await;
            }
            self.after = page.through.max(self.after);
            page.letters.into_iter().for_each(|letter| self.sieve.read(letter));
        }
    }
}

/// As a [`Delivery`](crate::Delivery) is shown.
impl fmt::Display for LogEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let remark = self.superseded_by.map(|id| format!("superseded by {id}"));
        f.write_str(&self.letter.quoted([remark], &self.letter.text()))
    }
}

impl fmt::Debug for Follower {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Follower").finish_non_exhaustive()
    }
}
