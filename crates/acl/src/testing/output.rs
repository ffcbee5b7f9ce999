//! Reads the output of any command.

pub(crate) const MAX_ERROR_LINES: usize = 40;

/// Drops the escape sequences of a terminal, and makes each line end in `\n`.
pub(crate) fn without_colour(output: &str) -> String {
    let mut pieces = output.split("\x1b[");
    let mut plain = String::from_iter(pieces.next());
    for piece in pieces {
        // A sequence ends with its first letter.
        plain +=
            piece.split_once(|c: char| c.is_ascii_alphabetic()).map_or(piece, |(_, text)| text);
    }
    plain.replace("\r\n", "\n")
}

/// The lines of a failed command that tell of errors, or else its last lines.
pub(crate) fn error_lines(output: &str) -> Vec<&str> {
    let lines: Vec<_> = output.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    let errors: Vec<_> =
        lines.iter().copied().filter(|line| is_error(line)).take(MAX_ERROR_LINES).collect();
    if errors.is_empty() {
        return lines[lines.len().saturating_sub(MAX_ERROR_LINES / 2)..].into();
    }
    errors
}

pub(crate) fn is_error(line: &str) -> bool {
    let lower = line.to_lowercase();
    ["error", "fail", "not ok"].iter().any(|word| lower.contains(word))
        || line.split_whitespace().take(2).any(is_location)
}

/// Whether a word is like `main.rs:12`.
fn is_location(word: &str) -> bool {
    word.split(':').nth(1).is_some_and(|line_number| line_number.parse::<u32>().is_ok())
}
