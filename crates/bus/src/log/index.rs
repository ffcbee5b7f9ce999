//! Keeps [`Threads`] up with the log.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::try_join_all;
use tokio::sync::{Mutex, MutexGuard, watch};

use super::threads::{MOST_MESSAGES, Threads};
use crate::bus::Bus;
use crate::error::Result;
use crate::id::MessageId;
use crate::letter::Letter;
use crate::store::{Listener, Signal};
use crate::util::deadline;

/// A busy log is read in batches, so that its senders hardly notice.
const PAUSE: Duration = Duration::from_millis(20);
/// How often a quiet store is asked, to learn that it has failed.
const PROBE: Duration = Duration::from_secs(5);

/// While one is open, its bus also hears at once of another process's change to the directory.
pub struct Index {
    bus: Bus,
    listener: Listener,
    threads: Mutex<Threads>,
    through: watch::Sender<u64>,
    has_failed: AtomicBool,
    is_used: AtomicBool,
}

impl Index {
    /// An index that has read nothing yet.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn open(bus: Bus) -> Result<Self> {
        let (listener, threads) =
            (bus.store().listen(vec![Signal::Log]).await?, Threads::new(bus.store().tag()));
        Ok(Self {
            bus,
            listener,
            threads: threads.into(),
            through: watch::Sender::new(0),
            has_failed: false.into(),
            is_used: false.into(),
        })
    }

    /// Reads what is sent, for ever. It begins with the first question, so a server that only carries mail doesn't pay for it.
    pub async fn keep_up(&self) {
        loop {
            let has_failed = match self.is_used.load(Ordering::Relaxed) {
                true => self.current().await.is_err(),
                false => self.bus.store().last().await.is_err(),
            };
            self.has_failed.store(has_failed, Ordering::Relaxed);
            tokio::time::sleep(PAUSE).await;
            self.listener.wait_until(deadline(PROBE)).await;
        }
    }

    /// Whether the store failed when it was last asked.
    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    /// A number that changes when more is read.
    pub fn news(&self) -> watch::Receiver<u64> {
        self.through.subscribe()
    }

    /// The threads as far as they are read.
    pub async fn known(&self) -> MutexGuard<'_, Threads> {
        self.threads.lock().await
    }

    /// The threads with all that was sent before this call.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn current(&self) -> Result<MutexGuard<'_, Threads>> {
        self.is_used.store(true, Ordering::Relaxed);
        let end = self.bus.store().last().await?;
        let mut threads = self.known().await;
        let start = end.saturating_sub(MOST_MESSAGES as u64);
        if start > threads.through {
            (threads.through, threads.is_partial) = (start, true);
        }
        while threads.through < end {
            let page = self.bus.store().page(threads.through).await?;
            page.letters.iter().for_each(|letter| threads.add(letter));
            threads.through = page.through.max(threads.through + 1);
        }
        self.through
            .send_if_modified(|told| std::mem::replace(told, threads.through) != threads.through);
        Ok(threads)
    }

    /// Those of some listed messages that are still in the log. If one is pruned, the log is read anew.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn letters(&self, ids: &[MessageId]) -> Result<Vec<Letter>> {
        let mut letters = Vec::new();
        for some in ids.chunks(64) {
            let gets: Vec<_> = some.iter().map(|id| self.bus.store().get(id.seq)).collect();
            letters.extend(try_join_all(gets).await?.into_iter().flatten());
        }
        if letters.len() < ids.len() {
            *self.known().await = Threads::new(self.bus.store().tag());
            drop(self.current().await?);
        }
        Ok(letters)
    }
}
