//! The wall clock, and conversions between kinds of time.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Milliseconds since 1970. Processes compare these, so it is the wall clock.
pub(crate) type Time = u64;

/// Durations are capped at a century, so that sums of times fit every store and clock.
const MAX_MILLIS: u64 = 100 * 365 * 86_400_000;

pub(crate) fn now() -> Time {
    // A clock that is set before 1970 reads as 1970.
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, millis)
}

pub(crate) fn millis(duration: Duration) -> u64 {
    duration.as_millis().min(MAX_MILLIS.into()) as u64
}

pub(crate) fn deadline(wait: Duration) -> tokio::time::Instant {
    tokio::time::Instant::now() + wait.min(Duration::from_millis(MAX_MILLIS))
}

pub(crate) fn system_time(time: Time) -> SystemTime {
    UNIX_EPOCH + Duration::from_millis(time.min(2 * MAX_MILLIS))
}

pub(crate) fn timestamp(time: Time) -> jiff::Timestamp {
    system_time(time).try_into().expect("`system_time` stays within two centuries of 1970")
}

/// A duration in its largest unit, as in `5m`.
pub fn span(duration: Duration) -> String {
    // Rounding lets a reservation that was just made for 30 minutes say so.
    let seconds = duration.as_secs_f64();
    match duration.as_secs() {
        ..100 => format!("{seconds:.0}s"),
        100..6000 => format!("{:.0}m", seconds / 60.0),
        6000..172_800 => format!("{:.0}h", seconds / 3600.0),
        _ => format!("{:.0}d", seconds / 86_400.0),
    }
}
