//! Bridges a bus and the `AGENT/inbox` folders in which A2AL teams leave each other notes.

mod aliases;
mod files;
mod import;
mod new_files;
mod pass;
mod record;
mod scan;
mod watch;
mod writers;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;

use self::files::QUIET_PERIOD;
use self::record::SyncRecord;
use self::watch::Watch;
use crate::core::Core;
use crate::store::Signal;
use crate::types::error::{Error, Result};
use crate::types::id::MessageId;

/// Keeps a folder of `AGENT/inbox` folders and a bus alike; see
/// [`Bus::folders`](crate::Bus::folders).
///
/// A file in an agent's folder is mail for that agent, and its unacknowledged mail is a file there.
/// Taking the file out of the folder acknowledges the message. No file is ever changed or removed.
pub struct Folders {
    core: Arc<Core>,
    root: PathBuf,
    record: SyncRecord,
    /// Whether the last pass left a file that may be half written.
    has_unfinished: bool,
    /// The refusals of the last pass, so that each is reported once.
    refusals: HashSet<(PathBuf, String)>,
    /// Each inbox folder of the last pass.
    inboxes: Vec<PathBuf>,
    watch: Option<Watch>,
}

/// What a pass over the folders did.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Synced {
    /// The agents whose folders were new to the bus.
    pub added: Vec<String>,
    /// The files that became messages.
    pub imported: Vec<(PathBuf, MessageId)>,
    /// The messages that became files.
    pub exported: Vec<(PathBuf, MessageId)>,
    /// The files that have gone or say something else now, whose messages were acknowledged.
    pub acknowledged: Vec<(PathBuf, MessageId)>,
    /// The files that are still being written. A later pass reads them.
    pub unfinished: Vec<PathBuf>,
    /// The files and folders that were left as they are, and why.
    pub refused: Vec<(PathBuf, Error)>,
}

impl Folders {
    pub(crate) fn open(core: Arc<Core>, root: &Path) -> Result<Self> {
        // A root that can't be read is refused before a state folder is made in it.
        files::visible(root)?;
        let record = SyncRecord::open(root, core.store.tag())?;
        Ok(Self {
            core,
            root: root.into(),
            record,
            has_unfinished: false,
            refusals: HashSet::default(),
            inboxes: Vec::new(),
            watch: None,
        })
    }

    /// Brings both sides up to date. It waits a moment for a file that was just written, and passes
    /// over one that still grows or is open for writing.
    /// Files are read and written on the calling thread.
    ///
    /// # Errors
    ///
    /// The store fails, or `root` can't be read or written. One file's fault is in the result.
    pub async fn sync(&mut self) -> Result<Synced> {
        let mut synced = Synced::default();
        self.pass(&mut synced).await?;
        if self.has_unfinished {
            tokio::time::sleep(QUIET_PERIOD).await;
            synced.refused.clear();
            self.pass(&mut synced).await?;
        }

        let current = synced.refused.iter().map(refusal_key).collect();
        let reported = std::mem::replace(&mut self.refusals, current);
        synced.refused.retain(|refusal| !reported.contains(&refusal_key(refusal)));
        Ok(synced)
    }

    /// Waits until either side may have changed since the last [`sync`](Self::sync).
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn changed(&mut self) -> Result<()> {
        if self.watch.is_none() {
            self.watch = Some(Watch::new(self.core.store.listen(vec![Signal::Log]).await?));
        }
        if let Some(watch) = &mut self.watch {
            // What changed before a folder was watched is found by the next pass.
            let has_new_folder = watch.cover(self.inboxes.iter().chain([&self.root]));
            if !has_new_folder && !self.has_unfinished {
                watch.wait().await;
            }
        }
        Ok(())
    }
}

fn refusal_key((path, error): &(PathBuf, Error)) -> (PathBuf, String) {
    (path.clone(), error.to_string())
}

impl fmt::Debug for Folders {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Folders").field("root", &self.root).finish_non_exhaustive()
    }
}
