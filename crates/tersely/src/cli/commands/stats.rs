//! `tersely stats`

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::Serialize;
use tersely_stats::{Account, Counts, Key, Outcome, Store, Usage};

use crate::cli::connect::duration;
use crate::cli::failure::{Failure, Result};
use crate::cli::output;
use crate::cli::savings::LedgerOption;

/// Why a result passed through, or what else it cost.
const EXPLAINED: &[(Outcome, &str)] = &[
    (Outcome::Packed, "packed"),
    (Outcome::Paged, "paged: its first page"),
    (Outcome::More, "paged: a later page"),
    (Outcome::Overhead, "the paging tool's definition"),
    (Outcome::NotJson, "passed: text with nothing to save"),
    (Outcome::NotSmaller, "passed: packing saves nothing"),
    (Outcome::File, "passed: the text of a file"),
    (Outcome::Skipped, "passed: --only or --skip"),
    (Outcome::Error, "passed: an error"),
    (Outcome::NoText, "passed: no text"),
    (Outcome::Program, "passed: for a program"),
];

/// Show the tokens of tool results before and after, by server, tool and day, and what providers reported
///
/// `after` includes legends, notices and later pages, so a saving can be negative. The ledger holds
/// names and counts, and no content.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely stats
  tersely stats --by tool --since 7d
  tersely stats --json | jq .total")]
pub(crate) struct Args {
    /// Show these tables alone
    #[arg(long, value_enum, value_delimiter = ',', default_value = "server,tool,day,outcome")]
    by: Vec<Aspect>,

    /// Begin with this day in UTC, like 2026-05-13, or so long ago, like 7d
    #[arg(long, value_name = "DAY|AGE", value_parser = day)]
    since: Option<String>,

    /// Write the total and every row as JSON
    #[arg(long, conflicts_with = "by")]
    json: bool,

    #[command(flatten)]
    ledger: LedgerOption,
}

#[derive(Clone, Copy, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Aspect {
    Server,
    Tool,
    Day,
    Outcome,
}

#[derive(Serialize)]
struct Report<'r> {
    total: Counts,
    rows: Vec<Row<'r, Key, Counts>>,
    usage: Vec<Row<'r, Account, Usage>>,
}

#[derive(Serialize)]
struct Row<'r, K, C> {
    #[serde(flatten)]
    key: &'r K,
    #[serde(flatten)]
    counts: &'r C,
}

fn flat<K, C>(rows: &[(K, C)]) -> Vec<Row<'_, K, C>> {
    rows.iter().map(|(key, counts)| Row { key, counts }).collect()
}

fn day(text: &str) -> std::result::Result<String, &'static str> {
    let ago = |age: Duration| {
        jiff::Timestamp::now().checked_sub(age).unwrap_or_default().strftime("%F").to_string()
    };
    let age = duration(text).ok().filter(|_| text.ends_with(char::is_alphabetic));
    let day = age.map(ago).or_else(|| Some(text.parse::<jiff::civil::Date>().ok()?.to_string()));
    day.ok_or("write a day like 2026-05-13, or an age like 7d")
}

pub(crate) fn run(args: Args) -> Result<()> {
    let (path, since) = (args.ledger.path(), args.since.as_deref().unwrap_or_default());
    let read = |ledger: Store| Ok((ledger.rows(since)?, ledger.usage(since)?));
    let (rows, usage) = match path.try_exists().unwrap_or(true) {
        true => Store::open(&path).and_then(read).map_err(Failure::new)?,
        false => Default::default(),
    };
    let mut total = Counts::default();
    rows.iter().for_each(|(_, counts)| total += *counts);
    if args.json {
        return output::json(&Report { total, rows: flat(&rows), usage: flat(&usage) });
    }
    let parts = [
        (!rows.is_empty()).then(|| savings(&rows, &total, &args.by)),
        (!usage.is_empty()).then(|| reported(&usage)),
    ];
    if parts.iter().all(Option::is_none) {
        let when = if since.is_empty() { "yet".into() } else { format!("since {since}") };
        output::note(&format!(
            "Nothing is recorded in {} {when}. `tersely mcp wrap` and `tersely gateway` record there.",
            path.display()
        ));
        return Ok(());
    }
    output::data(&parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n"))
}

fn savings(rows: &[(Key, Counts)], total: &Counts, aspects: &[Aspect]) -> String {
    let mut lines = Vec::new();
    for aspect in aspects {
        let heading = [&output::name_of(aspect), "results", "before", "minified", "after", "saved"];
        lines.push(heading.map(String::from).into());
        lines.extend(grouped(rows, *aspect).iter().map(|(name, counts)| cells(name, counts)));
        lines.push(vec![String::new(); heading.len()]);
    }
    lines.push(cells("total", total));
    let tokenizers: BTreeSet<_> = rows.iter().map(|(key, _)| key.tokenizer.as_str()).collect();
    format!(
        "{}\n\nTokens by {}; for Claude, whose tokenizer is not public, they are an estimate. Against minified JSON: {} saved.",
        output::table(right_aligned(lines)),
        Vec::from_iter(tokenizers).join(", "),
        saved(total.minified, total.after),
    )
}

fn reported(usage: &[(Account, Usage)]) -> String {
    let mut by_model = BTreeMap::<_, Usage>::new();
    for (Account { source, server, model, .. }, usage) in usage {
        *by_model.entry(format!("{source} {server} {model}")).or_default() += *usage;
    }
    let heading = [
        "reported by the provider",
        "requests",
        "input",
        "of it cached",
        "written to cache",
        "output",
    ];
    let line = |(name, Usage { requests, input, cached, cache_written, output })| {
        [name]
            .into_iter()
            .chain(
                [requests, input, cached, cache_written, output]
                    .map(|count: i64| count.to_string()),
            )
            .collect()
    };
    output::table(right_aligned(
        [heading.map(String::from).into()]
            .into_iter()
            .chain(by_model.into_iter().map(line))
            .collect(),
    ))
}

/// Days are in order, and the rest has the most tokens first.
fn grouped(rows: &[(Key, Counts)], aspect: Aspect) -> Vec<(String, Counts)> {
    let mut groups = BTreeMap::<String, Counts>::new();
    for (Key { day, server, tool, outcome, .. }, counts) in rows {
        let name = match aspect {
            Aspect::Server => server.clone(),
            Aspect::Tool => format!("{server} {tool}"),
            Aspect::Day => day.clone(),
            Aspect::Outcome => EXPLAINED
                .iter()
                .find(|(own, _)| own.name() == outcome)
                .map_or(outcome.clone(), |(_, words)| (*words).into()),
        };
        *groups.entry(name).or_default() += *counts;
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, counts)| {
        (aspect != Aspect::Day).then_some(std::cmp::Reverse(counts.before))
    });
    groups
}

fn cells(name: &str, Counts { results, before, minified, after }: &Counts) -> Vec<String> {
    let numbers = [results, before, minified, after].map(i64::to_string);
    [name.into()].into_iter().chain(numbers).chain([saved(*before, *after)]).collect()
}

fn saved(before: i64, after: i64) -> String {
    if before == 0 {
        "-".into()
    } else {
        format!("{:.1}%", 100.0 - 100.0 * after as f64 / before as f64)
    }
}

fn right_aligned(mut lines: Vec<Vec<String>>) -> Vec<Vec<String>> {
    for column in 1..lines[0].len() {
        let width = lines.iter().map(|cells| cells[column].len()).max().unwrap_or(0);
        lines.iter_mut().for_each(|cells| cells[column] = format!("{:>width$}", cells[column]));
    }
    lines
}
