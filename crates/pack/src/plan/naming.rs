//! Finds names: whole words from the data, each unlike all the others.

use std::collections::BTreeSet;
use std::iter::once_with;
use std::ops::{Bound, Range};

use foldhash::HashSet;

use super::classify::is_locator;
use super::families::is_map;
use crate::estimate::Cost;
use crate::tree::{ABSENT, Id, Kind, Tree};

/// How much of a text, and how many items of a list or object, are searched for words.
const SEARCHED_BYTES: usize = 160;
const SEARCHED_ITEMS: usize = 12;

/// A word that only happens to occur in a value may mislead, and is taken only for this much.
const SAVING_FOR_ANY_WORD: Cost = 60.0;

/// Nobody looks up more names than this, and the cap keeps huge inputs as quick as small ones.
const MAX_NAMES: usize = 2048;

/// Words that say nothing of what they would name, or that the grammar uses.
const STOP_WORDS: [&str; 27] = [
    "and", "are", "com", "false", "for", "from", "has", "http", "https", "json", "lines", "net",
    "not", "null", "org", "record", "rows", "that", "the", "this", "true", "was", "when", "which",
    "will", "with", "www",
];

/// For templates whose data offers no word.
const PLAIN_NOUNS: [&str; 8] =
    ["item", "entry", "element", "member", "unit", "piece", "node", "object"];

/// Hands out names, and remembers those that are taken.
#[derive(Clone, Default)]
pub(super) struct Namer {
    /// In lower case.
    taken: BTreeSet<String>,
    /// Each taken name with one letter blanked, to find those that differ by just that letter.
    blanked: HashSet<String>,
    /// A word for this text, which sets its names apart from the same words in earlier texts.
    qualifier: Option<String>,
}

impl Namer {
    pub(super) fn is_full(&self) -> bool {
        self.taken.len() >= MAX_NAMES
    }

    /// Names a template after one of `hints`, the key that its objects stand under, or its own keys.
    pub(super) fn name_template(
        &mut self,
        tree: &Tree,
        objects: &[Id],
        keys: &[Id],
        hints: &[&str],
    ) -> Option<String> {
        // Pairs of neighbours, as two keys of one record take turns.
        let pairs = objects.chunks(objects.len().div_ceil(7)).flat_map(|run| run.iter().take(2));
        let labels: Vec<_> =
            pairs.map(|&object| key_words(tree, collection_label(tree, object))).collect();
        let labelled = labels.iter().filter(|words| !words.is_empty()).count();

        let mut from_labels = Vec::new();
        for word in labels.iter().flatten().map(|word| singular(word)) {
            let sharing =
                labels.iter().filter(|words| words.iter().any(|own| singular(own) == word));
            if sharing.count() * 2 > labelled {
                from_labels.push(word);
            }
        }

        // Named after one of the keys that they stand under, they would mislead under the others.
        let is_mixed = labelled > 0 && from_labels.is_empty();
        let from_keys = keys
            .iter()
            .take(SEARCHED_ITEMS)
            .flat_map(|&key| key_words(tree, key).into_iter().rev());
        // A record is about the first word of its `flight_number`, and seldom about a later one.
        let subject = from_keys.clone().take(if is_mixed { 0 } else { 1 });
        let from_hints =
            hints.iter().flat_map(|&hint| words(&head(hint).replace(char::is_numeric, " ")));

        let candidates = from_hints
            .chain(from_labels)
            .chain(subject)
            .chain(PLAIN_NOUNS.map(String::from))
            .chain(from_keys);
        let name = self.take_first(candidates.filter(|word| word.is_ascii()))?;
        Some(name[..1].to_ascii_uppercase() + &name[1..])
    }

    /// Names a record after what it is called, and other values after their key or content.
    pub(super) fn name_container(&mut self, tree: &Tree, id: Id, saving: Cost) -> Option<String> {
        // The candidates are lazy, as the first word is mostly free.
        let items = tree.children(id).iter().copied().take(SEARCHED_ITEMS);
        let own_texts = items.clone().filter_map(|item| telling_text(tree, item));
        let is_record = tree.kind(id) == Kind::Object && !is_map(tree, id);
        let called = own_texts
            .clone()
            .filter(|text| is_record && text.len() < 16 && text.chars().all(char::is_alphabetic))
            .take(1)
            .flat_map(words);
        let from_key = once_with(|| key_words(tree, tree.label(id))).flatten();

        let nested =
            items.flat_map(|item| tree.children(item).iter().copied().take(SEARCHED_ITEMS));
        let nested_texts = nested.filter_map(|item| telling_text(tree, item));
        let from_values = own_texts.chain(nested_texts).flat_map(text_words);

        let any_text = if saving >= SAVING_FOR_ANY_WORD { head(tree.text(id)) } else { "" };
        let from_text = once_with(|| words(any_text)).flatten();

        // The key of a list is that of all its items, and would pass one of them off as the whole.
        if tree.is(tree.parent(id), Kind::List) && tree.children(tree.parent(id)).len() > 1 {
            let from_key = from_key.map(|word| singular(&word));
            return self.take_first(called.chain(from_values).chain(from_key).chain(from_text));
        }
        self.take_first(called.chain(from_key).chain(from_values).chain(from_text))
    }

    /// Names a string's beginning, of which `own` is not in a shorter named one.
    pub(super) fn name_text(
        &mut self,
        tree: &Tree,
        string: Id,
        own: Range<usize>,
    ) -> Option<String> {
        let whole = tree.text(string);
        let text = &whole[..own.end];
        let is_code = !text.contains(' ') && !is_locator(text);

        let from_key = once_with(|| key_words(tree, tree.label(string))).flatten();
        if is_code {
            return self.take_first(from_key.chain(once_with(|| words(head(text))).flatten()));
        }
        self.take_first(once_with(|| text_words(&whole[own])).flatten().chain(from_key))
    }

    /// Sets the qualifier from a file's name.
    pub(super) fn qualify_by(&mut self, file: &str) {
        let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
        self.qualifier = Some(words(head(stem)).pop().unwrap_or("other".into()));
    }

    /// Takes the first word that is unlike all names so far, or else the first that is free once qualified.
    fn take_first(&mut self, candidates: impl Iterator<Item = String>) -> Option<String> {
        if self.is_full() {
            return None;
        }

        let mut qualified = Vec::new();
        for word in candidates {
            if self.is_distinct(&word) {
                self.take(&word);
                return Some(word);
            }
            if let Some(qualifier) = &self.qualifier
                && *qualifier != word
            {
                qualified.push(format!("{qualifier}_{word}"));
            }
        }

        let name = qualified.into_iter().find(|name| !self.taken.contains(name))?;
        self.take(&name);
        Some(name)
    }

    pub(super) fn take(&mut self, name: &str) {
        let name = name.to_lowercase();
        self.blanked.extend(blankings(&name));
        self.taken.insert(name);
    }

    /// No name begins with another, and none differs from another by one letter.
    fn is_distinct(&self, word: &str) -> bool {
        // In sorted order, a name that begins with another stands next to it.
        let next = self.taken.range::<str, _>((Bound::Included(word), Bound::Unbounded)).next();
        let previous =
            self.taken.range::<str, _>((Bound::Unbounded, Bound::Excluded(word))).next_back();
        !next.is_some_and(|next| next.starts_with(word))
            && !previous.is_some_and(|previous| word.starts_with(previous))
            && !blankings(word).any(|blanked| self.blanked.contains(&blanked))
    }
}

/// The key that an object stands under, or that of the collection that it is an entry of.
fn collection_label(tree: &Tree, object: Id) -> Id {
    let parent = tree.parent(object);
    let siblings = tree.children(parent);
    let is_entry = siblings.len() > 2
        && siblings.iter().take(SEARCHED_ITEMS).all(|&item| tree.is(item, Kind::Object));
    tree.label(if is_entry { parent } else { object })
}

/// The text of a string, unless it stands in so many places that it says little about this one.
fn telling_text<'t>(tree: &'t Tree, item: Id) -> Option<&'t str> {
    if tree.kind(item) == Kind::String && tree.refs(item) <= 3 {
        Some(tree.text(item))
    } else {
        None
    }
}

/// The word with each of its letters in turn replaced by `?`.
fn blankings(word: &str) -> impl Iterator<Item = String> {
    word.char_indices().map(|(at, c)| {
        let mut blanked = word.to_owned();
        blanked.replace_range(at..at + c.len_utf8(), "?");
        blanked
    })
}

fn head(text: &str) -> &str {
    &text[..text.floor_char_boundary(SEARCHED_BYTES)]
}

/// A key's words, the last first, as that is its noun.
fn key_words(tree: &Tree, key: Id) -> Vec<String> {
    let mut found = if key == ABSENT { Vec::new() } else { words(head(tree.text(key))) };
    found.reverse();
    found
}

/// A string's words, the most telling first: the last of a path, the first of prose.
fn text_words(text: &str) -> Vec<String> {
    // A long run without spaces is encoded data, in which words are accidents.
    if text.len() > 2 * SEARCHED_BYTES && !head(text).contains(' ') {
        return Vec::new();
    }
    if !is_locator(text) {
        return words(head(text));
    }

    let mut found =
        words(&text[text.ceil_char_boundary(text.len().saturating_sub(SEARCHED_BYTES))..]);
    found.reverse();
    found
}

/// The words of escaped text, in lower case. Runs with digits are codes, not words.
fn words(text: &str) -> Vec<String> {
    // The byte after each backslash belongs to its escape, and not to a word.
    let unescaped = text
        .split('\\')
        .enumerate()
        .map(|(index, part)| if index == 0 { part } else { part.get(1..).unwrap_or("") });
    let runs = unescaped.flat_map(|part| part.split(|c: char| !c.is_alphanumeric()));
    let pieces = runs.filter(|run| !run.contains(char::is_numeric)).flat_map(split_camel_case);
    pieces.map(str::to_lowercase).filter(|word| is_telling(word)).collect()
}

pub(crate) fn split_camel_case(run: &str) -> impl Iterator<Item = &str> {
    let chunks =
        run.as_bytes().chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase()));
    chunks.filter_map(|chunk| str::from_utf8(chunk).ok())
}

fn is_telling(word: &str) -> bool {
    let is_hex = word.len() > 3 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    (3..=15).contains(&word.len()) && !is_hex && !STOP_WORDS.contains(&word)
}

fn singular(word: &str) -> String {
    if let Some(stem) = word.strip_suffix("ies").filter(|stem| stem.len() > 1) {
        return format!("{stem}y");
    }
    if ["ss", "us", "is"].iter().any(|ending| word.ends_with(ending)) {
        return word.to_owned();
    }

    let takes_es = ["sses", "uses", "xes", "ches"].iter().any(|ending| word.ends_with(ending));
    match word.strip_suffix(if takes_es { "es" } else { "s" }) {
        Some(stem) if stem.len() > 2 => stem.to_owned(),
        _ => word.to_owned(),
    }
}
