//! Counts the tokens of tool results.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serde::Serialize;
use tersely_pack::{Tokenizer, minify};
use tersely_rewrite::paging::plain_content;
use tersely_rewrite::request::Report;

use crate::outcome::Outcome;

const MAX_CACHED_COUNTS: usize = 4096;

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
    /// The texts that the model would have seen. For a page they are ignored.
    pub before: Vec<String>,
    /// The texts that it saw. None if the result was unchanged.
    pub after: Option<Vec<String>>,
}

/// A result of a request. It is counted once, however often it is sent.
#[derive(Clone)]
pub struct SentResult(Arc<Sent>);

struct Sent {
    tool: String,
    outcome: Outcome,
    /// They are taken to be counted.
    texts: Mutex<Texts>,
    counts: OnceLock<Counts>,
    was_billed: AtomicBool,
}

#[derive(Default)]
struct Texts {
    before: Vec<String>,
    after: Option<Vec<String>>,
}

impl From<Report> for SentResult {
    fn from(report: Report) -> Self {
        let outcome = Outcome::of(&report.rewritten);
        let after = report.rewritten.text.ok().map(|text| vec![text]);
        Self(Arc::new(Sent {
            tool: report.tool.unwrap_or("unknown".into()),
            outcome,
            texts: Mutex::new(Texts { before: report.before, after }),
            counts: OnceLock::new(),
            was_billed: AtomicBool::new(false),
        }))
    }
}

impl SentResult {
    pub(crate) fn tool(&self) -> &str {
        &self.0.tool
    }

    pub(crate) fn outcome(&self) -> Outcome {
        self.0.outcome
    }

    /// Notes that a provider has billed it, and says whether one had before.
    pub(crate) fn bill(&self) -> bool {
        self.0.was_billed.swap(true, Ordering::Relaxed)
    }

    /// Its counts. The first call also frees its texts.
    pub fn count(&self, counter: &mut Counter) -> Counts {
        *self.0.counts.get_or_init(|| {
            let Texts { before, after } = std::mem::take(&mut *self.0.texts.lock());
            counter.count(self.0.outcome, &before, after.as_deref())
        })
    }
}

/// Counts with one tokenizer.
pub struct Counter {
    tokenizer: Tokenizer,
    /// Token counts by the hash of a text: agents poll, and get the same text again.
    cached_counts: HashMap<u64, i64>,
    hasher: foldhash::quality::RandomState,
}

impl Counter {
    /// One that has counted nothing.
    pub fn new(tokenizer: Tokenizer) -> Self {
        Self { tokenizer, cached_counts: HashMap::new(), hasher: Default::default() }
    }

    pub(crate) fn tokenizer_name(&self) -> String {
        self.tokenizer.to_string()
    }

    pub(crate) fn count_entry(&mut self, entry: &Entry) -> Counts {
        match (entry.outcome, &entry.after) {
            (Outcome::Paged | Outcome::More, Some(page)) => {
                self.count(entry.outcome, &plain_content(page), Some(page))
            }
            _ => self.count(entry.outcome, &entry.before, entry.after.as_deref()),
        }
    }

    fn count(&mut self, outcome: Outcome, before: &[String], after: Option<&[String]>) -> Counts {
        let mut counts = Counts::default();
        // Overhead costs tokens, but is no tool's result.
        if outcome != Outcome::Overhead {
            counts.results = 1;
        }

        for text in before {
            counts.before += self.tokens(text);
            // A file must keep its bytes, so minifying would save nothing on it either.
            let minified = if outcome == Outcome::File { None } else { minify(text).ok() };
            counts.minified += self.tokens(minified.as_deref().unwrap_or(text));
        }

        counts.after = match after {
            Some(texts) => texts.iter().map(|text| self.tokens(text)).sum(),
            None => counts.before,
        };
        tracing::trace!(outcome = outcome.name(), counts.before, counts.after, "counted a result");
        counts
    }

    fn tokens(&mut self, text: &str) -> i64 {
        let hash = self.hasher.hash_one(text);
        if let Some(&count) = self.cached_counts.get(&hash) {
            return count;
        }

        let count = match self.tokenizer.count(text) {
            Ok(count) => count as i64,
            Err(error) => {
                tracing::warn!(kind = ?error.kind(), "a text can't be counted, and counts as no tokens");
                0
            }
        };

        if self.cached_counts.len() >= MAX_CACHED_COUNTS {
            self.cached_counts.clear();
        }
        self.cached_counts.insert(hash, count);
        count
    }
}
