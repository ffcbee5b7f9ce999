//! Names the strings, and the beginnings of strings, that save most.
//!
//! The shared beginnings form a trie. Which of them to name is solved exactly over it, since
//! what a name saves depends only on the nearest named beginning above it.

use foldhash::HashMap;

use super::traits::{SHORTEST_NAMED, may_be_named, may_name_text};
use super::words::Namer;
use super::{LEAST_SAVING, NAME_COST};
use crate::estimate::{Cost, estimate};
use crate::tree::{Id, Kind, Tree};

/// A string is cut this often at most; the last cut is its end.
const MOST_CUTS: usize = 12;

#[derive(Default)]
pub(crate) struct Prefixes {
    pub(crate) all: Vec<Prefix>,
    /// The longest named prefix of each string that has one, which may be all of it.
    pub(crate) of_string: HashMap<Id, usize>,
}

pub(crate) struct Prefix {
    pub(crate) name: String,
    /// It is the first `len` bytes of this string.
    pub(crate) string: Id,
    pub(crate) len: usize,
    /// A shorter prefix that its definition begins with.
    pub(crate) base: Option<usize>,
}

/// A beginning that is written more than once.
struct Branch {
    parent: usize,
    depth: usize,
    string: Id,
    len: usize,
    cost: Cost,
    /// How often it is written as the longest shared beginning of a string.
    own_uses: u32,
}

/// For a branch, by the depth of the nearest named branch above it (0 for none).
type ByBase<T> = [T; MOST_CUTS + 1];

pub(super) fn name_prefixes(tree: &Tree, uses: &[u32], namer: &mut Namer) -> Prefixes {
    let (branches, strings) = grow_trie(tree, uses);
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
    prefixes.of_string.extend(
        strings.into_iter().filter_map(|(string, branch)| Some((string, nearest[branch].1?))),
    );
    prefixes
}

/// Returns the branches, parents first, and each string with its longest.
fn grow_trie(tree: &Tree, uses: &[u32]) -> (Vec<Branch>, Vec<(Id, usize)>) {
    let is_candidate = |&id: &Id| {
        uses[id as usize] > 0
            && tree.kind(id) == Kind::String
            && may_be_named(tree, id, tree.cost(id))
    };
    let mut growing: Vec<(Id, usize)> = tree.ids().filter(is_candidate).map(|id| (id, 0)).collect();
    let mut branches =
        vec![Branch { parent: 0, depth: 0, string: 0, len: 0, cost: 0.0, own_uses: 0 }];
    let mut grown = Vec::new();
    for depth in 1..=MOST_CUTS {
        // For each step down from a branch: how often it is written, and its branch once it has one.
        let mut steps: Vec<(u32, Option<usize>)> = Vec::new();
        let mut index: HashMap<(usize, &str), usize> = HashMap::default();
        let step_of = |&(string, branch): &(Id, usize)| {
            let (text, from) = (tree.text(string), branches[branch].len);
            let end = if depth == MOST_CUTS { text.len() } else { next_cut(text, from) };
            if end == from
                || (end == text.len()
                    && from == 0
                    && uses[string as usize] == 1
                    && !is_cut_at_end(text))
            {
                return None;
            }
            let step = *index.entry((branch, &text[from..end])).or_insert(steps.len());
            steps.resize(steps.len().max(step + 1), (0, None));
            steps[step].0 = steps[step].0.saturating_add(uses[string as usize]);
            Some((step, end))
        };
        let taken: Vec<_> = growing.iter().map(step_of).collect();
        let mut taken = taken.into_iter();
        growing.retain_mut(|(string, branch)| {
            let Some((step, len)) = taken.next().flatten().filter(|&(step, _)| steps[step].0 > 1)
            else {
                grown.extend((*branch > 0).then_some((*string, *branch)));
                return false;
            };
            let parent = *branch;
            *branch = *steps[step].1.get_or_insert_with(|| {
                let cost = branches[parent].cost
                    + estimate(&tree.text(*string)[branches[parent].len..len]);
                branches.push(Branch { parent, depth, string: *string, len, cost, own_uses: 0 });
                branches.len() - 1
            });
            true
        });
    }
    grown.append(&mut growing);
    for &(string, branch) in &grown {
        branches[branch].own_uses = branches[branch].own_uses.saturating_add(uses[string as usize]);
    }
    (branches, grown)
}

/// Whether another string could have all of this one as its first step.
fn is_cut_at_end(text: &str) -> bool {
    text.ends_with(' ')
}

/// The next place to cut: before a separator of a path, or in prose, after a sentence.
fn next_cut(text: &str, from: usize) -> usize {
    let bytes = text.as_bytes();
    let mut is_prose = from > 0 && bytes[from - 1] == b' ';
    for at in from + 1..bytes.len() {
        match bytes[at] {
            b' ' if matches!(bytes[at - 1], b'.' | b':') => return at + 1,
            b' ' | b'\\' => is_prose = true,
            b'/' | b':' | b'?' | b'#' if !is_prose && !matches!(bytes[at - 1], b'/' | b':') => {
                if !matches!(&bytes[at..], [b':', b'/' | b' ', ..]) {
                    return at;
                }
            }
            _ => {}
        }
    }
    bytes.len()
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
