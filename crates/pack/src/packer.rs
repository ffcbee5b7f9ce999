//! Packs JSON, and gives out only what it has proved exact and found smaller.

use serde::Serialize;

use crate::error::{ErrorKind, Result};
use crate::json::minify;
use crate::margin::is_clearly_smaller;
use crate::plan::Plan;
use crate::read::unpack_expecting;
use crate::tokenizer::Tokenizer;
use crate::tree::Tree;
use crate::typed::to_json;
use crate::write::{Written, write};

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
/// The text is not JSON or JSON Lines, or passes a limit.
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
    level: Level,
    legend: bool,
    tokenizer: Tokenizer,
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

    /// Packs JSON or JSON Lines. The result has no final line break.
    ///
    /// The result has been unpacked and compared with the input. Where packing saves nothing,
    /// it is minified JSON, which is valid packed text too.
    ///
    /// # Errors
    ///
    /// The text is not JSON or JSON Lines, or passes a limit.
    pub fn pack(&self, json: &str) -> Result<String> {
        let minified = minify(json)?;
        // Data can be so repetitive that its names would expand past the reader's limit.
        let fallback = (self.level == Level::Full).then_some(Level::Plain);
        for level in std::iter::once(self.level).chain(fallback) {
            let written = self.write(&minified, level);
            if unpacks_to(&written.text, &minified) {
                return Ok(if self.is_smaller(&written, &minified)? {
                    written.text
                } else {
                    minified.into()
                });
            }
        }
        Ok(minified.into())
    }

    /// Packs any value that has a JSON form.
    ///
    /// # Errors
    ///
    /// The value has no JSON form, as with NaN or a map whose keys are lists, or passes a limit.
    pub fn pack_value<T: Serialize + ?Sized>(&self, value: &T) -> Result<String> {
        self.pack(&to_json(value)?)
    }

    fn write(&self, minified: &str, level: Level) -> Written {
        let mut written = write(&Plan::new(Tree::new(minified, level == Level::Full), level));
        if self.legend {
            written.text.insert_str(0, &written.constructs.legend());
        }
        written
    }

    /// Counts exactly only near a tie, or for a tokenizer whose ways we don't know.
    fn is_smaller(&self, written: &Written, minified: &str) -> Result<bool> {
        let packed = &written.text;
        if self.tokenizer.is_built_in() && is_clearly_smaller(packed, written.doubt, minified) {
            return Ok(true);
        }
        // On a large text, a few bytes aren't worth loading a vocabulary for.
        let is_negligible = minified.len() > 1 << 16 && packed.len() * 1000 > minified.len() * 998;
        Ok(!is_negligible
            && packed != minified
            && self.tokenizer.count(packed)? < self.tokenizer.count(minified)?)
    }
}

fn unpacks_to(packed: &str, minified: &str) -> bool {
    let unpacked = unpack_expecting(packed, minified.len() + minified.len() / 8);
    let is_exact = unpacked.as_ref().is_ok_and(|json| json == minified);
    // Falling back keeps users' data safe, but must not hide a fault from tests and fuzzers.
    debug_assert!(
        is_exact || unpacked.as_ref().is_err_and(|error| error.kind() == ErrorKind::Limit),
        "{minified}\nwas packed as\n{packed}\nwhich unpacks to\n{unpacked:?}"
    );
    is_exact
}
