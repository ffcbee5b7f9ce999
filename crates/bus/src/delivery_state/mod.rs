//! Decides who gets which message of a queue, and when it comes again. It does no I/O.
//!
//! A message is first *waiting*: the store keeps it in order, and knows nothing else of it. When a
//! reader reaches it, the queue's [`DeliveryState`] *admits* it, and it is *open* until it is
//! acknowledged or becomes a dead letter. A store runs one change of a delivery state at a time.

mod batch;
mod claim;
mod clock;
mod status;
mod streams;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use self::batch::Batch;
pub(crate) use self::claim::{Claim, Claimed, DUE_NOW, Handed, Rank};
pub use self::status::DeliveryStatus;
pub(crate) use self::streams::Part;
use self::streams::Progress;
use crate::time::Time;
use crate::types::letter::{Letter, has_expired};

/// The reason that is given for a message whose `ttl` has run out.
const EXPIRED: &str = "expired";

/// The longest wait before a failed message comes again, unless the first is longer.
const MAX_RETRY_DELAY: u64 = 60_000;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct DeliveryState {
    entries: BTreeMap<u64, Entry>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    streams: BTreeMap<String, Progress>,
    #[serde(skip)]
    changes: Changes,
}

/// What a store must do to keep a change.
#[derive(Debug, Default)]
pub(crate) struct Changes {
    pub(crate) is_dirty: bool,
    /// Whether a waiting reader might get something now.
    pub(crate) wakes: bool,
    /// How many of the letters that the store offered, from the first, are no longer waiting.
    pub(crate) taken: usize,
    /// The change in the number of messages that aren't acknowledged.
    pub(crate) growth: isize,
}

/// An open message. The names of the fields are stored.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Entry {
    priority: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires: Option<Time>,
    #[serde(skip_serializing_if = "is_zero")]
    kib: u32,
    /// How often it has been delivered.
    handed: u32,
    #[serde(skip_serializing_if = "is_zero")]
    failures: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    not_before: Option<Time>,
    /// When `hold` or `not_before` was set, by the clock of the process that set it.
    #[serde(skip_serializing_if = "Option::is_none")]
    since: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hold: Option<Hold>,
    #[serde(skip_serializing_if = "Option::is_none")]
    part: Option<Box<streams::Placed>>,
    /// Why it is dead. It stays until its dead letter is stored.
    #[serde(skip_serializing_if = "Option::is_none")]
    dead: Option<String>,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

/// An agent's right to a message until its lease ends.
#[derive(Debug, Serialize, Deserialize)]
struct Hold {
    agent: Arc<str>,
    /// None once the reader has left it with the agent.
    reader: Option<u32>,
    until: Time,
}

/// The settings that decide a message's fate.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DeliveryRules {
    pub(crate) max_attempts: u32,
    pub(crate) retry_delay: u64,
    pub(crate) gap_wait: u64,
    /// The most entries that the store can keep in one delivery state.
    pub(crate) capacity: usize,
}

/// A message that must move to the dead letters.
#[derive(Debug, PartialEq)]
pub(crate) struct DeadEntry {
    pub(crate) seq: u64,
    pub(crate) reason: String,
}

/// Why an agent can't settle a group's message.
#[derive(Debug, PartialEq)]
pub(crate) enum Refusal {
    HeldBy(Arc<str>),
    NotReceived,
}

impl Entry {
    fn fail(&mut self, cause: &str, rules: DeliveryRules) {
        self.hold = None;
        self.failures = self.failures.saturating_add(1);
        if self.failures >= rules.max_attempts {
            let times =
                if self.failures == 1 { "once".into() } else { format!("{} times", self.failures) };
            self.dead = Some(format!("failed {times}: {cause}"));
        }
    }

    /// A message doesn't expire while someone holds it.
    fn has_expired_unheld(&self, now: Time) -> bool {
        self.hold.is_none() && has_expired(self.expires, now)
    }

    fn is_held_by(&self, reader: u32) -> bool {
        self.hold.as_ref().is_some_and(|hold| hold.reader == Some(reader))
    }

    fn gap(&self) -> Option<Range<u64>> {
        self.part.as_ref()?.gap.clone()
    }
}

impl DeliveryState {
    pub(crate) fn take_changes(&mut self) -> Changes {
        std::mem::take(&mut self.changes)
    }

    pub(crate) fn seqs(&self) -> impl ExactSizeIterator<Item = u64> {
        self.entries.keys().copied()
    }

    #[cfg(feature = "nats")]
    pub(crate) fn has(&self, seq: u64) -> bool {
        self.entries.contains_key(&seq)
    }

    /// The messages that a reader holds, in rising order.
    pub(crate) fn held_by(&self, reader: u32) -> Vec<u64> {
        self.entries
            .iter()
            .filter(|(_, entry)| entry.is_held_by(reader))
            .map(|(&seq, _)| seq)
            .collect()
    }

    fn mark_changed(&mut self) {
        self.changes.is_dirty = true;
    }

    /// Marks a change that may give a waiting reader something.
    fn mark_changed_and_wake(&mut self) {
        self.changes.is_dirty = true;
        self.changes.wakes = true;
    }

    /// Takes over the next of the letters that the store offered.
    fn admit(&mut self, letter: &Letter, now: Time) {
        let envelope = letter.envelope();
        let is_expired = has_expired(envelope.expires, now);
        let entry = Entry {
            priority: envelope.priority,
            expires: envelope.expires,
            kib: letter.kib(),
            dead: if is_expired { Some(EXPIRED.into()) } else { None },
            ..Entry::default()
        };
        self.entries.insert(letter.seq(), entry);
        self.changes.taken += 1;
        self.mark_changed();

        // A malformed chunk, which only an inbox folder lets in, is delivered as a plain message.
        if !is_expired && let Ok(Some(part)) = Part::of(letter.message()) {
            self.place(letter, part);
        }
    }

    pub(crate) fn admit_all(&mut self, letters: &[Letter], now: Time) {
        for letter in letters {
            self.admit(letter, now);
        }
    }

    /// Why an agent may not acknowledge or fail a message of a group.
    pub(crate) fn refusal(&self, seq: u64, agent: &str, waiting: &[Letter]) -> Option<Refusal> {
        let Some(entry) = self.entries.get(&seq) else {
            // A message that is neither open nor waiting is settled, and settling twice is no
            // error.
            let is_waiting = waiting.iter().any(|letter| letter.seq() == seq);
            return if is_waiting { Some(Refusal::NotReceived) } else { None };
        };
        match &entry.hold {
            Some(hold) if *hold.agent != *agent => Some(Refusal::HeldBy(hold.agent.clone())),
            None if entry.handed == 0 => Some(Refusal::NotReceived),
            _ => None,
        }
    }

    pub(crate) fn ack(&mut self, seq: u64) {
        if self.entries.remove(&seq).is_some() {
            self.changes.growth -= 1;
            self.mark_changed_and_wake();
        }
    }

    /// Counts a failure, and lets the message come again later. A `reader` must still hold it.
    pub(crate) fn fail(
        &mut self,
        seq: u64,
        reader: Option<u32>,
        cause: &str,
        now: Time,
        rules: DeliveryRules,
    ) {
        let Some(entry) = self.entries.get_mut(&seq) else { return };
        if entry.dead.is_some() || reader.is_some_and(|reader| !entry.is_held_by(reader)) {
            return;
        }

        // The delay doubles with each failure.
        let delay = rules.retry_delay.saturating_mul(1 << entry.failures.min(20));
        entry.not_before = Some(now + delay.min(MAX_RETRY_DELAY.max(rules.retry_delay)));
        entry.since = Some(now);
        entry.fail(cause, rules);
        self.mark_changed_and_wake();
    }

    /// Extends a reader's hold on some messages.
    pub(crate) fn renew(&mut self, seqs: &[u64], reader: u32, now: Time, lease: u64) {
        for seq in seqs {
            if let Some(entry) = self.entries.get_mut(seq)
                && let Some(hold) = &mut entry.hold
                && hold.reader == Some(reader)
            {
                hold.until = now + lease;
                entry.since = Some(now);
                self.changes.is_dirty = true;
            }
        }
    }

    /// Moves a hold from one reader to another of the same agent.
    pub(crate) fn hand_over(&mut self, seq: u64, from: u32, to: u32) {
        if let Some(Entry { hold: Some(hold), .. }) = self.entries.get_mut(&seq)
            && hold.reader == Some(from)
        {
            hold.reader = Some(to);
            self.changes.is_dirty = true;
        }
    }

    /// Ends a reader's holds but for the `kept`. With a `lease`, they stay with its agent for that
    /// long.
    pub(crate) fn release(&mut self, reader: u32, kept: &[u64], now: Time, lease: Option<u64>) {
        for (seq, entry) in &mut self.entries {
            if !entry.is_held_by(reader) || kept.contains(seq) {
                continue;
            }
            entry.hold = match (entry.hold.take(), lease) {
                (Some(hold), Some(lease)) => {
                    Some(Hold { reader: None, until: now + lease, ..hold })
                }
                _ => None,
            };
            entry.since = Some(now);
            self.changes.is_dirty = true;
            self.changes.wakes = true;
        }
    }

    /// Gives up on every message that it has.
    pub(crate) fn mark_all_dead(&mut self, reason: &str) {
        for entry in self.entries.values_mut().filter(|entry| entry.dead.is_none()) {
            entry.hold = None;
            entry.dead = Some(reason.into());
            self.changes.is_dirty = true;
        }
    }

    pub(crate) fn dead_entries(&self) -> Vec<DeadEntry> {
        let mut dead = Vec::new();
        for (&seq, entry) in &self.entries {
            if let Some(reason) = &entry.dead {
                dead.push(DeadEntry { seq, reason: reason.clone() });
            }
        }
        dead
    }

    /// Drops messages whose dead letters are stored, except any that was replayed meanwhile.
    pub(crate) fn remove_dead(&mut self, seqs: &[u64]) {
        for &seq in seqs {
            if self.entries.get(&seq).is_some_and(|entry| entry.dead.is_some()) {
                self.ack(seq);
            }
        }
    }

    /// Lets a dead letter be delivered as if it were new, with no expiry.
    pub(crate) fn revive(&mut self, letter: &Letter) {
        if self.entries.get(&letter.seq()).is_some_and(|entry| entry.dead.is_none()) {
            return;
        }
        let entry = Entry { priority: letter.envelope().priority, ..Entry::default() };
        if self.entries.insert(letter.seq(), entry).is_none() {
            self.changes.growth += 1;
        }
        self.mark_changed_and_wake();
    }
}
