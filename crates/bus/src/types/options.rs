//! The settings of a bus. `api::bus` has the methods that open one.
use std::time::Duration;

/// How this process uses a bus. Nothing of it is stored, so each process may have its own.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) lease: Duration,
    pub(crate) max_attempts: u32,
    pub(crate) retry_delay: Duration,
    pub(crate) gap_wait: Duration,
    pub(crate) inbox_limit: usize,
    pub(crate) strict: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            lease: Duration::from_secs(30),
            max_attempts: 5,
            retry_delay: Duration::from_secs(1),
            gap_wait: Duration::from_secs(3),
            inbox_limit: 100_000,
            strict: false,
        }
    }
}

impl Options {
    /// The defaults, which each method states.
    pub fn new() -> Self {
        Self::default()
    }

    /// How long after a reader dies its messages come again: 30 s, and at least 10 ms.
    ///
    /// A reader that lives keeps a message for as long as it has the [`Delivery`](crate::Delivery).
    pub fn lease(self, lease: Duration) -> Self {
        Self { lease: lease.max(Duration::from_millis(10)), ..self }
    }

    /// How often a message may fail before it is a dead letter, and a request is tried: 5.
    pub fn max_attempts(self, max_attempts: u32) -> Self {
        Self { max_attempts, ..self }
    }

    /// The wait after a message's first failure: 1 s. It doubles with each, up to a minute.
    pub fn retry_delay(self, retry_delay: Duration) -> Self {
        Self { retry_delay, ..self }
    }

    /// How long a chunk waits for one that is missing before it: 3 s.
    pub fn gap_wait(self, gap_wait: Duration) -> Self {
        Self { gap_wait, ..self }
    }

    /// With how many unacknowledged messages an inbox is full: 100,000.
    pub fn inbox_limit(self, inbox_limit: usize) -> Self {
        Self { inbox_limit, ..self }
    }

    /// Refuses a command that is neither built in nor registered.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }
}
