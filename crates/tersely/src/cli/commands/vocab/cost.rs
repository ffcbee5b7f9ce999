//! `tersely vocab cost`

use std::collections::BTreeMap;

use serde::Serialize;
use tersely::Tokenizer;
use tersely::a2al::{Term, Vocabulary};

use crate::cli::failure::Result;
use crate::cli::output::{self, counted};

#[derive(Serialize)]
struct Cost<'v> {
    term: &'v str,
    expansion: &'v str,
    tokens: BTreeMap<String, usize>,
    expansion_tokens: BTreeMap<String, usize>,
    /// The tokenizers under which the term costs more than its expansion.
    costs_more: Vec<String>,
}

pub(super) fn run(vocabulary: &Vocabulary, is_json: bool) -> Result<()> {
    let tokenizers =
        [Tokenizer::o200k(), Tokenizer::cl100k(), Tokenizer::llama3(), Tokenizer::mistral()];
    let costs: Vec<_> = vocabulary.terms().iter().map(|term| Cost::of(term, &tokenizers)).collect();

    if is_json { output::json(&costs) } else { print_table(&costs, &tokenizers) }
}

fn print_table(costs: &[Cost], tokenizers: &[Tokenizer]) -> Result<()> {
    let names: Vec<_> = tokenizers.iter().map(Tokenizer::to_string).collect();
    let mut heading = vec!["term".to_owned()];
    heading.extend_from_slice(&names);
    heading.push("expansion".into());

    let mut rows = vec![heading];
    rows.extend(costs.iter().map(|cost| cost.row(&names)));
    output::data(&output::table(rows))?;

    let flagged = costs.iter().filter(|cost| !cost.costs_more.is_empty()).count();
    output::note(&format!(
        "Tokens of the term/of its expansion, within a sentence. {flagged} of {} flagged.",
        counted(costs.len(), "term")
    ));
    Ok(())
}

impl<'v> Cost<'v> {
    fn of(term: &'v Term, tokenizers: &[Tokenizer]) -> Self {
        let mut cost = Self {
            term: &term.term,
            expansion: &term.expansion,
            tokens: BTreeMap::new(),
            expansion_tokens: BTreeMap::new(),
            costs_more: Vec::new(),
        };

        for tokenizer in tokenizers {
            let name = tokenizer.to_string();
            let (term_tokens, expansion_tokens) = term.cost(tokenizer);
            cost.tokens.insert(name.clone(), term_tokens);
            cost.expansion_tokens.insert(name.clone(), expansion_tokens);
            if term_tokens > expansion_tokens {
                cost.costs_more.push(name);
            }
        }
        cost
    }

    fn row(&self, tokenizer_names: &[String]) -> Vec<String> {
        let mut cells = vec![self.term.to_owned()];
        for name in tokenizer_names {
            cells.push(format!("{}/{}", self.tokens[name], self.expansion_tokens[name]));
        }

        let mut expansion = self.expansion.to_owned();
        if !self.costs_more.is_empty() {
            expansion += &format!("  <- costs more under {}", self.costs_more.join(", "));
        }
        cells.push(expansion);
        cells
    }
}
