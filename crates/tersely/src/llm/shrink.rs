//! The library's way to shrink a request.

use tersely_pack::{Level, Tokenizer};
use tersely_rewrite::{Rewriter, request};

use super::Error;

/// Rewrites the tool results of a request, with the default settings of [`Shrinker`].
///
/// # Errors
///
/// As [`Shrinker::shrink`].
pub fn shrink(request: &str) -> Result<String, Error> {
    Shrinker::new().shrink(request)
}

/// Rewrites the tool results of requests to OpenAI, Anthropic, Gemini and Bedrock into fewer tokens.
///
/// A result's text follows from what stands before it alone, so a longer conversation begins with the
/// same bytes, and a prompt cache holds.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Shrinker(Rewriter);

impl Shrinker {
    /// All tools, the full level and the `o200k` tokenizer.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets how much of the notation may be used.
    pub fn level(mut self, level: Level) -> Self {
        self.0.level = level;
        self
    }

    /// Sets the tokenizer under which a result never gets longer.
    pub fn tokenizer(mut self, tokenizer: Tokenizer) -> Self {
        self.0.tokenizer = tokenizer;
        self
    }

    /// Rewrites the results of the tools named so alone. `*` stands for any text, and it may be called again.
    pub fn only(mut self, tools: impl Into<String>) -> Self {
        self.0.selection.only.push(tools.into());
        self
    }

    /// Leaves the results of the tools named so. `*` stands for any text, and it may be called again.
    pub fn skip(mut self, tools: impl Into<String>) -> Self {
        self.0.selection.skip.push(tools.into());
        self
    }

    /// The request with its results rewritten. Each has been restored and compared, and is smaller than it was.
    ///
    /// # Errors
    ///
    /// The text is not such a request. Or it was shrunk before, and a result has lost one that it builds on.
    pub fn shrink(&self, request: &str) -> Result<String, Error> {
        Ok(request::shrink(&self.0, request)?.request)
    }

    /// The request with its results as they were, but for the layout of data, padding and colour.
    ///
    /// # Errors
    ///
    /// The text is not such a request, or a result has lost one that it builds on.
    pub fn restore(&self, request: &str) -> Result<String, Error> {
        Ok(request::restore(&self.0, request)?)
    }
}
