//! The clock, locks and hashes, as all modules use them.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub(crate) use tersely_system::hash::{digest, hex};

/// Milliseconds since 1970. Processes compare these, so it is the wall clock.
pub(crate) type Time = u64;

pub(crate) fn now() -> Time {
    millis(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default())
}

/// At most a century, so that sums of times fit every store and clock.
pub(crate) fn millis(duration: Duration) -> u64 {
    const CENTURY: u64 = 100 * 365 * 86_400_000;
    duration.as_millis().min(CENTURY.into()) as u64
}

pub(crate) fn deadline(wait: Duration) -> tokio::time::Instant {
    tokio::time::Instant::now() + wait.min(Duration::from_millis(millis(Duration::MAX)))
}

pub(crate) fn system_time(time: Time) -> SystemTime {
    UNIX_EPOCH + Duration::from_millis(time.min(2 * millis(Duration::MAX)))
}

pub(crate) fn timestamp(time: Time) -> jiff::Timestamp {
    system_time(time).try_into().unwrap_or_default()
}
