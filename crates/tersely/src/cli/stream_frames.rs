//! Reads and writes the frames of a stream as they arrive.

use std::path::{Path, PathBuf};

use tersely::{Error, ErrorKind, MAX_INPUT_BYTES, begins_frame};

use crate::cli::batch::Batch;
use crate::cli::failure::Result;
use crate::cli::output;
use crate::cli::read_input::{Input, open};
use crate::cli::read_lines::{Lines, convert_lines};

/// The line of input that asks for a full frame. It is neither JSON nor AIL.
const FULL_FRAME_REQUEST: &str = "full";

/// Decoding a longer frame again after each read would take quadratic time.
const MAX_SHORT_FRAME_BYTES: usize = 1 << 18;

#[derive(clap::Args)]
pub(crate) struct StreamOptions {
    /// Read one value per line, and write each at once, as its changes from an earlier value if that is shorter
    #[arg(long)]
    pub(crate) stream: bool,

    /// Write a frame that stands alone at least this often; 0 for never. An input line of `full` asks for one
    #[arg(long, value_name = "N", default_value_t = 20, requires = "stream")]
    pub(crate) full_every: u64,
}

/// Writes the frame that `encode` makes of each line. Its second argument says whether a full frame was asked for.
pub(crate) fn write_frames(
    file: &[PathBuf],
    mut encode: impl FnMut(&Input, bool) -> Result<String>,
) -> Result<()> {
    let mut wants_full = false;
    convert_lines(file, |line| {
        if line.text.trim() == FULL_FRAME_REQUEST {
            wants_full = true;
            return Ok(None);
        }

        // A bad line returns early, which leaves the request open for the next one.
        let frame = encode(line, wants_full)?;
        wants_full = false;
        Ok(Some(frame))
    })
}

pub(crate) struct DecodedFrame {
    /// The frame's value.
    pub(crate) json: String,
    /// Set if frames were lost before this one.
    pub(crate) gap: Option<Error>,
}

type DecodeResult = std::result::Result<DecodedFrame, Error>;

/// Writes the value of each frame. A frame that can't be read is reported, and decoding resumes at the next full one.
pub(crate) fn read_frames(
    file: Option<&Path>,
    decode: impl FnMut(&str) -> DecodeResult,
) -> Result<()> {
    let (name, source) = open(file)?;
    let mut lines = Lines::new(name, source)?;

    let mut reader = FrameReader {
        decode,
        batch: Batch::new("frame", true),
        pending: None,
        is_past_legend: false,
        is_skipping: false,
    };
    reader.read_all(&mut lines)?;
    reader.batch.finish()
}

struct FrameReader<D> {
    decode: D,
    batch: Batch,
    /// The lines so far of the frame that is arriving.
    pending: Option<Input>,
    /// Whether the pending lines hold more than a legend.
    is_past_legend: bool,
    /// Whether the arriving lines are the rest of a frame that was refused.
    is_skipping: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum MoreLines {
    /// A frame that is cut off waits for them.
    MayFollow,
    /// A frame that is cut off is an error.
    CannotFollow,
}

impl<D: FnMut(&str) -> DecodeResult> FrameReader<D> {
    /// Reads until the input ends, or stdout is closed.
    fn read_all(&mut self, lines: &mut Lines) -> Result<()> {
        while let Some(line) = lines.next()? {
            let Some(line) = self.batch.keep_going(line)? else {
                // A line that isn't text spoils the frame that it is in.
                self.pending = None;
                self.is_skipping = true;
                continue;
            };

            let is_first_line = begins_frame(&line.text);
            if is_first_line && self.is_past_legend && !self.flush(MoreLines::CannotFollow)? {
                return Ok(());
            }

            let may_be_last_line = line.text.trim_end().ends_with([']', '}', ')', '"']);
            self.push(line, is_first_line);

            // Only the grammar says where a frame ends, so it is tried whenever no further line has arrived.
            let is_worth_trying = lines.next_may_block()
                && (self.is_short() || (may_be_last_line && lines.is_buffer_empty()));
            if is_worth_trying && !self.flush(MoreLines::MayFollow)? {
                return Ok(());
            }
        }

        self.flush(MoreLines::CannotFollow)?;
        Ok(())
    }

    fn is_short(&self) -> bool {
        self.pending.as_ref().is_none_or(|frame| frame.text.len() < MAX_SHORT_FRAME_BYTES)
    }

    fn push(&mut self, line: Input, is_first_line: bool) {
        let is_blank = line.text.trim().is_empty();
        if is_first_line {
            self.is_skipping = false;
        }
        if !is_blank && !line.text.starts_with('#') {
            self.is_past_legend = true;
        }

        if let Some(frame) = &mut self.pending {
            // A frame over the limit will be refused, so the rest of it needn't be kept.
            if frame.text.len() <= MAX_INPUT_BYTES {
                frame.text.push('\n');
                frame.text.push_str(&line.text);
            }
        } else if !self.is_skipping && !is_blank {
            self.pending = Some(line);
        }
    }

    /// Decodes and writes the pending frame. Gives false once stdout is closed.
    fn flush(&mut self, more: MoreLines) -> Result<bool> {
        let Some(frame) = self.pending.take() else {
            self.is_past_legend = false;
            return Ok(true);
        };

        let result = (self.decode)(&frame.text);
        let is_cut_off = result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Truncated);
        if is_cut_off && more == MoreLines::MayFollow {
            self.pending = Some(frame);
            return Ok(true);
        }

        self.is_past_legend = false;
        self.is_skipping = result.is_err();
        match result {
            Ok(DecodedFrame { json, gap }) => {
                if let Some(gap) = gap {
                    self.batch.fail(frame.blame(&gap))?;
                }
                output::streamed(&json)
            }
            Err(error) => {
                self.batch.fail(frame.blame(&error))?;
                Ok(true)
            }
        }
    }
}
