//! The beginnings that strings share, cut where a reader would cut them.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use super::sharing::StringUses;
use crate::estimate::{Cost, estimate};
use crate::index::Index;
use crate::scan::len_until;
use crate::tree::{Id, Tree};

/// A string is cut this often at most; the last cut is its end.
pub(super) const MAX_CUTS: usize = 12;

/// A beginning that is written more than once.
#[derive(Default)]
pub(super) struct Branch {
    pub(super) parent: usize,
    pub(super) depth: usize,
    /// It is the first `len` bytes of this string, which has no more if any string hasn't.
    pub(super) string: Id,
    pub(super) len: usize,
    pub(super) cost: Cost,
    /// How often a string that begins so is written.
    pub(super) uses: u32,
    /// How often it is written as the longest shared beginning of a string.
    pub(super) own_uses: u32,
}

pub(super) struct Trie {
    /// Parents come before children, and the first is the empty root.
    pub(super) branches: Vec<Branch>,
    /// Each string that shares a beginning, and the longest that it shares.
    pub(super) strings: Vec<(Id, u32)>,
}

/// A string, how often it is written, and the branch that it has reached.
struct Walker {
    string: Id,
    uses: u32,
    branch: u32,
}

/// The next piece that some strings share, from one branch.
struct Edge {
    from: u32,
    /// It ends after `len` bytes of this string.
    string: Id,
    len: u32,
    uses: u32,
    /// The branch that it leads to, once there is one.
    branch: Option<u32>,
}

impl Trie {
    /// Grows a level at a time, so that no string is followed past what it shares.
    pub(super) fn new(tree: &Tree, uses: StringUses) -> Self {
        let mut walkers: Vec<_> =
            uses.into_iter().map(|(string, uses)| Walker { string, uses, branch: 0 }).collect();
        let mut trie = Self { branches: vec![Branch::default()], strings: Vec::new() };

        for depth in 1..=MAX_CUTS {
            let (mut edges, taken) = trie.next_edges(tree, &walkers, depth == MAX_CUTS);
            let mut taken = taken.into_iter();
            walkers.retain_mut(|walker| {
                let edge = taken.next().flatten().map(|edge| &mut edges[edge as usize]);
                // A piece that is written only once is shared with nothing, so its string stops here.
                let Some(edge) = edge.filter(|edge| edge.uses > 1) else {
                    trie.settle(tree, walker);
                    return false;
                };

                walker.branch = edge.branch.unwrap_or_else(|| trie.add_branch(tree, edge));
                edge.branch = Some(walker.branch);
                true
            });
        }

        for walker in &walkers {
            trie.settle(tree, walker);
        }
        trie
    }

    /// Notes that a string shares nothing past its branch.
    fn settle(&mut self, tree: &Tree, walker: &Walker) {
        if walker.branch > 0 {
            let branch = &mut self.branches[walker.branch as usize];
            branch.own_uses = branch.own_uses.saturating_add(walker.uses);
            if tree.text(walker.string).len() == branch.len {
                branch.string = walker.string;
            }
            self.strings.push((walker.string, walker.branch));
        }
    }

    /// The distinct edges that strings take next, and which one each takes.
    fn next_edges(
        &self,
        tree: &Tree,
        walkers: &[Walker],
        is_last: bool,
    ) -> (Vec<Edge>, Vec<Option<u32>>) {
        let mut edges: Vec<Edge> = Vec::new();
        let mut taken = Vec::with_capacity(walkers.len());
        let hasher = RandomState::default();
        let mut index = Index::with_capacity(walkers.len().min(1024));
        let mut previous = None;

        for &Walker { string, uses, branch } in walkers {
            let text = tree.text(string).as_bytes();
            let from = self.branches[branch as usize].len;
            let end = if is_last { text.len() } else { next_cut(text, from) };
            let is_lone_word = from == 0 && end == text.len() && uses == 1;
            if end == from || is_lone_word {
                taken.push(None);
                continue;
            }

            let piece = &text[from..end];
            let is_same = |number: u32| {
                let edge = &edges[number as usize];
                edge.from == branch
                    && tree.text(edge.string).as_bytes()[from..edge.len as usize] == *piece
            };
            let number = match previous {
                // Neighbours mostly go the same way, which spares the look-up.
                Some(number) if is_same(number) => number,
                _ => {
                    let hash = hasher.hash_one((branch, piece)) as u32;
                    index.find(hash, is_same).unwrap_or_else(|| {
                        let number = edges.len() as u32;
                        index.insert(hash, number);
                        edges.push(Edge {
                            from: branch,
                            string,
                            len: end as u32,
                            uses: 0,
                            branch: None,
                        });
                        number
                    })
                }
            };

            let edge = &mut edges[number as usize];
            edge.uses = edge.uses.saturating_add(uses);
            previous = Some(number);
            taken.push(Some(number));
        }
        (edges, taken)
    }

    fn add_branch(&mut self, tree: &Tree, edge: &Edge) -> u32 {
        let Edge { string, uses, .. } = *edge;
        let parent = edge.from as usize;
        let len = edge.len as usize;
        let Branch { depth, len: from, cost: parent_cost, .. } = self.branches[parent];

        // Each estimate includes half a token for the text's start, which only the first piece has.
        let overlap = if from > 0 { 0.5 } else { 0.0 };
        let cost = parent_cost + estimate(&tree.text(string)[from..len]) - overlap;
        self.branches.push(Branch {
            parent,
            depth: depth + 1,
            string,
            len,
            cost,
            uses,
            own_uses: 0,
        });
        self.branches.len() as u32 - 1
    }
}

/// The next place to cut: before a separator of a path, or in prose, after a sentence.
pub(super) fn next_cut(bytes: &[u8], from: usize) -> usize {
    let mut is_prose = from > 0 && bytes[from - 1] == b' ';
    let mut at = from;
    while at < bytes.len() {
        at += 1 + len_until(&bytes[at + 1..], |byte| {
            (byte <= b'#') | (byte == b'/') | (byte == b':') | (byte == b'?') | (byte == b'\\')
        });
        if at == bytes.len() {
            break;
        }
        match bytes[at] {
            b' ' if matches!(bytes[at - 1], b'.' | b':') => return at + 1,
            b' ' | b'\\' => is_prose = true,
            b'/' | b':' | b'?' | b'#' if !is_prose && !is_within_mark(&bytes[at - 1..]) => {
                return at;
            }
            _ => {}
        }
    }
    bytes.len()
}

/// Whether the second of these bytes belongs to `://`, `::`, `//` or a colon in prose.
fn is_within_mark(bytes: &[u8]) -> bool {
    matches!(bytes, [b'/' | b':', ..] | [_, b':', b'/' | b' ', ..])
}
