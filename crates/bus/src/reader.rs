//! One reader's holds on messages, which it renews for as long as it lives.

use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use crate::agent::Agent;
use crate::bus::Bus;
use crate::delivery::Held;
use crate::error::Result;
use crate::ledger::Ledger;
use crate::letter::Letter;
use crate::name::Queue;
use crate::store::Offer;
use crate::util::{millis, now};

/// An inbox and its deliveries share it, so it ends with the last of them.
pub(crate) struct Reader {
    pub(crate) agent: Agent,
    pub(crate) id: u32,
    /// Whether a delivery has failed since its inbox last asked.
    pub(crate) has_failed: AtomicBool,
    holds: Mutex<Holds>,
}

#[derive(Default)]
struct Holds {
    deliveries: Vec<Weak<Held>>,
    /// The queues that it may hold something of.
    queues: Vec<Queue>,
    keeper: Option<tokio::task::JoinHandle<()>>,
}

impl Reader {
    pub(crate) fn new(agent: Agent) -> Arc<Self> {
        Arc::new(Self {
            agent,
            id: fastrand::u32(..),
            has_failed: AtomicBool::new(false),
            holds: Mutex::default(),
        })
    }

    pub(crate) fn bus(&self) -> &Bus {
        &self.agent.bus
    }

    /// Said before a claim, as one whose caller has gone may still be stored.
    pub(crate) fn may_hold_in(&self, queue: &Queue) {
        let queues = &mut self.holds.lock().queues;
        queues.extend((!queues.contains(queue)).then(|| queue.clone()));
    }

    pub(crate) fn keep(self: &Arc<Self>, delivery: &Arc<Held>) {
        let holds = &mut *self.holds.lock();
        if holds.deliveries.len() == holds.deliveries.capacity() {
            holds.deliveries.retain(|delivery| delivery.strong_count() > 0);
            holds.deliveries.reserve(holds.deliveries.len());
        }
        holds.deliveries.push(Arc::downgrade(delivery));
        holds.keeper.get_or_insert_with(|| {
            tokio::spawn(renew_while_alive(Arc::downgrade(self), self.bus().0.options.lease))
        });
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

    /// Ends the holds on messages that nobody has in hand.
    pub(crate) async fn release_strays(&self) -> Result<()> {
        let (mut in_hand, queues, id) = (self.in_hand(), self.holds.lock().queues.clone(), self.id);
        for queue in queues {
            let kept = in_hand.remove(&queue).unwrap_or_default();
            let release =
                move |ledger: &mut Ledger, _: &[Letter]| ledger.release(id, &kept, now(), None);
            self.bus().store().update(&queue, Offer::Nothing, release).await?;
        }
        Ok(())
    }

    async fn renew(&self, lease: Duration) {
        for (queue, seqs) in self.in_hand() {
            let id = self.id;
            let renew = move |ledger: &mut Ledger, _: &[Letter]| {
                ledger.renew(&seqs, id, now(), millis(lease))
            };
            // If this fails, the message may be delivered twice, which is allowed.
            _ = self.bus().store().update(&queue, Offer::Nothing, renew).await;
        }
    }

    /// Ends all its holds. With a `lease`, a group's messages stay with its agent for that long.
    pub(crate) fn release(
        &self,
        lease: Option<Duration>,
    ) -> impl Future<Output = Result<()>> + use<> {
        let (bus, id, queues) =
            (self.bus().clone(), self.id, std::mem::take(&mut self.holds.lock().queues));
        async move {
            for queue in queues {
                let lease = lease.filter(|_| queue.group().is_some());
                let release = move |ledger: &mut Ledger, _: &[Letter]| {
                    ledger.release(id, &[], now(), lease.map(millis))
                };
                bus.store().update(&queue, Offer::Nothing, release).await?;
            }
            Ok(())
        }
    }
}

async fn renew_while_alive(reader: Weak<Reader>, lease: Duration) {
    loop {
        tokio::time::sleep_until(crate::util::deadline(lease / 3)).await;
        let Some(reader) = reader.upgrade() else { return };
        reader.renew(lease).await;
    }
}

/// Where this can't run, as when the process is killed, the leases end instead.
impl Drop for Reader {
    fn drop(&mut self) {
        let (keeper, may_hold) = {
            let mut holds = self.holds.lock();
            (holds.keeper.take(), !holds.queues.is_empty())
        };
        keeper.inspect(|keeper| keeper.abort());
        if let (true, Ok(runtime)) = (may_hold, tokio::runtime::Handle::try_current()) {
            runtime.spawn(self.release(None));
        }
    }
}
