//! `tersely inbox`

use std::path::PathBuf;

use serde::Serialize;
use tersely::bus::{MessageId, Synced};
use tersely_pack::internal::printable;

use crate::cli::connect::BusOption;
use crate::cli::failure::{Failure, Result};
use crate::cli::output::{self, counted};

/// Bridge the bus and AGENT/inbox folders
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely inbox sync agents/ --watch")]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,

    #[command(flatten)]
    bus: BusOption,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Send the files in DIR/AGENT/inbox to that agent, and write its unacknowledged mail there
    ///
    /// Each folder's agent is added to the bus, and each agent gets a folder. Taking a file out of
    /// its folder acknowledges the message. No file is changed or removed. The exit status is 1 if a
    /// file is no message.
    #[command(after_help = "Examples:
  tersely inbox sync offices
  tersely inbox sync offices --watch")]
    Sync {
        /// The folder that holds the agents' folders
        dir: PathBuf,

        /// Go on until interrupted
        #[arg(long)]
        watch: bool,

        /// Write what was done as JSON Lines
        #[arg(long)]
        json: bool,
    },
}

#[derive(Serialize)]
struct Line {
    action: &'static str,
    id: String,
    path: String,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let Action::Sync { dir, watch, json } = args.action;
    let mut folders = args.bus.create().await?.folders(dir)?;
    loop {
        let synced = folders.sync().await?;
        report(&synced, json)?;
        for path in synced.unfinished.iter().filter(|_| !watch) {
            let name = printable(&path.display().to_string());
            output::note(&format!("{name} is still being written, so it waits for the next sync."));
        }
        match (watch, synced.refused.len()) {
            (true, _) => folders.changed().await?,
            (false, 0) => return Ok(()),
            (false, count) => {
                return Err(Failure::new(format!(
                    "{} could not be synced",
                    counted(count, "file")
                )));
            }
        }
    }
}

fn report(synced: &Synced, is_json: bool) -> Result<()> {
    synced.added.iter().for_each(|agent| output::note(&format!("Added the agent {agent}.")));
    for (path, error) in &synced.refused {
        let name = path.display().to_string();
        match error.problem() {
            Some(problem) => Failure::in_input(&name, None, "", problem).report(),
            None => Failure::in_input(&name, None, "", &error.to_string().as_str()).report(),
        };
    }
    let print = |action, (path, id): &(PathBuf, MessageId)| {
        let line = Line { action, id: id.to_string(), path: path.display().to_string() };
        if is_json {
            output::json(&line)
        } else {
            output::data(&format!("{action} {id} {}", line.path.replace(char::is_control, " ")))
        }
    };
    let done = [
        ("imported", &synced.imported),
        ("exported", &synced.exported),
        ("acknowledged", &synced.acknowledged),
    ];
    done.into_iter()
        .try_for_each(|(action, files)| files.iter().try_for_each(|file| print(action, file)))
}
