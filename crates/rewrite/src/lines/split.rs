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
            let role = Role::Text;
            lines.push(Line {
                start,
                separator: start,
                content: start,
                end,
                role,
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
        let separator = |line: &Line| &self.text[line.separator..line.content];
        let next_number = self.number(index - 1).map(|number| number + 1);
        self.number(index) == next_number
            && separator(&self.lines[index]) == separator(&self.lines[index - 1])
    }

    /// Stored pointers depend on this, and not on which lines count as numbered.
    pub(super) fn first_numbered(&self, number: u32) -> Option<usize> {
        let by_number = self.by_number.get_or_init(|| {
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
    if digits.len() > 8 || digits.len() > 1 && digits.starts_with('0') {
        return None;
    }
    Some((digits.parse().ok()?, rest))
}

fn find_directives_and_diffs(text: &str, lines: &mut [Line]) {
    let mut is_in_hunk = false;
    let mut follows_data_line = false;

    for line in lines {
        let own = &text[line.start..line.end];
        if std::mem::take(&mut follows_data_line) {
            line.role = Role::Data;
            line.is_shown = false;
        } else if own.starts_with(SIGIL) {
            line.role = Role::Directive;
            line.is_shown = false;
            follows_data_line = matches!(Directive::parse(own), Some(Directive::Data { .. }));
        } else if is_in_hunk && own.starts_with([' ', '+', '-']) {
            line.role = Role::Diff;
            line.content += 1;
        } else if !own.is_empty() {
            is_in_hunk = own.starts_with("@@ ") || is_in_hunk && own.starts_with('\\');
        }
    }
}

/// A number is a line's own only if a neighbour has the next or the previous one.
fn find_numbers(text: &str, lines: &mut [Line]) {
    let gutter = |line: &Line| {
        let (number, rest) =
            leading_number(&text[line.start..line.end]).filter(|_| line.role == Role::Text)?;
        let separator = SEPARATORS.iter().find(|separator| rest.starts_with(**separator))?;
        Some((number, line.end - rest.len(), separator.len()))
    };
    let gutters: Vec<_> = lines.iter().map(gutter).collect();
    let number_at = |index: usize| gutters.get(index).copied().flatten().map(|(number, ..)| number);

    for (index, line) in lines.iter_mut().enumerate() {
        let Some((number, separator, len)) = gutters[index] else { continue };
        let follows = index > 0 && number_at(index - 1).is_some_and(|before| before + 1 == number);
        if follows || number_at(index + 1) == Some(number + 1) {
            line.role = Role::Numbered(number);
            line.separator = separator;
            line.content = separator + len;
        }
    }
}
