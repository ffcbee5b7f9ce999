//! Corrects the times that a process wrote while its clock was ahead.

use super::Entry;
use crate::time::Time;

/// The clocks of two machines may differ by this much, in milliseconds, and both be right.
const MAX_CLOCK_SKEW: u64 = 1000;

/// The lease of a reader's hold that doesn't say when it began.
const DEFAULT_LEASE: u64 = 30_000;

impl Entry {
    /// Lets each wait that began in the future begin now. Says whether there was one.
    pub(super) fn correct_clock_skew(&mut self, now: Time) -> bool {
        let mut is_changed = false;
        if let Some(part) = &mut self.part
            && part.early_since.is_some_and(|since| since > now + MAX_CLOCK_SKEW)
        {
            part.early_since = Some(now);
            is_changed = true;
        }

        let lead = self.began().map_or(0, |since| since.saturating_sub(now));
        if lead <= MAX_CLOCK_SKEW {
            return is_changed;
        }
        if let Some(hold) = &mut self.hold {
            hold.until = hold.until.saturating_sub(lead);
        }
        self.not_before = self.not_before.map(|time| time.saturating_sub(lead));
        self.since = Some(now);
        true
    }

    /// When its hold or its retry delay began. The first stored format has no `since`.
    fn began(&self) -> Option<Time> {
        let by_reader = self.hold.as_ref().filter(|hold| hold.reader.is_some());
        self.since.or(by_reader.map(|hold| hold.until.saturating_sub(DEFAULT_LEASE)))
    }
}

#[cfg(test)]
mod tests {
    use crate::delivery_state::{Claim, DeliveryRules, DeliveryState};

    const HOUR: u64 = 3_600_000;
    const NOW: u64 = 1000 * HOUR;
    const RULES: DeliveryRules =
        DeliveryRules { max_attempts: 5, retry_delay: 1000, gap_wait: 3000, capacity: 9 };

    /// How many messages a reader gets at a time.
    fn claim(state: &mut DeliveryState, reader: u32, now: u64) -> usize {
        let claim = Claim {
            agent: "B".into(),
            reader,
            is_shared: false,
            max: 1,
            lease: 30_000,
            rules: RULES,
        };
        state.claim(&[], &claim, now).handed.len()
    }

    fn with_entry(fields: &str) -> DeliveryState {
        serde_json::from_str(&format!(r#"{{"entries":{{"1":{{"priority":5{fields}}}}}}}"#)).unwrap()
    }

    #[test]
    fn a_hold_by_a_clock_that_was_ahead_lasts_one_lease() {
        let mut written_now = with_entry("");
        assert_eq!(claim(&mut written_now, 1, NOW + HOUR), 1);
        let until = NOW + HOUR + 30_000;
        let first_format =
            with_entry(&format!(r#","hold":{{"agent":"B","reader":1,"until":{until}}}"#));

        for mut state in [written_now, first_format] {
            assert_eq!(claim(&mut state, 2, NOW), 0);
            assert_eq!(claim(&mut state, 2, NOW + 29_000), 0);
            assert_eq!(claim(&mut state, 2, NOW + 30_000), 1);
        }
    }

    #[test]
    fn a_failure_by_a_clock_that_was_ahead_waits_one_delay() {
        let mut state = with_entry("");
        state.fail(1, None, "not now", NOW + HOUR, RULES);
        assert_eq!(claim(&mut state, 2, NOW), 0);
        assert_eq!(claim(&mut state, 2, NOW + 1000), 1);
    }
}
