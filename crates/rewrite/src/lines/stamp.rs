//! Finds the timestamp near the start of a line of a log.

/// A timestamp ends within so many bytes of its line's start.
const REACH: usize = 160;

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
    let start = &bytes[..bytes.len().min(REACH)];
    let is_time = |at: usize| start.get(at..at + 8).is_some_and(|time| fits(time, b"00:00:00"));

    let colons = memchr::memchr_iter(b':', start);
    let time = colons.filter_map(|colon| colon.checked_sub(2)).find(|&at| is_time(at))?;
    if memchr::memchr3(b'"', b'{', b'\'', &start[..time]).is_some() {
        return None;
    }

    let seconds_end = time + 8;
    let is_in_stamp = |byte: &&u8| byte.is_ascii_digit() || b".,+-:Z".contains(byte);
    let end = seconds_end + bytes[seconds_end..].iter().take_while(is_in_stamp).count();
    Some(Stamp { time, seconds_end, end })
}

/// Whether a line begins with a date or a time, as that of a log does.
pub(crate) fn begins_with_time(line: &str) -> bool {
    stamp_of(line).is_some_and(|stamp| stamp.time <= 16)
}

fn fits(bytes: &[u8], form: &[u8]) -> bool {
    bytes
        .iter()
        .zip(form)
        .all(|(&byte, &form)| if form == b'0' { byte.is_ascii_digit() } else { byte == form })
}
