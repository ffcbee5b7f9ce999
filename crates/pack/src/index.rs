//! Finds what was seen before by its hash.

use hashbrown::HashTable;

/// Finds a number by a hash. Part of the hash is kept, so that growing reads nothing else.
#[derive(Default)]
pub(crate) struct Index(HashTable<(u32, u32)>);

impl Index {
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        Self(HashTable::with_capacity(capacity))
    }

    /// The table reads both the top and the bottom bits of a hash, so both halves are filled.
    fn spread(hash: u32) -> u64 {
        u64::from(hash) << 32 | u64::from(hash)
    }

    pub(crate) fn find(&self, hash: u32, is_match: impl Fn(u32) -> bool) -> Option<u32> {
        self.0
            .find(Self::spread(hash), |&(kept, id)| kept == hash && is_match(id))
            .map(|entry| entry.1)
    }

    pub(crate) fn insert(&mut self, hash: u32, id: u32) {
        self.0.insert_unique(Self::spread(hash), (hash, id), |entry| Self::spread(entry.0));
    }
}

/// An index that forgets what has not come up for a generation of other values.
///
/// It stays in the processor's cache, which keeps time and memory linear on huge inputs. A value
/// that returns after so long counts as new. What is forgotten doesn't depend on the hashes.
pub(crate) struct RecentIndex {
    young: Index,
    old: Index,
}

impl RecentIndex {
    /// As many as a table of 2^15 slots holds.
    const GENERATION: usize = 28_672;

    pub(crate) fn with_capacity(capacity: usize) -> Self {
        Self { young: Index::with_capacity(capacity.min(Self::GENERATION)), old: Index::default() }
    }

    /// The match, and whether it is to be inserted again so as not to be forgotten.
    pub(crate) fn find(&self, hash: u32, is_match: impl Fn(u32) -> bool) -> Option<(u32, bool)> {
        if let Some(id) = self.young.find(hash, &is_match) {
            return Some((id, false));
        }
        self.old.find(hash, &is_match).map(|id| (id, true))
    }

    pub(crate) fn insert(&mut self, hash: u32, id: u32) {
        if self.young.0.len() == Self::GENERATION {
            std::mem::swap(&mut self.young, &mut self.old);
            self.young.0.clear();
        }
        self.young.insert(hash, id);
    }
}
