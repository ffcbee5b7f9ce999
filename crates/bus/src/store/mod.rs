//! What a store does: it keeps a log of messages, the queues that they wait in, and small documents.

mod bell;
mod memory;
#[cfg(feature = "nats")]
mod nats;
mod sqlite;

use std::sync::Arc;

use foldhash::HashSet;

pub(crate) use self::bell::{Bell, Listener, Signal};
pub(crate) use self::memory::Memory;
#[cfg(feature = "nats")]
pub(crate) use self::nats::Nats;
pub(crate) use self::sqlite::Sqlite;
use crate::content::Content;
use crate::error::{Error, Result};
use crate::id::Tag;
use crate::ledger::Ledger;
use crate::letter::{Envelope, Letter};
use crate::name::Queue;
use crate::util::Time;

/// The version of what a bus stores on NATS and beside inbox folders. SQLite's tables have their own.
pub(crate) const FORMAT: u32 = 1;

/// The most messages that a store in this process or on this disk lets a queue's readers have open.
const LOCAL_CAPACITY: usize = 100_000;

pub(crate) enum Store {
    Memory(Memory),
    Sqlite(Sqlite),
    #[cfg(feature = "nats")]
    Nats(Box<Nats>),
}

/// A message to append.
#[derive(Clone)]
pub(crate) struct Draft {
    pub(crate) envelope: Envelope,
    pub(crate) content: Content,
    pub(crate) key: Option<String>,
    /// The version of the directory that it was routed by.
    pub(crate) directory: u64,
    pub(crate) inbox_limit: usize,
}

pub(crate) enum Appended {
    New(u64),
    /// Its sender has used its key before, for this message.
    Repeat(u64),
    /// The directory has changed, so it must be routed again.
    Stale(Box<Draft>),
}

/// Which waiting letters a change of a ledger is offered.
#[derive(Clone)]
pub(crate) enum Offer {
    Nothing,
    /// The first few, by priority and then as accepted. A store needn't load more than fill a batch.
    First(usize),
    /// Those of these that are waiting. NATS adds all before them, as it can only take from the front.
    These(Vec<Letter>),
    /// Those of these that are waiting, and no others, for a step that takes none.
    Among(Vec<Letter>),
}

/// A change of a ledger. NATS runs it again when another process was quicker.
pub(crate) trait Step<T>: FnMut(&mut Ledger, &[Letter]) -> T + Send + 'static {}

impl<T, F: FnMut(&mut Ledger, &[Letter]) -> T + Send + 'static> Step<T> for F {}

/// A message in a queue that no ledger has yet.
pub(crate) struct Waiting {
    pub(crate) seq: u64,
    pub(crate) expires: Option<Time>,
}

/// Some of the log. It may be empty where the log was pruned.
pub(crate) struct Page {
    pub(crate) letters: Vec<Letter>,
    /// Where the next page begins.
    pub(crate) through: u64,
}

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

/// Forwards methods to the store in use. The futures of NATS are boxed, or every caller's would be as large.
macro_rules! forward {
    ($($(#[$doc:meta])* fn $name:ident $(<$result:ident>)? ($($argument:ident: $type:ty),*) -> $output:ty;)*) => {$(
        $(#[$doc])*
        pub(crate) async fn $name $(<$result: Send + 'static>)? (&self, $($argument: $type),*) -> Result<$output> {
            match self {
                Self::Memory(store) => {
                    // It never waits, so it must let other tasks run.
                    tokio::task::coop::consume_budget().await;
                    store.$name($($argument),*)
                }
                Self::Sqlite(store) => store.$name($($argument),*).await,
                #[cfg(feature = "nats")]
                Self::Nats(store) => Box::pin(store.$name($($argument),*)).await,
            }
        }
    )*};
}

impl Store {
    forward! {
        /// Logs a message and puts it in its queues. When this returns, it is kept.
        fn append(draft: Draft) -> Appended;
        /// Changes a queue's ledger, with no other change between reading and writing it.
        fn update<T>(queue: &Queue, offer: Offer, step: impl Step<T>) -> T;
        /// Every queue that has or had mail.
        fn queues() -> Vec<Queue>;
        fn waiting(queue: &Queue) -> Vec<Waiting>;
        /// How many of a queue's messages aren't acknowledged.
        fn size(queue: &Queue) -> usize;

        fn get(seq: u64) -> Option<Letter>;
        fn page(after: u64) -> Page;
        /// No message has a higher number.
        fn last() -> u64;
        /// Removes messages from the log, and says how many.
        fn prune(prune: Prune) -> usize;

        fn read(key: &str) -> Option<Document>;
        /// Writes a document if it still has the `expected` version, and gives the new one.
        fn write(key: &str, text: Arc<str>, expected: u64) -> Option<u64>;
        fn delete(key: &str) -> ();
        /// The documents whose keys begin with `folder/`.
        fn list(folder: &str) -> Vec<Document>;

        /// Begins to listen for these changes, by this process or another.
        fn listen(signals: Vec<Signal>) -> Listener;
    }

    pub(crate) fn tag(&self) -> Tag {
        match self {
            Self::Memory(store) => store.tag,
            Self::Sqlite(store) => store.tag,
            #[cfg(feature = "nats")]
            Self::Nats(store) => store.tag,
        }
    }

    pub(crate) fn bell(&self) -> &Bell {
        match self {
            Self::Memory(store) => &store.bell,
            Self::Sqlite(store) => &store.bell,
            #[cfg(feature = "nats")]
            Self::Nats(store) => &store.bell,
        }
    }

    pub(crate) fn capacity(&self) -> usize {
        match self {
            #[cfg(feature = "nats")]
            Self::Nats(_) => nats::CAPACITY,
            _ => LOCAL_CAPACITY,
        }
    }
}
