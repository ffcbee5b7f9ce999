//! Reads and replaces files.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, ErrorKind, Result};
use crate::git;

const LARGEST_FILE: u64 = 256 << 20;

/// From a file's bytes, or none, to its new ones. None leaves it, and no bytes remove it.
pub type Edit<'e, E> = &'e mut dyn FnMut(&[u8]) -> std::result::Result<Option<Vec<u8>>, E>;

/// A file's bytes, or none if there is no such file.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes)) {
        Ok(length) if length as u64 > LARGEST_FILE => {
            let message = format!(
                "{} is larger than the limit of {} MiB",
                path.display(),
                LARGEST_FILE >> 20
            );
            Err(Error::new(ErrorKind::TooLarge, message))
        }
        Ok(_) => Ok(Some(bytes)),
        Err(error)
            if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) =>
        {
            Ok(None)
        }
        Err(error) => Err(Error::io("read", path, &error)),
    }
}

/// The file that a path leads to, which need not exist yet.
pub fn target(path: &Path) -> PathBuf {
    let next = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(40).last().unwrap_or_default()
}

/// Whether a write must outlast a loss of power. A user's files must; state is written too often.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Durability {
    Synced,
    Cached,
}

/// Changes a user's file at a stroke, through links, with no other edit between reading and writing it.
pub fn edit<E: From<Error>>(path: &Path, edit: Edit<E>) -> std::result::Result<(), E> {
    check_links(path)?;
    edit_exactly(&target(path), edit, Durability::Synced)
}

/// Refuses a link that came with a repository and leads out of its work tree, as to `~/.bashrc`.
fn check_links(path: &Path) -> Result<()> {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    for link in path.ancestors().filter(|above| above.is_symlink()) {
        let Some(work_tree) = link.parent().and_then(git::work_tree) else { continue };
        if !leads_into(link, work_tree) && git::first_tracked(work_tree, link).is_some() {
            let message = format!(
                "{} is a link that git tracks and that leads out of the project, so it isn't written",
                link.display()
            );
            return Err(Error::new(ErrorKind::Unsafe, message));
        }
    }
    Ok(())
}

fn leads_into(link: &Path, work_tree: &Path) -> bool {
    let target = target(link);
    // The file need not exist yet, but its folder must.
    let real = target
        .canonicalize()
        .ok()
        .or_else(|| Some(target.parent()?.canonicalize().ok()?.join(target.file_name()?)));
    let (Some(real), Ok(work_tree)) = (real, work_tree.canonicalize()) else { return false };
    real.starts_with(&work_tree) && !real.starts_with(work_tree.join(".git"))
}

/// As [`edit`], for a path that is no link.
pub(crate) fn edit_exactly<E: From<Error>>(
    path: &Path,
    edit: Edit<E>,
    durability: Durability,
) -> std::result::Result<(), E> {
    let folder = path.parent().unwrap_or(path);
    let failed = |error| E::from(Error::io("write", path, &error));
    fs::create_dir_all(folder).map_err(failed)?;

    // The folder is locked, as the file is about to be another. Not every system can do that.
    let _lock = File::open(folder).and_then(|folder| folder.lock().map(|()| folder));
    match edit(&read(path)?.unwrap_or_default())? {
        None => Ok(()),
        Some(bytes) if bytes.is_empty() => fs::remove_file(path).map_err(failed),
        Some(bytes) => replace(path, folder, &bytes, durability).map_err(failed),
    }
}

/// A file to write whole and then rename. Unlike other temporary files, it has the permissions of any new file.
///
/// # Errors
///
/// The folder can't be written.
pub fn draft_in(folder: &Path) -> io::Result<tempfile::NamedTempFile> {
    let builder = &mut tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    builder.tempfile_in(folder)
}

fn replace(path: &Path, folder: &Path, bytes: &[u8], durability: Durability) -> io::Result<()> {
    let permissions = path.metadata().ok().map(|metadata| metadata.permissions());
    if permissions.as_ref().is_some_and(fs::Permissions::readonly) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let mut file = draft_in(folder)?;
    permissions.map_or(Ok(()), |permissions| file.as_file().set_permissions(permissions))?;
    file.write_all(bytes)?;
    if durability == Durability::Synced {
        file.as_file().sync_all()?;
    }
    file.persist(path).map(drop).map_err(|failure| failure.error)
}
