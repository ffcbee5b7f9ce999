//! Posts one message, and relays what comes back: JSON, or a stream of events.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use parking_lot::Mutex;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode};
use serde_json::Value;
use sse_stream::SseByteStream;
use tersely_system::lines::LONGEST_LINE;

use super::Endpoint;
use super::failure::Failure;
use super::mirrors::Mirrors;
use crate::Error;
use crate::mcp::front::Front;
use crate::mcp::json::Json;
use crate::mcp::rpc::{self, Request};

const SESSION: &str = "mcp-session-id";
const REVISION: &str = "mcp-protocol-version";
const EVENTS: &str = "text/event-stream";
/// How many attempts in a row to reopen a stream may bring nothing.
const MAX_RETRIES: u32 = 5;
/// The pause before a stream is reopened, unless the server asks for another.
const DEFAULT_PAUSE: Duration = Duration::from_secs(1);
const MAX_PAUSE: Duration = Duration::from_secs(60);
/// Each failed attempt adds this to the pause.
const BACKOFF: Duration = Duration::from_millis(250);
/// A stream that stayed open this long is no failed attempt, even if it had no event.
const MIN_HEALTHY_STREAM: Duration = Duration::from_secs(40);
/// How long the answer to a repeated `initialize` is waited for.
const RENEWAL_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Remote {
    pub(super) front: Front,
    endpoint: Endpoint,
    client: Client,
    state: Mutex<State>,
    /// Held while a session is begun anew, so that only one request does that.
    renewing: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    /// The session and the revision, as each request repeats them.
    headers: HeaderMap,
    /// The client's `initialize`, for when the server forgets the session.
    initialize: Vec<u8>,
    mirrors: Mirrors,
}

/// Where a stream of events has got to.
#[derive(Default)]
struct Position {
    last_id: Option<String>,
    pause: Option<Duration>,
    events: u64,
}

impl Remote {
    pub(super) fn new(front: Front, endpoint: Endpoint) -> Result<Self, Error> {
        let client = endpoint.client()?;
        Ok(Self { front, endpoint, client, state: Mutex::default(), renewing: Default::default() })
    }

    /// Sends a line of the client. Each request in it gets an answer or an error.
    pub(super) async fn exchange(self: Arc<Self>, line: Vec<u8>, requests: Vec<Request>) {
        if let Err(failure) = self.post_and_relay(&line, &requests).await {
            let reason = failure.to_string();
            self.abandon(&requests, &reason);
            crate::tell_user(&reason);
            return;
        }

        self.abandon(&requests, "the server closed the stream before it answered");
        if requests.iter().any(|request| request.method == "notifications/initialized") {
            tokio::spawn(self.listen());
        }
    }

    /// Fails those of the requests that have had no answer.
    fn abandon(&self, requests: &[Request], reason: &str) {
        for key in requests.iter().filter_map(Request::key) {
            self.front.abandon(&key, reason);
        }
    }

    async fn post_and_relay(
        self: &Arc<Self>,
        line: &[u8],
        requests: &[Request],
    ) -> Result<(), Failure> {
        let first = requests.first();
        let is_initialize = first.is_some_and(|request| request.method == "initialize");
        if is_initialize {
            *self.state.lock() = State { initialize: line.into(), ..State::default() };
        }

        let session = self.session();
        let mut response = self.post(line, first).await?;
        if !response.status().is_success() && session.is_some() {
            let status = response.status();
            let body = self.body(response).await?;
            if !says_session_is_lost(status, &body) {
                return self.relay_refusal(status, &body, requests);
            }
            self.renew(session).await?;
            response = self.post(line, first).await?;
        }

        if is_initialize {
            self.join_session(&response);
        }
        self.relay_response(response, requests).await
    }

    async fn relay_response(
        &self,
        response: Response,
        requests: &[Request],
    ) -> Result<(), Failure> {
        let status = response.status();
        tracing::debug!(
            status = status.as_u16(),
            is_stream = is_stream(&response),
            "the server answered"
        );
        if is_stream(&response) {
            return self.follow(response, requests).await;
        }

        let body = self.body(response).await?;
        if !status.is_success() {
            return self.relay_refusal(status, &body, requests);
        }

        if let Ok(message) = str::from_utf8(&body)
            && Json::shallow(message).is_some()
        {
            self.deliver(message, requests.first())?;
            self.relay_error(&body, requests)
        } else if self.awaits(requests) {
            Err(Failure::NotJsonRpc { host: self.endpoint.host().into() })
        } else {
            // A notification is accepted with no body.
            Ok(())
        }
    }

    fn session(&self) -> Option<HeaderValue> {
        self.state.lock().headers.get(SESSION).cloned()
    }

    fn join_session(&self, response: &Response) {
        if let Some(session) = response.headers().get(SESSION) {
            self.state.lock().headers.insert(SESSION, session.clone());
        }
    }

    fn request(&self, method: Method) -> RequestBuilder {
        self.client
            .request(method, self.endpoint.url.clone())
            .header(ACCEPT, format!("application/json, {EVENTS}"))
    }

    fn in_session(&self, method: Method) -> RequestBuilder {
        self.request(method).headers(self.state.lock().headers.clone())
    }

    async fn send(&self, request: RequestBuilder, line: &[u8]) -> Result<Response, Failure> {
        let request =
            request.header(CONTENT_TYPE, "application/json").body(line.trim_ascii().to_vec());
        request.send().await.map_err(|error| self.unreachable(error))
    }

    fn unreachable(&self, error: reqwest::Error) -> Failure {
        Failure::Unreachable(self.endpoint.unreachable(error))
    }

    async fn post(&self, line: &[u8], request: Option<&Request>) -> Result<Response, Failure> {
        // A request that names its revision has no session, and repeats parts of itself in headers.
        if let Some(request) = request
            && let Some(revision) = request.revision()
        {
            let mut headers = HeaderMap::new();
            self.state.lock().mirrors.add(request, &mut headers);
            let post = self.request(Method::POST).header(REVISION, revision).headers(headers);
            return self.send(post, line).await;
        }
        self.send(self.in_session(Method::POST), line).await
    }

    /// A client on stdio knows of no session, so the proxy repeats its `initialize` to a restarted server.
    async fn renew(self: &Arc<Self>, lost: Option<HeaderValue>) -> Result<(), Failure> {
        let _only_one = self.renewing.lock().await;
        if self.session() != lost {
            // Another request has renewed it meanwhile.
            return Ok(());
        }

        tracing::debug!("the server has lost the session, so a new one begins");
        let initialize = self.state.lock().initialize.clone();
        let response = self.send(self.request(Method::POST), &initialize).await?;
        self.join_session(&response);

        // The client had its answer to `initialize` long ago, so this one is only waited for.
        match tokio::time::timeout(RENEWAL_TIMEOUT, self.body(response)).await {
            Ok(Ok(_)) => {}
            Ok(Err(failure)) => {
                tracing::debug!(kind = failure.kind(), "can't read the answer to `initialize`");
            }
            Err(_) => tracing::debug!("gave up on the answer to `initialize`"),
        }

        self.post(br#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#, None).await?;
        tokio::spawn(self.clone().listen());
        Ok(())
    }

    pub(super) async fn end_session(&self) {
        if self.session().is_none() {
            return;
        }
        if let Err(error) = self.in_session(Method::DELETE).send().await {
            tracing::debug!(is_timeout = error.is_timeout(), "can't end the session");
        }
    }

    async fn body(&self, mut response: Response) -> Result<Vec<u8>, Failure> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.unreachable(error))? {
            body.extend_from_slice(&chunk);
            if body.len() > LONGEST_LINE {
                return Err(Failure::TooLong);
            }
        }
        Ok(body)
    }

    /// Relays a JSON-RPC error in the body as the answer to the open request, whatever its id.
    ///
    /// Such an error may tell the client which revision to speak.
    fn relay_error(&self, body: &[u8], requests: &[Request]) -> Result<(), Failure> {
        let Some(id) = requests.first().and_then(|request| request.id.as_deref()) else {
            return Ok(());
        };

        if self.awaits(requests)
            && let Ok(body) = serde_json::from_slice::<Value>(body)
            && body["error"]["code"].is_i64()
        {
            self.deliver(&rpc::answer(id, "error", &body["error"]).line(), None)?;
        }
        Ok(())
    }

    /// Handles an HTTP error. It is a failure, unless its body answers the open request.
    fn relay_refusal(
        &self,
        status: StatusCode,
        body: &[u8],
        requests: &[Request],
    ) -> Result<(), Failure> {
        let was_awaited = self.awaits(requests);
        self.relay_error(body, requests)?;
        if was_awaited && !self.awaits(requests) {
            return Ok(());
        }
        Err(Failure::Refused { host: self.endpoint.host().into(), status })
    }

    fn awaits(&self, requests: &[Request]) -> bool {
        requests.iter().filter_map(Request::key).any(|key| self.front.relay.lock().awaits(&key))
    }

    /// Relays a request's stream until it is answered. Within a session, a broken one is resumed.
    async fn follow(&self, response: Response, requests: &[Request]) -> Result<(), Failure> {
        let mut position = Position::default();
        let ended = self.relay_events(response, requests, &mut position).await;

        let is_sessionless = requests.iter().any(|request| request.revision().is_some());
        if is_sessionless || position.last_id.is_none() || matches!(ended, Err(Failure::TooLong)) {
            return ended;
        }
        if let Err(failure) = ended {
            tracing::debug!(kind = failure.kind(), "can't relay a stream");
        }

        self.reopen(requests, position, || self.awaits(requests)).await;
        Ok(())
    }

    /// Relays what the server says unasked, if it offers a stream for that.
    async fn listen(self: Arc<Self>) {
        let session = self.session();
        let position = Position { pause: Some(Duration::ZERO), ..Position::default() };
        // A renewed session gets a listener of its own.
        self.reopen(&[], position, || self.session() == session).await;
    }

    /// Opens a stream from its last event on, again and again while it is wanted.
    async fn reopen(
        &self,
        requests: &[Request],
        mut position: Position,
        is_wanted: impl Fn() -> bool,
    ) {
        let mut retries = 0;
        while is_wanted() {
            if retries == MAX_RETRIES {
                tracing::warn!("gave up on reopening a stream of the server");
                return;
            }
            let pause = position.pause.unwrap_or(DEFAULT_PAUSE).min(MAX_PAUSE);
            tokio::time::sleep(pause + BACKOFF * retries).await;

            let events_before = position.events;
            let opened = Instant::now();
            let mut request = self.in_session(Method::GET);
            if let Some(id) = &position.last_id {
                request = request.header("last-event-id", id);
            }

            match request.send().await {
                Ok(response) if is_stream(&response) => {
                    if let Err(failure) = self.relay_events(response, requests, &mut position).await
                    {
                        tracing::warn!(kind = failure.kind(), "can't relay a stream");
                    }
                }
                Ok(response) => {
                    tracing::debug!(
                        status = response.status().as_u16(),
                        "the server gave no stream"
                    );
                    if !response.status().is_server_error() {
                        return;
                    }
                }
                Err(error) => {
                    tracing::debug!(is_timeout = error.is_timeout(), "can't open a stream");
                }
            }

            let was_alive =
                position.events > events_before || opened.elapsed() > MIN_HEALTHY_STREAM;
            retries = if was_alive { 0 } else { retries + 1 };
        }
    }

    async fn relay_events(
        &self,
        response: Response,
        requests: &[Request],
        position: &mut Position,
    ) -> Result<(), Failure> {
        // The parser buffers a whole event, so the stream is cut when one grows past the limit.
        let unparsed = AtomicUsize::new(0);
        let bytes = response.bytes_stream().take_while(|chunk| {
            let length = chunk.as_ref().map_or(0, |chunk| chunk.len());
            std::future::ready(unparsed.fetch_add(length, Ordering::Relaxed) <= LONGEST_LINE)
        });

        let mut events = std::pin::pin!(SseByteStream::new(bytes));
        while let Some(event) = events.next().await {
            let Ok(event) = event else {
                tracing::debug!("a stream of the server broke off");
                break;
            };
            unparsed.store(0, Ordering::Relaxed);
            position.last_id = event.id.or(position.last_id.take());
            position.pause = event.retry.map(Duration::from_millis).or(position.pause);
            position.events += 1;

            let is_message =
                event.event.as_deref().is_none_or(|kind| matches!(kind, "message" | ""));
            if is_message
                && let Some(data) = event.data
                && !data.trim().is_empty()
            {
                self.deliver(&data, requests.first())?;
                if !requests.is_empty() && !self.awaits(requests) {
                    break;
                }
            }
        }

        if unparsed.load(Ordering::Relaxed) > LONGEST_LINE { Err(Failure::TooLong) } else { Ok(()) }
    }

    fn deliver(&self, message: &str, request: Option<&Request>) -> Result<(), Failure> {
        // JSON has line breaks only between its tokens, and on stdio they would end the message.
        let line = message.trim().replace(['\r', '\n'], " ") + "\n";

        let line = match request {
            Some(request) if request.method == "initialize" => {
                if let Some(revision) = agreed_revision(&line) {
                    self.state.lock().headers.insert(REVISION, revision);
                }
                line
            }
            Some(request) if request.method == "tools/list" && request.revision().is_some() => {
                self.learn_mirrors(&line).unwrap_or(line)
            }
            _ => line,
        };
        self.front.server_says(line.as_bytes()).map_err(Failure::ClientGone)
    }

    /// Learns which arguments go into headers, and gives the list without the tools that break the rules.
    fn learn_mirrors(&self, tool_list: &str) -> Option<String> {
        let mut message = Json::parse(tool_list)?;
        let tools = message.get_mut("result")?.list_mut("tools")?;
        self.state.lock().mirrors.learn(tools);
        Some(message.line())
    }
}

/// The specification says 404, but several servers answer 400 and give the reason in words.
fn says_session_is_lost(status: StatusCode, body: &[u8]) -> bool {
    let reason = String::from_utf8_lossy(body).to_lowercase();
    let names_session = reason.contains("session") || reason.contains("initializ");
    status == StatusCode::NOT_FOUND
        || (status == StatusCode::BAD_REQUEST && (names_session || reason.trim().is_empty()))
}

fn is_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).map(HeaderValue::as_bytes);
    response.status().is_success()
        && kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with(EVENTS.as_bytes()))
}

/// The revision in an answer to `initialize`, which later requests repeat in a header.
fn agreed_revision(answer: &str) -> Option<HeaderValue> {
    let message = Json::parse(answer)?;
    message.get("result")?.read::<String>("protocolVersion")?.parse().ok()
}
