//! An inbox as server-sent events.
//!
//! The stream holds what it has sent until that is acknowledged, so nothing comes twice on it unless it has failed.

use std::sync::Arc;
use std::time::Duration;

use axum::response::Response;
use axum::response::sse::Event;
use serde_json::json;
use tersely_bus::internal::still_held;
use tersely_bus::{Delivery, Inbox};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};
use tracing::{debug, warn};

use crate::Shared;
use crate::access::Caller;
use crate::inbox::{Item, Limits};
use crate::refusal::{Refusal, Result};
use crate::response::{event_stream, json_event};

/// How often a stream checks its token, and what was acknowledged elsewhere.
const RECHECK_INTERVAL: Duration = Duration::from_secs(2);

pub(crate) fn open(
    shared: Arc<Shared>,
    caller: Caller,
    mut inbox: Inbox,
    limits: Limits,
) -> Result<Response> {
    let wait_permit = caller.begin_waiting()?;
    let (events, response) = event_stream();

    // This ends any earlier stream, so that a client that has lost its connection doesn't wait behind it.
    caller.state.stream_opened.send_replace(());
    let mut stream_opened = caller.state.stream_opened.subscribe();

    tokio::spawn(async move {
        let last_event = tokio::select! {
            relayed = relay(&caller, &mut inbox, limits.max_messages, &events) => {
                relayed.err().map(error_event)
            }
            () = events.closed() => None,
            _ = stream_opened.changed() => Some(end_event("replaced")),
            () = sleep(limits.wait) => Some(end_event("time")),
            () = shared.stopping() => Some(end_event("stopping")),
        };

        if let Err(error) = inbox.close_holding(limits.lease).await {
            warn!(kind = ?error.kind(), "can't lease a stream's open mail, which may come again early");
        }
        drop(wait_permit);

        if let Some(event) = last_event {
            // This fails only if the client has left.
            _ = events.send(event).await;
        }
    });
    Ok(response)
}

fn end_event(reason: &'static str) -> Event {
    debug!(reason, "an inbox stream ends");
    json_event(&json!({"reason": reason})).event("end")
}

fn error_event(refusal: Refusal) -> Event {
    refusal.log();
    json_event(&json!({"error": refusal})).event("error")
}

/// Sends mail while fewer than `max_open` messages are unacknowledged. It returns `Ok` when the client has left.
async fn relay(
    caller: &Caller,
    inbox: &mut Inbox,
    max_open: usize,
    events: &mpsc::Sender<Event>,
) -> Result<()> {
    // Some clients show nothing of a response before its first byte.
    if events.send(Event::default().comment("open")).await.is_err() {
        return Ok(());
    }

    let mut open: Vec<Delivery> = Vec::new();
    loop {
        let room = max_open.saturating_sub(open.len());
        let deliveries = inbox.recv_many(room, RECHECK_INTERVAL).await?;
        caller.recheck_token().await?;

        if deliveries.is_empty() && !open.is_empty() {
            if room == 0 {
                // Mail that is settled through another process gives no signal, hence the timeout.
                _ = timeout(RECHECK_INTERVAL, caller.state.settled.notified()).await;
            }
            open = still_held(open).await?;
        }

        for delivery in deliveries {
            let event = json_event(&Item::from(&delivery)).id(delivery.id().to_string());
            if events.send(event).await.is_err() {
                return Ok(());
            }
            // A message that failed comes again, and must count only once.
            open.retain(|other| other.id() != delivery.id() || other.group() != delivery.group());
            open.push(delivery);
        }
    }
}
