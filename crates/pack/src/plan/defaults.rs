//! Decides which columns go by position, and which get a default that rows override by name.

use super::classify::{holds_records, is_blank};
use super::columns::{Column, Role};
use super::template::{Fill, MAX_BLANKS, MAX_POSITIONS};
use crate::estimate::Cost;
use crate::tree::{ABSENT, Id, Tree};

/// What a default must save to be worth a reader's keeping it in mind.
const MIN_DEFAULT_SAVING: Cost = 3.0;

/// What share of its column's cost a default must save if most rows override it.
const OVERRIDDEN_SHARE: Cost = 0.1;

/// From this cost on, a value is worth a default though most rows override it.
const LONG_VALUE: Cost = 2.6;

/// In a call, with no header in sight, a `-` is harder to read than its one token.
const ABSENCE_PENALTY: Cost = 1.0;

/// The cheaper default for a column, and what the column then costs.
///
/// Absence, a flag, a null or an empty value may always be the default. Another value must identify
/// nothing, and be that of most rows or, if it is long, of three in ten.
fn best_default(tree: &Tree, column: &Column) -> (Id, Cost) {
    let stats = column.stats;
    let rows = column.cells.len();
    let key_cost = column.label_cost(tree);
    let if_absent = 1.0 + stats.cost + stats.colons_cost + key_cost * stats.present as Cost;

    let min_share = if stats.mode_cost >= LONG_VALUE { 0.3 } else { 0.6 };
    let is_usual = stats.mode_count >= 2 && stats.mode_count as Cost >= min_share * rows as Cost;
    if !(is_usual || is_blank(tree, stats.mode)) || column.holds_ids {
        return (ABSENT, if_absent);
    }

    let mode_cost = stats.mode_cost + tree.colon_cost(stats.mode);
    let others =
        column.positional_cost() + stats.colons_cost - mode_cost * stats.mode_count as Cost;
    let if_mode = mode_cost + others + key_cost * (rows - stats.mode_count) as Cost;
    if if_mode < if_absent { (stats.mode, if_mode) } else { (ABSENT, if_absent) }
}

/// Gives a column a default, if that saves enough.
pub(super) fn try_default(tree: &Tree, column: &mut Column, is_in_table: bool) {
    let (value, cost) = best_default(tree, column);
    let absences = if is_in_table { 0 } else { column.cells.len() - column.stats.present };
    let is_overridden = value != ABSENT && column.stats.mode_count * 2 < column.cells.len();
    let min_saving =
        MIN_DEFAULT_SAVING + if is_overridden { OVERRIDDEN_SHARE * column.cost } else { 0.0 };
    if cost + min_saving < column.cost + ABSENCE_PENALTY * absences as Cost {
        set_default(column, value, cost);
    }
}

fn set_default(column: &mut Column, value: Id, cost: Cost) {
    let fits = column.cells.iter().map(|&cell| cell == value).collect();
    column.role = Role::Default(Fill::Value(value), fits);
    column.cost = cost;
}

fn pass_by_name(tree: &Tree, column: &mut Column) {
    let (value, cost) = best_default(tree, column);
    set_default(column, value, cost);
}

/// What a column would lose by going by name.
fn naming_loss(tree: &Tree, column: &Column) -> Cost {
    best_default(tree, column).1 - column.cost
}

/// The columns that go by position and need not.
fn movable(columns: &mut [Column]) -> impl Iterator<Item = &mut Column> {
    columns.iter_mut().filter(|column| column.is_positional() && !column.is_lead)
}

/// Passes by name the columns that lose least by it, until few enough go by position.
pub(super) fn limit_positions(tree: &Tree, columns: &mut [Column]) {
    let positions = columns.iter().filter(|column| column.is_positional()).count();
    if positions <= MAX_POSITIONS {
        return;
    }

    let mut ranked: Vec<_> =
        movable(columns).map(|column| (naming_loss(tree, column), column)).collect();
    ranked.sort_by(|(loss_a, a), (loss_b, b)| {
        a.is_identity.cmp(&b.is_identity).then(loss_a.total_cmp(loss_b))
    });
    for (_, column) in ranked.into_iter().take(positions - MAX_POSITIONS) {
        pass_by_name(tree, column);
    }
}

/// How many flags, nulls and empty values each row has in some columns.
pub(super) struct Blanks(Vec<usize>);

impl Blanks {
    pub(super) fn count<'c>(tree: &Tree, columns: impl Iterator<Item = &'c Column>) -> Self {
        let mut of_row = Vec::new();
        for column in columns.filter(|column| column.blanks() > 0) {
            of_row.resize(column.cells.len(), 0);
            for (count, &cell) in of_row.iter_mut().zip(&column.cells) {
                *count += usize::from(is_blank(tree, cell));
            }
        }
        Self(of_row)
    }

    /// Whether few enough rows have too many. The writer passes the surplus of those rows by name.
    pub(super) fn are_few(&self) -> bool {
        self.0.iter().filter(|&&count| count > MAX_BLANKS).count() * 20 <= self.0.len()
    }

    /// Takes a column out of the count if that helps a row that has too many, and says whether it did.
    fn relieve(&mut self, tree: &Tree, column: &Column) -> bool {
        let mut rows = self.0.iter().zip(&column.cells);
        if !rows.any(|(&count, &cell)| count > MAX_BLANKS && is_blank(tree, cell)) {
            return false;
        }

        for (count, &cell) in self.0.iter_mut().zip(&column.cells) {
            *count -= usize::from(is_blank(tree, cell));
        }
        true
    }
}

/// Passes by name the columns that lose least by it, until rows have few enough blanks by position.
pub(super) fn limit_blanks(tree: &Tree, columns: &mut [Column]) {
    let mut blanks = Blanks::count(tree, columns.iter().filter(|column| column.is_positional()));
    if blanks.are_few() {
        return;
    }

    let mut ranked: Vec<_> = movable(columns)
        .filter(|column| column.blanks() > 0)
        .map(|column| (naming_loss(tree, column) / column.blanks() as Cost, column))
        .collect();
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    for (_, column) in ranked {
        if blanks.relieve(tree, column) {
            pass_by_name(tree, column);
        }
        if blanks.are_few() {
            return;
        }
    }
}

/// Passes lists of records by name where a row has other named values.
///
/// Those would else stand below the list, at the end of its last line, and a reader would miss them.
pub(super) fn name_lists_of_records(tree: &Tree, columns: &mut [Column]) {
    if !columns.iter().any(|column| column.is_positional() && column.holds_records) {
        return;
    }

    let mut has_named_value = vec![false; columns[0].cells.len()];
    for column in columns.iter().filter(|column| !column.holds_records) {
        if let Role::Default(_, fits) = &column.role {
            for (has_named_value, &fits) in has_named_value.iter_mut().zip(fits) {
                *has_named_value |= !fits;
            }
        }
    }

    for column in movable(columns).filter(|column| column.holds_records) {
        let mut rows = column.cells.iter().zip(&has_named_value);
        // A list that repeats will have a name, and so takes no lines.
        if rows
            .any(|(&cell, &is_named)| is_named && holds_records(tree, cell) && tree.refs(cell) < 2)
        {
            pass_by_name(tree, column);
        }
    }
}

/// A row needs a value of its own, or it would be a blank line.
pub(super) fn keep_a_position(columns: &mut [Column]) {
    if columns.iter().any(Column::is_positional) {
        return;
    }

    let cheapest =
        columns.iter_mut().min_by(|a, b| positional_loss(a).total_cmp(&positional_loss(b)));
    if let Some(column) = cheapest {
        column.make_positional();
    }
}

/// What a column would lose by going back to a value in every row.
fn positional_loss(column: &Column) -> Cost {
    column.positional_cost() - column.cost
}
