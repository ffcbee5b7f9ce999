//! `tersely ack`

use tersely::bus::MessageId;

use crate::cli::acting_agent;
use crate::cli::connect::BusOption;
use crate::cli::failure::{Failure, Result};

/// Acknowledge messages, so that they aren't delivered again
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely ack planner kfx42 kfx43
  tersely ack builder1 kfx44 --fail 'no space left'")]
pub(crate) struct Args {
    /// The agent, and the ids that `recv` printed. With TERSELY_AGENT set, the ids are enough
    #[arg(value_name = "[NAME] ID", required = true)]
    words: Vec<String>,

    /// Report that handling failed. Each message is delivered again later, and becomes a dead letter after 5 failures
    #[arg(long, value_name = "WHY")]
    fail: Option<String>,

    #[command(flatten)]
    bus: BusOption,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let bus = args.bus.open().await?;
    let (first, rest) = args.words.split_first().expect("clap requires one word");

    // A name like `dev1` looks like an id, and then the agent wins.
    let has_name = first.parse::<MessageId>().is_err() || bus.agent(first).await.is_ok();
    let (given, ids) =
        if has_name { (Some(first.as_str()), rest) } else { (None, &args.words[..]) };
    if ids.is_empty() {
        return Err(
            Failure::usage("no message is named").with_hint("give the ids that `recv` printed")
        );
    }
    let agent =
        bus.agent(&acting_agent::require(&bus, given, "its name before the ids").await?).await?;
    let ids = parse_ids(ids)?;

    match args.fail {
        Some(cause) => agent.fail(&ids, &cause).await?,
        None => agent.ack(&ids).await?,
    }
    Ok(())
}

pub(super) fn parse_ids(ids: &[String]) -> Result<Vec<MessageId>> {
    ids.iter().map(|id| Ok(id.parse()?)).collect()
}
