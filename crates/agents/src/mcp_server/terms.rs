//! The tool `terms`.

use serde::Deserialize;
use tersely_message::a2al::{Term, Vocabulary};

use super::Server;

const MAX_QUERIES: usize = 50;
const MAX_MATCHES: usize = 8;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Terms {
    query: String,
}

impl Server {
    pub(super) fn terms(&self, Terms { query }: &Terms) -> String {
        let queries: Vec<_> =
            query.split(',').map(str::trim).filter(|query| !query.is_empty()).collect();
        if !(1..=MAX_QUERIES).contains(&queries.len()) {
            return format!("Ask for 1 to {MAX_QUERIES} terms.");
        }

        let vocabulary = &self.options.vocabulary;
        let answers: Vec<_> = queries.iter().map(|query| look_up(vocabulary, query)).collect();
        answers.join("\n")
    }
}

fn look_up(vocabulary: &Vocabulary, query: &str) -> String {
    // Unless every word is a term, the query is taken for a meaning to search for.
    let exact: Option<Vec<_>> = query.split_whitespace().map(|word| vocabulary.get(word)).collect();
    let terms = match exact {
        Some(terms) => terms,
        None => vocabulary.search(query).into_iter().take(MAX_MATCHES).collect(),
    };
    if terms.is_empty() {
        return format!("{query:.80}: no such term");
    }

    let lines: Vec<_> = terms
        .iter()
        .map(|Term { term, expansion, domain, .. }| format!("{term} = {expansion} ({domain})"))
        .collect();
    lines.join("\n")
}
