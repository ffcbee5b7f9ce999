//! Counts of tokens before and after, by day, server, tool and outcome. It stores no content.
//!
//! It is not for other programs: any release may change it.

mod error;
mod recorder;
mod reported;
mod store;
mod tally;

use serde::{Deserialize, Serialize};
use tersely_rewrite::request::Report;
use tersely_rewrite::{Kind, Reason, Rewritten};

pub use error::Error;
pub use recorder::Recorder;
pub use reported::Reported;
pub use store::Store;

/// What became of a tool's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It was packed whole.
    Packed,
    /// Its first page was sent.
    Paged,
    /// A later page was fetched, which is a cost alone.
    More,
    /// What only we show a model, such as the definition of the paging tool.
    Overhead,
    /// Unchanged: it is text that no form makes smaller.
    NotJson,
    /// Unchanged: packing saves nothing.
    NotSmaller,
    /// Unchanged: it is the text of a file.
    File,
    /// Unchanged: the user chose other tools.
    Skipped,
    /// Unchanged: it is an error of the protocol, with no result.
    Error,
    /// Unchanged: it has no text for the model.
    NoText,
    /// Unchanged: a script or a widget reads it.
    Program,
}

impl Outcome {
    /// What the stats record of the rewriter's outcome.
    pub fn of(rewritten: &Rewritten) -> Self {
        match rewritten.text {
            Ok(_) => Self::Packed,
            Err(Reason::Skipped) => Self::Skipped,
            Err(Reason::ForProgram) => Self::Program,
            Err(_) if rewritten.kind == Kind::File => Self::File,
            Err(Reason::NotSmaller) if rewritten.kind != Kind::Json => Self::NotJson,
            Err(_) => Self::NotSmaller,
        }
    }

    /// The word that is stored.
    pub fn name(self) -> &'static str {
        match self {
            Self::Packed => "packed",
            Self::Paged => "paged",
            Self::More => "more",
            Self::Overhead => "overhead",
            Self::NotJson => "not-json",
            Self::NotSmaller => "not-smaller",
            Self::File => "file",
            Self::Skipped => "skipped",
            Self::Error => "error",
            Self::NoText => "no-text",
            Self::Program => "program",
        }
    }
}

/// What the results of one row have in common.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Key {
    /// In UTC, like `2026-05-13`.
    pub day: String,
    /// The part of Tersely that saw them.
    pub source: String,
    /// The server's name.
    pub server: String,
    /// The tool's name.
    pub tool: String,
    /// An [`Outcome::name`].
    pub outcome: String,
    /// What counted them.
    pub tokenizer: String,
}

/// How many results there were, and their tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    /// How many results.
    pub results: i64,
    /// As the model would have seen them.
    pub before: i64,
    /// The same with their JSON minified.
    pub minified: i64,
    /// As the model saw them, with legends and notices.
    pub after: i64,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.results = self.results.saturating_add(other.results);
        self.before = self.before.saturating_add(other.before);
        self.minified = self.minified.saturating_add(other.minified);
        self.after = self.after.saturating_add(other.after);
    }
}

/// One result, to be counted and then forgotten.
#[derive(Debug)]
pub struct Entry {
    /// The server's name.
    pub server: String,
    /// The tool's name.
    pub tool: String,
    /// What became of it.
    pub outcome: Outcome,
    /// The texts that the model would have seen.
    pub before: Vec<String>,
    /// The texts that it saw. None if the result was unchanged.
    pub after: Option<Vec<String>>,
}

impl Entry {
    /// For a result of a request. The server's name is still to be set.
    pub fn of(report: Report) -> Self {
        Self {
            server: String::new(),
            tool: report.tool.unwrap_or("unknown".into()),
            outcome: Outcome::of(&report.rewritten),
            before: report.before,
            after: report.rewritten.text.ok().map(|text| vec![text]),
        }
    }
}

/// The tokens that a provider has reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// How many replies reported any.
    pub requests: i64,
    /// All that was read, from a cache or not.
    pub input: i64,
    /// The part of the input that came from a cache.
    pub cached: i64,
    /// The part of the input that was written to a cache.
    pub cache_written: i64,
    /// All that was written, reasoning too.
    pub output: i64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.requests = self.requests.saturating_add(other.requests);
        self.input = self.input.saturating_add(other.input);
        self.cached = self.cached.saturating_add(other.cached);
        self.cache_written = self.cache_written.saturating_add(other.cache_written);
        self.output = self.output.saturating_add(other.output);
    }
}

/// Whose usage a row holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Account {
    /// In UTC.
    pub day: String,
    /// The part of Tersely that saw it.
    pub source: String,
    /// The provider's host.
    pub server: String,
    /// The model, as the provider names it.
    pub model: String,
}
