//! Chooses the messages that a reader gets.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use super::{Batch, DeadEntry, DeliveryRules, DeliveryState, EXPIRED, Entry, Hold};
use crate::time::Time;
use crate::types::letter::{DEFAULT_PRIORITY, Letter};

/// As a `next_due`, this tells a reader to look again at once.
pub(crate) const DUE_NOW: Time = 0;

/// The order of delivery: by priority, then as accepted. A chunk that was early follows the one it
/// waited for.
pub(crate) type Rank = (Reverse<u8>, u64, u32);

/// A reader's request for messages.
#[derive(Clone, Debug)]
pub(crate) struct Claim {
    pub(crate) agent: Arc<str>,
    pub(crate) reader: u32,
    /// Whether the queue is a group's. An inbox has one reader at a time, so that order holds.
    pub(crate) is_shared: bool,
    pub(crate) max: usize,
    pub(crate) lease: u64,
    pub(crate) rules: DeliveryRules,
}

#[derive(Debug, Default)]
pub(crate) struct Claimed {
    pub(crate) handed: Vec<Handed>,
    pub(crate) dead: Vec<DeadEntry>,
    /// When a lease, a retry delay or the wait for a chunk next ends, or [`DUE_NOW`] if more waits.
    pub(crate) next_due: Option<Time>,
    /// Whether another reader has the inbox.
    pub(crate) is_busy: bool,
}

/// A message that a claim has got.
#[derive(Debug)]
pub(crate) struct Handed {
    pub(crate) seq: u64,
    pub(crate) rank: Rank,
    /// The letter, if the store offered it just now.
    pub(crate) letter: Option<Letter>,
    pub(crate) attempt: u32,
    pub(crate) gap: Option<Range<u64>>,
}

fn rank_of(letter: &Letter) -> Rank {
    (Reverse(letter.envelope().priority), letter.seq(), 0)
}

impl Entry {
    fn rank(&self, seq: u64) -> Rank {
        let (after, step) = self.part.as_ref().and_then(|part| part.follows).unwrap_or((seq, 0));
        (Reverse(self.priority), after, step)
    }

    fn is_ready(&self, agent: &str, now: Time) -> bool {
        self.dead.is_none()
            && self.not_before.is_none_or(|time| time <= now)
            && self.hold.as_ref().is_none_or(|hold| hold.reader.is_none() && *hold.agent == *agent)
            && self.part.as_ref().is_none_or(|part| part.early_since.is_none())
    }

    /// When an early chunk stops waiting for those before it.
    fn gap_due(&self, rules: DeliveryRules) -> Option<Time> {
        Some(self.part.as_ref()?.early_since? + rules.gap_wait)
    }

    fn next_due(&self, now: Time, rules: DeliveryRules) -> Option<Time> {
        if self.dead.is_some() {
            return None;
        }
        let retry_due = self.not_before.filter(|&time| time > now);
        self.hold_due().or(retry_due).or(self.gap_due(rules))
    }

    fn hold_due(&self) -> Option<Time> {
        self.hold.as_ref().map(|hold| hold.until)
    }
}

impl DeliveryState {
    /// Ends the holds that have run out, and gives up on what has expired.
    pub(crate) fn expire(&mut self, now: Time, rules: DeliveryRules) {
        for entry in self.entries.values_mut().filter(|entry| entry.dead.is_none()) {
            self.changes.is_dirty |= entry.correct_clock_skew(now);

            if let Some(hold) = &entry.hold
                && hold.until <= now
            {
                let cause = format!("{} did not acknowledge it in time", hold.agent);
                entry.fail(&cause, rules);
                self.changes.is_dirty = true;
            }
            if entry.has_expired_unheld(now) {
                entry.dead = Some(EXPIRED.into());
                self.changes.is_dirty = true;
            }
        }
    }

    /// What a claim would get, with the ranks by which that is shared between queues.
    pub(crate) fn peek(
        &mut self,
        waiting: &[Letter],
        claim: &Claim,
        now: Time,
    ) -> Vec<(Rank, u64)> {
        self.expire(now, claim.rules);
        if self.is_busy(claim) {
            return Vec::new();
        }

        let mut ranked = self.ready(claim, now);
        for (&seq, entry) in &self.entries {
            // A claim would stop waiting for the chunks before this one.
            if entry.gap_due(claim.rules).is_some_and(|due| due <= now) && entry.dead.is_none() {
                ranked.push((entry.rank(seq), seq));
            }
        }

        let room = claim.rules.capacity.saturating_sub(self.entries.len());
        ranked.extend(waiting.iter().take(room).map(|letter| (rank_of(letter), letter.seq())));
        ranked
    }

    /// Hands a reader its next messages.
    ///
    /// `waiting` is the store's first `claim.max` letters in the order of delivery, or enough to
    /// fill a [`Batch`].
    pub(crate) fn claim(&mut self, waiting: &[Letter], claim: &Claim, now: Time) -> Claimed {
        match Batch::filled_by(waiting.iter().map(Letter::kib)) {
            Some(max) => self.claim_batch(&waiting[..max], &Claim { max, ..claim.clone() }, now),
            None => self.claim_batch(waiting, claim, now),
        }
    }

    fn claim_batch(&mut self, waiting: &[Letter], claim: &Claim, now: Time) -> Claimed {
        self.expire(now, claim.rules);
        if self.is_busy(claim) {
            let next_due = self.entries.values().filter_map(Entry::hold_due).min();
            return Claimed {
                handed: Vec::new(),
                dead: self.dead_entries(),
                next_due,
                is_busy: true,
            };
        }

        let has_more = self.admit_for(waiting, claim, now);
        let handed = self.hand_out(waiting, claim, now);
        let next_due = if has_more {
            Some(DUE_NOW)
        } else {
            self.entries.values().filter_map(|entry| entry.next_due(now, claim.rules)).min()
        };
        Claimed { handed, dead: self.dead_entries(), next_due, is_busy: false }
    }

    fn is_busy(&self, claim: &Claim) -> bool {
        let mut readers = self.entries.values().filter_map(|entry| entry.hold.as_ref()?.reader);
        !claim.is_shared && readers.any(|reader| reader != claim.reader)
    }

    fn ready(&self, claim: &Claim, now: Time) -> Vec<(Rank, u64)> {
        let ready = self.entries.iter().filter(|(_, entry)| entry.is_ready(&claim.agent, now));
        let mut ready: Vec<_> = ready.map(|(&seq, entry)| (entry.rank(seq), seq)).collect();
        ready.sort_unstable();
        ready.truncate(claim.max);
        ready
    }

    /// Admits the letters that would be among the first `claim.max`, and says whether more may
    /// wait.
    fn admit_for(&mut self, waiting: &[Letter], claim: &Claim, now: Time) -> bool {
        let ready = self.ready(claim, now);
        let gap_wait = claim.rules.gap_wait;
        let room = claim.rules.capacity.saturating_sub(self.entries.len());

        let mut admitted = 0;
        for letter in waiting.iter().take(room) {
            let open_before = ready.partition_point(|(rank, _)| *rank < rank_of(letter));
            if admitted + open_before >= claim.max {
                break;
            }
            // Streams have the default priority, so a chunk that came before this letter is
            // admitted.
            if letter.envelope().priority == DEFAULT_PRIORITY {
                self.skip_gaps(letter.envelope().at.saturating_sub(gap_wait));
            }
            self.admit(letter, now);
            admitted += 1;
        }

        // After a full offer the store may have more, of at most the last letter's priority.
        let first_unseen = match waiting.get(admitted) {
            None if waiting.len() >= claim.max => waiting.last(),
            next => next,
        };
        // A missing chunk is given up on only when it can't be among what still waits.
        if room == 0
            || first_unseen.is_none_or(|letter| letter.envelope().priority < DEFAULT_PRIORITY)
        {
            self.skip_gaps(now.saturating_sub(gap_wait));
        }
        admitted > 0 && first_unseen.is_some()
    }

    fn hand_out(&mut self, waiting: &[Letter], claim: &Claim, now: Time) -> Vec<Handed> {
        let mut ready = self.ready(claim, now);
        if ready.len() > 1 {
            let sizes = ready.iter().filter_map(|(_, seq)| Some(self.entries.get(seq)?.kib));
            if let Some(count) = Batch::filled_by(sizes) {
                ready.truncate(count);
            }
        }

        let mut handed = Vec::with_capacity(ready.len());
        let mut offered = waiting.iter().peekable();
        for (rank, seq) in ready {
            self.record_gap(seq);
            self.mark_changed();

            let Some(entry) = self.entries.get_mut(&seq) else { continue };
            entry.hold = Some(Hold {
                agent: claim.agent.clone(),
                reader: Some(claim.reader),
                until: now + claim.lease,
            });
            entry.since = Some(now);
            entry.handed = entry.handed.saturating_add(1);
            entry.not_before = None;

            // Letters mostly go out in the order that they were offered, which saves the search.
            let letter = offered
                .next_if(|letter| letter.seq() == seq)
                .or_else(|| waiting.iter().find(|letter| letter.seq() == seq));
            handed.push(Handed {
                seq,
                rank,
                letter: letter.cloned(),
                attempt: entry.handed,
                gap: entry.gap(),
            });
        }
        handed
    }
}
