//! Names the strings, and the beginnings of strings, that save most.
//!
//! The shared beginnings form a trie. Which of them to name is solved exactly over it, since
//! what a name saves depends only on the nearest named beginning above it.

use super::classify::{MIN_NAMED_COST, may_name_text};
use super::naming::{Beginning, Namer, Sites};
use super::sharing::StringUses;
use super::trie::{Branch, MAX_CUTS, Trie};
use super::{Known, MIN_SAVING, NAME_COST};
use crate::estimate::{Cost, estimate};
use crate::tree::{Counts, Id, Tree};

/// How many other named beginnings a name must tell its own from.
const MAX_RIVALS: usize = 64;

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

    // Each name must tell its text from the others, so those are found before any is named.
    let planned = planned_branches(&branches, &worth_naming);
    let sites = Sites::of(tree, planned.iter().map(|branch| branch.string));
    let rivals: Vec<&str> =
        planned.iter().take(MAX_RIVALS).map(|branch| branch.text(tree)).collect();

    let mut prefixes = Prefixes::default();
    // For each branch: the nearest named branch at or above it, as its depth and its prefix.
    let mut nearest: Vec<(usize, Option<usize>)> = vec![(0, None)];
    for (branch, worth_naming) in branches.iter().zip(worth_naming).skip(1) {
        let (base_depth, base) = nearest[branch.parent];
        let Branch { string, len, .. } = *branch;
        let text = branch.text(tree);
        let name = match known.name_of_string(text) {
            Some(name) => Some(name.to_owned()),
            None if worth_naming[base_depth] => {
                let beginning = Beginning {
                    string,
                    text,
                    named_len: base.map_or(0, |base: usize| prefixes.all[base].len),
                    sole_collection: branch.sole_collection(tree, &branches),
                    uses: branch.uses,
                };
                namer.name_beginning(tree, &sites, &beginning, &rivals)
            }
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

/// The branches that get a name, if each of them finds one.
fn planned_branches<'b>(branches: &'b [Branch], worth_naming: &[ByBase<bool>]) -> Vec<&'b Branch> {
    let mut planned = Vec::new();
    let mut base_depths = vec![0];
    for (branch, worth_naming) in branches.iter().zip(worth_naming).skip(1) {
        let base_depth = base_depths[branch.parent];
        if worth_naming[base_depth] {
            planned.push(branch);
            base_depths.push(branch.depth);
        } else {
            base_depths.push(base_depth);
        }
    }
    planned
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
        let text = branch.text(tree);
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
                if is_known { 0.0 } else { branch.cost - base_gain + NAME_COST + 2.0 + MIN_SAVING };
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
        self.cost >= MIN_NAMED_COST - 1.0 && may_name_text(self.text(tree), self.cost + 2.0)
    }

    fn text<'t>(&self, tree: &'t Tree) -> &'t str {
        &tree.text(self.string)[..self.len]
    }

    /// The plural segment of a path under which all strings lead to this branch: `users` of `/users/ada`.
    fn sole_collection<'t>(&self, tree: &'t Tree, branches: &[Branch]) -> Option<&'t str> {
        let mut above = &branches[self.parent];
        // An owner may stand between the collection and its member, as in `/repos/acme/shop`.
        while above.depth > 1 && above.uses == self.uses && above.depth + 2 >= self.depth {
            let parent = &branches[above.parent];
            if let Some(segment) = above.text(tree)[parent.len..].strip_prefix('/')
                && (4..=15).contains(&segment.len())
                && segment.ends_with('s')
                && segment.bytes().all(|byte| byte.is_ascii_lowercase())
            {
                return Some(segment);
            }
            above = parent;
        }
        None
    }
}
