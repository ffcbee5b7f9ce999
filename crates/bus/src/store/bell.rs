//! Wakes the tasks of this process that wait for mail.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::types::name::Queue;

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
    /// The latest version of the directory that the store has announced.
    directory: AtomicU64,
}

/// Hears every ring since it was made, also one that comes between two waits.
pub(crate) struct Listener {
    bell: Arc<Bell>,
    signals: Vec<Signal>,
    rung: Arc<Notify>,
}

impl Bell {
    pub(crate) fn listen(self: &Arc<Self>, signals: Vec<Signal>) -> Listener {
        let rung = Arc::new(Notify::new());
        let mut listeners = self.listeners.lock();
        for signal in &signals {
            listeners.entry(signal.clone()).or_default().push(rung.clone());
        }
        self.count.fetch_add(1, Ordering::SeqCst);
        Listener { bell: self.clone(), signals, rung }
    }

    pub(crate) fn has_listeners(&self) -> bool {
        self.count.load(Ordering::SeqCst) > 0
    }

    pub(crate) fn ring(&self, signals: impl IntoIterator<Item = Signal>) {
        if !self.has_listeners() {
            return;
        }
        let listeners = self.listeners.lock();
        for listener in signals.into_iter().filter_map(|signal| listeners.get(&signal)).flatten() {
            listener.notify_one();
        }
    }

    pub(crate) fn ring_for_mail(&self, queues: &[Queue]) {
        self.ring(queues.iter().cloned().map(Signal::Queue).chain([Signal::Log]));
    }

    pub(crate) fn ring_all(&self) {
        for listener in self.listeners.lock().values().flatten() {
            listener.notify_one();
        }
    }

    pub(crate) fn directory(&self) -> u64 {
        self.directory.load(Ordering::SeqCst)
    }

    /// Wakes every listener if the version is new, as an agent may have joined or left a group.
    pub(crate) fn announce_directory(&self, version: u64) {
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
        // Callers look at the store and the clock again either way.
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
