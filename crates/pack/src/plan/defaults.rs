//! Decides which columns go by position, and which get a default that rows override by name.

use super::columns::{Column, Role};
use super::template::{Fill, MAX_POSITIONS};
use crate::estimate::Cost;
use crate::tree::{ABSENT, Id, Tree};

/// What a default must save to be worth a reader's keeping it in mind.
const MIN_DEFAULT_SAVING: Cost = 3.0;

/// In a call, with no header in sight, a `-` is harder to read than its one token.
const ABSENCE_PENALTY: Cost = 2.0;

/// The cheaper default for a column, and what the column then costs.
///
/// A value must be that of most rows to be the default; absence may always be.
fn best_default(tree: &Tree, column: &Column) -> (Id, Cost) {
    let stats = column.stats;
    let rows = column.cells.len();
    let naming = tree.cost(column.key()) + 1.0;
    let if_absent = 1.0 + stats.cost + naming * stats.present as Cost;
    if stats.mode_count < 2 || stats.mode_count * 5 < rows * 3 {
        return (ABSENT, if_absent);
    }

    let others = column.positional_cost() - stats.mode_cost * stats.mode_count as Cost;
    let if_mode = 1.0 + stats.mode_cost + others + naming * (rows - stats.mode_count) as Cost;
    if if_mode < if_absent { (stats.mode, if_mode) } else { (ABSENT, if_absent) }
}

/// Gives a column a default, if that saves enough.
pub(super) fn try_default(tree: &Tree, column: &mut Column, is_in_table: bool) {
    let (value, cost) = best_default(tree, column);
    let absences = if is_in_table { 0 } else { column.cells.len() - column.stats.present };
    if cost + MIN_DEFAULT_SAVING < column.cost + ABSENCE_PENALTY * absences as Cost {
        set_default(column, value, cost);
    }
}

fn set_default(column: &mut Column, value: Id, cost: Cost) {
    let fits = column.cells.iter().map(|&cell| cell == value).collect();
    column.role = Role::Default(Fill::Value(value), fits);
    column.cost = cost;
}

/// Passes by name the columns that lose least by it, until few enough go by position.
pub(super) fn limit_positions(tree: &Tree, columns: &mut [Column]) {
    let positional = columns.iter_mut().filter(|column| column.is_positional());
    let mut ranked: Vec<_> =
        positional.map(|column| (best_default(tree, column), column)).collect();
    ranked.sort_by(|((_, cost_a), column_a), ((_, cost_b), column_b)| {
        let loss_a = cost_a - column_a.cost;
        let loss_b = cost_b - column_b.cost;
        loss_b.total_cmp(&loss_a)
    });

    for ((value, cost), column) in ranked.into_iter().skip(MAX_POSITIONS) {
        set_default(column, value, cost);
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
