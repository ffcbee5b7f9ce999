//! Writes the files of a block into a folder, and nowhere else.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use tersely::ContextFile;
use tersely_system::state::STATE_FOLDER;

use crate::cli::failure::{Failure, Result};

/// Checks every path before it writes any file.
pub(crate) fn write_all(dir: &Path, files: &[ContextFile], may_replace: bool) -> Result<()> {
    for file in files {
        check(dir, file, may_replace)?;
    }

    for file in files {
        let path = dir.join(&file.name);
        write(&path, &file.bytes).map_err(|error| Failure::unwritable(&path, &error))?;
    }
    Ok(())
}

fn check(dir: &Path, file: &ContextFile, may_replace: bool) -> Result<()> {
    let target = dir.join(&file.name);

    // A git hook or an ACL handler that was written there would later run unasked.
    if file.name.split('/').any(is_protected_folder) {
        return Err(refusal(&target, "is within the folder of git or of Tersely")
            .with_hint("check where the block came from"));
    }

    // Only what lies below `dir` is checked, as the user chose `dir` itself.
    let depth = file.name.split('/').count();
    for path in target.ancestors().take(depth) {
        // A path that doesn't exist is free. Writing reports any other error.
        let Ok(metadata) = path.symlink_metadata() else { continue };
        if metadata.is_symlink() {
            return Err(refusal(path, "is a link, which could lead outside the folder")
                .with_hint("remove it, or choose another folder"));
        }

        let has_right_type = if path == target { metadata.is_file() } else { metadata.is_dir() };
        if !has_right_type {
            return Err(refusal(path, "is in the way").with_hint("choose another folder"));
        }
    }

    if !may_replace && target.exists() && !fs::read(&target).is_ok_and(|old| old == file.bytes) {
        return Err(refusal(&target, "exists with other content")
            .with_hint("choose another folder, or replace it with --force"));
    }
    Ok(())
}

fn is_protected_folder(name: &str) -> bool {
    name.eq_ignore_ascii_case(".git") || name.eq_ignore_ascii_case(STATE_FOLDER)
}

fn refusal(path: &Path, cause: &str) -> Failure {
    Failure::new(format!("{} {cause}, so nothing was written", path.display()))
}

fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if let Some(parent) = path.parent() {
        fs::create_dir_all(parent)?;
    }

    if path.exists() {
        if fs::read(path)? == bytes {
            return Ok(());
        }
        // The old file may be a hard link to one outside the folder, so it is replaced and not written to.
        fs::remove_file(path)?;
    }
    File::create_new(path)?.write_all(bytes)
}
