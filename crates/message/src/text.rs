//! Helpers for text that both dialects use.

/// Where a slice of a text begins in it.
pub(crate) fn offset_in(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}

/// The lines that aren't blank, trimmed. Any of LF, CRLF and CR ends a line.
pub(crate) fn filled_lines(text: &str) -> impl Iterator<Item = &str> {
    let is_blank = |c: char| c.is_whitespace() || c == '\u{feff}';
    let lines = text.split(['\n', '\r']).map(move |line| line.trim_matches(is_blank));
    lines.filter(|line| !line.is_empty())
}

/// `a, b and c`.
pub(crate) fn enumeration(items: &[String]) -> String {
    match items {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => items.concat(),
    }
}

/// Escapes control characters, as a peer's words must not drive the reader's terminal.
pub(crate) fn printable(text: &str) -> String {
    let is_unsafe = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    let text = text.replace("\r\n", "\n");
    let chars = text.chars();
    chars.map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.into() }).collect()
}

/// The words of a file or a request: with LF for each CRLF, and without the last line break.
pub fn as_body(text: &str) -> String {
    let body = text.replace("\r\n", "\n");
    body.strip_suffix('\n').unwrap_or(&body).into()
}
