//! Finds the notes in a text: at its start, under a line of introduction, or in fenced blocks.

use std::ops::Range;

use tersely_pack::internal::{BOM, without_bom};

use crate::a2al::body::markdown::fenced_blocks;
use crate::a2al::header::{HEADER_HINT, Header, begins_like_header, is_like_header};
use crate::problem::{Problem, shown};
use crate::text::{non_blank_lines, offset_in};

/// Whether some line could be a header, which spares most texts a Markdown parse.
fn may_hold_note(text: &str) -> bool {
    text.contains('=') && non_blank_lines(text).any(is_like_header)
}

pub(crate) fn holds_note(text: &str) -> bool {
    may_hold_note(text) && !notes(text).is_empty()
}

/// The span of each note, from its header on. A note that isn't fenced runs to the end of the text.
pub(super) fn notes(text: &str) -> Vec<Range<usize>> {
    if let Some(header) = unfenced_header(text) {
        let note = offset_in(text, header)..text.len();
        vec![note]
    } else if may_hold_note(text) {
        fenced_notes(text)
    } else {
        Vec::new()
    }
}

/// The header on the first line, or on the second under a line of introduction.
fn unfenced_header(text: &str) -> Option<&str> {
    let mut lines = non_blank_lines(text);
    let first = lines.next()?;
    if begins_like_header(first) {
        return Some(first);
    }

    let second = lines.next()?;
    let opens_fence = first.starts_with(['`', '~']);
    if is_like_header(second) && !opens_fence { Some(second) } else { None }
}

fn fenced_notes(text: &str) -> Vec<Range<usize>> {
    // A byte order mark would hide a fence on the first line.
    let markdown = without_bom(text);

    let mut notes = Vec::new();
    for block in fenced_blocks(markdown) {
        let content = &markdown[block];
        if let Some(header) = non_blank_lines(content).next()
            && is_like_header(header)
        {
            notes.push(offset_in(text, header)..offset_in(text, content) + content.len());
        }
    }
    notes
}

/// Like [`notes`], but each further valid header that begins a line outside a fence starts a note too.
pub(crate) fn all_notes(text: &str) -> Vec<Range<usize>> {
    let mut all = Vec::new();
    for note in notes(text) {
        let mut start = note.start;
        for header_at in further_headers(&text[note.clone()]) {
            let next_start = note.start + header_at;
            all.push(start..next_start);
            start = next_start;
        }
        all.push(start..note.end);
    }
    all
}

/// The offsets of the headers within a note's body.
fn further_headers(note: &str) -> Vec<usize> {
    let mut starts = Vec::new();
    for line in non_blank_lines(note).skip(1) {
        let at = offset_in(note, line);

        // An indented header is a quotation. A byte order mark shows where two files were joined.
        let begins_line = note[..at].ends_with(['\n', '\r', BOM]);
        if begins_line && is_like_header(line) && Header::read(note, line, "").fatal.is_empty() {
            starts.push(at);
        }
    }

    // Most notes have no further header, and are spared the Markdown parse.
    if !starts.is_empty() {
        let blocks = fenced_blocks(note);
        starts.retain(|&at| !is_in_block(&blocks, at));
    }
    starts
}

/// Whether an offset is in one of these blocks, which are in order.
fn is_in_block(blocks: &[Range<usize>], at: usize) -> bool {
    let next = blocks.partition_point(|block| block.end <= at);
    blocks.get(next).is_some_and(|block| block.contains(&at))
}

pub(crate) fn missing_header(text: &str) -> Problem {
    let (found, at) = match non_blank_lines(text).next() {
        Some(line) => (shown(line), offset_in(text, line)),
        None => ("an empty text".into(), 0),
    };

    let message = format!("expected the header of a note, found {found}");
    Problem::new("missing-header", message, HEADER_HINT).at(at)
}
