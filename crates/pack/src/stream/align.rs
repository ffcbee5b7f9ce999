//! Pairs the items of a list or an object with those that they were before.

use foldhash::{HashMap, HashMapExt, HashSet};

use crate::json::parts::{field, is_scalar, parts};

/// How many fields of a row are tried as its id, and how long one may be.
const MOST_ID_CANDIDATES: usize = 8;
const LONGEST_ID: usize = 80;

/// For each new item, the place of the old one that it comes from.
pub(super) type Sources = Vec<Option<usize>>;

/// Pairs equal keys. `None` if one side has a key twice.
pub(super) fn by_key<'a>(
    old: impl Iterator<Item = &'a str>,
    new: impl Iterator<Item = &'a str>,
) -> Option<Sources> {
    let (mut places, mut seen) = (HashMap::new(), HashSet::default());
    old.enumerate()
        .try_for_each(|(place, key)| places.insert(key, place).is_none().then_some(()))?;
    new.map(|key| seen.insert(key).then(|| places.get(key).copied())).collect()
}

/// Pairs rows by the field that tells them apart and leaves the most other fields as they were.
pub(super) fn by_id<'a>(old: &[&'a str], new: &[&'a str]) -> Option<(&'a str, Sources)> {
    let may_be_id = |value: &&str| {
        is_scalar(value)
            && value.len() <= LONGEST_ID
            && !matches!(*value, "true" | "false" | "null")
    };
    let first = old.first().filter(|row| row.starts_with('{') && old.len().max(new.len()) > 1)?;
    let keys = parts(first).filter(|(_, value)| may_be_id(value)).take(MOST_ID_CANDIDATES);
    let paired = keys.filter_map(|(key, _)| {
        let ids = |rows: &[&'a str]| {
            rows.iter().map(|row| field(row, key).filter(may_be_id)).collect::<Option<Vec<_>>>()
        };
        let sources = by_key(ids(old)?.into_iter(), ids(new)?.into_iter())?;
        let kept = |(source, row): (&Option<usize>, &&str)| {
            source.map_or(0, |source| likeness(old[source], row))
        };
        Some((sources.iter().zip(new).map(kept).sum::<usize>(), key, sources))
    });
    let (_, key, sources) = paired
        .filter(|pairing| pairing.0 > 0)
        .reduce(|best, next| if next.0 > best.0 { next } else { best })?;
    Some((key, sources))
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
pub(super) fn by_value(old: &[&str], new: &[&str]) -> Sources {
    let mut places: HashMap<&str, std::collections::BTreeSet<usize>> = HashMap::new();
    old.iter()
        .enumerate()
        .for_each(|(place, item)| _ = places.entry(item).or_default().insert(place));
    let mut next = 0;
    let pair = |item| {
        let free = places.get_mut(item)?;
        let place = free
            .range(next..)
            .next()
            .or(free.first())
            .copied()
            .and_then(|place| free.take(&place))?;
        next = place + 1;
        Some(place)
    };
    let mut sources: Sources = new.iter().map(pair).collect();
    let mut is_taken = vec![false; old.len()];
    sources.iter().flatten().for_each(|&place| is_taken[place] = true);
    let mut next = 0;
    for source in &mut sources {
        if source.is_none() && is_taken.get(next) == Some(&false) {
            (*source, is_taken[next]) = (Some(next), true);
        }
        next = source.map_or(next, |place| place + 1);
    }
    sources
}

/// For each new item, whether it is among the most that keep their order, and so need not move.
pub(super) fn unmoved(sources: &[Option<usize>]) -> Vec<bool> {
    // The last item of the best run of each length, and for each item the one before it in its run.
    let (mut ends, mut before) = (Vec::<usize>::new(), vec![None; sources.len()]);
    for (item, source) in sources.iter().enumerate().filter(|(_, source)| source.is_some()) {
        let length = ends.partition_point(|&end| sources[end] < *source);
        before[item] = length.checked_sub(1).map(|shorter| ends[shorter]);
        ends.resize(ends.len().max(length + 1), item);
        ends[length] = item;
    }
    let mut stays = vec![false; sources.len()];
    std::iter::successors(ends.last().copied(), |&item| before[item])
        .for_each(|item| stays[item] = true);
    stays
}
