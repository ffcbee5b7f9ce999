//! Reads an input a line at a time, as each arrives.

use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::PathBuf;

use tersely::MAX_INPUT_BYTES;
use tersely_pack::internal::Encoding;

use crate::cli::batch::Batch;
use crate::cli::failure::{Failure, Result};
use crate::cli::find_files::MESSAGES;
use crate::cli::output;
use crate::cli::read_input::Input;

const BUFFER_BYTES: usize = 1 << 16;

/// Writes what `convert` makes of each line that isn't blank, of some files or else of stdin.
///
/// A bad line is reported and skipped, so that it doesn't end a stream.
pub(crate) fn convert_lines<T: Into<Option<String>>>(
    paths: &[PathBuf],
    mut convert: impl FnMut(&Input) -> Result<T>,
) -> Result<()> {
    let mut batch = Batch::new("line", true);
    for file in MESSAGES.find(paths) {
        let (name, source) = file.open()?;
        let mut lines = Lines::new(name, source)?;

        while let Some(line) = lines.next()? {
            let Some(line) = batch.keep_going(line)? else { continue };
            if line.is_blank() {
                continue;
            }

            let Some(converted) = batch.keep_going(convert(&line))? else { continue };
            let Some(text) = converted.into() else { continue };
            let is_stdout_open = output::streamed(&text)?;
            if !is_stdout_open {
                return batch.finish();
            }
        }
    }
    batch.finish()
}

pub(crate) type Utf8Reader = BufReader<Box<dyn Read>>;

/// Makes a reader of UTF-8 with no byte order mark.
pub(crate) fn utf8_reader(
    name: &str,
    source: Box<dyn Read>,
    capacity: usize,
) -> Result<Utf8Reader> {
    let mut reader = BufReader::with_capacity(capacity, source);
    let first_bytes = reader.fill_buf().map_err(|error| Failure::unreadable(name, &error))?;

    let (encoding, mark_len) = Encoding::of(first_bytes);
    if encoding == Encoding::Utf8 {
        reader.consume(mark_len);
        return Ok(reader);
    }

    // UTF-16 can't be split into lines at a byte. It comes from files, so it is decoded whole.
    let text = Input::read_from(name.into(), reader, 0)?.text;
    Ok(BufReader::with_capacity(capacity, Box::new(Cursor::new(text))))
}

/// The lines of an input, which may end in LF, CR or CRLF.
pub(crate) struct Lines {
    name: String,
    reader: Utf8Reader,
    lines_read: usize,
    /// Whether the last line ended in CR, so that an LF after it is part of the same break.
    is_after_cr: bool,
}

impl Lines {
    pub(crate) fn new(name: String, source: Box<dyn Read>) -> Result<Self> {
        let reader = utf8_reader(&name, source, BUFFER_BYTES)?;
        Ok(Self { name, reader, lines_read: 0, is_after_cr: false })
    }

    /// The next line. The outer error ends the input. The inner one says that this line isn't text.
    pub(crate) fn next(&mut self) -> Result<Option<Result<Input>>> {
        let bytes = self.next_bytes().map_err(|error| Failure::unreadable(&self.name, &error))?;
        let Some(bytes) = bytes else { return Ok(None) };

        let line = Input::from_bytes(self.name.clone(), Some(self.lines_read), bytes);
        self.lines_read += 1;
        Ok(Some(line))
    }

    /// Whether the next line has yet to arrive whole.
    pub(crate) fn next_may_block(&self) -> bool {
        !self.buffered().iter().any(is_line_break)
    }

    /// Whether no byte of the next line has arrived.
    pub(crate) fn is_buffer_empty(&self) -> bool {
        self.buffered().is_empty()
    }

    /// What has arrived of the lines to come.
    fn buffered(&self) -> &[u8] {
        match self.reader.buffer() {
            [b'\n', rest @ ..] if self.is_after_cr => rest,
            buffered => buffered,
        }
    }

    /// A line without its break.
    fn next_bytes(&mut self) -> std::io::Result<Option<Vec<u8>>> {
        if self.is_after_cr && self.reader.fill_buf()?.starts_with(b"\n") {
            self.reader.consume(1);
        }
        self.is_after_cr = false;

        let mut line = Vec::new();
        loop {
            let buffered = self.reader.fill_buf()?;
            if buffered.is_empty() {
                // The last line needs no break.
                return Ok(if line.is_empty() { None } else { Some(line) });
            }

            if let Some(end) = buffered.iter().position(is_line_break) {
                extend_to_limit(&mut line, &buffered[..end]);
                self.is_after_cr = buffered[end] == b'\r';
                self.reader.consume(end + 1);
                return Ok(Some(line));
            }

            extend_to_limit(&mut line, buffered);
            let len = buffered.len();
            self.reader.consume(len);
        }
    }
}

/// Keeps at most one byte past the limit, which is enough for the line to be refused.
fn extend_to_limit(line: &mut Vec<u8>, bytes: &[u8]) {
    let room = (MAX_INPUT_BYTES + 1).saturating_sub(line.len());
    line.extend_from_slice(&bytes[..bytes.len().min(room)]);
}

fn is_line_break(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}
