//! `tersely agent token`

use serde_json::json;
use tersely::bus::internal::{iso_time, tokens};
use tersely::bus::{Agent, Bus};

use crate::cli::failure::Result;
use crate::cli::output::{self, counted};

/// Print a new bearer token that lets an agent use `tersely serve`
///
/// Only its hash is stored, so it can't be shown again. The agent's other tokens stay valid.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  TOKEN=$(tersely agent token planner)
  tersely agent token planner --list
  tersely agent token planner --revoke tsy_1f0c9a77")]
pub(super) struct Args {
    /// The agent
    name: String,

    /// List the ids of its tokens, which are their first 12 characters
    #[arg(long, group = "action")]
    list: bool,

    /// Revoke the token with this id
    #[arg(long, value_name = "ID", group = "action")]
    revoke: Option<String>,

    /// Revoke all of the agent's tokens
    #[arg(long, group = "action")]
    revoke_all: bool,

    /// Write the list as JSON Lines
    #[arg(long, requires = "list")]
    json: bool,
}

pub(super) async fn run(args: Args, bus: &Bus) -> Result<()> {
    let agent = bus.agent(&args.name).await?;

    if args.list {
        list(&agent, args.json).await
    } else if args.revoke.is_some() || args.revoke_all {
        let count = tokens::revoke(&agent, args.revoke.as_deref()).await?;
        output::note(&format!("Revoked {} of {}.", counted(count, "token"), args.name));
        Ok(())
    } else {
        output::data(&tokens::issue(&agent).await?)
    }
}

async fn list(agent: &Agent, is_json: bool) -> Result<()> {
    for (id, issued_at) in tokens::list(agent).await? {
        let time = iso_time(issued_at);
        if is_json {
            output::json(&json!({"id": id, "time": time}))?;
        } else {
            output::data(&format!("{id}  {time}"))?;
        }
    }
    Ok(())
}
