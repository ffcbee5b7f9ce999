//! Chooses how each list and object is written, from the leaves up.

use foldhash::HashMap;

use super::columns::cell_cost;
use super::shared_cost;
use super::template::{Pass, Templates};
use crate::estimate::{Cost, estimate};
use crate::tree::{Id, Kind, Tree};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// Written out, with its own keys.
    Literal,
    /// A list of records written out. Each has its own line, except within a row.
    ShortList,
    /// The same, but too long for a line, and so with a line for each record even within a row.
    LongList,
    /// A call of the named template that it fits.
    Call,
    /// A table whose rows fill this template.
    Table(u32),
}

/// What the name and the brackets of a call cost.
pub(super) const CALL_COST: Cost = 2.0;

/// What `[3 rows of Name` and the closing line cost.
const TABLE_COST: Cost = 8.0;

/// Records that cost no more than this together stay on the line of their row.
const MAX_LINE_COST: Cost = 120.0;

/// Returns each container's form, and what it costs in that form.
pub(super) fn choose(
    tree: &Tree,
    templates: &Templates,
    names: &HashMap<Id, String>,
) -> (Vec<Form>, Vec<f32>) {
    let mut chooser = Chooser {
        tree,
        templates,
        costs: tree.containers().map(|id| tree.cost(id) as f32).collect(),
    };
    let mut forms = vec![Form::Literal; tree.containers().len()];
    for id in tree.containers() {
        if tree.children(id).is_empty() || names.contains_key(&id) {
            continue;
        }

        let (form, cost) = match templates.own_template(id) {
            Some(template) => (Form::Table(template as u32), chooser.table_cost(id, template)),
            None => chooser.cheapest(id),
        };
        forms[id as usize] = form;
        chooser.costs[id as usize] = cost as f32;
    }
    (forms, chooser.costs)
}

struct Chooser<'c, 'a> {
    tree: &'c Tree<'a>,
    templates: &'c Templates,
    costs: Vec<f32>,
}

impl Chooser<'_, '_> {
    fn cheapest(&self, id: Id) -> (Form, Cost) {
        let items = self.tree.children(id).iter().map(|&item| self.use_cost(item)).sum::<Cost>();
        let written_out = self.written_out(id, items);
        let mut best = (written_out, 1.5 + items + self.tree.keys_cost(id));

        if let Some((template, row)) = self.templates.row_of(id) {
            let cost = CALL_COST + self.row_cost(template, row);
            if cost < best.1 {
                best = (Form::Call, cost);
            }
        }
        if let Some(template) = self.common_template(id) {
            let cost = self.table_cost(id, template);
            if cost < best.1 {
                best = (Form::Table(template as u32), cost);
            }
        }
        best
    }

    fn written_out(&self, id: Id, items_cost: Cost) -> Form {
        let tree = self.tree;
        let items = tree.children(id);
        let has_records = tree.kind(id) == Kind::List
            && items.len() > 1
            && items.iter().any(|&item| tree.kind(item) == Kind::Object && tree.has_items(item));

        if !has_records {
            Form::Literal
        } else if items_cost <= MAX_LINE_COST {
            Form::ShortList
        } else {
            Form::LongList
        }
    }

    fn use_cost(&self, id: Id) -> Cost {
        match self.costs.get(id as usize) {
            Some(&cost) => shared_cost(self.tree, id, cost.into()),
            None => cell_cost(self.tree, id),
        }
    }

    fn row_cost(&self, template: usize, row: usize) -> Cost {
        let arguments =
            self.templates.all[template].arguments(row).map(|(param, arg)| match param.pass {
                Pass::Default(_) | Pass::Name => {
                    estimate(&param.name) + self.tree.colon_cost(arg) + self.use_cost(arg)
                }
                _ => self.use_cost(arg),
            });
        arguments.sum()
    }

    fn table_cost(&self, id: Id, template: usize) -> Cost {
        let items = self.tree.children(id);
        let rows =
            self.templates.table_rows(template, items).zip(items).map(|(row, &item)| match row {
                Some(row) => 0.6 + self.row_cost(template, row),
                None => 2.0 + self.use_cost(item),
            });
        TABLE_COST + rows.sum::<Cost>() + self.tree.keys_cost(id)
    }

    /// The named template that most items of a list fit, or all values of an object.
    fn common_template(&self, id: Id) -> Option<usize> {
        let items = self.tree.children(id);
        let is_list = self.tree.kind(id) == Kind::List;
        for probe in [items.len() / 2, 0, items.len() - 1] {
            let Some(template) = self.template_of(items[probe]) else { continue };
            let fitting =
                items.iter().filter(|&&item| self.template_of(item) == Some(template)).count();
            let is_enough =
                if is_list { fitting * 2 > items.len() } else { fitting == items.len() };
            if fitting > 1 && is_enough {
                return Some(template);
            }
        }
        None
    }

    fn template_of(&self, item: Id) -> Option<usize> {
        self.templates.row_of(item).map(|(template, _)| template)
    }
}
