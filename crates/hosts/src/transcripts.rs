//! Finds the folders in which hosts keep their transcripts.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::host::Host;
use crate::site::{Scope, Site};

/// A folder with transcripts at any depth.
#[derive(Debug)]
pub struct Folder {
    /// Where it is.
    pub path: PathBuf,
    /// Whose they are.
    pub belonging: Belonging,
}

/// Whether a folder's transcripts are of the current project.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Belonging {
    /// All are.
    ThisProject,
    /// None is.
    OtherProject,
    /// Each says where its agent worked.
    Mixed,
}

/// The current project's root, and the folders of all hosts that exist.
pub fn find() -> Result<(PathBuf, Vec<Folder>)> {
    let mut project = PathBuf::new();
    let mut folders = Vec::new();
    for &host in Host::ALL {
        let site = Site::here(host, Scope::User)?;
        folders.extend(host.conventions().transcripts(&site));
        project = site.project;
    }

    folders.retain(|folder| folder.path.is_dir());
    Ok((project, folders))
}

/// A host that has never run has no such folder, and so has no entries.
pub(crate) fn entries(folder: &Path) -> Vec<PathBuf> {
    match folder.read_dir() {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(error) => {
            tracing::debug!(folder = %folder.display(), %error, "no transcripts are read from this folder");
            Vec::new()
        }
    }
}
