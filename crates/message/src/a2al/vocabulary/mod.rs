//! The terms of A2AL: the built-in ones, and a project's own.

mod diff;
mod file;
mod harvest;
mod yaml;

use std::sync::{Arc, LazyLock};

use foldhash::{HashMap, HashMapExt};
use serde::Serialize;
use tersely_pack::Tokenizer;

pub use diff::{Bump, Change, ChangeKind};
pub use harvest::{Harvest, Harvester};

use crate::problem::{Problem, Result, Severity, first_in, listed, locate, shown};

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
    BUILT_IN_FILES
        .iter()
        .flat_map(|yaml| file::read(yaml).entries)
        .for_each(|entry| vocabulary.insert(entry.term));
    vocabulary
});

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
        (super::style::cost(tokenizer, &self.term), super::style::cost(tokenizer, &self.expansion))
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
    places: HashMap<String, usize>,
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
        first_in(problems, yaml).map_or(Ok(()), Err)?;
        entries.into_iter().for_each(|entry| self.insert(entry.term));
        Ok(())
    }

    fn clash(&self, entry: &file::Entry) -> Option<Problem> {
        let other = self.get(&entry.term.term).filter(|other| other.domain != entry.term.domain)?;
        let message = format!(
            "the domain {} has the term {} already, as {}",
            shown(&other.domain),
            shown(&other.term),
            shown(&other.expansion)
        );
        Some(
            Problem::new("duplicate-term", message, "remove it, or qualify it, as in infra-RBAC")
                .at(entry.at),
        )
    }

    fn insert(&mut self, term: Term) {
        let Terms { in_order, places } = Arc::make_mut(&mut self.0);
        let place = *places.entry(term.term.clone()).or_insert(in_order.len());
        match in_order.get_mut(place) {
            Some(earlier) => *earlier = term,
            None => in_order.push(term),
        }
    }

    /// Every problem of each of these files, given by their names and texts, in order and with its place.
    ///
    /// When strict, a warning is an error.
    pub fn check_files(files: &[(&str, &str)], strict: bool) -> Vec<Vec<Problem>> {
        let (mut owners, built_in) = (HashMap::new(), Self::new());
        let check = |(index, &(name, yaml)): (usize, &(&str, &str))| {
            let mut file = file::read(yaml);
            file.check_name(name);
            for entry in &file.entries {
                let owner = *owners.entry(entry.term.term.clone()).or_insert(index);
                let in_other_file = (owner != index).then(|| {
                    let message = format!(
                        "{} has the term {} already",
                        files[owner].0,
                        shown(&entry.term.term)
                    );
                    Problem::new(
                        "duplicate-term",
                        message,
                        "keep one, or qualify this one, as in infra-RBAC",
                    )
                    .at(entry.at)
                });
                file.problems
                    .extend(in_other_file.or_else(|| built_in.clash(entry).map(Problem::warning)));
            }
            locate(
                file.problems
                    .into_iter()
                    .map(|problem| if strict { problem.error() } else { problem })
                    .collect(),
                yaml,
            )
        };
        files.iter().enumerate().map(check).collect()
    }

    /// All terms, in the order of their files.
    pub fn terms(&self) -> &[Term] {
        &self.0.in_order
    }

    /// The entry of a term.
    pub fn get(&self, term: &str) -> Option<&Term> {
        self.0.places.get(term).map(|&place| &self.0.in_order[place])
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
            return Err(Problem::new(
                "unknown-domain",
                format!("there is no domain {}", shown(unknown)),
                format!("use {}", listed(known.iter())),
            ));
        }
        let mut chosen = Self::empty();
        self.terms()
            .iter()
            .filter(|term| domains.contains(&term.domain.as_str()))
            .for_each(|term| chosen.insert(term.clone()));
        Ok(chosen)
    }

    /// The terms that have each word of a query, in any case: the term itself first, then by term, expansion and notes.
    pub fn search(&self, query: &str) -> Vec<&Term> {
        let query = query.trim().to_lowercase();
        let rank = |term: &Term| {
            let [own, expansion, notes] =
                [&term.term, &term.expansion, term.notes.as_deref().unwrap_or_default()]
                    .map(str::to_lowercase);
            let has_words = |text: &str| query.split_whitespace().all(|word| text.contains(word));
            [own == query, has_words(&own), has_words(&expansion), has_words(&notes)]
                .iter()
                .position(|is_hit| *is_hit)
        };
        let mut found: Vec<_> =
            self.terms().iter().filter_map(|term| Some((rank(term)?, term))).collect();
        found.sort_by_key(|(rank, _)| *rank);
        found.into_iter().map(|(_, term)| term).collect()
    }
}
