//! Knows ahead of writing which values will take several lines.

use crate::plan::{Form, Plan};
use crate::tree::{Id, Kind, Tree};

/// With fewer line breaks than this, a block saves little and only breaks up its row.
pub(super) const FEWEST_BLOCK_BREAKS: usize = 4;

/// For each node, whether it takes several lines where it is used. It may err towards yes.
pub(super) fn find_multiline(plan: &Plan) -> Vec<bool> {
    let tree = &plan.tree;
    let mut multiline = vec![false; tree.len()];
    for id in tree.ids() {
        let items = tree.children(id);
        let spans_lines = match (plan.forms[id as usize], tree.kind(id)) {
            (Form::Table(_), _) => true,
            (_, Kind::String) => may_be_block(tree.text(id)),
            (_, Kind::List) if items.len() > 1 && has_records(tree, id) => true,
            _ => items.iter().any(|&item| multiline[item as usize]),
        };
        multiline[id as usize] = spans_lines && !plan.is_named(id);
    }
    multiline
}

pub(super) fn has_records(tree: &Tree, list: Id) -> bool {
    tree.children(list).iter().any(|&item| tree.kind(item) == Kind::Object && tree.has_items(item))
}

pub(super) fn may_be_block(escaped: &str) -> bool {
    let bytes = escaped.as_bytes();
    let mut breaks =
        memchr::memchr_iter(b'\\', bytes).filter(|&at| bytes.get(at + 1) == Some(&b'n'));
    breaks.nth(FEWEST_BLOCK_BREAKS - 1).is_some()
}
