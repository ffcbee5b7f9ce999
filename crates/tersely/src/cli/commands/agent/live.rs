//! `tersely agent run`

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tersely::bus::{Attendance, Seat};
use tersely::llm::Tools;
use tersely_agents::live::{Budget, Live, Servers, Spent};

use super::mcp_config::Launcher;
use crate::cli::connect::BusOption;
use crate::cli::failure::{Failure, Result};
use crate::cli::flag_values::positive;
use crate::cli::model_options::ModelOptions;
use crate::cli::options::{
    CodebookOption, Dialect, ExtensionOption, TokenizerOption, VocabularyOption,
};
use crate::cli::output::{self, counted};
use crate::cli::read_input::Input;
use crate::cli::runtime;

/// How long mail stays held if this process is killed.
const LEASE: Duration = Duration::from_secs(5);

/// Run a model as an agent that reads its mail and answers with function calls
///
/// NAME is added if it is new. A message is acknowledged once its answer is stored. The agent exits when a budget is
/// spent. Unanswered messages stay in its inbox.
#[derive(clap::Args)]
#[command(mut_arg("model", |model| model.required(true)))]
pub(super) struct Args {
    /// The agent
    name: String,

    /// A file with the agent's system prompt
    #[arg(long, value_name = "FILE")]
    prompt: Option<PathBuf>,

    /// Give the model the tools of the servers that this JSON file lists under `mcpServers`
    #[arg(long, value_name = "FILE")]
    mcp_config: Option<PathBuf>,

    /// Show the model this many tokens of the thread, in addition to its task and the new message. It can fetch the
    /// rest
    #[arg(long, value_name = "TOKENS", default_value = "8000")]
    history_tokens: usize,

    /// Let the model answer only in this dialect
    #[arg(long, value_enum)]
    dialect: Option<Dialect>,

    /// Exit after this many replies from the model
    #[arg(long, value_name = "N", default_value = "100", value_parser = clap::value_parser!(i64).range(1..))]
    max_turns: i64,

    /// Exit once the model has read and written this many tokens
    #[arg(long, value_name = "N", default_value = "1000000", value_parser = clap::value_parser!(i64).range(1..))]
    max_total_tokens: i64,

    /// Stop answering in a thread after sending this many messages to it
    #[arg(long, value_name = "N", default_value = "10", value_parser = positive)]
    max_replies: NonZeroUsize,

    #[command(flatten)]
    extensions: ExtensionOption,

    #[command(flatten)]
    codebook: CodebookOption,

    #[command(flatten)]
    vocabulary: VocabularyOption,

    #[command(flatten)]
    tokenizer: TokenizerOption,

    #[command(flatten)]
    model: ModelOptions,
}

pub(super) async fn run(args: Args, bus: &BusOption) -> Result<()> {
    let (live, attendance) = set_up(&args, bus).await?;
    let interrupt = runtime::interrupt()?;

    output::note(&format!("{} waits for mail.", args.name));
    let spent = live
        .run(interrupt)
        .await
        .map_err(|cause| Failure::new(cause).with_hint("the mail waits for the next run"))?;

    attendance.leave().await?;
    print_ending(&args, &spent);
    Ok(())
}

async fn set_up(args: &Args, bus: &BusOption) -> Result<(Live, Attendance)> {
    let tokenizer = args.tokenizer.load()?;
    let mut tools = Tools::new().extensions(args.extensions.load()?);
    let instructions = match &args.prompt {
        Some(file) => Some(Input::read(Some(file))?.text.replace("\r\n", "\n")),
        None => None,
    };
    let vocabulary = args.vocabulary.load()?;
    if let Some(codebook) = args.codebook.load()? {
        tools = tools.codebook(&codebook);
    }
    let model = args.model.connect("agent", &tokenizer, Arc::new(output::note))?;
    let launcher =
        Launcher { key_variable: args.model.key_variable(), ledger: args.model.ledger() };
    let servers = match &args.mcp_config {
        Some(file) => launcher.start(file)?,
        None => Servers::default(),
    };

    // The bus comes last, so that a mistake in a flag adds no agent.
    let bus = bus.create_with_lease(LEASE).await?;
    let attendance = bus.take_seat(Seat::new(args.name.as_str(), ".")).await?;
    let agent = bus.agent(&args.name).await?;

    let dialect = args.dialect.map(tersely::Dialect::from);
    let budget = Budget {
        turns: args.max_turns,
        tokens: args.max_total_tokens,
        replies: args.max_replies.get(),
    };
    let live = Live {
        bus,
        agent,
        model,
        instructions,
        vocabulary,
        tools,
        servers,
        history_tokens: args.history_tokens,
        dialect,
        budget,
        tokenizer,
    };
    Ok((live, attendance))
}

fn print_ending(args: &Args, spent: &Spent) {
    let reason = if spent.turns >= args.max_turns {
        ": --max-turns is spent"
    } else if spent.tokens >= args.max_total_tokens {
        ": --max-total-tokens is spent"
    } else {
        ""
    };
    let turns = counted(spent.turns as usize, "turn");
    output::note(&format!("{} ends after {turns} and {} tokens{reason}.", args.name, spent.tokens));
}
