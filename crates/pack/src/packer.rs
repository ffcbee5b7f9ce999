//! Packs JSON, and gives out only what it has proved exact and found smaller.

use serde::Serialize;

use crate::codebook::Codebook;
use crate::error::{Error, ErrorKind, Result};
use crate::json::minify;
use crate::margin::is_clearly_smaller;
use crate::plan::{Known, Reach, Setting};
use crate::read::unpack_expecting;
use crate::tokenizer::Tokenizer;
use crate::typed::to_json;
use crate::write::{Written, write_top};

/// How much of the notation a packed text may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// Bare values and tables only, for small models.
    Plain,
    /// Templates, defaults, patterns and names too.
    #[default]
    Full,
}

/// Packs JSON or JSON Lines with the default settings of [`Packer`].
///
/// ```
/// let json = r#"[{"id":1,"state":"open"},{"id":2,"state":"closed"},{"id":3,"state":"draft"}]"#;
/// let packed = tersely_pack::pack(json)?;
/// assert_eq!(packed, "[3 rows (id state)\n1 open\n2 closed\n3 draft\n]");
/// assert_eq!(tersely_pack::unpack(&packed)?, json);
/// # Ok::<(), tersely_pack::Error>(())
/// ```
///
/// # Errors
///
/// The text is not JSON or JSON Lines, or exceeds a limit.
pub fn pack(json: &str) -> Result<String> {
    Packer::new().pack(json)
}

/// Settings for packing.
///
/// The same input and settings always give the same text within one release.
///
/// ```
/// use tersely_pack::{Level, Packer, Tokenizer};
///
/// let packer = Packer::new().level(Level::Plain).tokenizer(Tokenizer::llama3());
/// assert_eq!(packer.pack(r#"{"name": "api", "replicas": 3}"#)?, "{name:api replicas:3}");
/// # Ok::<(), tersely_pack::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Packer {
    pub(crate) level: Level,
    pub(crate) legend: bool,
    pub(crate) tokenizer: Tokenizer,
    codebook: Option<Codebook>,
}

impl Packer {
    /// The full level, no legend, and the `o200k` tokenizer.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets how much of the notation may be used.
    pub fn level(mut self, level: Level) -> Self {
        self.level = level;
        self
    }

    /// Puts first a line that explains the constructs that the text uses.
    ///
    /// The legend counts against the saving: where it would undo it, the result is minified JSON.
    pub fn legend(mut self, legend: bool) -> Self {
        self.legend = legend;
        self
    }

    /// Sets the tokenizer under which the result is never longer than minified JSON.
    pub fn tokenizer(mut self, tokenizer: Tokenizer) -> Self {
        self.tokenizer = tokenizer;
        self
    }

    /// Uses a codebook's definitions where that saves tokens, at the full level.
    ///
    /// Such a text names the book, and [`Codebook::unpack`] reads it.
    pub fn codebook(mut self, codebook: Codebook) -> Self {
        self.codebook = Some(codebook);
        self
    }

    pub(crate) fn usable_codebook(&self) -> Option<&Codebook> {
        if self.level == Level::Full { self.codebook.as_ref() } else { None }
    }

    /// Packs JSON or JSON Lines. The result has no final line break.
    ///
    /// The result has been unpacked and compared with the input. Where packing saves nothing,
    /// it is minified JSON, which is valid packed text too.
    ///
    /// # Errors
    ///
    /// The text is not JSON or JSON Lines, or exceeds a limit.
    pub fn pack(&self, json: &str) -> Result<String> {
        let minified = minify(json)?;
        let alone = self.pack_alone(&minified)?.unwrap_or_else(|| minified.to_string());
        let Some(codebook) = self.usable_codebook() else { return Ok(alone) };

        let (text, _) = self.write(&minified, Level::Full, Some(codebook));
        // A codebook is used only where it beats the text that needs none.
        let is_better = unpacks_to(&text, Some(codebook), &minified)
            && self.tokenizer.count(&text)? < self.tokenizer.count(&alone)?;
        Ok(if is_better { text } else { alone })
    }

    fn pack_alone(&self, minified: &str) -> Result<Option<String>> {
        // Data can be so repetitive that its names would expand past the reader's limit.
        let levels: &[Level] = match self.level {
            Level::Full => &[Level::Full, Level::Plain],
            Level::Plain => &[Level::Plain],
        };

        for &level in levels {
            let (text, doubt) = self.write(minified, level, None);
            if !unpacks_to(&text, None, minified) {
                continue;
            }
            if self.is_smaller(&text, doubt, minified)? {
                return Ok(Some(text));
            }
            break;
        }
        Ok(None)
    }

    /// Packs any value that has a JSON form.
    ///
    /// # Errors
    ///
    /// The value has no JSON form, as with NaN or a map whose keys are lists, or exceeds a limit.
    pub fn pack_value<T: Serialize + ?Sized>(&self, value: &T) -> Result<String> {
        self.pack(&to_json(value)?)
    }

    /// The text, and the writer's doubt about its tokens.
    fn write(&self, minified: &str, level: Level, codebook: Option<&Codebook>) -> (String, usize) {
        let known = match codebook {
            Some(codebook) => &codebook.memory().known,
            None => Known::none(),
        };
        let mut written = write_top(minified, Setting { level, reach: Reach::Text, known });

        let mut head = if self.legend { written.constructs.legend() } else { String::new() };
        if let Some(codebook) = codebook {
            head.push_str(&codebook.tag(&written.definitions));
        }
        head.push_str(&written.definitions);
        written.value.insert_str(0, &head);
        (written.value, written.doubt)
    }

    /// Counts exactly only near a tie, or for a tokenizer that `margin` wasn't made for.
    fn is_smaller(&self, packed: &str, doubt: usize, minified: &str) -> Result<bool> {
        if self.tokenizer.is_built_in() && is_clearly_smaller(packed, doubt, minified) {
            return Ok(true);
        }

        // On a large text, a few bytes aren't worth loading a vocabulary for.
        let is_negligible = minified.len() > 1 << 16 && packed.len() * 1000 > minified.len() * 998;
        if is_negligible || packed == minified {
            return Ok(false);
        }
        Ok(self.tokenizer.count(packed)? < self.tokenizer.count(minified)?)
    }
}

/// A packed value without its mark. Nothing has checked it yet.
#[derive(Debug)]
pub struct Body {
    /// The definitions, and then the value.
    pub text: String,
    /// A few words for each construct that it uses.
    pub legend: Vec<&'static str>,
    /// What its tokens are divided by when it is compared with other bodies for the same value.
    pub weight: f64,
    /// Whether it holds all of its value, and doesn't name an earlier one.
    pub is_whole: bool,
    doubt: usize,
}

impl Body {
    pub(crate) fn new(written: Written, weight: f64) -> Self {
        let Written { mut definitions, value, constructs, doubt } = written;
        definitions.push_str(&value);
        Self { text: definitions, legend: constructs.explanations(), weight, is_whole: true, doubt }
    }
}

/// Writes minified JSON so that it needs no other text.
pub fn pack_body(minified: &str, level: Level) -> Body {
    let setting = Setting { level, reach: Reach::Text, known: Known::none() };
    Body::new(write_top(minified, setting), 1.0)
}

/// Whether a text made of a body and its mark has fewer tokens than the JSON, without a count.
pub fn is_clear_saving(marked: &str, body: &Body, minified: &str) -> bool {
    is_clearly_smaller(marked, body.doubt, minified)
}

fn unpacks_to(packed: &str, codebook: Option<&Codebook>, minified: &str) -> bool {
    let unpacked = unpack_expecting(packed, codebook, minified.len() + minified.len() / 8);
    is_exact(packed, unpacked.as_deref(), minified)
}

/// Whether a text that was just written reads back as it should.
pub(crate) fn is_exact(
    packed: &str,
    unpacked: std::result::Result<&str, &Error>,
    minified: &str,
) -> bool {
    let is_exact = unpacked == Ok(minified);
    // Falling back keeps users' data safe, but must not hide a fault from tests and fuzzers.
    debug_assert!(
        is_exact || unpacked.is_err_and(|error| error.kind() == ErrorKind::Limit),
        "{minified}\nwas packed as\n{packed}\nwhich unpacks to\n{unpacked:?}"
    );
    is_exact
}
