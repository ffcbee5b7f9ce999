//! Counts how often each value will be written, and names the lists and objects that repeat.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::classify::may_be_named;
use super::naming::Namer;
use super::template::{Fill, Piece, Template};
use super::{Form, MIN_SAVING, Plan, saving_by_name};
use crate::estimate::Cost;
use crate::tree::{Counts, Id, Kind, Tree, is_container};

/// Each string that is written where a name could stand, and how often.
pub(super) type StringUses = Vec<(Id, u32)>;

/// Returns the names, and the uses of strings that follow from them.
pub(super) fn name_repeats(
    plan: &Plan,
    costs: &[f32],
    namer: &mut Namer,
) -> (HashMap<Id, String>, StringUses) {
    let tree = &plan.tree;
    let mut wanted = Vec::new();
    let string_uses = Uses::count(plan, |id, uses| {
        let Some(saving) = naming_saving(tree, costs, id, uses) else { return false };
        wanted.push(Repeat { id, uses, saving });
        true
    });

    // The values that are used most get the first pick of words.
    wanted.sort_by_key(|repeat| (Reverse(repeat.uses), repeat.id));
    let mut names = HashMap::default();
    for repeat in &wanted {
        if let Some(name) = namer.name_container(tree, repeat.id, repeat.saving) {
            names.insert(repeat.id, name);
        }
    }
    if names.len() == wanted.len() {
        return (names, string_uses);
    }

    // Some found no word, so what they hold is written more often than was counted.
    wanted.sort_by_key(|repeat| repeat.id);
    let recounted = Uses::count(plan, |id, uses| {
        let was_tried = wanted.binary_search_by_key(&id, |repeat| repeat.id).is_ok();
        if !was_tried
            && let Some(saving) = naming_saving(tree, costs, id, uses)
            && let Some(name) = namer.name_container(tree, id, saving)
        {
            names.insert(id, name);
        }
        names.contains_key(&id)
    });
    (names, recounted)
}

/// A list or object that is worth a name.
struct Repeat {
    id: Id,
    uses: u32,
    saving: Cost,
}

/// What a name for a container saves, if that is enough and it may have one.
fn naming_saving(tree: &Tree, costs: &[f32], id: Id, uses: u32) -> Option<Cost> {
    let cost = Cost::from(costs[id as usize]);
    let saving = saving_by_name(cost, uses);
    if saving >= MIN_SAVING && may_be_named(tree, id, cost) { Some(saving) } else { None }
}

struct Uses<'t> {
    tree: &'t Tree<'t>,
    counts: Counts,
    /// The strings with a count that are long enough to name.
    strings: Vec<Id>,
}

impl<'t> Uses<'t> {
    /// Asks of each list and object, with its count, whether it is named and so written once.
    fn count(plan: &'t Plan, mut is_named: impl FnMut(Id, u32) -> bool) -> StringUses {
        let mut uses = Self { tree: &plan.tree, counts: Counts::default(), strings: Vec::new() };
        uses.counts.cover(&plan.tree);
        uses.add(plan.tree.root, 1);
        for template in &plan.templates.all {
            uses.add_definition(template);
        }

        // Parents come first, so a node's count is complete when it is reached.
        for id in plan.tree.containers().rev() {
            let count = *uses.counts.of(id);
            if count > 0 && !plan.tree.children(id).is_empty() && !plan.names.contains_key(&id) {
                let writings = if count > 1 && is_named(id, count) { 1 } else { count };
                uses.add_contents(plan, id, writings);
            }
        }

        uses.strings.sort_unstable();
        uses.strings.iter().map(|&string| (string, *uses.counts.of(string))).collect()
    }

    fn add(&mut self, id: Id, count: u32) {
        if !is_container(id) && !self.tree.is(id, Kind::String) {
            return;
        }

        let uses = self.counts.of(id);
        if *uses == 0 && !is_container(id) && may_be_named(self.tree, id, self.tree.cost(id)) {
            self.strings.push(id);
        }
        *uses = uses.saturating_add(count);
    }

    fn add_definition(&mut self, template: &Template) {
        for fill in template.fills() {
            match fill {
                Fill::Value(id) => self.add(*id, 1),
                Fill::Pattern(pieces) => {
                    if let Some(&Piece::Text(head)) = pieces.first() {
                        self.add(head, 1);
                    }
                }
            }
        }
    }

    fn add_contents(&mut self, plan: &Plan, id: Id, count: u32) {
        let templates = &plan.templates;
        let items = plan.tree.children(id);
        match (plan.forms[id as usize], templates.row_of(id)) {
            (Form::Call, Some((template, row))) => {
                self.add_row(&templates.all[template], row, count);
            }
            (Form::Table(template), _) => {
                for (row, &item) in templates.table_rows(template as usize, items).zip(items) {
                    match row {
                        Some(row) => self.add_row(&templates.all[template as usize], row, count),
                        None => self.add(item, count),
                    }
                }
            }
            _ => {
                for &item in items {
                    self.add(item, count);
                }
            }
        }
    }

    fn add_row(&mut self, template: &Template, row: usize, count: u32) {
        for (_, arg) in template.arguments(row).filter(|(param, _)| !param.is_identity) {
            self.add(arg, count);
        }

        let Some(outermost) = template.heading_before(row) else { return };
        for param in &template.params {
            if param.heading_level().is_some_and(|level| level >= outermost) {
                self.add(param.args[row], count);
            }
        }
    }
}
