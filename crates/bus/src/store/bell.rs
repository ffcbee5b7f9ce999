//! Wakes the tasks of this process that wait for mail.

use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use foldhash::HashMap;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::name::Queue;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Signal {
    /// A reader of this queue may get something.
    Queue(Queue),
    /// The log has grown.
    Log,
}

#[derive(Default)]
pub(crate) struct Bell {
    listeners: Mutex<HashMap<Signal, Vec<Arc<Notify>>>>,
    /// How many there are, so that ringing takes no lock while none listens.
    count: AtomicUsize,
    /// The latest version of the directory that the store has told of.
    directory: AtomicU64,
}

/// Hears what rings from its making on, also between two waits.
pub(crate) struct Listener {
    bell: Arc<Bell>,
    signals: Vec<Signal>,
    rung: Arc<Notify>,
}

impl Bell {
    pub(crate) fn listen(self: &Arc<Self>, signals: Vec<Signal>) -> Listener {
        let (rung, mut listeners) = (Arc::new(Notify::new()), self.listeners.lock());
        signals
            .iter()
            .for_each(|signal| listeners.entry(signal.clone()).or_default().push(rung.clone()));
        self.count.fetch_add(1, Ordering::SeqCst);
        Listener { bell: self.clone(), signals, rung }
    }

    pub(crate) fn is_heard(&self) -> bool {
        self.count.load(Ordering::SeqCst) > 0
    }

    pub(crate) fn ring(&self, signals: impl IntoIterator<Item = Signal>) {
        if self.is_heard() {
            let listeners = self.listeners.lock();
            let rung = signals.into_iter().filter_map(|signal| listeners.get(&signal));
            rung.flatten().for_each(|listener| listener.notify_one());
        }
    }

    pub(crate) fn ring_for_mail(&self, queues: &[Queue]) {
        self.ring(queues.iter().cloned().map(Signal::Queue).chain([Signal::Log]));
    }

    pub(crate) fn ring_all(&self) {
        self.listeners.lock().values().flatten().for_each(|listener| listener.notify_one());
    }

    pub(crate) fn directory(&self) -> u64 {
        self.directory.load(Ordering::SeqCst)
    }

    /// Any listener may have other queues to read by a new directory.
    pub(crate) fn tell_of_directory(&self, version: u64) {
        if self.directory.fetch_max(version, Ordering::SeqCst) < version {
            self.ring_all();
        }
    }
}

impl Listener {
    pub(crate) async fn wait(&self) {
        self.rung.notified().await;
    }

    pub(crate) async fn wait_until(&self, deadline: Instant) {
        _ = tokio::time::timeout_at(deadline, self.wait()).await;
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let mut listeners = self.bell.listeners.lock();
        for signal in &self.signals {
            if let Some(others) = listeners.get_mut(signal) {
                others.retain(|other| !Arc::ptr_eq(other, &self.rung));
            }
        }
        self.bell.count.fetch_sub(1, Ordering::SeqCst);
    }
}
