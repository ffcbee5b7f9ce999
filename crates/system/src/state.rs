//! The folder `.tersely`, which every part of Tersely opens through this module.
//!
//! A cloned repository can bring its own `.tersely`. So no link within it is followed, and the
//! folder is refused if git tracks any of it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use tersely_pack::internal::printable;

use crate::error::{Error, ErrorKind, Result};
use crate::files::{self, Durability, Edit};
use crate::git;
use crate::project::Project;

/// The name of the folder.
pub const STATE_FOLDER: &str = ".tersely";
/// The name of the bus's file in it.
pub const BUS_FILE: &str = "bus.db";

const IGNORE_FILE: &str = ".gitignore";
/// The endings of the files that SQLite and the bus keep beside a database.
const BESIDE_DATABASE: [&str; 5] = ["-wal", "-shm", "-journal", "-bell", "-reserve"];

/// Makes the folder of a SQLite file, and checks the files that will be written beside it.
///
/// A user may name any file. One within a state folder gets that folder's checks.
pub fn prepare_database(path: &Path) -> Result<()> {
    let path = std::path::absolute(path).map_err(|error| Error::io("use", path, &error))?;

    let state = path.ancestors().skip(1).find(|folder| folder.ends_with(STATE_FOLDER));
    if let Some(root) = state.and_then(Path::parent) {
        let name: PathBuf = path.components().skip(root.components().count() + 1).collect();
        StateFolder::open(root)?.prepare(name)?;
    } else if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).map_err(|error| Error::io("use", folder, &error))?;
    }

    for ending in BESIDE_DATABASE {
        check_kind(&beside_database(&path, ending))?;
    }
    Ok(())
}

/// The file with a database's name and this ending. Like SQLite's own, it is beside the real file, whatever link names that.
pub fn beside_database(database: &Path, ending: &str) -> PathBuf {
    // A database that is not there yet can't be resolved, and is taken as it is named.
    let mut name = database.canonicalize().unwrap_or_else(|_| database.into()).into_os_string();
    name.push(ending);
    name.into()
}

/// A state folder that has been checked. It need not exist until something is written.
#[derive(Clone, Debug)]
pub struct StateFolder {
    path: PathBuf,
}

impl StateFolder {
    /// Opens the state folder of `root`, and closes it to other users.
    pub fn open(root: &Path) -> Result<Self> {
        let folder = Self { path: root.join(STATE_FOLDER) };
        if check_kind(&folder.path)? {
            check_untracked(root)?;
            make_private(&folder.path)
                .map_err(|error| Error::io("keep other users out of", &folder.path, &error))?;
        }
        Ok(folder)
    }

    /// Opens the state folder of the project around `folder`, which all its work trees share.
    pub fn of_project(folder: &Path) -> Result<Self> {
        Self::open(&Project::around(folder).shared_root())
    }

    /// The path of a file or a folder in it, with no link on the way. Nothing is made.
    pub fn locate(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let mut path = self.path.clone();
        check_kind(&path)?;

        for part in name.as_ref().components() {
            if !matches!(part, Component::Normal(_)) {
                let message = format!("{} leads out of {STATE_FOLDER}", name.as_ref().display());
                return Err(Error::new(ErrorKind::Unsafe, message));
            }
            path.push(part);
            check_kind(&path)?;
        }
        Ok(path)
    }

    /// As [`locate`](Self::locate), and makes the folders on the way.
    pub fn prepare(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.locate(name)?;
        let folder = path.parent().unwrap_or(&self.path);
        self.make()
            .and_then(|()| fs::create_dir_all(folder))
            .map_err(|error| Error::io("use", folder, &error))?;
        Ok(path)
    }

    /// Makes the folder, with a `.gitignore` that keeps all of it out of git.
    fn make(&self) -> io::Result<()> {
        let ignore = self.path.join(IGNORE_FILE);
        if ignore.symlink_metadata().is_ok() {
            return Ok(());
        }

        fs::create_dir_all(&self.path)?;
        make_private(&self.path)?;
        match File::create_new(ignore) {
            Ok(mut file) => file.write_all(b"*\n"),
            // Another process was quicker.
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// A file's bytes, or none if there is no such file.
    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        files::read(&self.locate(name)?)
    }

    /// Changes a file atomically, with no other edit between reading and writing it.
    pub fn edit<E: From<Error>>(&self, name: &str, edit: Edit<E>) -> std::result::Result<(), E> {
        files::edit_exactly(&self.prepare(name)?, edit, Durability::Cached)
    }

    /// Opens a file to read, append to or lock, and makes it if it is new.
    pub fn append_to(&self, name: &str) -> Result<File> {
        let path = self.prepare(name)?;
        let file = File::options().read(true).append(true).create(true).open(&path);
        file.map_err(|error| Error::io("use", &path, &error))
    }

    /// Removes a file, and says whether it was there.
    pub fn remove(&self, name: &str) -> Result<bool> {
        let path = self.locate(name)?;
        match fs::remove_file(&path) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            Err(error) => Err(Error::io("remove", &path, &error)),
        }
    }

    /// The files of a folder in it that `is_own` knows by name, with their last change. The oldest is first.
    pub fn own_files(
        &self,
        folder: &str,
        is_own: impl Fn(&str) -> bool,
    ) -> Result<Vec<(SystemTime, String)>> {
        let entries = match fs::read_dir(self.locate(folder)?) {
            Ok(entries) => entries,
            Err(error) => {
                // Usually nothing has been written to the folder yet.
                tracing::debug!(folder, %error, "can't list a folder of the state");
                return Ok(Vec::new());
            }
        };

        let mut files = Vec::new();
        for entry in entries.flatten() {
            // Our own names are Unicode, and another process may just have removed the file.
            let Ok(name) = entry.file_name().into_string() else { continue };
            let Ok(metadata) = entry.metadata() else { continue };
            if let Ok(modified) = metadata.modified()
                && metadata.is_file()
                && is_own(&name)
            {
                files.push((modified, format!("{folder}/{name}")));
            }
        }
        files.sort();
        Ok(files)
    }

    /// Removes the folder if it holds nothing but its own `.gitignore`.
    pub fn remove_if_empty(&self) {
        let Ok(entries) = self.path.read_dir() else { return };
        if entries.flatten().all(|entry| entry.file_name() == IGNORE_FILE) {
            // A folder that stays does no harm.
            _ = self.remove(IGNORE_FILE);
            _ = fs::remove_dir(&self.path);
        }
    }
}

/// Refuses all but a plain file or folder, and says whether there is one.
fn check_kind(path: &Path) -> Result<bool> {
    // Where the path can't be looked at, using it reports why.
    let Ok(metadata) = path.symlink_metadata() else { return Ok(false) };
    if metadata.is_file() || metadata.is_dir() {
        return Ok(true);
    }

    let kind = if metadata.is_symlink() { "a link" } else { "not a plain file" };
    let message = format!(
        "{} is {kind}, and writing state to it could change another file; remove it",
        path.display()
    );
    Err(Error::new(ErrorKind::Unsafe, message))
}

/// Refuses a state folder of which git tracks any file.
fn check_untracked(root: &Path) -> Result<()> {
    let root = root.canonicalize().map_err(|error| Error::io("use", root, &error))?;
    let Some(work_tree) = git::work_tree(&root) else { return Ok(()) };
    let folder = root.join(STATE_FOLDER);
    let Some(file) = git::first_tracked(work_tree, &folder) else { return Ok(()) };

    let message = format!(
        "git tracks {}, and state that comes with a repository could run commands or forge mail; \
         remove {} with `git rm -r`, and add `--cached` to keep state that is your own",
        printable(&file),
        folder.display()
    );
    Err(Error::new(ErrorKind::Unsafe, message))
}

#[cfg(unix)]
fn make_private(folder: &Path) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};

    let metadata = folder.metadata()?;
    let is_private = metadata.mode() & 0o077 == 0;
    if is_private {
        return Ok(());
    }

    match fs::set_permissions(folder, fs::Permissions::from_mode(0o700)) {
        // Some file systems have no permissions to set.
        Err(error) if metadata.uid() == rustix::process::geteuid().as_raw() => {
            tracing::warn!(%error, "can't keep other users out of the state folder");
            Ok(())
        }
        outcome => outcome,
    }
}

/// On Windows, a folder inherits the access list of the folder that it is in.
#[cfg(not(unix))]
fn make_private(_folder: &Path) -> io::Result<()> {
    Ok(())
}
