//! A bus, and the calls on it that hold nothing open. Times are in seconds.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use tersely::bus::internal::patterns_from_root;
use tersely::bus::{Agent, Bus, Mail, MessageId, Options, Profile, Query, Reserve, project_bus};
use tersely::{Receiver, Tokenizer};
use tokio::sync::watch;

use crate::fault::{Fault, Result};
use crate::json::{duration, parse_options, to_json};
use crate::listings::{list_agents, list_dead_letters, list_tasks, reservations_json};
use crate::mail::{LetterJson, parse_mail, receipt_json};
use crate::reader::{Reader, WeakReader};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    lease: Option<f64>,
    max_attempts: Option<u32>,
    retry_delay: Option<f64>,
    inbox_limit: Option<usize>,
    strict: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Outgoing {
    agent: String,
    /// A text in either dialect, or a JSON form.
    mail: String,
    to: Option<String>,
    key: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Search {
    thread: Option<String>,
    agent: Option<String>,
    text: Option<String>,
    unanswered: bool,
    last: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Reserving {
    agent: String,
    patterns: Vec<String>,
    duration: Option<f64>,
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Call {
    AddAgent { name: String, role: Option<String>, groups: Option<Vec<String>> },
    FindAgent { name: String },
    RemoveAgent { name: String },
    Agents {},
    Send(Outgoing),
    Reply { id: String, outgoing: Outgoing },
    Request { timeout: Option<f64>, outgoing: Outgoing },
    Ack { agent: String, ids: Vec<String> },
    Log(Search),
    DeadLetters {},
    Replay { id: String },
    Tasks { unfinished: Option<bool> },
    Reserve(Reserving),
    Release { agent: String, patterns: Vec<String> },
    Reservations {},
}

/// A bus until it is closed. Clones share it.
#[derive(Clone)]
pub struct Connection {
    open: Arc<Mutex<Option<Open>>>,
    is_closed: watch::Sender<bool>,
}

struct Open {
    bus: Bus,
    /// The agents that were added or found, so that sending needn't look its agent up in the store.
    agents: HashMap<String, Agent>,
    readers: Vec<WeakReader>,
}

/// Reads the JSON of [`Settings`].
fn bus_options(json: &str) -> Result<Options> {
    let settings: Settings = parse_options(json)?;

    let mut options = Options::new().strict(settings.strict);
    if let Some(attempts) = settings.max_attempts {
        options = options.max_attempts(attempts);
    }
    if let Some(limit) = settings.inbox_limit {
        options = options.inbox_limit(limit);
    }
    if let Some(seconds) = settings.lease {
        options = options.lease(duration(seconds)?);
    }
    if let Some(seconds) = settings.retry_delay {
        options = options.retry_delay(duration(seconds)?);
    }
    Ok(options)
}

/// The bus that the command line would use.
fn default_location() -> OsString {
    match std::env::var_os("TERSELY_BUS") {
        Some(location) if !location.is_empty() => location,
        _ => project_bus(Path::new(".")).into(),
    }
}

impl Search {
    fn query(self) -> Query {
        let mut query = Query::new().unanswered(self.unanswered);
        if let Some(thread) = self.thread {
            query = query.thread(thread);
        }
        if let Some(agent) = self.agent {
            query = query.agent(agent);
        }
        if let Some(text) = &self.text {
            query = query.text(text);
        }
        if let Some(count) = self.last {
            query = query.last(count);
        }
        query
    }
}

impl Connection {
    fn new(bus: Bus) -> Self {
        let open = Open { bus, agents: HashMap::new(), readers: Vec::new() };
        Self { open: Arc::new(Mutex::new(Some(open))), is_closed: watch::Sender::new(false) }
    }

    /// A bus within this process.
    pub fn memory(settings: &str) -> Result<Self> {
        Ok(Self::new(bus_options(settings)?.memory()))
    }

    /// Opens the bus at a location, or with none the one that the command line would use.
    pub async fn open(location: Option<String>, settings: &str) -> Result<Self> {
        let location = location.map_or_else(default_location, OsString::from);
        Ok(Self::new(bus_options(settings)?.open(location).await?))
    }

    /// Ends its readers and the requests that wait, and refuses further calls. Other calls that have begun are finished.
    pub async fn close(&self) -> Result<()> {
        let Some(open) = self.open.lock().take() else { return Ok(()) };
        self.is_closed.send_replace(true);

        // Every reader is closed even if one fails, and the first failure is reported.
        let mut outcome = Ok(());
        for reader in open.readers.iter().filter_map(WeakReader::upgrade) {
            outcome = outcome.and(reader.close().await);
        }
        outcome
    }

    /// Runs `action` under the lock, or fails if the connection is closed.
    fn with_open<T>(&self, action: impl FnOnce(&mut Open) -> T) -> Result<T> {
        match self.open.lock().as_mut() {
            Some(open) => Ok(action(open)),
            None => Err(Fault::closed()),
        }
    }

    /// Keeps an agent for later calls, and gives its name as JSON.
    fn remember(&self, agent: Agent) -> Result<String> {
        let name = to_json(&agent.name());
        self.with_open(|open| open.agents.insert(agent.name().into(), agent))?;
        Ok(name)
    }

    fn agent(&self, name: &str) -> Result<Agent> {
        let agent = self.with_open(|open| open.agents.get(name).cloned())?;
        agent.ok_or_else(|| Fault::option("get an agent from the bus's `add_agent` or `agent`"))
    }

    /// A reader of an agent's mail. With a number of `handlers` it serves: it hands out so many messages at
    /// once, and answers the protocol's own.
    pub fn reader(&self, agent: &str, handlers: Option<u32>, is_packed: bool) -> Result<Reader> {
        let mut inbox = self.agent(agent)?.inbox();
        if let Some(handlers) = handlers {
            inbox = inbox.concurrency(handlers as usize);
        }
        if is_packed {
            inbox = inbox.packed(Tokenizer::default());
        }

        let reader = Reader::new(inbox, handlers.is_some());
        self.with_open(|open| {
            open.readers.retain(|reader| reader.upgrade().is_some());
            open.readers.push(reader.downgrade());
        })?;
        Ok(reader)
    }

    /// Carries out a call, and gives its result as JSON.
    pub async fn call(&self, call: &str) -> Result<String> {
        let bus = self.with_open(|open| open.bus.clone())?;
        match parse_options(call)? {
            Call::AddAgent { name, role, groups } => {
                self.remember(bus.add_agent(profile(name, role, groups)).await?)
            }
            Call::FindAgent { name } => self.remember(bus.agent(&name).await?),
            Call::RemoveAgent { name } => Ok(to_json(&bus.remove_agent(&name).await?)),
            Call::Agents {} => list_agents(&bus).await,
            Call::Send(outgoing) => {
                let (agent, mail) = self.sender_and_mail(outgoing)?;
                Ok(receipt_json(agent.send(mail).await?))
            }
            Call::Reply { id, outgoing } => {
                let (agent, mail) = self.sender_and_mail(outgoing)?;
                Ok(receipt_json(agent.reply(id.parse()?, mail).await?))
            }
            Call::Request { timeout, outgoing } => self.request(outgoing, timeout).await,
            Call::Ack { agent, ids } => self.ack(&agent, &ids).await,
            Call::Log(search) => search_log(&bus, search).await,
            Call::DeadLetters {} => list_dead_letters(&bus).await,
            Call::Replay { id } => Ok(to_json(&bus.replay(id.parse()?).await?)),
            Call::Tasks { unfinished } => list_tasks(&bus, unfinished == Some(true)).await,
            Call::Reserve(reserving) => self.reserve(reserving).await,
            Call::Release { agent, patterns } => {
                Ok(to_json(&self.agent(&agent)?.release(&patterns_from_root(&patterns)?).await?))
            }
            Call::Reservations {} => Ok(reservations_json(bus.reservations().await?)),
        }
    }

    async fn reserve(&self, reserving: Reserving) -> Result<String> {
        let mut request = Reserve::new(patterns_from_root(&reserving.patterns)?);
        if let Some(seconds) = reserving.duration {
            request = request.duration(duration(seconds)?);
        }
        if let Some(reason) = &reserving.reason {
            request = request.reason(reason);
        }
        Ok(reservations_json(self.agent(&reserving.agent)?.reserve(request).await?))
    }

    fn sender_and_mail(&self, outgoing: Outgoing) -> Result<(Agent, Mail)> {
        let mut mail = parse_mail(&outgoing.mail)?;
        if let Some(name) = &outgoing.to {
            mail = mail.to(Receiver::named(name));
        }
        if let Some(key) = outgoing.key {
            mail = mail.key(key);
        }
        Ok((self.agent(&outgoing.agent)?, mail))
    }

    /// Sends mail and waits for its reply, or until the connection is closed.
    async fn request(&self, outgoing: Outgoing, timeout: Option<f64>) -> Result<String> {
        let (agent, mail) = self.sender_and_mail(outgoing)?;
        let timeout = duration(timeout.unwrap_or(f64::INFINITY))?;

        let mut is_closed = self.is_closed.subscribe();
        tokio::select! {
            reply = agent.request(mail, timeout) => Ok(to_json(&LetterJson::new(&reply?))),
            _ = is_closed.wait_for(|is_closed| *is_closed) => Err(Fault::closed()),
        }
    }

    async fn ack(&self, agent: &str, ids: &[String]) -> Result<String> {
        let mut parsed: Vec<MessageId> = Vec::with_capacity(ids.len());
        for id in ids {
            parsed.push(id.parse()?);
        }
        Ok(to_json(&self.agent(agent)?.ack(&parsed).await?))
    }
}

fn profile(name: String, role: Option<String>, groups: Option<Vec<String>>) -> Profile {
    let mut profile = Profile::new(name);
    if let Some(role) = role {
        profile = profile.role(role);
    }
    for group in groups.into_iter().flatten() {
        profile = profile.group(group);
    }
    profile
}

async fn search_log(bus: &Bus, search: Search) -> Result<String> {
    let entries = bus.log(&search.query()).await?;
    let letters: Vec<_> = entries.iter().map(|entry| LetterJson::new(&entry.letter)).collect();
    Ok(to_json(&letters))
}
