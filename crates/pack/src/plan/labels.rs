//! Labels each parameter by its key, and by as much of its path as keeps it from passing for another.

use compact_str::{CompactString, format_compact};
use foldhash::{HashMap, HashSet};

use super::columns::{Column, Path};
use crate::tree::{Id, Tree, is_container};

/// The labels of the columns that `order` lists.
pub(super) fn label_parameters(
    tree: &Tree,
    columns: &[Column],
    order: &[usize],
) -> Vec<CompactString> {
    let params = order.iter().map(|&number| &columns[number]);
    if params.clone().all(Column::is_own_field) {
        return params.map(|column| tree.text(column.key()).into()).collect();
    }

    let places = Places::find(tree, columns, params.clone());
    let own_fields = columns.iter().filter(|column| column.is_own_field());
    let has_own_identity = own_fields.clone().any(|column| column.is_identity);
    let own_keys: HashSet<&str> = own_fields.map(|column| tree.text(column.key())).collect();

    let mut taken: HashSet<CompactString> = HashSet::default();
    let mut labels = Vec::with_capacity(order.len());
    for column in params {
        if column.is_own_field() {
            labels.push(tree.text(column.key()).into());
            continue;
        }

        // A short key such as `id` would pass for the row's own, even where the row has no such key.
        let is_generic = has_own_identity
            && !column.is_part()
            && !is_container(column.stats.mode)
            && tree.cost(column.key()) <= 1.5;
        let depth = column.path.len();
        let parents = places.parents_needed(&column.path).max(usize::from(is_generic));

        let dotted = (parents..depth).map(|parents| column.dotted_label(tree, parents));
        let numbered =
            (2..).map(|count| format_compact!("{}_{count}", column.dotted_label(tree, depth - 1)));
        let label = dotted
            .chain(numbered)
            .find(|label| !own_keys.contains(label.as_str()) && !taken.contains(label))
            .expect("the numbered labels don't run out");
        taken.insert(label.clone());
        labels.push(label);
    }
    labels
}

/// Where in a record the keys of its nested parameters stand, within any of its values too.
struct Places<'t, 'a> {
    tree: &'t Tree<'a>,
    /// For each such key, the paths that end in it.
    of_key: HashMap<Id, Vec<Path>>,
    /// That of the deepest parameter. A deeper place can't be taken for any of them.
    max_depth: usize,
}

impl<'t, 'a> Places<'t, 'a> {
    /// A key with more places than this is labelled by its whole path.
    const MAX_PLACES: usize = 16;

    fn find<'c>(
        tree: &'t Tree<'a>,
        columns: &[Column],
        params: impl Iterator<Item = &'c Column>,
    ) -> Self {
        let mut places = Self { tree, of_key: HashMap::default(), max_depth: 0 };
        for param in params.filter(|param| param.path.len() > 1) {
            places.of_key.entry(param.key()).or_default();
            places.max_depth = places.max_depth.max(param.path.len());
        }

        for column in columns {
            for depth in 1..=column.path.len() {
                places.note(&column.path[..depth]);
            }

            let mut path = column.path.clone();
            for run in column.cells.chunk_by(|a, b| a == b) {
                places.walk(run[0], &mut path);
            }
        }
        places
    }

    fn note(&mut self, path: &[Id]) {
        if let Some(known) = self.of_key.get_mut(&path[path.len() - 1])
            && known.len() <= Self::MAX_PLACES
            && !known.iter().any(|other| other[..] == *path)
        {
            known.push(path.into());
        }
    }

    fn walk(&mut self, value: Id, path: &mut Path) {
        if !is_container(value) || path.len() >= self.max_depth {
            return;
        }

        let tree = self.tree;
        let keys = tree.keys(value);
        for (place, &item) in tree.children(value).iter().enumerate() {
            let Some(&key) = keys.get(place) else {
                self.walk(item, path);
                continue;
            };
            path.push(key);
            self.note(path);
            self.walk(item, path);
            path.pop();
        }
    }

    /// How many of the keys above it a label needs: none at the shallowest place of its key, and
    /// else enough to fit no other place.
    fn parents_needed(&self, path: &[Id]) -> usize {
        let all_parents = path.len() - 1;
        let Some(places) = self.of_key.get(&path[all_parents]) else { return 0 };
        if places.len() > Self::MAX_PLACES {
            return all_parents;
        }

        let others = places.iter().filter(|other| other[..] != *path);
        if others.clone().all(|other| other.len() > path.len()) {
            return 0;
        }
        let fits_no_other = |&parents: &usize| {
            !others.clone().any(|other| other.ends_with(&path[all_parents - parents..]))
        };
        (1..all_parents).find(fits_no_other).unwrap_or(all_parents)
    }
}

impl Column {
    /// Whether it is a whole field of the row itself.
    fn is_own_field(&self) -> bool {
        self.path.len() == 1 && !self.is_part() && self.item.is_none()
    }

    /// Its key after the last `parents` keys above it: `user.id`, or `point_2` for an item.
    fn dotted_label(&self, tree: &Tree, parents: usize) -> CompactString {
        let last = self.path.len() - 1;
        let mut label = CompactString::default();
        for &key in &self.path[last - parents..last] {
            label.push_str(tree.text(key));
            label.push('.');
        }

        label.push_str(self.part_name.as_deref().unwrap_or(tree.text(self.key())));
        match self.item {
            Some(place) => format_compact!("{label}_{}", place + 1),
            None => label,
        }
    }
}
