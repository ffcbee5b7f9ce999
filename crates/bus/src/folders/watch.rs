//! Waits for a change in the folders or on the bus.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashSet;
use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

use crate::store::Listener;

/// Network drives report no changes, so the folders are also read this often.
const POLL_INTERVAL: Duration = Duration::from_secs(5);

/// The pause after a change, so that one pass serves a whole burst of them.
const DEBOUNCE: Duration = Duration::from_millis(50);

pub(super) struct Watch {
    mail: Listener,
    files: Arc<Notify>,
    watcher: Option<RecommendedWatcher>,
    covered: HashSet<PathBuf>,
}

impl Watch {
    pub(super) fn new(mail: Listener) -> Self {
        let files = Arc::new(Notify::new());
        let on_change = files.clone();
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let watcher = match RecommendedWatcher::new(move |_| on_change.notify_one(), config) {
            Ok(watcher) => Some(watcher),
            Err(error) => {
                tracing::warn!(%error, "can't watch the inbox folders, so they are polled");
                None
            }
        };
        Self { mail, files, watcher, covered: HashSet::default() }
    }

    /// Watches these folders too, and says whether any is new.
    pub(super) fn cover<'p>(&mut self, folders: impl Iterator<Item = &'p PathBuf>) -> bool {
        let count = self.covered.len();
        for folder in folders {
            if self.covered.insert(folder.clone())
                && let Some(watcher) = &mut self.watcher
                && let Err(error) = watcher.watch(folder, RecursiveMode::NonRecursive)
            {
                tracing::warn!(%error, "can't watch an inbox folder, so it is polled");
            }
        }
        self.covered.len() > count
    }

    pub(super) async fn wait(&self) {
        tokio::select! {
            () = self.mail.wait() => {}
            () = self.files.notified() => {}
            () = tokio::time::sleep(POLL_INTERVAL) => {}
        }
        tokio::time::sleep(DEBOUNCE).await;
    }
}
