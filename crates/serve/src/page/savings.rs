//! The tokens that were saved, by day and source.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::response::Response;
use serde_json::{Value, json};
use tersely_stats::{Counts, Store};

use crate::Shared;
use crate::access::Watcher;
use crate::refusal::{Refusal, Result};
use crate::request::Params;
use crate::response::json_response;

const DEFAULT_DAYS: usize = 30;
const MAX_DAYS: usize = 366;
const DAY: Duration = Duration::from_secs(24 * 3600);

pub(super) async fn by_day(
    State(shared): State<Arc<Shared>>,
    _: Watcher,
    uri: Uri,
) -> Result<Response> {
    let count = Params::parse(&uri, &["days"])?.count("days", MAX_DAYS)?.unwrap_or(DEFAULT_DAYS);
    let days = last_days(count as u32);

    let path = shared.options.ledger.clone();
    let first_day = days[0].clone();
    let rows = shared.page.run_blocking(move || read_rows(&path, &first_day)).await?;
    Ok(json_response(&json!({"days": days, "rows": rows})))
}

/// The dates in UTC up to today, oldest first.
fn last_days(count: u32) -> Vec<String> {
    let now = jiff::Timestamp::now();
    let mut days = Vec::new();
    for days_ago in (0..count).rev() {
        let time = now.checked_sub(DAY * days_ago).expect("a year ago is a valid time");
        days.push(time.strftime("%F").to_string());
    }
    days
}

/// A row for each day, source and server.
fn read_rows(path: &Path, first_day: &str) -> Result<Vec<Value>> {
    // Opening the store would create it, and only looking at the page shouldn't.
    if !path.exists() {
        return Ok(Vec::new());
    }
    let store = Store::open(path).map_err(store_failure)?;

    let mut sums: BTreeMap<_, Counts> = BTreeMap::new();
    for (key, counts) in store.rows(first_day).map_err(store_failure)? {
        *sums.entry((key.day, key.source, key.server)).or_default() += counts;
    }

    let mut rows = Vec::new();
    for ((day, source, server), counts) in sums {
        rows.push(json!({
            "day": day,
            "source": source,
            "server": server,
            "results": counts.results,
            "before": counts.before,
            "after": counts.after,
        }));
    }
    Ok(rows)
}

fn store_failure(cause: impl std::fmt::Display) -> Refusal {
    Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "ledger", cause.to_string())
}
