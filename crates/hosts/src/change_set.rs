//! Changes to a host's files, gathered in memory so that an error leaves them all alone.

use std::path::{Path, PathBuf};

use tersely_system::files;

use crate::config::Config;
use crate::error::{Error, ErrorKind, Result};
use crate::record::Record;
use crate::site::Site;

/// The changes to one site. Reading through it gives a file as it will be.
pub(crate) struct ChangeSet {
    site: Site,
    files: Vec<FileChange>,
    record: Record,
    notes: Vec<String>,
}

/// In `old` and `new`, none means that there is no file.
struct FileChange {
    path: PathBuf,
    old: Option<Vec<u8>>,
    new: Option<Vec<u8>>,
    /// What is done to the file, in words for the user.
    actions: Vec<String>,
}

impl ChangeSet {
    pub(crate) fn new(site: Site) -> Result<Self> {
        let record = Record::load(&site)?;
        Ok(Self { site, files: Vec::new(), record, notes: Vec::new() })
    }

    pub(crate) fn site(&self) -> &Site {
        &self.site
    }

    pub(crate) fn record(&self) -> &Record {
        &self.record
    }

    /// Tells the user of something that was left as it is, or could not be checked.
    pub(crate) fn add_note(&mut self, note: String) {
        self.notes.push(note);
    }

    pub(crate) fn notes(&self) -> &[String] {
        &self.notes
    }

    /// A file's bytes, or none if there is no such file.
    pub(crate) fn read(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        match self.files.iter().find(|file| file.path == path) {
            Some(file) => Ok(file.new.clone()),
            None => Ok(files::read(path)?),
        }
    }

    /// Sets a file's bytes. Writing none removes it, unless it was there and empty before the install.
    pub(crate) fn write(&mut self, path: &Path, bytes: Vec<u8>, action: &str) -> Result<()> {
        let old = self.read(path)?;
        if old.as_deref().unwrap_or_default() == bytes {
            return Ok(());
        }

        if old.as_ref().is_some_and(Vec::is_empty) {
            self.record.insert(self.site.display_path(path));
        }
        for folder in self.host_folders_above(path) {
            if is_empty_folder(&folder) {
                self.record.insert(self.site.display_path(&folder));
            }
        }

        let new = if bytes.is_empty() && !self.was_found_empty(path) { None } else { Some(bytes) };
        if let Some(file) = self.files.iter_mut().find(|file| file.path == path) {
            file.new = new;
            file.actions.push(action.into());
        } else {
            let actions = vec![action.into()];
            self.files.push(FileChange { path: path.into(), old, new, actions });
        }
        Ok(())
    }

    /// Reads a file of settings. One that is not there is empty.
    pub(crate) fn config(&self, path: &Path) -> Result<Config> {
        Config::parse(path, self.read(path)?.unwrap_or_default())
    }

    /// Reads a file of settings that the caller can do without.
    pub(crate) fn config_if_readable(&self, path: &Path) -> Option<Config> {
        match self.config(path) {
            Ok(config) => Some(config),
            Err(error) => {
                tracing::warn!(path = %path.display(), kind = ?error.kind(), "can't read these settings");
                None
            }
        }
    }

    pub(crate) fn save(&mut self, config: Config, action: &str) -> Result<()> {
        self.write(&config.path, config.bytes, action)
    }

    /// Records the empty tables and lists on the way to these keys, before something is added there.
    pub(crate) fn record_empty_containers(&mut self, config: &Config, keys: &[&str]) {
        for depth in 0..=keys.len() {
            let container = &keys[..depth];
            if config.is_empty(container) {
                self.record.insert(self.container_name(config, container));
            }
        }
    }

    /// Removes the empty tables and lists on the way to these keys, if the install made them.
    pub(crate) fn remove_empty_containers(&self, config: &mut Config, keys: &[&str]) -> Result<()> {
        for depth in (0..=keys.len()).rev() {
            let container = &keys[..depth];
            if config.is_empty(container)
                && !self.record.contains(&self.container_name(config, container))
            {
                config.remove(container)?;
            }
        }
        Ok(())
    }

    /// What the record calls a table or a list, as in `.mcp.json#mcpServers`.
    fn container_name(&self, config: &Config, keys: &[&str]) -> String {
        format!("{}#{}", self.site.display_path(&config.path), keys.join("/"))
    }

    fn was_found_empty(&self, path: &Path) -> bool {
        self.record.contains(&self.site.display_path(path))
    }

    /// The folders from a file's own up to the host's. A file outside the host's folder has none.
    fn host_folders_above(&self, path: &Path) -> Vec<PathBuf> {
        let host_folder = self.site.host_folder();
        path.ancestors()
            .skip(1)
            .take_while(|folder| folder.starts_with(&host_folder))
            .map(Path::to_owned)
            .collect()
    }

    fn changed(&self) -> impl Iterator<Item = &FileChange> {
        self.files.iter().filter(|file| file.old != file.new)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.changed().next().is_none()
    }

    /// The files that would change, as the user knows them.
    pub(crate) fn changed_paths(&self) -> Vec<String> {
        self.changed().map(|file| self.site.display_path(&file.path)).collect()
    }

    /// A line for each file that would change.
    pub(crate) fn summary(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for file in self.changed() {
            let path = self.site.display_path(&file.path);
            lines.push(format!("{path}: {}", file.actions.join("; ")));
        }
        lines
    }

    /// Writes the files. If one fails, those that were written are put back.
    pub(crate) fn apply(&self) -> Result<()> {
        let mut written = Vec::new();
        for file in self.changed() {
            tracing::debug!(path = %file.path.display(), "changing a file");
            if let Err(error) = self.replace(&file.path, file.old.as_deref(), file.new.as_deref()) {
                let hint = if self.roll_back(&written) {
                    "no file was changed; fix that, and run the command again"
                } else {
                    "some files were changed; fix that, and run the command again"
                };
                return Err(error.with_hint(hint));
            }
            written.push(file);
        }
        Ok(())
    }

    /// Puts back as many files as it can, and says whether that was all of them.
    fn roll_back(&self, written: &[&FileChange]) -> bool {
        let mut is_complete = true;
        for file in written {
            if let Err(error) = self.replace(&file.path, file.new.as_deref(), file.old.as_deref()) {
                tracing::warn!(%error, "can't put a file back");
                is_complete = false;
            }
        }
        is_complete
    }

    /// Changes a file on the disk, if it still holds `old`.
    fn replace(&self, path: &Path, old: Option<&[u8]>, new: Option<&[u8]>) -> Result<()> {
        files::edit(path, &mut |current| {
            if current != old.unwrap_or_default() {
                let message = format!("another program has just changed {}", path.display());
                return Err(Error::new(ErrorKind::Conflict, message));
            }
            Ok(Some(new.unwrap_or_default().into()))
        })?;

        match new {
            // `files::edit` removes a file that has no bytes, and this one is to stay.
            Some([]) => std::fs::write(path, "")
                .map_err(|error| tersely_system::Error::io("write", path, &error))?,
            Some(_) => {}
            None => self.remove_empty_folders_above(path),
        }
        Ok(())
    }

    fn remove_empty_folders_above(&self, path: &Path) {
        for folder in self.host_folders_above(path) {
            // Removing fails at the first folder that holds something else, which is to stay.
            if self.was_found_empty(&folder) || std::fs::remove_dir(&folder).is_err() {
                break;
            }
        }
    }
}

fn is_empty_folder(folder: &Path) -> bool {
    folder.read_dir().is_ok_and(|mut entries| entries.next().is_none())
}
