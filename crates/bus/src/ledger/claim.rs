//! Chooses the messages that a reader gets.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use super::{Batch, Doomed, Entry, Hold, Ledger, Rules};
use crate::letter::{DEFAULT_PRIORITY, Letter};
use crate::util::Time;

pub(crate) const EXPIRED: &str = "expired";

/// The order of delivery: by priority, then as accepted. A chunk that was early follows the one it waited for.
pub(crate) type Rank = (Reverse<u8>, u64, u32);

#[derive(Clone, Debug)]
pub(crate) struct Claim {
    pub(crate) agent: Arc<str>,
    pub(crate) reader: u32,
    /// Whether the queue is a group's. An inbox has one reader at a time, so that order holds.
    pub(crate) is_shared: bool,
    pub(crate) most: usize,
    pub(crate) lease: u64,
    pub(crate) rules: Rules,
}

#[derive(Debug, Default)]
pub(crate) struct Claimed {
    pub(crate) handed: Vec<Handed>,
    pub(crate) doomed: Vec<Doomed>,
    /// When time alone may give this reader something. It is in the past if more is waiting.
    pub(crate) next_due: Option<Time>,
    /// Whether another reader has the inbox.
    pub(crate) is_busy: bool,
}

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
    fn gap_due(&self, rules: Rules) -> Option<Time> {
        Some(self.part.as_ref()?.early_since? + rules.gap_wait)
    }

    fn next_due(&self, now: Time, rules: Rules) -> Option<Time> {
        let retry_due = self.not_before.filter(|&time| time > now);
        self.hold
            .as_ref()
            .map(|hold| hold.until)
            .or(retry_due)
            .or(self.gap_due(rules))
            .filter(|_| self.dead.is_none())
    }
}

impl Ledger {
    /// Ends the holds that have run out, and gives up on what has expired.
    pub(crate) fn lapse(&mut self, now: Time, rules: Rules) {
        for entry in self.entries.values_mut().filter(|entry| entry.dead.is_none()) {
            self.changes.is_dirty |= entry.set_back_to(now);
            if let Some(hold) = entry.hold.take_if(|hold| hold.until <= now) {
                entry.fail(&format!("{} did not acknowledge it in time", hold.agent), rules);
                self.changes.is_dirty = true;
            }
            if entry.hold.is_none() && entry.expires.is_some_and(|expires| expires <= now) {
                (entry.dead, self.changes.is_dirty) = (Some(EXPIRED.into()), true);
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
        self.lapse(now, claim.rules);
        if self.is_busy(claim) {
            return Vec::new();
        }
        let room = claim.rules.capacity.saturating_sub(self.entries.len());
        let is_overdue = |entry: &Entry| {
            entry.gap_due(claim.rules).is_some_and(|due| due <= now) && entry.dead.is_none()
        };
        let overdue = self
            .entries
            .iter()
            .filter(|(_, entry)| is_overdue(entry))
            .map(|(&seq, entry)| (entry.rank(seq), seq));
        let unseen = waiting.iter().take(room).map(|letter| (rank_of(letter), letter.seq()));
        self.ready(claim, now).into_iter().chain(overdue).chain(unseen).collect()
    }

    /// `waiting` is the first `claim.most` of the store's letters in the order of delivery, or enough to fill a [`Batch`].
    pub(crate) fn claim(&mut self, waiting: &[Letter], claim: &Claim, now: Time) -> Claimed {
        let fewer = Batch::filled_by(waiting.iter().map(Letter::kib))
            .map(|most| Claim { most, ..claim.clone() });
        let (waiting, claim) =
            fewer.as_ref().map_or((waiting, claim), |fewer| (&waiting[..fewer.most], fewer));
        self.lapse(now, claim.rules);
        let is_busy = self.is_busy(claim);
        let mut handed = Vec::new();
        let mut has_more = false;
        if !is_busy {
            has_more = self.admit_for(waiting, claim, now);
            handed = self.hand_out(waiting, claim, now);
        }
        let due = |entry: &Entry| match is_busy {
            true => entry.hold.as_ref().map(|hold| hold.until),
            false => entry.next_due(now, claim.rules),
        };
        let next_due = if has_more { Some(0) } else { self.entries.values().filter_map(due).min() };
        Claimed { handed, doomed: self.doomed(), next_due, is_busy }
    }

    fn is_busy(&self, claim: &Claim) -> bool {
        let mut readers = self.entries.values().filter_map(|entry| entry.hold.as_ref()?.reader);
        !claim.is_shared && readers.any(|reader| reader != claim.reader)
    }

    fn ready(&self, claim: &Claim, now: Time) -> Vec<(Rank, u64)> {
        let ready = self.entries.iter().filter(|(_, entry)| entry.is_ready(&claim.agent, now));
        let mut ready: Vec<_> = ready.map(|(&seq, entry)| (entry.rank(seq), seq)).collect();
        ready.sort_unstable();
        ready.truncate(claim.most);
        ready
    }

    /// Admits the letters that would be among the first `claim.most`, and says whether more may wait.
    fn admit_for(&mut self, waiting: &[Letter], claim: &Claim, now: Time) -> bool {
        let (known, gap_wait) = (self.ready(claim, now), claim.rules.gap_wait);
        let room = claim.rules.capacity.saturating_sub(self.entries.len());
        let is_wanted = |&(before, letter): &(usize, &Letter)| {
            before + known.partition_point(|ready| ready.0 < rank_of(letter)) < claim.most
        };
        let admitted = waiting.iter().take(room).enumerate().take_while(is_wanted).count();
        for letter in &waiting[..admitted] {
            if letter.envelope().priority == DEFAULT_PRIORITY {
                self.pass_gaps(letter.envelope().at.saturating_sub(gap_wait));
            }
            self.admit(letter, now);
        }
        // A missing chunk is given up on only when it can't be among what still waits.
        let unseen =
            waiting.get(admitted).or(waiting.last().filter(|_| waiting.len() >= claim.most));
        if room == 0 || unseen.is_none_or(|letter| letter.envelope().priority < DEFAULT_PRIORITY) {
            self.pass_gaps(now.saturating_sub(gap_wait));
        }
        admitted > 0 && unseen.is_some()
    }

    fn hand_out(&mut self, waiting: &[Letter], claim: &Claim, now: Time) -> Vec<Handed> {
        let (mut ready, mut offered) = (self.ready(claim, now), waiting.iter());
        if ready.len() > 1 {
            let sizes = ready.iter().filter_map(|(_, seq)| Some(self.entries.get(seq)?.kib));
            ready.truncate(Batch::filled_by(sizes).unwrap_or(usize::MAX));
        }
        let hand = |(rank, seq): (Rank, u64)| {
            self.note_gap(seq);
            self.touch(false);
            let entry = self.entries.get_mut(&seq)?;
            let (agent, reader) = (claim.agent.clone(), Some(claim.reader));
            entry.hold = Some(Hold { agent, reader, until: now + claim.lease });
            entry.since = Some(now);
            (entry.handed, entry.not_before) = (entry.handed.saturating_add(1), None);
            let is_next = offered.as_slice().first().is_some_and(|letter| letter.seq() == seq);
            let letter = if is_next {
                offered.next()
            } else {
                waiting.iter().find(|letter| letter.seq() == seq)
            };
            Some(Handed {
                seq,
                rank,
                letter: letter.cloned(),
                attempt: entry.handed,
                gap: entry.gap(),
            })
        };
        ready.into_iter().filter_map(hand).collect()
    }
}
