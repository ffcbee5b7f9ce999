//! Turns columns that have their roles into a template: its parameters, their order and its body.

use foldhash::{HashMap, HashMapExt, HashSet};

use super::columns::{Column, Outline, Role};
use super::template::{Body, DEFAULTED, Fill, Home, Param, Pass, Piece, Template};
use super::traits::is_timestamp;
use crate::estimate::Cost;
use crate::tree::{Id, Kind, Tree};

/// The columns of a family's rows, and the object that they make.
pub(super) struct Draft {
    pub(super) outline: Outline,
    pub(super) columns: Vec<Column>,
    /// The objects and lists that were folded in, once for each row.
    pub(super) folded: Vec<Id>,
}

impl Draft {
    pub(super) fn positions(&self) -> usize {
        self.columns.iter().filter(|column| column.is_positional()).count()
    }

    /// Whether the signature alone can say it all, with the parameters as the fields.
    ///
    /// Not with a default between the positions: a reader would count it as one of them.
    fn is_record(&self) -> bool {
        let is_flat = self.folded.is_empty() && self.columns.iter().all(|column| !column.is_part());
        let rank = |column: &Column| match &column.role {
            Role::Heading(level) => usize::from(*level),
            Role::Position => 8,
            Role::Default(..) | Role::Fixed(_) => 9,
        };
        let is_ready = |number: usize, source: usize| {
            source < number || self.columns[source].holes().next().is_none()
        };
        let mut columns = self.columns.iter().enumerate();
        is_flat
            && self.columns.is_sorted_by_key(rank)
            && columns.all(|(number, column)| column.holes().all(|source| is_ready(number, source)))
    }

    /// What the definition and all rows cost, apart from what opens and closes each row.
    pub(super) fn cost(&self, tree: &Tree) -> Cost {
        let is_record = self.is_record();
        let column_cost = |column: &Column| {
            let is_stated_twice = !is_record && !matches!(column.role, Role::Fixed(_));
            column.cost + tree.cost(column.key()) * if is_stated_twice { 2.0 } else { 1.0 }
        };
        let frame = if is_record { 3.0 } else { 5.0 };
        frame + self.columns.iter().map(column_cost).sum::<Cost>() + self.folded_keys_cost(tree)
    }

    /// Gives up all defaults and constants if they cost more than they save, as they need a body.
    pub(super) fn flatten_if_cheaper(&mut self, tree: &Tree) {
        let fields = self.columns.iter().filter(|column| !column.is_part());
        let flat: Cost =
            fields.map(|column| column.positional_cost() + tree.cost(column.key())).sum();
        if self.folded.is_empty() && flat < self.cost(tree) {
            self.columns.retain(|column| !column.is_part());
            self.columns.iter_mut().for_each(Column::make_positional);
        }
    }

    /// Makes a default of each constant and pattern, so that a row that differs still fits.
    /// A time will differ, however often the samples agree on it.
    pub(super) fn loosen(&mut self, tree: &Tree) {
        for column in &mut self.columns {
            match &column.role {
                Role::Fixed(Fill::Value(value)) | Role::Default(Fill::Value(value), _)
                    if tree.is(*value, Kind::String) && is_timestamp(tree.text(*value)) =>
                {
                    column.make_positional();
                }
                Role::Fixed(fill) => {
                    column.role = Role::Default(fill.clone(), vec![true; column.cells.len()]);
                }
                _ => {}
            }
        }
    }

    /// The strings that all rows have under their own keys, which say what kind of row they are.
    pub(super) fn constant_strings(&self, tree: &Tree) -> Vec<Id> {
        let own = self
            .columns
            .iter()
            .rev()
            .filter(|column| column.path.len() == 1 && column.is_constant());
        own.map(|column| column.census.mode).filter(|&value| tree.is(value, Kind::String)).collect()
    }

    /// What the definition alone costs, roughly.
    pub(super) fn definition_cost(&self, tree: &Tree) -> Cost {
        let own = |column: &Column| {
            tree.cost(column.key())
                + if matches!(column.role, Role::Fixed(_)) { column.cost } else { 0.0 }
        };
        self.columns.iter().map(own).sum()
    }

    /// What the same objects cost with no template.
    pub(super) fn literal_cost(&self, tree: &Tree) -> Cost {
        let rows = self.columns[0].cells.len() as Cost;
        let fields = self.columns.iter().filter(|column| !column.is_part());
        let field_cost = |column: &Column| {
            column.census.cost + (tree.cost(column.key()) + 0.6) * column.census.present as Cost
        };
        fields.map(field_cost).sum::<Cost>() + rows * (1.5 + self.folded_keys_cost(tree))
    }

    fn folded_keys_cost(&self, tree: &Tree) -> Cost {
        fn within(tree: &Tree, outline: &Outline) -> Cost {
            match outline {
                Outline::Object(fields) => {
                    let folds =
                        fields.iter().filter(|field| !matches!(field.1, Outline::Column(_)));
                    folds.map(|(key, inner)| tree.cost(*key) + 1.5 + within(tree, inner)).sum()
                }
                Outline::List(items) => items.iter().map(|item| within(tree, item)).sum(),
                Outline::Column(_) => 0.0,
            }
        }
        within(tree, &self.outline)
    }

    pub(super) fn into_template(mut self, tree: &Tree, home: Home, objects: Vec<Id>) -> Template {
        let is_record = self.is_record();
        let order =
            if is_record { (0..self.columns.len()).collect() } else { self.parameter_order(tree) };
        let mut places = vec![None; self.columns.len()];
        order.iter().enumerate().for_each(|(place, &column)| places[column] = Some(place));
        let body = (!is_record).then(|| self.body(&self.outline, &places));
        let names = self.parameter_names(tree, &order);
        let params = order
            .iter()
            .zip(names)
            .map(|(&column, name)| self.columns[column].take_param(name, &places));
        Template { home, params: params.collect(), body, objects }
    }

    /// Long texts and nested records end a row, so that what identifies it is never behind them.
    fn parameter_order(&self, tree: &Tree) -> Vec<usize> {
        const LONG_TEXT: Cost = 16.0;
        let sources: HashSet<usize> = self.columns.iter().flat_map(Column::holes).collect();
        let rank = |(number, column): (usize, &Column)| {
            let holds_objects = |cell| {
                tree.has_items(cell)
                    && tree.children(cell).iter().any(|&item| tree.is(item, Kind::Object))
            };
            let is_long = column.census.cost > LONG_TEXT * column.census.present as Cost
                && !column.is_identity;
            let rank = match &column.role {
                Role::Position if column.sample().any(holds_objects) => (1, 1),
                Role::Position if is_long => (1, 0),
                Role::Position => {
                    (0, column.item.map_or(usize::from(column.path.len() > 1), |_| 2))
                }
                Role::Default(Fill::Value(_), _) => (2, 0),
                Role::Default(..) | Role::Fixed(_) if sources.contains(&number) => (2, 1),
                Role::Default(..) => (2, 2),
                Role::Heading(level) => (3, usize::from(*level)),
                Role::Fixed(_) => return None,
            };
            Some((rank, number))
        };
        let mut ranked: Vec<_> = self.columns.iter().enumerate().filter_map(rank).collect();
        ranked.sort_unstable();
        ranked.into_iter().map(|(_, number)| number).collect()
    }

    /// A parameter is called by its key, and by more of its path where that alone would mislead:
    /// when another field has the same key, or when it would pass for a field of the row itself.
    fn parameter_names(&self, tree: &Tree, order: &[usize]) -> Vec<String> {
        let is_own_field =
            |column: &Column| column.path.len() == 1 && !column.is_part() && column.item.is_none();
        if order.iter().all(|&number| is_own_field(&self.columns[number])) {
            return order
                .iter()
                .map(|&number| tree.text(self.columns[number].key()).to_owned())
                .collect();
        }
        let fields = || self.columns.iter().filter(|column| !column.is_part());
        // For each key: the path to the first object that has it, and whether another has it too.
        let mut owners: HashMap<Id, (&[Id], bool)> = HashMap::with_capacity(self.columns.len());
        for (path, at) in
            fields().flat_map(|column| (0..column.path.len()).map(|at| (&column.path, at)))
        {
            let (first, is_shared) = owners.entry(path[at]).or_insert((&path[..at], false));
            *is_shared |= *first != &path[..at];
        }
        let own_fields = || fields().filter(|column| column.path.len() == 1);
        let has_own_identity = own_fields().any(|column| column.is_identity);
        let own_keys: HashSet<&str> = own_fields().map(|column| tree.text(column.key())).collect();
        let mut taken = HashSet::default();
        let name = |&number: &usize| {
            let column = &self.columns[number];
            let path = &column.path;
            if is_own_field(column) {
                return tree.text(path[0]).to_owned();
            }
            let is_generic = has_own_identity && tree.cost(column.key()) <= 1.5;
            let needs_parent = !column.is_part() && (is_generic || owners[&column.key()].1);
            let dotted = |parents: usize| {
                let mut keys: Vec<_> = path[path.len() - 1 - parents..path.len() - 1]
                    .iter()
                    .map(|&key| tree.text(key))
                    .collect();
                keys.push(column.part_name.as_deref().unwrap_or(tree.text(column.key())));
                keys.join(".")
                    + &column.item.map(|place| format!("_{}", place + 1)).unwrap_or_default()
            };
            let numbered = (2..).map(|count| format!("{}_{count}", dotted(path.len() - 1)));
            let mut candidates =
                (usize::from(needs_parent)..path.len()).map(dotted).chain(numbered);
            candidates
                .find(|name| !own_keys.contains(name.as_str()) && taken.insert(name.clone()))
                .unwrap_or_default()
        };
        order.iter().map(name).collect()
    }

    fn body(&self, outline: &Outline, places: &[Option<usize>]) -> Body {
        match outline {
            Outline::Object(fields) => Body::Object(
                fields.iter().map(|(key, inner)| (*key, self.body(inner, places))).collect(),
            ),
            Outline::List(items) => {
                Body::List(items.iter().map(|item| self.body(item, places)).collect())
            }
            Outline::Column(number) => Body::Fill(match &self.columns[*number].role {
                Role::Fixed(fill) if places[*number].is_none() => renumbered(fill, places),
                _ => renumbered(&Fill::Pattern(vec![Piece::Hole(*number)]), places),
            }),
        }
    }
}

/// The same fill, its holes naming parameters instead of columns.
fn renumbered(fill: &Fill, places: &[Option<usize>]) -> Fill {
    let Fill::Pattern(pieces) = fill else { return fill.clone() };
    let renumber = |&piece: &Piece| match piece {
        Piece::Hole(column) => Piece::Hole(places[column].unwrap_or_default()),
        Piece::Text(_) => piece,
    };
    Fill::Pattern(pieces.iter().map(renumber).collect())
}

impl Column {
    /// The columns that fill its holes.
    fn holes(&self) -> impl Iterator<Item = usize> {
        let pieces = match &self.role {
            Role::Default(Fill::Pattern(pieces), _) | Role::Fixed(Fill::Pattern(pieces)) => {
                &pieces[..]
            }
            _ => &[],
        };
        pieces.iter().filter_map(|piece| match piece {
            Piece::Hole(column) => Some(*column),
            Piece::Text(_) => None,
        })
    }

    fn take_param(&mut self, name: String, places: &[Option<usize>]) -> Param {
        let mut args = std::mem::take(&mut self.cells);
        let pass = match &self.role {
            Role::Position => Pass::Position,
            Role::Heading(level) => Pass::Heading(*level),
            Role::Default(fill, fits) => {
                args.iter_mut()
                    .zip(fits)
                    .filter(|(_, fits)| **fits)
                    .for_each(|(arg, _)| *arg = DEFAULTED);
                Pass::Default(renumbered(fill, places))
            }
            Role::Fixed(fill) => {
                args.fill(DEFAULTED);
                Pass::Default(renumbered(fill, places))
            }
        };
        Param { name, pass, is_identity: self.is_identity, args }
    }
}
