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
/// A result's new text depends only on what comes before it. So a longer conversation begins with the
/// same bytes, and the provider's prompt cache stays valid.

#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Shrinker {
    rewriter: Rewriter,
}

impl Shrinker {
    /// All tools, the full level and the `o200k` tokenizer.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets how much of the notation may be used.
    pub fn level(mut self, level: Level) -> Self {
        self.rewriter.level = level;
        self
    }

    /// Sets the tokenizer that measures the saving. No result gets more tokens by its count.
    pub fn tokenizer(mut self, tokenizer: Tokenizer) -> Self {
        self.rewriter.tokenizer = tokenizer;
        self
    }

    /// Rewrites only the results of tools that match this name, in which `*` is any text. Call it again to add a name.
    pub fn only(mut self, tools: impl Into<String>) -> Self {
        self.rewriter.selection.only.push(tools.into());
        self
    }

    /// Leaves the results of tools that match this name, in which `*` is any text. Call it again to add a name.
    pub fn skip(mut self, tools: impl Into<String>) -> Self {
        self.rewriter.selection.skip.push(tools.into());
        self
    }

    /// The request with its results rewritten. Each has been restored and compared, and is smaller than it was.
    ///
    /// # Errors
    ///
    /// The text is not such a request. Or it was shrunk before, and a result builds on an earlier one that is gone.
    pub fn shrink(&self, request: &str) -> Result<String, Error> {
        Ok(request::shrink(&self.rewriter, request)?.request)
    }

    /// The request with its results as they were, but for the layout of data, padding and colour.
    ///
    /// # Errors
    ///
    /// The text is not such a request, or a result builds on an earlier one that is gone.
    pub fn restore(&self, request: &str) -> Result<String, Error> {
        Ok(request::restore(&self.rewriter, request)?)
    }
}
