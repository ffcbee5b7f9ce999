//! Groups shapes that stand in the same places, share most keys and agree on their order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::{HashMap, HashSet};

use crate::tree::{ABSENT, Id, Kind, Tree};

/// How many places of a shape, and how many families of a place, are looked at.
const MOST_PLACES: usize = 4;
const MOST_CANDIDATES: usize = 8;
const MOST_KNOWN_PLACES: usize = 1 << 14;

/// An object with more keys than this is a map, and never a row.
const MOST_KEYS: usize = 4096;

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
    /// `None` for shapes that are empty, have a duplicate key, or are one of a kind.
    of_shape: Vec<Option<u32>>,
}

/// Where an object stands: under a key, or as an entry of a map under that key.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Under(Id),
    InMapUnder(Id),
}

#[derive(Clone, Copy, Default)]
struct Sightings {
    /// How many places hold an object of the shape.
    refs: u32,
    places: [Option<Place>; MOST_PLACES],
}

impl Families {
    pub(super) fn new(tree: &Tree) -> Self {
        let sightings = sight_shapes(tree);
        let mut shapes: Vec<u32> = (0..sightings.len() as u32).collect();
        shapes.sort_by_key(|&shape| Reverse(sightings[shape as usize].refs));
        let mut families = Self { all: Vec::new(), of_shape: vec![None; shapes.len()] };
        let (mut by_place, mut positions) = (HashMap::default(), HashMap::default());
        for shape in shapes.into_iter().map(|shape| shape as usize) {
            let (keys, seen) = (tree.keys_of_shape(shape), &sightings[shape]);
            if keys.is_empty() || keys.len() > MOST_KEYS {
                continue;
            }
            // Clearing takes as long as the map is roomy.
            positions.clear();
            positions.shrink_to(64 + 2 * keys.len());
            positions.extend(keys.iter().copied().zip(0..));
            if positions.len() == keys.len() {
                families.of_shape[shape] = families
                    .place(keys, &positions, seen, &mut by_place)
                    .map(|family| family as u32);
            }
        }
        for id in tree.containers() {
            if let Some(family) = families.of(tree, id) {
                families.all[family].members.push(id);
            }
        }
        families
    }

    pub(super) fn of(&self, tree: &Tree, id: Id) -> Option<usize> {
        tree.is(id, Kind::Object)
            .then(|| self.of_shape[tree.shape(id)])
            .flatten()
            .map(|family| family as usize)
    }

    /// Puts a shape in the likest family that admits it, or in a new one.
    fn place(
        &mut self,
        keys: &[Id],
        positions: &HashMap<Id, usize>,
        seen: &Sightings,
        by_place: &mut HashMap<Place, Vec<usize>>,
    ) -> Option<usize> {
        let places = || seen.places.iter().flatten();
        let candidates = places().filter_map(|place| by_place.get(place)).flatten();
        let mut ranked: Vec<_> = candidates
            .filter_map(|&family| Some((self.all[family].distance(positions)?, family)))
            .collect();
        ranked.sort_unstable();
        ranked.dedup();
        let admitting = ranked
            .into_iter()
            .map(|(_, family)| family)
            .find(|&family| self.all[family].admit(keys, positions));
        let has_room = |place: &Place| {
            by_place
                .get(place)
                .map_or(by_place.len() < MOST_KNOWN_PLACES, |known| known.len() < MOST_CANDIDATES)
        };
        let with_room: Vec<Place> = places().copied().filter(has_room).collect();
        let family = admitting.or_else(|| {
            // No later shape could find a lone object's family to join it.
            (seen.refs > 1 || !with_room.is_empty()).then(|| {
                self.all.push(Family::new(keys));
                self.all.len() - 1
            })
        })?;
        for place in with_room {
            let known = by_place.entry(place).or_default();
            known.extend((!known.contains(&family)).then_some(family));
        }
        Some(family)
    }
}

fn sight_shapes(tree: &Tree) -> Vec<Sightings> {
    let mut sightings = vec![Sightings::default(); tree.shape_count()];
    let mut maps = vec![false; tree.containers().len()];
    for id in tree.containers().rev().filter(|&id| tree.kind(id) == Kind::Object) {
        maps[id as usize] = is_map(tree, id);
        let (parent, seen) = (tree.parent(id), &mut sightings[tree.shape(id)]);
        seen.refs += tree.refs(id).max(1);

        let in_map = parent != ABSENT && maps[parent as usize];
        let map_place = in_map.then(|| Place::InMapUnder(tree.label(parent)));
        for place in map_place.into_iter().chain([Place::Under(tree.label(id))]) {
            if let Some(slot) =
                seen.places.iter_mut().find(|slot| slot.is_none_or(|known| known == place))
            {
                *slot = Some(place);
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
    fn new(keys: &[Id]) -> Self {
        let (members, successions) = Default::default();
        Self { keys: keys.to_vec(), members, core: keys.len(), successions, reorderings: 0 }
    }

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
