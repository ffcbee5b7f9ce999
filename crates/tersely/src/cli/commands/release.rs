//! `tersely release`

use tersely::bus::internal::patterns_from_root;

use crate::cli::connect::BusOption;
use crate::cli::failure::Result;
use crate::cli::{acting_agent, output};

/// End an agent's reservations, and print their patterns
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely release --as builder
  tersely release 'src/auth/**' --as builder")]
pub(crate) struct Args {
    /// The patterns, as they were reserved [default: all]
    #[arg(value_name = "PATTERN")]
    patterns: Vec<String>,

    /// The agent [default: TERSELY_AGENT, or the coding agent that runs this command]
    #[arg(long = "as", value_name = "NAME")]
    name: Option<String>,

    #[command(flatten)]
    bus: BusOption,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let patterns = patterns_from_root(&args.patterns)?;
    let bus = args.bus.open().await?;
    let name = acting_agent::require(&bus, args.name.as_deref(), "--as NAME").await?;

    let released = bus.agent(&name).await?.release(&patterns).await?;
    if released.is_empty() {
        output::note(&format!("{name} holds no such reservation; `tersely reserve` lists all."));
        return Ok(());
    }
    output::data(&released.join("\n"))
}
