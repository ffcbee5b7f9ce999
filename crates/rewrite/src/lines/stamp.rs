//! Finds the timestamp near the start of a line of a log.

/// A timestamp ends within so many bytes of its line's start.
const MAX_STAMP_END: usize = 160;

pub(super) struct Stamp {
    /// Where the time of day begins.
    pub(super) time: usize,
    /// Where its seconds end, and any fraction begins.
    pub(super) seconds_end: usize,
    /// Where all of it ends, with its zone.
    pub(super) end: usize,
}

/// The first `hh:mm:ss`, unless it is within quotes or braces, where it is some field's value.
pub(super) fn stamp_of(line: &str) -> Option<Stamp> {
    let bytes = line.as_bytes();
    let start = &bytes[..bytes.len().min(MAX_STAMP_END)];

    let colons = memchr::memchr_iter(b':', start);
    let time = colons.filter_map(|colon| colon.checked_sub(2)).find(|&at| is_time_at(start, at))?;
    if memchr::memchr3(b'"', b'{', b'\'', &start[..time]).is_some() {
        return None;
    }

    let seconds_end = time + 8;
    let rest = bytes[seconds_end..].iter();
    let fraction_and_zone =
        rest.take_while(|byte| byte.is_ascii_digit() || b".,+-:Z".contains(byte));
    Some(Stamp { time, seconds_end, end: seconds_end + fraction_and_zone.count() })
}

/// Whether a line begins with a date or a time, as that of a log does.
pub(crate) fn begins_with_time(line: &str) -> bool {
    stamp_of(line).is_some_and(|stamp| stamp.time <= 16)
}

/// Whether `hh:mm:ss` stands at an offset.
fn is_time_at(bytes: &[u8], at: usize) -> bool {
    let Some(&[h1, h2, b':', m1, m2, b':', s1, s2]) = bytes.get(at..at + 8) else { return false };
    [h1, h2, m1, m2, s1, s2].iter().all(u8::is_ascii_digit)
}
