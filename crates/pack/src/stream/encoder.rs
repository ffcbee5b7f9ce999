//! Writes each value as the cheapest frame that it has proved exact.

use std::fmt;

use super::bases::Series;
use super::begins_frame;
use super::decoder::{Read, StreamDecoder};
use super::diff::{Edits, diff};
use super::render::render;
use crate::error::{Error, ErrorKind, Result};
use crate::json::escape::quoted;
use crate::json::minify;
use crate::json::parts::{field, parts};
use crate::packer::{Packer, is_exact};
use crate::plan::{Known, Reach, Setting};
use crate::read::frame;
use crate::write::{Construct, Constructs, Spot, Written, push_text, write};

/// How many earlier frames a value is compared with.
const MOST_CANDIDATES: usize = 4;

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
/// assert_eq!(second, "@2 change {done:75}");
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
    explained: Constructs,
}

/// A frame that may be sent.
struct Candidate {
    text: String,
    constructs: Constructs,
}

impl StreamEncoder {
    /// An encoder with a packer's level, legend, tokenizer and codebook, and a full frame every 20.
    pub fn new(packer: Packer) -> Self {
        let decoder = packer
            .usable_codebook()
            .into_iter()
            .cloned()
            .fold(StreamDecoder::new(), StreamDecoder::codebook);
        let (known, series, explained) = Default::default();
        Self {
            packer,
            full_every: 20,
            number: 0,
            last_full: None,
            decoder,
            known,
            series,
            explained,
        }
    }

    /// Makes at least every n-th frame a full one, which stands alone. With 0, only the first is.
    #[must_use]
    pub fn full_every(mut self, frames: u64) -> Self {
        self.full_every = if frames == 0 { u64::MAX } else { frames };
        self
    }

    /// As [`StreamDecoder::dialect`], for [`encode_spelled`](Self::encode_spelled).
    #[doc(hidden)]
    #[must_use]
    pub fn dialect(
        mut self,
        focus: &'static str,
        read: fn(&str) -> std::result::Result<String, String>,
    ) -> Self {
        self.decoder = self.decoder.dialect(focus, read);
        self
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

    /// The frame for a value whose whole form is `spelled`, in the encoder's dialect.
    #[doc(hidden)]
    pub fn encode_spelled(&mut self, minified: &str, spelled: &str) -> Result<String> {
        self.next(minified, Some(spelled))
    }

    fn next(&mut self, minified: &str, spelled: Option<&str>) -> Result<String> {
        let number = self.number + 1;
        let is_full = self.last_full.is_none_or(|full| number - full >= self.full_every)
            || self.decoder.scope.bytes > MOST_SCOPE_BYTES;
        let head = format!("@{number}{}", if is_full { " full" } else { "" });
        let same = self.decoder.bases.find(minified).filter(|_| !is_full);
        let mut candidates = vec![match (same, spelled) {
            (Some(base), _) => self.on_base(&head, "same", base, Written::default()),
            (None, Some(text)) => whole_spelled(&head, text),
            (None, None) => self.whole(&head, minified, is_full),
        }];
        candidates
            .extend((!is_full && same.is_none()).then(|| self.changes(&head, minified)).flatten());
        let last_resort =
            spelled.map_or_else(|| minified.into(), |text| format!("= {}", quoted(text)));
        let (candidate, read) = self.choose(
            candidates,
            Candidate::new(&head, "", Written { value: last_resort, ..Written::default() }),
            minified,
        )?;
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
        let is_close = |candidate: &Candidate| candidate.text.len() / 3 <= shortest;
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

    fn setting<'k>(&self, known: &'k Known) -> Setting<'k> {
        Setting {
            level: self.packer.level,
            reach: if self.full_every > 1 { Reach::Later } else { Reach::Text },
            known,
        }
    }

    fn whole(&self, head: &str, minified: &str, is_full: bool) -> Candidate {
        let codebook = self.decoder.codebook.as_ref().filter(|_| is_full);
        let known = codebook
            .map_or(if is_full { Known::none() } else { &self.known }, |codebook| {
                &codebook.memory().known
            });
        let head = codebook.map_or(head.into(), |codebook| format!("{head} @{}", codebook.name()));
        Candidate::new(
            &head,
            "",
            write(minified, self.setting(known), &mut known.namers(), Spot::Top),
        )
    }

    fn changes(&self, head: &str, minified: &str) -> Option<Candidate> {
        let mut frames = self.series.candidates(minified);
        frames.retain(|&frame| frame != self.number && self.decoder.bases.get(frame).is_some());
        let diffs =
            [self.number].into_iter().chain(frames).take(MOST_CANDIDATES).filter_map(|frame| {
                Some((frame, self.diff(self.decoder.bases.get(frame)?, minified)?))
            });
        // Naming another base than the last costs two tokens.
        let cost = |(frame, edits): &(u64, Edits)| {
            edits.cost + if *frame == self.number { 0.0 } else { 2.0 }
        };
        let (base, edits) = diffs.min_by(|a, b| cost(a).total_cmp(&cost(b)))?;
        Some(self.on_base(head, "change", base, render(&edits.all, self.setting(&self.known))))
    }

    /// In a dialect, a base must be the same outside the focus.
    fn diff(&self, base: &str, minified: &str) -> Option<Edits> {
        let Some(dialect) = self.decoder.dialect else { return diff(base, minified) };
        let frame =
            |json| parts(json).map(|(key, value)| (key, (key != dialect.focus).then_some(value)));
        frame(base)
            .eq(frame(minified))
            .then(|| diff(field(base, dialect.focus)?, field(minified, dialect.focus)?))?
    }

    fn on_base(&self, head: &str, verb: &str, base: u64, mut written: Written) -> Candidate {
        let mut words = String::from(verb);
        if base != self.number {
            written.constructs.add(Construct::Base);
            words += &format!(" @{base}");
        }
        match written.value.is_empty() {
            true => written.constructs.add(Construct::Same),
            false => words.push(' '),
        }
        Candidate::new(head, &words, written)
    }
}

impl Candidate {
    fn new(head: &str, words: &str, written: Written) -> Self {
        let Written { definitions, value, mut constructs, .. } = written;
        constructs.add(Construct::Frame);
        Self {
            text: [
                head,
                if definitions.is_empty() { " " } else { "\n" },
                &definitions,
                words,
                &value,
            ]
            .concat(),
            constructs,
        }
    }
}

/// A text of one line stands as it is, and any other as a string after `=`.
fn whole_spelled(head: &str, text: &str) -> Candidate {
    let mut written = Written::default();
    match text.contains(['\n', '\r']) {
        true => {
            written.value.push_str("= ");
            push_text(&mut written, text);
        }
        false => written.value.push_str(text),
    }
    Candidate::new(head, "", written)
}

impl fmt::Debug for StreamEncoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StreamEncoder").field("frames", &self.number).finish_non_exhaustive()
    }
}
