//! What a store does: it keeps a log of messages, the queues that they wait in, and small
//! documents.
//!
//! This module has the types that all stores share. The stores themselves are in `backends`.

mod backends;
mod backoff;
mod bell;
mod json;

use std::sync::Arc;

use foldhash::HashSet;

pub(crate) use self::backends::Store;
pub(crate) use self::backoff::Backoff;
pub(crate) use self::bell::{Bell, Listener, Signal};
pub(crate) use self::json::{from_json, to_json};
use crate::delivery_state::DeliveryState;
use crate::time::Time;
use crate::types::content::Content;
use crate::types::error::{Error, Result};
use crate::types::letter::{Envelope, Letter};
use crate::types::name::Queue;

/// The version of what a bus stores on NATS and beside inbox folders. SQLite's tables have their
/// own.
pub(crate) const FORMAT: u32 = 1;

/// A message to append.
#[derive(Clone)]
pub(crate) struct Outgoing {
    pub(crate) envelope: Envelope,
    pub(crate) content: Content,
    pub(crate) key: Option<String>,
    /// The version of the directory that it was routed by.
    pub(crate) directory: u64,
    pub(crate) inbox_limit: usize,
}

pub(crate) enum Appended {
    New(u64),
    /// Its sender has used its key before, for the message with this number.
    Repeat(u64),
    /// The directory has changed, so it must be routed again.
    Stale(Box<Outgoing>),
}

/// Which waiting letters a change of a delivery state is offered.
#[derive(Clone)]
pub(crate) enum Offer {
    Nothing,
    /// The first few, by priority and then as accepted. A store needn't load more than fill a
    /// batch.
    First(usize),
    /// These letters, where they are still waiting. NATS also offers all before them, as it can
    /// only take from the front.
    These(Vec<Letter>),
    /// Like `These`, with no others added. It is for a step that only looks, and admits none.
    Among(Vec<Letter>),
}

/// A change of a delivery state. NATS runs it again when another process was quicker.
pub(crate) trait Step<T>:
    FnMut(&mut DeliveryState, &[Letter]) -> T + Send + 'static
{
}

impl<T, F: FnMut(&mut DeliveryState, &[Letter]) -> T + Send + 'static> Step<T> for F {}

/// A message in a queue that no delivery state has yet.
pub(crate) struct Waiting {
    pub(crate) seq: u64,
    pub(crate) expires: Option<Time>,
}

impl Waiting {
    fn of(letter: &Letter) -> Self {
        Self { seq: letter.seq(), expires: letter.envelope().expires }
    }
}

/// Some of the log. It may be empty where the log was pruned.
pub(crate) struct Page {
    pub(crate) letters: Vec<Letter>,
    /// Where the next page begins.
    pub(crate) through: u64,
}

/// Which messages to remove from the log.
pub(crate) struct Prune {
    pub(crate) accepted_by: Time,
    pub(crate) through: u64,
    pub(crate) keep: HashSet<u64>,
}

impl Prune {
    fn takes(&self, seq: u64, accepted: Time) -> bool {
        seq <= self.through && accepted <= self.accepted_by && !self.keep.contains(&seq)
    }
}

#[derive(Clone)]
pub(crate) struct Document {
    pub(crate) text: Arc<str>,
    /// It grows with each write, from 0 for none.
    pub(crate) version: u64,
}

pub(crate) fn check_format(found: u32, store: &str) -> Result<()> {
    if found > FORMAT {
        return Err(later_format(found, FORMAT, store));
    }
    Ok(())
}

fn later_format(found: u32, latest: u32, store: &str) -> Error {
    let message = format!("{store} has format {found}, and this release reads up to {latest}");
    Error::store(message).with_hint("upgrade tersely")
}

/// The key of the document that holds a queue's delivery state.
fn delivery_state_key(queue: &Queue) -> String {
    format!("ledger/{}", queue.as_str())
}
