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

use crate::access::Caller;
use crate::refusal::{Refusal, Result, json};
use crate::request::{Named, Params, typed_json};
use crate::{Shared, events};

const LONGEST_WAIT: Duration = Duration::from_secs(3600);
const LONGEST_LEASE: Duration = Duration::from_secs(24 * 3600);
const LEASE: Duration = Duration::from_secs(30);
const BATCH: usize = 100;
const LARGEST_BATCH: usize = 1000;
const MOST_IDS: usize = 10_000;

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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settled {
    ids: Vec<String>,
    cause: Option<String>,
}

impl From<&Delivery> for Item {
    fn from(delivery: &Delivery) -> Self {
        Self {
            received: delivery.into(),
            message: RawValue::from_string(delivery.message().to_json()).ok(),
        }
    }
}

pub(crate) async fn read(
    State(shared): State<Arc<Shared>>,
    caller: Caller,
    Named(name): Named,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Response> {
    caller.must_be(&name)?;
    let params = Params::of(&uri, &["wait", "max", "lease", "pack"])?;
    let (wait, lease) = (
        params.duration("wait", LONGEST_WAIT)?,
        params.duration("lease", LONGEST_LEASE)?.unwrap_or(LEASE),
    );
    let (most, mut inbox) =
        (params.count("max", LARGEST_BATCH)?.unwrap_or(BATCH), caller.agent.inbox());
    if params.flag("pack")? {
        inbox = inbox.packed(shared.options.tokenizer.clone());
    }
    let mut accepted =
        headers.get_all(header::ACCEPT).iter().filter_map(|types| types.to_str().ok());
    match accepted.any(|types| types.contains("text/event-stream")) {
        true => events::open(shared, caller, inbox, most, wait.unwrap_or(LONGEST_WAIT), lease),
        false => poll(&shared, &caller, inbox, most, wait.unwrap_or_default(), lease).await,
    }
}

/// If the client leaves, the inbox is dropped, and gives back what it has taken.
async fn poll(
    shared: &Shared,
    caller: &Caller,
    mut inbox: Inbox,
    most: usize,
    wait: Duration,
    lease: Duration,
) -> Result<Response> {
    let _waiting = caller.begin_waiting()?;
    let deliveries = tokio::select! {
        deliveries = inbox.recv_many(most, wait) => deliveries?,
        () = shared.stopping() => Vec::new(),
    };
    caller.confirm().await?;
    let batch =
        Batch { messages: deliveries.iter().map(Item::from).collect(), busy: inbox.is_busy() };
    if deliveries.is_empty() {
        inbox.close().await?;
    } else {
        inbox.close_holding(lease).await?;
    }
    Ok(json(&batch))
}

pub(crate) async fn ack(
    State(shared): State<Arc<Shared>>,
    caller: Caller,
    Named(name): Named,
    uri: Uri,
    body: Body,
) -> Result<Response> {
    let (ids, cause) = settled(&shared, &caller, &name, &uri, body).await?;
    if cause.is_some() {
        return Err(
            Refusal::invalid("an acknowledgment has no `cause`").with_hint("post it to …/fail")
        );
    }
    caller.agent.ack(&ids).await?;
    caller.seat.settled.notify_one();
    Ok(json(&json!({"status": "ok"})))
}

pub(crate) async fn fail(
    State(shared): State<Arc<Shared>>,
    caller: Caller,
    Named(name): Named,
    uri: Uri,
    body: Body,
) -> Result<Response> {
    let (ids, cause) = settled(&shared, &caller, &name, &uri, body).await?;
    caller.agent.fail(&ids, cause.as_deref().unwrap_or("no cause was given")).await?;
    caller.seat.settled.notify_one();
    Ok(json(&json!({"status": "ok"})))
}

async fn settled(
    shared: &Shared,
    caller: &Caller,
    name: &str,
    uri: &Uri,
    body: Body,
) -> Result<(Vec<MessageId>, Option<String>)> {
    caller.must_be(name)?;
    Params::of(uri, &[])?;
    let wrong = |cause| Refusal::invalid(cause).with_hint(r#"send {"ids":["kfx42"]}"#);
    let Settled { ids, cause } = typed_json(&shared.text_of(body).await?).map_err(wrong)?;
    if ids.len() > MOST_IDS {
        return Err(Refusal::invalid(format!("there are more ids than the limit of {MOST_IDS}")));
    }
    Ok((ids.iter().map(|id| id.parse()).collect::<std::result::Result<_, _>>()?, cause))
}
