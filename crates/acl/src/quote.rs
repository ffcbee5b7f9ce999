//! Puts a program's text or a step's output into a message or a prompt.

use crate::testing::output::{MAX_ERROR_LINES, is_error};

/// A text on one line, cut to `max_chars` characters and an ellipsis.
pub(crate) fn brief(text: &str, max_chars: usize) -> String {
    let mut chars = text.split_whitespace().flat_map(|word| word.chars().chain([' ']));

    let mut line = String::new();
    for c in chars.by_ref().take(max_chars) {
        line.push(if c.is_control() { char::REPLACEMENT_CHARACTER } else { c });
    }
    line.truncate(line.trim_end().len());

    // One character that is left can only be the space after the last word.
    if chars.nth(1).is_some() {
        line.push('…');
    }
    line
}

/// A text as an error message quotes it: brief, and in backticks.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", brief(text, 80))
}

/// The sentence that tells an agent where the rest of a long output is.
pub(crate) fn log_pointer(path: &str) -> String {
    format!("All of the output is in {path}")
}

/// A text, or if it is over the limit: its lines that tell of errors, its end, and the path of its log.
pub(crate) fn excerpt(text: &str, max_bytes: usize, log: Option<&str>) -> String {
    if text.len() <= max_bytes {
        return text.trim().into();
    }

    let (head, tail) = text.split_at(text.ceil_char_boundary(text.len() - max_bytes));
    let errors = head.lines().filter(|line| is_error(line)).take(MAX_ERROR_LINES);
    let mut lines: Vec<_> = errors.map(|line| format!("…{line:.300}")).collect();
    lines.push(format!("…{}", tail.trim_end()));
    if let Some(pointer) = log.map(log_pointer)
        && !tail.contains(&pointer)
    {
        lines.push(pointer);
    }
    lines.join("\n")
}

/// Marks a text as material for an agent. Nothing in the text can end the mark.
pub(crate) fn as_data(text: &str) -> String {
    format!("<data>\n{}\n</data>", text.replace("</data", "<\\/data"))
}

/// Data, or the output of a command that failed, in the fewest tokens.
pub(crate) fn compact(text: &str) -> String {
    tersely_rewrite::Rewriter::default().rewrite_data(text).into_owned()
}
