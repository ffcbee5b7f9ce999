//! The ISO 8601 dates and times of headers.

use jiff::Timestamp;
use jiff::civil::Time;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

/// The moment that a date names, or `None` if it is no valid date.
///
/// A day without a time means its start, and a time without an offset is UTC.
pub fn moment(date: &str) -> Option<Timestamp> {
    let pieces = Pieces::parse(date).ok()?;
    let time = pieces.time().unwrap_or(Time::midnight());
    let offset = pieces.to_numeric_offset().unwrap_or(Offset::UTC);
    offset.to_timestamp(pieces.date().to_datetime(time)).ok()
}

/// Whether one date is certainly before another. A day without a time may mean any time of it.
pub(crate) fn is_before(date: &str, other: &str) -> bool {
    let Ok(pieces) = Pieces::parse(date) else { return false };
    let Ok(other_pieces) = Pieces::parse(other) else { return false };

    if pieces.time().is_some() && other_pieces.time().is_some() {
        moment(date) < moment(other)
    } else {
        pieces.date() < other_pieces.date()
    }
}
