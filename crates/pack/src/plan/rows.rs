//! Which of a family's objects will be written, how often, and whether one table holds them all.

use super::LONG_LIST;
use super::columns::Role;
use super::families::{Families, is_map};
use super::signature::Draft;
use super::template::Fill;
use crate::estimate::Cost;
use crate::tree::{ABSENT, Id, Kind, Tree};

/// An object cheaper than this is written each time that it occurs, not named.
const SMALL_OBJECT: Cost = 12.0;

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
    /// The items of a list or the values of an object, if they are all of one family.
    pub(super) fn held_by(tree: &Tree, families: &Families, holder: Id) -> Option<Self> {
        let items = tree.children(holder);
        let family = families.of(tree, *items.get(1)?)?;
        items.iter().all(|&item| families.of(tree, item) == Some(family)).then(|| Self {
            family,
            objects: items.to_vec(),
            distinct: items.len(),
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
pub(super) struct Places {
    live: Vec<u32>,
    /// How many of all its places are in long lists or maps.
    in_tables: Vec<u32>,
}

impl Places {
    pub(super) fn new(tree: &Tree) -> Self {
        let mut live: Vec<u32> = tree.containers().map(|id| tree.refs(id)).collect();
        if let Some(root) = live.get_mut(tree.root as usize) {
            *root += 1;
        }
        let mut in_tables = vec![0; tree.containers().len()];
        let is_long = |&id: &Id| {
            tree.children(id).len() >= LONG_LIST
                && (tree.kind(id) == Kind::List || is_map(tree, id))
        };
        for &item in tree.containers().filter(is_long).flat_map(|holder| tree.children(holder)) {
            if let Some(places) = in_tables.get_mut(item as usize) {
                *places += 1;
            }
        }
        Self { live, in_tables }
    }

    fn live(&self, id: Id) -> usize {
        self.live[id as usize] as usize
    }

    /// A family's rows, if it has several.
    pub(super) fn rows(&self, tree: &Tree, families: &Families, family: usize) -> Option<Rows> {
        let members = families.all[family].members.iter().copied().filter(|&id| self.live(id) > 0);
        let members: Vec<Id> = members.collect();
        let (holder, objects) = match self.sole_holder(tree, families, &members) {
            Some((holder, objects)) => (Some(holder), objects),
            None => (
                None,
                members
                    .iter()
                    .flat_map(|&id| std::iter::repeat_n(id, self.writings(tree, id)))
                    .collect(),
            ),
        };
        let in_tables = objects.iter().filter(|&&id| self.in_tables[id as usize] > 0).count();
        let are_tabular = in_tables * 10 >= objects.len() * 9;
        (objects.len() > 1).then_some(Rows {
            family,
            objects,
            distinct: members.len(),
            holder,
            are_tabular,
        })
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
        let holder = Some(tree.parent(middle))
            .filter(|&holder| holder != ABSENT && self.live(holder) > 0)?;
        let (items, places) =
            (tree.children(holder), members.iter().map(|&id| self.live(id)).sum::<usize>());
        // Beside a long table, an odd object of the same shape is better written out.
        let fewest = places - usize::from(places > 4 * LONG_LIST);
        if !(fewest..2 * places).contains(&items.len()) {
            return None;
        }
        let is_member = |item: &Id| families.of(tree, *item) == families.of(tree, middle);
        let objects: Vec<Id> = items.iter().copied().filter(is_member).collect();
        let is_collection = if tree.kind(holder) == Kind::List {
            objects.len() * 2 > items.len()
        } else {
            // A map with a family of its own kind may be taken apart by their template.
            let is_lone =
                families.of(tree, holder).is_none_or(|own| families.all[own].members.len() == 1);
            objects.len() == items.len() && is_lone && tree.refs(holder) <= 1
        };
        (is_collection && objects.len() >= fewest).then_some((holder, objects))
    }

    /// Notes that an object no longer writes the containers that a known template states for it.
    pub(super) fn retire_within(&mut self, object: Id, covered: &[Id]) {
        let times = u32::from(self.live(object) > 0);
        covered
            .iter()
            .for_each(|&id| self.live[id as usize] = self.live[id as usize].saturating_sub(times));
    }

    /// Notes that a draft's rows no longer write what its template states for them.
    pub(super) fn retire(&mut self, draft: &Draft) {
        let mut retire = |id: Id, times: usize, floor: u32| {
            if let Some(live) = self.live.get_mut(id as usize) {
                *live = live.saturating_sub(times as u32).max(floor);
            }
        };
        draft.folded.iter().for_each(|&id| retire(id, 1, 0));
        for column in &draft.columns {
            if let Role::Fixed(Fill::Value(value)) | Role::Default(Fill::Value(value), _) =
                column.role
            {
                retire(value, column.census.mode_count - 1, 1);
            }
        }
    }
}
