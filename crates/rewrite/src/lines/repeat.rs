//! A line that says how often the lines just above it occur.

use std::fmt;

pub(crate) struct Repeat {
    pub(crate) lines: usize,
    /// The lines that are shown count as once.
    pub(crate) times: usize,
}

impl Repeat {
    pub(crate) fn parse(words: &str) -> Option<Self> {
        let words = words.strip_prefix("the ")?.strip_suffix(" times in a row")?;
        if let Some(times) = words.strip_prefix("line above occurs ") {
            return Some(Self { lines: 1, times: times.parse().ok()? });
        }
        let (lines, times) = words.split_once(" lines above occur ")?;
        Some(Self { lines: lines.parse().ok()?, times: times.parse().ok()? })
    }
}

impl fmt::Display for Repeat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lines {
            1 => write!(f, "the line above occurs {} times in a row", self.times),
            lines => write!(f, "the {lines} lines above occur {} times in a row", self.times),
        }
    }
}
