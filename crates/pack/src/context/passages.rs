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
const MIN_PASSAGE_BYTES: usize = 200;

/// Passages are found by runs of this many bytes, and their first and last words take about as many.
const WINDOW: usize = 32;
const MAX_ANCHOR_BYTES: usize = 120;

/// How many bytes a passage may lose at each end, so as to begin and end with a whole line or word.
const MAX_TRIMMED: usize = 48;

/// Each reference is searched for from the start, so a file makes no more once that has read this much.
const MAX_SEARCHED_BYTES: u64 = 1 << 32;

/// Ends each piece in `Passages::text`. UTF-8 never has this byte, so no passage spans two pieces.
const BETWEEN: u8 = 0xFF;

#[derive(Clone, Default)]
pub(crate) struct Passages {
    text: Vec<u8>,
    /// The long pieces since the last mark: where each stands in its packed text, and in `text`.
    long_pieces: Vec<(Range<usize>, Range<usize>)>,
    /// The first place of each window that begins at a multiple of its size, up to `indexed`.
    windows: HashMap<[u8; WINDOW], usize>,
    indexed: usize,
    /// How many bytes the references of the present file make a reader search.
    searched: u64,
}

impl Passages {
    /// How many bytes of searching count as one byte of expansion.
    pub(crate) const SEARCHED_PER_BYTE: usize = 64;

    /// Adds a quoted string or a block that stands at `span` in its packed text.
    pub(crate) fn add_piece(&mut self, span: Range<usize>, value: &str) {
        let start = self.text.len();
        self.push_piece(value);
        if value.len() >= MIN_PASSAGE_BYTES {
            self.long_pieces.push((span, start..start + value.len()));
        }
    }

    fn push_piece(&mut self, value: &str) {
        self.text.extend_from_slice(value.as_bytes());
        self.text.push(BETWEEN);
    }

    /// The passage from the first `first` through the next `last` after it, and how far it was searched for.
    pub(crate) fn find(&self, first: &str, last: &str) -> Option<(&str, usize)> {
        let range = self.locate(first, last)?;

        // A range that spans two pieces has `BETWEEN` in it, and so is not UTF-8.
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
        let read = self.text[mark..].to_vec();
        let pieces = std::mem::take(&mut self.long_pieces);
        self.rewind(mark);
        self.searched = 0;

        let mut out = String::new();
        // How much of `section` is in `out`, and how much of `read` is back in `self.text`.
        let mut copied = 0;
        let mut added = 0;
        for (span, range) in pieces {
            self.text.extend(&read[added..range.start - mark]);
            added = range.end - mark + 1;

            let value = str::from_utf8(&read[range.start - mark..range.end - mark])
                .expect("a piece was added as a whole string");
            let is_block = section[span.clone()].starts_with("\"\"\"");
            if let Some(written) = self.piece(value, is_block) {
                out.extend([&section[copied..span.start], &written.value]);
                constructs.add_all(written.constructs);
                copied = span.end;
            }
        }
        self.text.extend(&read[added..]);

        if copied == 0 {
            return None;
        }
        Some(out + &section[copied..])
    }

    /// Adds a piece as a reader will meet it, and writes it anew if some of it stands above.
    fn piece(&mut self, value: &str, is_block: bool) -> Option<Written> {
        let mut written = Written::default();
        // `from` is where the text since the last reference begins, which `text` holds up to `at`.
        let mut from = 0;
        let mut at = 0;
        // After a match that gave no reference, the search resumes near its end.
        let mut resume_at = 0;
        while at < value.len() {
            self.index();
            let may_search = at >= resume_at && self.searched < MAX_SEARCHED_BYTES;
            if may_search && let Some(matched) = self.longest_match(value, from, at) {
                if let Some((passage, reference)) = self.reference(value, matched.clone(), at) {
                    self.text.truncate(self.text.len() - (at - from));
                    self.indexed = self.indexed.min(self.text.len() / WINDOW * WINDOW);
                    self.literal(&mut written, &value[from..passage.start], is_block);
                    push_join(&mut written);
                    written.value.push_str(&reference);
                    from = passage.end;
                    at = passage.end;
                    continue;
                }
                resume_at = matched.end.saturating_sub(WINDOW).max(at + 1);
            }

            self.text.push(value.as_bytes()[at]);
            at += 1;
        }

        self.text.truncate(self.text.len() - (at - from));
        self.literal(&mut written, &value[from..], is_block);
        if from == 0 {
            return None;
        }
        written.constructs.add(Construct::Repeat);
        written.constructs.add(Construct::Join);
        Some(written)
    }

    fn literal(&mut self, written: &mut Written, text: &str, is_block: bool) {
        if text.is_empty() {
            return;
        }

        push_join(written);
        let start = written.value.len();
        if is_block && !text.trim().is_empty() {
            push_text(written, text);
        } else {
            written.value.push_str(&quoted(text));
        }

        // A block can't end in a quote, so those were written as a piece of their own.
        let is_split = written.value[start..].starts_with("\"\"\"") && text.ends_with('"');
        if is_split {
            let (block, quotes) = text.split_at(text.trim_end_matches('"').len());
            self.push_piece(block);
            self.push_piece(quotes);
        } else {
            self.push_piece(text);
        }
    }

    fn index(&mut self) {
        while let Some(window) = self.text[self.indexed..].first_chunk() {
            let first = self.windows.entry(*window).or_insert(self.indexed);

            // After a rewind, the entry may point at text that is gone.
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
        if ahead < WINDOW {
            return None;
        }
        Some(at - back.min(after.len() - ahead)..at + ahead)
    }

    /// The part of a match that makes a good passage, and the reference that a reader resolves to it.
    fn reference(
        &mut self,
        value: &str,
        matched: Range<usize>,
        at: usize,
    ) -> Option<(Range<usize>, String)> {
        let own = trimmed(value, matched)?;
        if own.len() < MIN_PASSAGE_BYTES || own.end <= at {
            return None;
        }
        let passage = &value[own.clone()];
        // How much of `text` a reader has when it meets the reference.
        let known = (self.text.len() + own.start).saturating_sub(at).min(self.text.len());

        // Short anchors may match an earlier place, so longer ones are tried until they lead here.
        for steps in 1..=MAX_ANCHOR_BYTES / WINDOW {
            let reach = (steps * WINDOW).min(passage.len() / 4);
            let first = first_words(passage, reach);
            let last = last_words(passage, reach);
            let Some(found) = self.locate(first, last) else {
                self.searched += self.text.len() as u64;
                continue;
            };

            self.searched += found.end as u64;
            if found.end <= known && self.text[found] == *passage.as_bytes() {
                let reference = format!("{REPEAT}from={} to={})", quoted(first), quoted(last));
                return Some((own, reference));
            }
        }
        None
    }
}

/// Writes the `+` before a piece, unless it is the first.
fn push_join(written: &mut Written) {
    if !written.value.is_empty() {
        written.value.push('+');
    }
}

/// A range cut to whole lines where that loses little, and else to whole words.
fn trimmed(value: &str, range: Range<usize>) -> Option<Range<usize>> {
    let mut start = value.ceil_char_boundary(range.start);
    let mut end = value.floor_char_boundary(range.end);
    let text = value.get(start..end)?;
    if start > 0 && !value[..start].ends_with('\n') {
        start += partial_start(text);
    }
    if end < value.len() {
        end -= partial_end(text);
    }

    // The two halves of CRLF stay together, so that what is left of a block has one kind of break.
    if splits_crlf(value, start) {
        start += 1;
    }
    if splits_crlf(value, end) {
        end -= 1;
    }
    if start < end { Some(start..end) } else { None }
}

/// The bytes before a text's first whole line or word, if they are few.
fn partial_start(text: &str) -> usize {
    for mark in ['\n', ' '] {
        if let Some(at) = text.find(mark)
            && at <= MAX_TRIMMED
        {
            return at + 1;
        }
    }
    0
}

/// The bytes after a text's last whole line or word, if they are few. A line keeps its break.
fn partial_end(text: &str) -> usize {
    if let Some(at) = text.rfind('\n')
        && text.len() - at <= MAX_TRIMMED
    {
        return text.len() - at - 1;
    }
    match text.rfind(' ') {
        Some(at) if text.len() - at <= MAX_TRIMMED => text.len() - at,
        _ => 0,
    }
}

fn splits_crlf(text: &str, at: usize) -> bool {
    text[..at].ends_with('\r') && text[at..].starts_with('\n')
}

fn first_words(passage: &str, reach: usize) -> &str {
    let head = &passage[..passage.floor_char_boundary(reach)];
    match head.rfind([' ', '\n']) {
        Some(at) if at > reach / 2 => &head[..at],
        _ => head,
    }
}

fn last_words(passage: &str, reach: usize) -> &str {
    let tail = &passage[passage.ceil_char_boundary(passage.len() - reach)..];
    match tail.find([' ', '\n']) {
        Some(at) if at < reach / 2 => &tail[at + 1..],
        _ => tail,
    }
}
