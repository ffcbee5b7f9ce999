//! Makes a template of each family that pays for one.

use std::cmp::Reverse;

use super::column_set::ColumnSet;
use super::columns::{Column, ColumnCutter, Role, ValueCounter};
use super::defaults::{keep_a_position, limit_blanks, limit_positions, name_lists_of_records};
use super::families::{Families, is_map};
use super::forms::CALL_COST;
use super::identity::find_lead;
use super::matching::Fits;
use super::naming::Namer;
use super::roles::RoleChooser;
use super::rows::{LiveCounts, Rows};
use super::template::{Home, MAX_POSITIONS, Templates};
use super::{Reach, Setting, headings};
use crate::estimate::Cost;
use crate::packer::Level;
use crate::tree::{ABSENT, Id, Kind, Tree};

/// What a named template must save, and each of its calls, to be worth hiding its keys.
const MIN_TEMPLATE_SAVING: Cost = 6.0;
const MIN_SAVING_PER_CALL: Cost = 1.0;

/// The estimate for a long word.
const ONE_WORD: Cost = 1.6;

/// From this cost on, a table's template is worth a name for later texts to call it by.
const MIN_LASTING_DEFINITION_COST: Cost = 12.0;

pub(super) fn draft_templates(tree: &mut Tree, setting: Setting, namer: &mut Namer) -> Templates {
    let families = Families::new(tree);
    let fits = Fits::find(tree, setting.known);
    let mut drafter = Drafter {
        tree,
        families: &families,
        fits,
        reach: setting.reach,
        counter: ValueCounter::default(),
        templates: Templates::default(),
        namer,
    };

    match setting.level {
        Level::Plain => drafter.draft_plain_tables(),
        Level::Full => drafter.draft_families(),
    }
    drafter.fits.add_templates(drafter.tree, &mut drafter.templates);
    drafter.templates
}

struct Drafter<'d, 'a> {
    tree: &'d mut Tree<'a>,
    families: &'d Families,
    fits: Fits<'d>,
    reach: Reach,
    counter: ValueCounter,
    templates: Templates,
    namer: &'d mut Namer,
}

impl Drafter<'_, '_> {
    fn draft_plain_tables(&mut self) {
        for holder in self.tree.containers() {
            let Some(rows) = Rows::plain(self.tree, self.families, holder) else { continue };
            let column_set = self.cut(&rows, None, &[]);
            if self.saving(&column_set, &rows) > 0.0 {
                let template =
                    column_set.into_template(self.tree, Home::Table(holder), rows.objects);
                self.templates.add(template);
            }
        }
    }

    fn draft_families(&mut self) {
        let mut live_counts = LiveCounts::new(self.tree);

        // Outer families first: what they fold in or hold constant needs no template.
        let mut order: Vec<usize> = (0..self.families.all.len()).collect();
        order.sort_by_key(|&family| Reverse(self.families.all[family].members.last()));

        for family in order {
            let calls_per_member = if self.reach == Reach::Text { 1.0 } else { 2.0 };
            for members in
                live_counts.groups(self.tree, &self.families.all[family], calls_per_member)
            {
                let has_template =
                    match live_counts.rows(self.tree, self.families, family, &members) {
                        Some(rows) => self.draft_family(rows, &mut live_counts),
                        None => false,
                    };
                if !has_template {
                    self.fits.retire(&members, &mut live_counts);
                }
            }
        }
    }

    /// Adds a template for some rows if it beats writing them out and calling known ones, and says whether it did.
    fn draft_family(&mut self, mut rows: Rows, live_counts: &mut LiveCounts) -> bool {
        if self.reach.is_for_calls() {
            rows.holder = None;
            rows.are_tabular = false;
        }
        if !self.might_pay(&rows) {
            return false;
        }

        let mut column_set = self.best_column_set(&rows);
        let saving = self.saving(&column_set, &rows);
        if saving <= 0.0 {
            return false;
        }
        let Some(home) = self.home(&rows, &column_set, saving) else { return false };

        live_counts.retire(&column_set);
        column_set.move_text_last_if_cheaper(self.tree);
        if matches!(self.reach, Reach::Codebook | Reach::Results) {
            column_set.loosen(self.tree);
        }
        let mut template = column_set.into_template(self.tree, home, rows.objects);
        if self.reach == Reach::Text || matches!(template.home, Home::Table(_)) {
            template.drop_unused_defaults();
        }
        self.templates.add(template);
        true
    }

    fn are_maps(&self, rows: &Rows) -> bool {
        if rows.are_listed(self.tree) || rows.are_tabular {
            return false;
        }
        let maps = rows.objects.iter().filter(|&&object| self.is_uniform_map(object));
        maps.count() * 2 >= rows.objects.len()
    }

    /// Whether an object is a map whose values are all of one family.
    fn is_uniform_map(&self, object: Id) -> bool {
        if !is_map(self.tree, object) {
            return false;
        }
        let values = self.tree.children(object);
        let first_family = self.families.of(self.tree, values[0]);
        values.iter().all(|&value| self.families.of(self.tree, value) == first_family)
    }

    /// Where a template is defined. `None` if it needs a name and none is left.
    fn home(&mut self, rows: &Rows, column_set: &ColumnSet, saving: Cost) -> Option<Home> {
        let is_lasting = self.reach == Reach::Later
            && column_set.definition_cost(self.tree) >= MIN_LASTING_DEFINITION_COST
            && column_set.columns.iter().all(|column| !matches!(column.role, Role::Heading(_)));
        if let Some(holder) = rows.holder
            && !is_lasting
        {
            return Some(Home::Table(holder));
        }

        // A whole message stands under no key, so its name comes from its constants.
        let mut constants = Vec::new();
        if self.reach.is_for_messages() || self.tree.label(rows.objects[0]) != ABSENT {
            for string in column_set.constant_strings(self.tree) {
                constants.push(self.tree.text(string));
            }
        }

        if self.reach.is_for_messages() && self.tree.label(rows.objects[0]) == ABSENT {
            constants.push("message");
        }

        let keys = &self.families.all[rows.family].keys;
        // The saving allows for a name of one word. A table states the name only once.
        let mentions = if rows.are_in_table() { 2 } else { rows.objects.len() + 1 };
        let max_cost = ONE_WORD + saving / mentions as Cost;
        match self.namer.name_template(self.tree, &rows.objects, keys, &constants, max_cost) {
            Some(name) => Some(Home::Named(name)),
            None => rows.holder.map(Home::Table),
        }
    }

    /// The columns of some rows, each in its cheapest role, with few enough by position.
    fn best_column_set(&mut self, rows: &Rows) -> ColumnSet {
        let mut column_set = self.cut(rows, Some(&[]), &[]);
        let lead = find_lead(self.tree, &mut self.counter, rows, &column_set.columns);
        let lead_path = lead.as_ref().map_or(&[][..], |lead| &lead.path);
        if lead.is_some() && column_set.columns.iter().all(|column| column.path[..] != *lead_path) {
            column_set = self.cut(rows, Some(&[]), lead_path);
        }
        self.choose_roles(rows, &mut column_set, lead.as_ref());

        if !self.may_be_wide(&column_set, rows) {
            let unfolded = widest_folds(&column_set, lead_path);
            if !unfolded.is_empty() {
                column_set = self.cut(rows, Some(&unfolded), lead_path);
                self.choose_roles(rows, &mut column_set, lead.as_ref());
            }
        }

        if rows.holder.is_some_and(|holder| self.tree.kind(holder) == Kind::List) {
            headings::group(self.tree, &mut column_set.columns);
        }

        limit_blanks(self.tree, &mut column_set.columns);
        // Headings take columns out of the rows, so the width is judged again.
        let may_be_wide = self.may_be_wide(&column_set, rows);
        if !may_be_wide {
            limit_positions(self.tree, &mut column_set.columns);
        }
        name_lists_of_records(self.tree, &mut column_set.columns);
        keep_a_position(&mut column_set.columns);

        let max_positions = if may_be_wide { usize::MAX } else { MAX_POSITIONS };
        column_set.flatten_if_cheaper(self.tree, max_positions, rows.are_in_table());
        column_set
    }

    /// Only a long table whose rows each fit on a line has more values by position than a call.
    fn may_be_wide(&self, column_set: &ColumnSet, rows: &Rows) -> bool {
        rows.are_tabular
            && !column_set
                .columns
                .iter()
                .any(|column| column.is_positional() && column.holds_records)
    }

    fn cut(&mut self, rows: &Rows, kept_whole: Option<&[Id]>, lead: &[Id]) -> ColumnSet {
        let mut cutter = ColumnCutter {
            tree: self.tree,
            families: self.families,
            counter: &mut self.counter,
            kept_whole,
            lead,
            folds_tuples: self.reach.is_for_messages(),
            columns: Vec::new(),
            folded: Vec::new(),
        };

        let outline = cutter.cut(&rows.objects, rows.family, &[]);
        ColumnSet {
            outline,
            columns: cutter.columns,
            folded: cutter.folded,
            moves_text_last: false,
        }
    }

    fn choose_roles(&mut self, rows: &Rows, column_set: &mut ColumnSet, lead: Option<&Column>) {
        if let Some(lead) = lead {
            column_set.lead_with(lead);
        }
        let chooser = RoleChooser {
            tree: self.tree,
            counter: &mut self.counter,
            columns: &mut column_set.columns,
            rows,
            sources: Vec::new(),
        };
        chooser.choose_roles();
    }

    /// Whether a template could pay even if it took all of each row but the first.
    fn might_pay(&self, rows: &Rows) -> bool {
        let at_best: Cost =
            rows.objects[1..].iter().map(|&object| self.tree.cost(object) - 1.0).sum();
        at_best > self.overhead(rows) && (rows.holder.is_some() || !self.namer.is_full())
    }

    /// What a new template saves over the rows written out, or over the known templates if they do better.
    fn saving(&self, column_set: &ColumnSet, rows: &Rows) -> Cost {
        // The keys of a map are data, so they stay in sight unless most of the map goes with them.
        let share = if self.are_maps(rows) { 0.4 } else { 1.0 };
        let cost = column_set.cost(self.tree) + self.overhead(rows);
        let literal = column_set.literal_cost(self.tree);
        let with_known = self.fits.cost(rows, literal).unwrap_or(literal);
        with_known.min(share * literal) - cost
    }

    /// What opens and closes the rows, and what a template must save beyond that.
    fn overhead(&self, rows: &Rows) -> Cost {
        let (once, per_row) = match rows.holder {
            Some(_) => (2.0, 0.8),
            None if rows.are_tabular => (MIN_TEMPLATE_SAVING, 1.0),
            // Later texts will call it too, and save what this one doesn't.
            None if self.reach != Reach::Text => (0.0, CALL_COST),
            None => (MIN_TEMPLATE_SAVING, CALL_COST + MIN_SAVING_PER_CALL),
        };
        once + per_row * rows.objects.len() as Cost
    }
}

/// The keys of the folded objects to give up so that few enough values go by position.
fn widest_folds(column_set: &ColumnSet, lead: &[Id]) -> Vec<Id> {
    const MAX_UNFOLDED: usize = 16;

    let folded =
        column_set.columns.iter().filter(|column| column.is_positional() && column.path.len() > 1);
    let mut keys: Vec<Id> = folded.map(|column| column.path[0]).collect();
    keys.sort_unstable();
    let mut widths: Vec<_> = keys.chunk_by(|a, b| a == b).map(|run| (run.len(), run[0])).collect();
    widths.sort_unstable_by_key(|&fold| Reverse(fold));

    let mut positions = column_set.positions();
    let mut unfolded = Vec::new();
    for (width, key) in widths.into_iter().take(MAX_UNFOLDED) {
        if positions <= MAX_POSITIONS || width <= 2 {
            break;
        }
        if lead.first() == Some(&key) || column_set.shares_with_row(key, width) {
            continue;
        }
        // The object's columns become one.
        positions -= width - 1;
        unfolded.push(key);
    }
    unfolded
}
