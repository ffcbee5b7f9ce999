//! Drops the spaces that only line things up.

use crate::lines::Lines;

/// So many lines must agree before their spaces count as padding.
const FEWEST_LINES: usize = 3;
/// How far apart two values may stand and still be in one column.
const MOST_LINES_APART: usize = 3;
const LONGEST_LABEL: usize = 48;

/// Drops the spaces before line numbers, as `cat -n` writes them. None if there are none.
pub(super) fn without_number_padding(text: &str) -> Option<String> {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let mut tidy = String::with_capacity(text.len());

    let is_next = |a: &&str, b: &&str| match (line_number(a), line_number(b)) {
        (Some(a), Some(b)) => b.value == a.value + 1 && b.width == a.width,
        _ => false,
    };
    for run in lines.chunk_by(is_next) {
        for line in run {
            let is_numbered = run.len() >= FEWEST_LINES;
            tidy.push_str(if is_numbered { line.trim_start_matches(' ') } else { line });
        }
    }
    (tidy.len() < text.len()).then_some(tidy)
}

struct LineNumber {
    value: u64,
    /// With its padding.
    width: usize,
}

fn line_number(line: &str) -> Option<LineNumber> {
    let number = line.trim_start_matches(' ');
    let after = number.trim_start_matches(|c: char| c.is_ascii_digit());
    // Compilers put a bar and a space after the number, and a caret below the line that needs the padding.
    let is_gutter =
        after.starts_with(['\t', '→']) || after.starts_with('|') && line.len() - after.len() >= 6;
    if !is_gutter {
        return None;
    }

    let value = number[..number.len() - after.len()].parse::<u32>().ok()?;
    Some(LineNumber { value: value.into(), width: line.len() - after.len() })
}

/// Drops the spaces between a label such as `Name:` and its value, where values are lined up.
pub(super) fn without_value_padding(text: &str) -> Option<String> {
    memchr::memmem::find(text.as_bytes(), b":  ")?;

    let lines = Lines::new(text.into());
    let paddings: Vec<_> = (0..lines.len())
        .map(|index| if lines.is_code(index) { None } else { padding(lines.text(index)) })
        .collect();
    let is_lined_up = |index: usize, column: usize| {
        let nearby =
            index.saturating_sub(MOST_LINES_APART)..(index + MOST_LINES_APART + 1).min(lines.len());
        let columns = paddings[nearby].iter().flatten().filter(|other| other.end == column);
        let mut widths: Vec<_> = columns.map(|other| other.len()).collect();
        // The same spaces after each label line nothing up: they are part of the format.
        let count = widths.len();
        widths.dedup();
        count >= 2 && widths.len() >= 2
    };

    let mut tidy = String::with_capacity(text.len());
    for (index, padding) in paddings.iter().enumerate() {
        let line = lines.text(index);
        match padding {
            Some(padding) if is_lined_up(index, padding.end) => {
                tidy.extend([&line[..=padding.start], &line[padding.end..], "\n"]);
            }
            _ => tidy.extend([line, "\n"]),
        }
    }
    tidy.pop();
    (tidy.len() < text.len()).then_some(tidy)
}

/// The spaces after the label that begins a line, if there are several and no other column follows.
fn padding(line: &str) -> Option<std::ops::Range<usize>> {
    let (label, rest) = line.split_once(':')?;
    let label_text = label.trim_start_matches([' ', '-']);
    let value = rest.trim_start_matches(' ');

    let is_label = label.len() <= LONGEST_LABEL
        && label_text.starts_with(char::is_alphabetic)
        && !label_text.contains("  ")
        // `INFO:` and `WARNING:` begin the lines of a log, which keeps its bytes.
        && (label_text.len() < 4 || label_text.contains(char::is_lowercase));
    let padding = label.len() + 1..line.len() - value.len();
    (is_label && padding.len() > 1 && !value.trim().is_empty()).then_some(padding)
}
