//! Tokens as providers report them, and sorted by their price.

use serde::{Deserialize, Serialize};

/// Models charge more above a size of input, and each such size is a multiple of this.
const SIZE_STEP: i64 = 8000;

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
    /// The part of that which is kept for an hour, at a higher price.
    pub cache_written_1h: i64,
    /// All that was written, reasoning too.
    pub output: i64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.requests = self.requests.saturating_add(other.requests);
        self.input = self.input.saturating_add(other.input);
        self.cached = self.cached.saturating_add(other.cached);
        self.cache_written = self.cache_written.saturating_add(other.cache_written);
        self.cache_written_1h = self.cache_written_1h.saturating_add(other.cache_written_1h);
        self.output = self.output.saturating_add(other.output);
    }
}

impl Usage {
    /// The input that no cache had a part in.
    pub fn fresh(&self) -> i64 {
        (self.input - self.cached - self.cache_written).max(0)
    }

    pub(crate) fn by_price(&self) -> Tokens {
        Tokens {
            fresh: self.fresh(),
            written: (self.cache_written - self.cache_written_1h).max(0),
            written_1h: self.cache_written_1h,
            cached: self.cached,
            output: self.output,
        }
    }

    /// One request's input, rounded up as far as its prices stay the same.
    pub(crate) fn size_class(&self) -> i64 {
        (self.input + SIZE_STEP - 1) / SIZE_STEP * SIZE_STEP
    }

    /// Whether so many tokens fit only in the cached part of the input, even if our tokenizer counts twice too many.
    pub(crate) fn must_have_cached(&self, tokens: i64) -> bool {
        self.input - self.cached < tokens / 2 && tokens <= self.cached
    }

    /// Sorts tokens of one request's results by price: those that it sends first, and those that it sends again.
    ///
    /// The latter always count as cached. Where the cache missed they cost more, so a saving is never overstated.
    pub(crate) fn sort(&self, new: i64, sent_again: i64) -> Tokens {
        let mut tokens = Tokens { cached: sent_again, ..Tokens::default() };

        if self.cache_written <= self.fresh() {
            tokens.fresh = new;
        } else if self.cache_written_1h * 2 > self.cache_written {
            tokens.written_1h = new;
        } else {
            tokens.written = new;
        }
        tokens
    }
}

/// Tokens, each in the one class whose price it has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tokens {
    pub(crate) fresh: i64,
    pub(crate) written: i64,
    pub(crate) written_1h: i64,
    pub(crate) cached: i64,
    pub(crate) output: i64,
}

impl std::ops::AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        self.fresh += other.fresh;
        self.written += other.written;
        self.written_1h += other.written_1h;
        self.cached += other.cached;
        self.output += other.output;
    }
}
