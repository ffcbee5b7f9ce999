//! The terms of A2AL: the built-in ones, and a project's own.

mod diff;
mod file;
mod harvest;
mod tally;
mod yaml;

use std::sync::{Arc, LazyLock};

use foldhash::{HashMap, HashMapExt};
use serde::Serialize;
use tersely_pack::Tokenizer;

pub use diff::{Bump, Change, ChangeKind};
pub use harvest::{Harvest, Harvester};

use crate::problem::{Problem, Result, Severity, fail_on_first, listed, locate, shown};
use file::FileEntry;

pub(super) const CORE: &str = "core";

const BUILT_IN_FILES: [&str; 7] = [
    include_str!("../../../vocabulary/core.yaml"),
    include_str!("../../../vocabulary/programming.yaml"),
    include_str!("../../../vocabulary/infrastructure.yaml"),
    include_str!("../../../vocabulary/project-mgmt.yaml"),
    include_str!("../../../vocabulary/security.yaml"),
    include_str!("../../../vocabulary/ai-agents.yaml"),
    include_str!("../../../vocabulary/azure.yaml"),
];

static BUILT_IN: LazyLock<Vocabulary> = LazyLock::new(|| {
    let mut vocabulary = Vocabulary::empty();
    for yaml in BUILT_IN_FILES {
        // A faulty entry would be left out here. A test counts the terms of each file to catch that.
        for entry in file::read(yaml).entries {
            vocabulary.insert(entry.term);
        }
    }
    vocabulary
});

/// The tokens that a word or a phrase takes within a sentence, where a space comes before it.
pub(super) fn word_cost(tokenizer: &Tokenizer, word: &str) -> usize {
    // A cost is only an estimate for advice. If the tokenizer can't count a word, as one from
    // a file may fail to, the word counts as free and the check still reports its problems.
    tokenizer.count(&format!(" {word}")).unwrap_or(0)
}

/// An entry of the vocabulary.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Term {
    /// The term itself. Its case matters.
    pub term: String,
    /// What it means.
    pub expansion: String,
    /// The file that it is in, such as `core`.
    pub domain: String,
    /// A fact that uses it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<String>,
    /// When to use it, and when not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notes: Option<String>,
}

impl Term {
    /// The tokens of the term and of its expansion, each after a space as within a sentence.
    pub fn cost(&self, tokenizer: &Tokenizer) -> (usize, usize) {
        (word_cost(tokenizer, &self.term), word_cost(tokenizer, &self.expansion))
    }
}

/// Terms and their meanings. The default is the built-in vocabulary. It is cheap to clone.
///
/// ```
/// let mut vocabulary = tersely_message::a2al::Vocabulary::new();
/// vocabulary.load("{domain: shop, description: Our shop's terms, entries: [{term: SKU, expansion: stock unit}]}")?;
/// assert_eq!(vocabulary.get("SKU").map(|term| term.domain.as_str()), Some("shop"));
/// # Ok::<(), tersely_message::Problem>(())
/// ```
#[derive(Clone, Debug)]
pub struct Vocabulary(Arc<Terms>);

#[derive(Clone, Debug, Default)]
struct Terms {
    in_order: Vec<Term>,
    /// The index of each term in `in_order`.
    indexes: HashMap<String, usize>,
}

impl Default for Vocabulary {
    fn default() -> Self {
        BUILT_IN.clone()
    }
}

impl Vocabulary {
    /// The built-in vocabulary: `core` and six domains.
    pub fn new() -> Self {
        Self::default()
    }

    /// No terms at all.
    pub fn empty() -> Self {
        Self(Arc::default())
    }

    /// Adds the terms of a YAML file. A term that its own domain has already is replaced.
    ///
    /// # Errors
    ///
    /// The file's first error, or a term that another domain has. Nothing is added then.
    pub fn load(&mut self, yaml: &str) -> Result<()> {
        let file::File { entries, mut problems, .. } = file::read(yaml);
        problems.retain(|problem| problem.severity() == Severity::Error);
        problems.extend(entries.iter().filter_map(|entry| self.clash(entry)));
        fail_on_first(problems, yaml)?;

        for entry in entries {
            self.insert(entry.term);
        }
        Ok(())
    }

    /// The problem with an entry whose term another domain has.
    fn clash(&self, entry: &FileEntry) -> Option<Problem> {
        let other = self.get(&entry.term.term)?;
        if other.domain == entry.term.domain {
            return None;
        }

        let message = format!(
            "the domain {} has the term {} already, as {}",
            shown(&other.domain),
            shown(&other.term),
            shown(&other.expansion)
        );
        let hint = "remove it, or qualify it, as in infra-RBAC";
        Some(Problem::new("duplicate-term", message, hint).at(entry.at))
    }

    /// Adds a term, or replaces the entry that it has.
    fn insert(&mut self, term: Term) {
        let Terms { in_order, indexes } = Arc::make_mut(&mut self.0);
        if let Some(&index) = indexes.get(&term.term) {
            in_order[index] = term;
        } else {
            indexes.insert(term.term.clone(), in_order.len());
            in_order.push(term);
        }
    }

    /// Every problem of each of these files, given by their names and texts, in order and with its place.
    ///
    /// When strict, a warning is an error.
    pub fn check_files(files: &[(&str, &str)], strict: bool) -> Vec<Vec<Problem>> {
        let built_in = Self::new();
        let mut first_file_of_term = HashMap::new();
        let mut reports = Vec::new();
        for (index, &(name, yaml)) in files.iter().enumerate() {
            let mut file = file::read(yaml);
            file.check_name(name);

            let mut problems = file.problems;
            for entry in &file.entries {
                let first = *first_file_of_term.entry(entry.term.term.clone()).or_insert(index);
                if first != index {
                    let (other_name, _) = files[first];
                    problems.push(in_other_file(entry, other_name));
                } else if let Some(clash) = built_in.clash(entry) {
                    problems.push(clash.warning());
                }
            }

            if strict {
                problems = problems.into_iter().map(Problem::error).collect();
            }
            reports.push(locate(problems, yaml));
        }
        reports
    }

    /// All terms, in the order of their files.
    pub fn terms(&self) -> &[Term] {
        &self.0.in_order
    }

    /// The entry of a term.
    pub fn get(&self, term: &str) -> Option<&Term> {
        self.0.indexes.get(term).map(|&index| &self.0.in_order[index])
    }

    /// The terms of these domains alone.
    ///
    /// # Errors
    ///
    /// There is no domain of such a name.
    pub fn only(&self, domains: &[&str]) -> Result<Self> {
        let mut known: Vec<_> = self.terms().iter().map(|term| term.domain.as_str()).collect();
        known.dedup();
        if let Some(unknown) = domains.iter().find(|domain| !known.contains(domain)) {
            let message = format!("there is no domain {}", shown(unknown));
            let hint = format!("use {}", listed(known.iter()));
            return Err(Problem::new("unknown-domain", message, hint));
        }

        let mut chosen = Self::empty();
        for term in self.terms() {
            if domains.contains(&term.domain.as_str()) {
                chosen.insert(term.clone());
            }
        }
        Ok(chosen)
    }

    /// The terms that have each word of a query, in any case: the term itself first, then by term, expansion and notes.
    pub fn search(&self, query: &str) -> Vec<&Term> {
        let query = query.trim().to_lowercase();
        let mut found = Vec::new();
        for term in self.terms() {
            if let Some(rank) = search_rank(term, &query) {
                found.push((rank, term));
            }
        }

        found.sort_by_key(|(rank, _)| *rank);
        found.into_iter().map(|(_, term)| term).collect()
    }
}

fn in_other_file(entry: &FileEntry, other_name: &str) -> Problem {
    let message = format!("{other_name} has the term {} already", shown(&entry.term.term));
    let hint = "keep one, or qualify this one, as in infra-RBAC";
    Problem::new("duplicate-term", message, hint).at(entry.at)
}

/// Where a search found its query in an entry, with the best match first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    WholeTerm,
    InTerm,
    InExpansion,
    InNotes,
}

/// How well an entry matches a query, which is in lower case.
fn search_rank(term: &Term, query: &str) -> Option<Rank> {
    if term.term.to_lowercase() == query {
        Some(Rank::WholeTerm)
    } else if has_all_words(&term.term, query) {
        Some(Rank::InTerm)
    } else if has_all_words(&term.expansion, query) {
        Some(Rank::InExpansion)
    } else if term.notes.as_ref().is_some_and(|notes| has_all_words(notes, query)) {
        Some(Rank::InNotes)
    } else {
        None
    }
}

fn has_all_words(text: &str, query: &str) -> bool {
    let text = text.to_lowercase();
    query.split_whitespace().all(|word| text.contains(word))
}
