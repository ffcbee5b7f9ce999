//! A server that shrinks requests on their way to one upstream, and relays its replies as they come.

mod guard;
mod lanes;
mod meter;
mod upload;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::header::{self, HeaderMap, HeaderValue};
use axum::http::{Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use futures_util::{StreamExt, TryStreamExt};
use reqwest::{Client, Url};
use serde_json::json;
use tersely_rewrite::Rewriter;
use tersely_stats::{Entry, Recorder};
use tersely_system::http::{self, joined};
use tokio::net::TcpListener;

use guard::Guard;
use lanes::{Lanes, Place};
use meter::Meter;
use upload::Upload;

/// A model may think for long before its first byte.
const LONGEST_SILENCE: Duration = Duration::from_secs(3600);
/// How long open replies may go on once we are told to stop.
const GRACE: Duration = Duration::from_secs(10);
/// How the paths end whose requests hold tool results.
const SHRUNK: [&str; 10] = [
    ":generateContent",
    ":streamGenerateContent",
    ":countTokens",
    "/converse",
    "/converse-stream",
    "/chat/completions",
    "/responses",
    "/responses/input_tokens",
    "/messages",
    "/messages/count_tokens",
];
/// These are about one connection, and not about the message.
const OF_THE_HOP: [&str; 9] = [
    "connection",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
];

/// A gateway to one upstream.
pub struct Gateway {
    upstream: Url,
    client: Client,
    rewriter: Rewriter,
    recorder: Option<Recorder>,
    guard: Guard,
    lanes: Lanes,
}

/// Our own answer, in a form that the clients of both providers read.
struct Refusal(StatusCode, String);

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let error = json!({"type": "error", "error": {"type": "gateway_error", "message": format!("tersely gateway: {}", self.1)}});
        (self.0, [(header::CONTENT_TYPE, "application/json")], error.to_string()).into_response()
    }
}

impl Gateway {
    /// Sets one up.
    ///
    /// # Errors
    ///
    /// TLS can't be set up.
    pub fn new(
        upstream: Url,
        rewriter: Rewriter,
        recorder: Option<Recorder>,
    ) -> Result<Self, String> {
        let client = http::client_for(&upstream, LONGEST_SILENCE)
            .build()
            .map_err(|error| http::failure(&upstream, error))?;
        let guard = Guard { allowed_hosts: Vec::new(), is_on_loopback: true };
        Ok(Self { upstream, client, rewriter, recorder, guard, lanes: Lanes::new() })
    }

    /// Serves requests to these host names, and pages from them, as it does those of this machine.
    #[must_use]
    pub fn allow_hosts(mut self, names: Vec<String>) -> Self {
        self.guard.allowed_hosts = names;
        self
    }

    /// Serves until `stop` comes, and then while replies are open, for a short time.
    pub async fn serve(mut self, listener: TcpListener, stop: impl Future<Output = ()>) {
        self.guard.is_on_loopback =
            listener.local_addr().map_or(true, |address| address.ip().is_loopback());
        // Events must leave as they come.
        let listener = listener.tap_io(|connection| _ = connection.set_nodelay(true));
        let (stopping, stopped) = tokio::sync::oneshot::channel();
        let router = Router::new().fallback(forward).with_state(Arc::new(self));
        let serving =
            axum::serve(listener, router).with_graceful_shutdown(async { _ = stopped.await });
        let ending = async {
            stop.await;
            _ = stopping.send(());
            tokio::time::sleep(GRACE).await;
        };
        tokio::select! {
            _ = serving => {}
            () = ending => {}
        }
    }

    fn host(&self) -> String {
        self.upstream.host_str().unwrap_or_default().into()
    }

    /// Only the path and the query are the client's, so no request can lead elsewhere.
    fn url_for(&self, uri: &Uri) -> Result<Url, Refusal> {
        guard::check_path(uri.path())?;
        let mut url = joined(&self.upstream, uri.path());
        let queries: Vec<_> = [self.upstream.query(), uri.query()].into_iter().flatten().collect();
        url.set_query((!queries.is_empty()).then(|| queries.join("&")).as_deref());
        Ok(url)
    }

    /// Waits while the ledger's counts are behind, and so never on a thread that serves.
    fn record(
        self: &Arc<Self>,
        entries: Vec<Entry>,
        place: Option<Arc<Place>>,
    ) -> impl Future<Output = ()> + use<> {
        let gateway = self.clone();
        let recording = tokio::task::spawn_blocking(move || {
            if let Some(recorder) = &gateway.recorder {
                entries
                    .into_iter()
                    .for_each(|entry| recorder.record(Entry { server: gateway.host(), ..entry }));
            }
            drop(place);
        });
        async { _ = recording.await }
    }
}

async fn forward(
    State(gateway): State<Arc<Gateway>>,
    request: Request,
) -> Result<Response, Refusal> {
    let (request, body) = request.into_parts();
    gateway.guard.check(&request.headers)?;
    if request.method == Method::CONNECT
        || request
            .headers
            .get(header::UPGRADE)
            .is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket"))
    {
        return Err(Refusal(
            StatusCode::UPGRADE_REQUIRED,
            "it relays HTTP, and neither WebSockets nor tunnels".into(),
        ));
    }
    let (url, mut headers) = (gateway.url_for(&request.uri)?, end_to_end(request.headers));
    let path = request.uri.path().trim_end_matches('/');
    // Any change to a body would break a signature over it.
    let is_signed = headers
        .get(header::AUTHORIZATION)
        .is_some_and(|value| value.as_bytes().starts_with(b"AWS4-"));
    let is_shrunk = request.method == Method::POST
        && !is_signed
        && SHRUNK.iter().any(|end| path.ends_with(end));
    let Upload { body, entries, place } = if is_shrunk {
        upload::shrunk(&gateway, &mut headers, body).await?
    } else if body.is_end_stream() {
        Upload::default()
    } else {
        Upload { body: reqwest::Body::wrap_stream(body.into_data_stream()), ..Upload::default() }
    };
    // A count of tokens costs nothing, and so saves nothing.
    let is_billed = is_shrunk && !path.ends_with("_tokens") && !path.ends_with(":countTokens");
    if is_billed {
        ask_for_what_we_can_read(&mut headers);
    }
    let sent = gateway.client.request(request.method, url).headers(headers).body(body).send().await;
    let reply = sent.map_err(|error| {
        Refusal(StatusCode::BAD_GATEWAY, http::failure(&gateway.upstream, error).into())
    })?;
    let (status, headers) = (reply.status(), end_to_end(reply.headers().clone()));
    let mut meter =
        (is_billed && status.is_success()).then(|| Meter::new(gateway.clone(), &headers));
    let recording =
        (meter.is_some() && gateway.recorder.is_some()).then(|| gateway.record(entries, place));
    // A broken reply breaks the client's connection too, or it would pass for a whole one.
    let bytes = reply.bytes_stream().map_err(reqwest::Error::without_url);
    let bytes = bytes.inspect_ok(move |chunk| meter.iter_mut().for_each(|meter| meter.feed(chunk)));
    let end = futures_util::stream::iter(recording)
        .filter_map(|recording| async { (recording.await, None).1 });
    Ok((status, headers, Body::from_stream(bytes.chain(end))).into_response())
}

fn end_to_end(mut headers: HeaderMap) -> HeaderMap {
    let listed = headers.get_all(header::CONNECTION).iter().filter_map(|names| names.to_str().ok());
    let listed: Vec<_> =
        listed.flat_map(|names| names.split(',')).map(|name| name.trim().to_owned()).collect();
    listed.iter().map(String::as_str).chain(OF_THE_HOP).for_each(|name| _ = headers.remove(name));
    headers
}

/// A reply is relayed as it is, and we must read its usage on the way.
fn ask_for_what_we_can_read(headers: &mut HeaderMap) {
    if let Some(accepted) = headers.get_mut(header::ACCEPT_ENCODING) {
        let takes_gzip = accepted
            .to_str()
            .is_ok_and(|accepted| accepted.split(',').any(|name| name.trim() == "gzip"));
        *accepted = HeaderValue::from_static(if takes_gzip { "gzip" } else { "identity" });
    }
}
