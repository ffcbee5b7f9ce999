//! `tersely install`

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use tersely_hosts::install::Plan;
use tersely_hosts::launch::Launcher;
use tersely_hosts::{ErrorKind, Host, Scope, Site};

use crate::cli::failure::{Failure, Result};
use crate::cli::output;

/// Add Tersely's MCP server and instructions to a coding agent
///
/// Claude Code also gets a skill, the commands /a2al and /acl, and hooks that tell of mail. Your other
/// settings stay byte for byte, running it again changes nothing, and `tersely uninstall` undoes it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely install claude
  tersely install gemini --as reviewer --wrap github postgres
  tersely install cursor --user --dry-run")]
pub(crate) struct Args {
    /// The coding agent
    #[arg(value_parser = host_parser())]
    host: Host,

    /// Install for all your projects instead of this one
    #[arg(long)]
    user: bool,

    /// The agent's name on the bus [default: its name from an earlier install, or else the host's name]
    #[arg(long = "as", value_name = "NAME")]
    name: Option<String>,

    /// Run these existing MCP servers through the proxy. '*' means every server that the proxy supports
    #[arg(long, value_name = "SERVER", num_args = 1.., value_delimiter = ',')]
    wrap: Vec<String>,

    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let scope = if args.user { Scope::User } else { Scope::Project };
    let site = Site::here(args.host, scope)?;
    let plan = Plan::install(&site, args.name.as_deref(), &args.wrap).await.map_err(to_failure)?;

    if plan.is_empty() {
        output::note("It is installed already; nothing changes.");
    }
    carry_out(&plan, args.dry_run)?;
    if args.host.name() == "codex" && !args.wrap.is_empty() {
        output::note(
            "Wrapping saves nothing in Codex, whose scripts parse MCP results. Start it with `tersely launch codex` instead.",
        );
    } else {
        point_to_launch(Some(args.host));
    }
    Ok(())
}

/// An install reaches only the results of MCP servers, and most tokens are elsewhere.
pub(super) fn point_to_launch(host: Option<Host>) {
    let name = match host {
        Some(host) if Launcher::named(host.name()).is_none() => return,
        Some(host) => host.name(),
        None => "AGENT",
    };
    output::note(&format!(
        "To shrink the results of shell commands and file reads too, start it with `tersely launch {name}`. `tersely audit` says what that would save."
    ));
}

/// A name that the bus refuses is a mistake in the command line.
fn to_failure(error: tersely_hosts::Error) -> Failure {
    if error.kind() != ErrorKind::BadAgentName {
        return error.into();
    }

    let failure = Failure::usage(error.message());
    match error.hint() {
        Some(hint) => failure.with_hint(hint),
        None => failure,
    }
}

/// Reads a host's name, and lists the hosts in the help.
pub(super) fn host_parser() -> impl TypedValueParser<Value = Host> {
    let names = Host::ALL.iter().map(|host| PossibleValue::new(host.name()).help(host.title()));
    PossibleValuesParser::new(names)
        .map(|name| Host::named(&name).expect("the parser accepts only the hosts' names"))
}

/// Applies a plan unless this is a dry run, and prints it.
pub(super) fn carry_out(plan: &Plan, is_dry_run: bool) -> Result<()> {
    if !is_dry_run {
        plan.apply()?;
    }

    for line in plan.summary() {
        output::data(&line)?;
    }
    for note in plan.notes() {
        output::note(note);
    }

    if plan.is_empty() {
        return Ok(());
    }
    if is_dry_run {
        output::note("This is a dry run: no file was changed.");
    } else {
        for step in plan.next_steps() {
            output::note(step);
        }
    }
    Ok(())
}
