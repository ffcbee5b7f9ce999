//! Which messages of the log are wanted.

use std::time::SystemTime;

use super::search::folded;
use crate::types::fields::field_equals;
use crate::types::letter::Letter;

/// Chooses messages of the log. One must pass every filter that is set.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Query {
    pub(super) thread: Option<String>,
    pub(super) agent: Option<String>,
    reference: Option<String>,
    status: Option<String>,
    text: Option<String>,
    since: Option<SystemTime>,
    pub(super) only_unanswered: bool,
    pub(super) last: Option<usize>,
}

impl Query {
    /// All messages.
    pub fn new() -> Self {
        Self::default()
    }

    /// Those whose `thread` or `sid` is this, and the replies to them. A message's id stands for
    /// its thread.
    pub fn thread(self, thread: impl Into<String>) -> Self {
        Self { thread: Some(thread.into()), ..self }
    }

    /// Those from or to an agent, or to a group that it is in. A group is named `<name>`.
    pub fn agent(self, agent: impl Into<String>) -> Self {
        Self { agent: Some(agent.into()), ..self }
    }

    /// Those that have this id, or name it in `refs`, `ref`, `in-reply-to` or `supersedes`.
    pub fn reference(self, id: impl Into<String>) -> Self {
        Self { reference: Some(id.into()), ..self }
    }

    /// Those whose `status` is this word, in any case.
    pub fn status(self, status: impl Into<String>) -> Self {
        Self { status: Some(status.into()), ..self }
    }

    /// Those that hold this text, in any case and with any accents.
    pub fn text(self, text: &str) -> Self {
        Self { text: Some(folded(text)), ..self }
    }

    /// Those that were accepted at this time or later.
    pub fn since(self, time: SystemTime) -> Self {
        Self { since: Some(time), ..self }
    }

    /// Only `REQ`, `GET` and notes that ask something, which no other agent has answered and
    /// nothing supersedes.
    pub fn unanswered(self, only_unanswered: bool) -> Self {
        Self { only_unanswered, ..self }
    }

    /// Only the last so many.
    pub fn last(self, count: usize) -> Self {
        Self { last: Some(count), ..self }
    }

    /// Applies the filters that need no other message. `queues` are those of the agent.
    pub(super) fn matches(&self, letter: &Letter, queues: &[String]) -> bool {
        self.agent.as_ref().is_none_or(|agent| involves(letter, agent, queues))
            && self.reference.as_ref().is_none_or(|id| mentions(letter, id))
            && self
                .status
                .as_ref()
                .is_none_or(|status| field_equals(letter.message(), "status", status))
            && self.text.as_ref().is_none_or(|text| folded(&letter.text()).contains(text))
            && self.since.is_none_or(|since| letter.accepted_at() >= since)
    }
}

fn involves(letter: &Letter, agent: &str, queues: &[String]) -> bool {
    letter.sender() == agent
        || letter.recipients().any(|recipient| queues.iter().any(|queue| queue == recipient))
}

fn mentions(letter: &Letter, id: &str) -> bool {
    let id = id.trim_start_matches('#');
    let mut named = letter.reply_links().chain(letter.ids("refs")).chain(letter.ids("supersedes"));
    letter.has_name(id) || named.any(|name| name == id)
}
