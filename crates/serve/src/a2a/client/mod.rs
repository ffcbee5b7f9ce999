//! Sends to an agent outside the bus.

mod connection;
mod error;

use std::time::Duration;

use a2a::{Part, PartContent, Role, SendMessageResponse, Task, TaskState};
use reqwest::Url;
use serde::Serialize;
use serde_json::{Value, json};
use tersely_message::Dialect;
use tokio::time::{Instant, sleep, timeout};
use tracing::{debug, warn};

use super::part_of;
use connection::Connection;
pub use error::Error;

/// How long polls for a task may fail, as during a restart, before we give up.
const MAX_OUTAGE: Duration = Duration::from_secs(10);
/// The pause between polls grows from the first of these to the second.
const MIN_PAUSE: Duration = Duration::from_millis(25);
const MAX_PAUSE: Duration = Duration::from_secs(2);

/// What to send.
pub struct Outgoing {
    /// Its text.
    pub text: String,
    /// None for plain words.
    pub dialect: Option<Dialect>,
    /// Whether it goes in a data part.
    pub is_data: bool,
    /// Its `messageId`, if that isn't to be a new one.
    pub id: Option<String>,
    /// Its `contextId`.
    pub context: Option<String>,
    /// The task that it goes on with.
    pub task: Option<String>,
}

/// How a call has ended.
#[derive(Serialize)]
pub struct Answer {
    /// None if the agent answered with a message alone.
    pub task: Option<String>,
    /// The context.
    pub context: Option<String>,
    /// Such as `completed` or `input-required`.
    pub state: String,
    /// Each part of the artifacts, or else of the agent's last message.
    pub texts: Vec<String>,
    /// Why the state may be out of date.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trouble: Option<String>,
}

/// An agent that has been found by its card.
pub struct Peer(Connection);

impl Peer {
    /// Reads the card that is at a URL, or under it.
    ///
    /// # Errors
    ///
    /// There is none, it offers nothing that we speak, or it would lead the token to another server.
    pub async fn find(url: &Url, token: Option<String>) -> Result<Self, Error> {
        let connection = Connection::open(url, token).await?;
        Ok(Self(connection))
    }

    /// Sends a message, and polls its task until that is over, needs something, or `wait` has passed.
    ///
    /// # Errors
    ///
    /// The agent refuses, or can't be reached.
    pub async fn send(&self, outgoing: Outgoing, wait: Duration) -> Result<Answer, Error> {
        let sent = self.0.send_message(outgoing.into_message()).await;
        match sent? {
            SendMessageResponse::Task(task) => Ok(self.follow(task, wait).await),
            SendMessageResponse::Message(message) => Ok(Answer::from_message(message)),
        }
    }

    /// Polls an earlier task in the same way.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send).
    pub async fn resume(&self, task: &str, wait: Duration) -> Result<Answer, Error> {
        let task = self.0.get_task(task).await?;
        Ok(self.follow(task, wait).await)
    }

    async fn follow(&self, mut task: Task, wait: Duration) -> Answer {
        let started = Instant::now();
        let mut last_success = started;
        let mut last_error = None;
        let mut pause = MIN_PAUSE;

        while matches!(task.status.state, TaskState::Submitted | TaskState::Working)
            && started.elapsed() < wait
            && last_success.elapsed() < MAX_OUTAGE
        {
            sleep(pause.min(wait.saturating_sub(started.elapsed()))).await;
            pause = MAX_PAUSE.min(pause * 3 / 2);

            let polled = timeout(MAX_OUTAGE, self.0.get_task(&task.id)).await;
            match polled.unwrap_or(Err(Error::TimedOut)) {
                Ok(newer) => {
                    task = newer;
                    last_success = Instant::now();
                    last_error = None;
                }
                // The message was accepted, so the caller needs the task's id more than an error.
                Err(error) => {
                    warn!(kind = error.kind(), "a poll for the task failed");
                    last_error = Some(error);
                }
            }
        }

        debug!(state = ?task.status.state, "no longer following the task");
        Answer::from_task(task, last_error)
    }
}

impl Outgoing {
    fn into_message(self) -> a2a::Message {
        let part = match self.dialect {
            Some(dialect) => part_of(dialect, &self.text, self.is_data),
            None => Part::text(self.text),
        };

        let mut message = a2a::Message::new(Role::User, vec![part]);
        message.context_id = self.context;
        message.task_id = self.task;
        if let Some(id) = self.id {
            message.message_id = id;
        }
        message
    }
}

impl Answer {
    fn from_message(message: a2a::Message) -> Self {
        Self {
            task: message.task_id,
            context: message.context_id,
            state: state_name(&TaskState::Completed),
            texts: message.parts.iter().map(text_of).collect(),
            trouble: None,
        }
    }

    fn from_task(task: Task, last_error: Option<Error>) -> Self {
        let mut texts = Vec::new();
        for artifact in task.artifacts.iter().flatten() {
            texts.extend(artifact.parts.iter().map(text_of));
        }

        // The message of a task that isn't completed says what it needs, or why it failed.
        if (texts.is_empty() || task.status.state != TaskState::Completed)
            && let Some(message) = last_agent_message(&task)
        {
            texts.extend(message.parts.iter().map(text_of));
        }

        Self {
            task: Some(task.id),
            context: Some(task.context_id),
            state: state_name(&task.status.state),
            texts,
            trouble: last_error.map(|error| error.to_string()),
        }
    }
}

/// The message of the status, or else the last of the history if that is the agent's.
fn last_agent_message(task: &Task) -> Option<&a2a::Message> {
    if let Some(message) = &task.status.message {
        return Some(message);
    }
    task.history.as_ref()?.last().filter(|message| message.role == Role::Agent)
}

/// `input-required` for `TASK_STATE_INPUT_REQUIRED`.
fn state_name(state: &TaskState) -> String {
    let value = json!(state);
    let name = value.as_str().expect("a state is written as a string");
    name.trim_start_matches("TASK_STATE_").to_lowercase().replace('_', "-")
}

/// A text as it is, a message out of its data part, and all else as JSON.
fn text_of(part: &Part) -> String {
    match &part.content {
        PartContent::Text(text) => text.clone(),
        PartContent::Data(data) => match message_in(data) {
            Some(text) => text.to_owned(),
            None => data.to_string(),
        },
        _ => json!(part).to_string(),
    }
}

/// The text in data that is exactly `{"ail": TEXT}` or `{"a2al": TEXT}`.
fn message_in(data: &Value) -> Option<&str> {
    let fields = data.as_object()?;
    if fields.len() != 1 {
        return None;
    }
    fields.get("ail").or(fields.get("a2al"))?.as_str()
}
