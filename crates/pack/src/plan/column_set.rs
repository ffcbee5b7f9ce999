//! Turns columns that have their roles into a template: its parameters, their order and its body.

use foldhash::{HashMap, HashMapExt, HashSet};

use super::classify::is_timestamp;
use super::columns::{Column, Outline, Role};
use super::template::{DEFAULTED, Fill, Home, Param, Pass, Piece, Template, TemplateBody};
use crate::estimate::Cost;
use crate::tree::{Id, Kind, Tree};

/// The columns of a family's rows, and the object that they make.
pub(super) struct ColumnSet {
    pub(super) outline: Outline,
    pub(super) columns: Vec<Column>,
    /// The objects and lists that were folded in, once for each row.
    pub(super) folded: Vec<Id>,
}

impl ColumnSet {
    pub(super) fn positions(&self) -> usize {
        self.columns.iter().filter(|column| column.is_positional()).count()
    }

    /// Whether the signature alone can say it all, with the parameters as the fields.
    ///
    /// Not with a default between the positions: a reader would count it as one of them.
    fn is_record(&self) -> bool {
        let is_flat = self.folded.is_empty() && self.columns.iter().all(|column| !column.is_part());
        is_flat && self.columns.is_sorted_by_key(record_rank) && self.are_defaults_in_order()
    }

    /// Whether each hole names an earlier column or one without holes, as the reader requires.
    fn are_defaults_in_order(&self) -> bool {
        self.columns.iter().enumerate().all(|(number, column)| {
            column
                .holes()
                .all(|source| source < number || self.columns[source].holes().next().is_none())
        })
    }

    /// The columns that are whole values of the object, and not the varying part of one.
    fn fields(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| !column.is_part())
    }

    /// What the definition and all rows cost, apart from what opens and closes each row.
    pub(super) fn cost(&self, tree: &Tree) -> Cost {
        let is_record = self.is_record();
        let mut columns_cost = 0.0;
        for column in &self.columns {
            // With a body, a parameter's key stands both there and in the signature.
            let is_stated_twice = !is_record && !matches!(column.role, Role::Fixed(_));
            let mentions = if is_stated_twice { 2.0 } else { 1.0 };
            columns_cost += column.cost + tree.cost(column.key()) * mentions;
        }

        let overhead = if is_record { 3.0 } else { 5.0 };
        overhead + columns_cost + folded_keys_cost(tree, &self.outline)
    }

    /// Gives up all defaults and constants if they cost more than they save, as they need a body.
    pub(super) fn flatten_if_cheaper(&mut self, tree: &Tree) {
        let flat: Cost =
            self.fields().map(|column| column.positional_cost() + tree.cost(column.key())).sum();
        if self.folded.is_empty() && flat < self.cost(tree) {
            self.columns.retain(|column| !column.is_part());
            for column in &mut self.columns {
                column.make_positional();
            }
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
        own.map(|column| column.stats.mode).filter(|&value| tree.is(value, Kind::String)).collect()
    }

    /// What the definition alone costs, roughly.
    pub(super) fn definition_cost(&self, tree: &Tree) -> Cost {
        let mut cost = 0.0;
        for column in &self.columns {
            let fixed_cost = if matches!(column.role, Role::Fixed(_)) { column.cost } else { 0.0 };
            cost += tree.cost(column.key()) + fixed_cost;
        }
        cost
    }

    /// What the same objects cost with no template.
    pub(super) fn literal_cost(&self, tree: &Tree) -> Cost {
        let rows = self.columns[0].cells.len() as Cost;
        let mut fields_cost = 0.0;
        for column in self.fields() {
            let key_cost = tree.cost(column.key()) + 0.6;
            fields_cost += column.stats.cost + key_cost * column.stats.present as Cost;
        }
        fields_cost + rows * (1.5 + folded_keys_cost(tree, &self.outline))
    }

    pub(super) fn into_template(mut self, tree: &Tree, home: Home, objects: Vec<Id>) -> Template {
        let is_record = self.is_record();
        let order =
            if is_record { (0..self.columns.len()).collect() } else { self.parameter_order(tree) };

        // For each column, its place among the parameters, if it is one.
        let mut places = vec![None; self.columns.len()];
        for (place, &column) in order.iter().enumerate() {
            places[column] = Some(place);
        }

        let body = if is_record { None } else { Some(self.body(&self.outline, &places)) };
        let names = self.parameter_names(tree, &order);
        let mut params = Vec::with_capacity(order.len());
        for (&column, name) in order.iter().zip(names) {
            params.push(self.columns[column].take_param(name, &places));
        }
        Template { home, params, body, objects }
    }

    /// The columns that become parameters, in the order of the signature.
    fn parameter_order(&self, tree: &Tree) -> Vec<usize> {
        let sources: HashSet<usize> = self.columns.iter().flat_map(Column::holes).collect();
        let mut ranked = Vec::new();
        for (number, column) in self.columns.iter().enumerate() {
            let rank = match &column.role {
                Role::Position => position_rank(tree, column),
                Role::Default(Fill::Value(_), _) => Rank::DefaultValue,
                Role::Default(..) | Role::Fixed(_) if sources.contains(&number) => Rank::HoleSource,
                Role::Default(..) => Rank::DefaultPattern,
                Role::Heading(level) => Rank::Heading(*level),
                // The body states it, so it is no parameter.
                Role::Fixed(_) => continue,
            };
            ranked.push((rank, number));
        }

        ranked.sort_unstable();
        ranked.into_iter().map(|(_, number)| number).collect()
    }

    /// A parameter is called by its key, and by more of its path where that alone would mislead:
    /// when another field has the same key, or when it would pass for a field of the row itself.
    fn parameter_names(&self, tree: &Tree, order: &[usize]) -> Vec<String> {
        let params = order.iter().map(|&number| &self.columns[number]);
        if params.clone().all(Column::is_own_field) {
            return params.map(|column| tree.text(column.key()).to_owned()).collect();
        }

        let mut has_own_identity = false;
        let mut taken: HashSet<String> = HashSet::default();
        let mut own_keys: HashSet<&str> = HashSet::default();
        for column in self.fields().filter(|column| column.path.len() == 1) {
            has_own_identity |= column.is_identity;
            own_keys.insert(tree.text(column.key()));
        }
        let ambiguous = self.ambiguous_keys();

        let mut names = Vec::with_capacity(order.len());
        for column in params {
            if column.is_own_field() {
                names.push(tree.text(column.key()).to_owned());
                continue;
            }

            // A short key such as `id` would pass for the row's own.
            let is_generic = has_own_identity && tree.cost(column.key()) <= 1.5;
            let needs_parent =
                !column.is_part() && (is_generic || ambiguous.contains(&column.key()));

            let depth = column.path.len();
            let dotted =
                (usize::from(needs_parent)..depth).map(|parents| column.dotted_name(tree, parents));
            let numbered =
                (2..).map(|count| format!("{}_{count}", column.dotted_name(tree, depth - 1)));
            let name = dotted
                .chain(numbered)
                .find(|name| !own_keys.contains(name.as_str()) && !taken.contains(name))
                .expect("the numbered names don't run out");
            taken.insert(name.clone());
            names.push(name);
        }
        names
    }

    /// The keys that more than one of the row's objects have.
    fn ambiguous_keys(&self) -> HashSet<Id> {
        // For each key, the path to the first object that has it.
        let mut owners: HashMap<Id, &[Id]> = HashMap::with_capacity(self.columns.len());
        let mut ambiguous = HashSet::default();
        for column in self.fields() {
            for (depth, &key) in column.path.iter().enumerate() {
                let owner = &column.path[..depth];
                if *owners.entry(key).or_insert(owner) != owner {
                    ambiguous.insert(key);
                }
            }
        }
        ambiguous
    }

    fn body(&self, outline: &Outline, places: &[Option<usize>]) -> TemplateBody {
        match outline {
            Outline::Object(fields) => TemplateBody::Object(
                fields.iter().map(|(key, inner)| (*key, self.body(inner, places))).collect(),
            ),
            Outline::List(items) => {
                TemplateBody::List(items.iter().map(|item| self.body(item, places)).collect())
            }
            Outline::Column(number) => TemplateBody::Fill(match &self.columns[*number].role {
                Role::Fixed(fill) if places[*number].is_none() => renumbered(fill, places),
                _ => renumbered(&Fill::Pattern(vec![Piece::Hole(*number)]), places),
            }),
        }
    }
}

/// Where a parameter stands in a signature, first to last.
///
/// Long texts and nested records end a row, so that what identifies it is never behind them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    OwnField,
    NestedField,
    TupleItem,
    LongText,
    Records,
    DefaultValue,
    /// A constant or a pattern that fills the holes of other columns.
    HoleSource,
    DefaultPattern,
    Heading(u8),
}

fn position_rank(tree: &Tree, column: &Column) -> Rank {
    const LONG_TEXT: Cost = 16.0;

    let is_long = column.stats.cost > LONG_TEXT * column.stats.present as Cost;
    if column.sample().any(|cell| holds_objects(tree, cell)) {
        Rank::Records
    } else if is_long && !column.is_identity {
        Rank::LongText
    } else if column.item.is_some() {
        Rank::TupleItem
    } else if column.path.len() > 1 {
        Rank::NestedField
    } else {
        Rank::OwnField
    }
}

fn holds_objects(tree: &Tree, cell: Id) -> bool {
    tree.has_items(cell) && tree.children(cell).iter().any(|&item| tree.is(item, Kind::Object))
}

/// A record's fields must come in this order: headings from the outermost, positions, defaults.
fn record_rank(column: &Column) -> usize {
    match &column.role {
        Role::Heading(level) => usize::from(*level),
        Role::Position => 8,
        Role::Default(..) | Role::Fixed(_) => 9,
    }
}

/// What the keys and brackets of the objects that were folded in cost, once.
fn folded_keys_cost(tree: &Tree, outline: &Outline) -> Cost {
    match outline {
        Outline::Object(fields) => fields
            .iter()
            .filter(|(_, inner)| !matches!(inner, Outline::Column(_)))
            .map(|(key, inner)| tree.cost(*key) + 1.5 + folded_keys_cost(tree, inner))
            .sum(),
        Outline::List(items) => items.iter().map(|item| folded_keys_cost(tree, item)).sum(),
        Outline::Column(_) => 0.0,
    }
}

/// The same fill, its holes naming parameters instead of columns.
fn renumbered(fill: &Fill, places: &[Option<usize>]) -> Fill {
    let Fill::Pattern(pieces) = fill else { return fill.clone() };
    let renumbered = pieces.iter().map(|&piece| match piece {
        // Every source of a hole is a parameter. If one weren't, reading the text back would
        // fail and the JSON would go out instead, which is better than a panic.
        Piece::Hole(column) => Piece::Hole(places[column].unwrap_or(0)),
        Piece::Text(_) => piece,
    });
    Fill::Pattern(renumbered.collect())
}

impl Column {
    /// Whether it is a whole field of the row itself.
    fn is_own_field(&self) -> bool {
        self.path.len() == 1 && !self.is_part() && self.item.is_none()
    }

    /// Its name after the last `parents` keys above it: `user.id`, or `point_2` for an item.
    fn dotted_name(&self, tree: &Tree, parents: usize) -> String {
        let last = self.path.len() - 1;
        let mut name = String::new();
        for &key in &self.path[last - parents..last] {
            name.push_str(tree.text(key));
            name.push('.');
        }

        name.push_str(self.part_name.as_deref().unwrap_or(tree.text(self.key())));
        match self.item {
            Some(place) => format!("{name}_{}", place + 1),
            None => name,
        }
    }

    fn take_param(&mut self, name: String, places: &[Option<usize>]) -> Param {
        let mut args = std::mem::take(&mut self.cells);
        let pass = match &self.role {
            Role::Position => Pass::Position,
            Role::Heading(level) => Pass::Heading(*level),
            Role::Default(fill, fits) => {
                for (arg, &fits) in args.iter_mut().zip(fits) {
                    if fits {
                        *arg = DEFAULTED;
                    }
                }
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
