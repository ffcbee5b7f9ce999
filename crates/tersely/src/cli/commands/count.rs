//! `tersely count`

use std::path::PathBuf;

use crate::cli::failure::Result;
use crate::cli::options::TokenizerOption;
use crate::cli::output;
use crate::cli::read_input::Input;

/// Count the tokens of a text, offline
///
/// Claude's tokenizer is not public, so for Claude any count here is an estimate.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely count prompt.md
  tersely pack issues.json | tersely count --tokenizer llama3
  tersely count --tokenizer models/qwen/tokenizer.json prompt.md")]
pub(crate) struct Args {
    /// Any text. Reads stdin if this is `-` or missing
    file: Option<PathBuf>,

    #[command(flatten)]
    tokenizer: TokenizerOption,

    /// Write the count and the tokenizer as JSON
    #[arg(long)]
    json: bool,
}

#[derive(serde::Serialize)]
struct Count {
    tokenizer: String,
    tokens: usize,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let tokenizer = args.tokenizer.load()?;
    let input = Input::read(args.file.as_deref())?;
    let tokens = input.apply(|text| tokenizer.count(text))?;

    if args.json {
        return output::json(&Count { tokenizer: args.tokenizer.name(), tokens });
    }
    output::data(&tokens.to_string())
}
