//! Hands a workflow's tasks to an agent on the bus.

use std::time::{Duration, Instant};

use tersely_acl::{self as acl, Answer, Stop, Task};
use tersely_bus::{Agent, Bus, Error, Letter, MessageId, Profile, Query};
use tersely_message::{Message, Receiver};
use tokio::runtime::Runtime;
use tokio::time::timeout;
use tracing::{debug, warn};

use crate::value::plain_text;

/// The name that tasks are sent under.
const SENDER: &str = "acl";
const HOW_TO_REPLY: &str = "Reply to this message with `tersely send --from YOU --reply-to ID 'your answer'`, or with the tool `send`.";
/// A [`Stop`] can't be awaited, so a wait for a reply checks it this often.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// An agent on the bus, or a group, that does the steps of a workflow which need judgement.
pub struct BusAgent {
    bus: Bus,
    sender: Agent,
    receiver: Receiver,
    timeout: Duration,
    runtime: Runtime,
}

impl BusAgent {
    /// `runtime` is the one that the bus was opened on.
    ///
    /// # Errors
    ///
    /// The bus has no agent of this name, or its store fails.
    pub fn new(runtime: Runtime, bus: Bus, name: &str, timeout: Duration) -> Result<Self, Error> {
        let receiver = Receiver::named(name);
        // A mistyped name fails here, before the workflow has done anything.
        if !matches!(receiver, Receiver::Anycast(_)) {
            runtime.block_on(bus.agent(name))?;
        }

        let sender = runtime.block_on(bus.add_agent(Profile::new(SENDER)))?;
        Ok(Self { bus, sender, receiver, timeout, runtime })
    }

    async fn ask(&self, task: &Task, stop: &Stop) -> Result<Answer, Error> {
        let id = self.send_task(task).await?;
        debug!(%id, "sent a workflow's task");

        if let Some(answer) = self.wait_for_answer(id, task, stop).await? {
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
        id: MessageId,
        task: &Task,
        stop: &Stop,
    ) -> Result<Option<Answer>, Error> {
        let mut replies = self.bus.follow(&Query::new().reference(id.to_string()).last(1)).await?;
        let started = Instant::now();

        while !stop.is_requested() && started.elapsed() < self.timeout {
            let Ok(entries) = timeout(POLL_INTERVAL, replies.next()).await else { continue };
            for entry in entries? {
                let reply = &entry.letter;
                if !reply.recipients().any(|name| name == SENDER) {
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

impl acl::Agent for BusAgent {
    fn perform(&self, task: &Task, stop: &Stop) -> Answer {
        match self.runtime.block_on(self.ask(task, stop)) {
            Ok(answer) => answer,
            Err(error) => Answer::failed(error.to_string()),
        }
    }
}

/// None for a reply that only says that the task has arrived or goes on.
fn answer_in(reply: &Letter, task: &Task) -> Option<Answer> {
    let message = reply.message();
    let text = text_of(message);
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
    Some(answer)
}

/// A reply's body, or else the first field that may hold its result. A bare `DONE` has neither.
fn text_of(message: &Message) -> String {
    if let Some(body) = message.body() {
        return body.to_owned();
    }
    for key in ["result", "data", "msg", "reason"] {
        if let Some(value) = message.get(key) {
            return plain_text(value);
        }
    }
    String::new()
}
