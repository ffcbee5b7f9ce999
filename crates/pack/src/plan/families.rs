//! Groups shapes that stand in the same places, share most keys and agree on their order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::{HashMap, HashSet};

use crate::tree::{ABSENT, Id, Kind, Tree};

/// How many places of a shape, and how many families of a place, are looked at.
const MOST_PLACES: usize = 4;
const MOST_CANDIDATES: usize = 8;

/// How often a family's keys are sorted anew to admit a shape.
const MOST_REORDERINGS: usize = 64;

pub(super) struct Family {
    /// Every member's keys are a subsequence of these.
    pub(super) keys: Vec<Id>,
    pub(super) members: Vec<Id>,
    /// The number of keys of its commonest shape.
    core: usize,
    /// Which key directly follows which in some member, once it has several shapes.
    successions: HashSet<(Id, Id)>,
    reorderings: usize,
}

pub(super) struct Families {
    pub(super) all: Vec<Family>,
    /// `None` for the empty shape, and for shapes with a duplicate key.
    of_shape: Vec<Option<usize>>,
}

/// Where an object stands: under a key, or as an entry of a map under that key.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Under(Id),
    InMapUnder(Id),
}

#[derive(Clone, Default)]
struct Sightings {
    objects: usize,
    places: Vec<Place>,
}

impl Families {
    pub(super) fn new(tree: &Tree) -> Self {
        let sightings = sight_shapes(tree);
        let mut shapes: Vec<usize> = (0..sightings.len()).collect();
        shapes.sort_by_key(|&shape| Reverse(sightings[shape].objects));
        let mut families = Self { all: Vec::new(), of_shape: vec![None; shapes.len()] };
        let mut by_place: HashMap<Place, Vec<usize>> = HashMap::default();
        let mut positions = HashMap::default();
        for shape in shapes {
            let (keys, seen) = (tree.keys_of_shape(shape), &sightings[shape]);
            if positions.capacity() > 64 + 4 * keys.len() {
                positions = HashMap::default();
            }
            positions.clear();
            positions.extend(keys.iter().copied().zip(0..));
            if keys.is_empty() || positions.len() < keys.len() {
                continue;
            }
            let candidates = seen.places.iter().filter_map(|place| by_place.get(place)).flatten();
            let family = families.place(keys, &positions, candidates.copied());
            families.of_shape[shape] = Some(family);
            for &place in &seen.places {
                let known = by_place.entry(place).or_default();
                if known.len() < MOST_CANDIDATES && !known.contains(&family) {
                    known.push(family);
                }
            }
        }
        for id in tree.ids() {
            if let Some(family) = families.of(tree, id) {
                families.all[family].members.push(id);
            }
        }
        families
    }

    pub(super) fn of(&self, tree: &Tree, id: Id) -> Option<usize> {
        tree.is(id, Kind::Object).then(|| self.of_shape[tree.shape(id)]).flatten()
    }

    /// Puts a shape in the likest family that admits it, or in a new one.
    fn place(
        &mut self,
        keys: &[Id],
        positions: &HashMap<Id, usize>,

        candidates: impl Iterator<Item = usize>,
    ) -> usize {
        let distance = |family: usize| Some((self.all[family].distance(positions)?, family));
        let mut ranked: Vec<_> = candidates.filter_map(distance).collect();
        ranked.sort_unstable();
        ranked.dedup();
        let admitting =
            ranked.into_iter().find(|&(_, family)| self.all[family].admit(keys, positions));
        admitting.map(|(_, family)| family).unwrap_or_else(|| {
            let (members, successions) = Default::default();
            self.all.push(Family {
                keys: keys.to_vec(),
                members,
                core: keys.len(),
                successions,
                reorderings: 0,
            });
            self.all.len() - 1
        })
    }
}

fn sight_shapes(tree: &Tree) -> Vec<Sightings> {
    let mut sightings = vec![Sightings::default(); tree.shape_count()];
    let mut maps = vec![false; tree.len()];
    for id in tree.ids().rev().filter(|&id| tree.kind(id) == Kind::Object) {
        maps[id as usize] = is_map(tree, id);
        let (parent, seen) = (tree.parent(id), &mut sightings[tree.shape(id)]);
        seen.objects += 1;

        let in_map = parent != ABSENT && maps[parent as usize];
        let map_place = in_map.then(|| Place::InMapUnder(tree.label(parent)));
        for place in map_place.into_iter().chain([Place::Under(tree.label(id))]) {
            if seen.places.len() < MOST_PLACES && !seen.places.contains(&place) {
                seen.places.push(place);
            }
        }
    }
    sightings
}

/// Whether an object is a collection of records, each under its own key.
pub(super) fn is_map(tree: &Tree, id: Id) -> bool {
    let values = tree.children(id);
    tree.kind(id) == Kind::Object
        && values.len() > 1
        && values.iter().all(|&v| tree.is(v, Kind::Object))
}

impl Family {
    /// How many keys a shape differs by, if it is near enough to join.
    fn distance(&self, positions: &HashMap<Id, usize>) -> Option<usize> {
        let len = positions.len();
        if len * 2 < self.core {
            return None;
        }
        let shared = self.keys.iter().filter(|key| positions.contains_key(key)).count();
        let stays_dense = self.keys.len() + len - shared <= 4 * self.core + 24;
        let distance = len.max(self.core) - shared.min(self.core);
        (shared * 2 >= len && shared * 2 >= self.core && stays_dense).then_some(distance)
    }

    /// Takes in a shape's keys, if one order suits it and all the shapes before it.
    fn admit(&mut self, keys: &[Id], positions: &HashMap<Id, usize>) -> bool {
        let pairs =
            |keys: &[Id]| keys.windows(2).map(|pair| (pair[0], pair[1])).collect::<Vec<_>>();
        if self.successions.is_empty() {
            self.successions.extend(pairs(&self.keys));
        }
        let Some(merged) = self.interleave(keys, positions).or_else(|| self.reorder(keys)) else {
            return false;
        };
        self.keys = merged;
        self.successions.extend(pairs(keys));
        true
    }

    /// Puts new keys among the present ones, which keep their order.
    fn interleave(&self, keys: &[Id], positions: &HashMap<Id, usize>) -> Option<Vec<Id>> {
        let (mut merged, mut next) = (Vec::with_capacity(self.keys.len() + 1), 0);
        for key in &self.keys {
            if let Some(&position) = positions.get(key) {
                merged.extend(keys.get(next..position)?);
                next = position + 1;
            }
            merged.push(*key);
        }
        merged.extend(&keys[next..]);
        Some(merged)
    }

    /// Sorts all keys topologically: two optional keys may have been put in the wrong order
    /// before any shape had both.
    fn reorder(&mut self, keys: &[Id]) -> Option<Vec<Id>> {
        self.reorderings += 1;
        if self.reorderings > MOST_REORDERINGS {
            return None;
        }
        let mut links: HashMap<Id, (usize, Vec<Id>)> = HashMap::default();
        links.extend(self.keys.iter().chain(keys).map(|&key| (key, (0, Vec::new()))));
        let new_pairs = keys.windows(2).map(|pair| (pair[0], pair[1]));
        for (before, after) in self.successions.iter().copied().chain(new_pairs) {
            links.get_mut(&before)?.1.push(after);
            links.get_mut(&after)?.0 += 1;
        }
        let free = links.iter().filter(|(_, link)| link.0 == 0).map(|(&key, _)| Reverse(key));
        let (mut ready, mut sorted): (BinaryHeap<_>, Vec<_>) = (free.collect(), Vec::new());
        while let Some(Reverse(key)) = ready.pop() {
            sorted.push(key);
            for after in std::mem::take(&mut links.get_mut(&key)?.1) {
                let waiting = &mut links.get_mut(&after)?.0;
                *waiting -= 1;
                ready.extend((*waiting == 0).then_some(Reverse(after)));
            }
        }
        (sorted.len() == links.len()).then_some(sorted)
    }
}
