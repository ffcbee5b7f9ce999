//! Reads and follows all that was sent.

mod filter;
pub(crate) mod index;
pub(crate) mod own_ids;
mod prune;
mod query;
mod questions;
mod search;
pub(crate) mod threads;
pub(crate) mod titles;
pub(crate) mod verdicts;

use std::fmt;
use std::sync::Arc;

use self::filter::Filter;
pub(crate) use self::prune::prune;
pub use self::query::Query;
use crate::core::Core;
use crate::store::{Listener, Signal};
use crate::types::directory::Directory;
use crate::types::error::Result;
use crate::types::fields::field_text;
use crate::types::id::MessageId;
use crate::types::letter::Letter;

/// A message in the log.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LogEntry {
    /// The message.
    pub letter: Letter,
    /// The latest message that names it in `supersedes`.
    pub superseded_by: Option<MessageId>,
}

/// Gives the log as it grows; see [`Bus::follow`](crate::Bus::follow).
pub struct Follower {
    core: Arc<Core>,
    filter: Filter,
    after: u64,
    listener: Listener,
}

/// The messages that a query chooses, oldest first.
pub(crate) async fn read(core: &Core, query: &Query) -> Result<Vec<LogEntry>> {
    let (mut filter, _) = scan(core, query).await?;
    Ok(filter.take())
}

/// Reads as much of the log's end as the query needs. Also gives the number that it read through.
async fn scan(core: &Core, query: &Query) -> Result<(Filter, u64)> {
    let end = core.store.last().await?;
    let mut query = query.clone();
    if let Some(thread) = query.thread.take() {
        query.thread = Some(thread_of(core, thread).await?);
    }
    let directory = core.fresh_directory().await?;
    let queues = queue_names(&query, &directory);

    // Whether a message is in a thread, or is answered, may depend on any other. For all other
    // queries with `last`, the end of the log is tried first, and more of it until there is enough.
    let needs_whole_log = query.thread.is_some() || query.only_unanswered;
    let enough = if needs_whole_log { None } else { query.last };
    let mut window = enough.map_or(end, |last| (last as u64).max(1));
    loop {
        let mut filter = Filter::new(query.clone(), queues.clone());
        let mut after = end.saturating_sub(window);
        while after < end {
            let page = core.store.page(after).await?;
            filter.read_all(page.letters);
            after = page.through.max(after + 1);
        }

        if window >= end || enough.is_some_and(|last| filter.len() >= last) {
            return Ok((filter, after));
        }
        window = window.saturating_mul(8);
    }
}

/// The queues of a query's agent. A group, or an agent that was removed, has only its own.
fn queue_names(query: &Query, directory: &Directory) -> Vec<String> {
    let Some(agent) = &query.agent else { return Vec::new() };
    match directory.queues(agent) {
        Ok(queues) => queues.iter().map(|queue| queue.as_str().into()).collect(),
        Err(_) => vec![agent.clone()],
    }
}

/// The name of the thread that a message's id is in, or the id of its first message.
async fn thread_of(core: &Core, mut name: String) -> Result<String> {
    // Each step goes to an earlier message, so links that form a circle still end.
    let mut before = u64::MAX;
    while let Some(id) = MessageId::read(&name)
        && id.tag == core.store.tag()
        && id.seq < before
    {
        let Some(letter) = core.store.get(id.seq).await? else { break };
        if let Some(thread) = thread_named_by(&letter) {
            return Ok(thread.into());
        }

        let Some(parent) = parent_names(&letter).next() else { break };
        name = match letter.exact_link(parent) {
            Some(parent_id) => parent_id.to_string(),
            None => parent.into(),
        };
        before = id.seq;
    }
    Ok(name)
}

/// The thread that a letter names: its `thread`, its `sid`, or the id of the stream that it starts.
fn thread_named_by(letter: &Letter) -> Option<&str> {
    let message = letter.message();
    let stream = if message.command() == "STREAM" { field_text(message, "id") } else { None };
    field_text(message, "thread").or(field_text(message, "sid")).or(stream)
}

/// The names of the messages that a letter answers or supersedes, whose thread it joins.
fn parent_names(letter: &Letter) -> impl Iterator<Item = &str> {
    letter.reply_links().chain(letter.ids("supersedes"))
}

impl Follower {
    pub(crate) async fn new(core: Arc<Core>, query: &Query) -> Result<Self> {
        // Listening begins first, so that a message sent during the scan is not missed.
        let listener = core.store.listen(vec![Signal::Log]).await?;
        let (filter, after) = scan(&core, query).await?;
        Ok(Self { core, filter, after, listener })
    }

    /// Waits until there are further messages, and gives them. Cancelling it loses nothing.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn next(&mut self) -> Result<Vec<LogEntry>> {
        loop {
            let entries = self.filter.take();
            if !entries.is_empty() {
                return Ok(entries);
            }

            let page = self.core.store.page(self.after).await?;
            if page.through <= self.after {
                self.listener.wait().await;
            }
            self.after = page.through.max(self.after);
            self.filter.read_all(page.letters);
        }
    }
}

/// As a [`Delivery`](crate::Delivery) is shown.
impl fmt::Display for LogEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let remark = self.superseded_by.map(|id| format!("superseded by {id}"));
        f.write_str(&self.letter.block_quote([remark], &self.letter.text()))
    }
}

impl fmt::Debug for Follower {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Follower").finish_non_exhaustive()
    }
}
