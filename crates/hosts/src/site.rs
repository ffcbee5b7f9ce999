//! Where an install goes: one host's settings, for a project or for the user.

use std::path::{Path, PathBuf};

use tersely_pack::internal::lossy_text;
use tersely_system::project::Project;

use crate::config::{Config, Node};
use crate::error::{Error, ErrorKind, Result};
use crate::host::{Conventions, Host};

/// Whose settings are meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Those of one project, which its team shares.
    Project,
    /// The user's own, which hold in every project.
    User,
}

/// A host's settings for one project, or for the user.
#[derive(Clone)]
pub struct Site {
    pub(crate) host: Host,
    pub(crate) scope: Scope,
    pub(crate) project: PathBuf,
    pub(crate) home: PathBuf,
    /// The folder that we run in.
    pub(crate) current: PathBuf,
}

impl Site {
    /// The site of the project around the current folder, or the user's.
    pub fn here(host: Host, scope: Scope) -> Result<Self> {
        let current = std::env::current_dir().map_err(|error| {
            Error::new(ErrorKind::System, format!("can't find the current folder: {error}"))
        })?;
        let home = std::env::home_dir().ok_or_else(|| {
            Error::new(ErrorKind::System, "can't find the home folder").with_hint("set HOME")
        })?;

        // The files in the home folder are the user's, even where that folder is a repository.
        let root = Project::around(&current).root;
        let is_root_the_users = current.starts_with(&home) && home.starts_with(&root);
        let project = if is_root_the_users { current.clone() } else { root };
        Ok(Self { host, scope, project, home, current })
    }

    /// The same host's site in another scope.
    pub fn with_scope(&self, scope: Scope) -> Self {
        Self { scope, ..self.clone() }
    }

    /// What follows `tersely install` to name it, as in `claude --user`.
    pub fn arguments(&self) -> String {
        match self.scope {
            Scope::Project => self.host.name().into(),
            Scope::User => format!("{} --user", self.host.name()),
        }
    }

    pub(crate) fn conventions(&self) -> &'static dyn Conventions {
        self.host.conventions()
    }

    /// The project's root, or the home folder.
    pub(crate) fn root(&self) -> &Path {
        match self.scope {
            Scope::Project => &self.project,
            Scope::User => &self.home,
        }
    }

    /// The host's own folder, such as `.claude`.
    pub(crate) fn host_folder(&self) -> PathBuf {
        if self.scope == Scope::User
            && let Some(folder) = self.conventions().moved_user_folder()
        {
            return folder;
        }
        self.root().join(format!(".{}", self.host.name()))
    }

    /// The folder of the file of instructions, such as `AGENTS.md`.
    pub(crate) fn instructions_folder(&self) -> PathBuf {
        match self.scope {
            Scope::Project => self.project.clone(),
            Scope::User => self.host_folder(),
        }
    }

    /// The table that our own server goes in.
    pub(crate) fn servers(&self) -> ServerTable {
        self.conventions().servers(self)
    }

    /// The tables in which a server may be wrapped, the one that wins first.
    ///
    /// A table in the user's own file is left out unless that file contains `wanted`. So a fault
    /// in that file doesn't stop a project's install that has no use for it.
    pub(crate) fn server_tables(&self, wanted: &str) -> Vec<ServerTable> {
        let mut tables = Vec::new();
        if let Some(private) = self.conventions().private_servers(self)
            && file_contains(&private.file, wanted)
        {
            tables.push(private);
        }
        tables.push(self.servers());
        tables
    }

    /// A path as the user knows it: within the project, or after `~/`.
    pub(crate) fn display_path(&self, path: &Path) -> String {
        match (path.strip_prefix(&self.project), path.strip_prefix(&self.home)) {
            (_, Ok(in_home)) if self.scope == Scope::User => format!("~/{}", in_home.display()),
            (Ok(in_project), _) => in_project.display().to_string(),
            (_, Ok(in_home)) => format!("~/{}", in_home.display()),
            _ => path.display().to_string(),
        }
    }
}

fn file_contains(path: &Path, wanted: &str) -> bool {
    match std::fs::read(path) {
        Ok(bytes) => lossy_text(&bytes).contains(wanted),
        Err(error) => {
            tracing::debug!(path = %path.display(), kind = ?error.kind(), "no servers are read from this file");
            false
        }
    }
}

/// A file, and the keys within it that lead to a table of MCP servers.
pub(crate) struct ServerTable {
    pub(crate) file: PathBuf,
    keys: Vec<String>,
}

impl ServerTable {
    pub(crate) fn new(file: PathBuf, keys: &[&str]) -> Self {
        Self { file, keys: keys.iter().map(|key| key.to_string()).collect() }
    }

    pub(crate) fn keys(&self) -> Vec<&str> {
        self.keys.iter().map(String::as_str).collect()
    }

    /// The keys that lead to one server's entry.
    pub(crate) fn entry_keys<'k>(&'k self, name: &'k str) -> Vec<&'k str> {
        let mut keys = self.keys();
        keys.push(name);
        keys
    }

    /// The servers' entries. The key of each is its server's name.
    pub(crate) fn entries<'c>(&self, config: &'c Config) -> &'c [Node] {
        config.children(&self.keys())
    }

    pub(crate) fn names(&self, config: &Config) -> Vec<String> {
        config.child_keys(&self.keys())
    }
}
