//! Groups shapes that stand at the same sites, share most keys and agree on their order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::{HashMap, HashSet};

use crate::tree::{ABSENT, Id, Kind, MAX_RECORD_KEYS, Tree};

/// How many sites of a shape, and how many families of a site, are looked at.
const MAX_SITES: usize = 4;
const MAX_CANDIDATES: usize = 8;
const MAX_KNOWN_SITES: usize = 1 << 14;

/// How often a family's keys are sorted anew to admit a shape.
const MAX_REORDERINGS: usize = 64;

/// Objects that one template could serve.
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
enum Site {
    Under(Id),
    InMapUnder(Id),
}

/// How often and where the objects of one shape occur.
#[derive(Clone, Copy, Default)]
struct ShapeUsage {
    /// How many places hold an object of the shape.
    refs: u32,
    sites: [Option<Site>; MAX_SITES],
}

impl Families {
    pub(super) fn new(tree: &Tree) -> Self {
        let usages = shape_usages(tree);

        // The commonest shapes go first, so that they found the families.
        let mut shapes: Vec<u32> = (0..usages.len() as u32).collect();
        shapes.sort_by_key(|&shape| Reverse(usages[shape as usize].refs));

        let mut families = Self { all: Vec::new(), of_shape: vec![None; shapes.len()] };
        let mut by_site = HashMap::default();
        let mut positions = HashMap::default();
        for shape in shapes.into_iter().map(|shape| shape as usize) {
            let keys = tree.keys_of_shape(shape);
            let usage = &usages[shape];
            if keys.is_empty() || keys.len() > MAX_RECORD_KEYS {
                continue;
            }

            // Clearing takes time in proportion to the capacity, so that is kept small.
            positions.clear();
            positions.shrink_to(64 + 2 * keys.len());
            positions.extend(keys.iter().copied().zip(0..));

            // A shape with a duplicate key has fewer positions than keys, and joins no family.
            if positions.len() == keys.len() {
                let family = families.assign(keys, &positions, usage, &mut by_site);
                families.of_shape[shape] = family.map(|family| family as u32);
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
        if !tree.is(id, Kind::Object) {
            return None;
        }
        self.of_shape[tree.shape(id)].map(|family| family as usize)
    }

    /// Puts a shape in the nearest family that admits it, or in a new one.
    fn assign(
        &mut self,
        keys: &[Id],
        positions: &HashMap<Id, usize>,
        usage: &ShapeUsage,
        by_site: &mut HashMap<Site, Vec<usize>>,
    ) -> Option<usize> {
        let sites = usage.sites.iter().flatten();
        let candidates = sites.clone().filter_map(|site| by_site.get(site)).flatten();
        let mut ranked: Vec<_> = candidates
            .filter_map(|&family| Some((self.all[family].distance(positions)?, family)))
            .collect();
        ranked.sort_unstable();
        ranked.dedup();
        let admitting = ranked
            .into_iter()
            .map(|(_, family)| family)
            .find(|&family| self.all[family].admit(keys, positions));

        let with_room: Vec<Site> = sites.copied().filter(|site| has_room(by_site, site)).collect();
        let family = match admitting {
            Some(family) => family,
            // No later shape could find a lone object's family to join it.
            None if usage.refs <= 1 && with_room.is_empty() => return None,
            None => {
                self.all.push(Family::new(keys));
                self.all.len() - 1
            }
        };

        for site in with_room {
            let known = by_site.entry(site).or_default();
            if !known.contains(&family) {
                known.push(family);
            }
        }
        Some(family)
    }
}

/// Whether one more family may be listed for a site.
fn has_room(by_site: &HashMap<Site, Vec<usize>>, site: &Site) -> bool {
    match by_site.get(site) {
        Some(families) => families.len() < MAX_CANDIDATES,
        None => by_site.len() < MAX_KNOWN_SITES,
    }
}

impl ShapeUsage {
    /// Notes a site, unless it is known already or all slots are taken.
    fn add(&mut self, site: Site) {
        let slot = self.sites.iter_mut().find(|slot| slot.is_none_or(|known| known == site));
        if let Some(slot) = slot {
            *slot = Some(site);
        }
    }
}

fn shape_usages(tree: &Tree) -> Vec<ShapeUsage> {
    let mut usages = vec![ShapeUsage::default(); tree.shape_count()];
    let mut maps = vec![false; tree.containers().len()];

    // Parents come first, so that each is known to be a map before its values are reached.
    for id in tree.containers().rev().filter(|&id| tree.kind(id) == Kind::Object) {
        maps[id as usize] = is_map(tree, id);
        let usage = &mut usages[tree.shape(id)];
        usage.refs += tree.refs(id).max(1);

        let parent = tree.parent(id);
        if parent != ABSENT && maps[parent as usize] {
            usage.add(Site::InMapUnder(tree.label(parent)));
        }
        usage.add(Site::Under(tree.label(id)));
    }
    usages
}

/// Whether an object is a collection of records, each under its own key.
pub(super) fn is_map(tree: &Tree, id: Id) -> bool {
    let values = tree.children(id);
    tree.kind(id) == Kind::Object
        && values.len() > 1
        && values.iter().all(|&value| tree.is(value, Kind::Object))
}

/// Each key with the one that follows it.
fn adjacent_pairs(keys: &[Id]) -> impl Iterator<Item = (Id, Id)> {
    keys.windows(2).map(|pair| (pair[0], pair[1]))
}

/// A key in the graph of which key follows which.
#[derive(Default)]
struct KeyLinks {
    /// How many links from keys that are not yet sorted lead to it.
    waiting_for: usize,
    followers: Vec<Id>,
}

impl Family {
    fn new(keys: &[Id]) -> Self {
        Self {
            keys: keys.to_vec(),
            members: Vec::new(),
            core: keys.len(),
            successions: HashSet::default(),
            reorderings: 0,
        }
    }

    /// How many keys a shape differs by, if it is near enough to join.
    fn distance(&self, positions: &HashMap<Id, usize>) -> Option<usize> {
        let len = positions.len();
        if len * 2 < self.core {
            return None;
        }

        let shared = self.keys.iter().filter(|key| positions.contains_key(key)).count();
        let stays_dense = self.keys.len() + len - shared <= 4 * self.core + 24;
        if shared * 2 < len || shared * 2 < self.core || !stays_dense {
            return None;
        }
        Some(len.max(self.core) - shared.min(self.core))
    }

    /// Takes in a shape's keys, if one order suits it and all the shapes before it.
    fn admit(&mut self, keys: &[Id], positions: &HashMap<Id, usize>) -> bool {
        if self.successions.is_empty() {
            self.successions.extend(adjacent_pairs(&self.keys));
        }

        let Some(merged) = self.interleave(keys, positions).or_else(|| self.reorder(keys)) else {
            return false;
        };
        self.keys = merged;
        self.successions.extend(adjacent_pairs(keys));
        true
    }

    /// Puts new keys among the present ones, which keep their order.
    fn interleave(&self, keys: &[Id], positions: &HashMap<Id, usize>) -> Option<Vec<Id>> {
        let mut merged = Vec::with_capacity(self.keys.len() + 1);
        let mut next = 0;
        for key in &self.keys {
            if let Some(&position) = positions.get(key) {
                // The range is reversed, and so `None`, if the shape has these keys in another order.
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
        if self.reorderings > MAX_REORDERINGS {
            return None;
        }

        let mut links: HashMap<Id, KeyLinks> = HashMap::default();
        links.extend(self.keys.iter().chain(keys).map(|&key| (key, KeyLinks::default())));
        for (before, after) in self.successions.iter().copied().chain(adjacent_pairs(keys)) {
            links.get_mut(&before)?.followers.push(after);
            links.get_mut(&after)?.waiting_for += 1;
        }

        // The heap keeps the result independent of the hash map's order.
        let free = links.iter().filter(|(_, link)| link.waiting_for == 0);
        let mut ready: BinaryHeap<_> = free.map(|(&key, _)| Reverse(key)).collect();
        let mut sorted = Vec::new();
        while let Some(Reverse(key)) = ready.pop() {
            sorted.push(key);
            for after in std::mem::take(&mut links.get_mut(&key)?.followers) {
                let link = links.get_mut(&after)?;
                link.waiting_for -= 1;
                if link.waiting_for == 0 {
                    ready.push(Reverse(after));
                }
            }
        }

        // Keys that are left over form a cycle: no one order suits all shapes.
        if sorted.len() == links.len() { Some(sorted) } else { None }
    }
}
