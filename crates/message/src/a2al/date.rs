//! The ISO 8601 dates and times of headers.

use jiff::Timestamp;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

/// The moment that a date names. A day alone is its start, and no offset is UTC.
pub(super) fn moment(date: &str) -> Option<Timestamp> {
    let pieces = Pieces::parse(date).ok()?;
    let local = pieces.date().to_datetime(pieces.time().unwrap_or_default());
    pieces.to_numeric_offset().unwrap_or(Offset::UTC).to_timestamp(local).ok()
}

/// Whether one date is before another for certain. A day alone may be any time of it.
pub(super) fn is_before(date: &str, other: &str) -> bool {
    let (Ok(own), Ok(others)) = (Pieces::parse(date), Pieces::parse(other)) else { return false };
    match (own.time(), others.time()) {
        (Some(_), Some(_)) => moment(date) < moment(other),
        _ => own.date() < others.date(),
    }
}
