//! The ids of the dead letters. Finding them reads every queue, so it is done in the background, and seldom on a large bus.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tersely_bus::MessageId;
use tokio::time::timeout;
use tracing::{debug, error, warn};

use crate::Shared;

/// The pause after a search is this many times as long as the search.
const PAUSE_FACTOR: u32 = 20;
/// A request waits this long for a search, and then takes the older list.
const MAX_WAIT: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct Cache(Mutex<State>);

#[derive(Default)]
struct State {
    /// Oldest first.
    ids: Arc<[MessageId]>,
    is_searching: bool,
    next_search: Option<Instant>,
}

impl Cache {
    /// Has the next request search again.
    pub(super) fn expire(&self) {
        self.0.lock().next_search = None;
    }

    /// Whether a search is due and none is running. If so, the caller must start one.
    fn claim_search(&self) -> bool {
        let mut state = self.0.lock();
        if state.is_searching || state.next_search.is_some_and(|time| time > Instant::now()) {
            return false;
        }
        state.is_searching = true;
        true
    }
}

pub(super) async fn ids(shared: &Arc<Shared>) -> Arc<[MessageId]> {
    let cache = &shared.page.dead_letters;
    if cache.claim_search() {
        // The search has its own task, so that it goes on when this request stops waiting.
        match timeout(MAX_WAIT, tokio::spawn(search(shared.clone()))).await {
            Ok(Err(error)) if error.is_panic() => error!("the search for dead letters panicked"),
            Ok(_) => {}
            Err(_) => debug!("the search for dead letters is slow; answering with the older list"),
        }
    }
    cache.0.lock().ids.clone()
}

async fn search(shared: Arc<Shared>) {
    let started = Instant::now();
    let found = shared.options.bus.dead_letters().await;

    let mut state = shared.page.dead_letters.0.lock();
    match found {
        Ok(dead_letters) => {
            let mut ids: Vec<_> = dead_letters.iter().map(|dead| dead.letter.id()).collect();
            // A message is listed once for each recipient that it failed to reach.
            ids.dedup();
            state.ids = ids.into();
        }
        Err(error) => {
            warn!(kind = ?error.kind(), "can't list the dead letters; the page keeps the older list");
        }
    }
    state.is_searching = false;
    state.next_search = Some(Instant::now() + started.elapsed() * PAUSE_FACTOR);
}
