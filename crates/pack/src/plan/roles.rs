//! Gives each column its cheapest role: constant, pattern, default or a value in every row.

use std::ops::Range;

use smallvec::smallvec;

use super::MIN_SAVING;
use super::classify::{
    MIN_NAMED_COST, MIN_NAMED_PHRASE_COST, holds_records, is_locator, is_timestamp, is_url,
    looks_like_id, may_identify,
};
use super::columns::{Column, Role, ValueCounter, cell_cost};
use super::defaults::try_default;
use super::patterns::{Guess, Sources};
use super::rows::Rows;
use super::template::{Fill, Piece, Pieces};
use crate::estimate::{Cost, estimate};
use crate::tree::{ABSENT, Id, Kind, Tree};

/// In how many of the rows a copy or a pattern must be right.
const MIN_RULE_SHARE: Cost = 0.3;

/// How many columns are tried as the values of holes.
const MAX_SOURCES: usize = 32;

/// Chooses the roles of one set of columns.
pub(super) struct RoleChooser<'c, 'a> {
    pub(super) tree: &'c mut Tree<'a>,
    pub(super) counter: &'c mut ValueCounter,
    pub(super) columns: &'c mut Vec<Column>,
    pub(super) rows: &'c Rows,
    /// The columns that may fill holes, shortest values first.
    pub(super) sources: Vec<usize>,
}

impl RoleChooser<'_, '_> {
    pub(super) fn choose_roles(mut self) {
        self.mark_columns();
        let mut order = Vec::new();
        for (number, column) in self.columns.iter_mut().enumerate() {
            if column.is_constant() {
                column.role = Role::Fixed(Fill::Value(column.stats.mode));
                column.cost = self.tree.cost(column.stats.mode);
            } else {
                let lens = column.sample().map(|cell| self.tree.text(cell).len());
                let mean_len = lens.clone().sum::<usize>() / lens.count();
                order.push((!column.is_lead, mean_len, column.path.len(), number));
            }
        }

        // The lead and short values go first, as only a column that has its role may fill holes.
        order.sort_unstable();
        for (.., number) in order {
            self.choose_role(number);
        }
    }

    /// Notes what each column holds. A URL identifies its row only where it leads it.
    fn mark_columns(&mut self) {
        let tree = &*self.tree;
        let are_listed = self.rows.are_listed(tree);
        for (number, column) in self.columns.iter_mut().enumerate() {
            let is_first_field = are_listed && number == 0;
            let has_lists = column.sample().any(|cell| holds_records(tree, cell));
            column.holds_records = has_lists;
            column.holds_ids = column.stats.mode_count > 1
                && looks_like_id(tree, column.stats.mode, is_first_field);
            column.is_identity |= column.tells_apart(self.rows)
                && column.sample().all(|cell| may_identify(tree, cell))
                && !column.sample().all(|cell| is_url(tree.text(cell)));
        }
    }

    fn choose_role(&mut self, number: usize) {
        if self.columns[number].is_lead {
            self.add_source(number);
            return;
        }
        try_default(self.tree, &mut self.columns[number], self.rows.are_in_table());
        self.try_copy(number);

        let tree = &*self.tree;
        let column = &self.columns[number];
        let has_text = column.sample().any(|cell| is_text(tree, cell));
        let is_located =
            column.sample().all(|cell| is_text(tree, cell) && is_locator(tree.text(cell)));
        let may_fill_holes =
            column.sample().any(|cell| !tree.has_items(cell) && tree.kind(cell) != Kind::Keyword);
        let is_identity = column.is_identity;

        // A path may follow from a record's identity, but never stands in for it.
        if has_text && (!is_identity || is_located) {
            self.try_patterns(number, is_located);
        }
        if has_text && !is_identity && !is_located && self.columns[number].is_positional() {
            self.try_opening(number);
        }
        if may_fill_holes && self.is_one_step_from_rows(number) {
            self.add_source(number);
        }
    }

    fn add_source(&mut self, number: usize) {
        if self.sources.len() < MAX_SOURCES {
            self.sources.push(number);
        }
    }

    /// Whether a reader finds a column's value in the row or by filling one pattern, not a chain.
    fn is_one_step_from_rows(&self, number: usize) -> bool {
        let column = &self.columns[number];
        let Some(pieces) = column.pattern() else { return true };
        // A lone hole is a copy, whose source may fill holes itself.
        pieces.len() > 1 && column.holes().all(|source| self.columns[source].pattern().is_none())
    }

    /// Tries the column as a copy of another.
    fn try_copy(&mut self, number: usize) {
        let column = &self.columns[number];
        if column.stats.cost < MIN_NAMED_COST * column.stats.present as Cost && !column.is_identity
        {
            return;
        }

        let alike = self.sources.iter().map(|&source| {
            let equal = equal_cells(&self.columns[source], column).take(64);
            (equal.filter(|&is_equal| is_equal).count(), source)
        });
        // Reversed, so that the earliest source wins a tie.
        let Some((1.., source)) = alike.rev().max_by_key(|&(count, _)| count) else { return };
        let fits: Vec<bool> = equal_cells(&self.columns[source], column).collect();

        // Chance agreement between two columns is not a rule.
        if column.is_identity && fits.contains(&false) {
            return;
        }
        if let Some(cost) = self.cost_with_exceptions(number, &fits, 3.0) {
            self.columns[number].derive(smallvec![Piece::Hole(source)], fits, cost);
        }
    }

    fn try_patterns(&mut self, number: usize, may_split: bool) {
        let column = &self.columns[number];
        let sources = Sources { tree: self.tree, columns: self.columns, usable: &self.sources };
        let Some((guess, fits)) = sources.best_guess(column) else { return };

        let cost = self.cost_with_exceptions(number, &fits, guess.cost(self.tree));
        let is_exact = !fits.contains(&false);
        if !is_exact && may_split && self.try_affixes(number, &guess, cost) {
            return;
        }
        if let Some(cost) = cost {
            let pieces = guess.into_pieces(self.tree);
            self.columns[number].derive(pieces, fits, cost);
        }
    }

    /// What a rule costs with its exceptions, if it mostly holds and beats the present role.
    fn cost_with_exceptions(&self, number: usize, fits: &[bool], rule_cost: Cost) -> Option<Cost> {
        let column = &self.columns[number];
        let cells = column.cells.iter().zip(fits);
        let hits = cells.clone().filter(|&(&cell, &fits)| fits && cell != ABSENT).count();
        if hits < 2 || (hits as Cost) < MIN_RULE_SHARE * column.stats.present as Cost {
            return None;
        }

        let naming = column.label_cost(self.tree) + 0.5;
        let exceptions =
            cells.filter(|&(_, &fits)| !fits).map(|(&cell, _)| naming + cell_cost(self.tree, cell));
        let cost = rule_cost + exceptions.sum::<Cost>();
        if cost < column.cost { Some(cost) } else { None }
    }

    /// Tries the column as a fixed pattern around a new column of its varying parts.
    fn try_affixes(&mut self, number: usize, guess: &Guess, rival: Option<Cost>) -> bool {
        let tree = &*self.tree;
        let column = &self.columns[number];
        let sources = Sources { tree, columns: self.columns, usable: &self.sources };
        let Some(affixes) = sources.affixes(guess, column) else { return false };

        let mut parts_cost = 0.0;
        for (&cell, part) in column.cells.iter().zip(&affixes.parts) {
            parts_cost += match part {
                Some(part) => estimate(&tree.text(cell)[part.clone()]) + 0.5,
                None if cell == ABSENT => 1.0,
                None => 2.0 + tree.cost(column.key()) + cell_cost(tree, cell),
            };
        }
        let affixes_cost = affixes.before.cost(tree) + affixes.after.cost(tree);
        // What identifies a row is cut only where another of its values makes up the rest.
        let has_holes = affixes.before.holes().chain(affixes.after.holes()).next().is_some();
        if !(has_holes || (affixes_cost >= MIN_NAMED_COST && !column.is_identity))
            || affixes_cost + parts_cost + MIN_SAVING > rival.unwrap_or(column.cost)
        {
            return false;
        }

        let parts: Vec<_> = column.cells.iter().copied().zip(affixes.parts).collect();
        let fits = parts.iter().map(|(cell, part)| *cell == ABSENT || part.is_some()).collect();
        let part = self.part_column(number, affixes.before.query_key(self.tree), parts);
        let cost = affixes_cost + (parts_cost - part.positional_cost()).max(0.0);

        let mut pieces = affixes.before.into_pieces(self.tree);
        // The column of parts is pushed below, and gets this number.
        pieces.push(Piece::Hole(self.columns.len()));
        pieces.extend(affixes.after.into_pieces(self.tree));
        self.columns[number].derive(pieces, fits, cost);
        self.add_source(self.columns.len());
        self.columns.push(part);
        true
    }

    /// Tries the column as the sentences that all its texts begin with, and a new column of the rest.
    fn try_opening(&mut self, number: usize) {
        let tree = &*self.tree;
        let column = &self.columns[number];
        let texts = column.cells.iter().copied().filter(|&cell| cell != ABSENT);
        let len = shared_opening(tree, texts);
        let model = column.stats.mode;
        let cost = estimate(&tree.text(model)[..len]);
        // A few texts do as well with a name for their opening.
        if cost < MIN_NAMED_PHRASE_COST || column.stats.present < 4 {
            return;
        }

        let fits = vec![true; column.cells.len()];
        let rest_of = |&cell: &Id| {
            (cell, if cell == ABSENT { None } else { Some(len..tree.text(cell).len()) })
        };
        let parts = column.cells.iter().map(rest_of).collect();
        let part = self.part_column(number, None, parts);
        let opening = self.tree.part_of(model, 0..len, false);
        let pieces = smallvec![Piece::Text(opening), Piece::Hole(self.columns.len())];
        self.columns[number].derive(pieces, fits, cost);
        self.columns.push(part);
    }

    /// The column of the varying parts of column `whole`.
    fn part_column(
        &mut self,
        whole: usize,
        name: Option<String>,
        parts: Vec<(Id, Option<Range<usize>>)>,
    ) -> Column {
        let mut cells = Vec::with_capacity(parts.len());
        for (cell, part) in parts {
            cells.push(match part {
                Some(range) => self.tree.part_of(cell, range, true),
                None => ABSENT,
            });
        }

        let stats = self.counter.stats(self.tree, &cells);
        let whole = &self.columns[whole];
        let mut part = Column::new(whole.path.clone(), cells, stats);
        part.part_name =
            Some(name.unwrap_or_else(|| format!("{}_part", self.tree.text(whole.key()))));
        try_default(self.tree, &mut part, self.rows.are_in_table());
        part
    }
}

fn is_text(tree: &Tree, cell: Id) -> bool {
    tree.kind(cell) == Kind::String && !is_timestamp(tree.text(cell))
}

/// The length of the whole sentences that all of some cells begin with. Each has more after them.
fn shared_opening(tree: &Tree, mut cells: impl Iterator<Item = Id> + Clone) -> usize {
    if !cells.clone().all(|cell| tree.is(cell, Kind::String)) {
        return 0;
    }
    let Some(mut opening) = cells.clone().next().map(|first| tree.text(first)) else { return 0 };

    let has_sentence = cells.all(|cell| {
        let text = tree.text(cell).as_bytes();
        let same = opening.bytes().zip(text).take_while(|(a, b)| a == *b).count();
        let shared = &text[..same.min(text.len().saturating_sub(1))];
        let end = shared.windows(2).rposition(|pair| matches!(pair, [b'.' | b':', b' ']));
        opening = &opening[..end.map_or(0, |end| end + 2)];
        !opening.is_empty()
    });
    if has_sentence { opening.len() } else { 0 }
}

/// For each row, whether two columns have the same value.
fn equal_cells(left: &Column, right: &Column) -> impl Iterator<Item = bool> {
    left.cells.iter().zip(&right.cells).map(|(a, b)| a == b)
}

impl Column {
    /// Makes the column follow from a pattern, in the rows that `fits` marks.
    fn derive(&mut self, pieces: Pieces, fits: Vec<bool>, cost: Cost) {
        let fill = Fill::Pattern(pieces);
        self.role =
            if fits.contains(&false) { Role::Default(fill, fits) } else { Role::Fixed(fill) };
        self.cost = cost;
    }
}
