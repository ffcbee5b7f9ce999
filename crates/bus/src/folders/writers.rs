//! Tells whether some program still has a file open for writing.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

/// The files that are open for writing, as of the first question.
pub(super) struct Writers(LazyCell<HashSet<PathBuf>>);

impl Writers {
    pub(super) fn new() -> Self {
        Self(LazyCell::new(open_for_writing))
    }

    pub(super) fn have_open(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.0.contains(&path))
    }
}

/// Linux lists the open files of this user's processes, each as a link with the mode that it was
/// opened in.
#[cfg(target_os = "linux")]
fn open_for_writing() -> HashSet<PathBuf> {
    let mut files = HashSet::default();
    let Ok(processes) = std::fs::read_dir("/proc") else { return files };
    for process in processes.flatten() {
        // Another user's process can't be read, nor one that has just ended.
        let Ok(descriptors) = process.path().join("fd").read_dir() else { continue };
        for descriptor in descriptors.flatten() {
            if descriptor.metadata().is_ok_and(|link| !link.permissions().readonly()) {
                files.extend(descriptor.path().read_link());
            }
        }
    }
    files
}

/// Other systems have no such list, so only a file's quiet period shows that it is whole.
#[cfg(not(target_os = "linux"))]
fn open_for_writing() -> HashSet<PathBuf> {
    HashSet::default()
}
