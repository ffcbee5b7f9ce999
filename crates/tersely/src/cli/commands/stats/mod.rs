//! `tersely stats`

mod tables;

use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;
use tersely_stats::{Account, Bill, Statement, last_days};

use crate::cli::failure::{Failure, Result};
use crate::cli::flag_values::duration;
use crate::cli::ledger_options::LedgerOption;
use crate::cli::{output, settings};

const DAY_SECONDS: u64 = 24 * 3600;

/// Show what was saved, in tokens and in money, beside the bill that providers reported
///
/// `after` includes legends and notices, so a saving can be negative. The ledger holds names and
/// counts, and no content.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely stats
  tersely stats --by model --since 7d
  tersely stats --json | jq .total")]
pub(crate) struct Args {
    /// Show only these tables
    #[arg(long, value_enum, value_delimiter = ',', default_value = "server,tool,day,outcome")]
    by: Vec<Aspect>,

    /// Start at a UTC date like 2026-05-13, or give an age like 7d, which means today and the six days before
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
    Model,
    Team,
}

/// Reads a day or an age, and gives the day as the ledger spells it.
fn day(text: &str) -> std::result::Result<String, &'static str> {
    // An age needs its unit, as `duration` would take a bare number for seconds.
    if text.ends_with(char::is_alphabetic)
        && let Ok(age) = duration(text)
    {
        let days = age.as_secs() / DAY_SECONDS;
        if text.ends_with('d')
            && let Some(first) = last_days(days.try_into().unwrap_or(u32::MAX)).next()
        {
            return Ok(first);
        }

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
    let statement = Statement::read(&path, args.since.as_deref(), &settings::prices()?)
        .map_err(Failure::new)?;

    if args.json {
        return output::json(&Json::of(&statement));
    }
    if statement.is_empty() {
        explain_nothing_recorded(&path, args.since.as_deref());
        return Ok(());
    }
    output::data(&tables::describe(statement, &args.by))
}

fn explain_nothing_recorded(path: &Path, since: Option<&str>) {
    let when = match since {
        Some(day) => format!("since {day}"),
        None => "yet".into(),
    };
    output::note(&format!(
        "Nothing is recorded in {} {when}. `tersely launch`, `tersely gateway` and `tersely mcp wrap` record there.",
        path.display()
    ));
}

#[derive(Serialize)]
struct Json<'s> {
    /// What was saved. If all traffic was only measured, it is the same as `measured`.
    total: Total,
    measured: Option<Total>,
    #[serde(flatten)]
    statement: &'s Statement,
}

#[derive(Clone, Copy, Default, Serialize)]
struct Total {
    #[serde(flatten)]
    bill: Bill,
    saved_share: Option<f64>,
    is_measured: bool,
}

impl<'s> Json<'s> {
    fn of(statement: &'s Statement) -> Self {
        let bills = statement.group(Account::is_measured);
        let [real, measured] = [false, true].map(|is_measured| {
            let bill = *bills.get(&is_measured)?;
            Some(Total { bill, saved_share: bill.saved_share(), is_measured })
        });

        // An empty ledger has a total of nothing.
        Self { total: real.or(measured).unwrap_or_default(), measured, statement }
    }
}
