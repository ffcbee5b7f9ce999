//! `tersely prompt`

use crate::failure::{Failure, Result};
use crate::options::{Dialect, ExtensionOption, TokenizerOption};
use crate::output;

/// Print the system prompt that teaches a model a language, and its cost on stderr
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely prompt ail
  tersely prompt ail --ext game.ail --tokenizer llama3")]
pub(crate) struct Args {
    /// The language to teach
    #[arg(value_enum)]
    language: Dialect,

    #[command(flatten)]
    extensions: ExtensionOption,

    #[command(flatten)]
    tokenizer: TokenizerOption,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let Dialect::Ail = args.language;
    let prompt = tersely::ail::prompt(&args.extensions.load()?);
    let tokens =
        args.tokenizer.load()?.count(&prompt).map_err(|error| Failure::new(error.message()))?;
    output::data(&prompt)?;
    output::note(&format!("{tokens} tokens ({})", args.tokenizer.name()));
    Ok(())
}
