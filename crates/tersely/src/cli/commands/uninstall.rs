//! `tersely uninstall`

use crate::cli::failure::Result;
use crate::cli::output;
use tersely_hosts::draft::Draft;
use tersely_hosts::{Host, Site, setup};

/// Undo `tersely install`, and keep what you have changed since
///
/// Wrapped servers become what they were. The bus and the ledger stay, under .tersely/, and so does the
/// agent, until `tersely agent remove NAME`.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely uninstall claude
  tersely uninstall codex --user --dry-run")]
pub(crate) struct Args {
    /// The coding agent
    #[arg(value_enum)]
    host: Host,

    /// Undo `tersely install --user`
    #[arg(long)]
    user: bool,

    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

fn drafted(site: Site) -> Result<Draft> {
    let mut draft = Draft::new(site)?;
    setup::uninstall(&mut draft)?;
    Ok(draft)
}

pub(crate) fn run(args: Args) -> Result<()> {
    let draft = drafted(Site::here(args.host, args.user)?)?;
    super::install::carry_out(&draft, false, args.dry_run)?;
    if draft.changes().is_empty() {
        output::note(&format!(
            "Nothing is installed for {}.",
            if args.user { "the user" } else { "this project" }
        ));
        if let Some(other) = drafted(Site::here(args.host, !args.user)?)
            .ok()
            .filter(|other| !other.changes().is_empty())
        {
            output::note(&format!(
                "`tersely uninstall {}` undoes another install.",
                other.site.arguments()
            ));
        }
    }
    Ok(())
}
