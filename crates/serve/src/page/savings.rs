//! What was saved and spent, by day and source.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::response::Response;
use serde_json::{Value, json};
use tersely_stats::{Account, Statement, last_days};

use crate::access::Watcher;
use crate::refusal::{Refusal, Result};
use crate::request::Params;
use crate::response::json_response;
use crate::{Options, Shared};

const DEFAULT_DAYS: usize = 30;
const MAX_DAYS: usize = 366;

pub(super) async fn by_day(
    State(shared): State<Arc<Shared>>,
    _: Watcher,
    uri: Uri,
) -> Result<Response> {
    let count = Params::parse(&uri, &["days"])?.count("days", MAX_DAYS)?.unwrap_or(DEFAULT_DAYS);
    let days: Vec<_> = last_days(count as u32).collect();

    let server = shared.clone();
    let first_day = days.first().cloned();
    let rows =
        shared.page.run_blocking(move || read_rows(&server.options, first_day.as_deref())).await?;
    Ok(json_response(&json!({"days": days, "rows": rows})))
}

/// A row for each day, source, server and model.
fn read_rows(options: &Options, first_day: Option<&str>) -> Result<Vec<Value>> {
    let statement =
        Statement::read(&options.ledger, first_day, &options.prices).map_err(|error| {
            Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "ledger", error.to_string())
        })?;

    let mut rows = Vec::new();
    for (account, bill) in
        statement.group(|account| Account { team: String::new(), ..account.clone() })
    {
        rows.push(json!({
            "day": account.day,
            "source": account.source,
            "server": account.server,
            "model": account.model,
            "isMeasured": account.is_measured(),
            "results": bill.counts.results,
            "before": bill.counts.before,
            "after": bill.counts.after,
            "savedCost": bill.saved_cost,
            "fullCost": bill.full_cost,
        }));
    }
    Ok(rows)
}
