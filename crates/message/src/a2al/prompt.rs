//! The system prompt that teaches a model A2AL.

use super::vocabulary::{CORE, Term, Vocabulary};
use crate::problem::Result;

const GUIDE: &str = "Write to other agents in A2AL; if a person will read it, write Markdown.
Line 1: from=Name(Role); to=Name(Role); date=2026-05-13; topic=label. No ; in a value. Add if needed: cc, audience=agent|mixed, urgency=low|medium|high|urgent, priority=P0-P3, status, thread, id, in-reply-to, refs, supersedes, summary, evidence.
Then fragments, one fact each. ; joins related facts, . parts others, : expands a subject, / is a ratio, ? asks, -- gives a reason:
T-7 done; tests 21/21; merge? T-8 blocked: no data. approved: T-9 -- low risk. review T-10. ack T-6.
No articles, linking verbs, hedging, politeness, Markdown, invented abbreviations or symbols. Keep every id.
For a phrase used 3+ times in a thread, write DR=design-review once, then DR; ?DR asks. Never redefine a term.";

/// The built-in terms that a model can't be trusted to read unaided. docs/vocabulary.md says how they were chosen.
#[rustfmt::skip]
const UNFAMILIAR: [&str; 31] = [
    "yellow", "endorse", "AC", "DQ", "PM", "DEV", "ARCH", "PMO", "CR", "MR", "ELT", "VNet", "EM", "TPM", "SLI",
    "SSRF", "SQLi", "CVSS", "A2A", "KV", "MI", "OBO", "FIC", "SPN", "aud", "BAA", "ZDR", "UAL", "RLS", "CLS", "SCD2",
];

/// The style guide, and the terms that a model wouldn't know: of `core`, of these domains, and all of a project's own.
///
/// # Errors
///
/// The vocabulary has no domain of such a name.
pub fn prompt(vocabulary: &Vocabulary, domains: &[&str]) -> Result<String> {
    let (chosen, built_in) = (vocabulary.only(&[&[CORE], domains].concat())?, Vocabulary::new());
    let is_taught = |term: &&Term| match built_in.get(&term.term) {
        Some(own) => {
            chosen.get(&term.term).is_some()
                && (UNFAMILIAR.contains(&own.term.as_str()) || own.expansion != term.expansion)
        }
        None => term.term != term.expansion,
    };
    let terms = vocabulary
        .terms()
        .iter()
        .filter(is_taught)
        .map(|term| format!("{}: {}", term.term, term.expansion));
    Ok(format!("{GUIDE}\nTerms. {}.", terms.collect::<Vec<_>>().join("; ")))
}

#[test]
fn the_unfamiliar_terms_are_built_in() {
    let vocabulary = Vocabulary::new();
    assert_eq!(UNFAMILIAR.iter().find(|term| vocabulary.get(term).is_none()), None);
}
