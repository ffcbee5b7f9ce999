//! Reads an agent's mail.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tersely_pack::Tokenizer;

use crate::agent::Agent;
use crate::delivery::Delivery;
use crate::error::Result;
use crate::reader::Reader;
use crate::receive::receive;
use crate::session::Terms;
use crate::wording::Wording;

/// The most messages of one call.
const LARGEST_BATCH: usize = 1000;

/// A reader of an agent's own mail and of that of its groups, by priority and then in order.
///
/// While it holds some of the agent's own mail, the agent's other readers wait, so that order
/// holds when one takes over. To share work, put agents in a group.
#[must_use]
pub struct Inbox {
    pub(crate) reader: Arc<Reader>,
    pub(crate) terms: Terms,
    wording: Wording,
    /// Whether the last call was cancelled or failed, and may have taken messages that nobody got.
    was_interrupted: bool,
    is_busy: bool,
}

impl Inbox {
    pub(crate) fn new(agent: Agent) -> Self {
        Self {
            reader: Reader::new(agent),
            terms: Terms::new(),
            wording: Wording::default(),
            was_interrupted: false,
            is_busy: false,
        }
    }

    /// Has [`Delivery::text`] pack a command's payload, or a body that is JSON, where that saves these tokens.
    pub fn packed(mut self, tokenizer: Tokenizer) -> Self {
        self.wording.pack(tokenizer);
        self
    }

    /// Has [`Delivery::text`] write commands as frames, each perhaps as its changes from an earlier one.
    ///
    /// Give all of them in order to one `ail::StreamDecoder`, or one model. A frame stands alone if
    /// it is this reader's first, is delivered again, or follows a failure. Notes stay whole.
    pub fn deltas(mut self) -> Self {
        self.wording.use_deltas();
        self
    }

    /// Sets what [`serve`](Self::serve) agrees to in a session, and the extensions that it supports.
    pub fn terms(self, terms: Terms) -> Self {
        Self { terms, ..self }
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

    /// Up to `most` messages, as soon as there is one. None if `wait` passes first.
    ///
    /// A batch has no more than 1,000, and of one queue ends with the message that takes it past 16 MiB.
    ///
    /// # Errors
    ///
    /// As [`recv`](Self::recv).
    pub async fn recv_many(&mut self, most: usize, wait: Duration) -> Result<Vec<Delivery>> {
        if most == 0 {
            return Ok(Vec::new());
        }
        if std::mem::replace(&mut self.was_interrupted, true) {
            Box::pin(self.reader.release_strays()).await?;
        }
        let (mut deliveries, is_busy) =
            receive(&self.reader, most.min(LARGEST_BATCH), wait).await?;
        (self.was_interrupted, self.is_busy) = (false, is_busy);
        self.wording.write(&mut deliveries, self.reader.has_failed.swap(false, Ordering::Relaxed));
        Ok(deliveries)
    }

    /// Whether another reader had the agent's own mail when this one last looked.
    pub fn is_busy(&self) -> bool {
        self.is_busy
    }

    /// Ends this reader. What it hasn't acknowledged can be received again at once, and has not failed.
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
        f.debug_struct("Inbox").field("agent", &self.reader.agent.name).finish_non_exhaustive()
    }
}
