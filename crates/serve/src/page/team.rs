//! The team as the page shows it, and the two things that a person can do there.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::Uri;
use axum::response::Response;
use serde_json::json;
use tersely_bus::NoteDraft;
use tersely_bus::internal::{AgentJson, ReservationJson, TaskJson};
use tersely_message::internal::as_body;

use super::log::required_id;
use crate::Shared;
use crate::access::Watcher;
use crate::refusal::{Refusal, Result};
use crate::response::json_response;

/// How many unanswered tasks are shown, and how many that have ended.
const MAX_TASKS: usize = 200;
const MAX_ENDED_TASKS: usize = 20;

pub(super) async fn overview(State(shared): State<Arc<Shared>>, _: Watcher) -> Result<Response> {
    let bus = &shared.options.bus;
    let agents = bus.agents().await?.into_iter().map(AgentJson::from);
    let reservations = bus.reservations().await?.into_iter().map(ReservationJson::from);
    let tasks = shared.index.tasks(MAX_TASKS, MAX_ENDED_TASKS).await?;

    let threads = shared.index.known().await;
    let mut task_rows = Vec::new();
    for task in &tasks {
        let mut row = json!(TaskJson::from(task));
        row["thread"] =
            json!(threads.place_of(task.letter.id()).map(|place| place.thread.to_string()));
        task_rows.push(row);
    }
    Ok(json_response(&json!({
        "agents": Vec::from_iter(agents),
        "tasks": task_rows,
        "reservations": Vec::from_iter(reservations),
    })))
}

pub(super) async fn answer(
    State(shared): State<Arc<Shared>>,
    watcher: Watcher,
    uri: Uri,
    body: Body,
) -> Result<Response> {
    watcher.must_write()?;
    let question = required_id(&uri)?;
    let text = as_body(&shared.read_body(body).await?);
    if text.trim().is_empty() {
        return Err(Refusal::invalid("the answer is empty"));
    }

    let receipt = shared.options.bus.tell(NoteDraft::new(text), Some(question)).await?;
    Ok(json_response(&json!({"id": receipt.id.to_string()})))
}

pub(super) async fn replay(
    State(shared): State<Arc<Shared>>,
    watcher: Watcher,
    uri: Uri,
) -> Result<Response> {
    watcher.must_write()?;
    shared.options.bus.replay(required_id(&uri)?).await?;
    shared.page.dead_letters.expire();
    Ok(json_response(&json!({"status": "ok"})))
}
