//! `tersely prompt`

use crate::failure::{Failure, Result};
use crate::options::{Dialect, DomainOption, ExtensionOption, TokenizerOption, VocabularyOption};
use crate::output;

/// Print the system prompt that teaches a model a language, and its cost on stderr
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely prompt a2al --domain security azure
  tersely prompt ail --ext game.ail --tokenizer llama3")]
pub(crate) struct Args {
    /// The language to teach
    #[arg(value_enum)]
    language: Dialect,

    #[command(flatten)]
    extensions: ExtensionOption,

    #[command(flatten)]
    domains: DomainOption,

    #[command(flatten)]
    vocabulary: VocabularyOption,

    #[command(flatten)]
    tokenizer: TokenizerOption,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let prompt = match args.language {
        Dialect::Ail => tersely::ail::prompt(&args.extensions.load()?),
        Dialect::A2al => tersely::a2al::prompt(&args.vocabulary.load()?, &args.domains.names())
            .map_err(Failure::from_flag)?,
    };
    let tokens =
        args.tokenizer.load()?.count(&prompt).map_err(|error| Failure::new(error.message()))?;
    output::data(&prompt)?;
    output::note(&format!("{tokens} tokens ({})", args.tokenizer.name()));
    Ok(())
}
