//! `tersely agent`

mod live;
mod mcp_config;
mod token;

use tersely::bus::internal::AgentJson;
use tersely::bus::{AgentInfo, Bus, Profile};

use crate::cli::connect::BusOption;
use crate::cli::failure::Result;
use crate::cli::output::{self, counted};
use crate::cli::show_team;

/// Add, list and remove agents, issue tokens, or run a model as an agent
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
    /// Add an agent, or change the role and add to the groups of an existing one
    Add {
        /// Letters, digits, `_`, `-` and `.`
        name: String,

        /// The role that its notes show, such as DEV in from=Byte(DEV)
        #[arg(long, value_name = "R")]
        role: Option<String>,

        /// Join a group. A message to '<G>' goes to one member of the group G. May be repeated
        #[arg(long = "group", value_name = "G", value_delimiter = ',')]
        groups: Vec<String>,

        /// Also deliver mail that is addressed to this name. May be repeated
        #[arg(long = "alias", value_name = "NAME", value_delimiter = ',')]
        aliases: Vec<String>,
    },
    Run(Box<live::Args>),
    Token(token::Args),
    /// List the agents, with their presence, worktree, current task and number of unacknowledged messages
    List {
        /// Write JSON Lines
        #[arg(long)]
        json: bool,
    },
    /// Remove an agent. Its unacknowledged mail becomes dead letters
    Remove {
        /// The agent
        name: String,

        /// Keep the agent, and remove it from this group. May be repeated
        #[arg(long = "group", value_name = "G", value_delimiter = ',')]
        groups: Vec<String>,
    },
}

pub(crate) async fn run(args: Args) -> Result<()> {
    match args.action {
        Action::Add { name, role, groups, aliases } => {
            let bus = args.bus.create().await?;
            let profile = profile(name, role.as_deref(), &groups);
            bus.add_agent(aliases.iter().fold(profile, Profile::alias)).await?;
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
    for agent in agents {
        output::json(&AgentJson::from(agent))?;
    }
    Ok(())
}

fn print_table(agents: Vec<AgentInfo>) -> Result<()> {
    if agents.is_empty() {
        return Ok(());
    }

    let mut rows = vec![output::row(&["name", "role", "pending", "groups", "topics"])];
    let has_presence = agents.iter().any(|agent| agent.presence.is_some());
    if has_presence {
        rows[0].extend(output::row(&["presence", "worktree", "on"]));
    }
    for agent in agents {
        let mut row = vec![
            agent.name,
            agent.role.unwrap_or_default(),
            agent.pending.to_string(),
            agent.groups.join(","),
            agent.topics.join(","),
        ];
        row.extend(agent.presence.iter().flat_map(show_team::presence_cells));
        rows.push(row);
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
