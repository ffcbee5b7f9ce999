//! The coding agents that host us, and where each keeps its settings.

pub(crate) mod config;
pub(crate) mod draft;
pub(crate) mod entry;
pub(crate) mod hooks;
mod prose;
pub(crate) mod setup;
pub(crate) mod wrapping;

use std::path::{Path, PathBuf};

use crate::cli::failure::{Failure, Result};
use config::Config;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Host {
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
    pub(crate) fn name(self) -> &'static str {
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
pub(crate) struct Site {
    pub(crate) host: Host,
    pub(crate) is_user: bool,
    pub(crate) project: PathBuf,
    home: PathBuf,
}

/// A file, and the keys within it that lead to a table of servers.
pub(crate) struct Servers {
    pub(crate) file: PathBuf,
    keys: Vec<String>,
}

impl Servers {
    pub(crate) fn table(&self) -> Vec<&str> {
        self.keys.iter().map(String::as_str).collect()
    }

    pub(crate) fn entry<'s>(&'s self, name: &'s str) -> Vec<&'s str> {
        [self.table(), vec![name]].concat()
    }

    pub(crate) fn names(&self, config: &Config) -> Vec<String> {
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
    /// The project is the git work tree that we are in, or else the current folder.
    pub(crate) fn here(host: Host, is_user: bool) -> Result<Self> {
        let current = std::env::current_dir()
            .map_err(|error| Failure::new(format!("can't find the current folder: {error}")))?;
        let home = std::env::home_dir()
            .ok_or_else(|| Failure::new("can't find the home folder").with_hint("set HOME"))?;
        let work_tree = current
            .ancestors()
            .take_while(|dir| *dir != home)
            .find(|dir| dir.join(".git").exists());
        Ok(Self { host, is_user, project: work_tree.unwrap_or(&current).into(), home })
    }

    pub(crate) fn for_user(&self) -> Self {
        Self { is_user: true, ..self.clone() }
    }

    /// What follows `tersely install` to name it.
    pub(crate) fn arguments(&self) -> String {
        format!("{}{}", self.host.name(), if self.is_user { " --user" } else { "" })
    }

    fn base(&self) -> &Path {
        if self.is_user { &self.home } else { &self.project }
    }

    /// The host's own folder, such as `.claude`.
    pub(crate) fn folder(&self) -> PathBuf {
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
    pub(crate) fn servers(&self) -> Servers {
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
    pub(crate) fn all_servers(&self, clue: &str) -> Vec<Servers> {
        let holds_clue = |servers: &Servers| {
            std::fs::read(&servers.file)
                .is_ok_and(|bytes| tersely_support::text::decoded(&bytes).contains(clue))
        };
        self.local_servers().filter(holds_clue).into_iter().chain([self.servers()]).collect()
    }

    /// The name of the install's record in the state folder.
    fn record(&self) -> String {
        format!("install-{}.json", self.host.name())
    }

    /// A path as the user knows it.
    pub(crate) fn shown(&self, path: &Path) -> String {
        match (path.strip_prefix(&self.project), path.strip_prefix(&self.home)) {
            (_, Ok(within)) if self.is_user => format!("~/{}", within.display()),
            (Ok(within), _) => within.display().to_string(),
            (_, Ok(within)) => format!("~/{}", within.display()),
            _ => path.display().to_string(),
        }
    }
}
