//! `tersely prune`

use std::time::Duration;

use tersely::Value;

use crate::cli::connect::BusOption;
use crate::cli::failure::Result;
use crate::cli::output::{self, counted};

/// Remove old messages
///
/// It keeps unacknowledged messages, dead letters, and the replies to both. Once a message is removed, its --key can be
/// used again.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely prune --older-than 30d")]
pub(crate) struct Args {
    /// The age of the messages to remove: a number followed by ms, s, m, h or d
    #[arg(long, value_name = "AGE", value_parser = age)]
    older_than: Duration,

    /// Write how many were removed as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    bus: BusOption,
}

/// An age needs its unit: a bare 30 is more likely meant as days than as seconds, and pruning can't be undone.
fn age(text: &str) -> std::result::Result<Duration, &'static str> {
    Value::from(text).as_duration().ok_or("write a number and ms, s, m, h or d, as in 30d")
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let bus = args.bus.open().await?;
    let count = bus.prune(args.older_than).await?;

    if args.json {
        return output::json(&serde_json::json!({"removed": count}));
    }
    output::data(&format!("removed {}", counted(count, "message")))
}
