//! Finds the words of keys and values.

use smallvec::SmallVec;

use crate::tree::{ABSENT, Id, Tree};

pub(super) type Words<'t> = SmallVec<[&'t str; 8]>;

/// How much of a text is searched for words.
const SEARCHED_BYTES: usize = 160;

/// Words that say nothing of what they would name, or that the grammar uses.
const STOP_WORDS: [&str; 35] = [
    "also", "and", "any", "are", "but", "can", "com", "false", "for", "from", "has", "have",
    "http", "https", "its", "json", "lines", "net", "not", "null", "org", "record", "rows", "that",
    "the", "this", "true", "via", "was", "when", "which", "will", "with", "www", "you",
];

pub(super) fn head(text: &str) -> &str {
    &text[..text.floor_char_boundary(SEARCHED_BYTES)]
}

pub(super) fn tail(text: &str) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(SEARCHED_BYTES))..]
}

/// The runs of letters and digits in escaped text.
pub(super) fn runs(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        loop {
            let len = rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len());
            if len > 0 {
                let (run, after) = rest.split_at(len);
                rest = after;
                return Some(run);
            }

            let mut chars = rest.chars();
            // The character after a backslash belongs to its escape, and not to a word.
            if chars.next()? == '\\' {
                chars.next();
            }
            rest = chars.as_str();
        }
    })
}

/// The words of escaped text that could tell a reader something.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    runs(text)
        .filter(|run| !is_code(run))
        .flat_map(split_camel_case)
        .filter(|word| is_telling(word))
}

/// Whether a run is a number or encoded data, in which words are accidents. `oauth2` is neither.
fn is_code(run: &str) -> bool {
    if run.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return false;
    }
    let digits = run.chars().filter(|c| c.is_numeric()).count();
    let has_capitals = run.bytes().skip(1).any(|byte| byte.is_ascii_uppercase());
    digits > 1 || (digits == 1 && (has_capitals || run.starts_with(char::is_numeric)))
}

fn is_telling(word: &str) -> bool {
    let is_hex = word.len() > 3 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_stop_word =
        word.len() <= 6 && STOP_WORDS.iter().any(|stop| word.eq_ignore_ascii_case(stop));
    (3..=15).contains(&word.len()) && !is_hex && !is_stop_word
}

pub(crate) fn split_camel_case(run: &str) -> impl Iterator<Item = &str> {
    let chunks =
        run.as_bytes().chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase()));
    chunks.filter_map(|chunk| str::from_utf8(chunk).ok())
}

/// A key's words, the last first, as that is its noun. A key such as `id` or `from` is its own noun.
pub(super) fn key_words<'t>(tree: &'t Tree, key: Id) -> Words<'t> {
    if key == ABSENT {
        return Words::new();
    }

    let text = head(tree.text(key));
    let mut found: Words = words(text).collect();
    if found.is_empty() {
        found.extend(runs(text).filter(|run| run.len() <= 32 && !is_code(run)));
    }
    found.reverse();
    found
}

/// The noun of a key, in lower case.
pub(super) fn noun(tree: &Tree, key: Id) -> Option<String> {
    key_words(tree, key).first().map(|word| word.to_lowercase())
}

/// The last two words of a key, short ones too, as a name: `image_id` for `ImageId`.
pub(super) fn key_as_name(tree: &Tree, key: Id) -> Option<String> {
    let parts = runs(tail(tree.text(key))).filter(|run| !is_code(run)).flat_map(split_camel_case);
    let parts: Words = parts.filter(|part| part.len() <= 32).collect();
    let name = parts[parts.len().saturating_sub(2)..].join("_").to_lowercase();
    if name.starts_with(char::is_alphabetic) { Some(name) } else { None }
}

pub(super) fn singular(word: &str) -> String {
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
