//! `tersely shrink`

use std::io::IsTerminal;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;
use tersely::Tokenizer;
use tersely_llm::shrink::shrink_and_tell;
use tersely_savings::ledger::Entry;

use crate::cli::failure::Result;
use crate::cli::input::Input;
use crate::cli::output;
use crate::cli::savings::Shrinking;

/// Pack the JSON tool results of a request to a model, and leave every other byte
///
/// It takes a Chat Completions, Responses or Anthropic Messages request. A later result builds on
/// earlier ones and never changes them, so a prompt cache holds. Files, errors and other text stay.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely shrink --stats request.json
  tersely shrink --skip 'get_config*' --encoder 1 < request.json
  tersely shrink request.json | tersely shrink --restore")]
pub(crate) struct Args {
    /// The request's body; stdin when it is `-` or absent
    #[arg(value_name = "REQUEST")]
    file: Option<PathBuf>,

    /// Turn packed results into JSON again
    #[arg(long, conflicts_with = "stats")]
    restore: bool,

    #[command(flatten)]
    shrinking: Shrinking,

    /// Report the tokens before and after, on stderr
    #[arg(long)]
    stats: bool,

    /// Write the report of --stats as JSON
    #[arg(long, requires = "stats")]
    json: bool,
}

#[derive(Serialize)]
struct Stats {
    tokenizer: String,
    results: usize,
    #[serde(rename = "results_packed")]
    packed: usize,
    /// The tokens of all tool results, also of those that stay.
    before: usize,
    minified: usize,
    after: usize,
    /// Those of all text in the request.
    request_before: usize,
    request_after: usize,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let ((shrinker, tokenizer), input) =
        (args.shrinking.load()?, Input::read(args.file.as_deref())?);
    if args.restore {
        return output::exactly(&input.apply(|request| shrinker.restore(request))?);
    }
    let (shrunk, entries) = input.apply(|request| shrink_and_tell(&shrinker, request))?;
    output::exactly(&shrunk)?;
    // The request keeps every byte, so what follows it on a terminal needs a line break of its own.
    if !shrunk.ends_with('\n') && std::io::stdout().is_terminal() && std::io::stderr().is_terminal()
    {
        output::note("");
    }
    let was_shrunk = entries
        .iter()
        .flat_map(|entry| &entry.before)
        .any(|text| text.starts_with("# packed result "));
    if let Some(Err(error)) = was_shrunk.then(|| shrinker.restore(&input.text)) {
        output::note(&format!(
            "warning: a model can't read all of this: {}, {error}",
            input.name()
        ));
    }
    if args.stats {
        let stats = Stats::of(&input.text, &entries, &tokenizer);
        output::note(&if args.json { output::to_json(&stats)? } else { stats.described() });
    }
    Ok(())
}

/// What a model reads of a request, roughly: its texts, and the tools' definitions as JSON.
fn tokens_read(value: &Value, count: &impl Fn(&str) -> usize) -> usize {
    let member = |(key, value): (&String, &Value)| match key.as_str() {
        "tools" | "functions" => count(&value.to_string()),
        _ => tokens_read(value, count),
    };
    match value {
        Value::String(text) => count(text),
        Value::Array(items) => items.iter().map(|item| tokens_read(item, count)).sum(),
        Value::Object(members) => members.iter().map(member).sum(),
        _ => 0,
    }
}

impl Stats {
    fn of(request: &str, entries: &[Entry], tokenizer: &Tokenizer) -> Self {
        let count = |text: &str| tokenizer.count(text).unwrap_or(text.len());
        let originals = || entries.iter().flat_map(|entry| &entry.before);
        let before: usize = originals().map(|text| count(text)).sum();
        let after = entries
            .iter()
            .flat_map(|entry| entry.after.as_ref().unwrap_or(&entry.before))
            .map(|text| count(text))
            .sum();
        let request_before = serde_json::from_str(request)
            .map_or_else(|_| count(request), |request| tokens_read(&request, &count))
            .max(before);
        Self {
            tokenizer: tokenizer.to_string(),
            results: entries.len(),
            packed: entries.iter().filter(|entry| entry.after.is_some()).count(),
            before,
            minified: originals()
                .map(|text| count(tersely::minify(text).as_deref().unwrap_or(text)))
                .sum(),
            after,
            request_before,
            request_after: request_before - before + after,
        }
    }

    fn described(&self) -> String {
        let Self {
            tokenizer,
            results,
            packed,
            before,
            minified,
            after,
            request_before,
            request_after,
        } = self;
        let saved = |before: usize, after: usize| {
            100.0 * (before as f64 - after as f64) / before.max(1) as f64
        };
        format!(
            "{packed} of {} packed\ntool results   {before} to {after} tokens ({tokenizer}): saves {:.0}%, and {:.0}% of minified JSON\nwhole request  about {request_before} to {request_after} tokens: saves {:.0}%",
            output::counted(*results, "result"),
            saved(*before, *after),
            saved(*minified, *after),
            saved(*request_before, *request_after),
        )
    }
}
