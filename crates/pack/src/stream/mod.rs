//! Streams: a frame for each value, which is the changes from an earlier one or else the whole.
//!
//! `diff` finds edits with the help of `align`, `render` writes them, and `apply` carries them out.
//! The encoder reads each frame with a decoder of its own, and learns its bases and definitions from that.

mod align;
mod apply;
mod bases;
mod candidates;
pub(crate) mod check;
pub(crate) mod conversation;
mod decoder;
pub(crate) mod dialect;
mod diff;
pub(crate) mod edit;
mod encoder;
mod history;
mod render;

pub use decoder::{Frame, StreamDecoder};
pub use encoder::StreamEncoder;

use crate::codebook::Codebook;
use crate::encoding::without_bom;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::expansion_budget;
use crate::syntax::{self, MARK};

/// Whether a line of a stream begins a frame, as its number or the legend before that does.
///
/// No other line of a frame that Tersely writes begins so, which lets a reader find the next after a fault.
pub fn begins_frame(line: &str) -> bool {
    syntax::begins_frame(line.as_bytes()) || line.starts_with(MARK)
}

/// The values of all frames of a text, as JSON Lines.
pub(crate) fn unpack_all(text: &str, codebook: Option<&Codebook>) -> Result<String> {
    let mut decoder = StreamDecoder::with_codebook(codebook);
    let limit = expansion_budget(text.len()) + 2 * text.len();
    let mut out = String::new();
    for (at, frame) in frames(text) {
        let Frame { json, gap, .. } =
            decoder.decode(frame).map_err(|error| error.within(text, at))?;
        // A decoder goes on after a gap, but a whole text must have all its frames.
        if let Some(error) = gap {
            return Err(error.within(text, at));
        }
        if out.len() + json.len() > limit {
            let message =
                format!("the frames expand past this text's limit of {} MiB", limit >> 20);
            let error = Error::new(ErrorKind::Limit, message).at(text, at);
            return Err(error.with_hint("read it as a stream, a frame at a time"));
        }

        if !out.is_empty() {
            out.push('\n');
        }
        out.push_str(&json);
    }
    Ok(out)
}

/// Each frame of a text, and where it begins.
fn frames(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut starts = vec![0];
    let mut at = 0;
    // Whether the present frame has had its `@n`, which a legend may stand before.
    let mut has_number = false;
    for line in text.split_inclusive(['\n', '\r']) {
        // Frames that were saved one by one and then joined keep their byte order marks.
        let mut content = without_bom(line);
        if at == 0 {
            content = content.trim_start_matches([' ', '\t']);
        }

        if begins_frame(content) {
            if has_number {
                starts.push(at);
            }
            has_number = syntax::begins_frame(content.as_bytes());
        }
        at += line.len();
    }

    starts.push(text.len());
    (1..starts.len()).map(move |next| (starts[next - 1], &text[starts[next - 1]..starts[next]]))
}
