//! `tersely inbox`

use std::path::{Path, PathBuf};

use serde::Serialize;
use tersely::bus::{self, MessageId, Synced};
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

        /// Keep syncing until interrupted
        #[arg(long)]
        watch: bool,

        /// Write what was done as JSON Lines
        #[arg(long)]
        json: bool,
    },
}

#[derive(Serialize)]
struct ActionJson {
    action: &'static str,
    id: String,
    path: String,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let Action::Sync { dir, watch, json } = args.action;
    let mut folders = args.bus.create().await?.folders(dir)?;

    loop {
        let synced = folders.sync().await?;
        print(&synced, json)?;
        if !watch {
            return finish(&synced);
        }
        folders.changed().await?;
    }
}

/// Tells what a single sync has left undone, and fails if it refused a file.
fn finish(synced: &Synced) -> Result<()> {
    for path in &synced.unfinished {
        let name = printable(&path.display().to_string());
        output::note(&format!("{name} is still being written, so it waits for the next sync."));
    }

    if synced.refused.is_empty() {
        return Ok(());
    }
    Err(Failure::new(format!("{} could not be synced", counted(synced.refused.len(), "file"))))
}

fn print(synced: &Synced, is_json: bool) -> Result<()> {
    for agent in &synced.added {
        output::note(&format!("Added the agent {agent}."));
    }
    for (path, error) in &synced.refused {
        refusal(path, error).report();
    }

    print_files("imported", &synced.imported, is_json)?;
    print_files("exported", &synced.exported, is_json)?;
    print_files("acknowledged", &synced.acknowledged, is_json)
}

fn refusal(path: &Path, error: &bus::Error) -> Failure {
    let name = path.display().to_string();
    match error.problem() {
        Some(problem) => Failure::in_input(&name, None, "", problem),
        None => Failure::new(format!("{name}: {error}")),
    }
}

fn print_files(action: &'static str, files: &[(PathBuf, MessageId)], is_json: bool) -> Result<()> {
    for (path, id) in files {
        let path = path.display().to_string();
        if is_json {
            output::json(&ActionJson { action, id: id.to_string(), path })?;
        } else {
            // A peer chose the file's name, which must not control the terminal.
            output::data(&format!("{action} {id} {}", path.replace(char::is_control, " ")))?;
        }
    }
    Ok(())
}
