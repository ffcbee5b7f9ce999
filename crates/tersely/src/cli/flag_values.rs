//! Parsers for the values of flags that several commands have. clap shows their errors.

use std::num::NonZeroUsize;
use std::time::{Duration, SystemTime};

use tersely::Value;

/// Reads seconds, or a number with a unit.
pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    if let Some(duration) = Value::from(text).as_duration() {
        return Ok(duration);
    }
    let in_seconds = Value::from(format!("{text}s"));
    in_seconds.as_duration().ok_or("write seconds, or a number and ms, s, m, h or d")
}

/// Reads an age like `2h`, or a day or a time, which is in UTC unless it has an offset.
pub(crate) fn moment(text: &str) -> Result<SystemTime, &'static str> {
    if let Ok(age) = duration(text) {
        return Ok(SystemTime::now().checked_sub(age).unwrap_or(SystemTime::UNIX_EPOCH));
    }
    let moment = tersely_message::internal::moment(text).and_then(|moment| moment.try_into().ok());
    moment.ok_or("write an age like 2h, a day like 2026-05-13, or a time like 2026-05-13T15:30")
}

/// Reads a count of 1 or more.
pub(crate) fn positive(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "write a whole number, 1 or more")
}
