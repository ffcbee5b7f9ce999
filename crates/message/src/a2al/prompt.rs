//! The system prompt that teaches a model A2AL.

use super::vocabulary::{CORE, Term, Vocabulary};
use crate::problem::Result;

const GUIDE: &str = "Write to other agents in A2AL; if a person will read it, write Markdown.
Line 1: from=Name(Role); to=Name(Role); date=2026-05-13; topic=label. No ; in a value. Add if needed: cc, audience=agent|mixed, urgency=low|medium|high|urgent, priority=P0-P3, status, thread, id, in-reply-to, refs, supersedes, summary, evidence.
Then fragments, one fact each. ; joins related facts, . parts others, : expands a subject, / is a ratio, ? asks, -- gives a reason:
T-7 done; tests 21/21; merge? T-8 blocked: no data. approved: T-9 -- low risk. review T-10. ack T-6.
No articles, linking verbs, hedging, politeness, Markdown, invented abbreviations or symbols. Keep every id.
For a phrase used 3+ times in a thread, write DR=design-review once, then DR; ?DR asks. Never redefine a term.";

/// The built-in terms that a model can't be trusted to read unaided. docs/reference/vocabulary.md says how they were chosen.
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
    let built_in = Vocabulary::new();
    debug_assert_eq!(UNFAMILIAR.iter().find(|term| built_in.get(term).is_none()), None);

    let mut chosen_domains = vec![CORE];
    chosen_domains.extend(domains);
    let chosen = vocabulary.only(&chosen_domains)?;

    let terms: Vec<_> = vocabulary
        .terms()
        .iter()
        .filter(|term| needs_teaching(term, &chosen, &built_in))
        .map(|term| format!("{}: {}", term.term, term.expansion))
        .collect();
    Ok(format!("{GUIDE}\nTerms. {}.", terms.join("; ")))
}

fn needs_teaching(term: &Term, chosen: &Vocabulary, built_in: &Vocabulary) -> bool {
    let Some(original) = built_in.get(&term.term) else {
        // A project's own term is taught in any domain, unless it only means itself.
        return term.term != term.expansion;
    };

    let is_redefined = original.expansion != term.expansion;
    chosen.get(&term.term).is_some() && (UNFAMILIAR.contains(&term.term.as_str()) || is_redefined)
}
