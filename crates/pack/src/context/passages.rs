//! The quoted text of a block so far, which `repeat(from="…" to="…")` refers to.
//!
//! A passage can't be given a name when it first stands, as nothing says yet that it will recur
//! and earlier bytes never change. So a later one points back by its first and last words.

use std::ops::Range;

use foldhash::HashMap;
use memchr::memmem;

use crate::json::escape::quoted;
use crate::syntax::REPEAT;
use crate::write::{Construct, Constructs, Written, push_text};

/// A passage shorter than this is easier to read again than to look up.
const SHORTEST_PASSAGE: usize = 200;

/// Passages are found by runs of this many bytes, and their first and last words take about as many.
const WINDOW: usize = 32;
const LONGEST_ANCHOR: usize = 120;

/// Each reference is searched for from the start, so a file makes no more once that has read this much.
const MOST_SEARCHED: u64 = 1 << 32;

/// Parts two pieces. No text has this byte.
const BETWEEN: u8 = 0xFF;

#[derive(Clone, Default)]
pub(crate) struct Passages {
    text: Vec<u8>,
    /// The long pieces since the last mark: where each stands in its packed text, and in `text`.
    long_pieces: Vec<(Range<usize>, Range<usize>)>,
    /// The first place of each window that begins at a multiple of its size, up to `indexed`.
    windows: HashMap<[u8; WINDOW], usize>,
    indexed: usize,
    searched: u64,
}

impl Passages {
    /// How many bytes of searching count as one byte of expansion.
    pub(crate) const SEARCHED_PER_BYTE: usize = 64;

    /// Adds a quoted string or a block that stands at `span` in its packed text.
    pub(crate) fn add_piece(&mut self, span: Range<usize>, value: &str) {
        let start = self.text.len();
        self.text.extend(value.bytes().chain([BETWEEN]));
        self.long_pieces.extend(
            (value.len() >= SHORTEST_PASSAGE).then_some((span, start..start + value.len())),
        );
    }

    /// The passage from the first `first` through the next `last` after it, and how far it was searched for.
    pub(crate) fn find(&self, first: &str, last: &str) -> Option<(&str, usize)> {
        let range = self.locate(first, last)?;
        Some((str::from_utf8(&self.text[range.clone()]).ok()?, range.end))
    }

    fn locate(&self, first: &str, last: &str) -> Option<Range<usize>> {
        let start = memmem::find(&self.text, first.as_bytes())?;
        let after = start + first.len();
        Some(start..after + memmem::find(&self.text[after..], last.as_bytes())? + last.len())
    }

    pub(super) fn mark(&self) -> usize {
        self.text.len()
    }

    /// Forgets all since a mark. The index may then point at other text, and is never trusted alone.
    pub(super) fn rewind(&mut self, mark: usize) {
        self.text.truncate(mark);
        self.long_pieces.clear();
        self.indexed = self.indexed.min(mark / WINDOW * WINDOW);
    }

    /// A section, which was just read from `mark` on, with references for what recurs. `None` if nothing does.
    pub(super) fn rewrite(
        &mut self,
        section: &str,
        mark: usize,
        constructs: &mut Constructs,
    ) -> Option<String> {
        let (read, pieces) = (self.text[mark..].to_vec(), std::mem::take(&mut self.long_pieces));
        self.rewind(mark);
        self.searched = 0;
        let (mut out, mut copied, mut added) = (String::new(), 0, 0);
        for (span, range) in pieces {
            self.text.extend(&read[added..range.start - mark]);
            added = range.end - mark + 1;
            let value =
                str::from_utf8(&read[range.start - mark..range.end - mark]).unwrap_or_default();
            if let Some(written) = self.piece(value, section[span.clone()].starts_with("\"\"\"")) {
                out.extend([&section[copied..span.start], &written.value]);
                constructs.add_all(written.constructs);
                copied = span.end;
            }
        }
        self.text.extend(&read[added..]);
        (copied > 0).then(|| out + &section[copied..])
    }

    /// Adds a piece as a reader will meet it, and writes it anew if some of it stands above.
    fn piece(&mut self, value: &str, is_block: bool) -> Option<Written> {
        let (mut written, bytes) = (Written::default(), value.as_bytes());
        // `from` is where the text since the last reference begins, which `text` holds up to `at`.
        let (mut from, mut at, mut barred_until) = (0, 0, 0);
        while at < bytes.len() {
            self.index();
            let found = (at >= barred_until && self.searched < MOST_SEARCHED)
                .then(|| self.longest_match(value, from, at))
                .flatten();
            let reference = found.clone().and_then(|own| self.reference(value, own, at));
            let Some((own, reference)) = reference else {
                barred_until =
                    found.map_or(barred_until, |own| own.end.saturating_sub(WINDOW).max(at + 1));
                self.text.push(bytes[at]);
                at += 1;
                continue;
            };
            self.text.truncate(self.text.len() - (at - from));
            self.indexed = self.indexed.min(self.text.len() / WINDOW * WINDOW);
            self.literal(&mut written, &value[from..own.start], is_block);
            written.value.extend([if written.value.is_empty() { "" } else { "+" }, &reference]);
            (from, at) = (own.end, own.end);
        }
        self.text.truncate(self.text.len() - (at - from));
        self.literal(&mut written, &value[from..], is_block);
        [Construct::Repeat, Construct::Join]
            .into_iter()
            .for_each(|construct| written.constructs.add(construct));
        (from > 0).then_some(written)
    }

    fn literal(&mut self, written: &mut Written, text: &str, is_block: bool) {
        if text.is_empty() {
            return;
        }
        written.value.push_str(if written.value.is_empty() { "" } else { "+" });
        let start = written.value.len();
        if is_block && !text.trim().is_empty() {
            push_text(written, text);
        } else {
            written.value.push_str(&quoted(text));
        }
        // A block can't end in a quote, so those were written as a piece of their own.
        let is_split = written.value[start..].starts_with("\"\"\"") && text.ends_with('"');
        let (first, second) =
            text.split_at(if is_split { text.trim_end_matches('"').len() } else { text.len() });
        self.text.extend(
            first.bytes().chain([BETWEEN]).chain(second.bytes()).chain(is_split.then_some(BETWEEN)),
        );
    }

    fn index(&mut self) {
        while let Some(window) = self.text[self.indexed..].first_chunk() {
            let first = self.windows.entry(*window).or_insert(self.indexed);
            if !self.text.get(*first..).is_some_and(|text| text.starts_with(window)) {
                *first = self.indexed;
            }
            self.indexed += WINDOW;
        }
    }

    /// The range of `value` around `at` that also stands above, and ends there before it begins here.
    fn longest_match(&self, value: &str, from: usize, at: usize) -> Option<Range<usize>> {
        let bytes = value.as_bytes();
        let source = *self.windows.get(bytes[at..].first_chunk::<WINDOW>()?)?;
        let (before, after) = self.text.split_at_checked(source)?;
        let back = bytes[from..at]
            .iter()
            .rev()
            .zip(before.iter().rev())
            .take_while(|(a, b)| a == b)
            .count();
        let ahead = bytes[at..].iter().zip(after).take_while(|(a, b)| a == b).count();
        let back = back.min(after.len() - ahead);
        (ahead >= WINDOW).then_some(at - back..at + ahead)
    }

    /// The part of a match that makes a good passage, and the reference that a reader resolves to it.
    fn reference(
        &mut self,
        value: &str,
        own: Range<usize>,
        at: usize,
    ) -> Option<(Range<usize>, String)> {
        let own =
            trimmed(value, own).filter(|own| own.len() >= SHORTEST_PASSAGE && own.end > at)?;
        let (passage, known) = (
            &value[own.clone()],
            (self.text.len() + own.start).saturating_sub(at).min(self.text.len()),
        );
        (1..=LONGEST_ANCHOR / WINDOW).find_map(|steps| {
            let reach = (steps * WINDOW).min(passage.len() / 4);
            let (first, last) = (first_words(passage, reach), last_words(passage, reach));
            let found = self.locate(first, last);
            self.searched += found.as_ref().map_or(self.text.len(), |found| found.end) as u64;
            let is_right = found
                .is_some_and(|found| found.end <= known && self.text[found] == *passage.as_bytes());
            is_right.then(|| {
                (own.clone(), format!("{REPEAT}from={} to={})", quoted(first), quoted(last)))
            })
        })
    }
}

/// A range cut to whole lines where that loses little, and else to whole words.
fn trimmed(value: &str, range: Range<usize>) -> Option<Range<usize>> {
    const SLACK: usize = 48;
    let (start, end) =
        (value.ceil_char_boundary(range.start), value.floor_char_boundary(range.end));
    let text = value.get(start..end)?;
    let near = |offset: &usize| *offset <= SLACK;
    let lead = match start == 0 || value[..start].ends_with('\n') {
        true => 0,
        false => {
            text.find('\n').filter(near).or(text.find(' ').filter(near)).map_or(0, |at| at + 1)
        }
    };
    let back = |mark| text.rfind(mark).map(|at| text.len() - at).filter(near);
    let tail = if end == value.len() {
        0
    } else {
        back('\n').map(|tail| tail - 1).or(back(' ')).unwrap_or(0)
    };
    // The two halves of CRLF stay together, so that what is left of a block has one kind of break.
    let (start, end) = (start + lead, end - tail);
    let splits_break = |at: usize| value[..at].ends_with('\r') && value[at..].starts_with('\n');
    Some(start + usize::from(splits_break(start))..end - usize::from(splits_break(end)))
        .filter(|range| range.start < range.end)
}

fn first_words(passage: &str, reach: usize) -> &str {
    let head = &passage[..passage.floor_char_boundary(reach)];
    head.rfind([' ', '\n']).filter(|at| *at > reach / 2).map_or(head, |at| &head[..at])
}

fn last_words(passage: &str, reach: usize) -> &str {
    let tail = &passage[passage.ceil_char_boundary(passage.len() - reach)..];
    tail.find([' ', '\n']).filter(|at| *at < reach / 2).map_or(tail, |at| &tail[at + 1..])
}
