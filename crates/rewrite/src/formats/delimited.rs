//! CSV and TSV within text.

use tersely_pack::internal::csv;

use super::rows::is_header;
use super::{Format, Search, Span};
use crate::lines::Lines;

const MIN_ROWS: usize = 4;
/// How many lines a quoted cell may take.
const MAX_RECORD_LINES: usize = 200;

pub(super) fn table_at(lines: &Lines, first: usize) -> Search {
    let header = lines.text(first);
    let Some(delimiter) = delimiter_of(header) else { return Search::none_before(first + 1) };

    // A space after a comma is prose, unless the names have quotes.
    let is_padded = header.starts_with('"') && header.contains("\", \"");
    let names =
        header.split(char::from(delimiter)).map(|name| if is_padded { name.trim() } else { name });
    let names: Vec<_> = names.map(|name| name.trim_matches('"')).collect();
    if names.iter().any(|name| name.starts_with(' ')) || !is_header(&names) {
        return Search::none_before(first + 1);
    }

    let mut end = first;
    let mut records = 0;
    while let Some(next) = record_end(lines, end, delimiter, names.len()) {
        end = next;
        records += 1;
    }

    // The header is one of the records.
    if records <= MIN_ROWS {
        return Search::none_before(first + 1);
    }

    let range = lines.bytes_of(first..end);
    let text = &lines.whole()[range.clone()];
    let table = if is_padded { csv::to_json(&without_padding(text)) } else { csv::to_json(text) };

    // The parser finds the delimiter for itself, and must agree with the header.
    match table {
        Some((found, json)) if found == delimiter => Search {
            span: Some(Span { range, format: Format::Csv(delimiter), json }),
            next_line: end,
        },
        _ => Search::none_before(end),
    }
}

/// The delimiter that a header has most often. Of equally frequent ones, the last in the list wins.
fn delimiter_of(header: &str) -> Option<u8> {
    if header.starts_with(['{', '[', ' ']) {
        return None;
    }

    let counts = [b'|', b'\t', b';', b',']
        .map(|delimiter| (delimiter, memchr::memchr_iter(delimiter, header.as_bytes()).count()));
    let (delimiter, count) = counts.into_iter().max_by_key(|&(_, count)| count)?;
    if count > 0 { Some(delimiter) } else { None }
}

/// The line after the record that begins at a line, if that has so many cells.
fn record_end(lines: &Lines, first: usize, delimiter: u8, columns: usize) -> Option<usize> {
    let mut cells = 1;
    let mut is_quoted = false;

    for index in first..lines.len().min(first + MAX_RECORD_LINES) {
        if lines.is_ours(index) {
            return None;
        }
        for byte in lines.text(index).bytes() {
            is_quoted ^= byte == b'"';
            cells += usize::from(byte == delimiter && !is_quoted);
        }
        if !is_quoted {
            return if cells == columns { Some(index + 1) } else { None };
        }
    }
    None
}

/// Drops the spaces with which cells begin.
fn without_padding(table: &str) -> String {
    let mut tight = String::with_capacity(table.len());
    let mut is_quoted = false;
    for c in table.chars() {
        is_quoted ^= c == '"';
        let begins_cell = !is_quoted && (tight.is_empty() || tight.ends_with([',', '\n']));
        if c != ' ' || !begins_cell {
            tight.push(c);
        }
    }
    tight
}
