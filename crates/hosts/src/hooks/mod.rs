//! Tells a running host of its agent's mail, and of others' reservations.
//!
//! A hook names senders and takes no mail, so a peer's words reach the model only as the result
//! of a tool. Claude Code is the one host with hooks, and `host/claude` has its side of them.

mod announced;
mod reserved;

use std::path::Path;
use std::time::{Duration, Instant};

use tersely_bus::internal::{agent_of_process, name_for_window};
use tersely_bus::{Agent, Bus, MessageId};
use tersely_system::process;
use tersely_system::project::Project;

use self::announced::{Announced, Purpose};
pub use self::reserved::warn;
use crate::change_set::ChangeSet;
use crate::counted;
use crate::entry::Identity;
use crate::error::Result;
use crate::host::Host;
pub use crate::host::claude::hook_protocol::{Event, WAKE_STATUS, enter_project};
use crate::host::claude::hook_protocol::{MAX_WATCH, is_headless};
use crate::site::{Scope, Site};

/// How many messages an announcement lists.
const MAX_LISTED: usize = 5;
/// How often a watcher checks that its host is still there.
const HOST_CHECK_INTERVAL: Duration = Duration::from_secs(5);

/// The agent of the project's install, if there is one.
///
/// A project's server hides the user's, so the user's hooks are about the project's agent too.
pub fn project_agent() -> Option<String> {
    match project_identity() {
        Ok(identity) => identity.map(|identity| identity.agent),
        Err(error) => {
            tracing::warn!(kind = ?error.kind(), "can't read the project's install");
            None
        }
    }
}

fn project_identity() -> Result<Option<Identity>> {
    let site = Site::here(Host::CLAUDE, Scope::Project)?;
    Identity::installed(&ChangeSet::new(site)?)
}

/// The name of the window that runs this hook, if its install asks for `wanted`.
pub async fn window_name(bus: &Bus, wanted: &str, event: &Event) -> Result<String> {
    let worktree = Project::around(Path::new(".")).root;
    if let Some(name) = agent_of_process(bus, Some(wanted), &worktree).await? {
        return Ok(name);
    }

    // Behind a wrapper, and on Windows, the server's host is not known. Once the session runs, the
    // only window in this worktree is ours.
    if !event.starts_session() {
        let mut windows = bus.agents().await?;
        windows.retain(|agent| {
            let is_here = agent.presence.as_ref().is_some_and(|presence| {
                presence.is_here && presence.worktree.as_ref() == Some(&worktree)
            });
            is_here && is_window_of(&agent.name, wanted)
        });
        if let [only] = &windows[..] {
            return Ok(only.name.clone());
        }
    }

    // A session's first hook may run before its server has started.
    Ok(name_for_window(bus, wanted, &worktree).await?)
}

fn is_window_of(name: &str, wanted: &str) -> bool {
    let numbered = name.rsplit_once('-').filter(|(_, number)| number.parse::<u32>().is_ok());
    name == wanted || numbered.is_some_and(|(base, _)| base == wanted)
}

/// The line for stdout that tells a working agent of its mail, if any of it is new to the session.
pub async fn tell(bus: &Bus, agent_name: &str, event: &Event) -> Result<Option<String>> {
    let Some(agent) = find_agent(bus, agent_name).await? else { return Ok(None) };
    let announced = Announced::open(&event.session_id, agent.name(), Purpose::Telling)?;
    if event.starts_session() {
        // The model begins anew, and doesn't know what it was told.
        announced.clear()?;
    }

    let waiting = agent.peek(&[], Duration::ZERO).await?;
    if waiting.is_empty() || !announced.update(&waiting)? {
        tracing::debug!(waiting = waiting.len(), "no mail is new to this session");
        return Ok(None);
    }
    Ok(Some(event.answer(&announcement(bus, &agent, &waiting).await)))
}

/// Waits for new mail, and gives the text for stderr with which [`WAKE_STATUS`] wakes an idle agent.
///
/// It gives none after a day, once the host has ended, or if the session needs no watcher.
pub async fn watch(bus: &Bus, agent_name: &str, event: &Event) -> Result<Option<String>> {
    let Some(agent) = find_agent(bus, agent_name).await? else { return Ok(None) };
    let announced = Announced::open(&event.session_id, agent.name(), Purpose::Waking)?;

    // The end of each turn starts another watcher, and one is enough.
    let Some(_lock) = announced.try_lock()? else { return Ok(None) };
    if is_headless() {
        tracing::debug!("a headless session is not woken");
        return Ok(None);
    }

    let host_process = process::parent();
    let started = Instant::now();
    while process::parent() == host_process && started.elapsed() < MAX_WATCH && process::is_heard()
    {
        let waiting = agent.peek(&announced.read()?, HOST_CHECK_INTERVAL).await?;
        if !waiting.is_empty() && announced.update(&waiting)? {
            return Ok(Some(announcement(bus, &agent, &waiting).await));
        }
    }
    Ok(None)
}

/// The bus doesn't know an agent until its server has started.
async fn find_agent(bus: &Bus, name: &str) -> Result<Option<Agent>> {
    match bus.agent(name).await {
        Ok(agent) => Ok(Some(agent)),
        Err(error) if error.kind() == tersely_bus::ErrorKind::Unknown => {
            tracing::debug!(agent = name, "the agent is not on the bus yet");
            Ok(None)
        }
        Err(error) => Err(error.into()),
    }
}

async fn announcement(bus: &Bus, agent: &Agent, waiting: &[MessageId]) -> String {
    let mut listed = Vec::new();
    for &id in waiting.iter().take(MAX_LISTED) {
        match bus.letter(id).await {
            Ok(letter) if letter.caution().is_some() => {
                listed.push(format!("{id} from {}, unverified", letter.sender()));
            }
            Ok(letter) => listed.push(format!("{id} from {}", letter.sender())),
            Err(error) => tracing::debug!(%id, kind = ?error.kind(), "can't look up a sender"),
        }
    }

    let name = agent.name();
    let count = counted(waiting.len(), "message");
    let listed = listed.join(", ");
    let more = if waiting.len() > MAX_LISTED { ", …" } else { "" };
    format!(
        "Mail waits for {name}: {count} ({listed}{more}). Take it with the tool `receive` of the MCP server `tersely`."
    )
}
