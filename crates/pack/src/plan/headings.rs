//! Moves the columns of a sorted table into headings, each of which holds for a run of rows.

use super::columns::{Column, Role};
use super::template::Fill;
use super::{LEAST_SAVING, LONG_LIST};
use crate::estimate::Cost;
use crate::tree::{ABSENT, Tree};

/// More levels than this are hard to keep in mind.
const MOST_LEVELS: usize = 2;

const MOST_CANDIDATES: usize = 8;

/// One level of headings. Each states all of the level's columns, so that a reader looks back once.
#[derive(Clone)]
struct Level {
    columns: Vec<usize>,
    /// The rows that a heading stands before.
    starts: Vec<bool>,
    /// What one heading costs.
    line: Cost,
}

impl Level {
    fn cost(&self) -> Cost {
        self.line * self.starts.iter().filter(|&&starts| starts).count() as Cost
    }

    fn with(mut self, tree: &Tree, number: usize, column: &Column) -> Self {
        for (starts, pair) in self.starts[1..].iter_mut().zip(column.cells.windows(2)) {
            *starts |= pair[0] != pair[1];
        }
        let values = column.sample().map(|cell| tree.cost(cell));
        self.line +=
            tree.cost(column.key()) + 0.5 + values.clone().sum::<Cost>() / values.count() as Cost;
        self.columns.push(number);
        self
    }

    /// Whether its runs are long enough to be read as groups.
    fn is_sparse(&self) -> bool {
        self.starts.iter().filter(|&&starts| starts).count() * 5 <= self.starts.len() * 2
    }
}

pub(super) fn group(tree: &Tree, columns: &mut [Column]) {
    let rows = columns[0].cells.len();
    let mut levels: Vec<Level> = Vec::new();
    // A value in its own row is the easiest to find, so a heading must save a good part of the table.
    let least_saving = LEAST_SAVING + 0.03 * columns.iter().map(|column| column.cost).sum::<Cost>();
    for number in candidates(tree, columns) {
        let column = &columns[number];
        let starts = levels
            .last()
            .map_or_else(|| (0..rows).map(|row| row == 0).collect(), |l| l.starts.clone());
        let opened = Level { columns: Vec::new(), starts, line: 2.0 }.with(tree, number, column);
        let joined =
            levels.last().map(|last| (last.clone().with(tree, number, column), last.cost()));
        let joined = joined.map(|(level, before)| (level.cost() - before, true, level));
        let opened = (levels.len() < MOST_LEVELS)
            .then(|| (opened.cost() + 2.0 * LEAST_SAVING, false, opened));
        let best = joined.into_iter().chain(opened).min_by(|a, b| a.0.total_cmp(&b.0));
        let pays = |(cost, joins, level): &(Cost, bool, Level)| {
            cost + if *joins { LEAST_SAVING } else { least_saving } < column.cost
                && level.is_sparse()
        };
        if let Some((cost, replaces_last, level)) = best.filter(pays) {
            levels.truncate(levels.len() - usize::from(replaces_last));
            levels.push(level);
            columns[number].role = Role::Heading(levels.len() as u8 - 1);
            columns[number].cost = cost;
        }
    }
}

/// The columns of plain values that change least often, steadiest first.
fn candidates(tree: &Tree, columns: &[Column]) -> Vec<usize> {
    let runs = |(number, column): (usize, &Column)| {
        let is_free = matches!(column.role, Role::Position | Role::Default(Fill::Value(_), _));
        if !is_free
            || column.cells.len() < LONG_LIST
            || column.census.distinct * 2 > column.cells.len()
        {
            return None;
        }
        let fits_a_line =
            |&cell: &_| cell != ABSENT && !tree.has_items(cell) && !tree.text(cell).contains("\\n");
        let changes = column.cells.windows(2).filter(|pair| pair[0] != pair[1]).count();
        (changes * 2 < column.cells.len() && column.cells.iter().all(fits_a_line))
            .then_some((changes, number))
    };
    let mut ranked: Vec<_> = columns.iter().enumerate().filter_map(runs).collect();
    ranked.sort_unstable();
    ranked.into_iter().take(MOST_CANDIDATES).map(|(_, number)| number).collect()
}
