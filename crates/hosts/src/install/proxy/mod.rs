//! Puts the proxy before a configured server, and takes it away again.
//!
//! The entry is changed in place and says what it was, so that no copy of it, with its keys, is kept.
//! Its arguments become one of these:
//!
//! ```text
//! mcp wrap --installed --name=NAME -- COMMAND ARGUMENTS
//! mcp wrap --installed=URL_KEY[:TYPE] --name=NAME [--header-env=HEADER=VARIABLE] --url URL
//! ```

mod sign_in;
mod unwrap;
mod wrap;

use std::collections::BTreeSet;

pub(crate) use sign_in::AnonymousServer;
pub(super) use sign_in::check_sign_in;
pub(super) use unwrap::unwrap_all;
pub(super) use wrap::wrap;

use crate::change_set::ChangeSet;
use crate::config::{Config, Node};
use crate::entry::{INSTALLED_FLAG, runs_tersely};
use crate::error::{ErrorKind, Result};
use crate::site::Site;

const HEADER_FLAG: &str = "--header-env=";
const BEARER_FLAG: &str = "--bearer-env=";

/// The names of the servers that `install` has wrapped.
pub(super) fn wrapped_servers(changes: &ChangeSet) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for servers in changes.site().server_tables(INSTALLED_FLAG) {
        let config = changes.config(&servers.file)?;
        for name in servers.names(&config) {
            if config.get(&servers.entry_keys(&name)).and_then(installed_flag).is_some() {
                names.push(name);
            }
        }
    }
    Ok(names)
}

/// The names of the servers that can be wrapped and aren't yet. Each of the others gets a note.
pub(super) async fn wrappable(changes: &mut ChangeSet, program: &str) -> Result<Vec<String>> {
    let mut candidates = BTreeSet::new();
    for servers in changes.site().server_tables("mcpServers") {
        let config = changes.config(&servers.file)?;
        let others = servers.entries(&config).iter().filter(|entry| !runs_tersely(entry));
        candidates.extend(others.map(|entry| entry.key.clone()));
    }

    let mut names = Vec::new();
    for name in candidates {
        match try_wrapping(changes.site(), &name, program).await {
            Ok(()) => names.push(name),
            Err(error) if error.kind() == ErrorKind::CannotWrap => {
                changes.add_note(format!("Left as it is: {}.", error.message()));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(names)
}

/// Wraps a server in a plan that is thrown away.
async fn try_wrapping(site: &Site, name: &str, program: &str) -> Result<()> {
    let mut trial = ChangeSet::new(site.clone())?;
    match wrap(&mut trial, name, program)? {
        Some(server) => check_sign_in(&mut trial, &server).await,
        None => Ok(()),
    }
}

/// The proxy's `--installed` flag with its value, if `install` wrapped this entry.
fn installed_flag(entry: &Node) -> Option<&str> {
    let arguments = entry.texts("args");
    if !arguments.starts_with(&["mcp", "wrap"]) {
        return None;
    }

    // The user may have put flags before ours. What follows `--` belongs to the server.
    let mut proxy_flags = arguments.into_iter().take_while(|argument| *argument != "--");
    proxy_flags.find(|flag| flag.starts_with(INSTALLED_FLAG))
}

/// Edits one server's entry in a file. The keys that its methods take begin within that entry.
struct EntryEditor<'e> {
    config: &'e mut Config,
    entry_keys: Vec<&'e str>,
}

impl<'e> EntryEditor<'e> {
    /// The keys that lead from the top of the file to a part of the entry.
    fn full_keys<'k>(&self, keys: &[&'k str]) -> Vec<&'k str>
    where
        'e: 'k,
    {
        [&self.entry_keys, keys].concat()
    }

    fn has(&self, keys: &[&str]) -> bool {
        self.config.get(&self.full_keys(keys)).is_some()
    }

    fn text(&self, key: &str) -> Option<String> {
        self.config.get(&self.full_keys(&[key]))?.as_text().map(String::from)
    }

    fn child_keys(&self, key: &str) -> Vec<String> {
        self.config.child_keys(&self.full_keys(&[key]))
    }

    fn spelling(&self, keys: &[&str]) -> Result<String> {
        self.config.spelling(&self.full_keys(keys)).map(String::from)
    }

    fn replace(&mut self, key: &str, spelling: &str) -> Result<()> {
        self.config.replace(&self.full_keys(&[key]), spelling)
    }

    fn rename(&mut self, keys: &[&str], new_key: &str) -> Result<()> {
        self.config.rename(&self.full_keys(keys), new_key)
    }

    /// Renames a table, if there is one. TOML's dotted keys spell its name once for each member.
    fn rename_table(&mut self, key: &str, new_key: &str) -> Result<()> {
        while self.has(&[key]) {
            self.rename(&[key], new_key)?;
        }
        Ok(())
    }

    fn remove(&mut self, keys: &[&str]) -> Result<()> {
        self.config.remove(&self.full_keys(keys))
    }

    /// Adds `args` right after `command`.
    fn add_arguments(&mut self, spelling: &str) -> Result<()> {
        self.config.add_after(&self.full_keys(&["command"]), "args", spelling)
    }
}
