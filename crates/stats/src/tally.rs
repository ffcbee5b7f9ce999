//! Decides what each result counts for, and sums the counts until they are saved.

use std::collections::{BTreeMap, HashMap};
use std::hash::BuildHasher;

use tersely_pack::{Tokenizer, minify};

use crate::{Account, Counts, Entry, Key, Outcome, Usage};

/// Peers choose the names of servers, tools and models, so longer ones are cut.
const MAX_NAME_CHARS: usize = 128;
const MAX_CACHED_COUNTS: usize = 4096;

/// The counts that are not in the store yet.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) savings: BTreeMap<Key, Counts>,
    pub(crate) usage: BTreeMap<Account, Usage>,
    source: &'static str,
    tokenizer: Tokenizer,
    /// Token counts by the hash of a text: agents poll, and get the same text again.
    cached_counts: HashMap<u64, i64>,
    hasher: foldhash::quality::RandomState,
}

impl Tally {
    pub(crate) fn new(source: &'static str, tokenizer: Tokenizer) -> Self {
        Self { source, tokenizer, ..Self::default() }
    }

    pub(crate) fn add_entry(&mut self, entry: &Entry) {
        let counts = self.count(entry);
        tracing::trace!(
            outcome = entry.outcome.name(),
            counts.before,
            counts.after,
            "counted a result"
        );

        let key = Key {
            day: today(),
            source: self.source.into(),
            server: truncated(&entry.server),
            tool: truncated(&entry.tool),
            outcome: entry.outcome.name().into(),
            tokenizer: self.tokenizer.to_string(),
        };
        *self.savings.entry(key).or_default() += counts;
    }

    pub(crate) fn add_usage(&mut self, server: &str, model: &str, usage: Usage) {
        let account = Account {
            day: today(),
            source: self.source.into(),
            server: truncated(server),
            model: truncated(model),
        };
        *self.usage.entry(account).or_default() += usage;
    }

    /// Forgets the sums, once they are saved.
    pub(crate) fn clear(&mut self) {
        self.savings.clear();
        self.usage.clear();
    }

    fn count(&mut self, entry: &Entry) -> Counts {
        let mut counts = Counts::default();
        // Overhead costs tokens, but is no tool's result.
        if entry.outcome != Outcome::Overhead {
            counts.results = 1;
        }

        for text in &entry.before {
            counts.before += self.tokens(text);
            // A file must keep its bytes, so minifying would save nothing on it either.
            let minified = if entry.outcome == Outcome::File { None } else { minify(text).ok() };
            counts.minified += self.tokens(minified.as_deref().unwrap_or(text));
        }

        counts.after = match &entry.after {
            Some(texts) => texts.iter().map(|text| self.tokens(text)).sum(),
            None => counts.before,
        };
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

fn today() -> String {
    jiff::Timestamp::now().strftime("%F").to_string()
}

fn truncated(name: &str) -> String {
    name.chars().take(MAX_NAME_CHARS).collect()
}
