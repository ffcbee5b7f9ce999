//! The recent values that a frame may build on.

use std::collections::VecDeque;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use crate::json::parts::{is_scalar, tokens};

/// How many values are kept, and how many bytes of them. The last is kept whatever its size.
const MAX_BASES: usize = 256;
const MAX_BASE_BYTES: usize = 64 << 20;

/// How many fields of a value are looked at to find its series.
const MAX_FINGERPRINTS: usize = 64;

/// The values since the last full frame, as far back as the limits allow.
#[derive(Clone, Default)]
pub(super) struct Bases {
    values: VecDeque<(u64, String)>,
    bytes: usize,
}

impl Bases {
    pub(super) fn add(&mut self, number: u64, json: String) {
        self.bytes += json.len();
        self.values.push_back((number, json));

        while self.values.len() > MAX_BASES
            || (self.bytes > MAX_BASE_BYTES && self.values.len() > 1)
        {
            if let Some((_, evicted)) = self.values.pop_front() {
                self.bytes -= evicted.len();
            }
        }
    }

    pub(super) fn get(&self, number: u64) -> Option<&str> {
        // The frames since a full one are numbered without gaps.
        let place = number.checked_sub(self.values.front()?.0)?;
        self.values.get(usize::try_from(place).ok()?).map(|(_, json)| json.as_str())
    }

    /// The latest frame with this very value.
    pub(super) fn find(&self, json: &str) -> Option<u64> {
        self.values.iter().rev().find(|(_, own)| own == json).map(|(number, _)| *number)
    }
}

/// Finds the earlier frames of a value's own series, as the last that had each of its fields.
///
/// A field that names the series, such as a symbol, leads to its last frame whatever its key is called.
#[derive(Clone, Default)]
pub(super) struct Series(HashMap<u64, u64>);

impl Series {
    pub(super) fn add(&mut self, number: u64, json: &str) {
        self.0.extend(fingerprints(json).map(|fingerprint| (fingerprint, number)));
        // Old entries are dropped in batches, as each sweep reads the whole map.
        if self.0.len() > 2 * MAX_BASES * MAX_FINGERPRINTS {
            self.0.retain(|_, last| number - *last < MAX_BASES as u64);
        }
    }

    /// The frames that were the last to have some field of a value, those that have the most such first.
    pub(super) fn candidates(&self, json: &str) -> Vec<u64> {
        let mut frames: Vec<u64> = fingerprints(json)
            .filter_map(|fingerprint| self.0.get(&fingerprint).copied())
            .collect();
        frames.sort_unstable();

        let mut votes: Vec<_> =
            frames.chunk_by(|a, b| a == b).map(|run| (run.len(), run[0])).collect();
        votes.sort_unstable_by(|a, b| b.cmp(a));
        votes.into_iter().map(|(_, frame)| frame).collect()
    }
}

/// A hash of each of a value's first keys, and of each scalar with its key.
fn fingerprints(json: &str) -> impl Iterator<Item = u64> {
    tokens(json)
        .filter(|(_, token)| is_scalar(token))
        .take(MAX_FINGERPRINTS)
        .map(|fingerprint| FixedState::default().hash_one(fingerprint))
}
