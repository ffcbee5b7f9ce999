//! A line that stands for lines above. The line before it and the line after it are the run's first and last.
//!
//! ```text
//! » 40 lines (121-160) as in result 12 (101-140): Read main.go
//! » 14 lines as above at offset 57
//! ```
//!
//! The offset is the number of lines before them in that result. A range says it where it can.

use std::fmt::{self, Write};
use std::ops::Range;

use super::split::{Lines, leading_number};

pub(crate) struct Pointer<'t> {
    pub(super) count: usize,
    /// The number that the first of them has here.
    pub(super) own_number: Option<u32>,
    /// None for the same result.
    pub(crate) result: Option<u64>,
    /// The number that it has there.
    pub(super) base_number: Option<u32>,
    pub(super) offset: Option<usize>,
    /// For the model alone.
    pub(super) call: Option<&'t str>,
}

impl<'t> Pointer<'t> {
    pub(crate) fn parse(words: &'t str) -> Option<Self> {
        let (words, call) = match words.split_once(": ") {
            Some((words, call)) => (words, Some(call)),
            None => (words, None),
        };
        let (count, rest) = leading_number(words)?;
        let (own_number, rest) = parse_range(rest.strip_prefix(" lines")?, count);
        let (result, rest) = parse_base(rest)?;
        let (base_number, rest) = parse_range(rest, count);

        let offset = if rest.is_empty() {
            None
        } else {
            Some(rest.strip_prefix(" at offset ")?.parse().ok()?)
        };
        Some(Self { count: count as usize, own_number, result, base_number, offset, call })
    }

    /// The run's first line in its base, and the lines that this stands for.
    pub(crate) fn target(&self, base: Option<&Lines>, base_len: usize) -> Option<Range<usize>> {
        let start = match self.offset {
            Some(offset) => offset,
            None => base?.first_numbered(self.base_number?)?,
        };
        let end = start.checked_add(self.count).filter(|&end| end <= base_len)?;
        Some(start.checked_sub(1)?..end)
    }

    /// The lines of a target after its first, with the gutter that `first` has here.
    pub(crate) fn copy<'b>(
        &self,
        first: &str,
        mut target: impl Iterator<Item = &'b str>,
        max_bytes: usize,
    ) -> Option<String> {
        let own = without_number(first, self.own_number)?;
        let base = without_number(target.next()?, self.base_number)?;

        // What the two first lines don't share is their gutters.
        let shared_chars = own.chars().rev().zip(base.chars().rev()).take_while(|(a, b)| a == b);
        let shared: usize = shared_chars.map(|(c, _)| c.len_utf8()).sum();
        let own_gutter = &own[..own.len() - shared];
        let base_gutter = &base[..base.len() - shared];

        let mut lines = String::new();
        for (index, line) in target.enumerate() {
            let content = without_number(line, self.base_number)?.strip_prefix(base_gutter)?;
            if let Some(number) = self.own_number {
                write!(lines, "{}", number as usize + index).expect("a String takes any text");
            }
            lines.extend([own_gutter, content, "\n"]);
            if lines.len() > max_bytes {
                return None;
            }
        }
        Some(lines)
    }
}

fn without_number(line: &str, number: Option<u32>) -> Option<&str> {
    match number {
        Some(_) => Some(leading_number(line)?.1),
        None => Some(line),
    }
}

/// The number of the result that is pointed to, or None for this one, and the rest of the text.
fn parse_base(text: &str) -> Option<(Option<u64>, &str)> {
    if let Some(rest) = text.strip_prefix(" as above") {
        return Some((None, rest));
    }
    let (number, rest) = leading_number(text.strip_prefix(" as in result ")?)?;
    Some((Some(number.into()), rest))
}

/// The first number of ` (121-160)`, if such a range of `count` lines stands at the start, and the rest.
fn parse_range(text: &str, count: u32) -> (Option<u32>, &str) {
    if let Some((first, rest)) = text.strip_prefix(" (").and_then(leading_number)
        && let Some((last, rest)) = rest.strip_prefix('-').and_then(leading_number)
        && let Some(rest) = rest.strip_prefix(')')
        && first + count == last + 1
    {
        return (Some(first), rest);
    }
    (None, text)
}

impl fmt::Display for Pointer<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} lines", self.count)?;
        write_range(f, self.own_number, self.count)?;
        match self.result {
            Some(number) => write!(f, " as in result {number}")?,
            None => f.write_str(" as above")?,
        }
        write_range(f, self.base_number, self.count)?;

        if let Some(offset) = self.offset {
            write!(f, " at offset {offset}")?;
        }
        if let Some(call) = self.call.filter(|call| !call.is_empty()) {
            write!(f, ": {call}")?;
        }
        Ok(())
    }
}

fn write_range(f: &mut fmt::Formatter<'_>, first: Option<u32>, count: usize) -> fmt::Result {
    match first {
        Some(first) => write!(f, " ({first}-{})", first as usize + count - 1),
        None => Ok(()),
    }
}
