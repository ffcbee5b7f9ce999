//! The record of what was there but empty before an install.
//!
//! An uninstall removes the files, folders and tables that it leaves empty. Only this record
//! tells those that the user had from those that the install made.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tersely_system::files;
use tersely_system::state::StateFolder;

use crate::error::{Error, ErrorKind, Result};
use crate::site::Site;

const FORMAT: u32 = 1;

/// One site's record, which is `install-HOST.json` in the state folder.
pub(crate) struct Record {
    state: StateFolder,
    file_name: String,
    found_empty: BTreeSet<String>,
}

/// It holds only names, as a copy of a host's settings would hold keys.
#[derive(Serialize, Deserialize)]
struct Stored {
    format: u32,
    found_empty: BTreeSet<String>,
}

impl Record {
    pub(crate) fn load(site: &Site) -> Result<Self> {
        let state = StateFolder::open(site.root())?;
        let file_name = format!("install-{}.json", site.host.name());
        let path = state.locate(&file_name)?;
        let Some(bytes) = files::read(&path)? else {
            return Ok(Self { state, file_name, found_empty: BTreeSet::new() });
        };

        match serde_json::from_slice(&bytes) {
            Ok(Stored { format, found_empty }) if format <= FORMAT => {
                Ok(Self { state, file_name, found_empty })
            }
            _ => {
                let message = format!("{} is damaged, or from a later Tersely", path.display());
                let hint = "upgrade, or remove it: it only lists the files and tables that were empty before the install";
                Err(Error::new(ErrorKind::Malformed, message).with_hint(hint))
            }
        }
    }

    pub(crate) fn insert(&mut self, name: String) {
        self.found_empty.insert(name);
    }

    pub(crate) fn contains(&self, name: &str) -> bool {
        self.found_empty.contains(name)
    }

    /// Writes the file. An empty record needs none.
    pub(crate) fn save(&self) -> Result<()> {
        if self.found_empty.is_empty() {
            return self.remove();
        }

        let stored = Stored { format: FORMAT, found_empty: self.found_empty.clone() };
        let json = serde_json::to_string(&stored).expect("a record is plain JSON") + "\n";
        self.state.edit(&self.file_name, &mut |old| {
            if old == json.as_bytes() { Ok(None) } else { Ok(Some(json.clone().into())) }
        })
    }

    /// Removes the file, and the state folder too if nothing else is in it.
    pub(crate) fn remove(&self) -> Result<()> {
        if self.state.remove(&self.file_name)? {
            self.state.remove_if_empty();
        }
        Ok(())
    }
}
