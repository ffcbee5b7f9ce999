//! Names the strings, and the beginnings of strings, that save most.
//!
//! The shared beginnings form a trie. Which of them to name is solved exactly over it, since
//! what a name saves depends only on the nearest named beginning above it.

use super::classify::{MIN_NAMED_COST, may_name_text};
use super::naming::Namer;
use super::sharing::StringUses;
use super::trie::{Branch, MAX_CUTS, Trie};
use super::{Known, MIN_SAVING, NAME_COST};
use crate::estimate::{Cost, estimate};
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

    /// A name from an earlier text is free, so it wins wherever it covers more of a string.
    fn prefer_known(&mut self, string: Id, name: &str, len: usize) {
        if self.of(string).is_none_or(|own| self.all[own].len < len) {
            self.all.push(Prefix { name: name.into(), string, len, base: None });
            *self.of_string.of(string) = self.all.len() as u32;
        }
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
type ByBase<T> = [T; MAX_CUTS + 1];

/// Names the prefixes that pay for it, and finds each string's longest named one.
pub(super) fn name_prefixes(
    tree: &Tree,
    uses: StringUses,
    known: &Known,
    namer: &mut Namer,
) -> Prefixes {
    let known_prefixes: Vec<_> = uses
        .iter()
        .filter_map(|&(string, _)| Some((string, known.longest_prefix(tree.text(string))?)))
        .collect();
    let Trie { branches, strings } = Trie::new(tree, uses);
    let worth_naming = solve(tree, &branches, known);

    let mut prefixes = Prefixes::default();
    // For each branch: the nearest named branch at or above it, as its depth and its prefix.
    let mut nearest: Vec<(usize, Option<usize>)> = vec![(0, None)];
    for (branch, worth_naming) in branches.iter().zip(worth_naming).skip(1) {
        let (base_depth, base) = nearest[branch.parent];
        let Branch { string, len, .. } = *branch;
        let own = base.map_or(0, |base: usize| prefixes.all[base].len)..len;
        let name = match known.name_of_string(&tree.text(string)[..len]) {
            Some(name) => Some(name.to_owned()),
            None if worth_naming[base_depth] => namer.name_text(tree, string, own),
            None => None,
        };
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

    for (string, (name, len)) in known_prefixes {
        prefixes.prefer_known(string, name, len);
    }
    prefixes
}

/// For each branch, whether to name it.
fn solve(tree: &Tree, branches: &[Branch], known: &Known) -> Vec<ByBase<bool>> {
    // What the branches below each one save at best.
    let mut below = vec![ByBase::<f32>::default(); branches.len()];
    let mut worth_naming = vec![ByBase::<bool>::default(); branches.len()];

    // Children come after their parents, so in reverse each branch has its `below` complete.
    for (number, branch) in branches.iter().enumerate().skip(1).rev() {
        let own_uses = Cost::from(branch.own_uses);
        let gain = branch.cost - NAME_COST;
        let if_named = own_uses * gain + Cost::from(below[number][branch.depth]);
        let may_be_named = branch.may_be_named(tree);
        let text = &tree.text(branch.string)[..branch.len];
        let is_known = known.name_of_string(text).is_some();
        // A known beginning that isn't shared here makes a longer one worth less.
        let known_gain =
            known.longest_prefix(text).map_or(0.0, |(_, len)| estimate(&text[..len]) - NAME_COST);

        // Any branch above may turn out to be the nearest named one, so each is tried.
        let mut base = branch;
        while base.depth > 0 {
            base = &branches[base.parent];
            let base_gain =
                if base.depth == 0 { 0.0 } else { base.cost - NAME_COST }.max(known_gain);
            let unnamed = own_uses * base_gain + Cost::from(below[number][base.depth]);
            let definition =
                if is_known { 0.0 } else { branch.cost - base_gain + 2.0 * NAME_COST + MIN_SAVING };
            let named = if_named - definition;

            let is_better = is_known || (may_be_named && named > unnamed);
            worth_naming[number][base.depth] = is_better;
            let saving = if is_better { named } else { unnamed };
            below[branch.parent][base.depth] += saving as f32;
        }
    }
    worth_naming
}

impl Branch {
    fn may_be_named(&self, tree: &Tree) -> bool {
        let text = &tree.text(self.string)[..self.len];
        self.cost >= MIN_NAMED_COST - 1.0 && may_name_text(text, self.cost + 2.0)
    }
}
