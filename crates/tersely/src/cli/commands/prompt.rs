//! `tersely prompt`

use crate::cli::failure::{Failure, Result};
use crate::cli::options::{
    CodebookOption, DomainOption, ExtensionOption, Language, TokenizerOption, VocabularyOption,
};
use crate::cli::output;
use crate::cli::workflow_options::current_runner;

/// Print the system prompt that teaches a model a language or a codebook, and its cost on stderr
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely prompt --codebook orders.book
  tersely prompt a2al --domain security azure
  tersely prompt ail --ext game.ail --tokenizer llama3")]
pub(crate) struct Args {
    /// The language to teach
    #[arg(value_enum, required_unless_present = "codebook")]
    language: Option<Language>,

    #[command(flatten)]
    codebook: CodebookOption,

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
    let misplaced = [
        (
            args.extensions.is_given() && args.language != Some(Language::Ail),
            "--ext is for `prompt ail`",
        ),
        (
            !args.domains.names().is_empty() && args.language != Some(Language::A2al),
            "--domain is for `prompt a2al`",
        ),
    ];
    if let Some((_, mistake)) = misplaced.into_iter().find(|(is_misplaced, _)| *is_misplaced) {
        return Err(Failure::usage(mistake));
    }
    let language = match args.language {
        Some(Language::Ail) => Some(tersely::ail::prompt(&args.extensions.load()?)),
        Some(Language::A2al) => Some(
            tersely::a2al::prompt(&args.vocabulary.load()?, &args.domains.names())
                .map_err(Failure::from_flag)?,
        ),
        Some(Language::Acl) => Some(current_runner().prompt()?),
        None => None,
    };
    let codebook = args.codebook.load()?.map(|codebook| codebook.prompt());
    let prompt = language.into_iter().chain(codebook).collect::<Vec<_>>().join("\n\n");
    let tokens =
        args.tokenizer.load()?.count(&prompt).map_err(|error| Failure::new(error.message()))?;
    output::data(&prompt)?;
    output::note(&format!("{tokens} tokens ({})", args.tokenizer.name()));
    Ok(())
}
