//! Reads and writes the frames of a stream as they arrive.

use std::path::{Path, PathBuf};

use tersely::{Error, ErrorKind, MAX_INPUT_BYTES, begins_frame};

use crate::cli::batch::Batch;
use crate::cli::failure::{Failure, Result};
use crate::cli::output;
use crate::cli::read_input::{Input, open};
use crate::cli::read_lines::{Lines, convert_lines};

/// The line of input that asks for a full frame. It is neither JSON nor AIL.
const REQUEST: &str = "full";

#[derive(clap::Args)]
pub(crate) struct StreamOptions {
    /// Read a value a line, and write each as it arrives, as the changes from an earlier one where that is cheaper
    #[arg(long)]
    pub(crate) stream: bool,

    /// Write a frame that stands alone at least this often; 0 for never. An input line of `full` asks for one
    #[arg(long, value_name = "N", default_value_t = 20, requires = "stream")]
    pub(crate) full_every: u64,
}

/// Writes the frame that `encode` makes of each line, telling it whether a full one was asked for.
pub(crate) fn write_frames(
    file: &[PathBuf],
    mut encode: impl FnMut(&Input, bool) -> Result<String>,
) -> Result<()> {
    let mut wants_full = false;
    convert_lines(file, |line| {
        if line.text.trim() == REQUEST {
            wants_full = true;
            return Ok(None);
        }
        encode(line, wants_full).inspect(|_| wants_full = false).map(Some)
    })
}

/// A frame's value as text, and the gap before it.
pub(crate) type Decoded = std::result::Result<(String, Option<Error>), Error>;

/// Writes the value of each frame. A frame that can't be read is reported, and the next full one ends the damage.
pub(crate) fn read_frames(file: Option<&Path>, decode: impl FnMut(&str) -> Decoded) -> Result<()> {
    let (name, source) = open(file)?;
    let mut lines = Lines::new(name, source)?;
    let mut reader = FrameReader {
        decode,
        batch: Batch::new("frame", true),
        pending: None,
        has_number: false,
        is_skipping: false,
    };
    while let Some(line) = lines.next()? {
        let Some(line) = reader.batch.passed(line)? else {
            (reader.pending, reader.is_skipping) = (None, true);
            continue;
        };
        let (begins, may_end) =
            (begins_frame(&line.text), line.text.trim_end().ends_with([']', '}', ')', '"']));
        if begins && reader.has_number && !reader.attempt(true)? {
            return reader.batch.finish();
        }
        reader.push(line, begins);
        // Only the grammar says where a frame ends, so it is tried whenever no further line has arrived.
        let is_worth_trying =
            lines.is_drained() && (reader.is_short() || may_end && lines.is_empty());
        if is_worth_trying && !reader.attempt(false)? {
            return reader.batch.finish();
        }
    }
    reader.attempt(true)?;
    reader.batch.finish()
}

struct FrameReader<D> {
    decode: D,
    batch: Batch,
    pending: Option<Input>,
    /// Whether the pending lines have more than a legend.
    has_number: bool,
    /// Whether the lines now are the rest of a frame that was refused.
    is_skipping: bool,
}

impl<D: FnMut(&str) -> Decoded> FrameReader<D> {
    /// Trying a long frame again at each read would take quadratic time.
    fn is_short(&self) -> bool {
        self.pending.as_ref().is_none_or(|frame| frame.text.len() < 1 << 18)
    }

    fn push(&mut self, line: Input, begins: bool) {
        self.is_skipping &= !begins;
        self.has_number |= !line.text.starts_with('#') && !line.text.trim().is_empty();
        match &mut self.pending {
            Some(frame) if frame.text.len() <= MAX_INPUT_BYTES => {
                frame.text.extend(["\n", &line.text])
            }
            None if !self.is_skipping && !line.text.trim().is_empty() => self.pending = Some(line),
            _ => {}
        }
    }

    /// Writes the pending frame, if it is whole or `is_over`. False once nobody is reading.
    fn attempt(&mut self, is_over: bool) -> Result<bool> {
        let result = match self.pending.as_ref().map(|frame| (self.decode)(&frame.text)) {
            Some(Err(error)) if error.kind() == ErrorKind::Truncated && !is_over => {
                return Ok(true);
            }
            result => result,
        };
        self.has_number = false;
        let (Some(result), Some(frame)) = (result, self.pending.take()) else { return Ok(true) };
        let (text, fault) =
            result.map_or_else(|error| (None, Some(error)), |(text, gap)| (Some(text), gap));
        self.is_skipping = text.is_none();
        self.batch.passed(fault.map_or(Ok::<_, Failure>(()), |error| Err(frame.blame(&error))))?;
        text.map_or(Ok(true), |text| output::streamed(&text))
    }
}
