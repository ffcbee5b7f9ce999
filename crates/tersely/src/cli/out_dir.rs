//! Writes the files of a block into a folder, and nowhere else.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use tersely::ContextFile;
use tersely_system::state::STATE_FOLDER;

use crate::cli::failure::{Failure, Result};

/// Checks every place before it writes any file.
pub(crate) fn write_all(dir: &Path, files: &[ContextFile], may_replace: bool) -> Result<()> {
    files.iter().try_for_each(|file| check(dir, file, may_replace))?;
    for file in files {
        let path = dir.join(&file.name);
        write(&path, &file.bytes)
            .map_err(|error| Failure::new(format!("can't write {}: {error}", path.display())))?;
    }
    Ok(())
}

fn check(dir: &Path, file: &ContextFile, may_replace: bool) -> Result<()> {
    let target = dir.join(&file.name);
    let refuse = |path: &Path, cause: &str, hint: &str| {
        Err(Failure::new(format!("{} {cause}, so nothing was written", path.display()))
            .with_hint(hint))
    };
    // A hook of git or a handler of ACL would run later, and unasked.
    let mut parts = file.name.split('/');
    if parts.any(|part| [".git", STATE_FOLDER].iter().any(|own| part.eq_ignore_ascii_case(own))) {
        return refuse(
            &target,
            "is within the folder of git or of Tersely",
            "check where the block came from",
        );
    }

    for path in target.ancestors().take(file.name.split('/').count()) {
        match path.symlink_metadata() {
            Ok(found) if found.is_symlink() => {
                return refuse(
                    path,
                    "is a link, which could lead outside the folder",
                    "remove it, or choose another folder",
                );
            }
            Ok(found) if if path == target { !found.is_file() } else { !found.is_dir() } => {
                return refuse(path, "is in the way", "choose another folder");
            }
            _ => {}
        }
    }
    if !may_replace && target.exists() && fs::read(&target).ok().as_ref() != Some(&file.bytes) {
        return refuse(
            &target,
            "exists with other content",
            "choose another folder, or replace it with --force",
        );
    }
    Ok(())
}

/// A new file takes the place of an old one, whose bytes a hard link may share with a file outside.
fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    if path.exists() {
        if fs::read(path)? == bytes {
            return Ok(());
        }
        fs::remove_file(path)?;
    }
    File::create_new(path)?.write_all(bytes)
}
