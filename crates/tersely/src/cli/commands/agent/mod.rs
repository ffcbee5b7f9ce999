//! `tersely agent`

mod live;
mod token;

use serde::Serialize;
use tersely::bus::{AgentInfo, Bus, Profile};

use crate::cli::connect::BusOption;
use crate::cli::failure::Result;
use crate::cli::output::{self, counted};

/// Add, list and remove agents, give one a token, or put a model on the bus
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely agent add planner --role PM
  tersely agent add builder1 --group builders
  tersely agent list
  tersely agent token planner
  tersely agent run reviewer --model qwen3 --base-url http://127.0.0.1:8080/v1")]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,

    #[command(flatten)]
    bus: BusOption,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add an agent, or give one that is there a role or more groups
    Add {
        /// Letters, digits, `_`, `-` and `.`
        name: String,

        /// What its notes say it is, as in from=Byte(DEV)
        #[arg(long, value_name = "R")]
        role: Option<String>,

        /// Join a group, any one member of which gets a message to <G>. May be repeated
        #[arg(long = "group", value_name = "G", value_delimiter = ',')]
        groups: Vec<String>,
    },
    Run(Box<live::Args>),
    Token(token::Args),
    /// List the agents, and how many messages each hasn't acknowledged
    List {
        /// Write JSON Lines
        #[arg(long)]
        json: bool,
    },
    /// Remove an agent. Its unacknowledged mail becomes dead letters
    Remove {
        /// The agent
        name: String,

        /// Only take it out of this group. May be repeated
        #[arg(long = "group", value_name = "G", value_delimiter = ',')]
        groups: Vec<String>,
    },
}

#[derive(Serialize)]
struct Row {
    name: String,
    role: Option<String>,
    groups: Vec<String>,
    topics: Vec<String>,
    pending: usize,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    match args.action {
        Action::Add { name, role, groups } => {
            let profile = role.into_iter().fold(Profile::new(name), Profile::role);
            args.bus
                .create()
                .await?
                .add_agent(groups.into_iter().fold(profile, Profile::group))
                .await?;
            Ok(())
        }
        Action::Run(live) => live::run(*live, &args.bus).await,
        Action::Token(token) => token::run(token, &args.bus.open().await?).await,
        Action::List { json } => list(args.bus.open().await?.agents().await?, json),
        Action::Remove { name, groups } => remove(&args.bus.open().await?, &name, &groups).await,
    }
}

fn list(agents: Vec<AgentInfo>, is_json: bool) -> Result<()> {
    let mut rows =
        agents.into_iter().map(|AgentInfo { name, role, groups, topics, pending, .. }| Row {
            name,
            role,
            groups,
            topics,
            pending,
        });
    if is_json || rows.len() == 0 {
        return rows.try_for_each(|row| output::json(&row));
    }
    let cells = rows.map(|row| {
        vec![
            row.name,
            row.role.unwrap_or_default(),
            row.pending.to_string(),
            row.groups.join(","),
            row.topics.join(","),
        ]
    });
    let titles = ["name", "role", "pending", "groups", "topics"].map(String::from).to_vec();
    output::data(&output::table(std::iter::once(titles).chain(cells).collect()))
}

async fn remove(bus: &Bus, name: &str, groups: &[String]) -> Result<()> {
    let agent = bus.agent(name).await?;
    for group in groups {
        agent.leave(group).await?;
    }
    if groups.is_empty()
        && let count @ 1.. = bus.remove_agent(name).await?
    {
        output::note(&format!(
            "It left {}, which `tersely dead` lists.",
            counted(count, "unacknowledged message")
        ));
    }
    Ok(())
}
