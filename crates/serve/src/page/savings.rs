//! The ledger, by day and source.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::response::Response;
use serde_json::json;
use tersely_stats::{Counts, Store};

use crate::Shared;
use crate::access::Watcher;
use crate::refusal::{Refusal, Result, json};
use crate::request::Params;

pub(super) async fn by_day(
    State(shared): State<Arc<Shared>>,
    _: Watcher,
    uri: Uri,
) -> Result<Response> {
    let days = Params::of(&uri, &["days"])?.count("days", 366)?.unwrap_or(30) as u32;
    let (now, day) = (jiff::Timestamp::now(), Duration::from_secs(86_400));
    let days: Vec<_> = (0..days)
        .rev()
        .map(|ago| now.checked_sub(day * ago).unwrap_or_default().strftime("%F").to_string())
        .collect();
    let (path, since) = (shared.options.ledger.clone(), days[0].clone());
    // Looking must not make a ledger.
    let reading = move || match path.exists() {
        true => Store::open(&path)
            .and_then(|ledger| ledger.rows(&since))
            .map_err(|cause| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "ledger", cause)),
        false => Ok(Vec::new()),
    };
    let mut sums = BTreeMap::<_, Counts>::new();
    for (key, counts) in shared.page.work(reading).await? {
        *sums.entry((key.day, key.source, key.server)).or_default() += counts;
    }
    let row = |((day, source, server), Counts { results, before, after, .. })| json!({"day": day, "source": source, "server": server, "results": results, "before": before, "after": after});
    Ok(json(&json!({"days": days, "rows": Vec::from_iter(sums.into_iter().map(row))})))
}
