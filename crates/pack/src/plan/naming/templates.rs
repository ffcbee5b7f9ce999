//! Names a template after the key that holds its objects.

use std::cmp::Reverse;

use super::Namer;
use super::words::{head, key_words, noun, singular, words};
use crate::estimate::{Cost, estimate};
use crate::tree::{ABSENT, Id, Tree};

/// How many of a template's objects, and of its keys, are looked at.
const SAMPLED_RUNS: usize = 7;
const SEARCHED_KEYS: usize = 6;

impl Namer {
    /// `constants` are strings that all the objects have, and that say what kind they are.
    /// `max_cost` is what the name may cost in each call.
    pub(in crate::plan) fn name_template(
        &mut self,
        tree: &Tree,
        objects: &[Id],
        keys: &[Id],
        constants: &[&str],
        max_cost: Cost,
    ) -> Option<String> {
        // Pairs of neighbours, as two keys of one record take turns.
        let runs = objects.chunks(objects.len().div_ceil(SAMPLED_RUNS));
        let sample: Vec<Id> = runs.flat_map(|run| run.iter().copied().take(2)).collect();
        let nouns = match holding_noun(tree, &sample) {
            Some(noun) => vec![noun],
            None => nouns_without_key(tree, keys, constants),
        };
        let affordable = nouns.iter().filter(|noun| estimate(noun) <= max_cost);
        if let Some(name) = self.take_first(affordable.cloned()) {
            return Some(name);
        }

        // Where another template has the noun, a word before it tells the two apart.
        let noun = &nouns[0];
        let label = tree.label(sample[0]);
        let from_label = key_words(tree, label).into_iter().skip(1);
        let from_outer = key_words(tree, outer_label(tree, sample[0])).into_iter().take(1);
        let own: Vec<&str> = keys
            .iter()
            .take(SEARCHED_KEYS)
            .filter_map(|&key| key_words(tree, key).first().copied())
            .collect();
        let single = from_label
            .chain(constants.iter().flat_map(|&text| words(head(text))))
            .chain(own.iter().copied())
            .chain(from_outer)
            .map(|word| capitalized(&singular(&word.to_lowercase())));
        let double = own.windows(2).map(|pair| capitalized(pair[0]) + &capitalized(pair[1]));

        let qualified = single.chain(double).filter(|word| word != noun).map(|word| word + noun);
        self.take_first(qualified.filter(|name| estimate(name) <= max_cost))
    }
}

/// What the keys that hold some objects call them, capitalized.
fn holding_noun(tree: &Tree, objects: &[Id]) -> Option<String> {
    let own = commonest_nouns(tree, objects.iter().map(|&object| tree.label(object)));
    let labelled: usize = own.iter().map(|(_, count)| count).sum();
    let (first, count) = own.first()?;
    if count * 2 > labelled {
        return Some(first.clone());
    }

    // Under many keys they are the entries of a map, and the map's key holds them.
    let outer = commonest_nouns(tree, objects.iter().map(|&object| outer_label(tree, object)));
    match (&own[..], outer.first()) {
        ([_, (second, _)], _) => Some(format!("{first}Or{second}")),
        (_, Some((noun, outer_count))) if outer_count > count => Some(noun.clone()),
        (_, None) if *count == 1 => Some("Entry".into()),
        _ => Some(first.clone()),
    }
}

/// The nouns of some keys with their counts, commonest first.
fn commonest_nouns(tree: &Tree, keys: impl Iterator<Item = Id>) -> Vec<(String, usize)> {
    let keys: Vec<Id> = keys.collect();
    let mut nouns: Vec<(String, usize)> = Vec::new();
    for run in keys.chunk_by(|a, b| a == b) {
        let Some(noun) = noun(tree, run[0]) else { continue };
        let noun = capitalized(&singular(&noun));
        match nouns.iter_mut().find(|(known, _)| *known == noun) {
            Some((_, count)) => *count += run.len(),
            None => nouns.push((noun, run.len())),
        }
    }
    nouns.sort_by_key(|&(_, count)| Reverse(count));
    nouns
}

/// The key above the one that holds an object.
fn outer_label(tree: &Tree, object: Id) -> Id {
    let mut holder = tree.parent(object);
    while holder != ABSENT && tree.keys(holder).is_empty() {
        holder = tree.parent(holder);
    }
    if holder == ABSENT { ABSENT } else { tree.label(holder) }
}

/// A whole message or an item of the outermost list is called after its kind, or after the subject
/// of its first key: `flight` in `flight_number`.
fn nouns_without_key(tree: &Tree, keys: &[Id], constants: &[&str]) -> Vec<String> {
    let kinds =
        constants.iter().flat_map(|&text| head(text).split(char::is_numeric)).flat_map(words);
    let first_key = tree.text(keys[0]);
    let subject = words(head(first_key)).next().filter(|word| word.len() < first_key.len());
    kinds.chain(subject).chain(["row", "item", "entry"]).map(capitalized).collect()
}

/// A word as a part of a template's name, which must begin with a capital from A to Z.
fn capitalized(word: &str) -> String {
    let word = word.to_lowercase();
    match word.split_at_checked(1) {
        Some((first, rest)) => first.to_ascii_uppercase() + rest,
        None => format!("The{word}"),
    }
}

/// Whether a template's name ends in the noun of a key.
pub(in crate::plan) fn is_called_after(tree: &Tree, name: &str, key: Id) -> bool {
    noun(tree, key).is_some_and(|noun| name.ends_with(&capitalized(&singular(&noun))))
}
