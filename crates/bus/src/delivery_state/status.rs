//! How far a message has come to one recipient.

use super::{DeliveryState, EXPIRED};
use crate::time::Time;
use crate::types::letter::{Letter, has_expired};

/// Where a message is for one recipient.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DeliveryStatus {
    /// Nobody has received it.
    Waiting,
    /// It was received, and is not yet acknowledged.
    Received {
        /// The agent that has it now.
        holder: Option<String>,
        /// How often it has failed.
        failures: u32,
    },
    /// It is acknowledged.
    Acknowledged,
    /// It is a dead letter, for this reason.
    Dead(String),
    /// It was a dead letter, and was discarded unhandled.
    Discarded,
}

impl DeliveryStatus {
    /// The status of a letter that no delivery state has admitted yet.
    pub(crate) fn of_waiting(letter: &Letter, now: Time) -> Self {
        if has_expired(letter.envelope().expires, now) {
            return Self::Dead(EXPIRED.into());
        }
        Self::Waiting
    }
}

impl DeliveryState {
    /// The status of a message, if it is open in this queue.
    pub(crate) fn status(&self, seq: u64, now: Time) -> Option<DeliveryStatus> {
        let entry = self.entries.get(&seq)?;
        if let Some(reason) = &entry.dead {
            return Some(DeliveryStatus::Dead(reason.clone()));
        }
        if entry.has_expired_unheld(now) {
            return Some(DeliveryStatus::Dead(EXPIRED.into()));
        }
        if entry.handed == 0 {
            return Some(DeliveryStatus::Waiting);
        }

        let holder = match &entry.hold {
            Some(hold) if hold.until > now => Some(hold.agent.to_string()),
            _ => None,
        };
        Some(DeliveryStatus::Received { holder, failures: entry.failures })
    }
}
