//! Hands a workflow's tasks to an agent on the bus.

use std::time::Duration;

use tersely::acl::{self, Answer, Stop, Task};
use tersely::bus::{Agent, Bus, Error, Letter, Profile, Query};
use tersely::{Message, Receiver};
use tokio::runtime::Runtime;

use crate::cli::connect::{BusOption, runtime};
use crate::cli::failure::Result;

/// The name that tasks are sent under.
const SENDER: &str = "acl";
const HOW_TO_ANSWER: &str = "Reply to this message, and begin your reply with DONE or FAIL: `tersely send --from YOU --reply-to ID 'DONE your answer'`, or the tool `send`.";
const FAILING: &[&str] = &["FAIL", "FAILED", "ERR", "ERROR", "NAK", "BLOCKED"];

pub(crate) struct BusAgent {
    bus: Bus,
    sender: Agent,
    receiver: Receiver,
    timeout: Duration,
    runtime: Runtime,
}

/// None for a reply that only says that the task has arrived or goes on.
fn answer_in(reply: &Letter) -> Option<Answer> {
    let message = reply.message();
    let word = |key| {
        message.get(key).map(|value| value.as_str().map_or_else(|| value.to_string(), String::from))
    };
    let said =
        || ["result", "data", "msg", "reason"].into_iter().find_map(word).unwrap_or_default();
    let text = message.body().map_or_else(said, String::from);
    match (message.command(), word("status").unwrap_or_default().to_lowercase().as_str()) {
        ("FAIL" | "ERR" | "NAK", _) | (_, "failed" | "fail" | "error" | "blocked" | "red") => {
            Some(Answer::failed(text))
        }
        (_, "ack" | "pending" | "partial") => None,
        ("NOTE", "") => Some(answer_in_words(&text)),
        ("DONE" | "RES" | "REPORT" | "NOTE", _) => Some(Answer::ok(text)),
        _ => None,
    }
}

/// Nobody would answer a question, so one that stands alone fails the task.
fn answer_in_words(text: &str) -> Answer {
    let (first, rest) = text
        .trim()
        .split_at(text.trim().find(|c: char| !c.is_alphabetic()).unwrap_or(text.trim().len()));
    let is_verdict = rest.is_empty()
        || rest.starts_with([':', ';', '.', ',', '\n'])
        || first == first.to_uppercase();
    let is_question =
        text.trim_end().ends_with('?') && !text.contains([';', '\n']) && !text.contains(". ");
    match first.to_uppercase().as_str() {
        "DONE" if first == "DONE" => Answer::ok(rest.trim_start_matches([':', ';', ',']).trim()),
        word if is_question || (is_verdict && FAILING.contains(&word)) => Answer::failed(text),
        _ => Answer::ok(text),
    }
}

impl BusAgent {
    pub(crate) fn connect(option: &BusOption, name: &str, timeout: Duration) -> Result<Self> {
        let (runtime, receiver) = (runtime()?, Receiver::named(name));
        let (bus, sender) = runtime.block_on(async {
            let bus = option.open().await?;
            if !matches!(receiver, Receiver::Anycast(_)) {
                bus.agent(name).await?;
            }
            let sender = bus.add_agent(Profile::new(SENDER)).await?;
            Result::Ok((bus, sender))
        })?;
        Ok(Self { bus, sender, receiver, timeout, runtime })
    }

    async fn ask(&self, task: &Task, stop: &Stop) -> std::result::Result<Answer, Error> {
        let to_agent = |command| Message::builder(command).receiver(self.receiver.clone());
        let request = to_agent("DO")
            .field("task", task.kind.as_str())
            .field("readonly", task.is_readonly)
            .field("ttl", format!("{}ms", self.timeout.as_millis()));
        let id = self
            .sender
            .send(request.body(format!("{}\n\n{HOW_TO_ANSWER}", task.prompt)).build()?)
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
                if let Some(answer) = answer_in(reply).filter(|_| {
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
