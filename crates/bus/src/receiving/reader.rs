//! One reader's holds on messages, which it renews for as long as it lives.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::delivery::Held;
use crate::core::Core;
use crate::time::{deadline, millis, now};
use crate::types::error::Result;
use crate::types::name::Queue;

/// An inbox and its deliveries share it, so it ends with the last of them.
pub(crate) struct Reader {
    pub(crate) core: Arc<Core>,
    pub(crate) agent: Arc<str>,
    pub(crate) id: u32,
    /// Whether a delivery has failed since its inbox last asked.
    pub(crate) has_failed: AtomicBool,
    lease: Duration,
    holds: Mutex<Holds>,
}

#[derive(Default)]
struct Holds {
    deliveries: Vec<Weak<Held>>,
    /// The queues that it may hold something of.
    queues: Vec<Queue>,
    /// The task that renews the holds. The first delivery starts it.
    renewer: Option<tokio::task::JoinHandle<()>>,
}

impl Reader {
    pub(crate) fn new(core: Arc<Core>, agent: Arc<str>) -> Arc<Self> {
        let lease = core.options.lease;
        Self::with_lease(core, agent, lease)
    }

    pub(crate) fn with_lease(core: Arc<Core>, agent: Arc<str>, lease: Duration) -> Arc<Self> {
        Arc::new(Self {
            lease,
            core,
            agent,
            id: fastrand::u32(..),
            has_failed: AtomicBool::new(false),
            holds: Mutex::default(),
        })
    }

    /// Call this before a claim: the store may carry out a claim whose caller was cancelled.
    pub(crate) fn track_queue(&self, queue: &Queue) {
        let queues = &mut self.holds.lock().queues;
        if !queues.contains(queue) {
            queues.push(queue.clone());
        }
    }

    /// Renews the hold on a message for as long as its delivery lives.
    pub(crate) fn track_delivery(self: &Arc<Self>, delivery: &Arc<Held>) {
        let holds = &mut *self.holds.lock();
        // Dropped deliveries are cleared only when the list is full, which keeps a push cheap.
        if holds.deliveries.len() == holds.deliveries.capacity() {
            holds.deliveries.retain(|delivery| delivery.strong_count() > 0);
            holds.deliveries.reserve(holds.deliveries.len());
        }
        holds.deliveries.push(Arc::downgrade(delivery));

        if holds.renewer.is_none() {
            let renewing = renew_while_alive(Arc::downgrade(self), self.lease);
            holds.renewer = Some(tokio::spawn(renewing));
        }
    }

    /// The messages whose deliveries someone still has, and hasn't settled.
    fn in_hand(&self) -> BTreeMap<Queue, Vec<u64>> {
        let alive: Vec<_> = self.holds.lock().deliveries.iter().filter_map(Weak::upgrade).collect();
        let mut by_queue = BTreeMap::<Queue, Vec<u64>>::new();
        for held in alive.into_iter().filter(|held| !held.is_settled.load(Ordering::Relaxed)) {
            by_queue.entry(held.queue.clone()).or_default().push(held.letter.seq());
        }
        by_queue
    }

    /// Ends the holds on messages that have no live delivery.
    pub(crate) async fn release_undelivered(&self) -> Result<()> {
        let mut in_hand = self.in_hand();
        let queues = self.holds.lock().queues.clone();
        let id = self.id;
        for queue in queues {
            let kept = in_hand.remove(&queue).unwrap_or_default();
            self.core
                .store
                .with_state(&queue, move |state| state.release(id, &kept, now(), None))
                .await?;
        }
        Ok(())
    }

    async fn renew(&self, lease: Duration) {
        let id = self.id;
        for (queue, seqs) in self.in_hand() {
            let renewal = self
                .core
                .store
                .with_state(&queue, move |state| state.renew(&seqs, id, now(), millis(lease)));
            if let Err(error) = renewal.await {
                tracing::warn!(
                    kind = ?error.kind(),
                    "can't renew a lease, so a message may come twice"
                );
            }
        }
    }

    /// Ends all its holds. With a `lease`, a group's messages stay with its agent for that long.
    ///
    /// The future doesn't borrow the reader, so that `drop` can spawn it.
    pub(crate) fn release(
        &self,
        lease: Option<Duration>,
    ) -> impl Future<Output = Result<()>> + use<> {
        let core = self.core.clone();
        let id = self.id;
        let queues = std::mem::take(&mut self.holds.lock().queues);
        async move {
            for queue in queues {
                let keep_for = if queue.group().is_some() { lease.map(millis) } else { None };
                core.store
                    .with_state(&queue, move |state| state.release(id, &[], now(), keep_for))
                    .await?;
            }
            Ok(())
        }
    }
}

async fn renew_while_alive(reader: Weak<Reader>, lease: Duration) {
    loop {
        // At a third of the lease, one renewal can fail without the hold running out.
        tokio::time::sleep_until(deadline(lease / 3)).await;
        let Some(reader) = reader.upgrade() else { return };
        reader.renew(lease).await;
    }
}

/// Where this can't run, as when the process is killed, the leases end instead.
impl Drop for Reader {
    fn drop(&mut self) {
        let holds = self.holds.get_mut();
        if let Some(renewer) = holds.renewer.take() {
            renewer.abort();
        }

        if !holds.queues.is_empty()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let release = self.release(None);
            runtime.spawn(async move {
                if let Err(error) = release.await {
                    tracing::debug!(
                        kind = ?error.kind(),
                        "can't release a reader's holds, so they run out"
                    );
                }
            });
        }
    }
}
