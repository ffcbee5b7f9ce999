//! The task that a message and its replies amount to.

use a2a::{Artifact, Role, Task, TaskState, TaskStatus};
use tersely_bus::internal::Whereabouts;
use tersely_bus::{Letter, MessageId};
use tersely_message::{Dialect, ail};

use super::part_of;

/// A caller's message to an agent, and what the two have said about it since.
pub(super) struct Exchange {
    pub(super) opener: Letter,
    pub(super) replies: Vec<Letter>,
    pub(super) context: String,
    pub(super) whereabouts: Whereabouts,
}

/// The answer to a note is a note, which says the same by its `status`, or by a command as its body.
fn verb_of(letter: &Letter) -> String {
    let Some(note) = letter.note().filter(|_| letter.message().command() == "NOTE") else {
        return letter.message().command().into();
    };
    match note.get("status").map(str::to_lowercase).as_deref() {
        Some("failed") => "FAIL".into(),
        Some("rejected") => "NAK".into(),
        Some("started" | "working") => "WAIT".into(),
        _ => note
            .body()
            .and_then(|body| ail::decode(body).ok())
            .map(|said| said.command().into())
            .unwrap_or_default(),
    }
}

impl Exchange {
    /// The state that a later message puts the task in.
    fn state_after(&self, letter: &Letter) -> TaskState {
        match (self.role_of(letter), verb_of(letter).as_str()) {
            (Role::User, "CANCEL") => TaskState::Canceled,
            (Role::User, _) | (_, "WAIT" | "STREAM" | "CHUNK") => TaskState::Working,
            // A task is confirmed first, and done later.
            (_, "ACK") if self.opener.message().command() == "DO" => TaskState::Working,
            (_, "REQ" | "GET") => TaskState::InputRequired,
            (_, "ERR" | "FAIL") => TaskState::Failed,
            (_, "NAK") => TaskState::Rejected,
            _ => TaskState::Completed,
        }
    }

    /// What a further message of the caller answers: the agent's question, or else its own first message.
    pub(super) fn awaited(&self) -> &Letter {
        self.said()
            .last()
            .filter(|letter| self.state_after(letter) == TaskState::InputRequired)
            .unwrap_or(&self.opener)
    }

    pub(super) fn last_follow_up(&self) -> Option<&Letter> {
        self.said().iter().rfind(|letter| self.role_of(letter) == Role::User)
    }

    fn role_of(&self, letter: &Letter) -> Role {
        if letter.sender() == self.opener.sender() { Role::User } else { Role::Agent }
    }

    /// The replies through the one that ends the task.
    fn said(&self) -> &[Letter] {
        let ends = |letter| self.state_after(letter).is_terminal();
        &self.replies
            [..self.replies.iter().position(ends).map_or(self.replies.len(), |end| end + 1)]
    }

    /// The agent's messages that the task shows.
    pub(super) fn answers(&self) -> Vec<MessageId> {
        self.said()
            .iter()
            .filter(|letter| self.role_of(letter) == Role::Agent)
            .map(Letter::id)
            .collect()
    }

    /// The reply that completes the task, and if that ends a stream, all of the stream.
    fn result(&self) -> impl Iterator<Item = &Letter> {
        let is_stream = self.said().last().is_some_and(|last| verb_of(last) == "END");
        let (before, last) = self.said().split_at(self.said().len().saturating_sub(1));
        let is_part = move |letter: &&Letter| {
            is_stream
                && self.role_of(letter) == Role::Agent
                && matches!(&*verb_of(letter), "STREAM" | "CHUNK")
        };
        before.iter().filter(is_part).chain(last)
    }

    fn message(&self, id: String, role: Role, parts: Vec<a2a::Part>) -> a2a::Message {
        let (context_id, task_id) =
            (Some(self.context.clone()), Some(self.opener.id().to_string()));
        a2a::Message {
            message_id: id,
            context_id,
            task_id,
            role,
            parts,
            metadata: None,
            extensions: None,
            reference_task_ids: None,
        }
    }

    fn shown(&self, letter: &Letter) -> a2a::Message {
        let dialect = if letter.note().is_some() { Dialect::A2al } else { Dialect::Ail };
        self.message(
            letter.id().to_string(),
            self.role_of(letter),
            vec![part_of(dialect, &letter.text(), false)],
        )
    }

    /// Why the bus has given up on the first message, if it has.
    fn abandonment(&self) -> Option<&str> {
        match &self.whereabouts {
            Whereabouts::Dead(reason) => Some(reason),
            Whereabouts::Discarded => Some("its dead letter was discarded"),
            _ => None,
        }
    }

    pub(super) fn status(&self) -> TaskStatus {
        let latest = self.said().last();
        let mut state = match latest {
            Some(letter) => self.state_after(letter),
            None if self.whereabouts == Whereabouts::Waiting => TaskState::Submitted,
            None => TaskState::Working,
        };
        let mut message = latest
            .filter(|letter| self.role_of(letter) == Role::Agent)
            .map(|letter| self.shown(letter));

        if let Some(reason) = self.abandonment()
            && !state.is_terminal()
        {
            let part = a2a::Part::text(format!("It was not handled: {reason}"));
            let id = format!("{}-dead", self.opener.id());
            state = TaskState::Failed;
            message = Some(self.message(id, Role::Agent, vec![part]));
        }

        let time = latest.unwrap_or(&self.opener).accepted_at();
        TaskStatus { state, message, timestamp: Some(time.into()) }
    }

    /// With the last `history` messages, or all.
    pub(super) fn task(&self, history: Option<i32>) -> Task {
        let status = self.status();
        let artifact = |reply: &a2a::Message| Artifact {
            artifact_id: reply.message_id.clone(),
            name: Some("reply".into()),
            description: None,
            parts: self.result().flat_map(|letter| self.shown(letter).parts).collect(),
            metadata: None,
            extensions: None,
        };
        let artifacts = status
            .message
            .as_ref()
            .filter(|_| status.state == TaskState::Completed)
            .map(|reply| vec![artifact(reply)]);
        let most = history.map_or(usize::MAX, |length| length.max(0) as usize);
        let all = std::iter::once(&self.opener).chain(self.said());
        let history =
            all.skip((self.said().len() + 1).saturating_sub(most)).map(|letter| self.shown(letter));
        Task {
            id: self.opener.id().to_string(),
            context_id: self.context.clone(),
            status,
            artifacts,
            history: (most > 0).then(|| history.collect()),
            metadata: None,
        }
    }
}
