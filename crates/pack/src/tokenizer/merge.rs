//! Byte-pair merging: the two neighbours that make the token of the lowest rank join, until none do.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::vocabulary::Vocabulary;

/// Up to this length, looking through all parts for the next merge beats keeping a heap.
const SHORT_PIECE: usize = 48;

const NO_MERGE: u32 = u32::MAX;

/// Counts the tokens of pieces, and keeps its buffers between them.
pub(super) struct Merger<'v> {
    vocabulary: &'v Vocabulary,
    /// One for each byte, though only those that begin a part still mean anything.
    parts: Vec<Part>,
    /// For a long piece: the ranks and the starts of merges, some of which are outdated.
    merges: BinaryHeap<Reverse<(u32, u32)>>,
}

#[derive(Clone, Copy)]
struct Part {
    previous: u32,
    next: u32,
    /// The rank of the token that it makes with the next part.
    rank: u32,
}

impl<'v> Merger<'v> {
    pub(super) fn new(vocabulary: &'v Vocabulary) -> Self {
        Self { vocabulary, parts: Vec::new(), merges: BinaryHeap::new() }
    }

    pub(super) fn count(&mut self, piece: &[u8]) -> usize {
        let len = piece.len() as u32;
        self.parts.clear();
        self.parts.extend((0..len).map(|at| Part {
            previous: at.saturating_sub(1),
            next: at + 1,
            rank: NO_MERGE,
        }));
        for at in 0..len {
            self.rank_merge(piece, at);
        }

        let mut count = piece.len();
        while let Some(at) = self.next_merge() {
            let joined = self.parts[at as usize].next as usize;
            let next = self.parts[joined].next;
            self.parts[joined].rank = NO_MERGE;
            self.parts[at as usize].next = next;
            if let Some(after) = self.parts.get_mut(next as usize) {
                after.previous = at;
            }

            self.rank_merge(piece, at);
            if at > 0 {
                self.rank_merge(piece, self.parts[at as usize].previous);
            }
            count -= 1;
        }
        count
    }

    /// Notes which token the part at `at` would make with the next.
    #[inline]
    fn rank_merge(&mut self, piece: &[u8], at: u32) {
        let next = self.parts.get(self.parts[at as usize].next as usize);
        let rank =
            next.and_then(|next| self.vocabulary.rank(&piece[at as usize..next.next as usize]));
        self.parts[at as usize].rank = rank.unwrap_or(NO_MERGE);
        if let Some(rank) = rank
            && piece.len() > SHORT_PIECE
        {
            self.merges.push(Reverse((rank, at)));
        }
    }

    /// The first of the merges with the lowest rank.
    #[inline]
    fn next_merge(&mut self) -> Option<u32> {
        if self.parts.len() <= SHORT_PIECE {
            let (rank, at) = self.parts.iter().map(|part| part.rank).zip(0..).min()?;
            return if rank == NO_MERGE { None } else { Some(at) };
        }

        loop {
            let Reverse((rank, at)) = self.merges.pop()?;
            if self.parts[at as usize].rank == rank {
                return Some(at);
            }
        }
    }
}
