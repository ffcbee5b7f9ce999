//! The routes of agents, tasks and reservations.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::Uri;
use axum::response::Response;
use axum::routing::{get, post};
use serde::Deserialize;
use serde_json::json;
use tersely_bus::internal::{AgentJson, ReservationJson, TaskJson, check_in, is_party_to};
use tersely_bus::{Reservation, Reserve};

use crate::Shared;
use crate::access::Caller;
use crate::refusal::Result;
use crate::request::{AgentName, Params};
use crate::response::json_response;

/// How many unanswered tasks are listed, and how many that have ended.
const MAX_TASKS: usize = 10_000;
const MAX_ENDED_TASKS: usize = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CheckIn {
    worktree: Option<String>,
    doing: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Wanted {
    patterns: Vec<String>,
    seconds: Option<u32>,
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Released {
    #[serde(default)]
    patterns: Vec<String>,
}

pub(crate) fn routes() -> Router<Arc<Shared>> {
    Router::new()
        .route("/agents", get(agents))
        .route("/tasks", get(tasks))
        .route("/reservations", get(reservations))
        .route("/agents/{name}/presence", post(presence))
        .route("/agents/{name}/reserve", post(reserve))
        .route("/agents/{name}/release", post(release))
}

async fn agents(State(shared): State<Arc<Shared>>, _: Caller, uri: Uri) -> Result<Response> {
    Params::parse(&uri, &[])?;
    let agents = shared.options.bus.agents().await?.into_iter().map(AgentJson::from);
    Ok(json_response(&json!({"agents": Vec::from_iter(agents)})))
}

/// An agent's token doesn't read others' mail, so it sees only the tasks that it sent or may take.
async fn tasks(State(shared): State<Arc<Shared>>, caller: Caller, uri: Uri) -> Result<Response> {
    Params::parse(&uri, &[])?;
    let mut rows = Vec::new();
    for task in shared.index.tasks(MAX_TASKS, MAX_ENDED_TASKS).await?.iter().rev() {
        if is_party_to(&caller.agent, &task.letter).await? {
            rows.push(TaskJson::from(task));
        }
    }
    Ok(json_response(&json!({"tasks": rows})))
}

async fn reservations(State(shared): State<Arc<Shared>>, _: Caller, uri: Uri) -> Result<Response> {
    Params::parse(&uri, &[])?;
    Ok(reservations_response(shared.options.bus.reservations().await?))
}

async fn presence(
    State(shared): State<Arc<Shared>>,
    caller: Caller,
    AgentName(name): AgentName,
    uri: Uri,
    body: Body,
) -> Result<Response> {
    caller.must_be(&name)?;
    let CheckIn { worktree, doing } = shared.read_json(&uri, body, r#"{"doing":"T-7"}"#).await?;
    check_in(&caller.agent, worktree.as_deref(), doing.as_deref()).await?;
    Ok(json_response(&json!({"status": "ok"})))
}

async fn reserve(
    State(shared): State<Arc<Shared>>,
    caller: Caller,
    AgentName(name): AgentName,
    uri: Uri,
    body: Body,
) -> Result<Response> {
    caller.must_be(&name)?;
    let wanted: Wanted = shared.read_json(&uri, body, r#"{"patterns":["src/**"]}"#).await?;

    let mut request = Reserve::new(wanted.patterns);
    if let Some(seconds) = wanted.seconds {
        request = request.duration(Duration::from_secs(seconds.into()));
    }
    if let Some(reason) = &wanted.reason {
        request = request.reason(reason);
    }
    Ok(reservations_response(caller.agent.reserve(request).await?))
}

async fn release(
    State(shared): State<Arc<Shared>>,
    caller: Caller,
    AgentName(name): AgentName,
    uri: Uri,
    body: Body,
) -> Result<Response> {
    caller.must_be(&name)?;
    let Released { patterns } = shared.read_json(&uri, body, r#"{"patterns":["src/**"]}"#).await?;
    Ok(json_response(&json!({"released": caller.agent.release(&patterns).await?})))
}

fn reservations_response(reservations: Vec<Reservation>) -> Response {
    let rows = Vec::from_iter(reservations.into_iter().map(ReservationJson::from));
    json_response(&json!({"reservations": rows}))
}
