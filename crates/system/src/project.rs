//! The one rule for where a project is.

use std::path::{Component, Path, PathBuf};

use crate::git;
use crate::state::{BUS_FILE, STATE_FOLDER};

/// The name of the optional settings file.
pub const SETTINGS_FILE: &str = "tersely.toml";

/// The project that a folder is in.
pub struct Project {
    /// Its git work tree. Outside git, the nearest folder with a bus or `tersely.toml`, or else the folder itself.
    pub root: PathBuf,
    /// Whether `root` is a git work tree.
    pub is_in_git: bool,
}

impl Project {
    /// Finds the project around a folder.
    pub fn around(folder: &Path) -> Self {
        // Only an empty path or a current folder that is gone fails here, and using the path reports that.
        let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.into());
        if let Some(work_tree) = git::work_tree(&folder) {
            return Self { root: work_tree.into(), is_in_git: true };
        }

        let marked = folder.ancestors().find(|above| {
            above.join(STATE_FOLDER).join(BUS_FILE).is_file() || above.join(SETTINGS_FILE).is_file()
        });
        Self { root: marked.unwrap_or(&folder).into(), is_in_git: false }
    }

    /// The root that all its work trees share, where the bus and the stats are kept.
    pub fn shared_root(&self) -> PathBuf {
        git::main_work_tree(&self.root).unwrap_or_else(|| self.root.clone())
    }

    /// An absolute path as it is spelled from the root, with `/` between its parts. None if it is
    /// outside the project. The path need not exist.
    pub fn relative(&self, path: &Path) -> Option<String> {
        let mut plain = PathBuf::new();
        for part in path.components() {
            if part == Component::ParentDir {
                plain.pop();
            } else {
                plain.push(part);
            }
        }

        // The root may be reached through a link, as `/tmp` is on macOS.
        let root = self.root.canonicalize().ok()?;
        let top =
            plain.ancestors().find(|above| above.canonicalize().is_ok_and(|real| real == root))?;
        let parts: Vec<_> =
            plain.strip_prefix(top).ok()?.iter().map(|part| part.to_string_lossy()).collect();
        Some(parts.join("/"))
    }

    /// The path of a file in the state folder that all its work trees share.
    pub fn shared_file(&self, name: &str) -> PathBuf {
        self.shared_root().join(STATE_FOLDER).join(name)
    }
}
