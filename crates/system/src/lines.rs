//! Reads the lines of a pipe, such as MCP's stdio transport, in bounded memory.

use std::io::{self, BufRead, BufReader, Read};

/// The longest message that is held whole.
pub const LONGEST_LINE: usize = 64 << 20;

/// The lines of a reader.
pub struct Lines<R> {
    reader: BufReader<R>,
    line: Vec<u8>,
}

/// One line.
pub enum Line<'l> {
    /// With its line break.
    Whole(&'l [u8]),
    /// [`Lines::pass_on`] gives its bytes.
    TooLong,
}

impl<R: Read> Lines<R> {
    /// Reads nothing yet.
    pub fn new(reader: R) -> Self {
        Self { reader: BufReader::with_capacity(1 << 16, reader), line: Vec::new() }
    }

    /// None at the end, or when the other side has broken.
    pub fn next_line(&mut self) -> Option<Line<'_>> {
        self.fill(LONGEST_LINE).ok().filter(|length| *length > 0)?;
        if !self.line.ends_with(b"\n") {
            if self.line.len() == LONGEST_LINE {
                return Some(Line::TooLong);
            }
            self.line.push(b'\n');
        }
        Some(Line::Whole(&self.line))
    }

    /// Gives a line that is too long piece by piece.
    pub fn pass_on(&mut self, mut sink: impl FnMut(&[u8]) -> io::Result<()>) -> io::Result<()> {
        sink(&self.line)?;
        while !self.line.ends_with(b"\n") && self.fill(1 << 16)? > 0 {
            sink(&self.line)?;
        }
        Ok(())
    }

    fn fill(&mut self, most: usize) -> io::Result<usize> {
        self.line.clear();
        // One large message must not keep its memory.
        self.line.shrink_to(1 << 20);
        self.reader.by_ref().take(most as u64).read_until(b'\n', &mut self.line)
    }
}
