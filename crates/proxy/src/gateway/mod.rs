//! A server that shrinks requests on their way to one upstream, and relays its replies as they come.

mod guard;
mod lanes;
mod meter;
mod refusal;
mod upload;

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{self, HeaderMap, HeaderValue};
use axum::http::request::Parts;
use axum::http::{Method, Uri};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use futures_util::{StreamExt, TryStreamExt};
use reqwest::{Client, Url};
use tersely_rewrite::Rewriter;
use tersely_stats::{Entry, Recorder};
use tersely_system::http::{self, joined};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

use crate::{Error, log_failed_task};
use guard::Guard;
use lanes::{Lanes, Permit};
use meter::Meter;
use refusal::Refusal;
use upload::Upload;

/// A model may think for long before its first byte.
const READ_TIMEOUT: Duration = Duration::from_secs(3600);
/// How long open replies may go on once we are told to stop.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(10);
/// A request may hold tool results if its path ends with one of these.
const SHRINKABLE_PATHS: [&str; 10] = [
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
const HOP_BY_HOP_HEADERS: [&str; 9] = [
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
    ) -> Result<Self, Error> {
        let client = http::client_for(&upstream, READ_TIMEOUT)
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
        self.guard.is_on_loopback = match listener.local_addr() {
            Ok(address) => address.ip().is_loopback(),
            Err(error) => {
                tracing::warn!(%error, "the gateway's address is unknown, so it guards as on loopback");
                true
            }
        };

        let (stopping, stopped) = tokio::sync::oneshot::channel();
        let router = Router::new().fallback(forward).with_state(Arc::new(self));
        let serving = axum::serve(listener.tap_io(send_without_delay), router)
            // A dropped sender means the same as its signal.
            .with_graceful_shutdown(async { _ = stopped.await });
        let ending = async {
            stop.await;
            // The send fails only if the server has ended already.
            _ = stopping.send(());
            tokio::time::sleep(SHUTDOWN_GRACE).await;
        };

        tokio::select! {
            _ = serving => tracing::debug!("the gateway has stopped"),
            () = ending => tracing::warn!("the gateway has stopped with replies still open"),
        }
    }

    /// The upstream's name in the stats.
    fn host(&self) -> String {
        // A URL with no host can't be reached, so nothing is recorded under the empty name.
        self.upstream.host_str().unwrap_or_default().into()
    }

    /// Only the path and the query are the client's, so no request can lead elsewhere.
    fn url_for(&self, uri: &Uri) -> Result<Url, Refusal> {
        guard::check_path(uri.path())?;
        let mut url = joined(&self.upstream, uri.path());

        match (self.upstream.query(), uri.query()) {
            (Some(ours), Some(clients)) => url.set_query(Some(&format!("{ours}&{clients}"))),
            (ours, clients) => url.set_query(ours.or(clients)),
        }
        Ok(url)
    }

    /// Records on a blocking thread, because the recorder makes its caller wait when it is behind.
    fn record(
        self: &Arc<Self>,
        entries: Vec<Entry>,
        permit: Option<Arc<Permit>>,
    ) -> JoinHandle<()> {
        let gateway = self.clone();
        tokio::task::spawn_blocking(move || {
            if let Some(recorder) = &gateway.recorder {
                for entry in entries {
                    recorder.record(Entry { server: gateway.host(), ..entry });
                }
            }
            drop(permit);
        })
    }
}

/// Turns Nagle's algorithm off, so that each event of a stream leaves as it comes.
fn send_without_delay(connection: &mut TcpStream) {
    if let Err(error) = connection.set_nodelay(true) {
        tracing::debug!(%error, "can't set TCP_NODELAY");
    }
}

async fn forward(
    State(gateway): State<Arc<Gateway>>,
    request: Request,
) -> Result<Response, Refusal> {
    let (request, body) = request.into_parts();
    gateway.guard.check(&request.headers)?;
    if asks_for_upgrade(&request) {
        return Err(Refusal::Upgrade);
    }

    let url = gateway.url_for(&request.uri)?;
    let mut headers = without_hop_by_hop(request.headers);
    let path = request.uri.path().trim_end_matches('/');
    let is_shrinkable = is_shrinkable(&request.method, path, &headers);
    // A request that only counts tokens costs nothing, and so saves nothing.
    let is_billed = is_shrinkable && !path.ends_with("_tokens") && !path.ends_with(":countTokens");
    tracing::debug!(is_shrinkable, is_billed, "forwarding a request");

    let upload = if is_shrinkable {
        Upload::shrunk(&gateway, &mut headers, body).await?
    } else {
        Upload::streamed(body)
    };
    if is_billed {
        accept_only_readable_encodings(&mut headers);
    }

    let sent =
        gateway.client.request(request.method, url).headers(headers).body(upload.body).send().await;
    let reply =
        sent.map_err(|error| Refusal::Unreachable(http::failure(&gateway.upstream, error)))?;
    tracing::debug!(status = reply.status().as_u16(), "the upstream answered");

    let headers = without_hop_by_hop(reply.headers().clone());
    let mut meter = None;
    let mut recording = None;
    if is_billed && reply.status().is_success() {
        meter = Some(Meter::new(gateway.clone(), &headers));
        if gateway.recorder.is_some() {
            recording = Some(gateway.record(upload.entries, upload.permit));
        }
    }
    Ok((reply.status(), headers, relayed_body(reply, meter, recording)).into_response())
}

fn asks_for_upgrade(request: &Parts) -> bool {
    let upgrade = request.headers.get(header::UPGRADE);
    request.method == Method::CONNECT
        || upgrade.is_some_and(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket"))
}

fn is_shrinkable(method: &Method, path: &str, headers: &HeaderMap) -> bool {
    // Any change to a body would break AWS's signature over it.
    let authorization = headers.get(header::AUTHORIZATION);
    let is_signed = authorization.is_some_and(|value| value.as_bytes().starts_with(b"AWS4-"));

    method == Method::POST && !is_signed && SHRINKABLE_PATHS.iter().any(|end| path.ends_with(end))
}

/// The reply's bytes as they come. The stream ends only once `recording` has finished.
fn relayed_body(
    reply: reqwest::Response,
    mut meter: Option<Meter>,
    recording: Option<JoinHandle<()>>,
) -> Body {
    // An error breaks the client's connection too, or the client would take the reply for whole.
    let chunks = reply.bytes_stream().map_err(|error| {
        tracing::warn!(is_timeout = error.is_timeout(), "the upstream's reply broke off");
        error.without_url()
    });
    let metered = chunks.inspect_ok(move |chunk| {
        if let Some(meter) = &mut meter {
            meter.feed(chunk);
        }
    });

    let end = futures_util::stream::iter(recording).filter_map(|recording| async {
        if let Err(error) = recording.await {
            log_failed_task("recording savings", &error);
        }
        None
    });
    Body::from_stream(metered.chain(end))
}

fn without_hop_by_hop(mut headers: HeaderMap) -> HeaderMap {
    // `Connection` lists further headers that are for this hop alone.
    let lists = headers.get_all(header::CONNECTION).iter().filter_map(|list| list.to_str().ok());
    let listed: Vec<_> =
        lists.flat_map(|list| list.split(',')).map(|name| name.trim().to_owned()).collect();

    for name in listed.iter().map(String::as_str).chain(HOP_BY_HOP_HEADERS) {
        headers.remove(name);
    }
    headers
}

/// A reply is relayed in the upstream's encoding, and the meter decompresses only gzip.
fn accept_only_readable_encodings(headers: &mut HeaderMap) {
    if let Some(accepted) = headers.get_mut(header::ACCEPT_ENCODING) {
        let takes_gzip = accepted
            .to_str()
            .is_ok_and(|accepted| accepted.split(',').any(|name| name.trim() == "gzip"));
        *accepted = HeaderValue::from_static(if takes_gzip { "gzip" } else { "identity" });
    }
}
