//! Our own entry among a host's servers, and the program that it starts.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tersely_system::process::find_program;

use crate::change_set::ChangeSet;
use crate::config::{Config, Node, quoted};
use crate::error::{Error, ErrorKind, Result};
use crate::site::Scope;

/// The key of our entry.
pub(crate) const SERVER_NAME: &str = "tersely";
/// The name by which the PATH finds us.
pub(crate) const PROGRAM_NAME: &str = "tersely";
/// The flag that tells what `install` wrote from what the user did.
pub(crate) const INSTALLED_FLAG: &str = "--installed";

/// The variable that names the agent that a process acts for.
pub const AGENT_VARIABLE: &str = "TERSELY_AGENT";

static PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// What an install runs, and as which agent.
pub(crate) struct Identity {
    pub(crate) program: String,
    pub(crate) agent: String,
}

impl Identity {
    /// The identity in the entry that an earlier install wrote, if there is one.
    pub(crate) fn installed(changes: &ChangeSet) -> Result<Option<Self>> {
        let servers = changes.site().servers();
        let config = changes.config(&servers.file)?;
        Ok(config.get(&servers.entry_keys(SERVER_NAME)).and_then(Self::in_entry))
    }

    pub(crate) fn in_entry(entry: &Node) -> Option<Self> {
        let agent = entry.texts("args").get(agent_index(entry)?)?.to_string();
        Some(Self { program: entry.text("command")?.into(), agent })
    }
}

/// Names the file that starts the command. Under an interpreter, this process's own file doesn't.
pub fn set_program(program: PathBuf) {
    if PROGRAM.set(program).is_err() {
        tracing::debug!("the program was named before, and keeps that name");
    }
}

/// The file that starts the command again.
///
/// # Errors
///
/// The system doesn't say which file this process runs.
pub fn own_program() -> Result<PathBuf> {
    match PROGRAM.get() {
        Some(program) => Ok(program.clone()),
        None => std::env::current_exe().map_err(|error| {
            Error::new(ErrorKind::System, format!("can't find this program: {error}"))
        }),
    }
}

/// How a host's settings should name the running program.
pub(crate) fn this_program(scope: Scope) -> Result<String> {
    let own = own_program()?;
    let on_path = find_program(PROGRAM_NAME.as_ref())
        .filter(|found| found.canonicalize().ok() == own.canonicalize().ok());

    let path = match on_path {
        // A project's files are shared, and a path holds on one machine.
        Some(_) if scope == Scope::Project => PROGRAM_NAME.into(),
        // A package manager's link outlasts an upgrade, and what it leads to doesn't.
        Some(found) if found.is_absolute() => found,
        _ => own,
    };
    path.into_os_string()
        .into_string()
        .map_err(|path| Error::new(ErrorKind::System, format!("{} is not Unicode", path.display())))
}

/// Whether a configured program is surely not there. Any other may be the user's choice, and stays.
pub(crate) fn is_missing(program: &str) -> bool {
    if program == PROGRAM_NAME {
        return find_program(PROGRAM_NAME.as_ref()).is_none();
    }
    let path = Path::new(program);
    let has_variable = program.contains(['$', '%']);
    path.is_absolute() && !has_variable && !path.exists()
}

/// Whether new entries and hooks can start an earlier install's program as it is spelled.
pub(crate) fn is_reusable(program: &str) -> bool {
    if program == PROGRAM_NAME {
        return !is_missing(program);
    }
    let path = Path::new(program);
    path.is_absolute() && path.is_file()
}

/// Whether an entry runs `tersely mcp`, whoever wrote it.
pub(crate) fn runs_tersely(entry: &Node) -> bool {
    let arguments = entry.texts("args");
    if arguments.first() != Some(&"mcp") {
        return false;
    }

    let stem = entry.text("command").and_then(|command| Path::new(command).file_stem());
    stem.is_some_and(|stem| stem == PROGRAM_NAME)
        || arguments.iter().any(|argument| argument.starts_with(INSTALLED_FLAG))
}

/// Whether `install` wrote an entry as our own server, and not as a proxy before another.
fn is_ours(entry: &Node) -> bool {
    match entry.texts("args").as_slice() {
        ["mcp", "wrap", ..] => false,
        ["mcp", flags @ ..] => flags.contains(&INSTALLED_FLAG),
        _ => false,
    }
}

/// Where the agent's name is among the arguments, if the entry is ours.
fn agent_index(entry: &Node) -> Option<usize> {
    if !is_ours(entry) {
        return None;
    }
    let flag_index = entry.texts("args").iter().position(|argument| *argument == "--as")?;
    Some(flag_index + 1)
}

/// Adds our entry. In one that is there, only the agent and a missing program change.
pub(crate) fn add(changes: &mut ChangeSet, identity: &Identity) -> Result<()> {
    let Identity { program, agent } = identity;
    let servers = changes.site().servers();
    let mut config = changes.config(&servers.file)?;
    let keys = servers.entry_keys(SERVER_NAME);

    let Some(entry) = config.get(&keys) else {
        let arguments = ["mcp", INSTALLED_FLAG, "--as", agent];
        let members = changes.site().conventions().server_entry(program, &arguments);
        changes.record_empty_containers(&config, &servers.keys());
        config.add_table(&servers.keys(), Some(SERVER_NAME), &members)?;
        return changes
            .save(config, &format!("add the server {SERVER_NAME}, as the agent {agent}"));
    };
    let Some(agent_index) = agent_index(entry) else {
        let file = servers.file.display();
        let message =
            format!("{file} has a server named {SERVER_NAME} that `tersely install` didn't write");
        let hint = "no file was changed; remove or rename that server, and run the command again";
        return Err(Error::new(ErrorKind::Conflict, message).with_hint(hint));
    };

    let program = match entry.text("command") {
        Some(old) if !is_missing(old) => old.to_owned(),
        _ => program.clone(),
    };
    set_text(&mut config, &keys, &["command"], &program)?;
    set_text(&mut config, &keys, &["args", &agent_index.to_string()], agent)?;
    let action = format!("have the server {SERVER_NAME} run {program} as the agent {agent}");
    changes.save(config, &action)
}

/// A text that is right already keeps its spelling.
fn set_text(config: &mut Config, entry: &[&str], within: &[&str], text: &str) -> Result<()> {
    let keys = [entry, within].concat();
    if config.get(&keys).and_then(Node::as_text) != Some(text) {
        config.replace(&keys, &quoted(text))?;
    }
    Ok(())
}

/// Removes our entry, and leaves one of the same name that the user wrote.
pub(crate) fn remove(changes: &mut ChangeSet) -> Result<()> {
    let servers = changes.site().servers();
    let mut config = changes.config(&servers.file)?;
    let keys = servers.entry_keys(SERVER_NAME);

    if config.get(&keys).is_some_and(is_ours) {
        config.remove(&keys)?;
        changes.remove_empty_containers(&mut config, &servers.keys())?;
    }
    changes.save(config, &format!("remove the server {SERVER_NAME}"))
}
