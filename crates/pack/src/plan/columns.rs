//! Cuts a family's objects into columns, folding in nested objects that belong to them.

use super::families::{Families, is_map};
use super::template::Fill;
use super::{NAME_COST, shared_cost};
use crate::estimate::Cost;
use crate::tree::{ABSENT, Counts, Id, Kind, Tree};

/// Objects deeper than this within a row are never folded into it.
const DEEPEST_FOLD: usize = 5;

pub(super) struct Column {
    /// The keys that lead to it from the row.
    pub(super) path: Vec<Id>,
    /// Its name, if it is only the varying part of the column with the same path.
    pub(super) part_name: Option<String>,
    /// Its place, if it is one item of the list at that path.
    pub(super) item: Option<usize>,
    /// For each row: a node, or `ABSENT`.
    pub(super) cells: Vec<Id>,
    pub(super) census: Census,
    pub(super) is_identity: bool,
    pub(super) role: Role,
    /// What it costs in that role, over all rows.
    pub(super) cost: Cost,
}

pub(super) enum Role {
    Position,
    Heading(u8),
    /// A parameter that rows give only where this is wrong.
    Default(Fill, Vec<bool>),
    /// Not a parameter: this is right in every row.
    Fixed(Fill),
}

#[derive(Clone, Copy, Default)]
pub(super) struct Census {
    pub(super) present: usize,
    pub(super) distinct: usize,
    /// The commonest value that is present, and its count.
    pub(super) mode: Id,
    pub(super) mode_count: usize,
    /// What the present values cost, and what one use of the commonest does.
    pub(super) cost: Cost,
    pub(super) mode_cost: Cost,
}

/// Counts the values of a column, in scratch space that it leaves clean.
#[derive(Default)]
pub(super) struct Tally(Counts);

impl Tally {
    pub(super) fn census(&mut self, tree: &Tree, cells: &[Id]) -> Census {
        self.0.cover(tree);
        let present = || cells.iter().copied().filter(|&cell| cell != ABSENT);
        present().for_each(|cell| *self.0.of(cell) += 1);
        let mut census = Census { mode: ABSENT, ..Census::default() };
        for cell in present() {
            let count = std::mem::take(self.0.of(cell)) as usize;
            if count == 0 {
                continue;
            }
            let cost = cell_cost(tree, cell);
            census.present += count;
            census.distinct += 1;
            census.cost += cost * count as Cost;
            if count > census.mode_count {
                (census.mode, census.mode_count, census.mode_cost) = (cell, count, cost);
            }
        }
        census
    }
}

pub(super) fn cell_cost(tree: &Tree, cell: Id) -> Cost {
    if cell == ABSENT { 1.0 } else { shared_cost(tree, cell, tree.cost(cell)) }
}

impl Column {
    pub(super) fn new(path: Vec<Id>, cells: Vec<Id>, census: Census) -> Self {
        let role = Role::Position;
        let mut column = Self {
            path,
            part_name: None,
            item: None,
            cells,
            census,
            is_identity: false,
            role,
            cost: 0.0,
        };
        column.make_positional();
        column
    }

    /// What it costs with a value, or a `-`, in every row.
    pub(super) fn positional_cost(&self) -> Cost {
        self.census.cost + (self.cells.len() - self.census.present) as Cost
    }

    pub(super) fn make_positional(&mut self) {
        self.role = Role::Position;
        self.cost = self.positional_cost();
    }

    pub(super) fn key(&self) -> Id {
        self.path[self.path.len() - 1]
    }

    pub(super) fn is_part(&self) -> bool {
        self.part_name.is_some()
    }

    pub(super) fn is_constant(&self) -> bool {
        self.census.mode_count == self.cells.len()
    }

    pub(super) fn is_positional(&self) -> bool {
        matches!(self.role, Role::Position)
    }

    /// Some values from all along the column, for judging what kind it is.
    pub(super) fn sample(&self) -> impl Iterator<Item = Id> + Clone {
        const SIZE: usize = 8;
        let present = self.cells.iter().copied().filter(|&cell| cell != ABSENT);
        present.step_by(self.census.present.div_ceil(SIZE).max(1))
    }
}

/// Where a row's columns stand in the object that it makes.
pub(super) enum Outline {
    Object(Vec<(Id, Outline)>),
    List(Vec<Outline>),
    Column(usize),
}

pub(super) struct Cutter<'c, 'a> {
    pub(super) tree: &'c Tree<'a>,
    pub(super) families: &'c Families,
    pub(super) tally: &'c mut Tally,
    /// The keys of the row under which nothing is folded; `None` for all of them.
    pub(super) kept_whole: Option<&'c [Id]>,
    /// Whether short lists of one length are folded in too, a column for each item.
    pub(super) folds_tuples: bool,
    pub(super) columns: Vec<Column>,
    /// The objects and lists that were folded in, once for each row.
    pub(super) folded: Vec<Id>,
}

impl Cutter<'_, '_> {
    pub(super) fn cut(&mut self, objects: &[Id], family: usize, path: &[Id]) -> Outline {
        let keys = &self.families.all[family].keys;
        let mut outline = Vec::with_capacity(keys.len());
        for (&key, cells) in keys.iter().zip(transpose(self.tree, objects, keys)) {
            let census = self.tally.census(self.tree, &cells);
            if census.present > 0 {
                let column = Column::new([path, &[key]].concat(), cells, census);
                outline.push((key, self.fold_or_keep(column)));
            }
        }
        Outline::Object(outline)
    }

    fn fold_or_keep(&mut self, column: Column) -> Outline {
        self.fold(&column).or_else(|| self.fold_tuple(&column)).unwrap_or_else(|| self.keep(column))
    }

    fn fold(&mut self, column: &Column) -> Option<Outline> {
        let tree = self.tree;
        let is_open =
            column.path.len() < DEEPEST_FOLD && !self.kept_whole?.contains(&column.path[0]);
        if !is_open || column.is_constant() || column.census.present < column.cells.len() {
            return None;
        }
        let in_lists = tree.kind(column.cells[0]) == Kind::List;
        let unwrap = |&cell: &Id| match tree.children(cell) {
            &[only] if in_lists && tree.kind(cell) == Kind::List => Some(only),
            _ => (!in_lists && tree.kind(cell) == Kind::Object).then_some(cell),
        };
        let objects: Vec<Id> = column.cells.iter().map(unwrap).collect::<Option<_>>()?;
        let family = self.families.of(tree, objects[0])?;
        if !objects.iter().all(|&object| self.families.of(tree, object) == Some(family))
            || !self.pays_to_fold(&objects, family, &column.census)
        {
            return None;
        }
        self.folded.extend(&objects);
        let outline = self.cut(&objects, family, &column.path);
        if !in_lists {
            return Some(outline);
        }
        self.folded.extend(&column.cells);
        Some(Outline::List(vec![outline]))
    }

    fn fold_tuple(&mut self, column: &Column) -> Option<Outline> {
        const LONGEST: usize = 6;
        let (tree, len) = (self.tree, self.tree.children(column.cells[0]).len());
        let is_tuple = |&cell: &Id| {
            tree.is(cell, Kind::List)
                && tree.children(cell).len() == len
                && !tree.is(tree.children(cell)[0], Kind::Object)
        };
        let is_open = self.folds_tuples
            && column.item.is_none()
            && !self.kept_whole?.contains(&column.path[0]);
        if !is_open
            || !(1..=LONGEST).contains(&len)
            || column.is_constant()
            || !column.cells.iter().all(is_tuple)
        {
            return None;
        }
        self.folded.extend(&column.cells);
        let item = |place: usize| {
            let cells: Vec<Id> =
                column.cells.iter().map(|&cell| tree.children(cell)[place]).collect();
            let census = self.tally.census(tree, &cells);
            let item = Column::new(column.path.clone(), cells, census);
            let inner = (len == 1 && tree.cost(item.cells[0]) < 64.0)
                .then(|| self.fold_tuple(&item))
                .flatten();
            inner.unwrap_or_else(|| self.keep(Column { item: Some(place), ..item }))
        };
        Some(Outline::List((0..len).map(item).collect()))
    }

    fn keep(&mut self, column: Column) -> Outline {
        self.columns.push(column);
        Outline::Column(self.columns.len() - 1)
    }

    fn pays_to_fold(&mut self, objects: &[Id], family: usize, census: &Census) -> bool {
        let (tree, family) = (self.tree, &self.families.all[family]);
        let same_keys = objects.iter().all(|&object| tree.shape(object) == tree.shape(objects[0]));
        if !same_keys && objects.iter().all(|&object| is_map(tree, object)) {
            return false;
        }
        // A family that is also used elsewhere has a template anyway; don't state it twice.
        let is_small = family.keys.len() <= 2;
        if family.members.len() > census.distinct + 1 && !is_small {
            return false;
        }
        if census.distinct * 4 > objects.len() * 3 {
            return true;
        }
        // Objects that repeat are better named, unless little in them varies.
        let varying = transpose(tree, objects, &family.keys).into_iter().map(|cells| {
            let census = self.tally.census(tree, &cells);
            if census.distinct > 1 || census.present < cells.len() { census.cost } else { 0.0 }
        });
        let per_row = varying.sum::<Cost>() / objects.len() as Cost;
        let named = NAME_COST + (per_row + 8.0) * census.distinct as Cost / objects.len() as Cost;
        per_row < named
    }
}

/// For each key, what each object has under it.
fn transpose(tree: &Tree, objects: &[Id], keys: &[Id]) -> Vec<Vec<Id>> {
    let mut columns = vec![Vec::new(); keys.len()];
    columns.iter_mut().for_each(|column| column.reserve_exact(objects.len()));
    for &object in objects {
        let mut fields = tree.fields(object).peekable();
        for (key, column) in keys.iter().zip(&mut columns) {
            column.push(fields.next_if(|field| field.0 == *key).map_or(ABSENT, |field| field.1));
        }
    }
    columns
}
