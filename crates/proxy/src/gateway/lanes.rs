//! Bounds the requests that are in memory at once. The others wait, unread.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A request up to this size is small.
pub(super) const MAX_SMALL_BYTES: usize = 2 << 20;
const MAX_SMALL_REQUESTS: usize = 32;
const MAX_LARGE_REQUESTS: usize = 2;
/// For the bodies that are kept until the upstream answers. It is more than any one body.
const MAX_COPIED_BYTES: usize = 256 << 20;

/// Large requests have a lane of their own, so that small ones never wait for them.
pub(super) struct Lanes {
    small: Arc<Semaphore>,
    large: Arc<Semaphore>,
    copied_bytes: Arc<Semaphore>,
}

/// A request's place in a lane, which it leaves when this is dropped.
pub(super) struct Permit {
    _permit: OwnedSemaphorePermit,
    pub(super) is_large: bool,
}

impl Lanes {
    pub(super) fn new() -> Self {
        Self {
            small: Semaphore::new(MAX_SMALL_REQUESTS).into(),
            large: Semaphore::new(MAX_LARGE_REQUESTS).into(),
            copied_bytes: Semaphore::new(MAX_COPIED_BYTES).into(),
        }
    }

    pub(super) async fn enter(&self, bytes: usize) -> Permit {
        let is_large = bytes > MAX_SMALL_BYTES;
        let lane = if is_large { &self.large } else { &self.small };
        let permit = lane.clone().acquire_owned().await.expect("no lane is ever closed");
        Permit { _permit: permit, is_large }
    }

    /// A copy waits for the upstream, which may take minutes, so it takes no place in a lane.
    pub(super) async fn room_for_copy(&self, bytes: usize) -> OwnedSemaphorePermit {
        let room = self.copied_bytes.clone().acquire_many_owned(bytes.min(MAX_COPIED_BYTES) as u32);
        room.await.expect("no lane is ever closed")
    }

    /// Moves a request to the large lane once it has turned out to belong there.
    pub(super) async fn make_room(&self, permit: &mut Permit, bytes: usize) {
        if bytes > MAX_SMALL_BYTES && !permit.is_large {
            tracing::debug!(bytes, "moving a request to the large lane");
            *permit = self.enter(bytes).await;
        }
    }
}
