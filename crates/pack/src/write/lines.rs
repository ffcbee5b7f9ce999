//! Knows ahead of writing which values will take several lines.

use crate::plan::{Form, Plan};
use crate::tree::{Id, Kind, Tree};

/// With fewer line breaks than this, a block saves little and only breaks up its row.
pub(super) const MIN_BLOCK_BREAKS: usize = 4;

/// For each container, whether it takes several lines where it is used. It may err towards yes.
pub(super) struct Multiline(Vec<bool>);

impl Multiline {
    pub(super) fn find(plan: &Plan) -> Self {
        let tree = &plan.tree;
        let mut found = Self(Vec::new());
        // Children come before their parents, so each item is known when its holder is reached.
        for id in tree.containers() {
            let items = tree.children(id);
            let spans_lines = matches!(plan.forms[id as usize], Form::Table(_))
                || (tree.kind(id) == Kind::List && items.len() > 1 && has_records(tree, id))
                || items.iter().any(|&item| found.holds(plan, item));
            found.0.push(spans_lines && !plan.is_named(id));
        }
        found
    }

    pub(super) fn holds(&self, plan: &Plan, id: Id) -> bool {
        match self.0.get(id as usize) {
            Some(&spans_lines) => spans_lines,
            // A scalar's id lies past all containers.
            None => {
                plan.tree.is(id, Kind::String)
                    && may_be_block(plan.tree.text(id))
                    && !plan.is_named(id)
            }
        }
    }
}

pub(super) fn has_records(tree: &Tree, list: Id) -> bool {
    tree.children(list).iter().any(|&item| tree.kind(item) == Kind::Object && tree.has_items(item))
}

pub(super) fn may_be_block(escaped: &str) -> bool {
    let bytes = escaped.as_bytes();
    if bytes.len() < 8 * MIN_BLOCK_BREAKS {
        return false;
    }
    let mut breaks =
        memchr::memchr_iter(b'\\', bytes).filter(|&at| bytes.get(at + 1) == Some(&b'n'));
    breaks.nth(MIN_BLOCK_BREAKS - 1).is_some()
}
