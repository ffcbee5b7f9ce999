//! Which earlier message a name means, where agents give their messages ids of their own.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::RandomState;

use crate::letter::{Letter, word};

/// A message's `id` under its route, under its sender, and alone. They are hashes, as a whole log may have ids.
pub(super) type Keys = [u64; 3];

#[derive(Default)]
pub(super) struct OwnIds {
    pub(super) latest: HashMap<u64, u64>,
    hasher: RandomState,
}

fn route_of(letter: &Letter) -> (&str, &str) {
    (letter.sender(), letter.recipients().next().unwrap_or_default())
}

impl OwnIds {
    pub(super) fn add(&mut self, letter: &Letter) -> Option<Keys> {
        let (id, route) = (letter.own_id()?, route_of(letter));
        let keys = [route, (route.0, ""), ("", "")].map(|route| self.hasher.hash_one((route, id)));
        self.latest.extend(keys.map(|key| (key, letter.seq())));
        Some(keys)
    }

    pub(super) fn forget(&mut self, keys: Keys, seq: u64) {
        for key in keys {
            if self.latest.get(&key) == Some(&seq) {
                self.latest.remove(&key);
            }
        }
    }

    fn find(&self, route: (&str, &str), id: &str) -> Option<u64> {
        self.latest.get(&self.hasher.hash_one((route, id))).copied()
    }

    /// Agents may choose the same `id`, so a message between the same two comes first. One cancels only its own.
    pub(super) fn resolve(&self, name: &str, letter: &Letter) -> Option<u64> {
        let (own, other) = route_of(letter);
        let routes = match letter.message().command() {
            "CANCEL" => [(own, other), (own, ""), (other, own), ("", "")],
            _ => [(other, own), (other, ""), (own, other), ("", "")],
        };
        let exact = letter.exact_link(name).map(|id| id.seq);
        exact.or_else(|| routes.into_iter().find_map(|route| self.find(route, name)))
    }

    /// The `STREAM` that a `CHUNK` or an `END` is part of.
    pub(super) fn stream_of(&self, letter: &Letter) -> Option<u64> {
        let is_part = matches!(letter.message().command(), "CHUNK" | "END");
        self.find(route_of(letter), word(letter.message(), "sid").filter(|_| is_part)?)
    }
}
