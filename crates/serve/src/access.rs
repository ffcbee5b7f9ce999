//! Who a request is from, and how much each may ask.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use tersely_bus::internal::tokens;
use tersely_bus::{Agent, Bus};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, watch};
use tracing::debug;

use crate::refusal::{Refusal, Result};
use crate::{PageTokens, Shared};

/// How many unknown tokens a second are looked up in the store.
const UNKNOWN_TOKEN_RATE: u32 = 100;
/// How many requests of one agent may wait at once.
const MAX_WAITS: usize = 1000;

pub(crate) struct Access {
    read_token_hash: String,
    write_token_hash: String,
    /// The requests a second that each agent may make.
    rate: u32,
    unknown_tokens: Mutex<RateLimiter>,
    agents: Mutex<HashMap<String, Arc<AgentState>>>,
}

impl Access {
    pub(crate) fn new(page_tokens: &PageTokens, rate: u32) -> Self {
        Self {
            read_token_hash: tokens::hash(&page_tokens.read),
            write_token_hash: tokens::hash(&page_tokens.write),
            rate,
            unknown_tokens: Mutex::new(RateLimiter::new(UNKNOWN_TOKEN_RATE)),
            agents: Mutex::default(),
        }
    }

    fn watcher(&self, token_hash: &str) -> Option<Watcher> {
        let may_write = token_hash == self.write_token_hash;
        (may_write || token_hash == self.read_token_hash).then_some(Watcher { may_write })
    }

    fn state_of(&self, agent: &str) -> Arc<AgentState> {
        let mut agents = self.agents.lock();
        agents.entry(agent.into()).or_insert_with(|| Arc::new(AgentState::new(self.rate))).clone()
    }
}

/// What the requests of one agent share.
pub(crate) struct AgentState {
    requests: Mutex<RateLimiter>,
    waits: Arc<Semaphore>,
    /// Notified when the agent has acknowledged or failed a message.
    pub(crate) settled: Notify,
    /// Changes when the agent opens a stream of its inbox.
    pub(crate) stream_opened: watch::Sender<()>,
}

impl AgentState {
    fn new(rate: u32) -> Self {
        Self {
            requests: Mutex::new(RateLimiter::new(rate)),
            waits: Arc::new(Semaphore::new(MAX_WAITS)),
            settled: Notify::new(),
            stream_opened: watch::Sender::new(()),
        }
    }
}

/// Allows `rate` requests a second, in bursts of up to as many. A rate of 0 allows any number.
struct RateLimiter {
    rate: u32,
    available: f64,
    refilled_at: Instant,
}

impl RateLimiter {
    fn new(rate: u32) -> Self {
        Self { rate, available: rate.into(), refilled_at: Instant::now() }
    }

    fn try_acquire(&mut self) -> bool {
        if self.rate == 0 {
            return true;
        }

        let now = Instant::now();
        let rate = f64::from(self.rate);
        let earned = rate * (now - self.refilled_at).as_secs_f64();
        self.available = rate.min(self.available + earned);
        self.refilled_at = now;

        if self.available < 1.0 {
            return false;
        }
        self.available -= 1.0;
        true
    }
}

/// The agent whose token a request has.
pub(crate) struct Caller {
    pub(crate) agent: Agent,
    pub(crate) state: Arc<AgentState>,
    bus: Bus,
    token_hash: String,
}

impl FromRequestParts<Arc<Shared>> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, shared: &Arc<Shared>) -> Result<Self> {
        let access = &shared.access;
        let token_hash = token_hash(&parts.headers)?;
        if access.watcher(&token_hash).is_some() {
            return Err(Refusal::forbidden("the page's token works only on the page")
                .with_hint("`tersely agent token NAME` prints an agent's"));
        }

        let agent = token_holder(shared, &token_hash).await?;
        let name = agent.name();
        let state = access.state_of(name);
        if !state.requests.lock().try_acquire() {
            let rate = access.rate;
            return Err(too_many(format!("{name} is over its limit of {rate} requests a second")));
        }
        Ok(Self { agent, state, bus: shared.options.bus.clone(), token_hash })
    }
}

impl Caller {
    pub(crate) fn must_be(&self, name: &str) -> Result<()> {
        let holder = self.agent.name();
        if holder != name {
            let message = format!("the token is that of {holder}, and not of {name:.80}");
            return Err(Refusal::forbidden(message));
        }
        Ok(())
    }

    /// Call it after a wait, during which the token may have been revoked.
    pub(crate) async fn recheck_token(&self) -> Result<()> {
        match tokens::holder(&self.bus, &self.token_hash).await? {
            Some(_) => Ok(()),
            None => Err(unknown_token()),
        }
    }

    /// A permit, to be held for as long as a request waits.
    pub(crate) fn begin_waiting(&self) -> Result<OwnedSemaphorePermit> {
        self.state.waits.clone().try_acquire_owned().map_err(|_| {
            let name = self.agent.name();
            too_many(format!("{name} has reached its limit of {MAX_WAITS} waiting requests"))
        })
    }
}

/// A request that has one of the page's tokens.
pub(crate) struct Watcher {
    pub(crate) may_write: bool,
}

impl Watcher {
    pub(crate) fn must_write(&self) -> Result<()> {
        if self.may_write {
            return Ok(());
        }
        Err(Refusal::forbidden("this token only reads the page")
            .with_hint("open the second address that `tersely serve` has given"))
    }
}

impl FromRequestParts<Arc<Shared>> for Watcher {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, shared: &Arc<Shared>) -> Result<Self> {
        let hint = "open the address that `tersely serve` has printed";
        check_page_token(shared, &parts.headers).await.map_err(|refusal| refusal.with_hint(hint))
    }
}

async fn check_page_token(shared: &Shared, headers: &HeaderMap) -> Result<Watcher> {
    let hash = token_hash(headers)?;
    if let Some(watcher) = shared.access.watcher(&hash) {
        return Ok(watcher);
    }

    // An unknown token gets 401, and an agent's 403.
    token_holder(shared, &hash).await?;
    Err(Refusal::forbidden("an agent's token doesn't read the mail of all"))
}

fn token_hash(headers: &HeaderMap) -> Result<String> {
    match token_in(headers) {
        Some(token) => Ok(tokens::hash(&token)),
        None => Err(unauthorized("this route needs a token")),
    }
}

/// None if the header is absent or malformed.
fn token_in(headers: &HeaderMap) -> Option<String> {
    let authorization = headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let (scheme, credentials) = authorization.split_once(' ')?;
    let credentials = credentials.trim();

    if scheme.eq_ignore_ascii_case("bearer") {
        Some(credentials.to_owned())
    } else if scheme.eq_ignore_ascii_case("basic") {
        // A webhook that can set no header can have the token as the password of its URL.
        let decoded = String::from_utf8(BASE64_STANDARD.decode(credentials).ok()?).ok()?;
        let (_user, password) = decoded.split_once(':')?;
        Some(password.to_owned())
    } else {
        None
    }
}

async fn token_holder(shared: &Shared, hash: &str) -> Result<Agent> {
    let bus = &shared.options.bus;
    if let Some(agent) = tokens::holder(bus, hash).await? {
        return Ok(agent);
    }

    // The token may be newer than what the bus has cached. Asking the store is rationed, as anyone can cause it.
    if !shared.access.unknown_tokens.lock().try_acquire() {
        debug!("too many unknown tokens; refusing one without asking the store");
        return Err(unknown_token());
    }
    tokens::fresh_holder(bus, hash).await?.ok_or_else(unknown_token)
}

fn unauthorized(message: &str) -> Refusal {
    Refusal::new(StatusCode::UNAUTHORIZED, "unauthorized", message)
        .with_hint("send `Authorization: Bearer TOKEN`; `tersely agent token NAME` prints one")
}

fn unknown_token() -> Refusal {
    unauthorized("the token is unknown or revoked")
}

fn too_many(message: String) -> Refusal {
    Refusal::new(StatusCode::TOO_MANY_REQUESTS, "rate", message).with_hint("try again in a second")
}
