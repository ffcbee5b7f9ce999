//! Counts how the terms and acronyms in some notes are defined and used.

use std::collections::BTreeMap;

use foldhash::HashMap;
use tersely_pack::internal::{BOM, looks_secret};

use crate::a2al::body::definitions::{definitions, term_use};
use crate::a2al::body::facts::fragments;
use crate::a2al::body::lexicon::{STATES, has};
use crate::a2al::body::tokens::{Token, scan, span};
use crate::a2al::traffic::Traffic;

const MAX_EXAMPLE_BYTES: usize = 80;

/// What is known of one term.
#[derive(Default)]
pub(super) struct Tally<'a> {
    /// How often each expansion is given.
    pub(super) expansions: BTreeMap<String, usize>,
    pub(super) uses: usize,
    pub(super) threads: usize,
    /// The thread of the latest use. Threads are read one after another, so each is counted once.
    last_thread: Option<usize>,
    pub(super) example: Option<&'a str>,
    /// How often it is written as an ordinary word, in lower case.
    pub(super) lower_case_uses: usize,
}

type Tallies<'a> = HashMap<&'a str, Tally<'a>>;

/// A tally for each term that the notes define, and for each acronym that they use.
pub(super) fn tally<'a>(traffic: &Traffic<'a>) -> Tallies<'a> {
    let mut bodies = Vec::new();
    for (thread, entries) in traffic.threads().into_iter().enumerate() {
        for entry in entries {
            if !entry.parsed.note.is_carrier() {
                bodies.push((thread, entry.parsed.body));
            }
        }
    }

    // All terms are found before any use is counted, since a use may come before the definition.
    let mut tallies = Tallies::default();
    for &(_, body) in &bodies {
        add_terms(&mut tallies, body);
    }
    for &(thread, body) in &bodies {
        count_uses(&mut tallies, body, thread);
    }
    tallies
}

fn add_terms<'a>(tallies: &mut Tallies<'a>, body: &'a str) {
    let tokens = scan(body);
    for definition in definitions(&tokens) {
        count_definition(tallies, definition.term, definition.expansion);
    }

    for (index, token) in tokens.iter().enumerate() {
        if let Some((term, expansion)) = definition_in_brackets(body, &tokens[..=index]) {
            count_definition(tallies, term, expansion);
        }
        if token.word().is_some_and(is_acronym) {
            tallies.entry(token.text).or_default();
        }
    }
}

fn count_definition<'a>(tallies: &mut Tallies<'a>, term: &'a str, expansion: &str) {
    let tally = tallies.entry(term).or_default();
    *tally.expansions.entry(expansion.into()).or_default() += 1;
}

fn count_uses<'a>(tallies: &mut Tallies<'a>, body: &'a str, thread: usize) {
    for fragment in fragments(&scan(body)) {
        let example = as_example(body, fragment.tokens);
        for word in fragment.tokens.iter().filter_map(Token::word) {
            count_word(tallies, word, thread, example);
        }
    }
}

fn count_word<'a>(tallies: &mut Tallies<'a>, word: &str, thread: usize, example: Option<&'a str>) {
    if let Some(used) = term_use(word, |term| tallies.contains_key(term))
        && let Some(tally) = tallies.get_mut(used.term)
    {
        tally.uses += 1;
        tally.example = tally.example.or(example);
        if tally.last_thread != Some(thread) {
            tally.last_thread = Some(thread);
            tally.threads += 1;
        }
    } else if word.starts_with(char::is_lowercase)
        && let Some(tally) = tallies.get_mut(word.to_uppercase().as_str())
    {
        tally.lower_case_uses += 1;
    }
}

/// The text of a fragment, if it can serve as the example of a term.
fn as_example<'a>(body: &'a str, tokens: &[Token<'a>]) -> Option<&'a str> {
    let text = span(body, tokens)?;

    // A vocabulary is published and goes into prompts, so an example must hold no secret.
    let is_suitable = tokens.len() > 1
        && text.len() <= MAX_EXAMPLE_BYTES
        && !looks_secret(text)
        && !text.contains(is_unprintable);
    if is_suitable { Some(text) } else { None }
}

/// The term and the expansion that some tokens end with, if they are like `design review (DR)`.
fn definition_in_brackets<'a>(body: &'a str, tokens: &[Token<'a>]) -> Option<(&'a str, &'a str)> {
    let [before @ .., opening, acronym, closing] = tokens else { return None };
    let term = acronym.word()?;
    if opening.mark() != "(" || closing.mark() != ")" || !is_acronym(term) {
        return None;
    }

    // A word with hyphens has several initials, so there may be fewer words than letters.
    for word_count in 1..=term.len().min(before.len()) {
        let words = &before[before.len() - word_count..];
        let expansion = span(body, words)?;
        if initials(words)?.eq_ignore_ascii_case(term) && !expansion.contains(is_unprintable) {
            return Some((term, expansion));
        }
    }
    None
}

/// The first letter of each word and of each part after a hyphen. `None` if a token is no word.
fn initials(words: &[Token]) -> Option<String> {
    let mut initials = String::new();
    for token in words {
        initials.extend(token.word()?.split('-').filter_map(|part| part.chars().next()));
    }
    Some(initials)
}

fn is_acronym(word: &str) -> bool {
    // `PRs` is a use of `PR`, and `OK` and `DONE` are states.
    (2..=6).contains(&word.len())
        && word.bytes().all(|byte| byte.is_ascii_alphabetic())
        && word.bytes().filter(u8::is_ascii_uppercase).count() > word.len() / 2
        && !word.ends_with('s')
        && !has(STATES, word)
}

/// Whether a YAML reader may refuse a character, or take it for a line break.
fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | BOM | '\u{fffe}' | '\u{ffff}')
}
