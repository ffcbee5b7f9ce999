//! Which earlier message a name means, where agents give their messages ids of their own.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::RandomState;

use crate::types::fields::field_text;
use crate::types::letter::Letter;

/// The three keys of a message's own `id`: with its sender and recipient, with its sender, and
/// alone. They are hashes to save memory, as every message of a log may have an id.
pub(crate) type Keys = [u64; 3];

#[derive(Default)]
pub(crate) struct OwnIds {
    pub(super) latest: HashMap<u64, u64>,
    hasher: RandomState,
}

/// A letter's sender and first recipient. A message to the bus has no recipient.
fn route_of(letter: &Letter) -> (&str, &str) {
    (letter.sender(), letter.recipients().next().unwrap_or(""))
}

impl OwnIds {
    pub(crate) fn add(&mut self, letter: &Letter) -> Option<Keys> {
        let id = letter.own_id()?;
        let (sender, recipient) = route_of(letter);
        let routes = [(sender, recipient), (sender, ""), ("", "")];
        let keys = routes.map(|route| self.hasher.hash_one((route, id)));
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

    /// The message that a name in a letter means.
    ///
    /// Agents may choose the same `id`, so a message between the same two comes first. A reply
    /// looks first among the other side's messages, and a `CANCEL` among its sender's own.
    pub(crate) fn resolve(&self, name: &str, letter: &Letter) -> Option<u64> {
        if let Some(id) = letter.exact_link(name) {
            return Some(id.seq);
        }

        let (own, other) = route_of(letter);
        let routes = match letter.message().command() {
            "CANCEL" => [(own, other), (own, ""), (other, own), ("", "")],
            _ => [(other, own), (other, ""), (own, other), ("", "")],
        };
        routes.into_iter().find_map(|route| self.find(route, name))
    }

    /// The `STREAM` that a `CHUNK` or an `END` is part of.
    pub(super) fn stream_of(&self, letter: &Letter) -> Option<u64> {
        if !matches!(letter.message().command(), "CHUNK" | "END") {
            return None;
        }
        self.find(route_of(letter), field_text(letter.message(), "sid")?)
    }
}
