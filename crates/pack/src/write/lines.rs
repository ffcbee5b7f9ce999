//! Knows ahead of writing which values will take several lines.

use crate::plan::{Form, Plan};
use crate::tree::Id;

/// For each container, whether it takes several lines within a row. It may err towards yes.
pub(super) struct Multiline(Vec<bool>);

impl Multiline {
    pub(super) fn find(plan: &Plan) -> Self {
        let mut found = Self(Vec::with_capacity(plan.forms.len()));
        // Children come before their parents, so each item is known when its holder is reached.
        for id in plan.tree.containers() {
            let spans_lines = matches!(plan.forms[id as usize], Form::Table(_) | Form::LongList)
                || plan.tree.children(id).iter().any(|&item| found.holds(item));
            found.0.push(spans_lines && !plan.is_named(id));
        }
        found
    }

    /// False for a scalar, whose id lies past all containers.
    pub(super) fn holds(&self, id: Id) -> bool {
        self.0.get(id as usize) == Some(&true)
    }
}
