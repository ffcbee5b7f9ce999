//! `tersely shrink`

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;
use tersely_rewrite::request::{self, Report};
use tersely_rewrite::{Kind, Reason, Rewriter};

use crate::cli::failure::Result;
use crate::cli::output::{self, counted};
use crate::cli::read_input::Input;
use crate::cli::savings::Shrinking;

/// Say the tool results of a request in fewer tokens, and leave every other byte
///
/// It takes a request to OpenAI's, Anthropic's, Gemini's or Bedrock's API. It packs the data in each
/// result, shortens logs and search hits, and points to lines that stand above. A later result never
/// changes an earlier one, so a prompt cache holds.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely shrink --stats request.json
  tersely shrink --skip 'get_config*' < request.json
  tersely shrink request.json | tersely shrink --restore")]
pub(crate) struct Args {
    /// The request's body; stdin when it is `-` or absent
    #[arg(value_name = "REQUEST")]
    file: Option<PathBuf>,

    /// Give the results their text back
    #[arg(long, conflicts_with = "stats")]
    restore: bool,

    #[command(flatten)]
    shrinking: Shrinking,

    /// Report the saving by kind of result, and why the rest stayed, on stderr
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
    /// The results that were rewritten.
    kinds: Vec<KindRow>,
    stayed: Vec<ReasonRow>,
}

#[derive(Serialize)]
struct KindRow {
    kind: &'static str,
    results: usize,
    before: usize,
    after: usize,
}

#[derive(Serialize)]
struct ReasonRow {
    reason: &'static str,
    #[serde(skip)]
    description: &'static str,
    results: usize,
    tokens: usize,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let rewriter = args.shrinking.load()?;
    let input = Input::read(args.file.as_deref())?;
    if args.restore {
        return output::exactly(&input.apply(|text| request::restore(&rewriter, text))?);
    }

    let shrunk = input.apply(|text| request::shrink(&rewriter, text))?;
    output::exactly(&shrunk.request)?;
    // The request keeps every byte, so what follows it on a terminal needs a line break of its own.
    let is_on_terminal = std::io::stdout().is_terminal() && std::io::stderr().is_terminal();
    if is_on_terminal && !shrunk.request.ends_with('\n') {
        output::note("");
    }

    if args.stats {
        let stats = Stats::of(&input.text, &shrunk.reports, &rewriter);
        output::note(&if args.json { output::to_json(&stats)? } else { stats.described() });
    }
    Ok(())
}

/// What a model reads of a request, roughly: its texts, and as JSON the tools' definitions and the results that are values.
fn tokens_read(value: &Value, rewriter: &Rewriter) -> usize {
    let member = |(key, value): (&String, &Value)| match key.as_str() {
        "tools" | "functions" | "toolConfig" | "json" | "response" => {
            rewriter.tokens(&[value.to_string()])
        }
        _ => tokens_read(value, rewriter),
    };
    match value {
        Value::String(text) => rewriter.tokens(&[text]),
        Value::Array(items) => items.iter().map(|item| tokens_read(item, rewriter)).sum(),
        Value::Object(members) => members.iter().map(member).sum(),
        _ => 0,
    }
}

impl Stats {
    fn of(request: &str, reports: &[Report], rewriter: &Rewriter) -> Self {
        let mut kinds: BTreeMap<Kind, KindRow> = BTreeMap::new();
        let mut stayed: BTreeMap<Reason, ReasonRow> = BTreeMap::new();
        let mut minified = 0;

        for Report { before: texts, rewritten, .. } in reports {
            let before = rewriter.tokens(texts);
            for text in texts {
                let json = tersely::minify(text).ok().filter(|_| rewritten.kind != Kind::File);
                minified += rewriter.tokens(&[json.as_deref().unwrap_or(text)]);
            }

            match &rewritten.text {
                Ok(text) => {
                    let kind = rewritten.kind.name();
                    let row = kinds.entry(rewritten.kind).or_insert(KindRow {
                        kind,
                        results: 0,
                        before: 0,
                        after: 0,
                    });
                    row.results += 1;
                    row.before += before;
                    row.after += rewriter.tokens(&[text]);
                }
                Err(reason) => {
                    let empty = ReasonRow {
                        reason: reason.name(),
                        description: reason.description(),
                        results: 0,
                        tokens: 0,
                    };
                    let row = stayed.entry(*reason).or_insert(empty);
                    row.results += 1;
                    row.tokens += before;
                }
            }
        }

        let unchanged: usize = stayed.values().map(|row| row.tokens).sum();
        let before = unchanged + kinds.values().map(|row| row.before).sum::<usize>();
        let after = unchanged + kinds.values().map(|row| row.after).sum::<usize>();
        let request_before = match serde_json::from_str(request) {
            Ok(request) => tokens_read(&request, rewriter).max(before),
            // It nests deeper than serde_json reads.
            Err(_) => rewriter.tokens(&[request]).max(before),
        };
        Self {
            tokenizer: rewriter.tokenizer.to_string(),
            results: reports.len(),
            packed: kinds.values().map(|row| row.results).sum(),
            before,
            minified,
            after,
            request_before,
            request_after: request_before - before + after,
            kinds: kinds.into_values().collect(),
            stayed: stayed.into_values().collect(),
        }
    }

    fn described(&self) -> String {
        let mut lines =
            vec![format!("{} of {} packed", self.packed, counted(self.results, "result"))];

        if !self.kinds.is_empty() {
            let mut rows =
                vec![["kind", "results", "before", "after", "saves"].map(String::from).to_vec()];
            for KindRow { kind, results, before, after } in &self.kinds {
                let figures = [results, before, after].map(usize::to_string);
                rows.push([&[(*kind).into()], &figures[..], &[saved(*before, *after)]].concat());
            }
            lines.push(output::table(rows));
        }
        for ReasonRow { description, results, tokens, .. } in &self.stayed {
            lines.push(format!(
                "stayed: {} of {tokens} tokens, {description}",
                counted(*results, "result")
            ));
        }

        let Self { tokenizer, before, after, request_before, request_after, .. } = self;
        lines.push(format!(
            "tool results   {before} to {after} tokens ({tokenizer}): saves {}",
            saved(*before, *after)
        ));
        lines.push(format!(
            "whole request  about {request_before} to {request_after} tokens: saves {}",
            saved(*request_before, *request_after)
        ));
        lines.join("\n")
    }
}

fn saved(before: usize, after: usize) -> String {
    format!("{:.0}%", 100.0 * (before as f64 - after as f64) / before.max(1) as f64)
}
