//! `tersely hook`, which Claude Code runs.

use std::fs::File;
use std::io::{IsTerminal, Read};
use std::path::Path;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::json;
use tersely::bus::{Agent, Bus, ErrorKind, MessageId};
use tersely_system::process;
use tersely_system::state::StateFolder;

use crate::cli::connect::{BusOption, runtime};
use crate::cli::failure::{Failure, Result};
use crate::cli::options::AgentOption;
use crate::cli::output;
use tersely_hosts::draft::Draft;
use tersely_hosts::entry::Identity;
use tersely_hosts::hooks::LONGEST_WATCH;
use tersely_hosts::{Host, Site};

/// The exit status with which a hook wakes Claude Code.
const WAKE: u8 = 2;
/// An event holds a tool's whole result.
const LONGEST_EVENT: u64 = 64 << 20;
const MOST_NAMED: usize = 5;
/// How long a session's memory of what it was told outlasts its last use.
const REMEMBERED: Duration = Duration::from_secs(7 * 24 * 3600);

/// Tell Claude Code of an agent's new mail; `tersely install claude` sets it up
///
/// It reads the hook's event on stdin. It names senders and takes no mail, so a peer's words reach
/// the model only as the result of a tool.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely hook --as builder < event.json")]
pub(crate) struct Args {
    #[command(flatten)]
    agent: AgentOption,

    /// Wait for new mail, and then exit with status 2, which wakes an idle agent
    #[arg(long)]
    wake: bool,

    #[command(flatten)]
    bus: BusOption,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    session_id: String,
    hook_event_name: String,
    /// Only within a sub-agent, whose mail this isn't.
    agent_id: Option<String>,
}

/// The file of the ids that one session has been told of.
struct Memory {
    state: StateFolder,
    /// The file's name in the state folder.
    name: String,
}

impl Memory {
    const FOLDER: &str = "hooks";

    fn of(event: &Event, agent: &str, is_for_waking: bool) -> Result<Self> {
        let session: String =
            event.session_id.chars().filter(char::is_ascii_alphanumeric).take(64).collect();
        let ending = if is_for_waking { "woken" } else { "told" };
        let state = StateFolder::of_project(Path::new(".")).map_err(Failure::new)?;
        Ok(Self { state, name: format!("{}/{agent}.{session}.{ending}", Self::FOLDER) })
    }

    fn read(&self) -> Result<Vec<MessageId>> {
        let Some(bytes) = self.state.read(&self.name).map_err(Failure::new)? else {
            return Ok(Vec::new());
        };
        Ok(String::from_utf8_lossy(&bytes).lines().filter_map(|id| id.parse().ok()).collect())
    }

    /// Remembers what waits, and says whether any of it is new. Hooks of parallel calls run at once.
    fn learn(&self, waiting: &[MessageId]) -> Result<bool> {
        let text: String = waiting.iter().map(|id| format!("{id}\n")).collect();
        let mut has_new = false;
        let mut compare = |old: &[u8]| {
            let old = String::from_utf8_lossy(old);
            has_new = text.lines().any(|id| !old.lines().any(|known| known == id));
            Ok(has_new.then(|| text.clone().into()))
        };
        self.state.edit::<String>(&self.name, &mut compare).map_err(Failure::new)?;
        Ok(has_new)
    }

    /// Forgets this session's, as its model begins anew, and those of sessions long over.
    fn clear(&self) -> std::result::Result<(), String> {
        let is_own =
            |name: &str| [".told", ".woken", ".lock"].iter().any(|end| name.ends_with(end));
        for (modified, name) in self.state.own_files(Self::FOLDER, is_own)? {
            if name == self.name || modified.elapsed().is_ok_and(|age| age > REMEMBERED) {
                self.state.remove(&name)?;
            }
        }
        Ok(())
    }

    /// Each turn's end starts another watcher, and one is enough.
    fn watch(&self) -> Result<Option<File>> {
        let file = self.state.append_to(&format!("{}.lock", self.name)).map_err(Failure::new)?;
        Ok(file.try_lock().is_ok().then_some(file))
    }
}

pub(crate) fn run(args: Args) -> Result<u8> {
    let (stdin, mut bytes) = (std::io::stdin(), Vec::new());
    if !stdin.is_terminal() {
        _ = stdin.take(LONGEST_EVENT).read_to_end(&mut bytes);
    }
    let event: Event = serde_json::from_slice(&bytes).unwrap_or_default();
    // The agent may have gone to another folder since its server began.
    if let Some(project) = std::env::var_os("CLAUDE_PROJECT_DIR") {
        _ = std::env::set_current_dir(project);
    }
    if event.agent_id.is_some() || !args.bus.exists() {
        return Ok(0);
    }
    runtime()?.block_on(async {
        let bus = args.bus.open().await?;
        let agent = match bus.agent(&args.agent.name_or(projects_agent())).await {
            // Its server hasn't started yet.
            Err(error) if error.kind() == ErrorKind::Unknown => return Ok(0),
            agent => agent?,
        };
        let memory = Memory::of(&event, agent.name(), args.wake)?;
        if args.wake {
            wake(&bus, &agent, &memory).await
        } else {
            tell(&bus, &agent, &memory, &event).await
        }
    })
}

/// A project's server hides the user's, and so the user's hooks are about its agent too.
fn projects_agent() -> Option<String> {
    let draft = Site::here(Host::Claude, false).and_then(Draft::new).ok()?;
    Identity::installed(&draft).ok()?.map(|identity| identity.agent)
}

async fn tell(bus: &Bus, agent: &Agent, memory: &Memory, event: &Event) -> Result<u8> {
    if event.hook_event_name == "SessionStart" {
        memory.clear().map_err(Failure::new)?;
    }
    let waiting = agent.peek(&[], Duration::ZERO).await?;
    if !waiting.is_empty() && memory.learn(&waiting)? {
        let context = announcement(bus, agent, &waiting).await;
        output::json(
            &json!({"hookSpecificOutput": {"hookEventName": event.hook_event_name, "additionalContext": context}}),
        )?;
    }
    Ok(0)
}

async fn wake(bus: &Bus, agent: &Agent, memory: &Memory) -> Result<u8> {
    let is = |variable, value: &str| std::env::var_os(variable).is_some_and(|own| own == value);
    // `claude -p` waits for its hooks, and has no idle time to be woken from.
    let is_headless =
        is("CLAUDE_CODE_SESSION_ATTENDED", "0") || is("CLAUDE_CODE_ENTRYPOINT", "sdk-cli");
    let Some(_only_watcher) = memory.watch()?.filter(|_| !is_headless) else {
        return Ok(0);
    };
    let (parent, started) = (process::parent(), Instant::now());
    while process::parent() == parent
        && started.elapsed().as_secs() < LONGEST_WATCH
        && process::is_heard()
    {
        let waiting = agent.peek(&memory.read()?, Duration::from_secs(5)).await?;
        if !waiting.is_empty() && memory.learn(&waiting)? {
            output::note(&announcement(bus, agent, &waiting).await);
            return Ok(WAKE);
        }
    }
    Ok(0)
}

async fn announcement(bus: &Bus, agent: &Agent, waiting: &[MessageId]) -> String {
    let mut named = Vec::new();
    for id in waiting.iter().take(MOST_NAMED) {
        named.extend(bus.letter(*id).await.map(|letter| format!("{id} from {}", letter.sender())));
    }
    format!(
        "Mail waits for {}: {} ({}{}). Take it with the tool `receive` of the MCP server `tersely`.",
        agent.name(),
        output::counted(waiting.len(), "message"),
        named.join(", "),
        if waiting.len() > MOST_NAMED { ", …" } else { "" },
    )
}
