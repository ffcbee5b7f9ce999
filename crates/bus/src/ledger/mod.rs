//! The state of a queue's messages between first being looked at and being acknowledged.
//!
//! A store only keeps what is still *waiting* in order, and runs one change of a ledger at a time.
//! Who gets which message, and when it comes again, is decided here for all stores.

mod batch;
mod claim;
mod clock;
mod streams;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use self::batch::Batch;
pub(crate) use self::claim::{Claim, Claimed, EXPIRED, Handed, Rank};
pub(crate) use self::streams::Part;
use self::streams::Progress;
use crate::letter::Letter;
use crate::util::Time;
use crate::whereabouts::Whereabouts;

/// The longest wait before a failed message comes again, unless the first is longer.
const LONGEST_DELAY: u64 = 60_000;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Ledger {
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

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Entry {
    priority: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires: Option<Time>,
    #[serde(skip_serializing_if = "is_zero")]
    kib: u32,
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

#[derive(Debug, Serialize, Deserialize)]
struct Hold {
    agent: Arc<str>,
    /// None once the reader has left it with the agent.
    reader: Option<u32>,
    until: Time,
}

/// The settings that decide a message's fate.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rules {
    pub(crate) max_attempts: u32,
    pub(crate) retry_delay: u64,
    pub(crate) gap_wait: u64,
    /// The most entries that the store can keep in one ledger.
    pub(crate) capacity: usize,
}

/// A message that must move to the dead letters.
#[derive(Debug, PartialEq)]
pub(crate) struct Doomed {
    pub(crate) seq: u64,
    pub(crate) reason: String,
}

/// Why an agent can't settle a group's message.
#[derive(Debug, PartialEq)]
pub(crate) enum Objection {
    HeldBy(Arc<str>),
    NotReceived,
}

impl Entry {
    fn fail(&mut self, cause: &str, rules: Rules) {
        (self.hold, self.failures) = (None, self.failures.saturating_add(1));
        if self.failures >= rules.max_attempts {
            let times =
                if self.failures == 1 { "once".into() } else { format!("{} times", self.failures) };
            self.dead = Some(format!("failed {times}: {cause}"));
        }
    }

    fn is_held_by(&self, reader: u32) -> bool {
        self.hold.as_ref().is_some_and(|hold| hold.reader == Some(reader))
    }

    fn gap(&self) -> Option<Range<u64>> {
        self.part.as_ref()?.gap.clone()
    }
}

impl Ledger {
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

    pub(crate) fn whereabouts(&self, seq: u64, now: Time) -> Option<Whereabouts> {
        let entry = self.entries.get(&seq)?;
        Some(match &entry.dead {
            Some(reason) => Whereabouts::Dead(reason.clone()),
            None if entry.hold.is_none() && entry.expires.is_some_and(|expires| expires <= now) => {
                Whereabouts::Dead(EXPIRED.into())
            }
            None if entry.handed > 0 => Whereabouts::Received {
                holder: entry
                    .hold
                    .as_ref()
                    .filter(|hold| hold.until > now)
                    .map(|hold| hold.agent.to_string()),
                failures: entry.failures,
            },
            None => Whereabouts::Waiting,
        })
    }

    /// In rising order.
    pub(crate) fn held_by(&self, reader: u32) -> Vec<u64> {
        self.entries
            .iter()
            .filter(|(_, entry)| entry.is_held_by(reader))
            .map(|(&seq, _)| seq)
            .collect()
    }

    fn touch(&mut self, wakes: bool) {
        self.changes.is_dirty = true;
        self.changes.wakes |= wakes;
    }

    /// Takes over the next of the letters that the store offered.
    fn admit(&mut self, letter: &Letter, now: Time) {
        let envelope = letter.envelope();
        let dead = envelope.expires.filter(|&expires| expires <= now).map(|_| EXPIRED.into());
        let is_dead = dead.is_some();
        let entry = Entry {
            priority: envelope.priority,
            expires: envelope.expires,
            kib: letter.kib(),
            dead,
            ..Entry::default()
        };
        self.entries.insert(letter.seq(), entry);
        self.changes.taken += 1;
        self.touch(false);
        if let (false, Ok(Some(part))) = (is_dead, Part::of(letter.message())) {
            self.place(letter, part);
        }
    }

    pub(crate) fn admit_all(&mut self, letters: &[Letter], now: Time) {
        letters.iter().for_each(|letter| self.admit(letter, now));
    }

    /// Why an agent may not acknowledge or fail a message of a group.
    pub(crate) fn objection(&self, seq: u64, agent: &str, waiting: &[Letter]) -> Option<Objection> {
        let Some(entry) = self.entries.get(&seq) else {
            return waiting
                .iter()
                .any(|letter| letter.seq() == seq)
                .then_some(Objection::NotReceived);
        };
        match &entry.hold {
            Some(hold) if *hold.agent != *agent => Some(Objection::HeldBy(hold.agent.clone())),
            None if entry.handed == 0 => Some(Objection::NotReceived),
            _ => None,
        }
    }

    pub(crate) fn ack(&mut self, seq: u64) {
        if self.entries.remove(&seq).is_some() {
            self.changes.growth -= 1;
            self.touch(true);
        }
    }

    /// Counts a failure, and lets the message come again later. A `reader` must still hold it.
    pub(crate) fn fail(
        &mut self,
        seq: u64,
        reader: Option<u32>,
        cause: &str,
        now: Time,
        rules: Rules,
    ) {
        let is_open = |entry: &&mut Entry| {
            entry.dead.is_none() && reader.is_none_or(|reader| entry.is_held_by(reader))
        };
        let Some(entry) = self.entries.get_mut(&seq).filter(is_open) else { return };
        let delay = rules.retry_delay.saturating_mul(1 << entry.failures.min(20));
        entry.not_before = Some(now + delay.min(LONGEST_DELAY.max(rules.retry_delay)));
        entry.since = Some(now);
        entry.fail(cause, rules);
        self.touch(true);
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

    /// Ends a reader's holds but for the `kept`. With a `lease`, they stay with its agent for that long.
    pub(crate) fn release(&mut self, reader: u32, kept: &[u64], now: Time, lease: Option<u64>) {
        for (seq, entry) in &mut self.entries {
            if !entry.is_held_by(reader) || kept.contains(seq) {
                continue;
            }
            let left = entry.hold.take().zip(lease);
            entry.hold =
                left.map(|(hold, lease)| Hold { reader: None, until: now + lease, ..hold });
            entry.since = Some(now);
            self.changes.is_dirty = true;
            self.changes.wakes = true;
        }
    }

    /// Gives up on every message that it has.
    pub(crate) fn doom_all(&mut self, reason: &str) {
        for entry in self.entries.values_mut().filter(|entry| entry.dead.is_none()) {
            (entry.hold, entry.dead, self.changes.is_dirty) = (None, Some(reason.into()), true);
        }
    }

    pub(crate) fn doomed(&self) -> Vec<Doomed> {
        let doomed = |(&seq, entry): (_, &Entry)| Some(Doomed { seq, reason: entry.dead.clone()? });
        self.entries.iter().filter_map(doomed).collect()
    }

    /// Drops a message whose dead letter is stored, unless it was replayed meanwhile.
    pub(crate) fn bury(&mut self, seq: u64) {
        if self.entries.get(&seq).is_some_and(|entry| entry.dead.is_some()) {
            self.ack(seq);
        }
    }

    /// Lets a dead letter be delivered as if it were new, with no expiry.
    pub(crate) fn revive(&mut self, letter: &Letter) {
        if self.entries.get(&letter.seq()).is_some_and(|entry| entry.dead.is_none()) {
            return;
        }
        let entry = Entry { priority: letter.envelope().priority, ..Entry::default() };
        self.changes.growth += isize::from(self.entries.insert(letter.seq(), entry).is_none());
        self.touch(true);
    }
}
