//! Streams of messages, in which a payload is sent as its changes from an earlier one.

use tersely_pack::internal::Dialect as FrameDialect;
use tersely_pack::{Error, Frame};

use super::parse::decode;
use super::write::Encoder;
use crate::message::Message;

const AIL: FrameDialect = FrameDialect { focus: "\"payload\"", read: ail_to_json };

/// Reads a frame's AIL for `tersely_pack`, which takes the error as text and adds the kind itself.
fn ail_to_json(text: &str) -> Result<String, String> {
    match decode(text) {
        Ok(message) => Ok(message.to_json()),
        Err(problem) => Err(format!("expected AIL: {}", problem.message())),
    }
}

/// Writes messages as frames: AIL, or the changes to the payload of an earlier message that is otherwise the same.
///
/// ```
/// use tersely_message::ail::{Encoder, StreamDecoder, StreamEncoder};
///
/// let (mut encoder, mut decoder) = (StreamEncoder::new(Encoder::new()), StreamDecoder::new());
/// let first = encoder.encode(&"STATE:slot:1|p:1310.5|risk:lo".parse()?)?;
/// let second = encoder.encode(&"STATE:slot:1|p:1311.2|risk:lo".parse()?)?;
/// assert!(second.ends_with(" change {p:1311.2}"));
///
/// decoder.decode(&first)?;
/// assert_eq!(decoder.decode(&second)?.0.to_string(), "STATE:slot:1|p:1311.2|risk:lo");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct StreamEncoder {
    whole: Encoder,
    frames: tersely_pack::StreamEncoder,
}

impl StreamEncoder {
    /// An encoder that writes whole messages with `whole`, and a full frame every 20.
    pub fn new(whole: Encoder) -> Self {
        Self { whole, frames: AIL.encoder() }
    }

    /// Makes at least every n-th frame a full one, which stands alone. With 0, only the first is.
    #[must_use]
    pub fn full_every(self, frames: u64) -> Self {
        Self { frames: self.frames.full_every(frames), ..self }
    }

    /// Makes the next frame a full one.
    pub fn request_full(&mut self) {
        self.frames.request_full();
    }

    /// The frame for a message, with no final line break. It has been decoded and compared.
    ///
    /// # Errors
    ///
    /// The message exceeds the limit on size.
    pub fn encode(&mut self, message: &Message) -> Result<String, Error> {
        FrameDialect::encode(&mut self.frames, &message.to_json(), &self.whole.encode(message))
    }
}

/// Reads the frames of a [`StreamEncoder`], from any full frame on.
#[derive(Clone, Debug)]
pub struct StreamDecoder(tersely_pack::StreamDecoder);

impl Default for StreamDecoder {
    fn default() -> Self {
        Self(AIL.decoder())
    }
}

impl StreamDecoder {
    /// A decoder that waits for a full frame.
    pub fn new() -> Self {
        Self::default()
    }

    /// Reads one frame: its message, and its number and any gap before it.
    ///
    /// # Errors
    ///
    /// As [`tersely_pack::StreamDecoder::decode`].
    pub fn decode(&mut self, frame: &str) -> Result<(Message, Frame), Error> {
        FrameDialect::decode(&mut self.0, frame, |json| {
            Message::from_json(json).map_err(|problem| problem.message().into())
        })
    }
}
