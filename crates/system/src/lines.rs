//! Reads the lines of a pipe, such as MCP's stdio transport, in bounded memory.

use std::io::{self, BufRead, BufReader, Read};

/// The longest message that is held whole.
pub const LONGEST_LINE: usize = 64 << 20;
/// How much is read at a time.
const CHUNK_BYTES: usize = 1 << 16;
/// How much memory is kept from one line to the next.
const KEPT_CAPACITY: usize = 1 << 20;

/// The lines of a reader.
pub struct Lines<R> {
    reader: BufReader<R>,
    line: Vec<u8>,
}

/// One line.
pub enum Line<'l> {
    /// The line with its line break, which is added to a last line that has none.
    Whole(&'l [u8]),
    /// A line over the limit. [`Lines::pass_on`] gives its bytes.
    TooLong,
}

impl<R: Read> Lines<R> {
    /// Reads nothing yet.
    pub fn new(reader: R) -> Self {
        Self { reader: BufReader::with_capacity(CHUNK_BYTES, reader), line: Vec::new() }
    }

    /// The next line, or none at the end or once reading fails.
    pub fn next_line(&mut self) -> Option<Line<'_>> {
        match self.fill(LONGEST_LINE) {
            Ok(0) => return None,
            Ok(_) => {}
            Err(error) => {
                tracing::warn!(%error, "can't read a line, so the input is taken to have ended");
                return None;
            }
        }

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
        while !self.line.ends_with(b"\n") && self.fill(CHUNK_BYTES)? > 0 {
            sink(&self.line)?;
        }
        Ok(())
    }

    /// Reads the next line, or its first `max_bytes`, in place of the last.
    fn fill(&mut self, max_bytes: usize) -> io::Result<usize> {
        self.line.clear();
        // One large message must not keep its memory.
        self.line.shrink_to(KEPT_CAPACITY);
        self.reader.by_ref().take(max_bytes as u64).read_until(b'\n', &mut self.line)
    }
}
