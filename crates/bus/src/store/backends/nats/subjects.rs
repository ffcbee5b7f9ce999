//! Where everything of one bus is among NATS's subjects.

use crate::types::name::Queue;

pub(super) struct Subjects {
    /// `tersely.NAME`
    root: String,
}

/// Escapes a name for a subject, where `.` separates tokens and `>` is a wildcard. No name has `~`
/// or `(`.
fn token(name: &str) -> String {
    name.replace('.', "~").replace('<', "(").replace('>', ")")
}

impl Subjects {
    pub(super) fn new(bus: &str) -> Self {
        Self { root: format!("tersely.{bus}") }
    }

    pub(super) fn all_mail(&self) -> String {
        format!("{}.mail.>", self.root)
    }

    pub(super) fn all_documents(&self) -> String {
        format!("{}.state.>", self.root)
    }

    /// A queue's mail of one priority, or with `*` of all.
    pub(super) fn lane(&self, queue: &Queue, priority: impl std::fmt::Display) -> String {
        format!("{}.mail.to.{}.{priority}", self.root, token(queue.as_str()))
    }

    /// A message that isn't for just one queue. Each of its queues gets its number.
    pub(super) fn shared(&self) -> String {
        format!("{}.mail.shared", self.root)
    }

    pub(super) fn document(&self, key: &str) -> String {
        format!("{}.state.{}", self.root, token(key).replace('/', "."))
    }

    /// Where the server tells that it has stored something under a subject.
    pub(super) fn bell(&self, subject: &str) -> String {
        subject.replacen(&self.root, &format!("{}.bell", self.root), 1)
    }

    /// The queue of a subject of `lane`.
    pub(super) fn queue_of(&self, lane: &str) -> Option<Queue> {
        let token = lane.strip_prefix(&self.root)?.strip_prefix(".mail.to.")?.split('.').next()?;
        Some(Queue::new(&token.replace('~', ".").replace('(', "<").replace(')', ">")))
    }
}
