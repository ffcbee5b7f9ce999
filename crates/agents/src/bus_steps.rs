//! Hands a workflow's tasks to agents on the bus.

use std::time::{Duration, Instant};

use tersely_acl::{self as acl, Answer, Stop, Task};
use tersely_bus::internal::cause_of_death;
use tersely_bus::{Agent, Bus, Error, Follower, Letter, MessageId, Profile, Query};
use tersely_message::{Message, Receiver, Value};
use tokio::runtime::Handle;
use tokio::time::timeout;
use tracing::{debug, warn};

use crate::value::{content_fields, plain_text};

/// The name that tasks are sent under.
const SENDER: &str = "acl";
const HOW_TO_REPLY: &str = "Reply to this message with your tool for sending, or with `tersely send --from YOU --reply-to ID 'your answer'`.";
/// A [`Stop`] can't be awaited, so a wait for a reply checks it this often.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// The agents and groups of a bus, each of which is an object in a workflow.
#[derive(Clone)]
pub struct BusTeam {
    bus: Bus,
    runtime: Handle,
    timeout: Duration,
}

/// An agent on the bus, or a group, that does the steps of a workflow which need judgement.
pub struct BusAgent {
    team: BusTeam,
    receiver: Receiver,
}

/// One task on its way to its receiver.
struct Handover<'h> {
    bus: &'h Bus,
    sender: Agent,
    receiver: Receiver,
    timeout: Duration,
}

impl BusTeam {
    /// `runtime` is the one that the bus was opened on, and another thread must drive it. `timeout` is that of one task.
    pub fn new(runtime: Handle, bus: Bus, timeout: Duration) -> Self {
        Self { bus, runtime, timeout }
    }

    /// One agent, or with `<name>` a group.
    ///
    /// # Errors
    ///
    /// The bus has no agent of this name, or its store fails.
    pub fn agent(self, name: &str) -> Result<BusAgent, Error> {
        let receiver = Receiver::named(name);
        // A mistyped name fails here, before the workflow has done anything.
        if !matches!(receiver, Receiver::Anycast(_)) {
            self.runtime.block_on(self.bus.agent(name))?;
        }
        Ok(BusAgent { team: self, receiver })
    }

    async fn ask(&self, receiver: Receiver, task: &Task, stop: &Stop) -> Result<Answer, Error> {
        let sender = self.bus.add_agent(Profile::new(SENDER)).await?;
        Handover { bus: &self.bus, sender, receiver, timeout: self.timeout }.ask(task, stop).await
    }

    /// An agent goes before a group of the same name.
    async fn ask_member(&self, name: &str, task: &Task, stop: &Stop) -> Result<Answer, Error> {
        let is_agent = self.bus.agents().await?.iter().any(|agent| agent.name == name);
        let receiver = if is_agent { name.into() } else { Receiver::named(&format!("<{name}>")) };
        self.ask(receiver, task, stop).await
    }
}

impl acl::Team for BusTeam {
    fn members(&self) -> Vec<String> {
        match self.runtime.block_on(self.bus.agents()) {
            Ok(agents) => agents
                .into_iter()
                .flat_map(|agent| [agent.name].into_iter().chain(agent.groups))
                .filter(|name| name != SENDER)
                .collect(),
            Err(error) => {
                warn!(kind = ?error.kind(), "can't list the agents on the bus");
                Vec::new()
            }
        }
    }

    fn perform(&self, member: &str, task: &Task, stop: &Stop) -> Answer {
        answer_or_failure(self.runtime.block_on(self.ask_member(member, task, stop)))
    }
}

impl acl::Agent for BusAgent {
    fn perform(&self, task: &Task, stop: &Stop) -> Answer {
        let asking = self.team.ask(self.receiver.clone(), task, stop);
        answer_or_failure(self.team.runtime.block_on(asking))
    }
}

fn answer_or_failure(outcome: Result<Answer, Error>) -> Answer {
    match outcome {
        Ok(answer) => answer,
        Err(error) => Answer::failed(error.to_string()),
    }
}

impl Handover<'_> {
    async fn ask(&self, task: &Task, stop: &Stop) -> Result<Answer, Error> {
        // Following begins before the task is sent, so that no reply can be missed.
        let replies = self.bus.follow(&Query::new().agent(SENDER).last(0)).await?;
        let id = self.send_task(task).await?;
        debug!(%id, "sent a workflow's task");

        if let Some(answer) = self.wait_for_answer(replies, id, task, stop).await? {
            return Ok(answer);
        }

        debug!(%id, is_stopped = stop.is_requested(), "cancelling a task that has no answer");
        let cancel = Message::builder("CANCEL")
            .receiver(self.receiver.clone())
            .field("ref", id.to_string())
            .build()?;
        self.sender.send(cancel).await?;
        Ok(Answer::failed(format!("no answer to {id} came within {:?}", self.timeout)))
    }

    async fn send_task(&self, task: &Task) -> Result<MessageId, Error> {
        let request = Message::builder("DO")
            .receiver(self.receiver.clone())
            .field("task", task.kind.as_str())
            .field("readonly", task.is_readonly)
            .field("ttl", format!("{}ms", self.timeout.as_millis()))
            .body(format!("{}\n\n{HOW_TO_REPLY} {}", task.prompt, Answer::INSTRUCTIONS))
            .build()?;
        Ok(self.sender.send(request).await?.id)
    }

    /// None if the time is up, or the run is stopped.
    async fn wait_for_answer(
        &self,
        mut replies: Follower,
        id: MessageId,
        task: &Task,
        stop: &Stop,
    ) -> Result<Option<Answer>, Error> {
        let letter = self.bus.letter(id).await?;
        let mut death: Option<String> = None;
        let started = Instant::now();

        while !stop.is_requested() && started.elapsed() < self.timeout {
            let Ok(entries) = timeout(POLL_INTERVAL, replies.next()).await else {
                // A reply that came just before the death has been read by now.
                if let Some(cause) = death {
                    return Ok(Some(Answer::failed(cause)));
                }
                death = cause_of_death(self.bus, &letter).await?;
                continue;
            };
            for entry in entries? {
                let reply = &entry.letter;
                if !reply.recipients().any(|name| name == SENDER) || !is_about(reply, &letter) {
                    continue;
                }
                self.sender.ack(&[reply.id()]).await?;

                if let Some(answer) = answer_in(reply, task)
                    && self.may_answer(reply.sender())
                {
                    self.ack_task(id, reply.sender()).await?;
                    return Ok(Some(answer));
                }
                debug!(task = %id, reply = %reply.id(), "a reply doesn't end its task");
            }
        }
        Ok(None)
    }

    fn may_answer(&self, agent: &str) -> bool {
        self.receiver == agent.into() || matches!(self.receiver, Receiver::Anycast(_))
    }

    /// Acknowledges a task for the agent that answered it. Otherwise it would expire, and could be replayed.
    async fn ack_task(&self, id: MessageId, agent: &str) -> Result<(), Error> {
        let agent = self.bus.agent(agent).await?;
        if let Err(error) = agent.ack(&[id]).await {
            warn!(%id, kind = ?error.kind(), "can't acknowledge an answered task");
        }
        Ok(())
    }
}

/// Whether a letter answers a task, or names it in `refs`.
fn is_about(letter: &Letter, task: &Letter) -> bool {
    let id = task.id().to_string();
    let refs = letter.message().get("refs").map(plain_text).unwrap_or_default();
    letter.is_reply_to(task) || refs.split(|c: char| !c.is_alphanumeric()).any(|word| word == id)
}

/// None for a reply that only says that the task has arrived or goes on.
fn answer_in(reply: &Letter, task: &Task) -> Option<Answer> {
    let message = reply.message();
    let mut fields = content_fields(message);
    // A reply may repeat which task it is about.
    fields.retain(|(key, value)| key != "task" || value.as_str() != Some(&task.kind));
    let text = text_of(message, &fields);
    let status = message.get("status").map(|status| plain_text(status).to_lowercase());

    let answer = match (message.command(), status.as_deref()) {
        ("FAIL" | "FAILED" | "ERR" | "NAK", _)
        | (_, Some("failed" | "fail" | "error" | "blocked" | "red" | "rejected")) => {
            Answer::failed(text)
        }
        (_, Some("ack" | "pending" | "partial" | "started" | "working")) => return None,
        ("QUESTION" | "REQ" | "GET", _) if text.is_empty() => Answer::question(reply.text()),
        ("QUESTION" | "REQ" | "GET", _) => Answer::question(text),
        ("DONE", _)
        | (
            "RES" | "REPORT" | "NOTE",
            Some("done" | "ok" | "success" | "passed" | "green" | "complete" | "completed"),
        ) => Answer::ok(text),
        // A result with no status is a success, unless its words say otherwise.
        ("RES" | "REPORT", None) => {
            Answer::from_words(task, &text).unwrap_or_else(|| Answer::ok(text))
        }
        ("RES" | "REPORT" | "NOTE", _) => Answer::from_words(task, &text).unwrap_or_else(|| {
            let sender = reply.sender();
            Answer::question(format!("{sender} has replied, but states no outcome:\n{text}"))
        }),
        _ => return None,
    };
    Some(answer.with_fields(fields))
}

/// A reply's body, or else the field that holds its result. With several fields and none of these, it has no text.
fn text_of(message: &Message, fields: &[(String, Value)]) -> String {
    if let Some(body) = message.body() {
        // The task asks for this last line, which says nothing after the command `DONE`.
        let is_done = message.command() == "DONE";
        return body
            .trim_end()
            .strip_suffix("\nDONE")
            .filter(|_| is_done)
            .unwrap_or(body)
            .to_owned();
    }
    for key in ["result", "data", "msg", "reason"] {
        if let Some(value) = message.get(key) {
            return plain_text(value);
        }
    }

    let results: Vec<_> = fields.iter().filter(|(key, _)| key != "status").collect();
    match results[..] {
        [(_, only)] => plain_text(only),
        _ => String::new(),
    }
}
