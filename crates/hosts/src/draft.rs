//! Changes to a host's files, gathered in memory so that an error leaves them all alone.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tersely_system::files;
use tersely_system::state::StateFolder;

use super::Site;
use super::config::Config;
use crate::error::{Error, Result};

const FORMAT: u32 = 1;

pub struct Draft {
    pub site: Site,
    files: Vec<File>,
    state: StateFolder,
    record: Record,
    /// What the user should know, and we can't do for them.
    pub notes: Vec<String>,
    /// The names and URLs of the servers that it wraps with no credentials, which may need OAuth.
    pub anonymous: Vec<(String, String)>,
}

struct File {
    path: PathBuf,
    old: Option<Vec<u8>>,
    new: Option<Vec<u8>>,
    deeds: Vec<String>,
}

/// What was there but empty before we came, which nothing else tells from what we made.
///
/// It holds names alone: a copy of a host's settings would hold keys.
#[derive(Default, Serialize, Deserialize)]
struct Record {
    format: u32,
    found_empty: BTreeSet<String>,
}

impl Draft {
    pub fn new(site: Site) -> Result<Self> {
        let state = StateFolder::open(site.base()).map_err(Error::new)?;
        let path = state.locate(site.record()).map_err(Error::new)?;
        let record = files::read(&path)
            .map_err(Error::new)?
            .map(|bytes| serde_json::from_slice::<Record>(&bytes));
        let record = record.unwrap_or(Ok(Record::default())).ok().filter(|record| record.format <= FORMAT).ok_or_else(|| {
            Error::new(format!("{} is damaged, or from a later Tersely", path.display()))
                .with_hint("upgrade, or remove it: it only lists the files and tables that were empty before the install")
        })?;
        Ok(Self {
            site,
            files: Vec::new(),
            state,
            record,
            notes: Vec::new(),
            anonymous: Vec::new(),
        })
    }

    pub(super) fn read(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        match self.files.iter().find(|file| file.path == path) {
            Some(file) => Ok(file.new.clone()),
            None => files::read(path).map_err(Error::new),
        }
    }

    /// No bytes remove the file, unless it was there and empty before the install.
    pub(super) fn write(&mut self, path: &Path, bytes: Vec<u8>, deed: String) -> Result<()> {
        let old = self.read(path)?;
        if old.as_deref().unwrap_or_default() == bytes {
            return Ok(());
        }
        if old.as_ref().is_some_and(Vec::is_empty) {
            self.found_empty(path, None);
        }
        let is_empty_folder =
            |folder: &&Path| folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        for folder in self.own_folders(path).iter().map(PathBuf::as_path).filter(is_empty_folder) {
            self.found_empty(folder, None);
        }
        let new = (!bytes.is_empty() || self.was_found_empty(path, None)).then_some(bytes);
        match self.files.iter_mut().find(|file| file.path == path) {
            Some(file) => {
                file.new = new;
                file.deeds.push(deed);
            }
            None => self.files.push(File { path: path.into(), old, new, deeds: vec![deed] }),
        }
        Ok(())
    }

    pub fn config(&self, path: &Path) -> Result<Config> {
        Config::parse(path, self.read(path)?.unwrap_or_default())
    }

    pub(super) fn save(&mut self, config: Config, deed: String) -> Result<()> {
        self.write(&config.path, config.bytes, deed)
    }

    /// Before something is added at these keys, notes the table or list on the way that is empty.
    pub(super) fn will_fill(&mut self, config: &Config, keys: &[&str]) {
        for keys in
            (0..=keys.len()).map(|depth| &keys[..depth]).filter(|keys| config.is_empty(keys))
        {
            self.found_empty(&config.path, Some(keys));
        }
    }

    /// Removes the tables and lists on the way to these keys that we made, once they are empty.
    pub(super) fn prune(&self, config: &mut Config, keys: &[&str]) -> Result<()> {
        for keys in (0..=keys.len()).rev().map(|depth| &keys[..depth]) {
            if config.is_empty(keys) && !self.was_found_empty(&config.path, Some(keys)) {
                config.remove(keys)?;
            }
        }
        Ok(())
    }

    fn name(&self, path: &Path, keys: Option<&[&str]>) -> String {
        self.site.shown(path) + &keys.map(|keys| format!("#{}", keys.join("/"))).unwrap_or_default()
    }

    fn found_empty(&mut self, path: &Path, keys: Option<&[&str]>) {
        self.record.found_empty.insert(self.name(path, keys));
    }

    fn was_found_empty(&self, path: &Path, keys: Option<&[&str]>) -> bool {
        self.record.found_empty.contains(&self.name(path, keys))
    }

    /// The folders of a file that are within the host's own.
    fn own_folders(&self, path: &Path) -> Vec<PathBuf> {
        let own = self.site.folder();
        path.ancestors()
            .skip(1)
            .take_while(|folder| folder.starts_with(&own))
            .map(Path::to_owned)
            .collect()
    }

    fn changed(&self) -> impl Iterator<Item = &File> {
        self.files.iter().filter(|file| file.old != file.new)
    }

    pub fn changed_files(&self) -> impl Iterator<Item = String> {
        self.changed().map(|file| self.site.shown(&file.path))
    }

    /// A line for each file that would change.
    pub fn changes(&self) -> Vec<String> {
        self.changed()
            .map(|file| format!("{}: {}", self.site.shown(&file.path), file.deeds.join("; ")))
            .collect()
    }

    /// Writes the files, or puts back those that were written.
    pub fn apply(&self, is_install: bool) -> Result<()> {
        let changed: Vec<_> = self.changed().collect();
        for (done, file) in changed.iter().enumerate() {
            if let Err(error) = self.replace(&file.path, file.old.as_deref(), file.new.as_deref()) {
                let undo = |file: &&&File| {
                    self.replace(&file.path, file.new.as_deref(), file.old.as_deref()).is_ok()
                };
                let is_undone = changed[..done].iter().filter(undo).count() == done;
                return Err(Error::new(error).with_hint(match is_undone {
                    true => "no file was changed; mend that, and run the command again",
                    false => "some files were changed; mend that, and run the command again",
                }));
            }
        }
        self.keep_record(is_install).map_err(Error::new)
    }

    fn replace(
        &self,
        path: &Path,
        old: Option<&[u8]>,
        new: Option<&[u8]>,
    ) -> std::result::Result<(), String> {
        files::edit(path, &mut |now| match now == old.unwrap_or_default() {
            true => Ok(Some(new.unwrap_or_default().into())),
            false => Err(format!("another program has just changed {}", path.display())),
        })?;
        match new {
            Some([]) => std::fs::write(path, "")
                .map_err(|error| format!("can't write {}: {error}", path.display()))?,
            Some(_) => {}
            None => {
                let folders = self.own_folders(path);
                let mut ours =
                    folders.iter().take_while(|folder| !self.was_found_empty(folder, None));
                _ = ours.try_for_each(std::fs::remove_dir);
            }
        }
        Ok(())
    }

    fn keep_record(&self, is_install: bool) -> std::result::Result<(), String> {
        let name = self.site.record();
        if is_install && !self.record.found_empty.is_empty() {
            let record = Record { format: FORMAT, found_empty: self.record.found_empty.clone() };
            let json = serde_json::to_string(&record).expect("a record is plain JSON") + "\n";
            return self
                .state
                .edit(&name, &mut |old| Ok((old != json.as_bytes()).then(|| json.clone().into())));
        }
        // With nothing else of ours beside it, its folder goes too.
        if self.state.remove(&name)? {
            self.state.remove_if_empty();
        }
        Ok(())
    }
}
