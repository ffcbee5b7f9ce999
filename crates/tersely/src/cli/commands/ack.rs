//! `tersely ack`

use tersely::bus::MessageId;

use crate::cli::connect::BusOption;
use crate::cli::failure::Result;

/// Acknowledge mail, so that it doesn't come again
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely ack planner kfx42 kfx43
  tersely ack builder1 kfx44 --fail 'no space left'")]
pub(crate) struct Args {
    /// The agent
    name: String,

    /// The ids that `recv` printed
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,

    /// Say instead that they failed. Each comes again later, and after 5 failures is a dead letter
    #[arg(long, value_name = "WHY")]
    fail: Option<String>,

    #[command(flatten)]
    bus: BusOption,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let bus = args.bus.open().await?;
    let agent = bus.agent(&args.name).await?;
    let ids = parse_ids(&args.ids)?;

    match args.fail {
        Some(cause) => agent.fail(&ids, &cause).await?,
        None => agent.ack(&ids).await?,
    }
    Ok(())
}

pub(super) fn parse_ids(ids: &[String]) -> Result<Vec<MessageId>> {
    ids.iter().map(|id| Ok(id.parse()?)).collect()
}
