//! Which file is which message. It is kept beside the folders, for each bus that they are bridged
//! to.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tersely_system::state::StateFolder;

use super::files;
use super::files::{IfExists, Stamp, io_error};
use crate::store::{FORMAT, check_format, from_json, to_json};
use crate::types::error::{Error, ErrorKind, Result};
use crate::types::id::Tag;

/// A file that has been matched with a message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct TrackedFile {
    pub(super) seq: u64,
    pub(super) digest: String,
    pub(super) stamp: Stamp,
}

/// By the agent's folder, and then by the file's name.
pub(super) type Inboxes = BTreeMap<String, BTreeMap<String, TrackedFile>>;

#[derive(Default, Serialize, Deserialize)]
struct RecordFile {
    format: u32,
    #[serde(default)]
    inboxes: Inboxes,
    #[serde(default)]
    through: u64,
}

pub(super) struct SyncRecord {
    pub(super) inboxes: Inboxes,
    /// No file that the record lacks was sent as a message up to this number.
    pub(super) through: u64,
    saved: Inboxes,
    path: PathBuf,
    /// The system releases the lock when this process ends, even if it is killed.
    _lock: File,
}

impl SyncRecord {
    pub(super) fn open(root: &Path, bus: Tag) -> Result<Self> {
        let state = StateFolder::open(root).map_err(Error::store)?;
        let path = state.prepare(format!("inboxes-{bus}.json")).map_err(Error::store)?;
        let lock = state.append_to(&format!("inboxes-{bus}.lock")).map_err(Error::store)?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                let reason = format!("another process is syncing {} with this bus", root.display());
                return Err(Error::new(ErrorKind::Conflict, reason)
                    .with_hint("only one sync may run; stop the other process first"));
            }
            Err(TryLockError::Error(error)) => {
                tracing::warn!(
                    kind = ?error.kind(),
                    "can't lock the inbox folders, so syncing goes on without a lock"
                );
            }
        }

        let RecordFile { inboxes, through, .. } =
            if path.exists() { load(&path)? } else { RecordFile::default() };
        Ok(Self { saved: inboxes.clone(), inboxes, through, path, _lock: lock })
    }

    pub(super) fn save(&mut self) -> Result<()> {
        if self.inboxes != self.saved {
            let stored =
                RecordFile { format: FORMAT, inboxes: self.inboxes.clone(), through: self.through };
            files::write(&self.path, &to_json(&stored)?, IfExists::Replace)?;
            self.saved = stored.inboxes;
        }
        Ok(())
    }
}

fn load(path: &Path) -> Result<RecordFile> {
    let name = path.display().to_string();
    let text = std::fs::read_to_string(path).map_err(io_error("read", path))?;
    let stored: RecordFile = from_json(&name, &text)
        .map_err(|error| error.with_hint("remove it; only what was pruned is then sent again"))?;
    check_format(stored.format, &name)?;
    Ok(stored)
}
