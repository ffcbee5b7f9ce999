//! Drops the spaces that only line things up.

use std::ops::Range;

use crate::lines::Lines;

/// So many lines must agree before their spaces count as padding.
const MIN_LINES: usize = 3;
/// How far apart two values may stand and still be in one column.
const MAX_LINES_APART: usize = 3;
const MAX_LABEL_BYTES: usize = 48;

/// Drops the spaces before line numbers, as `cat -n` writes them. None if there are none.
pub(super) fn without_number_padding(text: &str) -> Option<String> {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let mut tidy = String::with_capacity(text.len());

    for run in lines.chunk_by(|above, below| are_consecutive(above, below)) {
        let is_numbered = run.len() >= MIN_LINES;
        for line in run {
            tidy.push_str(if is_numbered { line.trim_start_matches(' ') } else { line });
        }
    }

    if tidy.len() < text.len() { Some(tidy) } else { None }
}

/// Whether two lines have consecutive numbers that are padded to one width.
fn are_consecutive(above: &str, below: &str) -> bool {
    let Some(above) = line_number(above) else { return false };
    let Some(below) = line_number(below) else { return false };
    below.value == above.value + 1 && below.width == above.width
}

struct LineNumber {
    value: u64,
    /// With its padding.
    width: usize,
}

fn line_number(line: &str) -> Option<LineNumber> {
    let number = line.trim_start_matches(' ');
    let after = number.trim_start_matches(|c: char| c.is_ascii_digit());
    let width = line.len() - after.len();

    // Compilers put a bar and a space after the number, and a caret below the line that needs the padding.
    let is_gutter = after.starts_with(['\t', '→']) || (after.starts_with('|') && width >= 6);
    if !is_gutter {
        return None;
    }

    let value = number[..number.len() - after.len()].parse::<u32>().ok()?;
    Some(LineNumber { value: value.into(), width })
}

/// Drops the spaces between a label such as `Name:` and its value, where values are lined up.
pub(super) fn without_value_padding(text: &str) -> Option<String> {
    memchr::memmem::find(text.as_bytes(), b":  ")?;

    let lines = Lines::new(text.into());
    let paddings: Vec<_> = (0..lines.len())
        .map(|index| if lines.is_code(index) { None } else { padding(lines.text(index)) })
        .collect();

    let mut tidy = String::with_capacity(text.len());
    for (index, padding) in paddings.iter().enumerate() {
        let line = lines.text(index);
        match padding {
            Some(padding) if is_lined_up(&paddings, index, padding.end) => {
                tidy.extend([&line[..=padding.start], &line[padding.end..], "\n"]);
            }
            _ => tidy.extend([line, "\n"]),
        }
    }
    tidy.pop();

    if tidy.len() < text.len() { Some(tidy) } else { None }
}

/// Whether values near a line begin in this column, after paddings of different widths.
fn is_lined_up(paddings: &[Option<Range<usize>>], index: usize, column: usize) -> bool {
    let start = index.saturating_sub(MAX_LINES_APART);
    let end = (index + MAX_LINES_APART + 1).min(paddings.len());
    let nearby = paddings[start..end].iter().flatten();
    let mut widths = nearby.filter(|padding| padding.end == column).map(|padding| padding.len());

    // The same spaces after each label line nothing up: they are part of the format.
    let Some(first) = widths.next() else { return false };
    widths.any(|width| width != first)
}

/// The spaces after the label that begins a line, if there are several and a value follows.
fn padding(line: &str) -> Option<Range<usize>> {
    let (label, rest) = line.split_once(':')?;
    let label_text = label.trim_start_matches([' ', '-']);
    let value = rest.trim_start_matches(' ');

    let is_label = label.len() <= MAX_LABEL_BYTES
        && label_text.starts_with(char::is_alphabetic)
        && !label_text.contains("  ")
        // `INFO:` and `WARNING:` begin the lines of a log, which keeps its bytes.
        && (label_text.len() < 4 || label_text.contains(char::is_lowercase));
    if !is_label || value.trim().is_empty() {
        return None;
    }

    let padding = label.len() + 1..line.len() - value.len();
    if padding.len() > 1 { Some(padding) } else { None }
}
