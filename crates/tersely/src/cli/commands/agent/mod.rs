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
struct AgentJson {
    name: String,
    role: Option<String>,
    groups: Vec<String>,
    topics: Vec<String>,
    pending: usize,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    match args.action {
        Action::Add { name, role, groups } => {
            let bus = args.bus.create().await?;
            bus.add_agent(profile(name, role.as_deref(), &groups)).await?;
            Ok(())
        }
        Action::Run(live) => live::run(*live, &args.bus).await,
        Action::Token(token) => token::run(token, &args.bus.open().await?).await,
        Action::List { json } => {
            let agents = args.bus.open().await?.agents().await?;
            if json { print_json(agents) } else { print_table(agents) }
        }
        Action::Remove { name, groups } => remove(&args.bus.open().await?, &name, &groups).await,
    }
}

pub(super) fn profile(name: String, role: Option<&str>, groups: &[String]) -> Profile {
    let mut profile = Profile::new(name);
    if let Some(role) = role {
        profile = profile.role(role);
    }
    for group in groups {
        profile = profile.group(group);
    }
    profile
}

fn print_json(agents: Vec<AgentInfo>) -> Result<()> {
    for AgentInfo { name, role, groups, topics, pending, .. } in agents {
        output::json(&AgentJson { name, role, groups, topics, pending })?;
    }
    Ok(())
}

fn print_table(agents: Vec<AgentInfo>) -> Result<()> {
    if agents.is_empty() {
        return Ok(());
    }

    let mut rows = vec![output::row(&["name", "role", "pending", "groups", "topics"])];
    for agent in agents {
        rows.push(vec![
            agent.name,
            agent.role.unwrap_or_default(),
            agent.pending.to_string(),
            agent.groups.join(","),
            agent.topics.join(","),
        ]);
    }
    output::data(&output::table(rows))
}

/// Takes the agent out of `groups`. With no groups, removes it from the bus.
async fn remove(bus: &Bus, name: &str, groups: &[String]) -> Result<()> {
    let agent = bus.agent(name).await?;
    if !groups.is_empty() {
        for group in groups {
            agent.leave(group).await?;
        }
        return Ok(());
    }

    let unacknowledged = bus.remove_agent(name).await?;
    if unacknowledged > 0 {
        let messages = counted(unacknowledged, "unacknowledged message");
        output::note(&format!("It left {messages}, which `tersely dead` lists."));
    }
    Ok(())
}
