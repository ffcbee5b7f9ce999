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
    let mut decoder =
        codebook.into_iter().cloned().fold(StreamDecoder::new(), StreamDecoder::codebook);
    let (mut out, limit) = (String::new(), expansion_budget(text.len()) + 2 * text.len());
    for (at, frame) in frames(text) {
        let Frame { json, gap, .. } =
            decoder.decode(frame).map_err(|error| error.within(text, at))?;
        let too_large = (out.len() + json.len() > limit).then(|| {
            Error::new(
                ErrorKind::Limit,
                format!("the frames expand past this text's limit of {} MiB", limit >> 20),
            )
            .with_hint("read it as a stream, a frame at a time")
        });
        gap.or(too_large).map_or(Ok(()), |error| Err(error.within(text, at)))?;
        out.extend([if out.is_empty() { "" } else { "\n" }, &json]);
    }
    Ok(out)
}

/// Each frame of a text, and where it begins.
fn frames(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let (mut starts, mut at, mut has_number) = (vec![0], 0, false);
    for line in text.split_inclusive(['\n', '\r']) {
        let own = line
            .trim_start_matches('\u{feff}')
            .trim_start_matches(|c| at == 0 && matches!(c, ' ' | '\t'));
        starts.extend((has_number && begins_frame(own)).then_some(at));
        has_number = syntax::begins_frame(own.as_bytes()) || has_number && !begins_frame(own);
        at += line.len();
    }
    starts.push(text.len());
    (1..starts.len()).map(move |next| (starts[next - 1], &text[starts[next - 1]..starts[next]]))
}
