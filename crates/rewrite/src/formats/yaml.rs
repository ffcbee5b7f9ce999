//! YAML within text. Much text is valid YAML by accident, so it must nest, and have words for keys.

use std::ops::Range;

use tersely_pack::internal::yaml;

use super::{Format, Search, Span};
use crate::lines::Lines;

const MIN_ENTRIES: usize = 8;
/// Emitters wrap a line at about 80 characters.
const MIN_WRAPPED_BYTES: usize = 60;
const MIN_NESTED: usize = 4;
/// How often YAML that doesn't parse is tried again without its last entry, which may be cut off.
const MAX_TRIES: usize = 3;

pub(super) fn documents_at(lines: &Lines, first: usize) -> Search {
    if !begins_document(lines, first) {
        return Search::none_before(first + 1);
    }
    let is_list = lines.text(first).starts_with('-');
    let next_line =
        (first..lines.len()).find(|&index| !goes_on(lines, index, is_list)).unwrap_or(lines.len());

    let entries: Vec<_> = (first..next_line).filter(|&index| is_entry(lines.text(index))).collect();
    let nested = entries.iter().filter(|&&index| lines.text(index).starts_with(' ')).count();
    if entries.len() < MIN_ENTRIES || nested < MIN_NESTED {
        return Search::none_before(next_line);
    }

    // A last line of plain text would be folded into the value above it, though it may be the host's own.
    let last_entry = entries[entries.len() - 1];
    let filled_end = (first..next_line)
        .rfind(|&index| !is_filler(lines.text(index)))
        .map_or(first, |last| last + 1);
    let is_closed =
        last_entry + 1 == filled_end || next_line < lines.len() || filled_end < next_line;
    let whole_end = if is_closed { Some(filled_end) } else { None };

    // Try all of it, and then without its last entries. A key with nothing after it would become null.
    let ends = whole_end.into_iter().chain(entries.iter().rev().copied());
    let span = ends
        .filter(|&end| end > first && !lines.text(end - 1).ends_with(':'))
        .take(MAX_TRIES)
        .find_map(|end| read(lines, first..end));
    Search { span, next_line }
}

fn read(lines: &Lines, range: Range<usize>) -> Option<Span> {
    if has_false_fold(lines, range.clone()) {
        return None;
    }

    // A block of text keeps its last line break only if it has one.
    let bytes = lines.bytes_of(range);
    let with_break = (bytes.end + 1).min(lines.whole().len());
    // Text that doesn't parse is no error here. It stays text.
    let Ok(Some(documents)) = yaml::to_json(&lines.whole()[bytes.start..with_break]) else {
        return None;
    };

    let (format, json) = Format::of_yaml(documents);
    Some(Span { range: bytes, format, json })
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

/// Whether YAML would join lines that no emitter has wrapped, such as the rows below a label in `kubectl describe`.
fn has_false_fold(lines: &Lines, range: Range<usize>) -> bool {
    // Where the last key or item begins, and whether a block of text follows it.
    let mut entry_indent = 0;
    let mut is_in_block = false;

    for index in range {
        let line = lines.text(index);
        if is_filler(line) || (is_in_block && indent_of(line) > entry_indent) {
            continue;
        }
        if is_entry(line) || line.trim_start().starts_with("- ") {
            let key = line.trim_start_matches([' ', '-']);
            entry_indent = if is_entry(line) { line.len() - key.len() } else { indent_of(line) };
            is_in_block = line
                .trim_end_matches(|c: char| c.is_ascii_digit() || c == '-' || c == '+')
                .ends_with(['|', '>']);
            continue;
        }

        let above = lines.text(index - 1);
        let is_wrapped = above.len() >= MIN_WRAPPED_BYTES && indent_of(line) <= entry_indent + 4;
        let is_other_key =
            indent_of(line) <= entry_indent + 2 && (line.contains(": ") || line.ends_with(':'));
        if !is_wrapped && !is_other_key {
            return true;
        }
    }
    false
}

fn begins_document(lines: &Lines, index: usize) -> bool {
    let line = lines.text(index);
    if line.starts_with(' ') || !is_entry(line) {
        return false;
    }
    // `stdout:` above a document is a label, and not a key with no value.
    let next = if index + 1 < lines.len() { lines.text(index + 1) } else { "" };
    let is_label = line.ends_with(':') && !next.starts_with(' ') && !next.starts_with("- ");
    !is_label
}

fn goes_on(lines: &Lines, index: usize, is_list: bool) -> bool {
    let line = lines.text(index);
    if is_filler(line) || line.starts_with(' ') || line.starts_with("- ") {
        return true;
    }
    !is_list && begins_document(lines, index)
}

fn is_filler(line: &str) -> bool {
    line.is_empty() || line == "---"
}

/// Whether a line has a key that is one word, after any dashes of lists.
fn is_entry(line: &str) -> bool {
    let entry = line.trim_start_matches([' ', '-']);
    let rest = entry.trim_start_matches(|c: char| c.is_alphanumeric() || "_.-/$".contains(c));
    rest.len() < entry.len() && (rest == ":" || rest.starts_with(": "))
}
