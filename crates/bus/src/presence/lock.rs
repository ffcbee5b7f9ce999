//! The file that a visitor keeps locked. The system unlocks it when the process ends, even by SIGKILL.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tersely_system::project::Project;
use tersely_system::state::StateFolder;

use super::{FOLDER, REMOTE_VISIT, Visit};

/// An unlocked file may be removed at this age. A newer one may be about to be locked.
const MIN_AGE_TO_REMOVE: Duration = Duration::from_secs(24 * 3600);

pub(super) struct Lock {
    path: PathBuf,
    _file: File,
}

fn file_name(visit: u64) -> String {
    format!("{FOLDER}/{visit:016x}.lock")
}

impl Lock {
    /// Without a lock, others learn of the visitor's end when its lease runs out.
    pub(super) fn take(worktree: &Path, visit: u64) -> Option<Self> {
        match Self::try_take(worktree, visit) {
            Ok(lock) => Some(lock),
            Err(error) => {
                tracing::warn!(%error, "can't lock a file for this agent's presence");
                None
            }
        }
    }

    fn try_take(worktree: &Path, visit: u64) -> Result<Self, Box<dyn std::error::Error>> {
        let state = StateFolder::of_project(worktree)?;
        for (modified, name) in state.own_files(FOLDER, |name| name.ends_with(".lock"))? {
            let is_old = modified.elapsed().is_ok_and(|age| age > MIN_AGE_TO_REMOVE);
            if is_old && is_locked(&state.locate(&name)?) == Some(false) {
                state.remove(&name)?;
            }
        }

        let name = file_name(visit);
        let file = state.append_to(&name)?;
        file.lock()?;
        Ok(Self { path: state.locate(&name)?, _file: file })
    }

    /// Only for a visit whose end is on record. Otherwise the unlocked file is what shows that end.
    pub(super) fn remove_file(&self) {
        if let Err(error) = std::fs::remove_file(&self.path) {
            tracing::debug!(%error, "can't remove the lock of a visit");
        }
    }
}

/// Whether a visit's process lives. None if this machine can't tell.
pub(super) fn is_held(visit: &Visit) -> Option<bool> {
    if visit.id == REMOTE_VISIT {
        return None;
    }
    let project = Project::around(Path::new(visit.worktree.as_ref()?));
    is_locked(&project.shared_file(&file_name(visit.id)))
}

fn is_locked(path: &Path) -> Option<bool> {
    // Opening a named pipe would wait for ever.
    if !path.is_file() {
        return None;
    }
    match File::open(path).ok()?.try_lock_shared() {
        Ok(()) => Some(false),
        Err(TryLockError::WouldBlock) => Some(true),
        Err(TryLockError::Error(_)) => None,
    }
}
