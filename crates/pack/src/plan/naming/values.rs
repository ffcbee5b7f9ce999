//! Names a value by what it is and which one: `$done_category`, `$repo_url`.
//!
//! What it is, is the noun of its key, or `url` or `path`. Which one, is a word of its own that the
//! other values there lack. The value that most objects have under a key is called by the key alone.

use std::iter::once_with;

use super::sites::{Rivals, Share};
use super::words::{Words, head, key_as_name, key_words, noun, runs, singular, tail, words};
use super::{Namer, Sites};
use crate::estimate::{Cost, estimate};
use crate::plan::classify::{is_locator, is_timestamp, is_url};
use crate::plan::{LONG_LIST, MIN_SAVING, saving_by_name};
use crate::tree::{Id, Kind, Tree};

/// How many items of a list or an object are searched for a word.
const SEARCHED_ITEMS: usize = 12;

/// No name of two words costs less.
const SHORTEST_PAIR: &str = "the_key";

/// How many words are tried before a value is written out.
const MAX_TRIED_WORDS: usize = 4;

/// A string or its beginning, which is to be named.
pub(in crate::plan) struct Beginning<'t> {
    /// A string that begins so: the one that has no more, if there is one.
    pub(in crate::plan) string: Id,
    pub(in crate::plan) text: &'t str,
    /// How much of the text a shorter name stands for.
    pub(in crate::plan) named_len: usize,
    /// The collection of which the text is the only member that occurs, as `users` in `/users/ada`.
    pub(in crate::plan) sole_collection: Option<&'t str>,
    pub(in crate::plan) uses: u32,
}

/// A value that is to be named after its key.
struct Subject {
    key: Id,
    share: Share,
    /// The length of a long list, which may be all that tells it from the others.
    list_len: Option<usize>,
    /// What it costs each time that it is written out.
    cost: Cost,
    uses: u32,
}

impl Subject {
    fn pays_with(&self, name: &str) -> bool {
        saving_by_name(self.cost, self.uses, 1.0 + estimate(name)) >= MIN_SAVING
    }
}

impl Namer {
    pub(in crate::plan) fn name_container(
        &mut self,
        tree: &Tree,
        sites: &Sites,
        id: Id,
        cost: Cost,
        uses: u32,
    ) -> Option<String> {
        let share = sites.share(tree, id);
        let len = tree.children(id).len();
        let list_len = if tree.is(id, Kind::List) && len >= LONG_LIST { Some(len) } else { None };
        let subject = Subject { key: tree.label(id), share, list_len, cost, uses };
        self.name_by_key(tree, &subject).or_else(|| {
            if !subject.pays_with(SHORTEST_PAIR) {
                return None;
            }
            self.name_by_content(tree, &subject, &telling_texts(tree, id), &sites.rivals(tree, id))
        })
    }

    /// `named` has the other beginnings that get names.
    pub(in crate::plan) fn name_beginning(
        &mut self,
        tree: &Tree,
        sites: &Sites,
        beginning: &Beginning,
        named: &[&str],
    ) -> Option<String> {
        let Beginning { string, text, named_len, uses, .. } = *beginning;
        // One that begins with this, or that this begins with, is a relative and no rival.
        let is_rival = |other: &&str| !other.starts_with(text) && !text.starts_with(other);
        if let Some(kind) = kind_of_locator(text) {
            let alike = named.iter().copied().filter(|other| kind_of_locator(other) == Some(kind));
            let rivals = Rivals { named: alike.filter(is_rival).collect(), others: Vec::new() };
            return self.name_locator(tree, sites, beginning, kind, &rivals);
        }

        let mut rivals = sites.rivals(tree, string);
        let all_rivals = rivals.named.len() + rivals.others.len();
        rivals.named.retain(is_rival);
        rivals.others.retain(is_rival);
        let share = match sites.share(tree, string) {
            share if text.len() == tree.text(string).len() => share,
            // A mere beginning is called by its key only where all the values there begin so.
            Share::Some if rivals.named.len() + rivals.others.len() == 0 && all_rivals > 0 => {
                Share::Most
            }
            _ => Share::Item,
        };

        let subject =
            Subject { key: tree.label(string), share, list_len: None, cost: estimate(text), uses };
        self.name_by_key(tree, &subject)
            .or_else(|| self.name_by_content(tree, &subject, &[&text[named_len..]], &rivals))
    }

    fn name_by_key(&mut self, tree: &Tree, subject: &Subject) -> Option<String> {
        if subject.share != Share::Most {
            return None;
        }
        let name = key_as_name(tree, subject.key)?;
        let in_this_file = self.qualifier.as_ref().map(|file| format!("{file}_{name}"));
        self.take_first([name].into_iter().chain(in_this_file))
    }

    /// Tries a word or two of each text in turn, then a number or a code, and then a list's length.
    fn name_by_content(
        &mut self,
        tree: &Tree,
        subject: &Subject,
        texts: &[&str],
        rivals: &Rivals,
    ) -> Option<String> {
        let what = match noun(tree, subject.key) {
            // The plural would pass one item off as the list.
            Some(noun) if subject.share == Share::Item => singular(&noun),
            Some(noun) => noun,
            None => "item".into(),
        };

        let one = singular(&what);
        let is_telling = |word: &&str| rivals.lack(word) && singular(&word.to_lowercase()) != one;
        let own_words = texts.iter().flat_map(|text| {
            let one_word = telling_first(text).into_iter().filter(is_telling).map(String::from);
            one_word.chain(once_with(|| last_two_words(text, rivals)).flatten())
        });
        let usual = if subject.share == Share::Commonest { Some("usual".into()) } else { None };

        let by_words = own_words
            .take(MAX_TRIED_WORDS)
            .chain(usual)
            .map(|which| format!("{}_{what}", which.to_lowercase()));
        let by_code = once_with(|| texts.iter().find_map(|text| own_code(text, rivals))).flatten();
        let by_code = by_code.map(|code| format!("{what}_{code}"));
        let by_length = subject.list_len.map(|len| format!("{what}_of_{len}"));
        let names = by_words.chain(by_code).chain(by_length);
        self.take_first(names.filter(|name| subject.pays_with(name)))
    }

    fn name_locator(
        &mut self,
        tree: &Tree,
        sites: &Sites,
        beginning: &Beginning,
        kind: &str,
        rivals: &Rivals,
    ) -> Option<String> {
        let Beginning { string, text, named_len, sole_collection, .. } = *beginning;
        let share = sites.share(tree, string);
        let is_field = text.len() == tree.text(string).len() && share != Share::Item;
        // `repository` of `repository_url`, if the text is all of such a field.
        let from_key = key_words(tree, tree.label(string))
            .into_iter()
            .find(|word| is_field && !singular(word).eq_ignore_ascii_case(kind));

        let collection = sole_collection.filter(|word| rivals.lack(word)).map(singular);
        let usual_key = from_key.filter(|_| share == Share::Most).map(str::to_lowercase);
        // Where a record is `$user` already, `$user_url` would begin with that name.
        let of_record = collection
            .into_iter()
            .chain(usual_key)
            .flat_map(|word| [format!("{word}_{kind}"), format!("{kind}_{word}")]);

        let own_words =
            telling_first(&text[named_len..]).into_iter().filter(|word| rivals.lack(word));
        let host = words(head(text)).next().filter(|_| named_len == 0);
        let others = own_words.chain(from_key).chain(host);
        self.take_first(
            of_record.chain(others.map(|word| format!("{}_{kind}", word.to_lowercase()))),
        )
    }
}

fn kind_of_locator(text: &str) -> Option<&'static str> {
    if is_url(text) {
        Some("url")
    } else if text.starts_with('/') && is_locator(text) {
        Some("path")
    } else {
        None
    }
}

/// The strings, numbers and keys within a list or an object, the most telling first.
///
/// Short strings lead, as one of them is what a record is called.
fn telling_texts<'t>(tree: &'t Tree, id: Id) -> Vec<&'t str> {
    const SHORT_BYTES: usize = 32;

    let mut nodes = vec![id];
    let mut next = 0;
    while next < nodes.len() && nodes.len() < 4 * SEARCHED_ITEMS {
        nodes.extend(tree.children(nodes[next]).iter().take(SEARCHED_ITEMS));
        next += 1;
    }

    let scalars =
        nodes.iter().filter(|&&node| matches!(tree.kind(node), Kind::String | Kind::Number));
    let mut texts: Vec<&str> = scalars.map(|&scalar| tree.text(scalar)).collect();
    texts.retain(|text| !is_timestamp(text));
    texts.sort_by_key(|text| text.len() > SHORT_BYTES);
    let keys = nodes.iter().flat_map(|&node| tree.keys(node).iter().take(SEARCHED_ITEMS));
    texts.extend(keys.take(SEARCHED_ITEMS).map(|&key| tree.text(key)));
    texts
}

/// A string's words, the most telling first: the last of a path, the first of prose.
fn telling_first(text: &str) -> Words<'_> {
    const ENCODED_RUN_BYTES: usize = 24;

    // Between the marks of encoded data, words are accidents.
    if text.len() > head(text).len() && runs(head(text)).any(|run| run.len() >= ENCODED_RUN_BYTES) {
        return Words::new();
    }
    if !is_locator(text) {
        return words(head(text)).collect();
    }

    let mut found: Words = words(tail(text)).collect();
    found.reverse();
    // A short word is mostly one token, and the part before the last says nearly as much.
    if let [last, before, ..] = found[..]
        && last.len() > 7
        && before.len() <= 7
    {
        found.swap(0, 1);
    }
    found
}

/// The two words that end a short text, if the rivals lack them together: `stack_name`.
fn last_two_words(text: &str, rivals: &Rivals) -> Option<String> {
    let found: Words = runs(tail(text)).collect();
    let [.., first, second] = found[..] else { return None };
    let together = &text[text.rfind(first)?..];
    let are_words = [first, second]
        .iter()
        .all(|word| word.len() <= 15 && word.chars().all(char::is_alphabetic));
    if are_words && !text.contains(' ') && rivals.lack(together) {
        Some(format!("{first}_{second}"))
    } else {
        None
    }
}

/// The first number or code that the rivals lack. A long one is cut, as a commit's hash would be.
fn own_code<'t>(text: &'t str, rivals: &Rivals) -> Option<&'t str> {
    const SEARCHED_BYTES: usize = 1024;
    const MAX_WHOLE_BYTES: usize = 8;
    const CUT_BYTES: usize = 5;

    let searched = &text[..text.floor_char_boundary(SEARCHED_BYTES)];
    let codes = runs(searched).filter(|run| run.len() >= 2 && run.contains(char::is_numeric));
    let mut short = codes.map(|run| {
        if run.len() <= MAX_WHOLE_BYTES { run } else { &run[..run.floor_char_boundary(CUT_BYTES)] }
    });
    short.find(|code| rivals.lack(code))
}
