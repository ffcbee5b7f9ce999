//! Counts how often each value will be written, and names the lists and objects that repeat.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::classify::may_be_named;
use super::naming::{Namer, Sites};
use super::template::{Fill, Piece, Template};
use super::{Form, MIN_SAVING, NAME_COST, Plan, saving_by_name};
use crate::estimate::Cost;
use crate::tree::{Counts, Id, Kind, Tree, is_container};

const MAX_ROUNDS: usize = 2;

/// Each string that is written where a name could stand, and how often.
pub(super) type StringUses = Vec<(Id, u32)>;

/// Returns the names, and the uses of strings that follow from them.
pub(super) fn name_repeats(
    plan: &Plan,
    costs: &[f32],
    namer: &mut Namer,
) -> (HashMap<Id, String>, StringUses) {
    let tree = &plan.tree;
    let mut names = HashMap::default();
    let mut nameless = HashSet::default();

    // Where a value finds no name, what it holds is written more often, and may then be worth one.
    for _ in 0..MAX_ROUNDS {
        let mut wanted = Vec::new();
        let string_uses = Uses::count(plan, |id, uses| {
            if names.contains_key(&id) {
                return true;
            }
            let is_wanted = is_worth_a_name(tree, costs, id, uses) && !nameless.contains(&id);
            if is_wanted {
                wanted.push((id, uses));
            }
            is_wanted
        });

        // The values that are used most get the first pick of words.
        wanted.sort_by_key(|&(id, uses)| (Reverse(uses), id));
        let sites = Sites::of(tree, wanted.iter().map(|&(id, _)| id));
        let failures = nameless.len();
        for (id, uses) in wanted {
            match namer.name_container(tree, &sites, id, costs[id as usize].into(), uses) {
                Some(name) => drop(names.insert(id, name)),
                None => drop(nameless.insert(id)),
            }
        }
        if nameless.len() == failures {
            return (names, string_uses);
        }
    }

    let string_uses = Uses::count(plan, |id, _| names.contains_key(&id));
    (names, string_uses)
}

fn is_worth_a_name(tree: &Tree, costs: &[f32], id: Id, uses: u32) -> bool {
    let cost = Cost::from(costs[id as usize]);
    saving_by_name(cost, uses, NAME_COST) >= MIN_SAVING && may_be_named(tree, id, cost)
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
            uses.add_definition(plan, template);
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

    fn add_definition(&mut self, plan: &Plan, template: &Template) {
        for fill in template.fills() {
            match fill {
                Fill::Value(id) => {
                    self.add(*id, 1);
                    self.add_tables_within(plan, *id);
                }
                Fill::Pattern(pieces) => {
                    if let Some(&Piece::Text(head)) = pieces.first() {
                        self.add(head, 1);
                    }
                }
            }
        }
    }

    /// A header has no room for a table's lines, so each counts as repeated, and gets a name.
    fn add_tables_within(&mut self, plan: &Plan, id: Id) {
        if matches!(plan.forms.get(id as usize), Some(Form::Table(_))) {
            self.add(id, 2);
        } else {
            for &item in plan.tree.children(id) {
                self.add_tables_within(plan, item);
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
