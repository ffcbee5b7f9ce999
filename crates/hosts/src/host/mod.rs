//! The coding agents that Tersely works with, with a module for each.
//!
//! To install into a new one, implement [`Conventions`] and list it in [`Host::ALL`].
//! To launch it, write a function `redirect` and list it in [`Launcher::ALL`](crate::launch::Launcher::ALL).

pub(crate) mod claude;
pub(crate) mod codex;
pub(crate) mod copilot;
mod cursor;
pub(crate) mod gemini;
pub(crate) mod opencode;

use std::path::{Path, PathBuf};

use crate::change_set::ChangeSet;
use crate::config::{Config, Member, Node};
use crate::entry::Identity;
use crate::error::Result;
use crate::site::{Scope, ServerTable, Site};
use crate::transcripts::Folder;

/// A coding agent.
#[derive(Clone, Copy)]
pub struct Host(&'static dyn Conventions);

impl Host {
    /// Every host, in the order in which the help and `doctor` list them.
    pub const ALL: &[Self] = &[Self::CLAUDE, Self::CODEX, Self(&cursor::Cursor), Self::GEMINI];

    pub(crate) const CLAUDE: Self = Self(&claude::Claude);
    const CODEX: Self = Self(&codex::Codex);
    const GEMINI: Self = Self(&gemini::Gemini);

    /// The host with this [name](Self::name).
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|host| host.name() == name)
    }

    /// Its name on the command line, such as `claude`.
    pub fn name(self) -> &'static str {
        self.0.name()
    }

    /// Its name in prose, such as `Claude Code`.
    pub fn title(self) -> &'static str {
        self.0.title()
    }

    pub(crate) fn conventions(self) -> &'static dyn Conventions {
        self.0
    }
}

/// Where a host keeps its settings, and how it reads them.
///
/// Every host needs the first six methods. The others are for quirks, and have defaults.
pub(crate) trait Conventions: Sync {
    /// Its name on the command line. After a dot, it is also the name of the host's own folder.
    fn name(&self) -> &'static str;

    /// Its name in prose.
    fn title(&self) -> &'static str;

    /// The table of MCP servers that our own goes in.
    fn servers(&self, site: &Site) -> ServerTable;

    /// The entry that has the host start `program` with `arguments`.
    fn server_entry(&self, program: &str, arguments: &[&str]) -> Vec<Member>;

    /// The files that it may read instructions from. Ours go in the first that exists, or else the last.
    fn instruction_files(&self, changes: &ChangeSet) -> Vec<PathBuf>;

    /// What the user must do for an install to take effect.
    fn next_step(&self, scope: Scope) -> &'static str;

    /// Where a variable has moved the user's folder to.
    fn moved_user_folder(&self) -> Option<PathBuf> {
        None
    }

    /// The table of a project's servers that it keeps in a file of the user's.
    fn private_servers(&self, _site: &Site) -> Option<ServerTable> {
        None
    }

    /// The key of a remote server's HTTP headers.
    fn headers_key(&self) -> &'static str {
        "headers"
    }

    /// The keys with which it takes a server's bearer token from a variable.
    fn bearer_keys(&self) -> Option<BearerKeys> {
        None
    }

    /// Other files in which an earlier install may have put instructions.
    fn former_instruction_files(&self, _site: &Site) -> Vec<PathBuf> {
        Vec::new()
    }

    /// The lines that begin our block in a file of instructions, which may have one already.
    fn block_preamble(&self, _file: &Path, _is_new_file: bool, _old: Option<&str>) -> &'static str {
        ""
    }

    /// The files of an install that are wholly ours. `instructions` is the text for the model.
    fn own_files(&self, _site: &Site, _instructions: &str) -> Result<Vec<OwnFile>> {
        Ok(Vec::new())
    }

    /// The setting that lets it call single tools without asking.
    fn allow_list(&self, _site: &Site) -> Option<AllowList> {
        None
    }

    /// Has it run `tersely hook`.
    fn add_hooks(&self, _changes: &mut ChangeSet, _identity: &Identity) -> Result<()> {
        Ok(())
    }

    /// Undoes [`add_hooks`](Self::add_hooks).
    fn remove_hooks(&self, _changes: &mut ChangeSet) -> Result<()> {
        Ok(())
    }

    /// Which references to variables it fills in when it starts a server.
    fn expansion(&self) -> Expansion {
        Expansion::Braced
    }

    /// The only variables that it hands a server from its own environment. None means all.
    fn inherited_variables<'e>(&self, _entry: &'e Node) -> Option<Vec<&'e str>> {
        None
    }

    /// The files in which [`obstacles`](Self::obstacles) may be set.
    fn settings_files(&self, site: &Site) -> Vec<PathBuf> {
        vec![site.servers().file, site.with_scope(Scope::User).servers().file]
    }

    /// The folders of its transcripts. `site` is the user's.
    fn transcripts(&self, _site: &Site) -> Vec<Folder> {
        Vec::new()
    }

    /// A sentence for each setting of a file that keeps an install from working.
    fn obstacles(&self, _site: &Site, _settings: &Config) -> Vec<&'static str> {
        Vec::new()
    }
}

/// A file that an install writes whole.
pub(crate) struct OwnFile {
    pub(crate) path: PathBuf,
    /// What the list of changes calls it, as in `the skill`.
    pub(crate) description: &'static str,
    pub(crate) text: String,
}

/// A list of the tools that a host calls without asking.
pub(crate) struct AllowList {
    pub(crate) file: PathBuf,
    pub(crate) keys: [&'static str; 2],
    /// What the host puts before the name of one of our tools.
    pub(crate) prefix: &'static str,
    /// Whether a project's list replaces the user's, and doesn't add to it.
    pub(crate) replaces_users: bool,
}

/// The keys of a server's entry that name variables of the host's environment.
pub(crate) struct BearerKeys {
    /// Names the variable that holds a remote server's token.
    pub(crate) token_variable: &'static str,
    /// Lists the variables that a local server is handed.
    pub(crate) passed_variables: &'static str,
}

/// The references to variables that a host fills in.
#[derive(Clone, Copy)]
pub(crate) enum Expansion {
    Never,
    /// `${NAME}`
    Braced,
    /// `${NAME}` and `$NAME`
    BracedOrBare,
}

/// The folder that a variable names. An empty variable names none.
fn folder_from_env(variable: &str) -> Option<PathBuf> {
    std::path::absolute(std::env::var_os(variable)?).ok()
}

/// The paths in a folder. A host that has never run has no such folder, and so none.
fn entries_of(folder: &Path) -> Vec<PathBuf> {
    match folder.read_dir() {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        Err(error) => {
            tracing::debug!(folder = %folder.display(), %error, "can't list a folder");
            Vec::new()
        }
    }
}
