//! The coding agents that host us, and where each keeps its settings.
//!
//! It is not for other programs: any release may change it.
#![allow(missing_docs)]

pub mod config;
pub mod draft;
pub mod entry;
mod error;
pub mod hooks;
pub mod probe;
mod prose;
pub mod setup;
pub mod wrapping;

use std::path::{Path, PathBuf};

use tersely_system::project::Project;

pub use crate::error::{Error, Result};
use config::Config;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Host {
    /// Claude Code
    Claude,
    /// Codex
    Codex,
    /// Cursor
    Cursor,
    /// Gemini CLI
    Gemini,
}

impl Host {
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Cursor => "cursor",
            Self::Gemini => "gemini",
        }
    }
}

/// A host's settings for one project, or for the user.
#[derive(Clone)]
pub struct Site {
    pub host: Host,
    pub is_user: bool,
    pub project: PathBuf,
    home: PathBuf,
}

/// A file, and the keys within it that lead to a table of servers.
pub struct Servers {
    pub file: PathBuf,
    keys: Vec<String>,
}

impl Servers {
    pub fn table(&self) -> Vec<&str> {
        self.keys.iter().map(String::as_str).collect()
    }

    pub fn entry<'s>(&'s self, name: &'s str) -> Vec<&'s str> {
        [self.table(), vec![name]].concat()
    }

    pub fn names(&self, config: &Config) -> Vec<String> {
        config
            .get(&self.table())
            .map(|table| table.children.iter().map(|entry| entry.key.clone()).collect())
            .unwrap_or_default()
    }
}

fn folder_in(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).and_then(|folder| std::path::absolute(folder).ok())
}

impl Site {
    /// The site of the project around the current folder, or the user's.
    pub fn here(host: Host, is_user: bool) -> Result<Self> {
        let current = std::env::current_dir()
            .map_err(|error| Error::new(format!("can't find the current folder: {error}")))?;
        let home = std::env::home_dir()
            .ok_or_else(|| Error::new("can't find the home folder").with_hint("set HOME"))?;

        // The files in the home folder are the user's, even where that folder is a repository.
        let root = Project::around(&current).root;
        let project =
            if current.starts_with(&home) && home.starts_with(&root) { current } else { root };
        Ok(Self { host, is_user, project, home })
    }

    pub fn for_user(&self) -> Self {
        Self { is_user: true, ..self.clone() }
    }

    /// What follows `tersely install` to name it.
    pub fn arguments(&self) -> String {
        format!("{}{}", self.host.name(), if self.is_user { " --user" } else { "" })
    }

    fn base(&self) -> &Path {
        if self.is_user { &self.home } else { &self.project }
    }

    /// The host's own folder, such as `.claude`.
    pub fn folder(&self) -> PathBuf {
        let moved = match self.host {
            Host::Claude => folder_in("CLAUDE_CONFIG_DIR"),
            Host::Codex => folder_in("CODEX_HOME"),
            Host::Gemini => folder_in("GEMINI_CLI_HOME").map(|home| home.join(".gemini")),
            Host::Cursor => None,
        };
        moved
            .filter(|_| self.is_user)
            .unwrap_or_else(|| self.base().join(format!(".{}", self.host.name())))
    }

    /// Where our own server goes.
    pub fn servers(&self) -> Servers {
        let file = match (self.host, self.is_user) {
            (Host::Claude, false) => self.project.join(".mcp.json"),
            (Host::Claude, true) => {
                folder_in("CLAUDE_CONFIG_DIR").unwrap_or(self.home.clone()).join(".claude.json")
            }
            (Host::Codex, _) => self.folder().join("config.toml"),
            (Host::Cursor, _) => self.folder().join("mcp.json"),
            (Host::Gemini, _) => self.folder().join("settings.json"),
        };
        Servers {
            file,
            keys: vec![if self.host == Host::Codex { "mcp_servers" } else { "mcpServers" }.into()],
        }
    }

    /// `claude mcp add` keeps a project's servers in the user's file by default, and those win.
    fn local_servers(&self) -> Option<Servers> {
        let keys = vec!["projects".into(), self.project.display().to_string(), "mcpServers".into()];
        (self.host == Host::Claude && !self.is_user)
            .then(|| Servers { keys, ..self.for_user().servers() })
    }

    /// The tables in which a server may be wrapped. The user's own file is only read if it holds `clue`.
    pub fn all_servers(&self, clue: &str) -> Vec<Servers> {
        let holds_clue = |servers: &Servers| {
            std::fs::read(&servers.file)
                .is_ok_and(|bytes| tersely_pack::internal::lossy_text(&bytes).contains(clue))
        };
        self.local_servers().filter(holds_clue).into_iter().chain([self.servers()]).collect()
    }

    /// The name of the install's record in the state folder.
    fn record(&self) -> String {
        format!("install-{}.json", self.host.name())
    }

    /// A path as the user knows it.
    pub fn shown(&self, path: &Path) -> String {
        match (path.strip_prefix(&self.project), path.strip_prefix(&self.home)) {
            (_, Ok(within)) if self.is_user => format!("~/{}", within.display()),
            (Ok(within), _) => within.display().to_string(),
            (_, Ok(within)) => format!("~/{}", within.display()),
            _ => path.display().to_string(),
        }
    }
}
