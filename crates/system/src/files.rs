//! Reads and replaces files.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, ErrorKind, Result};
use crate::git;

const MAX_FILE_BYTES: u64 = 256 << 20;
/// As many links in a row as Linux follows. It also ends a circle of links.
const MAX_LINKS: usize = 40;

/// Takes a file's bytes, which are empty if there is no file, and gives the new ones.
///
/// Giving `None` leaves the file as it is, and giving no bytes removes it.
pub type Edit<'e, E> = &'e mut dyn FnMut(&[u8]) -> std::result::Result<Option<Vec<u8>>, E>;

/// A file's bytes, or none if there is no such file.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    let outcome =
        File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
    if let Err(error) = outcome {
        return match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Ok(None),
            _ => Err(Error::io("read", path, &error)),
        };
    }

    if bytes.len() as u64 > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        let message = format!("{} is larger than the limit of {limit} MiB", path.display());
        return Err(Error::new(ErrorKind::TooLarge, message));
    }
    Ok(Some(bytes))
}

/// The file that a path leads to through links, which need not exist yet.
pub fn target(path: &Path) -> PathBuf {
    let mut target = path.to_owned();
    for _ in 0..MAX_LINKS {
        // Reading fails for what is no link, and that is the target.
        let Ok(destination) = target.read_link() else { break };
        let Some(folder) = target.parent() else { break };
        target = folder.join(destination);
    }
    target
}

/// Whether a write must outlast a loss of power. A user's files must; state is written too often.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Durability {
    Synced,
    Cached,
}

/// Changes a user's file atomically, through links, with no other edit between reading and writing it.
pub fn edit<E: From<Error>>(path: &Path, edit: Edit<E>) -> std::result::Result<(), E> {
    check_links(path)?;
    edit_exactly(&target(path), edit, Durability::Synced)
}

/// Refuses a link that came with a repository and leads out of its work tree, as to `~/.bashrc`.
fn check_links(path: &Path) -> Result<()> {
    // Only an empty path or a current folder that is gone fails here, and the write reports that.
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

/// Whether a link leads to a file of the work tree. One that can't be resolved doesn't.
fn leads_into(link: &Path, work_tree: &Path) -> bool {
    let Some(real) = real_path(&target(link)) else { return false };
    let Ok(work_tree) = work_tree.canonicalize() else { return false };
    real.starts_with(&work_tree) && !real.starts_with(work_tree.join(".git"))
}

/// The canonical form of a path. The file need not exist yet, but its folder must.
fn real_path(path: &Path) -> Option<PathBuf> {
    if let Ok(real) = path.canonicalize() {
        return Some(real);
    }
    let folder = path.parent()?.canonicalize().ok()?;
    Some(folder.join(path.file_name()?))
}

/// As [`edit`], for a path that is no link.
pub(crate) fn edit_exactly<E: From<Error>>(
    path: &Path,
    edit: Edit<E>,
    durability: Durability,
) -> std::result::Result<(), E> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).map_err(|error| Error::io("write", path, &error))?;

    // A lock on the file would be lost when a new file takes its place.
    let _lock = lock_folder(folder);
    let old = read(path)?.unwrap_or_default();
    let Some(new) = edit(&old)? else { return Ok(()) };

    let outcome = if new.is_empty() {
        fs::remove_file(path)
    } else {
        replace(path, folder, &new, durability)
    };
    outcome.map_err(|error| Error::io("write", path, &error).into())
}

/// Not every system can lock a folder, and there the edit goes ahead without a lock.
fn lock_folder(folder: &Path) -> Option<File> {
    match File::open(folder).and_then(|folder| folder.lock().map(|()| folder)) {
        Ok(locked) => Some(locked),
        Err(error) => {
            tracing::debug!(%error, "can't lock the folder of a file to edit");
            None
        }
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
    // A file that is not there yet has no permissions to keep.
    let permissions = path.metadata().ok().map(|metadata| metadata.permissions());
    // Renaming would replace a read-only file without complaint.
    if permissions.as_ref().is_some_and(fs::Permissions::readonly) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }

    let mut file = draft_in(folder)?;
    if let Some(permissions) = permissions {
        file.as_file().set_permissions(permissions)?;
    }
    file.write_all(bytes)?;
    if durability == Durability::Synced {
        file.as_file().sync_all()?;
    }

    file.persist(path)?;
    Ok(())
}
