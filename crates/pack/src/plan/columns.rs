//! Cuts a family's objects into columns, folding in nested objects that belong to them.

use smallvec::SmallVec;

use super::classify::is_blank;
use super::families::{Families, is_map};
use super::forms::CALL_COST;
use super::rows::Rows;
use super::template::{Fill, Piece};
use super::{NAME_COST, shared_cost};
use crate::estimate::Cost;
use crate::tree::{ABSENT, Counts, Id, Kind, Tree};

/// Objects deeper than this within a row are never folded into it.
const MAX_FOLD_DEPTH: usize = 5;

/// What a key of a folded object costs beside its two mentions.
const RESTATED_KEY_COST: Cost = 6.0;

const SAMPLE_SIZE: usize = 8;

/// The keys that lead from a row to one of its values.
pub(super) type Path = SmallVec<[Id; 4]>;

pub(super) fn longer_path(path: &[Id], key: Id) -> Path {
    let mut longer = Path::from_slice(path);
    longer.push(key);
    longer
}

/// What the rows have under one path of keys.
pub(super) struct Column {
    pub(super) path: Path,
    /// Its name, if it is only the varying part of the column with the same path.
    pub(super) part_name: Option<String>,
    /// Its place, if it is one item of the list at that path.
    pub(super) item: Option<usize>,
    /// For each row: a node, or `ABSENT`.
    pub(super) cells: Vec<Id>,
    pub(super) stats: ColumnStats,
    /// Some values from all along it, and then `ABSENT`.
    sample: [Id; SAMPLE_SIZE],
    /// Whether its values tell the rows apart, and so stand whole.
    pub(super) is_identity: bool,
    /// Whether each row begins with it.
    pub(super) is_lead: bool,
    /// Whether it only repeats an identity that lies within another column, for the row to begin with.
    pub(super) is_echo: bool,
    /// Whether its commonest value looks like an id, which is never a default.
    pub(super) holds_ids: bool,
    /// Whether it has lists of records, which may take several lines and so come last.
    pub(super) holds_records: bool,
    pub(super) role: Role,
    /// What it costs in that role, over all rows.
    pub(super) cost: Cost,
}

/// How a column gets its values into the rows.
pub(super) enum Role {
    Position,
    Heading(u8),
    /// A parameter that rows give only where this is wrong.
    Default(Fill, Vec<bool>),
    /// Not a parameter: this is right in every row.
    Fixed(Fill),
}

#[derive(Clone, Copy, Default)]
pub(super) struct ColumnStats {
    pub(super) present: usize,
    pub(super) distinct: usize,
    /// The commonest value that is present, and its count.
    pub(super) mode: Id,
    pub(super) mode_count: usize,
    /// What the present values cost, and what one use of the commonest does.
    pub(super) cost: Cost,
    pub(super) mode_cost: Cost,
    /// What a `:` or a `=` before each present value would add.
    pub(super) colons_cost: Cost,
    /// How many present values are flags, nulls or empty.
    blanks: usize,
}

/// Counts the values of a column, in scratch space that it leaves clean.
#[derive(Default)]
pub(super) struct ValueCounter(Counts);

impl ValueCounter {
    pub(super) fn stats(&mut self, tree: &Tree, cells: &[Id]) -> ColumnStats {
        let mut stats = ColumnStats { mode: ABSENT, ..ColumnStats::default() };
        if let [first, ..] = *cells
            && first != ABSENT
            && cells.iter().all(|&cell| cell == first)
        {
            stats.add(tree, first, cells.len());
            return stats;
        }

        self.0.cover(tree);
        for &cell in cells {
            if cell != ABSENT {
                *self.0.of(cell) += 1;
            }
        }
        for &cell in cells {
            if cell == ABSENT {
                continue;
            }
            // Taking the count cleans the scratch space, and skips the value's later cells.
            let count = std::mem::take(self.0.of(cell)) as usize;
            if count > 0 {
                stats.add(tree, cell, count);
            }
        }
        stats
    }
}

impl ColumnStats {
    /// Notes all the cells that have one value.
    #[inline]
    fn add(&mut self, tree: &Tree, value: Id, count: usize) {
        let cost = cell_cost(tree, value);
        self.present += count;
        self.distinct += 1;
        self.cost += cost * count as Cost;
        self.colons_cost += tree.colon_cost(value) * count as Cost;
        self.blanks += if is_blank(tree, value) { count } else { 0 };
        if count > self.mode_count {
            self.mode = value;
            self.mode_count = count;
            self.mode_cost = cost;
        }
    }
}

/// What one use of a cell costs. An absent one is a `-`.
#[inline]
pub(super) fn cell_cost(tree: &Tree, cell: Id) -> Cost {
    if cell == ABSENT { 1.0 } else { shared_cost(tree, cell, tree.cost(cell)) }
}

impl Column {
    pub(super) fn new(path: Path, cells: Vec<Id>, stats: ColumnStats) -> Self {
        let mut sample = [ABSENT; SAMPLE_SIZE];
        let step = stats.present.div_ceil(SAMPLE_SIZE).max(1);
        for (slot, &cell) in
            sample.iter_mut().zip(cells.iter().filter(|&&cell| cell != ABSENT).step_by(step))
        {
            *slot = cell;
        }

        let mut column = Self {
            sample,
            path,
            part_name: None,
            item: None,
            cells,
            stats,
            is_identity: false,
            is_lead: false,
            is_echo: false,
            holds_ids: false,
            holds_records: false,
            role: Role::Position,
            cost: 0.0,
        };
        column.make_positional();
        column
    }

    /// What it costs with a value, or a `-`, in every row.
    pub(super) fn positional_cost(&self) -> Cost {
        self.stats.cost + (self.cells.len() - self.stats.present) as Cost
    }

    pub(super) fn make_positional(&mut self) {
        self.role = Role::Position;
        self.cost = self.positional_cost();
    }

    pub(super) fn key(&self) -> Id {
        self.path[self.path.len() - 1]
    }

    /// What its label costs. That of a nested field often has a part of its path.
    pub(super) fn label_cost(&self, tree: &Tree) -> Cost {
        const PARENT_COST: Cost = 1.0;
        tree.cost(self.key()) + if self.path.len() > 1 { PARENT_COST } else { 0.0 }
    }

    /// The path to the object that has it.
    pub(super) fn owner(&self) -> &[Id] {
        &self.path[..self.path.len() - 1]
    }

    /// How many of its cells are absent, flags, nulls or empty.
    pub(super) fn blanks(&self) -> usize {
        self.stats.blanks + self.cells.len() - self.stats.present
    }

    /// Whether nine in ten of the rows that have it differ in it.
    pub(super) fn tells_apart(&self, rows: &Rows) -> bool {
        let ColumnStats { distinct, present, .. } = self.stats;
        distinct > 1 && distinct * 10 >= present.min(rows.distinct) * 9
    }

    pub(super) fn is_part(&self) -> bool {
        self.part_name.is_some()
    }

    pub(super) fn is_constant(&self) -> bool {
        self.stats.mode_count == self.cells.len()
    }

    pub(super) fn is_positional(&self) -> bool {
        matches!(self.role, Role::Position)
    }

    /// The pieces of its pattern, if one gives its values.
    pub(super) fn pattern(&self) -> Option<&[Piece]> {
        match &self.role {
            Role::Default(Fill::Pattern(pieces), _) | Role::Fixed(Fill::Pattern(pieces)) => {
                Some(pieces)
            }
            _ => None,
        }
    }

    /// The columns that fill its holes.
    pub(super) fn holes(&self) -> impl Iterator<Item = usize> {
        self.pattern().into_iter().flatten().filter_map(|piece| match piece {
            Piece::Hole(column) => Some(*column),
            Piece::Text(_) => None,
        })
    }

    /// Some values from all along the column, for judging what kind it is.
    pub(super) fn sample(&self) -> impl Iterator<Item = Id> + Clone {
        self.sample.iter().copied().take_while(|&cell| cell != ABSENT)
    }
}

/// Where a row's columns stand in the object that it makes.
pub(super) enum Outline {
    Object(Vec<(Id, Outline)>),
    List(Vec<Outline>),
    Column(usize),
}

/// Cuts objects into columns, and collects what it folded in on the way.
pub(super) struct ColumnCutter<'c, 'a> {
    pub(super) tree: &'c Tree<'a>,
    pub(super) families: &'c Families,
    pub(super) counter: &'c mut ValueCounter,
    /// The keys of the row under which nothing is folded; `None` for all of them.
    pub(super) kept_whole: Option<&'c [Id]>,
    /// The path to what identifies a row. All objects along it are folded in, if they can be.
    pub(super) lead: &'c [Id],
    /// Whether short lists of one length are folded in too, a column for each item.
    pub(super) folds_tuples: bool,
    pub(super) columns: Vec<Column>,
    /// The objects and lists that were folded in, once for each row.
    pub(super) folded: Vec<Id>,
}

impl ColumnCutter<'_, '_> {
    /// Adds a column for each key that some object has. `path` leads to the objects from the row.
    pub(super) fn cut(&mut self, objects: &[Id], family: usize, path: &[Id]) -> Outline {
        let keys = &self.families.all[family].keys;
        self.columns.reserve(keys.len());
        let mut outline = Vec::with_capacity(keys.len());
        for (&key, cells) in keys.iter().zip(transpose(self.tree, objects, keys)) {
            let stats = self.counter.stats(self.tree, &cells);
            if stats.present > 0 {
                let column = Column::new(longer_path(path, key), cells, stats);
                outline.push((key, self.fold_or_keep(column)));
            }
        }
        Outline::Object(outline)
    }

    fn fold_or_keep(&mut self, column: Column) -> Outline {
        if let Some(outline) = self.fold(&column) {
            return outline;
        }
        if let Some(outline) = self.fold_tuple(&column) {
            return outline;
        }
        self.keep(column)
    }

    /// Makes columns of the fields of a column's objects, each of which may be alone in a list.
    fn fold(&mut self, column: &Column) -> Option<Outline> {
        let tree = self.tree;
        let holds_lead = self.lead.starts_with(&column.path);
        let is_open = holds_lead
            || (column.path.len() < MAX_FOLD_DEPTH && !self.kept_whole?.contains(&column.path[0]));
        if !is_open || column.is_constant() || column.stats.present < column.cells.len() {
            return None;
        }

        let in_lists = tree.kind(column.cells[0]) == Kind::List;
        let mut objects = Vec::new();
        for &cell in &column.cells {
            match (tree.kind(cell), tree.children(cell)) {
                (Kind::List, &[only]) if in_lists => objects.push(only),
                (Kind::Object, _) if !in_lists => objects.push(cell),
                _ => return None,
            }
        }

        let family = self.families.of(tree, objects[0])?;
        if !objects.iter().all(|&object| self.families.of(tree, object) == Some(family))
            || !(holds_lead || self.pays_to_fold(&objects, family, &column.stats))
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

    /// Makes a column of each item, if all of a column's values are short lists of one length.
    fn fold_tuple(&mut self, column: &Column) -> Option<Outline> {
        const MAX_ITEMS: usize = 6;

        let tree = self.tree;
        let len = tree.children(column.cells[0]).len();
        let is_open = self.folds_tuples
            && column.item.is_none()
            && !self.kept_whole?.contains(&column.path[0]);
        if !is_open
            || !(1..=MAX_ITEMS).contains(&len)
            || column.is_constant()
            || !column.cells.iter().all(|&cell| is_tuple(tree, cell, len))
        {
            return None;
        }

        self.folded.extend(&column.cells);
        let mut items = Vec::with_capacity(len);
        for place in 0..len {
            let cells: Vec<Id> =
                column.cells.iter().map(|&cell| tree.children(cell)[place]).collect();
            let stats = self.counter.stats(tree, &cells);
            let item = Column::new(column.path.clone(), cells, stats);
            if len == 1
                && tree.cost(item.cells[0]) < 64.0
                && let Some(inner) = self.fold_tuple(&item)
            {
                items.push(inner);
            } else {
                items.push(self.keep(Column { item: Some(place), ..item }));
            }
        }
        Some(Outline::List(items))
    }

    fn keep(&mut self, column: Column) -> Outline {
        self.columns.push(column);
        Outline::Column(self.columns.len() - 1)
    }

    fn pays_to_fold(&mut self, objects: &[Id], family: usize, stats: &ColumnStats) -> bool {
        let tree = self.tree;
        let family = &self.families.all[family];
        let same_keys = objects.iter().all(|&object| tree.shape(object) == tree.shape(objects[0]));
        if !same_keys && objects.iter().all(|&object| is_map(tree, object)) {
            return false;
        }

        // A family that is also used elsewhere has a template anyway. Stating it twice must spare many calls.
        let restating: Cost =
            family.keys.iter().map(|&key| RESTATED_KEY_COST + 2.0 * tree.cost(key)).sum();
        let is_small = family.keys.len() <= 2 || restating < CALL_COST * objects.len() as Cost;
        if family.members.len() > stats.distinct + 1 && !is_small {
            return false;
        }

        // Objects that mostly differ gain nothing from names.
        if stats.distinct * 4 > objects.len() * 3 {
            return true;
        }

        // Objects that repeat are better named, unless little in them varies.
        let mut varying_cost = 0.0;
        for cells in transpose(tree, objects, &family.keys) {
            let stats = self.counter.stats(tree, &cells);
            if stats.distinct > 1 || stats.present < cells.len() {
                varying_cost += stats.cost;
            }
        }
        let per_row = varying_cost / objects.len() as Cost;
        let named = NAME_COST + (per_row + 8.0) * stats.distinct as Cost / objects.len() as Cost;
        per_row < named
    }
}

/// Whether a value is a list of `len` items, which is one or more, and doesn't begin with an object.
fn is_tuple(tree: &Tree, cell: Id, len: usize) -> bool {
    tree.is(cell, Kind::List)
        && tree.children(cell).len() == len
        && !tree.is(tree.children(cell)[0], Kind::Object)
}

/// For each key, what each object has under it.
fn transpose(tree: &Tree, objects: &[Id], keys: &[Id]) -> Vec<Vec<Id>> {
    let mut columns: Vec<Vec<Id>> =
        keys.iter().map(|_| Vec::with_capacity(objects.len())).collect();
    for &object in objects {
        let values = tree.children(object);
        if values.len() == keys.len() {
            for (column, &value) in columns.iter_mut().zip(values) {
                column.push(value);
            }
            continue;
        }

        // An object's keys are a subsequence of its family's, so one pass pairs them.
        let mut fields = tree.fields(object).peekable();
        for (key, column) in keys.iter().zip(&mut columns) {
            match fields.next_if(|(own_key, _)| own_key == key) {
                Some((_, value)) => column.push(value),
                None => column.push(ABSENT),
            }
        }
    }
    columns
}
