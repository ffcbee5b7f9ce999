//! Exact token counts, offline.
//!
//! The built-in tokenizers are our own code on the `tiktoken` project's vocabularies. Its library
//! takes over 100 ms to load one, which every command that counts would wait for. Tests compare the two.

mod merge;
mod pieces;
mod vocabulary;

use std::fmt;
use std::str::FromStr;
use std::sync::OnceLock;

use foldhash::HashMap;

use crate::error::{Error, ErrorKind, Result, excerpt};
use pieces::Splitter;
use vocabulary::Vocabulary;

struct BuiltIn {
    /// Our name for it, and the `tiktoken` project's.
    names: [&'static str; 2],
    splitter: Splitter,
    /// Each goes on where the one before it ends.
    frames: &'static [&'static [u8]],
    vocabulary: OnceLock<Vocabulary>,
}

static BUILT_IN: [BuiltIn; 4] = [
    BuiltIn::new(["o200k", "o200k_base"], Splitter::O200K, &[tiktoken_vocab_openai::O200K_BASE]),
    BuiltIn::new(
        ["cl100k", "cl100k_base"],
        Splitter::CL100K,
        &[tiktoken_vocab_openai::CL100K_BASE],
    ),
    BuiltIn::new(
        ["llama3", "llama3"],
        Splitter::CL100K,
        &[tiktoken_vocab_openai::CL100K_BASE, tiktoken_vocab_meta::LLAMA3_TAIL],
    ),
    BuiltIn::new(
        ["mistral", "mistral_v3"],
        Splitter::TEKKEN,
        &[tiktoken_vocab_mistral::MISTRAL_V3],
    ),
];

impl BuiltIn {
    const fn new(
        names: [&'static str; 2],
        splitter: Splitter,
        frames: &'static [&'static [u8]],
    ) -> Self {
        Self { names, splitter, frames, vocabulary: OnceLock::new() }
    }

    fn count(&self, text: &str) -> usize {
        const MAX_REMEMBERED: usize = 1 << 14;

        let vocabulary = self.vocabulary.get_or_init(|| Vocabulary::load(self.frames));
        let mut merger = merge::Merger::new(vocabulary);
        // Data repeats its odd words, and merging costs ten times what looking up does.
        let mut remembered: HashMap<&[u8], usize> = HashMap::default();
        let mut tokens = 0;
        for piece in self.splitter.split(text) {
            tokens += if piece.len() == 1 || vocabulary.rank(piece).is_some() {
                1
            } else if remembered.len() < MAX_REMEMBERED {
                *remembered.entry(piece).or_insert_with(|| merger.count(piece))
            } else {
                remembered.clear();
                merger.count(piece)
            };
        }
        tokens
    }
}

/// Counts tokens as a model's tokenizer does. The default is `o200k`.
///
/// It is cheap to clone. A built-in vocabulary loads on its first count, once for the process.
///
/// ```
/// let tokenizer: tersely_pack::Tokenizer = "cl100k".parse()?;
/// assert_eq!(tokenizer.count("hello world")?, 2);
/// # Ok::<(), tersely_pack::Error>(())
/// ```
#[derive(Clone)]
pub struct Tokenizer(Backend);

#[derive(Clone)]
enum Backend {
    BuiltIn(usize),
    #[cfg(feature = "tokenizer-file")]
    File(std::sync::Arc<tokenizers::Tokenizer>),
}

impl Tokenizer {
    /// The tokenizer of OpenAI's models since GPT-4o.
    pub fn o200k() -> Self {
        Self(Backend::BuiltIn(0))
    }

    /// The tokenizer of GPT-4 and GPT-3.5.
    pub fn cl100k() -> Self {
        Self(Backend::BuiltIn(1))
    }

    /// The tokenizer of Llama 3.
    pub fn llama3() -> Self {
        Self(Backend::BuiltIn(2))
    }

    /// Mistral's Tekken tokenizer.
    pub fn mistral() -> Self {
        Self(Backend::BuiltIn(3))
    }

    /// Reads the text of a Hugging Face `tokenizer.json`.
    ///
    /// Its padding and truncation are turned off, as they would falsify a count.
    ///
    /// # Errors
    ///
    /// The text does not describe a tokenizer.
    #[cfg(feature = "tokenizer-file")]
    pub fn from_json(json: &str) -> Result<Self> {
        // Our own check comes first because it says where JSON is broken, and bounds its depth.
        let json = crate::minify(json)?;
        let tokenizer = guarded("this is not a tokenizer.json", || {
            let mut tokenizer: tokenizers::Tokenizer = json.parse()?;
            tokenizer.with_padding(None).with_truncation(None)?;
            Ok(tokenizer)
        })?;
        Ok(Self(Backend::File(tokenizer.into())))
    }

    /// The number of tokens in a text, with no start or end token added.
    ///
    /// # Errors
    ///
    /// Only a tokenizer from a file can fail, as when it has no token for a character.
    pub fn count(&self, text: &str) -> Result<usize> {
        match &self.0 {
            Backend::BuiltIn(index) => Ok(BUILT_IN[*index].count(text)),
            #[cfg(feature = "tokenizer-file")]
            Backend::File(tokenizer) => guarded("the tokenizer failed on this text", || {
                Ok(tokenizer.encode_fast(text, false)?.len())
            }),
        }
    }

    /// Whether it is one of those whose ways of splitting text we know.
    #[doc(hidden)]
    pub fn is_built_in(&self) -> bool {
        matches!(self.0, Backend::BuiltIn(_))
    }
}

/// Runs code of the `tokenizers` crate, which panics on some malformed files.
#[cfg(feature = "tokenizer-file")]
fn guarded<T>(what: &str, run: impl FnOnce() -> tokenizers::Result<T>) -> Result<T> {
    let cause = match std::panic::catch_unwind(std::panic::AssertUnwindSafe(run)) {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => error.to_string(),
        // The panic hook has already seen the panic's own message.
        Err(_) => "its parts don't fit together".to_owned(),
    };
    Err(Error::new(ErrorKind::Tokenizer, format!("{what}: {cause}"))
        .with_hint("use the tokenizer.json that the model's publisher ships"))
}

impl Default for Tokenizer {
    fn default() -> Self {
        Self::o200k()
    }
}

/// Reads `o200k`, `cl100k`, `llama3` or `mistral`.
impl FromStr for Tokenizer {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        if let Some(index) = BUILT_IN.iter().position(|built_in| built_in.names.contains(&name)) {
            return Ok(Self(Backend::BuiltIn(index)));
        }

        let message = format!("no tokenizer is called {}", excerpt(name));
        Err(Error::new(ErrorKind::Tokenizer, message)
            .with_hint("the built-in ones are o200k, cl100k, llama3 and mistral"))
    }
}

impl fmt::Display for Tokenizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match &self.0 {
            Backend::BuiltIn(index) => BUILT_IN[*index].names[0],
            #[cfg(feature = "tokenizer-file")]
            Backend::File(_) => "tokenizer.json",
        })
    }
}

impl fmt::Debug for Tokenizer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tokenizer({self})")
    }
}
