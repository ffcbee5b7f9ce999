//! `tersely dead`

use serde::Serialize;
use tersely::bus::{Bus, DeadLetter, MessageId};

use crate::cli::connect::BusOption;
use crate::cli::failure::{Failure, Result};
use crate::cli::output::{self, counted};
use crate::cli::show_letter::{Shown, block_quote, heading};

/// List and replay what expired or kept failing
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely dead
  tersely dead replay kfx42
  tersely dead discard --all")]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Option<Action>,

    /// Write JSON Lines: the list, or the id of each that is replayed or discarded
    #[arg(long, global = true)]
    json: bool,

    #[command(flatten)]
    bus: BusOption,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List them, each with its recipient and the reason. This is the default
    List,
    /// Deliver them again, with no expiry
    Replay(Choice),
    /// Take them off the list. They stay in the log until it is pruned
    Discard(Choice),
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Choice {
    /// The dead letters
    #[arg(value_name = "ID")]
    ids: Vec<String>,

    /// All dead letters
    #[arg(long)]
    all: bool,
}

#[derive(Serialize)]
struct Line {
    #[serde(flatten)]
    letter: Shown,
    recipient: String,
    reason: String,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let bus = args.bus.open().await?;
    match args.action.unwrap_or(Action::List) {
        Action::List => {
            bus.dead_letters().await?.into_iter().try_for_each(|dead| print(dead, args.json))
        }
        Action::Replay(choice) => {
            for_each(&bus, &choice, args.json, async |id| bus.replay(id).await).await
        }
        Action::Discard(choice) => {
            for_each(&bus, &choice, args.json, async |id| bus.discard(id).await).await
        }
    }
}

fn print(DeadLetter { letter, recipient, reason, .. }: DeadLetter, is_json: bool) -> Result<()> {
    if is_json {
        return output::json(&Line {
            letter: Shown::new(&letter, letter.text()),
            recipient,
            reason,
        });
    }
    output::data(&block_quote(
        &heading(&letter),
        [Some(format!("for {recipient}: {reason}"))],
        &letter.text(),
    ))
}

/// One that fails doesn't keep the others from being done.
async fn for_each(
    bus: &Bus,
    choice: &Choice,
    is_json: bool,
    act: impl AsyncFn(MessageId) -> std::result::Result<(), tersely::bus::Error>,
) -> Result<()> {
    let mut ids = match choice.all {
        true => bus.dead_letters().await?.iter().map(|dead| dead.letter.id()).collect(),
        false => super::ack::parsed(&choice.ids)?,
    };
    ids.dedup();
    let mut failures = 0;
    for &id in &ids {
        match act(id).await {
            Err(error) if ids.len() == 1 => return Err(error.into()),
            Err(error) => {
                Failure::from(error).report();
                failures += 1;
            }
            Ok(()) if is_json => output::json(&serde_json::json!({"id": id.to_string()}))?,
            Ok(()) => {}
        }
    }
    match failures {
        0 => Ok(()),
        _ => Err(Failure::new(format!("{failures} of {} failed", counted(ids.len(), "message")))),
    }
}
