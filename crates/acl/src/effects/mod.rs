//! All that the interpreter does to the world, and learns of it.

mod capture;
mod fetch;
mod find;
mod process;
mod snapshot;
mod system;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tersely_system::files::Edit;
use tersely_system::state::StateFolder;

use self::fetch::FetchError;
pub(crate) use self::snapshot::Snapshot;
pub(crate) use self::system::{AgentChoice, Settings, System};
use crate::agent::{Answer, Task};
use crate::shell::Script;
use crate::stop::Stop;
use crate::testing::Results;

/// How often a command or a fetch that waits looks whether a stop is requested.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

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

/// How a command ended, and what it wrote. Journals store it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct CommandResult {
    pub(crate) ending: Ending,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    /// Both streams, in the order in which their lines came.
    pub(crate) output: String,
    /// The file with all of the output, if that is long.
    pub(crate) log: Option<String>,
    /// What the JUnit reports that a test command wrote say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) junit: Option<Results>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Ending {
    Exited(i32),
    /// It has no exit code. The text ends a sentence about the command, such as "timed out after 5s".
    Broke(String),
    #[default]
    Stopped,
}

/// Which streams of a command the user sees while it runs.
#[derive(Clone, Copy)]
pub(crate) struct Echo {
    pub(crate) stdout: bool,
    pub(crate) stderr: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Response {
    pub(crate) status: u16,
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) content: String,
}

/// The interpreter's only way to the world. A relative path starts at the project's root.
pub(crate) trait Effects: Sync {
    fn root(&self) -> &Path;
    /// The user's instruction files, the one for notes first.
    fn user_files(&self) -> Vec<PathBuf>;
    /// Seconds since 1970.
    fn now(&self) -> u64;
    fn report(&self, event: Event);

    fn run(&self, script: &Script, echo: Echo, stop: &Stop) -> CommandResult;
    fn fetch(&self, url: &str, stop: &Stop) -> Result<Response, FetchError>;
    fn has_agent(&self) -> bool;
    /// The names of the team's members.
    fn members(&self) -> Vec<String>;
    /// Returns `None` if the caller is the agent.
    fn perform(&self, task: &Task, stop: &Stop) -> Option<Answer>;

    /// The state folder of the project's root.
    fn state(&self) -> &StateFolder;
    /// The state folder that all work trees of the repository share.
    fn shared_state(&self) -> &StateFolder;

    fn exists(&self, path: &Path) -> bool;
    fn read(&self, path: &Path) -> tersely_system::Result<Option<Vec<u8>>>;
    /// Changes a file atomically, with no other edit between reading and writing it.
    fn edit(&self, path: &Path, edit: Edit<tersely_system::Error>) -> tersely_system::Result<()>;
    /// The files that match a glob as in `.gitignore`, relative to the root and sorted. Those that git ignores are left out.
    fn find_files(&self, glob: &str) -> Vec<String>;
    /// The XML files that a test runner may have written, each with a stamp of its size and time.
    fn xml_files(&self) -> Snapshot;
    /// Saves a long text, and returns its path.
    fn save(&self, text: &str) -> tersely_system::Result<String>;
    fn snapshot(&self) -> Snapshot;
    /// The files that were changed, added or removed since a snapshot.
    fn changed_since(&self, before: &Snapshot) -> Vec<String>;
}
