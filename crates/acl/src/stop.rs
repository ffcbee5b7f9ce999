//! Tells running steps to end.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

/// A request to stop, which another thread or a handler of Ctrl-C can make. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct Stop {
    requests: Arc<AtomicUsize>,
    /// How many requests were made before this work began. They don't stop it.
    earlier: usize,
    /// For each concurrent branch that this work is in, whether that is cancelled.
    branches: Vec<Arc<AtomicBool>>,
}

impl Stop {
    /// Ends the running commands. `finally` steps still run, until it is requested again.
    pub fn request(&self) {
        self.requests.fetch_add(1, Ordering::SeqCst);
    }

    /// Whether the work that was given this should end.
    pub fn is_requested(&self) -> bool {
        self.requests.load(Ordering::SeqCst) > self.earlier
            || self.branches.iter().any(|branch| branch.load(Ordering::SeqCst))
    }

    /// A stop that ignores the requests so far, and the cancelling of branches.
    pub(crate) fn renewed(&self) -> Self {
        Self {
            requests: self.requests.clone(),
            earlier: self.requests.load(Ordering::SeqCst),
            branches: Vec::new(),
        }
    }

    /// A stop that is also requested when a branch is cancelled.
    pub(crate) fn within_branch(&self, is_cancelled: &Arc<AtomicBool>) -> Self {
        let mut stop = self.clone();
        stop.branches.push(is_cancelled.clone());
        stop
    }
}
