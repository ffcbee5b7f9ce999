//! Finds the terms that real traffic uses often enough to enter the vocabulary.

use std::cmp::Reverse;

use tersely_pack::Tokenizer;

use super::file::{check_expansion, check_term};
use super::tally::{Tally, tally};
use super::{Vocabulary, word_cost};
use crate::a2al::body::lexicon::has;
use crate::a2al::traffic::Traffic;
use crate::value::Value;

/// How many undefined acronyms a harvest lists.
const MAX_UNDEFINED: usize = 20;

/// How many other expansions the notes of an entry mention.
const MAX_OTHER_EXPANSIONS: usize = 5;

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
        let mut candidates: Vec<_> = tally(traffic).into_iter().collect();
        candidates.retain(|(term, tally)| self.is_candidate(term, tally));
        candidates.sort_by_key(|(term, tally)| (Reverse(tally.uses), *term));

        let mut entries = Vec::new();
        let mut undefined = Vec::new();
        for (term, tally) in &candidates {
            if !tally.expansions.is_empty() {
                entries.extend(self.yaml_entry(term, tally));
            } else if !is_emphasis(tally) && undefined.len() < MAX_UNDEFINED {
                undefined.push((term.to_string(), tally.uses));
            }
        }

        let yaml = if entries.is_empty() { None } else { Some(self.yaml_file(&entries)) };
        Harvest { yaml, undefined }
    }

    /// Whether a term is new, has more than one letter, and is used widely enough.
    fn is_candidate(&self, term: &str, tally: &Tally) -> bool {
        self.vocabulary.get(term).is_none()
            && term.chars().count() > 1
            && tally.uses >= self.min_uses
            && tally.threads >= self.min_threads
    }

    fn yaml_file(&self, entries: &[String]) -> String {
        format!(
            "domain: {}\ndescription: Terms that agents defined and went on using.\nentries:\n{}",
            yaml_scalar(&self.domain),
            entries.join("\n")
        )
    }

    /// The entry for a term, unless the term costs more than its expansion or breaks a rule of files.
    fn yaml_entry(&self, term: &str, tally: &Tally) -> Option<String> {
        // The most frequent expansion wins. On a tie `min_by_key` takes the first, in sorted order.
        let (expansion, _) = tally.expansions.iter().min_by_key(|(_, count)| Reverse(**count))?;

        let tokens = word_cost(&self.tokenizer, term);
        let is_valid = check_term(term).is_ok() && check_expansion(expansion).is_ok();
        if !is_valid || tokens > word_cost(&self.tokenizer, expansion) {
            return None;
        }

        let mut lines = vec![
            format!("  - term: {}", yaml_scalar(term)),
            format!("    expansion: {}", yaml_scalar(expansion)),
        ];
        if let Some(example) = tally.example {
            lines.push(format!("    example: {}", yaml_scalar(example)));
        }
        lines.push(format!("    notes: {}", yaml_scalar(&usage_notes(tally, expansion))));
        lines.push(format!("    tokens: {tokens}"));
        lines.push(format!("    usage_count: {}", tally.uses));
        Some(lines.join("\n"))
    }
}

/// Whether a word in capitals is only stressed, like `NOT` and `ALL`: it is often in lower case too.
fn is_emphasis(tally: &Tally) -> bool {
    4 * tally.lower_case_uses >= tally.uses
}

/// Says how widely a term is used, and which expansions it has besides the chosen one.
fn usage_notes(tally: &Tally, chosen: &str) -> String {
    let plural = if tally.threads == 1 { "" } else { "s" };
    let mut notes = format!("Used in {} thread{plural}.", tally.threads);

    let expansions = tally.expansions.keys().map(String::as_str);
    let others: Vec<_> =
        expansions.filter(|other| *other != chosen).take(MAX_OTHER_EXPANSIONS).collect();
    if !others.is_empty() {
        notes += &format!(" Also defined as {}.", others.join(", "));
    }
    notes
}

/// Text as YAML: bare where no reader would take it for anything else, and otherwise as a JSON string.
fn yaml_scalar(text: &str) -> String {
    let is_plain = text.starts_with(char::is_alphabetic)
        && text.ends_with(char::is_alphanumeric)
        && text.chars().all(|c| c.is_alphanumeric() || matches!(c, ' ' | '-'));
    let is_keyword = has(&["y", "n", "yes", "no", "on", "off", "true", "false", "null"], text);
    if is_plain && !is_keyword { text.into() } else { Value::from(text).to_string() }
}
