//! `tersely tasks`

use tersely::bus::internal::TaskJson;

use crate::cli::connect::BusOption;
use crate::cli::failure::Result;
use crate::cli::output;
use crate::cli::show_team::{TASK_HEADINGS, task_row};

/// List the tasks, with who holds each
///
/// A task is a DO or a REQ. It is open until an agent takes it, and then claimed until a reply says
/// that it is done or has failed. The oldest comes first.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely tasks --unfinished
  tersely tasks --json | jq -r 'select(.state == \"failed\") | .id'")]
pub(crate) struct Args {
    /// Only those that are open or claimed
    #[arg(long)]
    unfinished: bool,

    /// Write JSON Lines, with `id`, `state` and `holder`
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    bus: BusOption,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let bus = args.bus.open().await?;
    let tasks = if args.unfinished { bus.unfinished_tasks().await? } else { bus.tasks().await? };

    if args.json {
        for task in &tasks {
            output::json(&TaskJson::from(task))?;
        }
    } else if !tasks.is_empty() {
        let mut rows = vec![output::row(&TASK_HEADINGS)];
        rows.extend(tasks.iter().map(task_row));
        output::data(&output::table(rows))?;
    }
    Ok(())
}
