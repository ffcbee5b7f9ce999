//! An inbox as server-sent events.
//!
//! The stream holds what it has sent until that is acknowledged, so nothing comes twice on it unless it has failed.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::json;
use tersely_bus::internal::still_held;
use tersely_bus::{Delivery, Inbox};
use tokio::sync::mpsc;

use crate::Shared;
use crate::access::Caller;
use crate::inbox::Item;
use crate::refusal::Result;

/// How often a stream looks for what was acknowledged elsewhere, and for its token.
const LOOK_AGAIN: Duration = Duration::from_secs(2);

/// A response that sends what a task gives it, and a comment in each pause of 15 seconds.
pub(crate) fn channel() -> (mpsc::Sender<Event>, Response) {
    let (sender, mut receiver) = mpsc::channel(1);
    let events = futures_util::stream::poll_fn(move |context| {
        receiver.poll_recv(context).map(|event| event.map(Ok::<_, Infallible>))
    });
    // Without this header, nginx holds events back.
    (
        sender,
        ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::new()))
            .into_response(),
    )
}

pub(crate) fn event(data: &impl Serialize) -> Event {
    Event::default().data(serde_json::to_string(data).unwrap_or_default())
}

pub(crate) fn open(
    shared: Arc<Shared>,
    caller: Caller,
    mut inbox: Inbox,
    most: usize,
    life: Duration,
    lease: Duration,
) -> Result<Response> {
    let (waiting, (events, response)) = (caller.begin_waiting()?, channel());
    // A client that has lost its connection must not wait behind its own old stream.
    caller.seat.streams.send_replace(());
    let mut streams = caller.seat.streams.subscribe();
    tokio::spawn(async move {
        let end = |reason: &str| event(&json!({"reason": reason})).event("end");
        let last = tokio::select! {
            relayed = relay(&caller, &mut inbox, most, &events) => relayed.err().map(|refusal| event(&json!({"error": refusal})).event("error")),
            () = events.closed() => None,
            _ = streams.changed() => Some(end("replaced")),
            () = tokio::time::sleep(life) => Some(end("time")),
            () = shared.stopping() => Some(end("stopping")),
        };
        _ = inbox.close_holding(lease).await;
        drop(waiting);
        if let Some(last) = last {
            _ = events.send(last).await;
        }
    });
    Ok(response)
}

/// Sends mail while fewer than `most` messages are open.
async fn relay(
    caller: &Caller,
    inbox: &mut Inbox,
    most: usize,
    events: &mpsc::Sender<Event>,
) -> Result<()> {
    let mut open = Vec::<Delivery>::new();
    // Some clients show nothing of a response before its first byte.
    _ = events.send(Event::default().comment("open")).await;
    loop {
        let deliveries = inbox.recv_many(most.saturating_sub(open.len()), LOOK_AGAIN).await?;
        caller.confirm().await?;
        if deliveries.is_empty() && !open.is_empty() {
            if open.len() >= most {
                _ = tokio::time::timeout(LOOK_AGAIN, caller.seat.settled.notified()).await;
            }
            open = still_held(open).await?;
        }
        for delivery in deliveries {
            let mail = event(&Item::from(&delivery)).id(delivery.id().to_string());
            if events.send(mail).await.is_err() {
                return Ok(());
            }
            open.retain(|earlier| {
                (earlier.id(), earlier.group()) != (delivery.id(), delivery.group())
            });
            open.push(delivery);
        }
    }
}
