//! The ids of the dead letters. Finding them reads every queue, so it is done aside, and seldom on a large bus.

use parking_lot::Mutex;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tersely_bus::MessageId;

use crate::Shared;

/// A pause is this many times as long as the search before it.
const PAUSE_FACTOR: u32 = 20;
/// A request takes the older list in place of waiting longer.
const PATIENCE: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct Dead(Mutex<Found>);

#[derive(Default)]
struct Found {
    /// Oldest first.
    ids: Arc<[MessageId]>,
    is_searching: bool,
    due: Option<Instant>,
}

pub(super) async fn ids(shared: &Arc<Shared>) -> Arc<[MessageId]> {
    let is_due = {
        let mut found = shared.page.dead.0.lock();
        found.due.is_none_or(|due| due <= Instant::now())
            && !std::mem::replace(&mut found.is_searching, true)
    };
    if is_due {
        _ = tokio::time::timeout(PATIENCE, tokio::spawn(search(shared.clone()))).await;
    }
    shared.page.dead.0.lock().ids.clone()
}

async fn search(shared: Arc<Shared>) {
    let (started, dead) = (Instant::now(), shared.options.bus.dead_letters().await);
    let mut found = shared.page.dead.0.lock();
    if let Ok(dead) = dead {
        let mut ids: Vec<_> = dead.iter().map(|dead| dead.letter.id()).collect();
        ids.dedup();
        found.ids = ids.into();
    }
    (found.is_searching, found.due) =
        (false, Some(Instant::now() + started.elapsed() * PAUSE_FACTOR));
}
