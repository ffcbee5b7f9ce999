//! `tersely dead`

use serde::Serialize;
use tersely::bus::{Bus, DeadLetter, MessageId};

use crate::cli::connect::BusOption;
use crate::cli::failure::{Failure, Result};
use crate::cli::output::{self, counted};
use crate::cli::show_letter::{self, LetterJson};

/// List and replay dead letters: messages that expired or kept failing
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
    /// Remove them from the list. They stay in the log until it is pruned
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
struct DeadLetterJson {
    #[serde(flatten)]
    letter: LetterJson,
    recipient: String,
    reason: String,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let bus = args.bus.open().await?;
    match args.action.unwrap_or(Action::List) {
        Action::List => {
            for dead in bus.dead_letters().await? {
                print(dead, args.json)?;
            }
            Ok(())
        }
        Action::Replay(choice) => {
            let ids = choice.resolve(&bus).await?;
            apply_to_each(&ids, args.json, async |id| bus.replay(id).await).await
        }
        Action::Discard(choice) => {
            let ids = choice.resolve(&bus).await?;
            apply_to_each(&ids, args.json, async |id| bus.discard(id).await).await
        }
    }
}

impl Choice {
    async fn resolve(&self, bus: &Bus) -> Result<Vec<MessageId>> {
        let mut ids = if self.all {
            bus.dead_letters().await?.iter().map(|dead| dead.letter.id()).collect()
        } else {
            super::ack::parse_ids(&self.ids)?
        };
        // A message is listed once for each recipient that it failed for.
        ids.dedup();
        Ok(ids)
    }
}

fn print(dead: DeadLetter, is_json: bool) -> Result<()> {
    let DeadLetter { letter, recipient, reason, .. } = dead;
    if is_json {
        let letter = LetterJson::new(&letter, letter.text());
        return output::json(&DeadLetterJson { letter, recipient, reason });
    }

    let remark = format!("for {recipient}: {reason}");
    output::data(&show_letter::quoted(&letter, Some(remark), &letter.text()))
}

/// A failure for one message is reported, and the others are still done.
async fn apply_to_each(
    ids: &[MessageId],
    is_json: bool,
    action: impl AsyncFn(MessageId) -> std::result::Result<(), tersely::bus::Error>,
) -> Result<()> {
    let mut failures = 0;
    for &id in ids {
        match action(id).await {
            Ok(()) if is_json => output::json(&serde_json::json!({"id": id.to_string()}))?,
            Ok(()) => {}
            Err(error) if ids.len() == 1 => return Err(error.into()),
            Err(error) => {
                Failure::from(error).report();
                failures += 1;
            }
        }
    }

    if failures > 0 {
        return Err(Failure::new(format!(
            "{failures} of {} failed",
            counted(ids.len(), "message")
        )));
    }
    Ok(())
}
