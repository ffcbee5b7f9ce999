//! Finds the folders in which hosts keep their transcripts.

use std::path::PathBuf;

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
