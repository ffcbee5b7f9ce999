//! Posts one message, and relays what comes back: JSON, or a stream of events.

use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::StreamExt;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Client, Method, RequestBuilder, Response, StatusCode};
use serde_json::Value;
use sse_stream::SseByteStream;

use super::Endpoint;
use super::headers::Mirrors;
use crate::mcp::Front;
use crate::mcp::json::Json;
use crate::mcp::rpc::{self, Request};
use tersely_system::lines::LONGEST_LINE;

const SESSION: &str = "mcp-session-id";
const REVISION: &str = "mcp-protocol-version";
const EVENTS: &str = "text/event-stream";
/// How often in a row a stream is opened again in vain.
const MOST_RETRIES: u32 = 5;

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
    greeting: Vec<u8>,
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
    pub(super) fn new(front: Front, endpoint: Endpoint) -> Result<Self, String> {
        let client = endpoint.client()?;
        Ok(Self { front, endpoint, client, state: Mutex::default(), renewing: Default::default() })
    }

    /// Sends a line of the client. Each request in it gets an answer or an error.
    pub(super) async fn exchange(self: Arc<Self>, line: Vec<u8>, requests: Vec<Request>) {
        let failure = self.converse(&line, &requests).await.err();
        let reason =
            failure.as_deref().unwrap_or("the server closed the stream before it answered");
        for key in requests.iter().filter_map(Request::key) {
            let error = self.front.relay.lock().abandon(&key, reason);
            _ = error.map(|error| self.front.say(error.as_bytes()));
        }
        match failure {
            Some(failure) => crate::warn(&failure),
            None if requests
                .iter()
                .any(|request| request.method == "notifications/initialized") =>
            {
                tokio::spawn(self.listen());
            }
            None => {}
        }
    }

    async fn converse(self: &Arc<Self>, line: &[u8], requests: &[Request]) -> Result<(), String> {
        let first = requests.first();
        let is_greeting = first.is_some_and(|request| request.method == "initialize");
        if is_greeting {
            *self.state.lock() = State { greeting: line.into(), ..State::default() };
        }
        let session = self.session();
        let mut response = self.post(line, first).await?;
        if !response.status().is_success() && session.is_some() {
            let (status, body) = (response.status(), self.body(response).await?);
            if !says_session_is_lost(status, &body) {
                return self.refused(status, &body, requests);
            }
            self.renew(session).await?;
            response = self.post(line, first).await?;
        }
        if is_greeting {
            self.join_session(&response);
        }
        if !response.status().is_success() {
            return self.refused(response.status(), &self.body(response).await?, requests);
        }
        if is_stream(&response) {
            return self.follow(response, requests).await;
        }
        let body = self.body(response).await?;
        match str::from_utf8(&body).ok().filter(|body| Json::shallow(body).is_some()) {
            Some(message) => self
                .deliver(message, first)
                .and_then(|()| self.relay_error(message.as_bytes(), requests)),
            None if !self.awaits(requests) => Ok(()),
            None => Err(format!(
                "{} answered, but not with JSON-RPC; check the URL's path",
                self.endpoint.host()
            )),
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

    async fn send(&self, request: RequestBuilder, line: &[u8]) -> Result<Response, String> {
        let request =
            request.header(CONTENT_TYPE, "application/json").body(line.trim_ascii().to_vec());
        request.send().await.map_err(|error| self.endpoint.failure(error))
    }

    async fn post(&self, line: &[u8], request: Option<&Request>) -> Result<Response, String> {
        let Some((request, revision)) =
            request.and_then(|request| Some((request, request.revision()?)))
        else {
            return self.send(self.in_session(Method::POST), line).await;
        };
        let mut headers = HeaderMap::new();
        self.state.lock().mirrors.add(request, &mut headers);
        self.send(self.request(Method::POST).header(REVISION, revision).headers(headers), line)
            .await
    }

    /// A client on stdio knows of no session, so we greet a restarted server in its name.
    async fn renew(self: &Arc<Self>, lost: Option<HeaderValue>) -> Result<(), String> {
        let _only_one = self.renewing.lock().await;
        if self.session() != lost {
            return Ok(());
        }
        let greeting = self.state.lock().greeting.clone();
        let response = self.send(self.request(Method::POST), &greeting).await?;
        self.join_session(&response);
        _ = tokio::time::timeout(Duration::from_secs(10), self.body(response)).await;
        self.post(br#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#, None).await?;
        tokio::spawn(self.clone().listen());
        Ok(())
    }

    pub(super) async fn end_session(&self) {
        if self.session().is_some() {
            _ = self.in_session(Method::DELETE).send().await;
        }
    }

    async fn body(&self, mut response: Response) -> Result<Vec<u8>, String> {
        let mut body = Vec::new();
        while let Some(chunk) =
            response.chunk().await.map_err(|error| self.endpoint.failure(error))?
        {
            body.extend_from_slice(&chunk);
            if body.len() > LONGEST_LINE {
                return Err(too_long());
            }
        }
        Ok(body)
    }

    /// An error that names no request is the answer to the one that is open. It may tell a client which revision to speak.
    fn relay_error(&self, body: &[u8], requests: &[Request]) -> Result<(), String> {
        let Some(id) = requests
            .first()
            .and_then(|request| request.id.as_deref())
            .filter(|_| self.awaits(requests))
        else {
            return Ok(());
        };
        match serde_json::from_slice::<Value>(body) {
            Ok(body) if body["error"]["code"].is_i64() => {
                self.deliver(&rpc::answer(id, "error", &body["error"]).line(), None)
            }
            _ => Ok(()),
        }
    }

    fn refused(&self, status: StatusCode, body: &[u8], requests: &[Request]) -> Result<(), String> {
        let was_awaited = self.awaits(requests);
        self.relay_error(body, requests)?;
        if was_awaited && !self.awaits(requests) {
            return Ok(());
        }
        let hint = match status.as_u16() {
            401 | 403 => {
                "; give its key with --bearer-env or --header-env, as the proxy can't sign in with OAuth"
            }
            300..=399 => "; give the URL that it leads to",
            404 | 405 => {
                "; check the URL's path, and that it speaks Streamable HTTP and not the older SSE"
            }
            _ => "",
        };
        Err(format!("{} answered {status}{hint}", self.endpoint.host()))
    }

    fn awaits(&self, requests: &[Request]) -> bool {
        requests.iter().filter_map(Request::key).any(|key| self.front.relay.lock().awaits(&key))
    }

    /// Relays a request's stream until it is answered. Within a session, a broken one is resumed.
    async fn follow(&self, response: Response, requests: &[Request]) -> Result<(), String> {
        let mut position = Position::default();
        let ended = self.relay_events(response, requests, &mut position).await;
        let is_modern = requests.iter().any(|request| request.revision().is_some());
        if is_modern || position.last_id.is_none() || ended == Err(too_long()) {
            return ended;
        }
        self.reopen(requests, position, || self.awaits(requests)).await
    }

    /// Relays what the server says unasked, if it offers a stream for that.
    async fn listen(self: Arc<Self>) {
        let (session, position) =
            (self.session(), Position { pause: Some(Duration::ZERO), ..Position::default() });
        _ = self.reopen(&[], position, || self.session() == session).await;
    }

    async fn reopen(
        &self,
        requests: &[Request],
        mut position: Position,
        is_wanted: impl Fn() -> bool,
    ) -> Result<(), String> {
        let mut retries = 0;
        while is_wanted() && retries < MOST_RETRIES {
            let pause =
                position.pause.unwrap_or(Duration::from_secs(1)).min(Duration::from_secs(60));
            tokio::time::sleep(pause + Duration::from_millis(250) * retries).await;
            let (events, opened) = (position.events, std::time::Instant::now());
            let request = position
                .last_id
                .iter()
                .fold(self.in_session(Method::GET), |get, id| get.header("last-event-id", id));
            match request.send().await {
                Ok(response) if is_stream(&response) => {
                    _ = self.relay_events(response, requests, &mut position).await;
                }
                Ok(response) if !response.status().is_server_error() => break,
                _ => {}
            }
            let was_alive = position.events > events || opened.elapsed() > Duration::from_secs(40);
            retries = if was_alive { 0 } else { retries + 1 };
        }
        Ok(())
    }

    async fn relay_events(
        &self,
        response: Response,
        requests: &[Request],
        position: &mut Position,
    ) -> Result<(), String> {
        let unparsed = AtomicUsize::new(0);
        let bytes = response.bytes_stream().take_while(|chunk| {
            let length = chunk.as_ref().map_or(0, |chunk| chunk.len());
            std::future::ready(unparsed.fetch_add(length, Ordering::Relaxed) <= LONGEST_LINE)
        });
        let mut events = std::pin::pin!(SseByteStream::new(bytes));
        while let Some(Ok(event)) = events.next().await {
            unparsed.store(0, Ordering::Relaxed);
            position.last_id = event.id.or(position.last_id.take());
            position.pause = event.retry.map(Duration::from_millis).or(position.pause);
            position.events += 1;
            let is_message =
                event.event.as_deref().is_none_or(|kind| matches!(kind, "message" | ""));
            if let Some(data) = event.data.filter(|data| is_message && !data.trim().is_empty()) {
                self.deliver(&data, requests.first())?;
                if !requests.is_empty() && !self.awaits(requests) {
                    break;
                }
            }
        }
        if unparsed.load(Ordering::Relaxed) > LONGEST_LINE { Err(too_long()) } else { Ok(()) }
    }

    fn deliver(&self, message: &str, request: Option<&Request>) -> Result<(), String> {
        // JSON has line breaks only between its tokens, and on stdio they would end the message.
        let line = message.trim().replace(['\r', '\n'], " ") + "\n";
        let changed = request.and_then(|request| self.learn(request, &line));
        let said = self.front.server_says(changed.unwrap_or(line).as_bytes());
        said.map_err(|error| format!("can't write to the client: {error}"))
    }

    /// Takes from an answer what later requests must say in their headers.
    fn learn(&self, request: &Request, line: &str) -> Option<String> {
        let is_greeting = request.method == "initialize";
        let is_list = request.method == "tools/list" && request.revision().is_some();
        let mut message = (is_greeting || is_list).then(|| Json::parse(line))??;
        let result = message.get_mut("result")?;
        if is_greeting {
            let revision = result.read::<String>("protocolVersion")?.parse().ok()?;
            self.state.lock().headers.insert(REVISION, revision);
            return None;
        }
        self.state.lock().mirrors.learn(result.list_mut("tools")?);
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

fn too_long() -> String {
    format!("the server's message is over the limit of {} MiB", LONGEST_LINE >> 20)
}
