//! Messages, agents, tasks and reservations as the command line and the HTTP server show them.

use std::time::SystemTime;

use serde::Serialize;
use tersely_message::a2al::{Traffic, Vocabulary};
use tersely_message::ail::{self, Extensions};

use crate::agents::AgentInfo;
use crate::log::titles::title_of;
use crate::receiving::delivery::Delivery;
use crate::reservations::Reservation;
use crate::tasks::Task;
use crate::types::letter::Letter;

/// The JSON fields that every message has.
#[derive(Serialize)]
pub struct LetterJson {
    id: String,
    from: String,
    to: Vec<String>,
    time: String,
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    caution: Option<&'static str>,
}

/// The JSON fields of a delivery.
#[derive(Serialize)]
pub struct Received {
    #[serde(flatten)]
    letter: LetterJson,
    attempt: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<String>,
    /// The first and the last chunk that are missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    gap: Option<(u64, u64)>,
}

/// The JSON fields of an agent.
#[derive(Serialize)]
pub struct AgentJson {
    name: String,
    role: Option<String>,
    groups: Vec<String>,
    topics: Vec<String>,
    pending: usize,
    aliases: Vec<String>,
    present: bool,
    /// When it came, or if it has gone, when it was last seen.
    since: Option<String>,
    worktree: Option<String>,
    branch: Option<String>,
    doing: Option<String>,
}

impl From<AgentInfo> for AgentJson {
    fn from(agent: AgentInfo) -> Self {
        let AgentInfo { name, role, groups, topics, pending, aliases, presence } = agent;
        let presence = presence.as_ref();
        Self {
            name,
            role,
            groups,
            topics,
            pending,
            aliases,
            present: presence.is_some_and(|presence| presence.is_here),
            since: presence.map(|presence| iso_time(presence.since)),
            worktree: presence
                .and_then(|presence| Some(presence.worktree.as_ref()?.display().to_string())),
            branch: presence.and_then(|presence| presence.branch.clone()),
            doing: presence.and_then(|presence| presence.doing.clone()),
        }
    }
}

/// The JSON fields of a task.
#[derive(Serialize)]
pub struct TaskJson {
    id: String,
    state: String,
    holder: Option<String>,
    from: String,
    to: Vec<String>,
    time: String,
    title: String,
    reply: Option<String>,
}

impl From<&Task> for TaskJson {
    fn from(Task { letter, state, holder, reply }: &Task) -> Self {
        Self {
            id: letter.id().to_string(),
            state: state.to_string(),
            holder: holder.clone(),
            from: letter.sender().into(),
            to: letter.recipients().map(String::from).collect(),
            time: iso_time(letter.accepted_at()),
            title: title_of(letter),
            reply: reply.map(|id| id.to_string()),
        }
    }
}

/// The JSON fields of a reservation.
#[derive(Serialize)]
pub struct ReservationJson {
    pattern: String,
    holder: String,
    until: String,
    reason: Option<String>,
}

impl From<Reservation> for ReservationJson {
    fn from(Reservation { pattern, holder, until, reason }: Reservation) -> Self {
        Self { pattern, holder, until: iso_time(until), reason }
    }
}

/// A time in ISO 8601, to the millisecond.
pub fn iso_time(time: SystemTime) -> String {
    // Only a time beyond the year ±9999 fails, and the bus gives out none.
    let timestamp = jiff::Timestamp::try_from(time).unwrap_or(jiff::Timestamp::UNIX_EPOCH);
    format!("{timestamp:.3}")
}

impl LetterJson {
    /// A letter, with this for its text.
    pub fn new(letter: &Letter, text: impl Into<String>) -> Self {
        Self {
            id: letter.id().to_string(),
            from: letter.sender().into(),
            to: letter.recipients().map(String::from).collect(),
            time: iso_time(letter.accepted_at()),
            text: text.into(),
            caution: letter.caution(),
        }
    }
}

impl From<&Delivery> for Received {
    fn from(delivery: &Delivery) -> Self {
        Self {
            letter: LetterJson::new(delivery.letter(), delivery.text()),
            attempt: delivery.attempt(),
            group: delivery.group().map(String::from),
            gap: delivery.gap().map(|gap| (gap.start, gap.end - 1)),
        }
    }
}

/// Each letter in plain English. The notes are rendered together, so that a term defined in one is
/// known in its thread.
pub fn in_english(
    letters: &[&Letter],
    vocabulary: &Vocabulary,
    extensions: &Extensions,
) -> Vec<String> {
    let notes = letters.iter().filter(|letter| letter.note().is_some());
    let notes: Vec<_> = notes.map(|note| (note.id().to_string(), note.text())).collect();
    let mut traffic = Traffic::new();
    for (id, text) in &notes {
        // A note with a fault is added all the same, and is expanded as far as it can be read.
        _ = traffic.add(id, text);
    }

    let mut expanded_notes = traffic.expand(vocabulary).into_iter();
    let mut texts = Vec::new();
    for letter in letters {
        if letter.note().is_none() {
            texts.push(ail::expand(letter.message(), extensions));
        } else {
            let paragraphs =
                expanded_notes.next().expect("traffic expands each text that was added");
            texts.push(paragraphs.join("\n\n"));
        }
    }
    texts
}
