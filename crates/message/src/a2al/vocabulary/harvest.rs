//! Finds the terms that real traffic uses often enough to enter the vocabulary.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;

use foldhash::HashMap;
use tersely_pack::Tokenizer;

use super::Vocabulary;
use super::file::{expansion_fault, term_fault};
use crate::a2al::definitions::{definitions, term_use};
use crate::a2al::facts::fragments;
use crate::a2al::lexicon::{STATES, has};
use crate::a2al::style::cost;
use crate::a2al::tokens::{Token, scan, span};
use crate::a2al::traffic::Traffic;
use crate::value::Value;

const LONGEST_EXAMPLE: usize = 80;
const MOST_UNDEFINED: usize = 20;

/// Settings for finding new terms in notes.
#[derive(Clone, Debug)]
#[must_use]
pub struct Harvester {
    domain: String,
    min_uses: usize,
    min_threads: usize,
    vocabulary: Vocabulary,
    tokenizer: Tokenizer,
}

/// What some notes add to the vocabulary.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Harvest {
    /// A vocabulary file of the terms worth adding, the most used first, if there are any.
    pub yaml: Option<String>,
    /// The acronyms that are used as often and never defined, with their counts.
    pub undefined: Vec<(String, usize)>,
}

#[derive(Default)]
struct Tally<'a> {
    /// How often each expansion is given.
    expansions: BTreeMap<String, usize>,
    uses: usize,
    threads: usize,
    last_thread: Option<usize>,
    example: Option<&'a str>,
    lower_case_uses: usize,
}

impl Harvester {
    /// For a file of this domain. A term needs 5 uses in 2 threads, and must not be built in.
    pub fn new(domain: impl Into<String>) -> Self {
        Self {
            domain: domain.into(),
            min_uses: 5,
            min_threads: 2,
            vocabulary: Vocabulary::new(),
            tokenizer: Tokenizer::default(),
        }
    }

    /// Sets how often a term must be used. `DR=design-review` is no use of it.
    pub fn min_uses(mut self, uses: usize) -> Self {
        self.min_uses = uses;
        self
    }

    /// Sets in how many threads it must be used.
    pub fn min_threads(mut self, threads: usize) -> Self {
        self.min_threads = threads;
        self
    }

    /// Sets the terms that are known already.
    pub fn vocabulary(mut self, vocabulary: Vocabulary) -> Self {
        self.vocabulary = vocabulary;
        self
    }

    /// Sets the tokenizer under which a term may not cost more than its expansion.
    pub fn tokenizer(mut self, tokenizer: Tokenizer) -> Self {
        self.tokenizer = tokenizer;
        self
    }

    /// Finds the new terms of some notes.
    ///
    /// A definition is `DR=design-review` or, as prose has it, `design review (DR)`.
    pub fn harvest(&self, traffic: &Traffic) -> Harvest {
        let tallies = tally(traffic);
        let is_new =
            |term: &str| self.vocabulary.get(term).is_none() && term.chars().nth(1).is_some();
        let is_common =
            |tally: &Tally| tally.uses >= self.min_uses && tally.threads >= self.min_threads;
        let mut common: Vec<_> =
            tallies.iter().filter(|(term, tally)| is_new(term) && is_common(tally)).collect();
        common.sort_by_key(|(term, tally)| (Reverse(tally.uses), *term));
        let entries: String =
            common.iter().filter_map(|(term, tally)| self.entry(term, tally)).collect();
        let undefined = common.iter().filter(|(_, tally)| {
            tally.expansions.is_empty() && 4 * tally.lower_case_uses < tally.uses
        });
        let head = format!(
            "domain: {}\ndescription: Terms that agents defined and went on using.\nentries:",
            quoted(&self.domain)
        );
        let undefined =
            undefined.take(MOST_UNDEFINED).map(|(term, tally)| (term.to_string(), tally.uses));
        Harvest {
            yaml: (!entries.is_empty()).then(|| head + &entries),
            undefined: undefined.collect(),
        }
    }

    fn entry(&self, term: &str, tally: &Tally) -> Option<String> {
        let (expansion, _) = tally.expansions.iter().min_by_key(|(_, count)| Reverse(**count))?;
        let tokens = cost(&self.tokenizer, term);
        if tokens > cost(&self.tokenizer, expansion)
            || term_fault(term).or(expansion_fault(expansion)).is_some()
        {
            return None;
        }
        let others: Vec<_> =
            tally.expansions.keys().filter(|other| *other != expansion).take(5).cloned().collect();
        let rivals = if others.is_empty() {
            String::new()
        } else {
            format!(" Also defined as {}.", others.join(", "))
        };
        let notes = format!(
            "Used in {} thread{}.{rivals}",
            tally.threads,
            if tally.threads == 1 { "" } else { "s" }
        );
        let mut out = format!("\n  - term: {}\n    expansion: {}", quoted(term), quoted(expansion));
        tally
            .example
            .iter()
            .for_each(|example| _ = write!(out, "\n    example: {}", quoted(example)));
        _ = write!(
            out,
            "\n    notes: {}\n    tokens: {tokens}\n    usage_count: {}",
            quoted(&notes),
            tally.uses
        );
        Some(out)
    }
}

/// Text as YAML: bare where no reader would take it for anything else, and otherwise as a JSON string.
fn quoted(text: &str) -> String {
    let is_plain = text.starts_with(char::is_alphabetic)
        && text.ends_with(char::is_alphanumeric)
        && text.chars().all(|c| c.is_alphanumeric() || matches!(c, ' ' | '-'));
    let is_keyword = has(&["y", "n", "yes", "no", "on", "off", "true", "false", "null"], text);
    if is_plain && !is_keyword { text.into() } else { Value::from(text).to_string() }
}

fn is_acronym(word: &str) -> bool {
    (2..=6).contains(&word.len())
        && word.bytes().all(|byte| byte.is_ascii_alphabetic())
        && word.bytes().filter(u8::is_ascii_uppercase).count() > word.len() / 2
        && !word.ends_with('s')
        && !has(STATES, word)
}

fn tally<'a>(traffic: &Traffic<'a>) -> HashMap<&'a str, Tally<'a>> {
    let mut tallies: HashMap<&str, Tally> = HashMap::default();
    let threads = traffic.threads();
    let bodies = || {
        let entries = threads
            .iter()
            .enumerate()
            .flat_map(|(thread, entries)| entries.iter().map(move |entry| (thread, &entry.parsed)));
        entries
            .filter(|(_, parsed)| !parsed.note.is_carrier())
            .map(|(thread, parsed)| (thread, parsed.body, scan(parsed.body)))
    };
    for (_, body, tokens) in bodies() {
        let inline = definitions(&tokens).map(|definition| (definition.term, definition.expansion));
        for (term, expansion) in
            inline.chain((0..tokens.len()).filter_map(|at| in_brackets(body, &tokens[..=at])))
        {
            *tallies.entry(term).or_default().expansions.entry(expansion.into()).or_default() += 1;
        }
        tokens
            .iter()
            .filter_map(Token::word)
            .filter(|word| is_acronym(word))
            .for_each(|word| _ = tallies.entry(word).or_default());
    }
    for (thread, body, tokens) in bodies() {
        for fragment in fragments(&tokens) {
            let example = span(body, fragment.tokens).filter(|text| {
                // A vocabulary is published, and goes into prompts.
                text.len() <= LONGEST_EXAMPLE
                    && !tersely_pack::internal::looks_secret(text)
                    && fragment.tokens.len() > 1
                    && !text.contains(is_unprintable)
            });
            fragment
                .tokens
                .iter()
                .filter_map(Token::word)
                .for_each(|word| count(&mut tallies, word, thread, example));
        }
    }
    tallies
}

fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn count<'a>(
    tallies: &mut HashMap<&'a str, Tally<'a>>,
    word: &str,
    thread: usize,
    example: Option<&'a str>,
) {
    let used = term_use(word, |term| tallies.contains_key(term));
    if let Some(tally) = used.and_then(|used| tallies.get_mut(used.term)) {
        tally.uses += 1;
        tally.threads += usize::from(tally.last_thread.replace(thread) != Some(thread));
        tally.example = tally.example.or(example);
    } else if let Some(tally) = word
        .starts_with(char::is_lowercase)
        .then(|| tallies.get_mut(word.to_uppercase().as_str()))
        .flatten()
    {
        // `NOT` and `ALL` are emphasis.
        tally.lower_case_uses += 1;
    }
}

/// The definition that some tokens end with, if it is like `design review (DR)`.
fn in_brackets<'a>(body: &'a str, tokens: &[Token<'a>]) -> Option<(&'a str, &'a str)> {
    let [before @ .., opening, term, closing] = tokens else { return None };
    let term = term
        .word()
        .filter(|term| opening.mark() == "(" && closing.mark() == ")" && is_acronym(term))?;
    (1..=term.len().min(before.len())).map(|count| &before[before.len() - count..]).find_map(
        |words| {
            let parts = words.iter().map(Token::word).collect::<Option<Vec<_>>>()?;
            let initials: String = parts
                .iter()
                .flat_map(|word| word.split('-'))
                .filter_map(|part| part.chars().next())
                .collect();
            Some((
                term,
                span(body, words).filter(|text| {
                    initials.eq_ignore_ascii_case(term) && !text.contains(is_unprintable)
                })?,
            ))
        },
    )
}
