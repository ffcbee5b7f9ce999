//! Pauses between the attempts at a write that lost a race with another process.

use std::time::Duration;

use tokio::time::Instant;

use crate::types::error::{Error, Result};

const TIMEOUT: Duration = Duration::from_secs(60);
const MAX_PAUSE_MS: u64 = 20;

pub(crate) struct Backoff {
    deadline: Instant,
    conflicts: u64,
}

impl Backoff {
    pub(crate) fn new() -> Self {
        Self { deadline: Instant::now() + TIMEOUT, conflicts: 0 }
    }

    pub(crate) async fn wait(&mut self) -> Result<()> {
        if Instant::now() > self.deadline {
            return Err(Error::store(
                "other processes have kept changing the same state for a minute",
            ));
        }
        self.conflicts += 1;
        tracing::trace!(conflicts = self.conflicts, "another writer was quicker");

        // The pause is random, so that two writers don't collide again.
        let pause = fastrand::u64(..=self.conflicts.min(MAX_PAUSE_MS));
        tokio::time::sleep(Duration::from_millis(pause)).await;
        Ok(())
    }
}
