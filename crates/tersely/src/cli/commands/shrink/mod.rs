//! `tersely shrink`

mod stats;

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use tersely_rewrite::request;

use crate::cli::failure::Result;
use crate::cli::output;
use crate::cli::read_input::Input;
use crate::cli::rewrite_options::ShrinkOptions;
use stats::ShrinkStats;

/// Rewrite the tool results of a request in fewer tokens, and change nothing else
///
/// It takes a request to OpenAI's, Anthropic's, Gemini's or Bedrock's API. It packs the data in each result, shortens
/// logs and search hits, and replaces repeated lines with a pointer to the earlier ones. A later result never changes
/// an earlier one, so a prompt cache holds.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely shrink --stats request.json
  tersely shrink --skip 'get_config*' < request.json
  tersely shrink request.json | tersely shrink --restore")]
pub(crate) struct Args {
    /// The request's body. Reads stdin if this is `-` or missing
    #[arg(value_name = "REQUEST")]
    file: Option<PathBuf>,

    /// Undo shrinking, except for the layout of data, padding and colour. Give the same --only and --skip as before
    #[arg(long, conflicts_with = "stats")]
    restore: bool,

    #[command(flatten)]
    shrinking: ShrinkOptions,

    /// Report on stderr the saving for each kind of result, and why other results were left unchanged
    #[arg(long)]
    stats: bool,

    /// Write the report of --stats as JSON
    #[arg(long, requires = "stats")]
    json: bool,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let rewriter = args.shrinking.rewriter()?;
    let input = Input::read(args.file.as_deref())?;
    if args.restore {
        let restored = input.apply(|text| request::restore(&rewriter, text))?;
        return output::exactly(&restored);
    }

    let shrunk = input.apply(|text| request::shrink(&rewriter, text))?;
    print_request(&shrunk.request)?;

    if args.stats {
        let stats = ShrinkStats::new(&input.text, &shrunk.reports, &rewriter);
        let report = if args.json { output::to_json(&stats)? } else { stats.describe() };
        output::note(&report);
    }
    if args.stats && !args.json {
        let tools: Vec<_> = shrunk.reports.into_iter().filter_map(|report| report.tool).collect();
        for pattern in rewriter.selection.unmatched(&tools) {
            output::note(&format!("note: no tool in this request matches {pattern}"));
        }
    }
    Ok(())
}

fn print_request(request: &str) -> Result<()> {
    output::exactly(request)?;

    // The request keeps every byte, so what follows it on a terminal needs a line break of its own.
    let is_on_terminal = io::stdout().is_terminal() && io::stderr().is_terminal();
    if is_on_terminal && !request.ends_with('\n') {
        output::note("");
    }
    Ok(())
}
