//! Helpers for text that both dialects use.

use tersely_pack::internal::is_space_or_bom;

/// The characters that end a line. LF, CRLF and CR are all accepted.
pub(crate) const LINE_BREAKS: [char; 2] = ['\n', '\r'];

/// The offset in `text` of `part`, which must be a slice of it.
pub(crate) fn offset_in(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

/// The text up to its first line break.
pub(crate) fn first_line(text: &str) -> &str {
    &text[..text.find(LINE_BREAKS).unwrap_or(text.len())]
}

/// The lines that aren't blank, trimmed.
///
/// A byte order mark is trimmed too: where files of notes were joined, it begins a later line.
pub(crate) fn non_blank_lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(LINE_BREAKS)
        .map(|line| line.trim_matches(is_space_or_bom))
        .filter(|line| !line.is_empty())
}

/// The text with LF for each CRLF and CR.
pub(crate) fn with_lf_breaks(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// Joins items as `a, b and c`.
pub(crate) fn join_with_and(items: &[String]) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [others @ .., last] => format!("{} and {last}", others.join(", ")),
    }
}

/// Escapes control characters, so that a peer's words can't drive the reader's terminal.
pub(crate) fn printable(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.replace("\r\n", "\n").chars() {
        if c.is_control() && !matches!(c, '\n' | '\t') {
            out.extend(c.escape_default());
        } else {
            out.push(c);
        }
    }
    out
}

/// The text of a file or a request as a body: with LF for each CRLF, and no final line break.
pub fn as_body(text: &str) -> String {
    let body = text.replace("\r\n", "\n");
    body.strip_suffix('\n').unwrap_or(&body).into()
}
