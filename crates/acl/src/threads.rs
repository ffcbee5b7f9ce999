//! Threads with a stack that is large enough for the interpreter's and the shell parser's recursion.

use std::io;
use std::thread::{Builder, Scope, ScopedJoinHandle};

/// Enough for the deepest evaluation, also in a debug build.
const STACK_BYTES: usize = 64 << 20;

/// A thread, or why it could not be started.
pub(crate) struct Thread<'scope, T>(io::Result<ScopedJoinHandle<'scope, T>>);

pub(crate) fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> Thread<'scope, T> {
    Thread(Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work))
}

impl<T> Thread<'_, T> {
    /// Waits for the thread's result. If it didn't start or has panicked, this logs that and returns `None`.
    pub(crate) fn join(self) -> Option<T> {
        match self.0.map(ScopedJoinHandle::join) {
            Ok(Ok(result)) => Some(result),
            Ok(Err(_)) => {
                tracing::error!("a thread of the ACL interpreter panicked");
                None
            }
            Err(error) => {
                tracing::warn!(%error, "can't start a thread for the ACL interpreter");
                None
            }
        }
    }
}

/// Does some work on a thread of its own, and waits for it as [`Thread::join`] does.
pub(crate) fn with_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Option<T> {
    std::thread::scope(|scope| spawn(scope, work).join())
}
