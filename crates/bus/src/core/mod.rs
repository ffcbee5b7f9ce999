//! What all handles on one bus share: its store, its settings and the cached directory.

mod documents;
mod requests;

use std::sync::Arc;

use parking_lot::Mutex;

pub(crate) use self::documents::Undo;
pub(crate) use self::requests::{PendingRequests, Ticket, may_be_reply};
use crate::delivery_state::DeliveryRules;
use crate::store::{Store, from_json};
use crate::time::millis;
use crate::types::directory::{DIRECTORY, Directory, Listing};
use crate::types::error::{Error, ErrorKind, Result};
use crate::types::id::MessageId;
use crate::types::letter::Letter;
use crate::types::name::Queue;
use crate::types::options::Options;

pub(crate) struct Core {
    pub(crate) store: Store,
    pub(crate) options: Options,
    pub(crate) requests: PendingRequests,
    directory: Mutex<Arc<Directory>>,
}

impl Core {
    pub(crate) fn new(store: Store, options: Options) -> Self {
        let empty = Directory::new(0, Listing::default(), options.strict);
        Self {
            store,
            options,
            requests: PendingRequests::default(),
            directory: Mutex::new(Arc::new(empty)),
        }
    }

    pub(crate) fn rules(&self) -> DeliveryRules {
        DeliveryRules {
            max_attempts: self.options.max_attempts,
            retry_delay: millis(self.options.retry_delay),
            gap_wait: millis(self.options.gap_wait),
            capacity: self.store.capacity(),
        }
    }

    pub(crate) async fn letter(&self, id: MessageId) -> Result<Letter> {
        let tag = self.store.tag();
        if id.tag == tag
            && let Some(letter) = self.store.get(id.seq).await?
        {
            return Ok(letter);
        }

        let hint = format!("this bus's ids begin with `{tag}`, and a pruned message is gone");
        Err(Error::new(ErrorKind::Unknown, format!("there is no message `{id}`")).with_hint(hint))
    }

    /// The numbers of a queue's unacknowledged messages, in rising order.
    pub(crate) async fn unacknowledged(&self, queue: &Queue) -> Result<Vec<u64>> {
        // A message moves from waiting to open, so reading in this order misses none.
        let waiting = self.store.waiting(queue).await?;
        let mut seqs = self.store.with_state(queue, |state| Vec::from_iter(state.seqs())).await?;

        seqs.extend(waiting.iter().map(|waiting| waiting.seq));
        seqs.sort_unstable();
        seqs.dedup();
        Ok(seqs)
    }

    /// The cached directory, unless the store has announced a newer one.
    pub(crate) async fn directory(&self) -> Result<Arc<Directory>> {
        let cached = self.directory.lock().clone();
        // Version 0 is the empty directory from before the first read.
        if cached.version > 0 && cached.version >= self.store.bell().directory() {
            return Ok(cached);
        }
        Box::pin(self.fresh_directory()).await
    }

    /// The directory as the store has it now.
    pub(crate) async fn fresh_directory(&self) -> Result<Arc<Directory>> {
        let stored = self.store.read(DIRECTORY).await?;

        let mut cached = self.directory.lock();
        if let Some(stored) = stored
            && stored.version > cached.version
        {
            let listing = from_json(DIRECTORY, &stored.text)?;
            *cached = Arc::new(Directory::new(stored.version, listing, self.options.strict));
        }
        Ok(cached.clone())
    }
}
