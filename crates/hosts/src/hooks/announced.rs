//! Remembers which messages a session has been told of, so that each is announced once.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::Duration;

use tersely_bus::MessageId;
use tersely_system::state::StateFolder;

use crate::error::{Error, Result};

/// The folder of these files within the state folder.
const FOLDER: &str = "hooks";
/// How long a session's file is kept after its last change.
const MAX_AGE: Duration = Duration::from_secs(7 * 24 * 3600);
const MAX_SESSION_CHARS: usize = 64;

/// Each has a file of its own, so an agent that was told of mail and left it is still woken once.
pub(super) enum Purpose {
    Telling,
    Waking,
    /// Its file lists the reserved paths that the session was warned of.
    Warning,
}

/// The file of the ids that were announced to one session, one a line.
pub(super) struct Announced {
    state: StateFolder,
    /// The file's name in the state folder.
    name: String,
}

impl Announced {
    pub(super) fn open(session_id: &str, agent: &str, purpose: Purpose) -> Result<Self> {
        // The id comes from stdin, and becomes part of a file's name.
        let session: String = session_id
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .take(MAX_SESSION_CHARS)
            .collect();
        let extension = match purpose {
            Purpose::Telling => "told",
            Purpose::Waking => "woken",
            Purpose::Warning => "warned",
        };

        let state = StateFolder::of_project(Path::new("."))?;
        Ok(Self { state, name: format!("{FOLDER}/{agent}.{session}.{extension}") })
    }

    pub(super) fn read(&self) -> Result<Vec<MessageId>> {
        let Some(bytes) = self.state.read(&self.name)? else { return Ok(Vec::new()) };

        // A damaged line only has its message announced once more.
        Ok(String::from_utf8_lossy(&bytes).lines().filter_map(|id| id.parse().ok()).collect())
    }

    /// Remembers what waits, and says whether any of it is new.
    pub(super) fn update(&self, waiting: &[MessageId]) -> Result<bool> {
        let new: String = waiting.iter().map(|id| format!("{id}\n")).collect();
        let mut has_new_id = false;

        // The hooks of parallel calls run at once, so comparing and writing are one locked edit.
        self.state.edit::<Error>(&self.name, &mut |old| {
            let old = String::from_utf8_lossy(old);
            has_new_id = new.lines().any(|id| !old.lines().any(|known| known == id));
            if has_new_id { Ok(Some(new.clone().into())) } else { Ok(None) }
        })?;
        Ok(has_new_id)
    }

    /// Remembers one more line, and says whether it is new.
    pub(super) fn add(&self, line: &str) -> Result<bool> {
        let mut is_new = false;
        self.state.edit::<Error>(&self.name, &mut |old| {
            let old = String::from_utf8_lossy(old);
            is_new = !old.lines().any(|known| known == line);
            if is_new { Ok(Some(format!("{old}{line}\n").into())) } else { Ok(None) }
        })?;
        Ok(is_new)
    }

    /// Removes this file, and those of sessions that are long over.
    pub(super) fn clear(&self) -> Result<()> {
        for (modified, name) in self.state.own_files(FOLDER, is_hook_file)? {
            if name == self.name || modified.elapsed().is_ok_and(|age| age > MAX_AGE) {
                self.state.remove(&name)?;
            }
        }
        Ok(())
    }

    /// The lock that only one of a session's watchers can hold, if it is free.
    pub(super) fn try_lock(&self) -> Result<Option<File>> {
        let file = self.state.append_to(&format!("{}.lock", self.name))?;
        match file.try_lock() {
            Ok(()) => return Ok(Some(file)),
            Err(TryLockError::WouldBlock) => tracing::debug!("the session has a watcher already"),
            Err(TryLockError::Error(error)) => {
                tracing::warn!(%error, "can't lock the watcher's file, so the agent is not woken");
            }
        }
        Ok(None)
    }
}

fn is_hook_file(name: &str) -> bool {
    [".told", ".woken", ".warned", ".lock"].iter().any(|extension| name.ends_with(extension))
}
