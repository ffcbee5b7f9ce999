//! `tersely agent run`

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tersely::llm::Tools;
use tersely_agents::live::{Budget, Live, Spent};

use crate::cli::connect::{self, BusOption};
use crate::cli::failure::{Failure, Result};
use crate::cli::model_options::ModelOptions;
use crate::cli::options::{
    CodebookOption, Dialect, ExtensionOption, TokenizerOption, VocabularyOption, positive,
};
use crate::cli::output;
use crate::cli::read_input::Input;

/// How long mail stays held if this process is killed.
const HOLD: Duration = Duration::from_secs(5);

/// Put a model on the bus, to read its mail and answer by function call
///
/// NAME is added if it is new. A message is acknowledged once its answer is stored. The agent ends
/// when a budget is spent, and what it hasn't answered waits.
#[derive(clap::Args)]
#[command(mut_arg("model", |model| model.required(true)))]
pub(super) struct Args {
    /// The agent
    name: String,

    /// Its instructions
    #[arg(long, value_name = "FILE")]
    prompt: Option<PathBuf>,

    /// Let it answer in this dialect alone
    #[arg(long, value_enum)]
    dialect: Option<Dialect>,

    /// End after this many replies of the model
    #[arg(long, value_name = "N", default_value = "100", value_parser = clap::value_parser!(i64).range(1..))]
    max_turns: i64,

    /// End once the model has read and written this many tokens
    #[arg(long, value_name = "N", default_value = "1000000", value_parser = clap::value_parser!(i64).range(1..))]
    max_total_tokens: i64,

    /// Answer no more in a thread where it has sent this many messages
    #[arg(long, value_name = "N", default_value = "10", value_parser = positive)]
    max_replies: std::num::NonZeroUsize,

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
    let (tokenizer, extensions, name) =
        (args.tokenizer.load()?, args.extensions.load()?, &args.name);
    let instructions = args.prompt.as_deref().map(|file| Input::read(Some(file))).transpose()?;
    let (instructions, vocabulary) =
        (instructions.map(|input| input.text.replace("\r\n", "\n")), args.vocabulary.load()?);
    let tools =
        args.codebook.load()?.iter().fold(Tools::new().extensions(extensions), Tools::codebook);
    let model = args.model.connect("agent", &tokenizer, Arc::new(output::note))?;
    let bus = bus.create_with(connect::options()?.lease(HOLD)).await?;
    let (agent, interrupt) = (bus.add_agent(name.as_str()).await?, connect::interrupt()?);
    let dialect = args.dialect.map(|dialect| {
        if dialect == Dialect::Ail { tersely::Dialect::Ail } else { tersely::Dialect::A2al }
    });
    let budget = Budget {
        turns: args.max_turns,
        tokens: args.max_total_tokens,
        replies: args.max_replies.get(),
    };
    output::note(&format!("{name} waits for mail."));
    let live =
        Live { bus, agent, model, instructions, vocabulary, tools, dialect, budget, tokenizer };
    let Spent { turns, tokens } = live
        .run(interrupt)
        .await
        .map_err(|cause| Failure::new(cause).with_hint("the mail waits for the next run"))?;
    let why = [
        (turns >= budget.turns, ": --max-turns is spent"),
        (tokens >= budget.tokens, ": --max-total-tokens is spent"),
    ];
    let why = why.iter().find(|(is_spent, _)| *is_spent).map_or("", |(_, why)| why);
    output::note(&format!(
        "{name} ends after {} and {tokens} tokens{why}.",
        output::counted(turns as usize, "turn")
    ));
    Ok(())
}
