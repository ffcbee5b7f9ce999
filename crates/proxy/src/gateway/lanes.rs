//! Bounds the requests that are in memory at once. The others wait, unread.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A request up to this size is small.
pub(super) const SMALL: usize = 2 << 20;
const MOST_SMALL: usize = 32;
const MOST_LARGE: usize = 2;

/// Large requests have a lane of their own, so that small ones never wait for them.
pub(super) struct Lanes {
    small: Arc<Semaphore>,
    large: Arc<Semaphore>,
}

/// A request's place in a lane, which it leaves when this is dropped.
pub(super) struct Place {
    _permit: OwnedSemaphorePermit,
    pub(super) is_large: bool,
}

impl Lanes {
    pub(super) fn new() -> Self {
        Self { small: Semaphore::new(MOST_SMALL).into(), large: Semaphore::new(MOST_LARGE).into() }
    }

    pub(super) async fn enter(&self, bytes: usize) -> Place {
        let is_large = bytes > SMALL;
        let lane = if is_large { &self.large } else { &self.small };
        let permit = lane.clone().acquire_owned().await.expect("no lane is ever closed");
        Place { _permit: permit, is_large }
    }

    /// Moves a request to the large lane once it has turned out to belong there.
    pub(super) async fn make_room(&self, place: &mut Place, bytes: usize) {
        if bytes > SMALL && !place.is_large {
            *place = self.enter(bytes).await;
        }
    }
}
