//! Writes a message as its reader asks: packed, or as its changes. What is stored stays whole.

use tersely_message::ail::{Encoder, StreamEncoder};
use tersely_pack::{Packer, Tokenizer};

use super::delivery::Delivery;
use crate::types::letter::Letter;

/// It is a comment to `unpack`, and tells a model that nothing was left out.
const PACKED_MARK: &str = "# packed JSON, complete";

#[derive(Default)]
pub(crate) struct Renderer {
    tokenizer: Option<Tokenizer>,
    frames: Option<Box<StreamEncoder>>,
}

impl Renderer {
    pub(crate) fn pack(&mut self, tokenizer: Tokenizer) {
        self.tokenizer = Some(tokenizer);
        if self.frames.is_some() {
            self.use_deltas();
        }
    }

    pub(crate) fn use_deltas(&mut self) {
        self.frames = Some(Box::new(StreamEncoder::new(self.encoder())));
    }

    fn encoder(&self) -> Encoder {
        match &self.tokenizer {
            Some(tokenizer) => Encoder::new().pack(tokenizer.clone()),
            None => Encoder::new(),
        }
    }

    /// Sets each delivery's text. `has_failed` says that the reader failed one since the last call.
    pub(crate) fn render_all(&mut self, deliveries: &mut [Delivery], has_failed: bool) {
        if self.tokenizer.is_none() && self.frames.is_none() {
            return;
        }

        for (index, delivery) in deliveries.iter_mut().enumerate() {
            // A reader that failed or forgot a message may lack the frame that a delta builds on.
            let needs_full_frame = (has_failed && index == 0) || delivery.attempt() > 1;
            if needs_full_frame && let Some(frames) = &mut self.frames {
                frames.request_full();
            }
            delivery.rendered = self.render(delivery.letter()).map(Into::into);
        }
    }

    /// `None` means that the letter is delivered as it was sent, so a failure here loses nothing.
    fn render(&mut self, letter: &Letter) -> Option<String> {
        match &mut self.frames {
            Some(frames) if letter.note().is_none() => frames.encode(letter.message()).ok(),
            _ => self.packed(letter),
        }
    }

    /// The letter with its payload or its JSON body packed, if that saves tokens.
    fn packed(&self, letter: &Letter) -> Option<String> {
        let tokenizer = self.tokenizer.as_ref()?;
        let text = letter.text();
        let body = match letter.note() {
            Some(note) => note.body(),
            None => letter.message().body(),
        };

        let packed = match body {
            Some(body) if body.trim_start().starts_with(['{', '[']) => {
                let head = text.trim_end().strip_suffix(body.trim_end())?;
                let packed_body = Packer::new().tokenizer(tokenizer.clone()).pack(body).ok()?;
                format!("{head}{PACKED_MARK}\n{packed_body}")
            }
            None if letter.note().is_none() => self.encoder().encode(letter.message()),
            _ => return None,
        };

        let saves_tokens = tokenizer.count(&packed).ok()? < tokenizer.count(&text).ok()?;
        if saves_tokens { Some(packed) } else { None }
    }
}
