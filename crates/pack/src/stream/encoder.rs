//! Writes each value as the cheapest frame that it has proved exact.

use std::fmt;

use super::bases::Series;
use super::begins_frame;
use super::candidates::{Candidate, FrameWriter, whole_spelled};
use super::check::Check;
use super::decoder::{Read, StreamDecoder};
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
const MOST_SCOPE_BYTES: usize = 16 << 20;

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
        let decoder = packer
            .usable_codebook()
            .into_iter()
            .cloned()
            .fold(StreamDecoder::new(), StreamDecoder::codebook);
        let (known, series, history, explained) = Default::default();
        Self {
            packer,
            full_every: 20,
            number: 0,
            last_full: None,
            decoder,
            known,
            series,
            history,
            explained,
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
        (self.last_full, self.explained) = (None, Constructs::default());
    }

    /// The frame for one JSON value, with no final line break. It has been decoded and compared.
    ///
    /// # Errors
    ///
    /// The text is not one JSON value, or passes a limit. No frame is used up then.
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
        let is_full = self.last_full.is_none_or(|full| number - full >= self.full_every)
            || self.decoder.scope.bytes > MOST_SCOPE_BYTES;
        let may_define = spelled.is_none() && self.packer.level == Level::Full;
        let kind = may_define.then(|| self.history.add(minified, is_full)).flatten();
        let writer = FrameWriter::new(
            &self.packer,
            &self.decoder,
            &self.known,
            number,
            is_full,
            self.full_every > 1,
            Check::of(minified),
        );
        let frames_left =
            self.full_every - self.last_full.filter(|_| !is_full).map_or(0, |full| number - full);
        let candidates = match (
            self.decoder.bases.find(minified).filter(|_| !is_full),
            kind.and_then(|kind| writer.with_template(&kind, frames_left)),
        ) {
            (Some(base), _) => vec![writer.on_base("same", base, Written::default())],
            (None, Some(investment)) => vec![investment],
            (None, None) => {
                let whole = spelled.map_or_else(
                    || writer.whole(minified),
                    |text| whole_spelled(&writer.head, text),
                );
                [whole]
                    .into_iter()
                    .chain(writer.changes(minified, self.series.candidates(minified)))
                    .collect()
            }
        };
        let value = spelled.map_or_else(|| minified.into(), |text| format!("= {}", quoted(text)));
        let last_resort = Candidate::new(&writer.head, "", Written { value, ..Written::default() });
        let (candidate, read) = self.choose(candidates, last_resort, minified)?;
        self.take(read, is_full, minified);
        Ok(if self.packer.legend {
            self.explained.explain(candidate.constructs) + &candidate.text
        } else {
            candidate.text
        })
    }

    /// The cheapest candidate that reads back, or the last resort if that is cheaper or none does.
    fn choose(
        &self,
        mut candidates: Vec<Candidate>,
        last_resort: Candidate,
        minified: &str,
    ) -> Result<(Candidate, Read)> {
        candidates.retain(|candidate| !candidate.text.lines().skip(1).any(begins_frame));
        // Counting a large value is needless beside a frame a fraction of its length.
        let shortest =
            candidates.iter().map(|candidate| candidate.text.len()).min().unwrap_or(usize::MAX);
        candidates.push(last_resort);
        let is_investment = candidates.iter().any(|candidate| candidate.is_investment);
        let is_close = |candidate: &Candidate| {
            candidate.is_investment || !is_investment && candidate.text.len() / 3 <= shortest
        };
        let has_rivals = candidates.iter().filter(|candidate| is_close(candidate)).count() > 1;
        let cost = |candidate: &Candidate| match is_close(candidate) {
            true if has_rivals => self.packer.tokenizer.count(&candidate.text),
            is_close => Ok(if is_close { 0 } else { usize::MAX }),
        };
        let mut ranked = candidates
            .into_iter()
            .map(|candidate| Ok((cost(&candidate)?, candidate)))
            .collect::<Result<Vec<_>>>()?;
        ranked.sort_by_key(|(cost, _)| *cost);
        let exact = ranked.into_iter().find_map(|(_, candidate)| {
            let read = frame::head(&candidate.text)
                .and_then(|head| self.decoder.read(&candidate.text, head));
            is_exact(&candidate.text, read.as_ref().map(|read| read.json.as_str()), minified)
                .then_some((candidate, read.ok()?))
        });
        exact.ok_or_else(|| {
            Error::new(ErrorKind::Limit, "the value is too large for a frame")
                .with_hint("split it into smaller parts")
        })
    }

    fn take(&mut self, read: Read, is_full: bool, minified: &str) {
        self.number += 1;
        if is_full {
            let codebook = self.decoder.codebook.as_ref().filter(|_| read.uses_codebook);
            self.known =
                codebook.map(|codebook| codebook.memory().known.clone()).unwrap_or_default();
            (self.last_full, self.series) = (Some(self.number), Series::default());
        }
        self.known.add(&read.definitions);
        self.series.add(self.number, minified);
        self.decoder.take(read);
    }
}

impl fmt::Debug for StreamEncoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StreamEncoder").field("frames", &self.number).finish_non_exhaustive()
    }
}
