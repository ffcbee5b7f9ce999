//! Keeps [`Threads`] up with the log.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::try_join_all;
use tokio::sync::{Mutex, MutexGuard, watch};

use super::prune;
use super::threads::{MAX_MESSAGES, Threads};
use crate::core::Core;
use crate::store::{Listener, Signal};
use crate::tasks::{self, Task};
use crate::time::deadline;
use crate::types::error::Result;
use crate::types::id::MessageId;
use crate::types::letter::Letter;

/// How many messages are loaded at a time.
const MAX_CONCURRENT: usize = 64;
/// How many messages are put into English at a time.
const ENGLISH_BATCH: usize = 256;
/// A busy log is read in batches, so that its senders hardly notice.
const PAUSE: Duration = Duration::from_millis(20);
/// How often a quiet store is asked, to learn that it has failed.
const PROBE: Duration = Duration::from_secs(5);

/// An index of the end of the log, in memory.
///
/// It listens to the store, so while it is open, its bus also learns at once of another process's
/// change to the directory.
pub struct Index {
    core: Arc<Core>,
    listener: Listener,
    threads: Mutex<Threads>,
    through: watch::Sender<u64>,
    has_failed: AtomicBool,
    is_used: AtomicBool,
}

impl Index {
    pub(crate) async fn new(core: Arc<Core>) -> Result<Self> {
        let listener = core.store.listen(vec![Signal::Log]).await?;
        let threads = Threads::new(core.store.tag());
        Ok(Self {
            core,
            listener,
            threads: threads.into(),
            through: watch::Sender::new(0),
            has_failed: false.into(),
            is_used: false.into(),
        })
    }

    /// Follows the log for ever.
    ///
    /// Reading begins with the first call of [`current`](Self::current), so a server that only
    /// carries mail doesn't pay for it.
    pub async fn keep_up(&self) {
        loop {
            let failure = if self.is_used.load(Ordering::Relaxed) {
                self.current().await.err()
            } else {
                self.core.store.last().await.err()
            };
            let had_failed = self.has_failed.swap(failure.is_some(), Ordering::Relaxed);
            if !had_failed && let Some(error) = failure {
                tracing::warn!(kind = ?error.kind(), "the bus's store has failed");
            }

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
        let end = self.core.store.last().await?;
        let mut threads = self.known().await;

        let prunes = prune::count(&self.core).await?;
        if prunes != threads.prunes {
            tracing::debug!("the log was pruned, so its index is built again");
            *threads = Threads::new(self.core.store.tag());
            threads.prunes = prunes;
        }

        // Older messages would only be evicted again.
        let start = end.saturating_sub(MAX_MESSAGES as u64);
        if start > threads.through {
            threads.through = start;
            threads.is_partial = true;
        }

        while threads.through < end {
            let page = self.core.store.page(threads.through).await?;
            for letter in &page.letters {
                threads.add(letter);
            }
            threads.through = page.through.max(threads.through + 1);
        }

        if *self.through.borrow() != threads.through {
            self.through.send_replace(threads.through);
        }
        Ok(threads)
    }

    /// Those of some listed messages that are still in the log.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn letters(&self, ids: &[MessageId]) -> Result<Vec<Letter>> {
        let mut letters = Vec::new();
        for batch in ids.chunks(MAX_CONCURRENT) {
            let gets: Vec<_> = batch.iter().map(|id| self.core.store.get(id.seq)).collect();
            letters.extend(try_join_all(gets).await?.into_iter().flatten());
        }
        Ok(letters)
    }

    /// Lets a search find each message by its English too. Only the first search pays for old messages.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn add_english(
        &self,
        in_english: impl Fn(&[Letter]) -> Vec<Option<String>>,
    ) -> Result<()> {
        drop(self.current().await?);
        loop {
            let ids = self.known().await.without_english(ENGLISH_BATCH);
            let Some(last) = ids.last() else { return Ok(()) };
            let letters = self.letters(&ids).await?;
            let texts = in_english(&letters);

            let mut threads = self.known().await;
            // Another search may have done these meanwhile, or a prune has begun the index anew.
            if threads.without_english(1).first() != ids.first() {
                continue;
            }
            for (letter, english) in letters.iter().zip(texts) {
                threads.add_english(letter.id(), english.as_deref().unwrap_or(""));
            }
            threads.english_through = last.seq;
        }
    }

    /// The newest `unanswered` tasks that no reply has ended, and the newest `ended` that one has.
    /// The newest comes first.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn tasks(&self, unanswered: usize, ended: usize) -> Result<Vec<Task>> {
        let mut logged = Vec::new();
        {
            let threads = self.current().await?;
            let without_verdict = threads.tasks().filter(|(_, task)| task.verdict().is_none());
            let with_verdict = threads.tasks().filter(|(_, task)| task.verdict().is_some());
            let chosen = without_verdict.take(unanswered).chain(with_verdict.take(ended));
            logged.extend(chosen.map(|(&seq, task)| (seq, task.clone())));
        }
        logged.sort_by_key(|&(seq, _)| std::cmp::Reverse(seq));
        tasks::describe(&self.core, logged).await
    }
}
