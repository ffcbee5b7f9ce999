//! Packs JSON for a model that has had no prompt about it.

use std::borrow::Cow;

use tersely_pack::internal::pack_remarked;
use tersely_pack::{Packer, Tokenizer, minify};

/// In bytes, in the vocabularies that we know.
const LONGEST_TOKEN: usize = 128;
/// The packer has found its own text to have fewer tokens than minified JSON. From this many bytes on, that
/// settles it for any spelling, and counting again would take longer than packing.
const SURELY_SMALLER: usize = 4096;
/// How a text begins that holds all of a value, and stands alone.
pub const COMPLETE: &str = "# packed JSON, complete:";

/// How JSON is packed, and how its tokens are counted.
#[derive(Clone, Debug)]
pub struct Wording {
    packer: Packer,
    /// What counts.
    pub tokenizer: Tokenizer,
}

/// How much of a value a text holds.
#[derive(Clone, Copy, Debug)]
pub enum Extent {
    /// All of it.
    Complete,
    /// A page.
    InPart,
}

impl Extent {
    fn remark(self) -> &'static str {
        match self {
            Self::Complete => ", complete",
            Self::InPart => ", in part",
        }
    }

    fn marked(self, minified: &str) -> String {
        format!("# packed JSON{}: minified\n{minified}", self.remark())
    }
}

impl Default for Wording {
    fn default() -> Self {
        Self::new(Packer::new(), Tokenizer::default())
    }
}

impl Wording {
    /// Every text gets a legend, as nothing says that the model still has an earlier one.
    pub fn new(packer: Packer, tokenizer: Tokenizer) -> Self {
        Self { packer: packer.tokenizer(tokenizer.clone()), tokenizer }
    }

    /// The packed text under a line that says what it is: models take unexplained reshaping for tampering.
    pub fn packed(&self, json: &str, extent: Extent) -> Result<String, tersely_pack::Error> {
        let minified = minify(json)?;
        let packed = pack_remarked(&self.packer, &minified, extent.remark())?;
        Ok(packed.unwrap_or_else(|| extent.marked(&minified)))
    }

    /// The complete packed text of minified JSON, if it has fewer tokens than the JSON as it was spelled.
    pub fn packed_if_smaller(&self, minified: &str, spelled: &str) -> Option<String> {
        let text = match pack_remarked(&self.packer, minified, Extent::Complete.remark()).ok()? {
            Some(packed) if minified.len() >= SURELY_SMALLER => return Some(packed),
            Some(packed) => packed,
            None => {
                Some(Extent::Complete.marked(minified)).filter(|text| text.len() < spelled.len())?
            }
        };
        (self.tokens(&[&text]) < self.tokens(&[spelled])).then_some(text)
    }

    /// A text that can't be counted has at most a token a byte.
    pub fn tokens(&self, texts: &[impl AsRef<str>]) -> usize {
        let texts = texts.iter().map(AsRef::as_ref);
        texts.map(|text| self.tokenizer.count(text).unwrap_or(text.len())).sum()
    }

    /// Counts only where the lengths leave a doubt.
    pub fn fits(&self, texts: &[impl AsRef<str>], budget: usize) -> bool {
        bytes(texts) <= budget
            || (bytes(texts) / LONGEST_TOKEN <= budget && self.tokens(texts) <= budget)
    }
}

fn bytes(texts: &[impl AsRef<str>]) -> usize {
    texts.iter().map(|text| text.as_ref().len()).sum()
}

/// A text minified, if it is one JSON value.
pub fn one_value(text: &str) -> Option<Cow<'_, str>> {
    // Minified JSON has a line break only between the values of JSON Lines.
    minify(text).ok().filter(|json| !json.is_empty() && !json.as_bytes().contains(&b'\n'))
}
