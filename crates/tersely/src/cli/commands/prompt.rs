//! `tersely prompt`

use crate::cli::failure::{Failure, Result};
use crate::cli::options::{
    CodebookOption, DomainOption, ExtensionOption, Language, TokenizerOption, VocabularyOption,
    count_tokens,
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
    check_flags(&args)?;

    let mut sections = Vec::new();
    if let Some(language) = args.language {
        sections.push(language_prompt(&args, language)?);
    }
    if let Some(codebook) = args.codebook.load()? {
        sections.push(codebook.prompt());
    }
    let prompt = sections.join("\n\n");
    let tokens = count_tokens(&args.tokenizer.load()?, &prompt)?;

    output::data(&prompt)?;
    output::note(&format!("{tokens} tokens ({})", args.tokenizer.name()));
    Ok(())
}

fn check_flags(args: &Args) -> Result<()> {
    if args.extensions.is_given() && args.language != Some(Language::Ail) {
        return Err(Failure::usage("--ext is for `prompt ail`"));
    }
    if !args.domains.names().is_empty() && args.language != Some(Language::A2al) {
        return Err(Failure::usage("--domain is for `prompt a2al`"));
    }
    Ok(())
}

fn language_prompt(args: &Args, language: Language) -> Result<String> {
    match language {
        Language::Ail => Ok(tersely::ail::prompt(&args.extensions.load()?)),
        Language::A2al => {
            let vocabulary = args.vocabulary.load()?;
            tersely::a2al::prompt(&vocabulary, &args.domains.names()).map_err(Failure::from_flag)
        }
        Language::Acl => Ok(current_runner().prompt()?),
    }
}
