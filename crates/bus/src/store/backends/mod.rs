//! The stores, one module each.
//!
//! To add one, give it a module here with the methods that `forward!` lists below, a variant of
//! [`Store`], and a kind of location in [`Store::open`]. Then run `tests/behaviour` on it.

mod memory;
#[cfg(feature = "nats")]
mod nats;
mod sqlite;

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use super::{
    Appended, Bell, Document, Listener, Offer, Outgoing, Page, Prune, Signal, Step, Waiting,
};
use crate::delivery_state::DeliveryState;
use crate::types::error::{Error, Result};
use crate::types::id::Tag;
use crate::types::letter::Letter;
use crate::types::name::Queue;

/// The most open messages of one queue, for a store in this process or on this disk.
const LOCAL_CAPACITY: usize = 100_000;

pub(crate) enum Store {
    Memory(memory::Memory),
    Sqlite(sqlite::Sqlite),
    #[cfg(feature = "nats")]
    Nats(Box<nats::Nats>),
}

impl Store {
    pub(crate) fn memory() -> Self {
        Self::Memory(memory::Memory::new())
    }

    /// Opens the store at a URL or a path.
    pub(crate) async fn open(location: &OsStr) -> Result<Self> {
        if let Some(url) = location.to_str()
            && let Some((scheme, _)) = url.split_once("://")
        {
            return match scheme {
                "nats" | "tls" => Self::open_nats(url).await,
                _ => Err(Error::invalid(
                    "a bus's URL begins with nats:// or tls://",
                    "name a file by its path",
                )),
            };
        }
        Ok(Self::Sqlite(sqlite::Sqlite::open(Path::new(location)).await?))
    }

    #[cfg(feature = "nats")]
    async fn open_nats(url: &str) -> Result<Self> {
        let store = Box::pin(nats::Nats::open(url)).await?;
        Ok(Self::Nats(Box::new(store)))
    }

    #[cfg(not(feature = "nats"))]
    async fn open_nats(_url: &str) -> Result<Self> {
        Err(Error::invalid("this build can't use NATS", "turn on the feature `nats`"))
    }
}

/// Forwards methods to the store in use. The futures of NATS are boxed, or every caller's would be
/// as large.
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
        fn append(outgoing: Outgoing) -> Appended;
        /// Changes a queue's delivery state, with no other change between reading and writing it.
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

    /// Like [`update`](Self::update), for a step that needs none of the waiting letters.
    pub(crate) fn with_state<T: Send + 'static>(
        &self,
        queue: &Queue,
        mut step: impl FnMut(&mut DeliveryState) -> T + Send + 'static,
    ) -> impl Future<Output = Result<T>> {
        self.update(queue, Offer::Nothing, move |state, _| step(state))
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

    /// The most entries that one queue's delivery state can have.
    pub(crate) fn capacity(&self) -> usize {
        match self {
            #[cfg(feature = "nats")]
            Self::Nats(_) => nats::CAPACITY,
            _ => LOCAL_CAPACITY,
        }
    }
}
