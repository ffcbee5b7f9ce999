//! Who a request is from, and how much each may ask.

use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use base64::prelude::{BASE64_STANDARD, Engine};
use tersely_bus::internal::tokens;
use tersely_bus::{Agent, Bus};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, watch};

use crate::Shared;
use crate::refusal::{Refusal, Result};

/// How many unknown tokens a second are looked for in the store.
const STRANGERS_RATE: u32 = 100;
/// How many requests of one agent may wait at once.
const MOST_WAITS: usize = 1000;

pub(crate) struct Access {
    page_hash: String,
    rate: u32,
    strangers: Mutex<Bucket>,
    seats: Mutex<HashMap<String, Arc<Seat>>>,
}

/// Allows so many a second, and as many at once.
struct Bucket {
    rate: u32,
    left: f64,
    filled_at: Instant,
}

/// What the requests of one agent share.
pub(crate) struct Seat {
    bucket: Mutex<Bucket>,
    waits: Arc<Semaphore>,
    /// Rung when it has acknowledged or failed a message.
    pub(crate) settled: Notify,
    /// Changes when it opens a stream of its inbox.
    pub(crate) streams: watch::Sender<()>,
}

/// The agent whose token a request has.
pub(crate) struct Caller {
    pub(crate) agent: Agent,
    pub(crate) seat: Arc<Seat>,
    bus: Bus,
    hash: String,
}

/// A request that has the page's token.
pub(crate) struct Watcher;

impl Bucket {
    fn new(rate: u32) -> Self {
        Self { rate, left: rate.into(), filled_at: Instant::now() }
    }

    fn take(&mut self) -> bool {
        let (rate, since) =
            (f64::from(self.rate), std::mem::replace(&mut self.filled_at, Instant::now()));
        self.left = rate.min(self.left + rate * (self.filled_at - since).as_secs_f64());
        let has_one = self.left >= 1.0;
        self.left -= f64::from(u8::from(has_one));
        has_one || self.rate == 0
    }
}

impl Access {
    pub(crate) fn new(page_token: &str, rate: u32) -> Self {
        Self {
            page_hash: tokens::hash(page_token),
            rate,
            strangers: Bucket::new(STRANGERS_RATE).into(),
            seats: Mutex::default(),
        }
    }

    fn seat(&self, agent: &str) -> Arc<Seat> {
        let seat = || Seat {
            bucket: Bucket::new(self.rate).into(),
            waits: Semaphore::new(MOST_WAITS).into(),
            settled: Notify::new(),
            streams: watch::Sender::new(()),
        };
        self.seats.lock().entry(agent.into()).or_insert_with(|| seat().into()).clone()
    }
}

fn unauthorized(message: &str) -> Refusal {
    Refusal::new(StatusCode::UNAUTHORIZED, "unauthorized", message)
        .with_hint("send `Authorization: Bearer TOKEN`; `tersely agent token NAME` prints one")
}

fn unknown_token() -> Refusal {
    unauthorized("the token is unknown or revoked")
}

fn forbidden(message: impl Into<String>) -> Refusal {
    Refusal::new(StatusCode::FORBIDDEN, "forbidden", message)
}

fn too_many(message: String) -> Refusal {
    Refusal::new(StatusCode::TOO_MANY_REQUESTS, "rate", message).with_hint("try again in a second")
}

/// A webhook that can set no header can have the token as the password of its URL.
fn hash_in(headers: &HeaderMap) -> Result<String> {
    let token = || {
        let (scheme, rest) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        if scheme.eq_ignore_ascii_case("basic") {
            let pair = String::from_utf8(BASE64_STANDARD.decode(rest.trim()).ok()?).ok()?;
            return Some(pair.split_once(':')?.1.to_owned());
        }
        scheme.eq_ignore_ascii_case("bearer").then(|| rest.trim().into())
    };
    token()
        .map(|token| tokens::hash(&token))
        .ok_or_else(|| unauthorized("this route needs a token"))
}

async fn holder(shared: &Shared, hash: &str) -> Result<Agent> {
    let bus = &shared.options.bus;
    if let Some(agent) = tokens::holder(bus, hash).await? {
        return Ok(agent);
    }
    let may_ask = shared.access.strangers.lock().take();
    if may_ask { tokens::fresh_holder(bus, hash).await? } else { None }.ok_or_else(unknown_token)
}

impl FromRequestParts<Arc<Shared>> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, shared: &Arc<Shared>) -> Result<Self> {
        let (hash, access) = (hash_in(&parts.headers)?, &shared.access);
        if hash == access.page_hash {
            return Err(forbidden("the page's token only reads the page")
                .with_hint("`tersely agent token NAME` prints an agent's"));
        }
        let agent = holder(shared, &hash).await?;
        let seat = access.seat(agent.name());
        if !seat.bucket.lock().take() {
            return Err(too_many(format!(
                "{} is over its limit of {} requests a second",
                agent.name(),
                access.rate
            )));
        }
        Ok(Self { agent, seat, bus: shared.options.bus.clone(), hash })
    }
}

impl FromRequestParts<Arc<Shared>> for Watcher {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, shared: &Arc<Shared>) -> Result<Self> {
        let hint = "open the address that `tersely serve` has printed";
        let hash = hash_in(&parts.headers).map_err(|refusal| refusal.with_hint(hint))?;
        if hash == shared.access.page_hash {
            return Ok(Self);
        }
        holder(shared, &hash).await.map_err(|refusal| refusal.with_hint(hint))?;
        Err(forbidden("an agent's token doesn't read the mail of all").with_hint(hint))
    }
}

impl Caller {
    pub(crate) fn must_be(&self, name: &str) -> Result<()> {
        match self.agent.name() == name {
            true => Ok(()),
            false => Err(forbidden(format!(
                "the token is that of {}, and not of {name:.80}",
                self.agent.name()
            ))),
        }
    }

    /// For after a wait, during which its token may have been revoked.
    pub(crate) async fn confirm(&self) -> Result<()> {
        tokens::holder(&self.bus, &self.hash).await?.map(drop).ok_or_else(unknown_token)
    }

    /// Held for as long as a request waits.
    pub(crate) fn begin_waiting(&self) -> Result<OwnedSemaphorePermit> {
        let crowded = |_| {
            too_many(format!(
                "{} has its limit of {MOST_WAITS} requests waiting",
                self.agent.name()
            ))
        };
        self.seat.waits.clone().try_acquire_owned().map_err(crowded)
    }
}
