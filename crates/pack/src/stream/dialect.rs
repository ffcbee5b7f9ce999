//! Another way to write whole values, for streams of messages.

use super::{Frame, StreamDecoder, StreamEncoder};
use crate::error::Result;
use crate::packer::Packer;

/// Whole values are texts of another language, and edits apply within one field of their JSON.
#[derive(Clone, Copy)]
pub struct Dialect {
    /// The key of that field, as a JSON string.
    pub focus: &'static str,
    /// Gives a text's JSON, or says what is wrong with it.
    pub read: fn(&str) -> std::result::Result<String, String>,
}

impl Dialect {
    /// An encoder for [`encode`](Self::encode).
    pub fn encoder(self) -> StreamEncoder {
        StreamEncoder::new(Packer::new()).dialect(self)
    }

    /// A decoder of its frames.
    pub fn decoder(self) -> StreamDecoder {
        StreamDecoder::new().dialect(self)
    }

    /// The frame for a value whose whole form is `spelled`.
    pub fn encode(encoder: &mut StreamEncoder, minified: &str, spelled: &str) -> Result<String> {
        encoder.next(minified, Some(spelled))
    }

    /// Reads one frame, unless `check` says what is wrong with its value.
    pub fn decode<T>(
        decoder: &mut StreamDecoder,
        frame: &str,
        check: impl FnOnce(&str) -> std::result::Result<T, String>,
    ) -> Result<(T, Frame)> {
        decoder.decode_checked(frame, check)
    }
}
