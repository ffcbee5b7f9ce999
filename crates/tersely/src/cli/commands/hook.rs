//! `tersely hook`, which Claude Code runs.

use std::io::IsTerminal;

use tersely_hosts::hooks::{self, Event, WAKE_STATUS};

use crate::cli::connect::BusOption;
use crate::cli::failure::Result;
use crate::cli::options::AgentOption;
use crate::cli::output;
use crate::cli::runtime::runtime;

/// Tell Claude Code of an agent's new mail, and of reserved paths; `tersely install claude` sets it up
///
/// It reads the hook's event on stdin. It reports only who sent mail. The model reads a message's text only when it
/// calls the `receive` tool.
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

/// Gives the exit status.
pub(crate) fn run(args: Args) -> Result<u8> {
    let stdin = std::io::stdin();
    let event = if stdin.is_terminal() { Event::default() } else { Event::read(stdin) };

    // The bus and the settings are found from the current folder.
    hooks::enter_project();
    // A sub-agent has no mail, but it edits the same files.
    if (event.is_from_subagent() && !event.is_before_tool()) || !args.bus.exists() {
        return Ok(0);
    }
    runtime()?.block_on(answer(&args, &event))
}

async fn answer(args: &Args, event: &Event) -> Result<u8> {
    let bus = args.bus.open().await?;
    let mut agent = args.agent.name_or(hooks::project_agent());
    if args.agent.is_shared() {
        agent = hooks::window_name(&bus, &agent, event).await?;
    }

    if event.is_before_tool() {
        if let Some(warning) = hooks::warn(&bus, &agent, event).await? {
            output::data(&warning)?;
        }
    } else if args.wake {
        if let Some(announcement) = hooks::watch(&bus, &agent, event).await? {
            output::note(&announcement);
            return Ok(WAKE_STATUS);
        }
    } else if let Some(answer) = hooks::tell(&bus, &agent, event).await? {
        output::data(&answer)?;
    }
    Ok(0)
}
