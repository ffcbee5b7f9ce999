//! Bridges a bus and the `AGENT/inbox` folders in which A2AL teams leave each other notes.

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

use foldhash::HashSet;

use self::files::SETTLING;
use self::record::Record;
use self::watch::Watch;
use crate::bus::Bus;
use crate::error::{Error, Result};
use crate::id::MessageId;
use crate::store::Signal;

/// Keeps a folder of `AGENT/inbox` folders and a bus alike; see [`Bus::folders`].
///
/// A file in an agent's folder is mail for that agent, and its unacknowledged mail is a file there.
/// Taking the file out of the folder acknowledges the message. No file is ever changed or removed.
pub struct Folders {
    bus: Bus,
    root: PathBuf,
    record: Record,
    /// Whether the last pass left a file that may be half written.
    is_unsettled: bool,
    /// The refusals of the last pass, so that each is told once.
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

impl Bus {
    /// A bridge to the inbox folders under `root`. It keeps its record in `root/.tersely`.
    ///
    /// # Errors
    ///
    /// `root` is not a folder that can be written, or another process has this bridge open.
    pub fn folders(&self, root: impl AsRef<Path>) -> Result<Folders> {
        let root = root.as_ref();
        files::visible(root)?;
        let record = Record::open(root, self.store().tag())?;
        let (refusals, inboxes) = Default::default();
        Ok(Folders {
            bus: self.clone(),
            root: root.into(),
            record,
            is_unsettled: false,
            refusals,
            inboxes,
            watch: None,
        })
    }
}

impl Folders {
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
        if self.is_unsettled {
            tokio::time::sleep(SETTLING).await;
            synced.refused.clear();
            self.pass(&mut synced).await?;
        }
        let refusal = |(path, error): &(PathBuf, Error)| (path.clone(), error.to_string());
        let told =
            std::mem::replace(&mut self.refusals, synced.refused.iter().map(refusal).collect());
        synced.refused.retain(|refused| !told.contains(&refusal(refused)));
        Ok(synced)
    }

    /// Waits until either side may have changed since the last [`sync`](Self::sync).
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn changed(&mut self) -> Result<()> {
        if self.watch.is_none() {
            self.watch = Some(Watch::new(self.bus.store().listen(vec![Signal::Log]).await?));
        }
        if let Some(watch) = &mut self.watch {
            // What changed before a folder was watched is found by the next pass.
            let is_wider = watch.cover(self.inboxes.iter().chain([&self.root]));
            if !is_wider && !self.is_unsettled {
                watch.wait().await;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Folders {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Folders").field("root", &self.root).finish_non_exhaustive()
    }
}
