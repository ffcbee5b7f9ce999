//! Finds the notes in a text: at its start, under a line of introduction, or in fenced blocks.

use std::ops::Range;

use super::header::{HEADER_HINT, Header, begins_like_header, is_like_header};
use super::markdown::fenced_blocks;
use crate::problem::{Problem, shown};
use crate::text::{filled_lines, offset_in};

/// Whether some line could be a header, which spares most texts a Markdown parse.
fn may_hold_note(text: &str) -> bool {
    text.contains('=') && filled_lines(text).any(is_like_header)
}

pub(crate) fn holds_note(text: &str) -> bool {
    may_hold_note(text) && !notes(text).is_empty()
}

/// Each note from its header on. One that isn't fenced runs to the end of the text.
pub(super) fn notes(text: &str) -> Vec<Range<usize>> {
    let mut lines = filled_lines(text);
    let header = match (lines.next(), lines.next()) {
        (Some(first), _) if begins_like_header(first) => first,
        (Some(first), Some(second)) if is_like_header(second) && !first.starts_with(['`', '~']) => {
            second
        }
        _ if may_hold_note(text) => return fenced_notes(text),
        _ => return Vec::new(),
    };
    std::iter::once(offset_in(text, header)..text.len()).collect()
}

fn fenced_notes(text: &str) -> Vec<Range<usize>> {
    // A byte order mark would hide a fence on the first line.
    let inner = text.trim_start_matches('\u{feff}');
    let note_in = |block: Range<usize>| {
        let header =
            filled_lines(&inner[block.clone()]).next().filter(|line| is_like_header(line))?;
        Some(offset_in(text, header)..offset_in(text, inner) + block.end)
    };
    fenced_blocks(inner).into_iter().filter_map(note_in).collect()
}

/// Like [`notes`], and each further whole header that begins a line outside a fence starts a note too.
pub(super) fn all_notes(text: &str) -> Vec<Range<usize>> {
    notes(text)
        .into_iter()
        .flat_map(|range| {
            let starts =
                further_headers(&text[range.clone()]).into_iter().map(|at| range.start + at);
            let edges: Vec<_> =
                [range.start].into_iter().chain(starts).chain([range.end]).collect();
            edges.windows(2).map(|pair| pair[0]..pair[1]).collect::<Vec<_>>()
        })
        .collect()
}

fn further_headers(note: &str) -> Vec<usize> {
    let is_header = |line: &&str| {
        note[..offset_in(note, line)].ends_with(['\n', '\r', '\u{feff}'])
            && is_like_header(line)
            && Header::read(note, line, "").faults.is_empty()
    };
    let mut starts: Vec<_> =
        filled_lines(note).skip(1).filter(is_header).map(|line| offset_in(note, line)).collect();
    if !starts.is_empty() {
        let blocks = fenced_blocks(note);
        starts.retain(|at| {
            !blocks
                .get(blocks.partition_point(|block| block.end <= *at))
                .is_some_and(|block| block.contains(at))
        });
    }
    starts
}

pub(super) fn missing_header(text: &str) -> Problem {
    let (found, at) = match filled_lines(text).next() {
        Some(line) => (shown(line), offset_in(text, line)),
        None => ("an empty text".into(), 0),
    };
    Problem::new(
        "missing-header",
        format!("expected the header of a note, found {found}"),
        HEADER_HINT,
    )
    .at(at)
}
