//! Reads an input a line at a time, as each arrives.

use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::PathBuf;

use tersely::MAX_INPUT_BYTES;
use tersely_pack::internal::Encoding;

use crate::cli::batch::Batch;
use crate::cli::failure::Result;
use crate::cli::find_files::MESSAGES;
use crate::cli::output;
use crate::cli::read_input::{Input, unreadable};

/// Writes what `step` makes of each line that isn't blank, of some files or else of stdin.
///
/// A bad line is reported and the rest go on, so that one doesn't end a stream.
pub(crate) fn convert_lines<T: Into<Option<String>>>(
    paths: &[PathBuf],
    mut step: impl FnMut(&Input) -> Result<T>,
) -> Result<()> {
    let mut batch = Batch::new("line", true);
    for file in MESSAGES.find(paths) {
        let mut lines = file.open().and_then(|(name, source)| Lines::new(name, source))?;
        while let Some(line) = lines.next()? {
            let text = line.and_then(|line| {
                if line.text.trim().is_empty() { Ok(None) } else { step(&line).map(Into::into) }
            });
            if let Some(text) = batch.passed(text)?.flatten()
                && !output::streamed(&text)?
            {
                return batch.finish();
            }
        }
    }
    batch.finish()
}

pub(crate) struct Lines {
    name: String,
    source: Source,
    count: usize,
    /// Whether the last line ended in CR, so that an LF now is part of that break.
    follows_return: bool,
}

pub(crate) type Source = BufReader<Box<dyn Read>>;

/// UTF-16 can't be cut at a byte, and comes from files, so it is decoded whole.
pub(crate) fn as_utf8(name: &str, source: Box<dyn Read>, capacity: usize) -> Result<Source> {
    let mut source = BufReader::with_capacity(capacity, source);
    let (encoding, mark) =
        Encoding::of(source.fill_buf().map_err(|error| unreadable(name, &error))?);
    if encoding == Encoding::Utf8 {
        source.consume(mark);
    } else {
        let text = Input::read_from(name.into(), source, 0)?.text;
        source = BufReader::with_capacity(capacity, Box::new(Cursor::new(text)));
    }
    Ok(source)
}

impl Lines {
    pub(crate) fn new(name: String, source: Box<dyn Read>) -> Result<Self> {
        let source = as_utf8(&name, source, 1 << 16)?;
        Ok(Self { name, source, count: 0, follows_return: false })
    }

    /// The next line, or why it isn't text.
    pub(crate) fn next(&mut self) -> Result<Option<Result<Input>>> {
        let bytes = self.next_bytes().map_err(|error| unreadable(&self.name, &error))?;
        self.count += 1;
        Ok(bytes.map(|bytes| Input::from_bytes(self.name.clone(), Some(self.count - 1), bytes)))
    }

    /// What has arrived of the lines to come.
    fn buffered(&self) -> &[u8] {
        let buffered = self.source.buffer();
        buffered.strip_prefix(b"\n").filter(|_| self.follows_return).unwrap_or(buffered)
    }

    /// Whether the next line has yet to arrive whole, so that asking for it may wait.
    pub(crate) fn is_drained(&self) -> bool {
        !self.buffered().iter().any(is_break)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.buffered().is_empty()
    }

    /// A line without its break. Of an overlong one, just enough is kept to be refused.
    fn next_bytes(&mut self) -> std::io::Result<Option<Vec<u8>>> {
        let mut line = Vec::new();
        if std::mem::take(&mut self.follows_return) && self.source.fill_buf()?.starts_with(b"\n") {
            self.source.consume(1);
        }
        while let buffered @ [_, ..] = self.source.fill_buf()? {
            let end = buffered.iter().position(is_break);
            let len = end.unwrap_or(buffered.len());
            line.extend(&buffered[..len.min((MAX_INPUT_BYTES + 1).saturating_sub(line.len()))]);
            self.follows_return = end.is_some_and(|end| buffered[end] == b'\r');
            self.source.consume(end.map_or(len, |end| end + 1));
            if end.is_some() {
                return Ok(Some(line));
            }
        }
        Ok((!line.is_empty()).then_some(line))
    }
}

fn is_break(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}
