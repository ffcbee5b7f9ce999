//! Writes each value as the cheapest frame that it has proved exact.

use std::fmt;

use super::bases::Series;
use super::begins_frame;
use super::candidates::{Candidate, FrameWriter, whole_spelled};
use super::check::Check;
use super::decoder::{PendingFrame, StreamDecoder};
use super::dialect::Dialect;
use super::history::History;
use crate::error::{Error, ErrorKind, Result};
use crate::json::escape::quoted;
use crate::json::minify;
use crate::packer::{Level, Packer, is_exact};
use crate::plan::Known;
use crate::read::frame;
use crate::write::{Constructs, Written};

/// With more definitions than this, the next frame is full.
const MAX_SCOPE_BYTES: usize = 16 << 20;

/// Packs a series of JSON values, each as the changes from an earlier one where that is cheaper.
///
/// ```
/// use tersely_pack::{Packer, StreamDecoder, StreamEncoder};
///
/// let (mut encoder, mut decoder) = (StreamEncoder::new(Packer::new()), StreamDecoder::new());
/// let first = encoder.encode(r#"{"job":"nightly-export","region":"eu-west-1","done":40}"#)?;
/// let second = encoder.encode(r#"{"job":"nightly-export","region":"eu-west-1","done":75}"#)?;
/// assert!(second.ends_with(" change {done:75}"));
///
/// decoder.decode(&first)?;
/// assert!(decoder.decode(&second)?.json.ends_with(r#""region":"eu-west-1","done":75}"#));
/// # Ok::<(), tersely_pack::Error>(())
/// ```
#[derive(Clone)]
pub struct StreamEncoder {
    packer: Packer,
    full_every: u64,
    /// The last frame, and the last full one. `None` asks for a full one.
    number: u64,
    last_full: Option<u64>,
    /// What the other side knows.
    decoder: StreamDecoder,
    known: Known,
    series: Series,
    history: History,
    explained: Constructs,
}

impl StreamEncoder {
    /// An encoder with a packer's level, legend, tokenizer and codebook, and a full frame every 20.
    pub fn new(packer: Packer) -> Self {
        Self {
            decoder: StreamDecoder::with_codebook(packer.usable_codebook()),
            packer,
            full_every: 20,
            number: 0,
            last_full: None,
            known: Known::default(),
            series: Series::default(),
            history: History::default(),
            explained: Constructs::default(),
        }
    }

    /// Makes at least every n-th frame a full one, which stands alone. With 0, only the first is.
    #[must_use]
    pub fn full_every(mut self, frames: u64) -> Self {
        self.full_every = if frames == 0 { u64::MAX } else { frames };
        self
    }

    pub(super) fn dialect(self, dialect: Dialect) -> Self {
        Self { decoder: self.decoder.dialect(dialect), ..self }
    }

    /// Makes the next frame a full one, as for a reader that has just joined or has lost a frame.
    pub fn request_full(&mut self) {
        self.last_full = None;
        // A reader that has just joined has seen no legend.
        self.explained = Constructs::default();
    }

    /// The frame for one JSON value, with no final line break. It has been decoded and compared.
    ///
    /// # Errors
    ///
    /// The text is not one JSON value, or exceeds a limit. No frame is used up then.
    pub fn encode(&mut self, json: &str) -> Result<String> {
        let minified = minify(json)?;
        if minified.contains('\n') {
            return Err(Error::new(ErrorKind::Syntax, "expected one JSON value, found several")
                .with_hint("give them one at a time"));
        }
        self.next(&minified, None)
    }

    pub(super) fn next(&mut self, minified: &str, spelled: Option<&str>) -> Result<String> {
        let number = self.number + 1;
        let is_full = self.needs_full(number);
        let frames_left = match self.last_full {
            Some(full) if !is_full => self.full_every - (number - full),
            _ => self.full_every,
        };
        let may_define = spelled.is_none() && self.packer.level == Level::Full;
        let kind = if may_define { self.history.add(minified, is_full) } else { None };

        let writer = FrameWriter::new(
            &self.packer,
            &self.decoder,
            &self.known,
            number,
            is_full,
            self.full_every > 1,
            Check::of(minified),
        );
        let candidates = if !is_full && let Some(base) = self.decoder.bases.find(minified) {
            vec![writer.on_base("same", base, Written::default())]
        } else if let Some(kind) = &kind
            && let Some(investment) = writer.with_template(kind, frames_left)
        {
            vec![investment]
        } else {
            self.whole_and_changes(&writer, minified, spelled)
        };

        let value = match spelled {
            Some(text) => format!("= {}", quoted(text)),
            None => minified.into(),
        };
        let last_resort = Candidate::new(&writer.head, "", Written { value, ..Written::default() });
        let (candidate, read) = self.choose(candidates, last_resort, minified)?;
        self.commit(read, is_full, minified);

        if self.packer.legend {
            return Ok(self.explained.explain(candidate.constructs) + &candidate.text);
        }
        Ok(candidate.text)
    }

    fn needs_full(&self, number: u64) -> bool {
        let is_due = self.last_full.is_none_or(|full| number - full >= self.full_every);
        is_due || self.decoder.scope.bytes > MAX_SCOPE_BYTES
    }

    fn whole_and_changes(
        &self,
        writer: &FrameWriter,
        minified: &str,
        spelled: Option<&str>,
    ) -> Vec<Candidate> {
        let whole = match spelled {
            Some(text) => whole_spelled(&writer.head, text),
            None => writer.whole(minified),
        };
        let mut candidates = vec![whole];
        candidates.extend(writer.changes(minified, self.series.candidates(minified)));
        candidates
    }

    /// The cheapest candidate that reads back, or the last resort if that is cheaper or none does.
    fn choose(
        &self,
        candidates: Vec<Candidate>,
        last_resort: Candidate,
        minified: &str,
    ) -> Result<(Candidate, PendingFrame)> {
        for candidate in self.rank(candidates, last_resort)? {
            let text = &candidate.text;
            let read = frame::head(text).and_then(|head| self.decoder.read(text, head));
            if is_exact(text, read.as_ref().map(|read| read.json.as_str()), minified) {
                return Ok((candidate, read?));
            }
        }

        Err(Error::new(ErrorKind::Limit, "the value is too large for a frame")
            .with_hint("split it into smaller parts"))
    }

    /// The usable candidates and the last resort, in the order in which they are tried.
    fn rank(
        &self,
        mut candidates: Vec<Candidate>,
        last_resort: Candidate,
    ) -> Result<Vec<Candidate>> {
        // A reader finds the next frame by its first line, so no later line may look like one.
        candidates.retain(|candidate| !candidate.text.lines().skip(1).any(begins_frame));
        let shortest =
            candidates.iter().map(|candidate| candidate.text.len()).min().unwrap_or(usize::MAX);
        candidates.push(last_resort);

        // An investment is meant to cost more, so it has no rivals. Otherwise a frame is not
        // worth counting beside one that has a fraction of its length.
        let has_investment = candidates.iter().any(|candidate| candidate.is_investment);
        let (mut rivals, others): (Vec<_>, Vec<_>) =
            candidates.into_iter().partition(|candidate| {
                if has_investment {
                    candidate.is_investment
                } else {
                    candidate.text.len() / 3 <= shortest
                }
            });

        if rivals.len() > 1 {
            let mut counted = Vec::with_capacity(rivals.len());
            for candidate in rivals {
                counted.push((self.packer.tokenizer.count(&candidate.text)?, candidate));
            }
            counted.sort_by_key(|(tokens, _)| *tokens);
            rivals = counted.into_iter().map(|(_, candidate)| candidate).collect();
        }
        rivals.extend(others);
        Ok(rivals)
    }

    fn commit(&mut self, read: PendingFrame, is_full: bool, minified: &str) {
        self.number += 1;
        if is_full {
            self.known = match &self.decoder.codebook {
                Some(codebook) if read.uses_codebook => codebook.memory().known.clone(),
                _ => Known::default(),
            };
            self.last_full = Some(self.number);
            self.series = Series::default();
        }

        self.known.add(&read.definitions);
        self.series.add(self.number, minified);
        self.decoder.commit(read);
    }
}

impl fmt::Debug for StreamEncoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StreamEncoder").field("frames", &self.number).finish_non_exhaustive()
    }
}
