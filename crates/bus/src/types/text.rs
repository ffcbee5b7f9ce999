//! Short texts that the bus keeps beside messages.

const MAX_LINE_BYTES: usize = 400;
/// A cause usually ends with its point, as a traceback does, so more of the end is kept.
const KEPT_START_BYTES: usize = 120;

/// A text as one line of limited length. A longer one loses its middle.
pub(crate) fn one_line(text: &str) -> String {
    let line = text.trim().replace(char::is_control, " ");
    if line.len() <= MAX_LINE_BYTES {
        return line;
    }

    let start = &line[..line.floor_char_boundary(KEPT_START_BYTES)];
    let end = &line[line.ceil_char_boundary(line.len() - (MAX_LINE_BYTES - KEPT_START_BYTES))..];
    format!("{start} … {end}")
}
