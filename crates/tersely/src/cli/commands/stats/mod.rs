//! `tersely stats`

mod tables;

use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;
use tersely_stats::{Account, Counts, Key, Store, Usage};

use crate::cli::failure::{Failure, Result};
use crate::cli::flag_values::duration;
use crate::cli::ledger_options::LedgerOption;
use crate::cli::output;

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

/// Reads a day or an age, and gives the day as the ledger spells it.
fn day(text: &str) -> std::result::Result<String, &'static str> {
    // An age needs its unit, as `duration` would take a bare number for seconds.
    if text.ends_with(char::is_alphabetic)
        && let Ok(age) = duration(text)
    {
        // An age too great to subtract means all that was ever recorded.
        let start = Timestamp::now().checked_sub(age).unwrap_or(Timestamp::UNIX_EPOCH);
        return Ok(start.strftime("%F").to_string());
    }

    match text.parse::<jiff::civil::Date>() {
        Ok(date) => Ok(date.to_string()),
        Err(_) => Err("write a day like 2026-05-13, or an age like 7d"),
    }
}

pub(crate) fn run(args: Args) -> Result<()> {
    let path = args.ledger.path();
    let recorded = Recorded::read(&path, args.since.as_deref())?;

    if args.json {
        return output::json(&ReportJson::new(&recorded));
    }
    if recorded.rows.is_empty() && recorded.usage.is_empty() {
        explain_nothing_recorded(&path, args.since.as_deref());
        return Ok(());
    }
    output::data(&tables::describe(&recorded, &args.by))
}

fn explain_nothing_recorded(path: &Path, since: Option<&str>) {
    let when = match since {
        Some(day) => format!("since {day}"),
        None => "yet".into(),
    };
    output::note(&format!(
        "Nothing is recorded in {} {when}. `tersely mcp wrap` and `tersely gateway` record there.",
        path.display()
    ));
}

#[derive(Default)]
struct Recorded {
    /// The tokens of tool results, as we counted them.
    rows: Vec<(Key, Counts)>,
    /// What providers reported.
    usage: Vec<(Account, Usage)>,
}

impl Recorded {
    fn read(path: &Path, since: Option<&str>) -> Result<Self> {
        // Opening a store would create it. If its existence can't be checked, opening says why.
        if !path.try_exists().unwrap_or(true) {
            return Ok(Self::default());
        }

        // Days are compared as text, and the empty text comes before all of them.
        let since = since.unwrap_or("");
        let store = Store::open(path).map_err(Failure::new)?;
        let rows = store.rows(since).map_err(Failure::new)?;
        let usage = store.usage(since).map_err(Failure::new)?;
        Ok(Self { rows, usage })
    }

    fn total(&self) -> Counts {
        let mut total = Counts::default();
        for (_, counts) in &self.rows {
            total += *counts;
        }
        total
    }
}

#[derive(Serialize)]
struct ReportJson<'r> {
    total: Counts,
    rows: Vec<RowJson<'r, Key, Counts>>,
    usage: Vec<RowJson<'r, Account, Usage>>,
}

/// A key and its counts as one object.
#[derive(Serialize)]
struct RowJson<'r, K, C> {
    #[serde(flatten)]
    key: &'r K,
    #[serde(flatten)]
    counts: &'r C,
}

impl<'r> ReportJson<'r> {
    fn new(recorded: &'r Recorded) -> Self {
        Self {
            total: recorded.total(),
            rows: recorded.rows.iter().map(|(key, counts)| RowJson { key, counts }).collect(),
            usage: recorded.usage.iter().map(|(key, counts)| RowJson { key, counts }).collect(),
        }
    }
}
