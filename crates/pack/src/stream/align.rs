//! Pairs the items of a list or an object with those that they were before.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashMapExt, HashSet};

use crate::json::parts::{field, is_scalar, parts};

/// How many fields of a row are tried as its id, and how long one may be.
const MAX_ID_CANDIDATES: usize = 8;
const MAX_ID_BYTES: usize = 80;

/// For each new item, the place of the old one that it comes from.
pub(super) type Pairing = Vec<Option<usize>>;

/// Pairs equal keys. `None` if one side has a key twice.
pub(super) fn by_key<'a>(
    old: impl Iterator<Item = &'a str>,
    new: impl Iterator<Item = &'a str>,
) -> Option<Pairing> {
    let mut places = HashMap::new();
    for (place, key) in old.enumerate() {
        if places.insert(key, place).is_some() {
            return None;
        }
    }

    let mut seen = HashSet::default();
    let mut sources = Vec::new();
    for key in new {
        if !seen.insert(key) {
            return None;
        }
        sources.push(places.get(key).copied());
    }
    Some(sources)
}

/// Pairs rows by the field that tells them apart and leaves the most other fields as they were.
pub(super) fn by_id<'a>(old: &[&'a str], new: &[&'a str]) -> Option<(&'a str, Pairing)> {
    let first = old.first()?;
    if !first.starts_with('{') || old.len().max(new.len()) < 2 {
        return None;
    }

    let mut best = None;
    let mut best_likeness = 0;
    for (key, _) in parts(first).filter(|(_, value)| may_be_id(value)).take(MAX_ID_CANDIDATES) {
        let Some(sources) = by_field(old, new, key) else { continue };
        let mut total = 0;
        for (source, row) in sources.iter().zip(new) {
            if let Some(source) = *source {
                total += likeness(old[source], row);
            }
        }

        if total > best_likeness {
            best_likeness = total;
            best = Some((key, sources));
        }
    }
    best
}

/// Pairs rows by one field. `None` unless it is an id of every row, on both sides.
fn by_field(old: &[&str], new: &[&str], key: &str) -> Option<Pairing> {
    by_key(ids(old, key)?.into_iter(), ids(new, key)?.into_iter())
}

fn ids<'a>(rows: &[&'a str], key: &str) -> Option<Vec<&'a str>> {
    rows.iter().map(|row| field(row, key).filter(|value| may_be_id(value))).collect()
}

fn may_be_id(value: &str) -> bool {
    is_scalar(value) && value.len() <= MAX_ID_BYTES && !matches!(value, "true" | "false" | "null")
}

/// The bytes of the fields that two rows have alike in the same places.
fn likeness(old: &str, new: &str) -> usize {
    if old == new {
        return old.len();
    }
    parts(old)
        .zip(parts(new))
        .filter(|(a, b)| a == b)
        .map(|(_, (key, value))| key.len() + value.len())
        .sum()
}

/// Pairs equal items, and then those that are left between two pairs, in order.
pub(super) fn by_value(old: &[&str], new: &[&str]) -> Pairing {
    let mut sources = by_equality(old, new);
    let mut is_taken = taken_places(&sources, old.len());

    let mut next = 0;
    for source in &mut sources {
        if source.is_none() && is_taken.get(next) == Some(&false) {
            *source = Some(next);
            is_taken[next] = true;
        }
        if let Some(place) = *source {
            next = place + 1;
        }
    }
    sources
}

fn by_equality(old: &[&str], new: &[&str]) -> Pairing {
    let mut places: HashMap<&str, BTreeSet<usize>> = HashMap::new();
    for (place, item) in old.iter().enumerate() {
        places.entry(item).or_default().insert(place);
    }

    let mut sources = Vec::with_capacity(new.len());
    let mut next = 0;
    for item in new {
        // Among equal items, the first after the previous pair keeps the order.
        if let Some(free) = places.get_mut(item)
            && let Some(&place) = free.range(next..).next().or(free.first())
        {
            free.remove(&place);
            next = place + 1;
            sources.push(Some(place));
        } else {
            sources.push(None);
        }
    }
    sources
}

/// For each of `len` old items, whether a new one comes from it.
pub(super) fn taken_places(sources: &Pairing, len: usize) -> Vec<bool> {
    let mut is_taken = vec![false; len];
    for &place in sources.iter().flatten() {
        is_taken[place] = true;
    }
    is_taken
}

/// For each new item, whether it is among the most that keep their order, and so need not move.
pub(super) fn unmoved(sources: &[Option<usize>]) -> Vec<bool> {
    // This finds a longest increasing subsequence. `ends` has the last item of the best run of
    // each length, and `before` has for each item the one before it in its run.
    let mut ends: Vec<usize> = Vec::new();
    let mut before = vec![None; sources.len()];
    for (item, source) in sources.iter().enumerate().filter(|(_, source)| source.is_some()) {
        let length = ends.partition_point(|&end| sources[end] < *source);
        before[item] = length.checked_sub(1).map(|shorter| ends[shorter]);
        ends.resize(ends.len().max(length + 1), item);
        ends[length] = item;
    }

    let mut stays = vec![false; sources.len()];
    for item in std::iter::successors(ends.last().copied(), |&item| before[item]) {
        stays[item] = true;
    }
    stays
}
