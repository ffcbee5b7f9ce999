//! Moves the columns of a sorted table into headings, each of which holds for a run of rows.

use super::LONG_LIST;
use super::columns::{Column, Role};
use super::template::Fill;
use crate::estimate::Cost;
use crate::tree::{ABSENT, Id, Tree};

/// More levels than this are hard to keep in mind.
const MAX_LEVELS: usize = 2;

/// What a column must save by moving to the headings.
const MIN_HEADING_SAVING: Cost = 6.0;

const MAX_CANDIDATES: usize = 8;

/// One level of headings. Each states all of the level's columns, so that a reader looks back once.
#[derive(Clone)]
struct HeadingLevel {
    /// The rows that a heading stands before.
    starts: Vec<bool>,
    /// What one heading costs.
    line: Cost,
}

impl HeadingLevel {
    fn heading_count(&self) -> usize {
        self.starts.iter().filter(|&&starts| starts).count()
    }

    fn cost(&self) -> Cost {
        self.line * self.heading_count() as Cost
    }

    fn with(mut self, tree: &Tree, column: &Column) -> Self {
        for (starts, pair) in self.starts[1..].iter_mut().zip(column.cells.windows(2)) {
            *starts |= pair[0] != pair[1];
        }

        let values = column.sample().map(|cell| tree.cost(cell));
        let mean_cost = values.clone().sum::<Cost>() / values.count() as Cost;
        self.line += tree.cost(column.key()) + 0.5 + mean_cost;
        self
    }

    /// Whether its runs are long enough to be read as groups.
    fn is_sparse(&self) -> bool {
        self.heading_count() * 5 <= self.starts.len() * 2
    }
}

/// One way to move a column into the headings.
struct Placement {
    level: HeadingLevel,
    /// What it adds to the cost of the headings.
    cost: Cost,
    /// Whether `level` replaces the innermost level, or else is a new one within it.
    joins_last: bool,
}

pub(super) fn group(tree: &Tree, columns: &mut [Column]) {
    // A value in its own row is the easiest to find, so a new level must save a good part of the table.
    let new_level_saving =
        MIN_HEADING_SAVING + 0.03 * columns.iter().map(|column| column.cost).sum::<Cost>();

    let mut levels: Vec<HeadingLevel> = Vec::new();
    for number in candidates(tree, columns) {
        let column = &mut columns[number];
        let Placement { level, cost, joins_last } = cheapest_placement(tree, &levels, column);
        let min_saving = if joins_last { MIN_HEADING_SAVING } else { new_level_saving };
        if cost + min_saving < column.cost && level.is_sparse() {
            if joins_last {
                levels.pop();
            }
            column.role = Role::Heading(levels.len() as u8);
            column.cost = cost;
            levels.push(level);
        }
    }
}

fn cheapest_placement(tree: &Tree, levels: &[HeadingLevel], column: &Column) -> Placement {
    let Some(last) = levels.last() else {
        let first_row_only = (0..column.cells.len()).map(|row| row == 0).collect();
        return new_level(tree, first_row_only, column);
    };

    let level = last.clone().with(tree, column);
    let joined = Placement { cost: level.cost() - last.cost(), level, joins_last: true };
    if levels.len() >= MAX_LEVELS {
        return joined;
    }

    // An inner heading stands wherever an outer one does.
    let opened = new_level(tree, last.starts.clone(), column);
    if opened.cost < joined.cost { opened } else { joined }
}

fn new_level(tree: &Tree, starts: Vec<bool>, column: &Column) -> Placement {
    let level = HeadingLevel { starts, line: 2.0 }.with(tree, column);
    Placement { cost: level.cost() + 2.0 * MIN_HEADING_SAVING, level, joins_last: false }
}

/// The columns of plain values that change least often, steadiest first.
fn candidates(tree: &Tree, columns: &[Column]) -> Vec<usize> {
    let mut ranked = Vec::new();
    for (number, column) in columns.iter().enumerate() {
        let rows = column.cells.len();
        let is_free = matches!(column.role, Role::Position | Role::Default(Fill::Value(_), _));
        if !is_free || rows < LONG_LIST || column.stats.distinct * 2 > rows {
            continue;
        }

        let changes = column.cells.windows(2).filter(|pair| pair[0] != pair[1]).count();
        if changes * 2 < rows && column.cells.iter().all(|&cell| fits_a_line(tree, cell)) {
            ranked.push((changes, number));
        }
    }

    ranked.sort_unstable();
    ranked.into_iter().take(MAX_CANDIDATES).map(|(_, number)| number).collect()
}

fn fits_a_line(tree: &Tree, cell: Id) -> bool {
    cell != ABSENT && !tree.has_items(cell) && !tree.text(cell).contains("\\n")
}
