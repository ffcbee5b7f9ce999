//! Names the strings, and the beginnings of strings, that save most.
//!
//! The shared beginnings form a trie. Which of them to name is solved exactly over it, since
//! what a name saves depends only on the nearest named beginning above it.

use super::sharing::StringUses;
use super::traits::{SHORTEST_NAMED, may_name_text};
use super::trie::{Branch, MOST_CUTS, Trie};
use super::words::Namer;
use super::{LEAST_SAVING, NAME_COST};
use crate::estimate::Cost;
use crate::tree::{Counts, Id, Tree};

#[derive(Default)]
pub(crate) struct Prefixes {
    pub(crate) all: Vec<Prefix>,
    /// For each string, one more than the number of its prefix.
    of_string: Counts,
}

impl Prefixes {
    /// The longest named prefix of a string, which may be all of it.
    pub(crate) fn of(&self, string: Id) -> Option<usize> {
        (self.of_string.get(string) as usize).checked_sub(1)
    }
}

pub(crate) struct Prefix {
    pub(crate) name: String,
    /// It is the first `len` bytes of this string.
    pub(crate) string: Id,
    pub(crate) len: usize,
    /// A shorter prefix that its definition begins with.
    pub(crate) base: Option<usize>,
}

/// For a branch, by the depth of the nearest named branch above it (0 for none).
type ByBase<T> = [T; MOST_CUTS + 1];

pub(super) fn name_prefixes(tree: &Tree, uses: StringUses, namer: &mut Namer) -> Prefixes {
    let Trie { branches, strings } = Trie::new(tree, uses);
    let worth_naming = solve(tree, &branches);
    let mut prefixes = Prefixes::default();
    // For each branch: the nearest named branch at or above it, as its depth and its prefix.
    let mut nearest: Vec<(usize, Option<usize>)> = vec![(0, None)];
    for (branch, worth_naming) in branches.iter().zip(worth_naming).skip(1) {
        let (base_depth, base) = nearest[branch.parent];
        let Branch { string, len, .. } = *branch;
        let own = base.map_or(0, |base: usize| prefixes.all[base].len)..len;
        let name = worth_naming[base_depth].then(|| namer.name_text(tree, string, own)).flatten();
        nearest.push(match name {
            Some(name) => {
                prefixes.all.push(Prefix { name, string, len, base });
                (branch.depth, Some(prefixes.all.len() - 1))
            }
            None => (base_depth, base),
        });
    }
    prefixes.of_string.cover(tree);
    for (string, branch) in strings {
        *prefixes.of_string.of(string) =
            nearest[branch as usize].1.map_or(0, |prefix| prefix as u32 + 1);
    }
    prefixes
}

/// For each branch, whether to name it.
fn solve(tree: &Tree, branches: &[Branch]) -> Vec<ByBase<bool>> {
    // What the branches below each one save at best.
    let mut below = vec![ByBase::<f32>::default(); branches.len()];
    let mut worth_naming = vec![ByBase::<bool>::default(); branches.len()];
    for (number, branch) in branches.iter().enumerate().skip(1).rev() {
        let own_uses = Cost::from(branch.own_uses);
        let gain = branch.cost - NAME_COST;
        let if_named = own_uses * gain + Cost::from(below[number][branch.depth]);
        let may_be_named = branch.may_be_named(tree);
        let mut base = branch;
        while base.depth > 0 {
            base = &branches[base.parent];
            let base_gain = if base.depth == 0 { 0.0 } else { base.cost - NAME_COST };
            let unnamed = own_uses * base_gain + Cost::from(below[number][base.depth]);
            let named = if_named - (branch.cost - base_gain + 2.0 * NAME_COST) - LEAST_SAVING;
            let is_better = may_be_named && named > unnamed;
            worth_naming[number][base.depth] = is_better;
            below[branch.parent][base.depth] += if is_better { named } else { unnamed } as f32;
        }
    }
    worth_naming
}

impl Branch {
    fn may_be_named(&self, tree: &Tree) -> bool {
        let text = &tree.text(self.string)[..self.len];
        self.cost >= SHORTEST_NAMED - 1.0 && may_name_text(text, self.cost + 2.0)
    }
}
