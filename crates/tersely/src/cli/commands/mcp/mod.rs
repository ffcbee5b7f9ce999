//! `tersely mcp`

mod wrap;

use std::path::PathBuf;
use std::time::Duration;

use tersely::acl::Runner;
use tersely::bus::Profile;
use tersely_agents::mcp_server::{Options, serve};
use tersely_rewrite::paging::SMALLEST_BUDGET;

use crate::cli::connect::{self, BusOption, runtime};
use crate::cli::failure::{Failure, Result};
use crate::cli::options::{AgentOption, VocabularyOption};
use crate::cli::savings::Packing;
use crate::cli::workflow_options::named_session;

/// How long mail stays held if the host kills us.
const HOLD: Duration = Duration::from_secs(2);

/// Serve the bus, ACL and packed files to a coding agent over MCP, or wrap another server
///
/// It speaks MCP on stdio, and adds NAME to the bus if it is new. `tersely install` configures it.
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
#[command(after_help = "Examples:
  tersely mcp --as reviewer
  tersely mcp wrap -- npx -y @modelcontextprotocol/server-memory")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Option<Command>,

    #[command(flatten)]
    agent: AgentOption,

    /// The role that its notes state
    #[arg(long)]
    role: Option<String>,

    /// A group that it joins. May be repeated
    #[arg(long = "group", value_name = "GROUP")]
    groups: Vec<String>,

    /// Let its ACL run any command with `exec`, and not just the project's methods
    #[arg(long)]
    allow_exec: bool,

    /// Let it read JSON files in this folder too, beside the project's. May be repeated
    #[arg(long, value_name = "DIR")]
    allow_read: Vec<PathBuf>,

    /// Page a result that has more tokens than this
    #[arg(long, value_name = "TOKENS", value_parser = budget, default_value = "8000")]
    budget: usize,

    /// Work in this folder, and not in the current one
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,

    #[command(flatten)]
    packing: Packing,

    #[command(flatten)]
    vocabulary: VocabularyOption,

    #[command(flatten)]
    bus: BusOption,
}

#[derive(clap::Subcommand)]
enum Command {
    Wrap(wrap::Args),
}

fn budget(text: &str) -> std::result::Result<usize, String> {
    let tokens = text.parse().ok().filter(|tokens| *tokens >= SMALLEST_BUDGET);
    tokens.ok_or_else(|| format!("give a number of tokens, at least {SMALLEST_BUDGET}"))
}

pub(crate) fn run(mut args: Args) -> Result<()> {
    if let Some(Command::Wrap(args)) = args.command.take() {
        return wrap::run(args);
    }
    // A host with no folder open leaves its variable as it is.
    if let Some(project) =
        args.project.as_ref().filter(|path| !path.to_string_lossy().starts_with("${"))
    {
        std::env::set_current_dir(project)
            .map_err(|error| Failure::new(format!("can't enter {}: {error}", project.display())))?;
    }
    let (runtime, interrupt) = (runtime()?, connect::interrupt()?);
    let served = runtime
        .block_on(async { serve(options(args).await?, interrupt).await.map_err(Failure::new) });
    // It would wait for the thread that reads stdin.
    runtime.shutdown_background();
    served
}

async fn options(args: Args) -> Result<Options> {
    let rewriter = args.packing.rewriter(tersely_rewrite::Selection::default())?;
    let vocabulary = args.vocabulary.load()?;
    let profile = args.role.iter().fold(Profile::new(args.agent.name_or(None)), Profile::role);
    let bus = args.bus.create_with(connect::options()?.lease(HOLD)).await?;
    Ok(Options {
        agent: bus.add_agent(args.groups.iter().fold(profile, Profile::group)).await?,
        bus,
        runner: Runner::new(".").allow_exec(args.allow_exec),
        session: named_session(),
        vocabulary,
        rewriter,
        budget: args.budget,
        readable: args.allow_read,
        ledger: args.packing.ledger(),
    })
}
