//! Reads an agent's mail.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tersely_pack::Tokenizer;

use super::delivery::Delivery;
use super::reader::Reader;
use super::receive::receive;
use super::render::Renderer;
use crate::core::Core;
use crate::sessions::Terms;
use crate::types::error::Result;

/// The most messages of one call.
const MAX_BATCH: usize = 1000;

/// A reader of an agent's own mail and of that of its groups, by priority and then in order.
///
/// While it holds some of the agent's own mail, the agent's other readers wait, so that order
/// holds when one takes over. To share work, put agents in a group.
#[must_use]
pub struct Inbox {
    pub(crate) reader: Arc<Reader>,
    pub(crate) terms: Terms,
    pub(crate) concurrency: usize,
    renderer: Renderer,
    /// Whether the last call was cancelled or failed, and may have taken messages that nobody got.
    was_interrupted: bool,
    is_busy: bool,
}

impl Inbox {
    pub(crate) fn new(core: Arc<Core>, agent: Arc<str>) -> Self {
        Self {
            reader: Reader::new(core, agent),
            terms: Terms::new(),
            concurrency: 1,
            renderer: Renderer::default(),
            was_interrupted: false,
            is_busy: false,
        }
    }

    /// Has [`Delivery::text`] pack a command's payload, or a body that is JSON, where that saves
    /// these tokens.
    pub fn packed(mut self, tokenizer: Tokenizer) -> Self {
        self.renderer.pack(tokenizer);
        self
    }

    /// Has [`Delivery::text`] write commands as frames, each perhaps as its changes from an earlier
    /// one.
    ///
    /// Give all of them in order to one `ail::StreamDecoder`, or one model. A frame stands alone if
    /// it is this reader's first, is delivered again, or follows a failure. Notes stay whole.
    pub fn deltas(mut self) -> Self {
        self.renderer.use_deltas();
        self
    }

    /// Sets what [`serve`](Self::serve) agrees to in a session, and the extensions that it
    /// supports.
    pub fn terms(self, terms: Terms) -> Self {
        Self { terms, ..self }
    }

    /// Lets [`serve`](Self::serve) handle up to this many messages at once. The default, and the least, is 1.
    ///
    /// Handlers start in the order of the messages, and may finish in any order.
    pub fn concurrency(self, handlers: usize) -> Self {
        Self { concurrency: handlers.max(1), ..self }
    }

    /// Waits for the next message. Cancelling it loses nothing.
    ///
    /// # Errors
    ///
    /// The agent was removed, or the store fails.
    pub async fn recv(&mut self) -> Result<Delivery> {
        loop {
            if let Some(delivery) = self.recv_many(1, Duration::MAX).await?.pop() {
                return Ok(delivery);
            }
        }
    }

    /// Up to `max` messages, as soon as there is one. None if `wait` passes first.
    ///
    /// A batch has no more than 1,000, and of one queue ends with the message that takes it past 16
    /// MiB.
    ///
    /// # Errors
    ///
    /// As [`recv`](Self::recv).
    pub async fn recv_many(&mut self, max: usize, wait: Duration) -> Result<Vec<Delivery>> {
        if max == 0 {
            return Ok(Vec::new());
        }
        if self.was_interrupted {
            Box::pin(self.reader.release_undelivered()).await?;
        }

        // The flag stays set if this future is dropped, or fails, while it receives.
        self.was_interrupted = true;
        let (mut deliveries, is_busy) = receive(&self.reader, max.min(MAX_BATCH), wait).await?;
        self.was_interrupted = false;
        self.is_busy = is_busy;

        let has_failed = self.reader.has_failed.swap(false, Ordering::Relaxed);
        self.renderer.render_all(&mut deliveries, has_failed);
        Ok(deliveries)
    }

    /// Whether another reader had the agent's own mail when this one last looked.
    pub fn is_busy(&self) -> bool {
        self.is_busy
    }

    /// Ends this reader. What it hasn't acknowledged can be received again at once, and has not
    /// failed.
    ///
    /// # Errors
    ///
    /// The store fails. The leases end by themselves then.
    pub async fn close(self) -> Result<()> {
        self.reader.release(None).await
    }

    /// Like [`close`](Self::close), but the messages of groups stay with this agent for `lease`.
    ///
    /// It is for an agent that acknowledges later, by id, from another process.
    ///
    /// # Errors
    ///
    /// As [`close`](Self::close).
    pub async fn close_holding(self, lease: Duration) -> Result<()> {
        self.reader.release(Some(lease)).await
    }
}

impl fmt::Debug for Inbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inbox").field("agent", &self.reader.agent).finish_non_exhaustive()
    }
}
