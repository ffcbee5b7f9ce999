//! The task that a message and its replies amount to.

use a2a::{Artifact, Role, Task, TaskState, TaskStatus};
use tersely_bus::internal::DeliveryStatus;
use tersely_bus::{Letter, MessageId};
use tersely_message::{Dialect, Value, ail};

use super::part_of;

/// A caller's message to an agent, and what the two have said about it since.
pub(super) struct Exchange {
    /// The caller's first message. Its id is the task's.
    pub(super) opener: Letter,
    pub(super) replies: Vec<Letter>,
    pub(super) context: String,
    /// How far the opener has come on its way to the agent.
    status: DeliveryStatus,
}

impl Exchange {
    pub(super) fn new(opener: Letter, replies: Vec<Letter>, status: DeliveryStatus) -> Self {
        let context = match opener.message().get("thread").and_then(Value::as_str) {
            Some(thread) => thread.to_owned(),
            None => opener.id().to_string(),
        };
        Self { opener, replies, context, status }
    }

    /// The task with its last `history_length` messages, or all.
    pub(super) fn task(&self, history_length: Option<i32>) -> Task {
        let status = self.status();
        let artifacts = match &status.message {
            Some(reply) if status.state == TaskState::Completed => Some(vec![self.artifact(reply)]),
            _ => None,
        };
        Task {
            id: self.opener.id().to_string(),
            context_id: self.context.clone(),
            status,
            artifacts,
            history: self.history(history_length),
            metadata: None,
        }
    }

    pub(super) fn status(&self) -> TaskStatus {
        let latest = self.replies_until_end().last();
        let timestamp = Some(latest.unwrap_or(&self.opener).accepted_at().into());
        let state = match latest {
            Some(letter) => self.state_after(letter),
            None if self.status == DeliveryStatus::Waiting => TaskState::Submitted,
            None => TaskState::Working,
        };

        // A reply that ends the task stands, even if the opener became a dead letter afterwards.
        if let Some(reason) = self.dead_letter_reason()
            && !state.is_terminal()
        {
            let part = a2a::Part::text(format!("It was not handled: {reason}"));
            let id = format!("{}-dead", self.opener.id());
            let message = Some(self.message(id, Role::Agent, vec![part]));
            return TaskStatus { state: TaskState::Failed, message, timestamp };
        }

        let message = match latest {
            Some(letter) if self.role_of(letter) == Role::Agent => Some(self.message_of(letter)),
            _ => None,
        };
        TaskStatus { state, message, timestamp }
    }

    pub(super) fn is_over(&self) -> bool {
        self.status().state.is_terminal()
    }

    /// What a further message of the caller answers: the agent's question, or else the opener.
    pub(super) fn reply_target(&self) -> &Letter {
        match self.replies_until_end().last() {
            Some(letter) if self.state_after(letter) == TaskState::InputRequired => letter,
            _ => &self.opener,
        }
    }

    /// The caller's last message after the opener.
    pub(super) fn last_follow_up(&self) -> Option<&Letter> {
        self.replies_until_end().iter().rfind(|letter| self.role_of(letter) == Role::User)
    }

    /// The agent's messages that the task shows.
    pub(super) fn agent_replies(&self) -> Vec<MessageId> {
        self.replies_until_end()
            .iter()
            .filter(|letter| self.role_of(letter) == Role::Agent)
            .map(Letter::id)
            .collect()
    }

    /// The replies up to and including the one that ends the task. Later ones change nothing.
    fn replies_until_end(&self) -> &[Letter] {
        match self.replies.iter().position(|letter| self.state_after(letter).is_terminal()) {
            Some(end) => &self.replies[..=end],
            None => &self.replies,
        }
    }

    /// The state that a reply puts the task in.
    fn state_after(&self, letter: &Letter) -> TaskState {
        match (self.role_of(letter), verb_of(letter).as_deref()) {
            (Role::User, Some("CANCEL")) => TaskState::Canceled,
            (Role::User, _) | (_, Some("WAIT" | "STREAM" | "CHUNK")) => TaskState::Working,
            // A `DO` is confirmed first, and done later.
            (_, Some("ACK")) if self.opener.message().command() == "DO" => TaskState::Working,
            (_, Some("REQ" | "GET")) => TaskState::InputRequired,
            (_, Some("ERR" | "FAIL")) => TaskState::Failed,
            (_, Some("NAK")) => TaskState::Rejected,
            _ => TaskState::Completed,
        }
    }

    fn role_of(&self, letter: &Letter) -> Role {
        if letter.sender() == self.opener.sender() { Role::User } else { Role::Agent }
    }

    /// Why the bus has given up on the opener, if it has.
    fn dead_letter_reason(&self) -> Option<&str> {
        match &self.status {
            DeliveryStatus::Dead(reason) => Some(reason),
            DeliveryStatus::Discarded => Some("its dead letter was discarded"),
            _ => None,
        }
    }

    /// The result of a completed task: its last reply, after the chunks of any stream that this ends.
    fn artifact(&self, reply: &a2a::Message) -> Artifact {
        let mut parts = Vec::new();
        if let Some((last, earlier)) = self.replies_until_end().split_last() {
            if verb_of(last).as_deref() == Some("END") {
                let chunks = earlier.iter().filter(|letter| self.is_chunk(letter));
                parts.extend(chunks.map(letter_part));
            }
            parts.push(letter_part(last));
        }

        Artifact {
            artifact_id: reply.message_id.clone(),
            name: Some("reply".into()),
            description: None,
            parts,
            metadata: None,
            extensions: None,
        }
    }

    fn is_chunk(&self, letter: &Letter) -> bool {
        self.role_of(letter) == Role::Agent
            && matches!(verb_of(letter).as_deref(), Some("STREAM" | "CHUNK"))
    }

    fn history(&self, length: Option<i32>) -> Option<Vec<a2a::Message>> {
        let replies = self.replies_until_end();
        let skipped = match length {
            None => 0,
            Some(length) if length <= 0 => return None,
            Some(length) => (replies.len() + 1).saturating_sub(length as usize),
        };

        let letters = std::iter::once(&self.opener).chain(replies);
        Some(letters.skip(skipped).map(|letter| self.message_of(letter)).collect())
    }

    fn message_of(&self, letter: &Letter) -> a2a::Message {
        self.message(letter.id().to_string(), self.role_of(letter), vec![letter_part(letter)])
    }

    fn message(&self, id: String, role: Role, parts: Vec<a2a::Part>) -> a2a::Message {
        a2a::Message {
            message_id: id,
            context_id: Some(self.context.clone()),
            task_id: Some(self.opener.id().to_string()),
            role,
            parts,
            metadata: None,
            extensions: None,
            reference_task_ids: None,
        }
    }
}

fn letter_part(letter: &Letter) -> a2a::Part {
    let dialect = if letter.note().is_some() { Dialect::A2al } else { Dialect::Ail };
    part_of(dialect, &letter.text(), false)
}

/// The AIL command that a reply amounts to. None for a note in plain words.
fn verb_of(letter: &Letter) -> Option<String> {
    let command = letter.message().command();
    let note = match letter.note() {
        Some(note) if command == "NOTE" => note,
        _ => return Some(command.into()),
    };

    // A note is answered by a note, which gives its verb as its status or as its body.
    match note.get("status").map(str::to_lowercase).as_deref() {
        Some("failed") => Some("FAIL".into()),
        Some("rejected") => Some("NAK".into()),
        Some("started" | "working") => Some("WAIT".into()),
        _ => {
            let message = ail::decode(note.body()?).ok()?;
            Some(message.command().into())
        }
    }
}
