//! Packs the tool results of a request to a model, and leaves every other byte.

mod request;

use tersely_pack::internal::{ResultDecoder, ResultEncoder};
use tersely_pack::{Level, Packer, Place, Tokenizer, unpack};
use tersely_savings::Selection;
use tersely_savings::ledger::{Entry, Outcome};
use tersely_savings::wording::{COMPLETE, Wording, one_value};
use tersely_support::raw;

use crate::error::{Error, Result};
use request::{ToolText, tool_texts};

/// The versions that `tests/fixtures` pins. A change to what one of them writes must be a new one.
const ENCODERS: std::ops::RangeInclusive<u32> = 1..=1;

/// Packs the JSON tool results of a request, with the default settings of [`Shrinker`].
///
/// # Errors
///
/// As [`Shrinker::shrink`].
pub fn shrink(request: &str) -> Result<String> {
    Shrinker::new().shrink(request)
}

/// Packs the JSON tool results of Chat Completions, Responses and Anthropic Messages requests.
///
/// A result's text follows from what stands before it alone, so a longer conversation begins with the
/// same bytes, and a prompt cache holds.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Shrinker {
    level: Level,
    tokenizer: Tokenizer,
    selection: Selection,
}

impl Shrinker {
    /// All tools, the full level, the `o200k` tokenizer and the latest encoder.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets how much of the notation may be used.
    pub fn level(self, level: Level) -> Self {
        Self { level, ..self }
    }

    /// Sets the tokenizer under which a result never gets longer.
    pub fn tokenizer(self, tokenizer: Tokenizer) -> Self {
        Self { tokenizer, ..self }
    }

    /// Packs the results of the tools named so alone. `*` stands for any text, and it may be called again.
    pub fn only(mut self, tools: impl Into<String>) -> Self {
        self.selection.only.push(tools.into());
        self
    }

    /// Leaves the results of the tools named so. `*` stands for any text, and it may be called again.
    pub fn skip(mut self, tools: impl Into<String>) -> Self {
        self.selection.skip.push(tools.into());
        self
    }

    /// Pins the encoder, so that every later release writes the same bytes. The only version is 1.
    ///
    /// # Errors
    ///
    /// This release doesn't have that version.
    pub fn encoder(self, version: u32) -> Result<Self> {
        match ENCODERS.contains(&version) {
            true => Ok(self),
            false => Err(Error::new(
                format!("there is no encoder {version}"),
                format!("the latest of this release is {}", ENCODERS.end()),
            )),
        }
    }

    /// The request with its results packed. Each has been unpacked and compared, and is smaller than it was.
    ///
    /// Errors, the text of files, and what isn't one JSON value stay as they are.
    ///
    /// # Errors
    ///
    /// The text is not JSON, or not such a request.
    pub fn shrink(&self, request: &str) -> Result<String> {
        shrink_and_tell(self, request).map(|(shrunk, _)| shrunk)
    }

    /// The request with its packed results as minified JSON again.
    ///
    /// # Errors
    ///
    /// It is not such a request, or a result is damaged or lacks one that it builds on.
    pub fn restore(&self, request: &str) -> Result<String> {
        let (mut decoder, mut rewritten) = (ResultDecoder::default(), Rewritten::of(request));
        for found in tool_texts(request)?.iter().filter(|found| self.passes(found).is_none()) {
            let text = raw::text(found.spelled).unwrap_or_default();
            let json = match decoder.awaits(&text) {
                true => decoder.decode(&text),
                false if text.starts_with(COMPLETE) => unpack(&text),
                false => continue,
            };
            let place = || Place::START.moved_to(request, raw::offset(request, found.spelled));
            rewritten.replace(
                found,
                &json.map_err(|error| Error::from(error).within("a packed result").at(place()))?,
            );
        }
        Ok(rewritten.finish())
    }

    /// Why a text stays, whatever it holds.
    fn passes(&self, ToolText { call, is_error, .. }: &ToolText) -> Option<Outcome> {
        let Selection { only, skip } = &self.selection;
        let is_chosen = call
            .tool
            .as_ref()
            .map_or(only.is_empty() && skip.is_empty(), |tool| self.selection.chooses(tool));
        let reasons = [
            (!is_chosen, Outcome::Skipped),
            (*is_error, Outcome::Error),
            (call.reads_file, Outcome::File),
            (call.is_by_program, Outcome::NoText),
        ];
        reasons.into_iter().find_map(|(applies, outcome)| applies.then_some(outcome))
    }
}

/// As [`Shrinker::shrink`], and tells what became of each result.
///
/// # Errors
///
/// The same.
pub fn shrink_and_tell(shrinker: &Shrinker, request: &str) -> Result<(String, Vec<Entry>)> {
    let packer = Packer::new().level(shrinker.level).tokenizer(shrinker.tokenizer.clone());
    let mut pass = Pass {
        wording: Wording::new(packer.clone(), shrinker.tokenizer.clone()),
        encoder: Some(ResultEncoder::new(packer)),
    };
    let (mut rewritten, mut entries) = (Rewritten::of(request), Vec::new());
    for found in tool_texts(request)? {
        let text = raw::text(found.spelled).unwrap_or_default();
        let packed =
            shrinker.passes(&found).map_or_else(|| pass.packed(&text, found.stands_alone), Err);
        packed.iter().for_each(|packed| rewritten.replace(&found, packed));
        let (outcome, tool) = (
            packed.as_ref().err().copied().unwrap_or(Outcome::Packed),
            found.call.tool.clone().unwrap_or("unknown".into()),
        );
        entries.push(Entry {
            server: String::new(),
            tool,
            outcome,
            before: vec![text],
            after: packed.ok().map(|packed| vec![packed]),
        });
    }
    Ok((rewritten.finish(), entries))
}

/// One walk through a request's results.
struct Pass {
    wording: Wording,
    /// None once a numbered result of another conversation has come, whose number ours could be taken for.
    encoder: Option<ResultEncoder>,
}

impl Pass {
    fn packed(&mut self, text: &str, stands_alone: bool) -> std::result::Result<String, Outcome> {
        // A client may keep its history shrunk, and add to that.
        if ResultDecoder::is_result(text) {
            self.encoder.take_if(|encoder| encoder.adopt(text).is_err());
        }
        let minified = one_value(text).ok_or(Outcome::NotJson)?;
        let packed = match self.encoder.as_mut().filter(|_| !stands_alone) {
            Some(encoder) => encoder.encode(&minified, text).ok().flatten(),
            None => self.wording.packed_if_smaller(&minified, text),
        };
        packed.ok_or(Outcome::NotSmaller)
    }
}

/// A request with some of its strings replaced, in their order.
struct Rewritten<'r> {
    request: &'r str,
    text: String,
    copied: usize,
}

impl<'r> Rewritten<'r> {
    fn of(request: &'r str) -> Self {
        Self { request, text: String::with_capacity(request.len()), copied: 0 }
    }

    fn replace(&mut self, ToolText { spelled, .. }: &ToolText, new: &str) {
        let start = raw::offset(self.request, spelled);
        self.text.extend([
            &self.request[self.copied..start],
            &serde_json::to_string(new).unwrap_or_default(),
        ]);
        self.copied = start + spelled.len();
    }

    fn finish(self) -> String {
        self.text + &self.request[self.copied..]
    }
}
