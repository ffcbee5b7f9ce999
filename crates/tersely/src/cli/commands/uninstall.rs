//! `tersely uninstall`

use tersely_hosts::install::{Plan, find_in_other_scope};
use tersely_hosts::{Host, Scope, Site};

use super::install::{carry_out, host_parser};
use crate::cli::failure::Result;
use crate::cli::output;

/// Undo `tersely install`, and keep what you have changed since
///
/// It restores the entries of wrapped servers. It keeps the bus and the ledger in .tersely/. To remove the agent from
/// the bus too, run `tersely agent remove NAME`.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely uninstall claude
  tersely uninstall codex --user --dry-run")]
pub(crate) struct Args {
    /// The coding agent
    #[arg(value_parser = host_parser())]
    host: Host,

    /// Undo `tersely install --user`
    #[arg(long)]
    user: bool,

    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let scope = if args.user { Scope::User } else { Scope::Project };
    let site = Site::here(args.host, scope)?;
    let plan = Plan::uninstall(&site)?;
    carry_out(&plan, args.dry_run)?;

    if plan.is_empty() {
        let owner = if args.user { "the user" } else { "this project" };
        output::note(&format!("Nothing is installed for {owner}."));

        if let Some(other) = find_in_other_scope(&site) {
            let arguments = other.arguments();
            output::note(&format!("`tersely uninstall {arguments}` undoes another install."));
        }
    }
    Ok(())
}
