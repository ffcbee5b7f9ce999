//! The beginnings that strings share, cut where a reader would cut them.

use foldhash::HashMap;

use super::traits::may_be_named;
use crate::estimate::{Cost, estimate};
use crate::tree::{Id, Kind, Tree};

/// A string is cut this often at most; the last cut is its end.
pub(super) const MOST_CUTS: usize = 12;

/// A beginning that is written more than once.
#[derive(Default)]
pub(super) struct Branch {
    pub(super) parent: usize,
    pub(super) depth: usize,
    /// It is the first `len` bytes of this string.
    pub(super) string: Id,
    pub(super) len: usize,
    pub(super) cost: Cost,
    /// How often it is written as the longest shared beginning of a string.
    pub(super) own_uses: u32,
}

pub(super) struct Trie {
    /// Parents come before children, and the first is the empty root.
    pub(super) branches: Vec<Branch>,
    /// Each string that shares a beginning, and the longest that it shares.
    pub(super) strings: Vec<(Id, u32)>,
}

/// Strings that go on alike from one branch.
struct Step {
    uses: u32,
    /// Where it ends, and its branch once it has one.
    len: u32,
    branch: Option<u32>,
}

impl Trie {
    /// Grows a level at a time, so that no string is followed past what it shares.
    pub(super) fn new(tree: &Tree, uses: &[u32]) -> Self {
        let is_candidate = |&id: &Id| {
            uses[id as usize] > 0
                && tree.kind(id) == Kind::String
                && may_be_named(tree, id, tree.cost(id))
        };
        let mut growing: Vec<(Id, u32)> =
            tree.ids().filter(is_candidate).map(|id| (id, 0)).collect();
        let mut trie = Self { branches: vec![Branch::default()], strings: Vec::new() };
        for depth in 1..=MOST_CUTS {
            let (mut steps, taken) = trie.next_steps(tree, uses, &growing, depth == MOST_CUTS);
            let mut taken = taken.into_iter();
            growing.retain_mut(|(string, branch)| {
                let step = taken.next().flatten().map(|step| &mut steps[step as usize]);
                let Some(step) = step.filter(|step| step.uses > 1) else {
                    trie.strings.extend((*branch > 0).then_some((*string, *branch)));
                    return false;
                };
                *branch = *step
                    .branch
                    .get_or_insert_with(|| trie.add_branch(tree, *branch, *string, step.len));
                true
            });
        }
        trie.strings.append(&mut growing);
        for &(string, branch) in &trie.strings {
            let own_uses = &mut trie.branches[branch as usize].own_uses;
            *own_uses = own_uses.saturating_add(uses[string as usize]);
        }
        trie
    }

    /// The distinct steps that strings take next, and which one each takes.
    fn next_steps(
        &self,
        tree: &Tree,
        uses: &[u32],
        growing: &[(Id, u32)],
        is_last: bool,
    ) -> (Vec<Step>, Vec<Option<u32>>) {
        let mut steps: Vec<Step> = Vec::new();
        let mut index: HashMap<(u32, &str), u32> = HashMap::default();
        index.reserve(growing.len().min(256));
        let step_of = |&(string, branch): &(Id, u32)| {
            let (text, from, uses) =
                (tree.text(string), self.branches[branch as usize].len, uses[string as usize]);
            let end = if is_last { text.len() } else { next_cut(text.as_bytes(), from) };
            let is_lone_word = from == 0 && end == text.len() && uses == 1;
            if end == from || is_lone_word {
                return None;
            }
            let number = *index.entry((branch, &text[from..end])).or_insert_with(|| {
                steps.push(Step { uses: 0, len: end as u32, branch: None });
                steps.len() as u32 - 1
            });
            steps[number as usize].uses = steps[number as usize].uses.saturating_add(uses);
            Some(number)
        };
        let taken = growing.iter().map(step_of).collect();
        (steps, taken)
    }

    fn add_branch(&mut self, tree: &Tree, parent: u32, string: Id, len: u32) -> u32 {
        let (parent, len) = (parent as usize, len as usize);
        let Branch { depth, len: from, cost, .. } = self.branches[parent];
        let cost =
            cost + estimate(&tree.text(string)[from..len]) - if from > 0 { 0.5 } else { 0.0 };
        self.branches.push(Branch { parent, depth: depth + 1, string, len, cost, own_uses: 0 });
        self.branches.len() as u32 - 1
    }
}

/// The next place to cut: before a separator of a path, or in prose, after a sentence.
fn next_cut(bytes: &[u8], from: usize) -> usize {
    let mut is_prose = from > 0 && bytes[from - 1] == b' ';
    for at in from + 1..bytes.len() {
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
