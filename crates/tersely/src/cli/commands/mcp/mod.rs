//! `tersely mcp`

mod wrap;

use std::path::{Path, PathBuf};
use std::time::Duration;

use tersely::acl::Runner;
use tersely::bus::{Attendance, Seat};
use tersely_agents::bus_steps::BusTeam;
use tersely_agents::mcp_server::{Options, serve};
use tersely_rewrite::Selection;
use tersely_rewrite::paging::SMALLEST_BUDGET;
use tokio::runtime::Handle;
use tracing::debug;

use super::agent::profile;
use crate::cli::connect::BusOption;
use crate::cli::failure::{Failure, Result};
use crate::cli::logging;
use crate::cli::options::{AgentOption, VocabularyOption};
use crate::cli::rewrite_options::McpOptions;
use crate::cli::runtime::{self, runtime};
use crate::cli::workflow_options::session_from_env;

/// How long mail stays held if the host kills this process.
const LEASE: Duration = Duration::from_secs(2);
/// How long a workflow waits for an agent on the bus.
const TASK_TIMEOUT: Duration = Duration::from_secs(30 * 60);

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

    /// Let the agent's workflows run any command with `exec`. By default they run only the project's methods
    #[arg(long)]
    allow_exec: bool,

    /// Let the agent read JSON files in this folder as well as in the project. May be repeated
    #[arg(long, value_name = "DIR")]
    allow_read: Vec<PathBuf>,

    /// Page a result that has more tokens than this
    #[arg(long, value_name = "TOKENS", value_parser = budget, default_value = "8000")]
    budget: usize,

    /// Work in this folder, and not in the current one
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,

    #[command(flatten)]
    rewriting: McpOptions,

    #[command(flatten)]
    vocabulary: VocabularyOption,

    #[command(flatten)]
    bus: BusOption,
}

#[derive(clap::Subcommand)]
enum Command {
    Wrap(wrap::Args),
}

/// Reads `--budget`. clap shows the error.
fn budget(text: &str) -> std::result::Result<usize, String> {
    match text.parse() {
        Ok(tokens) if tokens >= SMALLEST_BUDGET => Ok(tokens),
        _ => Err(format!("give a number of tokens, at least {SMALLEST_BUDGET}")),
    }
}

pub(crate) fn run(args: Args) -> Result<()> {
    if let Some(Command::Wrap(wrap)) = args.command {
        return wrap::run(wrap);
    }
    if let Some(project) = &args.project {
        enter(project)?;
    }

    let runtime = runtime()?;
    let interrupt = runtime::interrupt()?;
    let result = runtime.block_on(async {
        let (options, attendance) = server_options(args).await?;
        serve(options, attendance, interrupt).await.map_err(Failure::new)
    });

    // Dropping the runtime would wait for the thread that reads stdin.
    runtime.shutdown_background();
    result
}

fn enter(project: &Path) -> Result<()> {
    // A host with no folder open passes its variable unexpanded, as in `${workspaceFolder}`.
    if project.to_string_lossy().starts_with("${") {
        debug!("--project is an unexpanded variable, so the current folder is used");
        return Ok(());
    }

    std::env::set_current_dir(project)
        .map_err(|error| Failure::new(format!("can't enter {}: {error}", project.display())))?;
    logging::log_project_root();
    Ok(())
}

async fn server_options(args: Args) -> Result<(Options, Attendance)> {
    let rewriter = args.rewriting.rewriter(Selection::default())?;
    let vocabulary = args.vocabulary.load()?;

    let bus = args.bus.create_with_lease(LEASE).await?;
    let name = args.agent.name_or(None);
    let seat = Seat::new(profile(name, args.role.as_deref(), &args.groups), ".");
    let attendance = bus.take_seat(seat.exclusive(args.agent.is_shared())).await?;

    let team = BusTeam::new(Handle::current(), bus.clone(), TASK_TIMEOUT);

    let options = Options {
        agent: bus.agent(attendance.name()).await?,
        bus,
        runner: Runner::new(".").allow_exec(args.allow_exec).team(team),
        session: session_from_env(),
        vocabulary,
        rewriter,
        budget: args.budget,
        readable: args.allow_read,
        ledger: args.rewriting.ledger(),
    };
    Ok((options, attendance))
}
