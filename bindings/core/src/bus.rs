//! A bus, and the calls on it that hold nothing open. Times are in seconds.

use parking_lot::Mutex;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use tersely::bus::{
    Agent, AgentInfo, Bus, Mail, MessageId, NoteDraft, Options, Profile, Query, Receipt,
    project_bus,
};
use tersely::{Receiver, Value};
use tersely_message::internal::Payload;
use tokio::sync::watch;

use crate::fault::{Fault, Result, options, written};
use crate::mail::{Reader, WeakReader, shown};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    lease: Option<f64>,
    max_attempts: Option<u32>,
    retry_delay: Option<f64>,
    inbox_limit: Option<usize>,
    strict: bool,
}

/// `mail` is a text in either dialect, or a JSON form.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Outgoing {
    agent: String,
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
}

/// A bus until it is closed. Clones share it.
#[derive(Clone)]
pub struct Connection {
    open: Arc<Mutex<Option<Open>>>,
    is_closed: watch::Sender<bool>,
}

struct Open {
    bus: Bus,
    /// Finding an agent asks the store, and sending needn't.
    agents: HashMap<String, Agent>,
    readers: Vec<WeakReader>,
}

pub(crate) fn duration(seconds: f64) -> Result<Duration> {
    let duration = Duration::try_from_secs_f64(seconds.min(u32::MAX.into()))
        .ok()
        .filter(|_| !seconds.is_nan());
    duration.ok_or_else(|| Fault::option("a time is 0 or more"))
}

/// The header of a note's JSON form may lack what the bus knows.
pub(crate) fn mail_in(text: &str) -> Result<Mail> {
    if !text.trim_start().starts_with('{') {
        return Ok(text.into());
    }
    match Payload::in_json_form(text).map_err(Fault::from) {
        Ok(Payload::Note(note)) => Ok(note.into()),
        Ok(payload) => Ok(payload.into_message()?.into()),
        Err(fault) => text.parse().ok().as_ref().and_then(draft_in).map(Mail::from).ok_or(fault),
    }
}

fn draft_in(form: &Value) -> Option<NoteDraft> {
    let (Value::Map(fields), Some(Value::Map(header))) = (form, form.get("header")) else {
        return None;
    };
    let body = form
        .get("body")
        .map_or(Some(""), Value::as_str)
        .filter(|_| fields.iter().all(|(key, _)| key == "header" || key == "body"))?;
    header.iter().try_fold(NoteDraft::new(body), |draft, (key, value)| {
        Some(draft.field(key, value.as_str()?))
    })
}

pub(crate) fn receipt(Receipt { id, is_repeat, .. }: Receipt) -> String {
    json!({"id": id.to_string(), "repeat": is_repeat}).to_string()
}

impl Settings {
    fn options(self) -> Result<Options> {
        let options = self
            .max_attempts
            .into_iter()
            .fold(Options::new().strict(self.strict), Options::max_attempts);
        let options = self.inbox_limit.into_iter().fold(options, Options::inbox_limit);
        let options =
            self.lease.map(duration).transpose()?.into_iter().fold(options, Options::lease);
        Ok(self
            .retry_delay
            .map(duration)
            .transpose()?
            .into_iter()
            .fold(options, Options::retry_delay))
    }
}

impl Search {
    fn query(self) -> Query {
        let query =
            self.thread.into_iter().fold(Query::new().unanswered(self.unanswered), Query::thread);
        let query = self
            .text
            .as_deref()
            .into_iter()
            .fold(self.agent.into_iter().fold(query, Query::agent), Query::text);
        self.last.into_iter().fold(query, Query::last)
    }
}

impl Connection {
    fn new(bus: Bus) -> Self {
        let open = Open { bus, agents: HashMap::new(), readers: Vec::new() };
        Self { open: Arc::new(Some(open).into()), is_closed: watch::Sender::new(false) }
    }

    /// A bus within this process.
    pub fn memory(settings: &str) -> Result<Self> {
        Ok(Self::new(options::<Settings>(settings)?.options()?.memory()))
    }

    /// With no location, the bus that the command line would use.
    pub async fn open(location: Option<String>, settings: &str) -> Result<Self> {
        let given = location
            .map(Into::into)
            .or_else(|| std::env::var_os("TERSELY_BUS").filter(|location| !location.is_empty()));
        let location = given.unwrap_or_else(|| project_bus(Path::new(".")).into());
        Ok(Self::new(options::<Settings>(settings)?.options()?.open(location).await?))
    }

    /// Ends its readers and the requests that wait, and refuses further calls. Other calls that have begun are finished.
    pub async fn close(&self) -> Result<()> {
        let Some(open) = self.open.lock().take() else { return Ok(()) };
        self.is_closed.send_replace(true);
        let mut outcome = Ok(());
        for reader in open.readers.iter().filter_map(WeakReader::upgrade) {
            outcome = outcome.and(reader.close().await);
        }
        outcome
    }

    fn with<T>(&self, look: impl FnOnce(&mut Open) -> T) -> Result<T> {
        self.open.lock().as_mut().map(look).ok_or_else(Fault::closed)
    }

    fn remember(&self, agent: Agent) -> Result<String> {
        let name = written(&agent.name());
        self.with(|open| open.agents.insert(agent.name().into(), agent)).map(|_| name)
    }

    fn agent(&self, name: &str) -> Result<Agent> {
        self.with(|open| open.agents.get(name).cloned())?
            .ok_or_else(|| Fault::option("an agent comes from its bus"))
    }

    /// A reader of an agent's mail. With `is_serving`, the protocol's own messages are answered for it.
    pub fn reader(&self, agent: &str, is_serving: bool, is_packed: bool) -> Result<Reader> {
        let inbox = self.agent(agent)?.inbox();
        let inbox = if is_packed { inbox.packed(tersely::Tokenizer::default()) } else { inbox };
        let reader = Reader::new(inbox, is_serving);
        self.with(|open| {
            open.readers.retain(|reader| reader.upgrade().is_some());
            open.readers.push(reader.downgrade());
        })?;
        Ok(reader)
    }

    fn outgoing(&self, Outgoing { agent, mail, to, key }: Outgoing) -> Result<(Agent, Mail)> {
        let mail = to.as_deref().map(Receiver::named).into_iter().fold(mail_in(&mail)?, Mail::to);
        Ok((self.agent(&agent)?, key.into_iter().fold(mail, Mail::key)))
    }

    /// Carries out a call, and gives its result as JSON.
    pub async fn call(&self, call: &str) -> Result<String> {
        let bus = self.with(|open| open.bus.clone())?;
        Ok(match options(call)? {
            Call::AddAgent { name, role, groups } => {
                let profile = role.into_iter().fold(Profile::new(name), Profile::role);
                self.remember(
                    bus.add_agent(groups.into_iter().flatten().fold(profile, Profile::group))
                        .await?,
                )?
            }
            Call::FindAgent { name } => self.remember(bus.agent(&name).await?)?,
            Call::RemoveAgent { name } => written(&bus.remove_agent(&name).await?),
            Call::Agents {} => {
                let shown = |AgentInfo { name, role, groups, topics, pending, .. }| json!({"name": name, "role": role, "groups": groups, "topics": topics, "pending": pending});
                written(&Vec::from_iter(bus.agents().await?.into_iter().map(shown)))
            }
            Call::Send(outgoing) => {
                let (agent, mail) = self.outgoing(outgoing)?;
                receipt(agent.send(mail).await?)
            }
            Call::Reply { id, outgoing } => {
                let (agent, mail) = self.outgoing(outgoing)?;
                receipt(agent.reply(id.parse()?, mail).await?)
            }
            Call::Request { timeout, outgoing } => {
                let (agent, mail) = self.outgoing(outgoing)?;
                let (timeout, mut is_closed) =
                    (duration(timeout.unwrap_or(f64::INFINITY))?, self.is_closed.subscribe());
                tokio::select! {
                    reply = agent.request(mail, timeout) => written(&shown(&reply?, None, ())),
                    _ = is_closed.wait_for(|is_closed| *is_closed) => return Err(Fault::closed()),
                }
            }
            Call::Ack { agent, ids } => {
                let ids = ids
                    .iter()
                    .map(|id| id.parse())
                    .collect::<std::result::Result<Vec<MessageId>, _>>()?;
                written(&self.agent(&agent)?.ack(&ids).await?)
            }
            Call::Log(search) => written(&Vec::from_iter(
                bus.log(&search.query()).await?.iter().map(|entry| shown(&entry.letter, None, ())),
            )),
            Call::DeadLetters {} => {
                let all = bus.dead_letters().await?;
                written(&Vec::from_iter(all.iter().map(|dead| {
                    shown(
                        &dead.letter,
                        None,
                        json!({"recipient": dead.recipient, "reason": dead.reason}),
                    )
                })))
            }
            Call::Replay { id } => written(&bus.replay(id.parse()?).await?),
        })
    }
}
