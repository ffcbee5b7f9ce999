//! Hands a workflow's tasks to an agent on the bus.

use std::time::Duration;

use tersely_acl::{self as acl, Answer, Stop, Task};
use tersely_bus::{Agent, Bus, Error, Letter, Profile, Query};
use tersely_message::{Message, Receiver};
use tokio::runtime::Runtime;

/// The name that tasks are sent under.
const SENDER: &str = "acl";
const HOW_TO_REPLY: &str = "Reply to this message with `tersely send --from YOU --reply-to ID 'your answer'`, or with the tool `send`.";

/// An agent on the bus, or a group, that does the steps of a workflow which need judgement.
pub struct BusAgent {
    bus: Bus,
    sender: Agent,
    receiver: Receiver,
    timeout: Duration,
    runtime: Runtime,
}

/// None for a reply that only says that the task has arrived or goes on.
fn answer_in(reply: &Letter, task: &Task) -> Option<Answer> {
    let message = reply.message();
    let word = |key| {
        message.get(key).map(|value| value.as_str().map_or_else(|| value.to_string(), String::from))
    };
    let text = match message.body() {
        Some(body) => body.to_owned(),
        None => ["result", "data", "msg", "reason"].into_iter().find_map(word).unwrap_or_default(),
    };
    let status = word("status").map(|status| status.to_lowercase());

    match (message.command(), status.as_deref()) {
        ("FAIL" | "FAILED" | "ERR" | "NAK", _)
        | (_, Some("failed" | "fail" | "error" | "blocked" | "red" | "rejected")) => {
            Some(Answer::failed(text))
        }
        (_, Some("ack" | "pending" | "partial" | "started" | "working")) => None,
        ("QUESTION" | "REQ" | "GET", _) if text.is_empty() => Some(Answer::question(reply.text())),
        ("QUESTION" | "REQ" | "GET", _) => Some(Answer::question(text)),
        ("DONE", _)
        | (
            "RES" | "REPORT" | "NOTE",
            Some("done" | "ok" | "success" | "passed" | "green" | "complete" | "completed"),
        ) => Some(Answer::ok(text)),
        ("RES" | "REPORT", None) => {
            Some(Answer::from_words(task, &text).unwrap_or_else(|| Answer::ok(text)))
        }
        ("RES" | "REPORT" | "NOTE", _) => {
            Some(Answer::from_words(task, &text).unwrap_or_else(|| {
                Answer::question(format!(
                    "{} has replied, but states no outcome:\n{text}",
                    reply.sender()
                ))
            }))
        }
        _ => None,
    }
}

impl BusAgent {
    /// `runtime` is the one that the bus was opened on.
    ///
    /// # Errors
    ///
    /// The bus has no agent of this name, or its store fails.
    pub fn new(runtime: Runtime, bus: Bus, name: &str, timeout: Duration) -> Result<Self, Error> {
        let receiver = Receiver::named(name);
        if !matches!(receiver, Receiver::Anycast(_)) {
            runtime.block_on(bus.agent(name))?;
        }

        let sender = runtime.block_on(bus.add_agent(Profile::new(SENDER)))?;
        Ok(Self { bus, sender, receiver, timeout, runtime })
    }

    async fn ask(&self, task: &Task, stop: &Stop) -> Result<Answer, Error> {
        let to_agent = |command| Message::builder(command).receiver(self.receiver.clone());
        let request = to_agent("DO")
            .field("task", task.kind.as_str())
            .field("readonly", task.is_readonly)
            .field("ttl", format!("{}ms", self.timeout.as_millis()));
        let id = self
            .sender
            .send(
                request
                    .body(format!("{}\n\n{HOW_TO_REPLY} {}", task.prompt, Answer::INSTRUCTIONS))
                    .build()?,
            )
            .await?
            .id;
        let (mut replies, started) = (
            self.bus.follow(&Query::new().reference(id.to_string()).last(1)).await?,
            std::time::Instant::now(),
        );
        while !stop.is_requested() && started.elapsed() < self.timeout {
            let Ok(entries) =
                tokio::time::timeout(Duration::from_millis(200), replies.next()).await
            else {
                continue;
            };
            for reply in entries?
                .iter()
                .map(|entry| &entry.letter)
                .filter(|letter| letter.recipients().any(|name| name == SENDER))
            {
                self.sender.ack(&[reply.id()]).await?;
                if let Some(answer) = answer_in(reply, task).filter(|_| {
                    self.receiver == reply.sender().into()
                        || matches!(self.receiver, Receiver::Anycast(_))
                }) {
                    // Or the task would expire, and could be replayed.
                    _ = self.bus.agent(reply.sender()).await?.ack(&[id]).await;
                    return Ok(answer);
                }
            }
        }
        self.sender.send(to_agent("CANCEL").field("ref", id.to_string()).build()?).await?;
        Ok(Answer::failed(format!("no answer to {id} came within {:?}", self.timeout)))
    }
}

impl acl::Agent for BusAgent {
    fn perform(&self, task: &Task, stop: &Stop) -> Answer {
        self.runtime
            .block_on(self.ask(task, stop))
            .unwrap_or_else(|error| Answer::failed(error.to_string()))
    }
}
