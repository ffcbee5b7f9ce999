//! `tersely install`

use tersely::bus::Options;

use crate::cli::failure::{Failure, Result};
use crate::cli::output;
use tersely_hosts::draft::Draft;
use tersely_hosts::entry::{Identity, NAME, is_reusable, this_program};
use tersely_hosts::{Host, Site, setup, wrapping};

/// Set a coding agent up with Tersely's MCP server and instructions
///
/// Claude Code also gets a skill, the commands /a2al and /acl, and hooks that tell of mail. Your other
/// settings stay byte for byte, running it again changes nothing, and `tersely uninstall` undoes it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely install claude
  tersely install codex --as reviewer --wrap github postgres
  tersely install cursor --user --dry-run")]
pub(crate) struct Args {
    /// The coding agent
    #[arg(value_enum)]
    host: Host,

    /// For all your projects, and not just this one
    #[arg(long)]
    user: bool,

    /// Its name on the bus [default: the name that it has, or else the host's]
    #[arg(long = "as", value_name = "NAME")]
    name: Option<String>,

    /// Put the proxy before these servers, which the host has already
    #[arg(long, value_name = "SERVER", num_args = 1.., value_delimiter = ',')]
    wrap: Vec<String>,

    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let mut draft = Draft::new(Site::here(args.host, args.user)?)?;
    let installed = Identity::installed(&draft)?;
    let agent = args.name.or(installed.as_ref().map(|identity| identity.agent.clone()));
    let kept = installed.map(|identity| identity.program).filter(|program| is_reusable(program));
    let identity = Identity {
        program: kept.clone().map_or_else(|| this_program(&draft.site), Ok)?,
        agent: agent.unwrap_or(args.host.name().into()),
    };
    // A bus in memory judges the name as the real one will.
    Options::new().memory().add_agent(identity.agent.as_str()).await.map_err(|error| {
        Failure::usage(error.message()).with_hint(error.hint().unwrap_or_default())
    })?;
    setup::install(&mut draft, &identity, &args.wrap)?;
    wrapping::check_sign_in(&mut draft).await?;
    if draft.changes().is_empty() {
        output::note("It is installed already; nothing changes.");
    }
    if carry_out(&draft, true, args.dry_run)? {
        if !args.user && identity.program != NAME && kept.is_none() {
            output::note(
                "tersely is not on the PATH, so these files name it by its path, which holds on this machine alone.",
            );
        }
        output::note(next_step(args.host, args.user));
    }
    Ok(())
}

fn next_step(host: Host, is_user: bool) -> &'static str {
    match (host, is_user) {
        (Host::Claude, false) => {
            "Restart Claude Code, and approve the server when it asks. `tersely doctor` checks the setup."
        }
        (Host::Codex | Host::Gemini, false) => {
            "Restart the agent, and trust this project when it asks. `tersely doctor` checks the setup."
        }
        (Host::Cursor, _) => {
            "Turn the server on in Cursor's MCP settings. `tersely doctor` checks the setup."
        }
        (_, true) => "Restart the agent. `tersely doctor` checks the setup.",
    }
}

/// Applies a draft unless this is a dry run, and tells of it. Says whether any file changed.
pub(super) fn carry_out(draft: &Draft, is_install: bool, is_dry_run: bool) -> Result<bool> {
    if !is_dry_run {
        draft.apply(is_install)?;
    }
    let changes = draft.changes();
    changes.iter().try_for_each(|change| output::data(change))?;
    draft.notes.iter().for_each(|note| output::note(note));
    if is_dry_run && !changes.is_empty() {
        output::note("This is a dry run: no file was changed.");
    }
    Ok(!is_dry_run && !changes.is_empty())
}
