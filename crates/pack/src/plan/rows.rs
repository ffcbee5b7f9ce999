//! Which of a family's objects will be written, how often, and whether one table holds them all.

use foldhash::HashSet;

use super::LONG_LIST;
use super::classify::is_blank;
use super::column_set::ColumnSet;
use super::columns::Role;
use super::families::{Families, Family, is_map};
use super::template::{Fill, MAX_BLANKS};
use crate::estimate::Cost;
use crate::tree::{ABSENT, Id, Kind, Tree};

/// An object cheaper than this is written each time that it occurs, not named.
const SMALL_OBJECT: Cost = 8.0;

/// The objects that a template is drafted for.
pub(super) struct Rows {
    pub(super) family: usize,
    pub(super) objects: Vec<Id>,
    pub(super) distinct: usize,
    /// The one list or map that holds them all, if there is one.
    pub(super) holder: Option<Id>,
    /// Whether nearly all are rows of long tables.
    pub(super) are_tabular: bool,
}

impl Rows {
    /// The rows of a table at the plain level: the items of a list or the values of an object, if
    /// they are all of one family.
    ///
    /// That level passes nothing by name, so an object with too many blanks is written out instead.
    pub(super) fn plain(tree: &Tree, families: &Families, holder: Id) -> Option<Self> {
        let items = tree.children(holder);
        let family = families.of(tree, *items.get(1)?)?;
        if !items.iter().all(|&item| families.of(tree, item) == Some(family)) {
            return None;
        }

        let columns = items.iter().flat_map(|&item| tree.keys(item)).collect::<HashSet<_>>().len();
        let mut objects = items.to_vec();
        objects.retain(|&object| {
            let filled = tree.children(object).iter().filter(|&&cell| !is_blank(tree, cell));
            columns - filled.count() <= MAX_BLANKS
        });
        if objects.len() < 2 || objects.len() * 2 <= items.len() {
            return None;
        }
        Some(Self {
            family,
            distinct: objects.len(),
            objects,
            holder: Some(holder),
            are_tabular: true,
        })
    }

    pub(super) fn are_in_table(&self) -> bool {
        self.holder.is_some() || self.are_tabular
    }

    /// Whether they are items of lists, rather than values under keys.
    pub(super) fn are_listed(&self, tree: &Tree) -> bool {
        tree.is(tree.parent(self.objects[self.objects.len() / 2]), Kind::List)
    }
}

/// For each container, the places that still need it written, after the templates so far.
pub(super) struct LiveCounts {
    live: Vec<u32>,
    /// How many of all its places are in long lists or maps.
    in_tables: Vec<u32>,
}

impl LiveCounts {
    pub(super) fn new(tree: &Tree) -> Self {
        let mut live: Vec<u32> = tree.containers().map(|id| tree.refs(id)).collect();

        // No container holds the root, but it is written once.
        if let Some(root) = live.get_mut(tree.root as usize) {
            *root += 1;
        }

        let mut in_tables = vec![0; tree.containers().len()];
        for holder in tree.containers() {
            let items = tree.children(holder);
            let is_table = items.len() >= LONG_LIST
                && (tree.kind(holder) == Kind::List || is_map(tree, holder));
            if !is_table {
                continue;
            }
            for &item in items {
                if let Some(count) = in_tables.get_mut(item as usize) {
                    *count += 1;
                }
            }
        }
        Self { live, in_tables }
    }

    fn live(&self, id: Id) -> usize {
        self.live[id as usize] as usize
    }

    /// The members of a family that are still to be written: all together, or apart by their key.
    ///
    /// A template for `seats` and `prices` alike would have a long name, or a wrong one. So where a
    /// definition is cheap beside `calls_per_member`, each key gets its own.
    pub(super) fn groups(
        &self,
        tree: &Tree,
        family: &Family,
        calls_per_member: Cost,
    ) -> Vec<Vec<Id>> {
        const MAX_KEYS: usize = 3;

        let members: Vec<Id> =
            family.members.iter().copied().filter(|&id| self.live(id) > 0).collect();
        let mut groups: Vec<Vec<Id>> = Vec::new();
        for &id in &members {
            match groups.iter().position(|group| tree.label(group[0]) == tree.label(id)) {
                Some(group) => groups[group].push(id),
                None if groups.len() < MAX_KEYS => groups.push(vec![id]),
                None => return vec![members],
            }
        }

        let definition = 3.0 + family.keys.iter().map(|&key| tree.cost(key)).sum::<Cost>();
        let is_worth_its_own = |group: &Vec<Id>| {
            group.len() > 1 && 4.0 * calls_per_member * group.len() as Cost > definition
        };
        let has_main_key = groups.iter().any(|group| group.len() * 4 >= members.len() * 3);
        if !has_main_key && groups.iter().all(is_worth_its_own) { groups } else { vec![members] }
    }

    /// The rows that some members of a family make, if there are several.
    pub(super) fn rows(
        &self,
        tree: &Tree,
        families: &Families,
        family: usize,
        members: &[Id],
    ) -> Option<Rows> {
        let (holder, objects) = match self.sole_holder(tree, families, members) {
            Some((holder, objects)) => (Some(holder), objects),
            None => (None, self.as_written(tree, members)),
        };
        if objects.len() < 2 {
            return None;
        }

        let in_tables = objects.iter().filter(|&&id| self.in_tables[id as usize] > 0).count();
        let are_tabular = in_tables * 10 >= objects.len() * 9;
        Some(Rows { family, objects, distinct: members.len(), holder, are_tabular })
    }

    /// Each member, as often as it will be written.
    fn as_written(&self, tree: &Tree, members: &[Id]) -> Vec<Id> {
        members.iter().flat_map(|&id| std::iter::repeat_n(id, self.writings(tree, id))).collect()
    }

    /// A large object that repeats outside tables will be named, and so is written once.
    fn writings(&self, tree: &Tree, id: Id) -> usize {
        if tree.cost(id) < SMALL_OBJECT {
            return self.live(id);
        }
        let as_row =
            if tree.is(tree.parent(id), Kind::List) { self.in_tables[id as usize] } else { 0 };
        self.live(id).min(as_row as usize).max(1)
    }

    /// The list or map that has a family to itself, and the family's objects in it.
    fn sole_holder(
        &self,
        tree: &Tree,
        families: &Families,
        members: &[Id],
    ) -> Option<(Id, Vec<Id>)> {
        let middle = *members.get(members.len() / 2)?;
        let holder = tree.parent(middle);
        if holder == ABSENT || self.live(holder) == 0 {
            return None;
        }

        let items = tree.children(holder);
        let uses: usize = members.iter().map(|&id| self.live(id)).sum();
        // Beside a long table, an odd object of the same shape is better written out.
        let min_rows = uses - usize::from(uses > 4 * LONG_LIST);
        if !(min_rows..2 * uses).contains(&items.len()) {
            return None;
        }

        let family = families.of(tree, middle);
        let objects: Vec<Id> =
            items.iter().copied().filter(|&item| families.of(tree, item) == family).collect();
        let is_collection = if tree.kind(holder) == Kind::List {
            objects.len() * 2 > items.len()
        } else {
            // A map with a family of its own kind may be taken apart by their template.
            let is_lone =
                families.of(tree, holder).is_none_or(|own| families.all[own].members.len() == 1);
            objects.len() == items.len() && is_lone && tree.refs(holder) <= 1
        };
        if is_collection && objects.len() >= min_rows { Some((holder, objects)) } else { None }
    }

    /// Notes that an object no longer writes the containers that a known template states for it.
    pub(super) fn retire_within(&mut self, object: Id, covered: &[Id]) {
        if self.live(object) == 0 {
            return;
        }
        for &id in covered {
            self.release(id, 1, 0);
        }
    }

    /// Takes `times` from a container's count, down to `floor`. A scalar has no count.
    fn release(&mut self, id: Id, times: usize, floor: u32) {
        if let Some(live) = self.live.get_mut(id as usize) {
            *live = live.saturating_sub(times as u32).max(floor);
        }
    }

    /// Notes that some rows no longer write what their new template states for them.
    pub(super) fn retire(&mut self, column_set: &ColumnSet) {
        for &id in &column_set.folded {
            self.release(id, 1, 0);
        }

        for column in &column_set.columns {
            if let Role::Fixed(Fill::Value(value)) | Role::Default(Fill::Value(value), _) =
                column.role
            {
                // The definition still writes it once.
                self.release(value, column.stats.mode_count - 1, 1);
            }
        }
    }
}
