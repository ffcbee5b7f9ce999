//! Builds responses: JSON, files and server-sent events.

use std::convert::Infallible;

use axum::body::Body;
use axum::http::{HeaderValue, header};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use tokio::sync::mpsc;

pub(crate) fn with_media_type(media_type: &'static str, body: impl Into<Body>) -> Response {
    ([(header::CONTENT_TYPE, HeaderValue::from_static(media_type))], body.into()).into_response()
}

pub(crate) fn json_response(value: &impl Serialize) -> Response {
    with_media_type("application/json", to_json(value) + "\n")
}

pub(crate) fn json_event(data: &impl Serialize) -> Event {
    Event::default().data(to_json(data))
}

/// A response that sends each event that it is given, and a comment in each pause of 15 seconds.
pub(crate) fn event_stream() -> (mpsc::Sender<Event>, Response) {
    let (sender, mut receiver) = mpsc::channel(1);
    let events = futures_util::stream::poll_fn(move |context| {
        receiver.poll_recv(context).map(|event| event.map(Ok::<_, Infallible>))
    });

    // Without this header, nginx holds events back.
    let headers = [("x-accel-buffering", "no")];
    let response = (headers, Sse::new(events).keep_alive(KeepAlive::new())).into_response();
    (sender, response)
}

fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the maps in a response have only strings as keys")
}
