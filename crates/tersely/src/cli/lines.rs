//! Converts an input a line at a time, as each arrives.

use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::PathBuf;

use tersely::MAX_MESSAGE_BYTES;

use crate::batch::Batch;
use crate::failure::Result;
use crate::files::MESSAGES;
use crate::input::{Input, unreadable};
use crate::output;

/// Writes what `step` makes of each line that isn't blank, of some files or else of stdin.
///
/// A bad line is reported and the rest go on, so that one doesn't end a stream.
pub(crate) fn convert_lines(
    paths: &[PathBuf],
    step: impl Fn(&Input) -> Result<String>,
) -> Result<()> {
    let mut batch = Batch::new("line", true);
    for file in MESSAGES.find(paths) {
        let (name, source) = file.open()?;
        let mut source = as_utf8(&name, BufReader::new(source))?;
        let mut lines_before = 0;
        while let Some(bytes) = next_line(&mut source).map_err(|error| unreadable(&name, &error))? {
            let line = Input::from_bytes(name.clone(), Some(lines_before), bytes);
            let text = line
                .and_then(|line| (!line.text.trim().is_empty()).then(|| step(&line)).transpose());
            if let Some(text) = batch.passed(text)?.flatten()
                && !output::streamed(&text)?
            {
                return batch.finish();
            }
            lines_before += 1;
        }
    }
    batch.finish()
}

/// UTF-16 and UTF-32 can't be cut at a byte, and come from files, so they are decoded whole.
fn as_utf8(name: &str, mut source: impl BufRead + 'static) -> Result<Lines> {
    let start = source.fill_buf().map_err(|error| unreadable(name, &error))?;
    let source: Box<dyn BufRead> = match start {
        [0xFF | 0xFE | 0, ..] | [_, 0, ..] => {
            Box::new(Cursor::new(Input::read_from(name.into(), source, 0)?.text))
        }
        _ => Box::new(source),
    };
    Ok(Lines { source, follows_return: false })
}

struct Lines {
    source: Box<dyn BufRead>,
    /// Whether the last line ended in CR, so that an LF now is part of that break.
    follows_return: bool,
}

/// The next line without its break. Of an overlong one, just enough is kept to be refused.
fn next_line(lines: &mut Lines) -> std::io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    for byte in lines.source.by_ref().bytes() {
        let byte = byte?;
        match (byte, std::mem::replace(&mut lines.follows_return, byte == b'\r')) {
            (b'\n', true) => {}
            (b'\n' | b'\r', _) => return Ok(Some(line)),
            _ if line.len() <= MAX_MESSAGE_BYTES => line.push(byte),
            _ => {}
        }
    }
    Ok((!line.is_empty()).then_some(line))
}
