//! Which file is which message. It is kept beside the folders, for each bus that they are bridged to.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tersely_system::state::StateFolder;

use super::files::{self, Stamp, failed};
use crate::documents::{parsed, spelled};
use crate::error::{Error, ErrorKind, Result};
use crate::id::Tag;
use crate::store::{FORMAT, check_format};

/// A file that has been matched with a message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Known {
    pub(super) seq: u64,
    pub(super) digest: String,
    pub(super) stamp: Stamp,
}

/// By the agent's folder, and then by the file's name.
pub(super) type Inboxes = BTreeMap<String, BTreeMap<String, Known>>;

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    format: u32,
    #[serde(default)]
    inboxes: Inboxes,
    #[serde(default)]
    through: u64,
}

pub(super) struct Record {
    pub(super) inboxes: Inboxes,
    /// No file that the record lacks was sent as a message up to this number.
    pub(super) through: u64,
    saved: Inboxes,
    path: PathBuf,
    /// It ends with this process, however that ends.
    _lock: File,
}

impl Record {
    pub(super) fn open(root: &Path, bus: Tag) -> Result<Self> {
        let state = StateFolder::open(root).map_err(Error::store)?;
        let path = state.prepare(format!("inboxes-{bus}.json")).map_err(Error::store)?;
        let lock = state.append_to(&format!("inboxes-{bus}.lock")).map_err(Error::store)?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            let message = format!("another process is syncing {} with this bus", root.display());
            return Err(Error::new(ErrorKind::Conflict, message)
                .with_hint("one is enough; stop it to start this one"));
        }
        let Stored { inboxes, through, .. } =
            if path.exists() { load(&path)? } else { Stored::default() };
        Ok(Self { saved: inboxes.clone(), inboxes, through, path, _lock: lock })
    }

    pub(super) fn save(&mut self) -> Result<()> {
        if self.inboxes != self.saved {
            let stored =
                Stored { format: FORMAT, inboxes: self.inboxes.clone(), through: self.through };
            files::write(&self.path, &spelled(&stored)?, true)?;
            self.saved = stored.inboxes;
        }
        Ok(())
    }
}

fn load(path: &Path) -> Result<Stored> {
    let (name, text) =
        (path.display().to_string(), std::fs::read_to_string(path).map_err(failed("read", path))?);
    let stored: Stored = parsed(&name, &text)
        .map_err(|error| error.with_hint("remove it; only what was pruned is then sent again"))?;
    check_format(stored.format, &name)?;
    Ok(stored)
}
