//! Finds what a family's records are known by, however deep it lies. Values decide, never keys.

use std::cmp::Reverse;

use super::classify::{Likeness, is_locator, is_url, likeness};
use super::columns::{Column, Path, ValueCounter, longer_path};
use super::rows::Rows;
use crate::tree::{ABSENT, Id, Kind, Tree};

/// How deep within a record, and under how many keys of one object, an identity is looked for.
const MAX_DEPTH: usize = 32;
const MAX_KEYS: usize = 64;

/// Which rows a column tells apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    /// Those of each list, as `name` does for the containers of many pods.
    EachList,
    NineInTen,
    All,
}

/// Why a column may be the identity. Earlier fields outweigh later ones.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Evidence {
    /// Counts, times and URLs differ from row to row without naming anything.
    is_name_or_code: bool,
    depth: Reverse<usize>,
    scope: Scope,
    /// Whether it is the first of the record's own names and codes. Authors put the identity first.
    is_first: bool,
    /// A record's URL or path holds its identity.
    is_in_locator: bool,
    /// Names and ids stand together, so this counts the candidates in the same object.
    company: usize,
    likeness: Likeness,
}

/// The column that each row begins with. It may lie within one of `columns`.
pub(super) fn find_lead(
    tree: &Tree,
    counter: &mut ValueCounter,
    rows: &Rows,
    columns: &[Column],
) -> Option<Column> {
    // The entries of a map begin with their keys.
    if rows.are_in_table() && !rows.are_listed(tree) {
        return None;
    }

    let mut search = Search { tree, counter, rows, columns, candidates: Vec::new() };
    let first =
        columns.iter().position(|column| !column.is_constant() && !holds_urls(tree, column));
    for (number, column) in columns.iter().enumerate() {
        search.consider(column, first == Some(number) && column.path.len() == 1);
        if search.is_settled() {
            return search.into_best();
        }
    }

    if rows.are_listed(tree) {
        for column in columns {
            search.look_within(column);
        }
    }
    search.into_best()
}

struct Search<'s, 'a> {
    tree: &'s Tree<'a>,
    counter: &'s mut ValueCounter,
    rows: &'s Rows,
    columns: &'s [Column],
    candidates: Vec<(Evidence, Column)>,
}

impl Search<'_, '_> {
    /// Whether no two rows share the record's first name or code. Nothing outweighs that.
    fn is_settled(&self) -> bool {
        self.candidates
            .last()
            .is_some_and(|(evidence, _)| evidence.is_first && evidence.scope == Scope::All)
    }

    fn consider(&mut self, column: &Column, is_first: bool) {
        let is_in_most_rows = column.stats.present * 10 >= column.cells.len() * 9;
        if column.item.is_some() || !is_in_most_rows || column.stats.distinct < 2 {
            return;
        }
        if likeness(self.tree, column.stats.mode).is_none() {
            return;
        }
        let Some(scope) = self.scope(column) else { return };
        // One odd value makes the whole column as unlikely as it is.
        let Some(Some(likeness)) = column.sample().map(|cell| likeness(self.tree, cell)).min()
        else {
            return;
        };

        let is_in_locator = likeness > Likeness::Url && self.is_in_locator(column);
        let is_name_or_code = match likeness {
            Likeness::Time | Likeness::Url => false,
            Likeness::Number => is_in_locator || (is_first && self.is_serial(column, true)),
            _ => true,
        };
        if !is_name_or_code && !self.may_stand_in(column, scope, likeness) {
            return;
        }

        let is_link = likeness == Likeness::Path && is_one_collection(self.tree, column);
        let has_forerunner =
            self.candidates.iter().take(MAX_KEYS).any(|(evidence, _)| evidence.is_first);
        let evidence = Evidence {
            is_name_or_code,
            depth: Reverse(column.path.len()),
            scope,
            is_first: is_name_or_code && column.path.len() == 1 && !is_link && !has_forerunner,
            is_in_locator,
            company: 0,
            likeness,
        };
        let mut candidate = Column::new(column.path.clone(), column.cells.clone(), column.stats);
        candidate.is_identity = scope != Scope::EachList;
        self.candidates.push((evidence, candidate));
    }

    /// Whether a number, a URL or a time identifies the rows where nothing better does.
    fn may_stand_in(&self, column: &Column, scope: Scope, likeness: Likeness) -> bool {
        let is_one_list = self.rows.holder.is_some() && scope != Scope::EachList;
        is_one_list && (likeness != Likeness::Number || self.is_serial(column, false))
    }

    fn scope(&mut self, column: &Column) -> Option<Scope> {
        if column.stats.distinct >= self.rows.distinct {
            return Some(Scope::All);
        }
        if column.tells_apart(self.rows) {
            return Some(Scope::NineInTen);
        }
        if self.rows.holder.is_some() || !self.rows.are_listed(self.tree) {
            return None;
        }

        let tree = self.tree;
        let mut start = 0;
        let mut with_siblings = 0;
        for list in self.rows.objects.chunk_by(|&a, &b| tree.parent(a) == tree.parent(b)) {
            let cells = &column.cells[start..start + list.len()];
            start += list.len();
            // An object that several lists hold stands here once for each.
            let objects = list.chunk_by(|a, b| a == b).count();
            if objects > 1 {
                if self.counter.stats(tree, cells).distinct < objects {
                    return None;
                }
                with_siblings += objects;
            }
        }
        if with_siblings * 2 >= self.rows.distinct { Some(Scope::EachList) } else { None }
    }

    /// Whether numbers look handed out rather than measured: long, or in order, and of one width.
    ///
    /// The width may vary in a record's first field, which is where an id stands.
    fn is_serial(&self, column: &Column, is_first: bool) -> bool {
        const MIN_DIGITS: usize = 4;

        // By width and then by text, numbers sort by value.
        let texts = column.sample().map(|cell| self.tree.text(cell));
        let numbers: Vec<(usize, &str)> = texts.map(|text| (text.len(), text)).collect();
        let shortest = numbers.iter().map(|number| number.0).min().unwrap_or(0);
        let is_even = is_first || numbers.iter().all(|number| number.0 == shortest);

        let is_falling = numbers.iter().rev().is_sorted();
        numbers.is_sorted() || (is_even && (is_falling || shortest >= MIN_DIGITS))
    }

    /// Whether the first and the last row each have a URL or a path with the column's value as a part.
    fn is_in_locator(&self, column: &Column) -> bool {
        let tree = self.tree;
        [0, column.cells.len() - 1].into_iter().all(|row| {
            let cell = column.cells[row];
            let others = self.columns.iter().map(|other| other.cells[row]);
            let mut texts = others.filter(|&other| other != cell && tree.is(other, Kind::String));
            cell != ABSENT && texts.any(|other| ends_with_part(tree.text(other), tree.text(cell)))
        })
    }

    /// Considers the fields of a column's objects, which were not folded into the row.
    fn look_within(&mut self, column: &Column) {
        let depth = column.path.len() + 1;
        let is_outranked = self
            .candidates
            .iter()
            .any(|(evidence, _)| evidence.is_name_or_code && evidence.depth > Reverse(depth));
        if is_outranked || depth > MAX_DEPTH || !column.tells_apart(self.rows) {
            return;
        }

        let tree = self.tree;
        let Some(first) = column.sample().next().and_then(|cell| lone_object(tree, cell)) else {
            return;
        };
        let mut fields = Vec::new();
        for (place, &key) in tree.keys(first).iter().enumerate().take(MAX_KEYS) {
            let cells: Vec<Id> =
                column.cells.iter().map(|&cell| field_of(tree, cell, key, place)).collect();
            let stats = self.counter.stats(tree, &cells);
            fields.push(Column::new(longer_path(&column.path, key), cells, stats));
        }

        for field in &fields {
            self.consider(field, false);
        }
        for field in &fields {
            self.look_within(field);
        }
    }

    fn into_best(mut self) -> Option<Column> {
        let owners: Vec<Path> = self
            .candidates
            .iter()
            .take(MAX_KEYS)
            .map(|(_, column)| column.owner().into())
            .collect();
        for (evidence, column) in &mut self.candidates {
            evidence.company = owners.iter().filter(|owner| owner[..] == *column.owner()).count();
        }

        // Reversed, so that the earliest wins a tie.
        let best = self.candidates.into_iter().rev().max_by(|a, b| a.0.cmp(&b.0));
        best.map(|(_, column)| column)
    }
}

fn holds_urls(tree: &Tree, column: &Column) -> bool {
    column.sample().all(|cell| is_url(tree.text(cell)))
}

/// Whether a column's paths are links into one collection, as `projects/acme/zones/…` is.
fn is_one_collection(tree: &Tree, column: &Column) -> bool {
    let mut collections =
        column.sample().map(|cell| tree.text(cell).rsplit_once('/').map(|parts| parts.0));
    // With a colon it is a code such as an ARN, which programs want whole.
    let Some(first) = collections.next().flatten().filter(|first| !first.contains(':')) else {
        return false;
    };
    first.contains('/') && collections.all(|collection| collection == Some(first))
}

/// Whether a URL or a path has `part` as its last part.
fn ends_with_part(locator: &str, part: &str) -> bool {
    locator.strip_suffix(part).is_some_and(|before| before.ends_with(['/', ':', '=']))
        && is_locator(locator)
}

/// A cell's object, which may be alone in a list.
fn lone_object(tree: &Tree, cell: Id) -> Option<Id> {
    match tree.children(cell) {
        _ if tree.is(cell, Kind::Object) => Some(cell),
        &[only] if tree.is(cell, Kind::List) && tree.is(only, Kind::Object) => Some(only),
        _ => None,
    }
}

/// What a cell's object has under a key, which most likely stands at `place`.
fn field_of(tree: &Tree, cell: Id, key: Id, place: usize) -> Id {
    let Some(object) = lone_object(tree, cell) else { return ABSENT };
    if tree.keys(object).get(place) == Some(&key) {
        return tree.children(object)[place];
    }
    tree.fields(object).find(|&(own_key, _)| own_key == key).map_or(ABSENT, |(_, value)| value)
}
