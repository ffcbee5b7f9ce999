//! An agent's inbox: reading it, and acknowledging or failing its messages.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, Uri, header};
use axum::response::Response;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;
use tersely_bus::internal::Received;
use tersely_bus::{Delivery, Inbox, MessageId};
use tracing::{trace, warn};

use crate::access::Caller;
use crate::refusal::{Refusal, Result};
use crate::request::{AgentName, Params};
use crate::response::json_response;
use crate::{Shared, events};

const MAX_WAIT: Duration = Duration::from_secs(3600);
const MAX_LEASE: Duration = Duration::from_secs(24 * 3600);
const DEFAULT_LEASE: Duration = Duration::from_secs(30);
const DEFAULT_BATCH: usize = 100;
const MAX_BATCH: usize = 1000;
const MAX_IDS: usize = 10_000;

/// The limits of one read of an inbox.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    /// How long a poll waits for mail, or a stream stays open.
    pub(crate) wait: Duration,
    /// How long mail stays with the client after the request has ended.
    pub(crate) lease: Duration,
    /// How many messages a poll takes, or a stream leaves unacknowledged.
    pub(crate) max_messages: usize,
}

/// A delivery with its JSON form, whose numbers keep their spelling.
#[derive(Serialize)]
pub(crate) struct Item {
    #[serde(flatten)]
    received: Received,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<Box<RawValue>>,
}

#[derive(Serialize)]
struct Batch {
    messages: Vec<Item>,
    busy: bool,
}

/// The body of a request to acknowledge or fail messages.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settled {
    ids: Vec<String>,
    cause: Option<String>,
}

impl From<&Delivery> for Item {
    fn from(delivery: &Delivery) -> Self {
        let message = RawValue::from_string(delivery.message().to_json()).ok();
        if message.is_none() {
            warn!(id = %delivery.id(), "a message's JSON form can't be embedded, and is left out");
        }
        Self { received: delivery.into(), message }
    }
}

pub(crate) async fn read(
    State(shared): State<Arc<Shared>>,
    caller: Caller,
    AgentName(name): AgentName,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Response> {
    caller.must_be(&name)?;
    let is_stream = accepts_event_stream(&headers);
    let default_wait = if is_stream { MAX_WAIT } else { Duration::ZERO };

    let params = Params::parse(&uri, &["wait", "max", "lease", "pack"])?;
    let limits = Limits {
        wait: params.duration("wait", MAX_WAIT)?.unwrap_or(default_wait),
        lease: params.duration("lease", MAX_LEASE)?.unwrap_or(DEFAULT_LEASE),
        max_messages: params.count("max", MAX_BATCH)?.unwrap_or(DEFAULT_BATCH),
    };
    let mut inbox = caller.agent.inbox();
    if params.flag("pack")? {
        inbox = inbox.packed(shared.options.tokenizer.clone());
    }

    if is_stream {
        events::open(shared, caller, inbox, limits)
    } else {
        poll(&shared, &caller, inbox, limits).await
    }
}

fn accepts_event_stream(headers: &HeaderMap) -> bool {
    let mut values = headers.get_all(header::ACCEPT).iter();
    values.any(|value| value.to_str().is_ok_and(|types| types.contains("text/event-stream")))
}

/// If the client leaves, the inbox is dropped, and gives back what it has taken.
async fn poll(
    shared: &Shared,
    caller: &Caller,
    mut inbox: Inbox,
    limits: Limits,
) -> Result<Response> {
    let _wait_permit = caller.begin_waiting()?;
    let deliveries = tokio::select! {
        deliveries = inbox.recv_many(limits.max_messages, limits.wait) => deliveries?,
        () = shared.stopping() => Vec::new(),
    };
    caller.recheck_token().await?;

    let batch =
        Batch { messages: deliveries.iter().map(Item::from).collect(), busy: inbox.is_busy() };
    trace!(count = deliveries.len(), is_busy = batch.busy, "answering a poll");
    if deliveries.is_empty() {
        inbox.close().await?;
    } else {
        // The client acknowledges in a later request, so the mail must stay held until then.
        inbox.close_holding(limits.lease).await?;
    }
    Ok(json_response(&batch))
}

pub(crate) async fn ack(
    State(shared): State<Arc<Shared>>,
    caller: Caller,
    AgentName(name): AgentName,
    uri: Uri,
    body: Body,
) -> Result<Response> {
    caller.must_be(&name)?;
    let (ids, cause) = read_ids_and_cause(&shared, &uri, body).await?;
    if cause.is_some() {
        let message = "an acknowledgment has no `cause`";
        return Err(Refusal::invalid(message).with_hint("post it to …/fail"));
    }

    caller.agent.ack(&ids).await?;
    caller.state.settled.notify_one();
    Ok(json_response(&json!({"status": "ok"})))
}

pub(crate) async fn fail(
    State(shared): State<Arc<Shared>>,
    caller: Caller,
    AgentName(name): AgentName,
    uri: Uri,
    body: Body,
) -> Result<Response> {
    caller.must_be(&name)?;
    let (ids, cause) = read_ids_and_cause(&shared, &uri, body).await?;

    caller.agent.fail(&ids, cause.as_deref().unwrap_or("no cause was given")).await?;
    caller.state.settled.notify_one();
    Ok(json_response(&json!({"status": "ok"})))
}

async fn read_ids_and_cause(
    shared: &Shared,
    uri: &Uri,
    body: Body,
) -> Result<(Vec<MessageId>, Option<String>)> {
    let settled: Settled = shared.read_json(uri, body, r#"{"ids":["kfx42"]}"#).await?;
    if settled.ids.len() > MAX_IDS {
        return Err(Refusal::invalid(format!("there are more ids than the limit of {MAX_IDS}")));
    }

    let mut ids = Vec::with_capacity(settled.ids.len());
    for id in &settled.ids {
        ids.push(id.parse()?);
    }
    Ok((ids, settled.cause))
}
