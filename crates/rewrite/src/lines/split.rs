//! A text as lines, each with its *gutter*: the line number or the mark of a diff that stands before it.

use std::cell::OnceCell;
use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use crate::outline::{Directive, SIGIL};

/// What tools put between a line's number and its text. Longer ones come first.
const SEPARATORS: [&str; 9] = ["→", "\t", " | ", " │ ", ": ", ". ", "|", ":", "-"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Text,
    /// A line of a hunk of a diff.
    Diff,
    Numbered(u32),
    Directive,
    /// The JSON below a directive.
    Data,
}

struct Line {
    start: usize,
    /// The gutter is `start..content`, and its part after the number begins at `separator`.
    separator: usize,
    content: usize,
    end: usize,
    role: Role,
    /// Of the content alone.
    hash: u64,
    is_shown: bool,
}

pub(crate) struct Lines {
    text: String,
    lines: Vec<Line>,
    /// The first line that begins with each number.
    by_number: OnceCell<HashMap<u32, usize>>,
}

impl Lines {
    pub(crate) fn new(text: String) -> Self {
        let mut lines = Vec::new();
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]) {
            lines.push(Line {
                start,
                separator: start,
                content: start,
                end,
                role: Role::Text,
                hash: 0,
                is_shown: true,
            });
            start = end + 1;
        }

        find_directives_and_diffs(&text, &mut lines);
        find_numbers(&text, &mut lines);
        for line in &mut lines {
            line.hash = FixedState::default().hash_one(&text[line.content..line.end]);
        }
        Self { text, lines, by_number: OnceCell::new() }
    }

    pub(crate) fn len(&self) -> usize {
        self.lines.len()
    }

    pub(crate) fn whole(&self) -> &str {
        &self.text
    }

    pub(crate) fn text(&self, index: usize) -> &str {
        &self.text[self.range(index)]
    }

    pub(crate) fn range(&self, index: usize) -> Range<usize> {
        self.lines[index].start..self.lines[index].end
    }

    /// The bytes of one or more lines, without the last line's break.
    pub(crate) fn bytes_of(&self, lines: Range<usize>) -> Range<usize> {
        self.lines[lines.start].start..self.lines[lines.end - 1].end
    }

    /// The line in which a byte stands.
    pub(crate) fn index_at(&self, offset: usize) -> usize {
        self.lines.partition_point(|line| line.end < offset)
    }

    pub(super) fn content(&self, index: usize) -> &str {
        &self.text[self.lines[index].content..self.lines[index].end]
    }

    pub(super) fn hash(&self, index: usize) -> u64 {
        self.lines[index].hash
    }

    pub(super) fn role(&self, index: usize) -> Role {
        self.lines[index].role
    }

    pub(super) fn number(&self, index: usize) -> Option<u32> {
        match self.role(index) {
            Role::Numbered(number) => Some(number),
            _ => None,
        }
    }

    /// Whether a line is file text by its looks.
    pub(crate) fn is_code(&self, index: usize) -> bool {
        matches!(self.role(index), Role::Diff | Role::Numbered(_))
    }

    pub(crate) fn is_diff(&self, index: usize) -> bool {
        self.role(index) == Role::Diff
    }

    pub(crate) fn is_ours(&self, index: usize) -> bool {
        matches!(self.role(index), Role::Directive | Role::Data)
    }

    pub(crate) fn data_count(&self) -> usize {
        self.lines.iter().filter(|line| line.role == Role::Data).count()
    }

    pub(super) fn is_shown(&self, index: usize) -> bool {
        self.lines[index].is_shown
    }

    pub(crate) fn hide(&mut self, range: Range<usize>) {
        for line in &mut self.lines[range] {
            line.is_shown = false;
        }
    }

    /// Whether a line's gutter follows from that of the line before it.
    pub(super) fn continues_gutter(&self, index: usize) -> bool {
        let next_number = self.number(index - 1).map(|number| number + 1);
        self.number(index) == next_number && self.separator(index) == self.separator(index - 1)
    }

    /// The part of a line's gutter after any number.
    fn separator(&self, index: usize) -> &str {
        let line = &self.lines[index];
        &self.text[line.separator..line.content]
    }

    /// The first line that begins with a number.
    ///
    /// Stored pointers are resolved by this, so it must not depend on which lines count as numbered.
    pub(super) fn first_numbered(&self, number: u32) -> Option<usize> {
        let by_number = self.by_number.get_or_init(|| {
            // In reverse, so that an earlier line replaces a later one with the same number.
            let numbered = (0..self.len())
                .rev()
                .filter_map(|index| Some((leading_number(self.text(index))?.0, index)));
            numbered.collect()
        });
        by_number.get(&number).copied()
    }
}

/// The number that a line begins with, after any spaces, and the rest of the line.
pub(super) fn leading_number(line: &str) -> Option<(u32, &str)> {
    let digits = line.trim_start_matches(' ');
    let rest = digits.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = &digits[..digits.len() - rest.len()];
    if digits.len() > 8 || (digits.len() > 1 && digits.starts_with('0')) {
        return None;
    }
    Some((digits.parse().ok()?, rest))
}

fn find_directives_and_diffs(text: &str, lines: &mut [Line]) {
    let mut is_in_hunk = false;
    let mut follows_data_directive = false;

    for line in lines {
        let own = &text[line.start..line.end];
        if follows_data_directive {
            follows_data_directive = false;
            line.role = Role::Data;
            line.is_shown = false;
        } else if own.starts_with(SIGIL) {
            line.role = Role::Directive;
            line.is_shown = false;
            follows_data_directive = matches!(Directive::parse(own), Some(Directive::Data { .. }));
        } else if is_in_hunk && own.starts_with([' ', '+', '-']) {
            line.role = Role::Diff;
            line.content += 1;
        } else if !own.is_empty() {
            // `\ No newline at end of file` doesn't end a hunk.
            is_in_hunk = own.starts_with("@@ ") || (is_in_hunk && own.starts_with('\\'));
        }
    }
}

/// A number is a line's own only if a neighbour has the next or the previous one.
fn find_numbers(text: &str, lines: &mut [Line]) {
    let gutters: Vec<_> = lines.iter().map(|line| number_gutter(text, line)).collect();

    for (index, line) in lines.iter_mut().enumerate() {
        let Some(gutter) = gutters[index] else { continue };
        let above = if index == 0 { None } else { gutters[index - 1] };
        let below = gutters.get(index + 1).copied().flatten();

        if above.is_some_and(|above| above.number + 1 == gutter.number)
            || below.is_some_and(|below| below.number == gutter.number + 1)
        {
            line.role = Role::Numbered(gutter.number);
            line.separator = gutter.separator;
            line.content = gutter.content;
        }
    }
}

/// What may be a line's number, with the offsets that [`Line`] would then have.
#[derive(Clone, Copy)]
struct NumberGutter {
    number: u32,
    separator: usize,
    content: usize,
}

fn number_gutter(text: &str, line: &Line) -> Option<NumberGutter> {
    if line.role != Role::Text {
        return None;
    }
    let (number, rest) = leading_number(&text[line.start..line.end])?;
    let separator = SEPARATORS.iter().find(|separator| rest.starts_with(**separator))?;

    let start = line.end - rest.len();
    Some(NumberGutter { number, separator: start, content: start + separator.len() })
}
