//! What else stands under the key of a value that is to be named.

use foldhash::HashMap;

use crate::tree::{Counts, Id, Kind, Tree};

/// How many of the values that get names, and of the others, a name must tell its own from.
const MAX_NAMED_VALUES: usize = 32;
const SAMPLED_VALUES: usize = 8;

#[derive(Default)]
struct Site {
    /// How many objects have the key.
    fields: u32,
    named: Vec<Id>,
    /// Some other values under it, and items of those that are lists.
    others: Vec<Id>,
}

pub(in crate::plan) struct Sites {
    of_key: HashMap<Id, Site>,
    /// For each value that is to be named, how many objects have it under its key.
    fields_with: HashMap<Id, u32>,
}

/// How a value stands among those under its key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Share {
    /// It stands only within lists there, or under no key.
    Item,
    Some,
    /// No other is as common, and a third of the objects have it.
    Commonest,
    Most,
}

/// The texts that a name must tell its own from.
pub(super) struct Rivals<'t> {
    pub(super) named: Vec<&'t str>,
    pub(super) others: Vec<&'t str>,
}

impl Rivals<'_> {
    /// Whether a word would fit no other name, and few of the other values.
    pub(super) fn lack(&self, word: &str) -> bool {
        !self.named.iter().any(|rival| rival.contains(word))
            && self.others.iter().filter(|rival| rival.contains(word)).count() * 3
                <= self.others.len()
    }
}

impl Sites {
    /// Looks at the keys that these values first stood under.
    pub(in crate::plan) fn of(tree: &Tree, values: impl Iterator<Item = Id>) -> Self {
        let mut sites = Self { of_key: HashMap::default(), fields_with: HashMap::default() };
        for value in values {
            sites.fields_with.insert(value, 0);
            let site = sites.of_key.entry(tree.label(value)).or_default();
            if site.named.len() < MAX_NAMED_VALUES {
                site.named.push(value);
            }
        }
        if sites.of_key.is_empty() {
            return sites;
        }

        // Most keys are of no interest, and this says so without hashing them.
        let mut is_wanted = Counts::default();
        is_wanted.cover(tree);
        for &key in sites.of_key.keys().filter(|&&key| tree.is(key, Kind::String)) {
            *is_wanted.of(key) = 1;
        }
        for object in tree.containers() {
            for (key, value) in tree.fields(object).filter(|&(key, _)| is_wanted.get(key) > 0) {
                sites.note(tree, key, value);
            }
        }
        sites
    }

    fn note(&mut self, tree: &Tree, key: Id, value: Id) {
        let Some(site) = self.of_key.get_mut(&key) else { return };
        site.fields += 1;
        if tree.label(value) == key
            && let Some(count) = self.fields_with.get_mut(&value)
        {
            *count += 1;
        }

        let items = if tree.is(value, Kind::List) { tree.children(value) } else { &[] };
        for other in [value].iter().chain(items.iter().take(SAMPLED_VALUES)) {
            if site.others.len() < SAMPLED_VALUES
                && !site.others.contains(other)
                && !site.named.contains(other)
            {
                site.others.push(*other);
            }
        }
    }

    pub(super) fn share(&self, tree: &Tree, value: Id) -> Share {
        let count_of = |value| self.fields_with.get(&value).copied().unwrap_or(0);
        let count = count_of(value);
        let Some(site) = self.of_key.get(&tree.label(value)).filter(|_| count > 0) else {
            return Share::Item;
        };

        let is_commonest =
            site.named.iter().all(|&other| other == value || count_of(other) < count);
        if count * 2 > site.fields {
            Share::Most
        } else if is_commonest && count * 3 >= site.fields {
            Share::Commonest
        } else {
            Share::Some
        }
    }

    /// The values of its kind that a value could be taken for.
    pub(super) fn rivals<'t>(&self, tree: &'t Tree, value: Id) -> Rivals<'t> {
        let (named, others) = match self.of_key.get(&tree.label(value)) {
            Some(site) => (&site.named[..], &site.others[..]),
            None => (&[][..], &[][..]),
        };
        Rivals { named: rival_texts(tree, value, named), others: rival_texts(tree, value, others) }
    }
}

fn rival_texts<'t>(tree: &'t Tree, value: Id, rivals: &[Id]) -> Vec<&'t str> {
    const SEARCHED_BYTES: usize = 2048;

    let alike =
        rivals.iter().filter(|&&other| other != value && tree.kind(other) == tree.kind(value));
    let texts = alike.map(|&rival| tree.text(rival));
    texts.map(|text| &text[..text.floor_char_boundary(SEARCHED_BYTES)]).collect()
}
