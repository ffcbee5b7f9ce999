//! The library's way to shrink a request.

use tersely_pack::{Level, Tokenizer};
use tersely_rewrite::{Call, Rewriter, ToolResult, request};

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

/// The tokens of some tool results, before and after they were rewritten.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Saving {
    /// How many results there were, changed or not.
    pub results: usize,
    /// Their tokens as they came.
    pub before: usize,
    /// Their tokens as the model reads them, with marks and legends.
    pub after: usize,
}

impl Saving {
    /// The tokens that the model doesn't have to read.
    pub fn saved(&self) -> usize {
        self.before.saturating_sub(self.after)
    }
}

/// A request or one tool result, as it should be sent.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rewritten {
    /// The new text, or the old one if nothing is smaller.
    pub text: String,
    /// What that saves.
    pub saving: Saving,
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

    /// Like [`shrink`](Self::shrink), and also counts the tokens of the results.
    ///
    /// # Errors
    ///
    /// As [`shrink`](Self::shrink).
    pub fn shrink_with_saving(&self, request: &str) -> Result<Rewritten, Error> {
        let shrunk = request::shrink(&self.rewriter, request)?;

        let mut saving = Saving::default();
        for report in &shrunk.reports {
            self.count(&mut saving, &report.before, report.rewritten.text.as_deref().ok());
        }
        Ok(Rewritten { text: shrunk.request, saving })
    }

    /// Rewrites one result that is not the text of a file. The new text stands alone.
    pub fn rewrite(&self, result: &str) -> Rewritten {
        self.rewrite_answer_to(&Call::for_data(), result)
    }

    /// Rewrites the result of a call of `tool`, whose `arguments` are JSON. If the call reads a file, the text keeps its shape.
    pub fn rewrite_call(&self, tool: &str, arguments: &str, result: &str) -> Rewritten {
        self.rewrite_answer_to(&Call::with_json(tool, arguments), result)
    }

    fn rewrite_answer_to(&self, call: &Call, result: &str) -> Rewritten {
        let text = self.rewriter.rewrite(&ToolResult::new(result, call), None).text.ok();

        let mut saving = Saving::default();
        self.count(&mut saving, &[result], text.as_deref());
        Rewritten { text: text.unwrap_or_else(|| result.into()), saving }
    }

    fn count(&self, saving: &mut Saving, before: &[impl AsRef<str>], after: Option<&str>) {
        let tokens = self.rewriter.tokens(before);
        saving.results += 1;
        saving.before += tokens;
        saving.after += after.map_or(tokens, |text| self.rewriter.tokens(&[text]));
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
