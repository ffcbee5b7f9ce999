//! Turns columns that have their roles into a template: its parameters, their order and its body.

use compact_str::CompactString;
use foldhash::HashSet;
use smallvec::smallvec;

use super::classify::{is_timestamp, looks_like_id};
use super::columns::{Column, Outline, Role};
use super::defaults::Blanks;
use super::labels::label_parameters;
use super::template::{DEFAULTED, Fill, Home, Param, Pass, Piece, Template, TemplateBody};
use crate::estimate::Cost;
use crate::tree::{ABSENT, Id, Kind, Tree};

/// What a signature costs beside its keys.
const RECORD_COST: Cost = 3.0;

/// The columns of a family's rows, and the object that they make.
pub(super) struct ColumnSet {
    pub(super) outline: Outline,
    pub(super) columns: Vec<Column>,
    /// The objects and lists that were folded in, once for each row.
    pub(super) folded: Vec<Id>,
    /// Whether a body is worth having only so that a text can end each row.
    pub(super) moves_text_last: bool,
}

impl ColumnSet {
    pub(super) fn positions(&self) -> usize {
        self.columns.iter().filter(|column| column.is_positional()).count()
    }

    /// Makes the rows begin with a column, which is added as an echo if its objects could not be folded in.
    pub(super) fn lead_with(&mut self, lead: &Column) {
        let place = self.columns.iter().position(|column| column.path == lead.path);
        let place = place.unwrap_or_else(|| {
            let mut echo = Column::new(lead.path.clone(), lead.cells.clone(), lead.stats);
            echo.is_echo = true;
            self.columns.push(echo);
            self.columns.len() - 1
        });
        self.columns[place].is_lead = true;
        self.columns[place].is_identity = lead.is_identity;
    }

    /// Whether the object under a key repeats so much of its row that it should stay folded in,
    /// though `width` values then go by name.
    pub(super) fn shares_with_row(&self, key: Id, width: usize) -> bool {
        const NAMING_COST: Cost = 1.5;

        let crosses = |column: &&Column| {
            let is_within = column.path[0] == key;
            column.holes().any(|source| (self.columns[source].path[0] == key) != is_within)
        };
        let saving: Cost = self
            .columns
            .iter()
            .filter(crosses)
            .map(|column| column.positional_cost() - column.cost)
            .sum();
        saving > NAMING_COST * (width * self.columns[0].cells.len()) as Cost
    }

    /// Whether the signature alone can say it all, with the parameters as the fields.
    ///
    /// Not with a default between the positions: a reader would count it as one of them.
    fn is_record(&self) -> bool {
        let has_id_as_default = self
            .columns
            .iter()
            .any(|column| column.holds_ids && matches!(column.role, Role::Fixed(Fill::Value(_))));
        self.folded.is_empty()
            && self.fields().count() == self.columns.len()
            && self.columns.is_sorted_by_key(record_rank)
            && self.are_defaults_in_order()
            && !has_id_as_default
            && !self.moves_text_last
    }

    /// Whether each hole names an earlier column or one without holes, as the reader requires.
    fn are_defaults_in_order(&self) -> bool {
        self.columns.iter().enumerate().all(|(number, column)| {
            column
                .holes()
                .all(|source| source < number || self.columns[source].holes().next().is_none())
        })
    }

    /// The columns that are whole values of the object, and not a part or an echo of one.
    fn fields(&self) -> impl Iterator<Item = &Column> + Clone {
        self.columns.iter().filter(|column| !column.is_part() && !column.is_echo)
    }

    /// What the definition and all rows cost, apart from what opens and closes each row.
    pub(super) fn cost(&self, tree: &Tree) -> Cost {
        let is_record = self.is_record();
        let mut columns_cost = 0.0;
        for column in &self.columns {
            // With a body, a parameter's key stands both there and in the signature.
            let is_stated_twice = !is_record && !matches!(column.role, Role::Fixed(_));
            columns_cost += column.cost + tree.cost(column.key());
            if is_stated_twice {
                columns_cost += 2.0 * column.label_cost(tree) - tree.cost(column.key());
            }
        }

        let overhead = if is_record { RECORD_COST } else { RECORD_COST + 2.0 };
        overhead + columns_cost + folded_keys_cost(tree, &self.outline)
    }

    /// Gives up the defaults and constants that need a body, if they cost more than they save.
    ///
    /// Those after the last position need none, and stay.
    pub(super) fn flatten_if_cheaper(
        &mut self,
        tree: &Tree,
        max_positions: usize,
        may_have_gaps: bool,
    ) {
        let is_led_by_first = self.columns[1..].iter().all(|column| !column.is_lead);
        if !self.folded.is_empty() || !is_led_by_first {
            return;
        }

        let fields = self.fields().count();
        let after_positions = self.columns.iter().rposition(|column| {
            matches!(column.role, Role::Position | Role::Heading(_))
                || column.is_part()
                || column.holds_ids
        });
        let mut best = (self.cost(tree), None);
        for positions in [after_positions.map_or(1, |last| fields.min(last + 1)), fields] {
            let (flat, kept) = self.columns[..fields].split_at(positions);
            let keys_cost: Cost = self.fields().map(|column| tree.cost(column.key())).sum();
            let cost = RECORD_COST
                + keys_cost
                + flat.iter().map(Column::positional_cost).sum::<Cost>()
                + kept.iter().map(|column| column.cost).sum::<Cost>();
            let has_gaps = flat.iter().any(|column| column.stats.present < column.cells.len());
            let is_readable = positions <= max_positions
                && (may_have_gaps || !has_gaps)
                && kept.iter().flat_map(Column::holes).all(|source| source < positions)
                && Blanks::count(tree, flat.iter()).are_few();
            if cost < best.0 && is_readable {
                best = (cost, Some(positions));
            }
        }

        if let (_, Some(positions)) = best {
            self.columns.truncate(fields);
            for column in &mut self.columns[..positions] {
                column.make_positional();
            }
        }
    }

    /// A text that ends its row is easier to skim past, and its closing quote is free.
    pub(super) fn move_text_last_if_cheaper(&mut self, tree: &Tree) {
        let keys_cost: Cost = self.fields().map(|column| tree.cost(column.key())).sum();
        let positional = self.columns.iter().filter(|column| column.is_positional());
        let mut are_texts = positional.rev().map(|column| is_prose(tree, column));
        self.moves_text_last = self.columns[0].cells.len() as Cost > 2.0 * keys_cost
            && are_texts.next() == Some(false)
            && are_texts.any(|is_text| is_text);
    }

    /// Makes a default of each constant and pattern, so that a row that differs still fits.
    /// A time or an id will differ, however often the samples agree on it.
    pub(super) fn loosen(&mut self, tree: &Tree) {
        for column in &mut self.columns {
            match &column.role {
                Role::Fixed(Fill::Value(value)) | Role::Default(Fill::Value(value), _)
                    if *value != ABSENT
                        && (looks_like_id(tree, *value, false)
                            || is_timestamp(tree.text(*value))) =>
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
            let keys_cost = tree.cost(column.key()) * column.stats.present as Cost;
            fields_cost += column.stats.cost + column.stats.colons_cost + keys_cost;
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
        let names = label_parameters(tree, &self.columns, &order);
        let mut params = Vec::with_capacity(order.len());
        for (&column, name) in order.iter().zip(names) {
            params.push(self.columns[column].take_param(name, &places));
        }
        Template { home, params, body, objects }
    }

    /// The columns that become parameters, in the order of the signature.
    fn parameter_order(&self, tree: &Tree) -> Vec<usize> {
        let sources: HashSet<usize> = self.columns.iter().flat_map(Column::holes).collect();
        let lead = self.columns.iter().find(|column| column.is_lead);
        let mut ranked = Vec::new();
        for (number, column) in self.columns.iter().enumerate() {
            let rank = match &column.role {
                Role::Position => position_rank(tree, column, lead),
                Role::Default(Fill::Value(_), _)
                    if column.holds_records && !sources.contains(&number) =>
                {
                    Rank::NamedRecords
                }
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
                _ => renumbered(&Fill::Pattern(smallvec![Piece::Hole(*number)]), places),
            }),
        }
    }
}

/// Where a parameter stands in a signature, first to last.
///
/// Long texts and nested records end a row, so that what identifies it is never behind them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Lead,
    /// Another identity in the nested object that the lead is from.
    BesideLead,
    OwnField,
    NestedField,
    TupleItem,
    LongText,
    Records,
    DefaultValue,
    /// A constant or a pattern that fills the holes of other columns.
    HoleSource,
    DefaultPattern,
    NamedRecords,
    Heading(u8),
}

fn position_rank(tree: &Tree, column: &Column, lead: Option<&Column>) -> Rank {
    let is_beside_lead =
        column.path.len() > 1 && lead.is_some_and(|lead| lead.owner() == column.owner());
    if column.is_lead {
        Rank::Lead
    } else if is_beside_lead && column.is_identity {
        Rank::BesideLead
    } else if column.sample().any(|cell| holds_objects(tree, cell)) {
        Rank::Records
    } else if is_prose(tree, column) || (is_longer_than(column, 16.0) && !column.is_identity) {
        Rank::LongText
    } else if column.item.is_some() {
        Rank::TupleItem
    } else if column.path.len() > 1 {
        Rank::NestedField
    } else {
        Rank::OwnField
    }
}

fn is_longer_than(column: &Column, mean_cost: Cost) -> bool {
    column.stats.cost > mean_cost * column.stats.present as Cost
}

/// Whether a column has sentences, which need quotes under any delimiter.
fn is_prose(tree: &Tree, column: &Column) -> bool {
    !column.is_identity
        && is_longer_than(column, 8.0)
        && column.sample().all(|cell| tree.text(cell).contains(' '))
}

fn holds_objects(tree: &Tree, cell: Id) -> bool {
    tree.has_items(cell) && tree.children(cell).iter().any(|&item| tree.is(item, Kind::Object))
}

/// A record's fields must come in this order: headings from the outermost, the lead, other positions,
/// defaults, and last those of them that may take several lines.
fn record_rank(column: &Column) -> usize {
    match &column.role {
        Role::Heading(level) => usize::from(*level),
        Role::Position if column.is_lead => 7,
        Role::Position => 8,
        Role::Default(..) if column.holds_records => 10,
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
    fn take_param(&mut self, name: CompactString, places: &[Option<usize>]) -> Param {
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
