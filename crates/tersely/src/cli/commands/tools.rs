//! `tersely tools`

use tersely::llm::{Provider, Tools};

use crate::cli::failure::{Failure, Result};
use crate::cli::options::{CodebookOption, ExtensionOption};
use crate::cli::output;

/// Print tool definitions that let a model send commands and notes
///
/// They are valid in OpenAI's strict mode. `tersely::llm::Tools` turns a call of one into a checked message.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely tools --for openai
  tersely tools --for anthropic --ext game.ail --codebook orders.book")]
pub(crate) struct Args {
    /// The API that gets them
    #[arg(long = "for", visible_alias = "api", value_enum, value_name = "API")]
    api: Api,

    #[command(flatten)]
    extensions: ExtensionOption,

    #[command(flatten)]
    codebook: CodebookOption,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Api {
    /// Chat Completions
    Openai,
    /// OpenAI's Responses
    OpenaiResponses,
    /// Messages
    Anthropic,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let codebook = args.codebook.load()?;
    let mut tools = Tools::new().extensions(args.extensions.load()?);
    if let Some(codebook) = &codebook {
        tools = tools.codebook(codebook);
    }

    let provider = match args.api {
        Api::Openai => Provider::OpenAi,
        Api::OpenaiResponses => Provider::OpenAiResponses,
        Api::Anthropic => Provider::Anthropic,
    };
    let definitions = tools.definitions(provider).map_err(Failure::new)?;
    output::data(&definitions)
}
