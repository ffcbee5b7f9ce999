//! Our own server's entry among a host's servers.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tersely_system::process::find_program;

use super::config::{Node, items, quoted};
use super::draft::Draft;
use super::{Host, Site};
use crate::error::{Error, Result};

pub const NAME: &str = "tersely";
/// The flag that tells what `install` wrote from what the user did.
pub const MARK: &str = "--installed";
/// Codex hands a server only the variables that its entry names.
const PASSED_ON: &[&str] = &["TERSELY_AGENT", "TERSELY_BUS", "TERSELY_LEDGER", "TERSELY_SESSION"];

/// What an install runs, and as which agent.
pub struct Identity {
    pub program: String,
    pub agent: String,
}

impl Identity {
    /// That of the install that is there.
    pub fn installed(draft: &Draft) -> Result<Option<Self>> {
        let servers = draft.site.servers();
        let config = draft.config(&servers.file)?;
        let entry = config.get(&servers.entry(NAME)).filter(|entry| is_ours(entry));
        let of = |entry: &Node| {
            let agent = entry.words("args").get(place_of_agent(entry)?)?.to_string();
            Some(Self { program: entry.text("command")?.into(), agent })
        };
        Ok(entry.and_then(of))
    }
}

static PROGRAM: OnceLock<PathBuf> = OnceLock::new();

/// Under an interpreter, this process's own file doesn't start the command.
pub fn set_program(program: PathBuf) {
    _ = PROGRAM.set(program);
}

/// A project's files are shared, so they name us by a path only if the PATH doesn't lead here.
pub fn this_program(site: &Site) -> Result<String> {
    let own = PROGRAM
        .get()
        .cloned()
        .map_or_else(std::env::current_exe, Ok)
        .map_err(|error| Error::new(format!("can't find this program: {error}")))?;
    let on_path = find_program(NAME.as_ref())
        .filter(|found| found.canonicalize().ok() == own.canonicalize().ok());
    let path = match on_path {
        Some(_) if !site.is_user => NAME.into(),
        // A package manager's link outlasts an upgrade, and what it leads to doesn't.
        found => found.filter(|found| found.is_absolute()).unwrap_or(own),
    };
    path.into_os_string()
        .into_string()
        .map_err(|path| Error::new(format!("{} is not Unicode", path.display())))
}

/// Whether a configured program is surely not there. Any other may be the user's choice, and stays.
pub(super) fn is_missing(program: &str) -> bool {
    if program == NAME {
        return find_program(NAME.as_ref()).is_none();
    }
    let path = Path::new(program);
    path.is_absolute() && !program.contains(['$', '%']) && !path.exists()
}

/// The program of an earlier install, if further entries and hooks can start it as it is spelled.
pub fn is_reusable(program: &str) -> bool {
    !is_missing(program)
        && (program == NAME || Path::new(program).is_file() && Path::new(program).is_absolute())
}

/// Whether an entry runs `tersely mcp`, whoever wrote it.
pub fn runs_us(entry: &Node) -> bool {
    let is_named = entry
        .text("command")
        .is_some_and(|command| Path::new(command).file_stem().is_some_and(|stem| stem == NAME));
    let words = entry.words("args");
    words.first() == Some(&"mcp") && (is_named || words.iter().any(|word| word.starts_with(MARK)))
}

fn is_ours(entry: &Node) -> bool {
    matches!(&entry.words("args")[..], ["mcp", flags @ ..] if flags.first() != Some(&"wrap") && flags.contains(&MARK))
}

fn place_of_agent(entry: &Node) -> Option<usize> {
    Some(entry.words("args").iter().position(|word| *word == "--as")? + 1)
}

/// Of an entry that is there it changes the agent and a missing program, and keeps what the user has set.
pub(super) fn add(draft: &mut Draft, Identity { program, agent }: &Identity) -> Result<()> {
    let servers = draft.site.servers();
    let (mut config, keys) = (draft.config(&servers.file)?, servers.entry(NAME));
    let Some(entry) = config.get(&keys) else {
        draft.will_fill(&config, &servers.table());
        config.add_table(&servers.table(), Some(NAME), &members(&draft.site, program, agent))?;
        return draft.save(config, format!("add the server {NAME}, as the agent {agent}"));
    };
    let place = place_of_agent(entry).filter(|_| is_ours(entry)).ok_or_else(|| {
        Error::new(format!(
            "{} has a server named {NAME} that `tersely install` didn't write",
            servers.file.display()
        ))
        .with_hint("no file was changed; remove or rename that server, and run the command again")
    })?;
    let place = place.to_string();
    let kept = entry.text("command").filter(|old| !is_missing(old)).map(String::from);
    let program = kept.as_ref().unwrap_or(program);
    for (within, text) in [(&["command"][..], program), (&["args", &place], agent)] {
        let keys = [&keys, within].concat();
        if config.get(&keys).and_then(Node::as_text) != Some(text) {
            config.replace(&keys, &quoted(text))?;
        }
    }
    draft.save(config, format!("have the server {NAME} run {program} as the agent {agent}"))
}

fn members(site: &Site, program: &str, agent: &str) -> Vec<(&'static str, String)> {
    let mut arguments = vec!["mcp", MARK, "--as", agent];
    // Cursor doesn't always start a server in the project.
    if site.host == Host::Cursor {
        arguments.extend(["--project", "${workspaceFolder}"]);
    }
    let mut members =
        vec![("command", quoted(program)), ("args", format!("[{}]", items(&arguments)))];
    match site.host {
        Host::Claude | Host::Cursor => members.insert(0, ("type", quoted("stdio"))),
        // By default it gives a call one minute, and a workflow may take longer.
        Host::Codex => members.extend([
            ("env_vars", format!("[{}]", items(PASSED_ON))),
            ("tool_timeout_sec", "3600".into()),
        ]),
        Host::Gemini => members.push(("timeout", "3600000".into())),
    }
    members
}

pub(super) fn remove(draft: &mut Draft) -> Result<()> {
    let servers = draft.site.servers();
    let (mut config, keys) = (draft.config(&servers.file)?, servers.entry(NAME));
    if config.get(&keys).is_some_and(is_ours) {
        config.remove(&keys)?;
        draft.prune(&mut config, &servers.table())?;
    }
    draft.save(config, format!("remove the server {NAME}"))
}
