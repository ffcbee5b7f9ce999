//! All that the interpreter does to the world, and learns of it.

mod fetch;
mod files;
mod process;
mod system;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tersely_system::files::Edit;
use tersely_system::state::StateFolder;

pub(crate) use self::system::{Settings, System, Worker};
use crate::agent::{Answer, Task};
use crate::shell::Script;
use crate::stop::Stop;

/// What a run has to show while it goes on.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'e> {
    /// A command, a fetch or a task begins.
    Step(&'e str),
    /// A part of what a command writes to stdout, or a step's result.
    Stdout(&'e [u8]),
    /// A part of what a command writes to stderr.
    Stderr(&'e [u8]),
    /// Something that the user should know.
    Notice(&'e str),
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Ran {
    /// Its exit code, or why it has none.
    pub(crate) ending: Ending,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    /// Both, as they came.
    pub(crate) output: String,
    /// The file with all of the output, if that is long.
    pub(crate) log: Option<String>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Ending {
    Exited(i32),
    Broke(String),
    #[default]
    Stopped,
}

#[derive(Clone, Copy)]
pub(crate) struct Shows {
    pub(crate) stdout: bool,
    pub(crate) stderr: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Response {
    pub(crate) status: u16,
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) content: String,
}

/// Each file of the work tree, with its size and time.
pub(crate) type Snapshot = BTreeMap<String, String>;

/// Paths are from the project's root. An error is a sentence that names its file.
pub(crate) trait Effects: Sync {
    fn root(&self) -> &Path;
    /// The user's instruction files, the one for notes first.
    fn user_files(&self) -> Vec<PathBuf>;
    /// Seconds since 1970.
    fn now(&self) -> u64;
    fn tell(&self, event: Event);

    fn run(&self, script: &Script, shows: Shows, stop: &Stop) -> Ran;
    fn fetch(&self, url: &str, stop: &Stop) -> Result<Response, String>;
    fn has_agent(&self) -> bool;
    /// None if the caller is the agent.
    fn perform(&self, task: &Task, stop: &Stop) -> Option<Answer>;

    /// The state folder of the project's root.
    fn state(&self) -> &StateFolder;
    /// The state folder that all work trees of the repository share.
    fn shared_state(&self) -> &StateFolder;

    fn exists(&self, path: &Path) -> bool;
    fn read(&self, path: &Path) -> Result<Option<Vec<u8>>, String>;
    /// Changes a file at a stroke, with no other edit between reading and writing it.
    fn edit(&self, path: &Path, edit: Edit<String>) -> Result<(), String>;
    /// Saves a long text, and gives its path.
    fn save(&self, text: &str) -> Result<String, String>;
    fn snapshot(&self) -> Snapshot;
    /// The files that were changed, added or removed since a snapshot.
    fn changed_since(&self, before: &Snapshot) -> Vec<String>;
}
