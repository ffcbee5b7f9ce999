//! Parsers for the values of flags that several commands have. clap shows their errors.

use std::num::NonZeroUsize;
use std::time::Duration;

use tersely::Value;

/// Reads seconds, or a number with a unit.
pub(crate) fn duration(text: &str) -> Result<Duration, &'static str> {
    if let Some(duration) = Value::from(text).as_duration() {
        return Ok(duration);
    }
    let in_seconds = Value::from(format!("{text}s"));
    in_seconds.as_duration().ok_or("write seconds, or a number and ms, s, m, h or d")
}

/// Reads a count of 1 or more.
pub(crate) fn positive(text: &str) -> Result<NonZeroUsize, &'static str> {
    text.parse().map_err(|_| "write a whole number, 1 or more")
}
