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

impl<'v> Cost<'v> {
    fn of(term: &'v Term, tokenizers: &[Tokenizer]) -> Self {
        let costs: Vec<_> = tokenizers
            .iter()
            .map(|tokenizer| (tokenizer.to_string(), term.cost(tokenizer)))
            .collect();
        Self {
            term: &term.term,
            expansion: &term.expansion,
            tokens: costs.iter().map(|(name, cost)| (name.clone(), cost.0)).collect(),
            expansion_tokens: costs.iter().map(|(name, cost)| (name.clone(), cost.1)).collect(),
            costs_more: costs
                .into_iter()
                .filter(|(_, cost)| cost.0 > cost.1)
                .map(|(name, _)| name)
                .collect(),
        }
    }

    fn row(&self, names: &[String]) -> Vec<String> {
        let cells = names
            .iter()
            .map(|name| format!("{}/{}", self.tokens[name], self.expansion_tokens[name]));
        let flag = if self.costs_more.is_empty() {
            String::new()
        } else {
            format!("  <- costs more under {}", self.costs_more.join(", "))
        };
        [self.term.into()]
            .into_iter()
            .chain(cells)
            .chain([format!("{}{flag}", self.expansion)])
            .collect()
    }
}

pub(super) fn run(vocabulary: &Vocabulary, is_json: bool) -> Result<()> {
    let tokenizers =
        [Tokenizer::o200k(), Tokenizer::cl100k(), Tokenizer::llama3(), Tokenizer::mistral()];
    let costs: Vec<_> = vocabulary.terms().iter().map(|term| Cost::of(term, &tokenizers)).collect();
    if is_json {
        return output::json(&costs);
    }
    let names = tokenizers.map(|tokenizer| tokenizer.to_string());
    let heading = [&["term".into()], &names[..], &["expansion".into()]].concat();
    output::data(&output::table(
        [heading].into_iter().chain(costs.iter().map(|cost| cost.row(&names))).collect(),
    ))?;
    let flagged = costs.iter().filter(|cost| !cost.costs_more.is_empty()).count();
    output::note(&format!(
        "Tokens of the term/of its expansion, within a sentence. {flagged} of {} flagged.",
        counted(costs.len(), "term")
    ));
    Ok(())
}
