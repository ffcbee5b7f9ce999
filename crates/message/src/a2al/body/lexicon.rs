//! The English that shorthand is made of. The vocabulary gives meanings; this gives the parts of speech.

#[rustfmt::skip]
pub(crate) const STATES: &[&str] = &[
    "accepted", "active", "added", "approved", "attached", "blocked", "broke", "broken", "cancelled",
    "clean", "closed", "code-complete", "complete", "completed", "confirmed", "deferred", "deployed",
    "done", "down", "enabled", "disabled", "fail", "failed", "failing", "fails", "finished", "fixed",
    "flaky", "frozen", "green", "healthy", "landed", "live", "merged", "met", "missing", "ok", "open",
    "partial", "pass", "passed", "passes", "passing", "patched", "paused", "pending", "queued", "ready",
    "red", "rejected", "released", "removed", "resolved", "reverted", "running", "sent", "shipped",
    "stale", "stalled", "started", "superseded", "unblocked", "updated", "verified", "waiting",
    "withdrawn", "working", "yellow",
];

/// States that are verbs already, and take no `is`.
pub(crate) const STATE_VERBS: &[&str] =
    &["broke", "fail", "failed", "fails", "landed", "pass", "passed", "passes", "started"];

#[rustfmt::skip]
pub(crate) const ACTIONS: &[&str] = &[
    "accept", "add", "apply", "approve", "assign", "block", "bump", "cancel", "check", "claim", "close",
    "confirm", "create", "defer", "delete", "deploy", "disable", "document", "drop", "enable", "escalate",
    "fix", "hold", "implement", "investigate", "keep", "merge", "modify", "move", "notify", "patch",
    "pause", "pick", "pull", "push", "read", "rebase", "refactor", "reject", "release", "remove", "rename",
    "reply", "rerun", "restart", "restore", "resume", "retry", "revert", "review", "rollback", "rotate",
    "run", "send", "set", "ship", "sign-off", "start", "stop", "supersede", "switch", "test", "unblock",
    "update", "upgrade", "use", "validate", "verify", "wait", "write",
];

pub(crate) const DECISIONS: &[&str] = &[
    "accepted", "approved", "decided", "decision", "declined", "deferred", "denied", "endorse",
    "endorsed", "rejected",
];

pub(crate) const ACKNOWLEDGMENTS: &[&str] = &["ack", "acked", "acknowledged"];

/// After one of these, a state is a condition rather than a fact.
pub(crate) const CONDITIONS: &[&str] =
    &["after", "before", "if", "once", "unless", "until", "when", "while"];

pub(crate) const PREPOSITIONS: &[&str] =
    &["at", "by", "for", "from", "in", "on", "since", "to", "with", "->"];

/// After one of these, a state is expected or qualified rather than a fact.
#[rustfmt::skip]
pub(crate) const QUALIFIERS: &[&str] = &[
    "almost", "be", "can", "cannot", "can't", "could", "did", "didn't", "do", "does", "doesn't", "half", "may", "might",
    "mostly", "must", "nearly", "no", "please", "probably", "shall", "should", "stay", "to", "will", "won't", "would",
];

pub(crate) const NEGATIONS: &[&str] = &["not", "never", "still"];

pub(crate) const CONJUNCTIONS: &[&str] =
    &["and", "but", "nor", "or", "so", "then", "versus", "vs", "vs.", "&", "+"];

/// A phrase with one of these words is part of a sentence, and no bare subject.
#[rustfmt::skip]
pub(crate) const FUNCTION_WORDS: &[&str] = &[
    "all", "already", "also", "any", "as", "been", "being", "both", "each", "every", "had", "has", "have", "he", "her", "his",
    "how", "i", "into", "it", "its", "just", "my", "now", "of", "only", "our", "over", "per", "she", "some", "than", "that",
    "their", "there", "these", "they", "this", "those", "under", "via", "we", "what", "which", "who", "why", "without", "you", "your",
];

/// States that are often part of a verb, as in `shut down` and `go live`.
#[rustfmt::skip]
pub(crate) const AMBIGUOUS_STATES: &[&str] = &[
    "active", "clean", "complete", "down", "live", "missing", "ok", "open", "partial", "pending", "running", "stale", "waiting", "working",
];

pub(crate) const ARTICLES: &[&str] = &["the", "a", "an"];

pub(crate) const LINKING_VERBS: &[&str] = &["is", "are", "was", "were", "am"];

/// Terms of the vocabulary that have another, everyday sense within a phrase: `high latency`.
#[rustfmt::skip]
pub(crate) const EVERYDAY: &[&str] = &[
    "dead-letter", "fast-follow", "gate", "heads-up", "high", "hotfix", "info", "lakehouse", "low", "spike",
];

/// Long words that writers are tempted to shorten, beside those of the vocabulary.
#[rustfmt::skip]
pub(crate) const COMMON_WORDS: &[&str] = &[
    "answer", "because", "before", "between", "branch", "build", "change", "client", "commit", "customer",
    "depends", "development", "error", "feature", "function", "issue", "meeting", "message", "migration",
    "module", "number", "people", "performance", "pipeline", "please", "problem", "process", "production",
    "progress", "project", "question", "request", "required", "result", "schedule", "server", "should",
    "sprint", "staging", "status", "thanks", "ticket", "tomorrow", "version",
];

/// Whether a list has a word, in any case.
pub(crate) fn has(words: &[&str], word: &str) -> bool {
    words.iter().any(|own| own.eq_ignore_ascii_case(word))
}

/// Whether a word is like `deleted`, and not like `need`.
pub(crate) fn is_participle(word: &str) -> bool {
    word.len() > 4
        && word.ends_with("ed")
        && !word.ends_with("eed")
        && word.bytes().all(|byte| byte.is_ascii_alphabetic())
}

/// Whether a word names one thing, as `US-7`, `#42` and `src/a.rs` do and `16:00` doesn't.
pub(crate) fn is_id(word: &str) -> bool {
    let is_figure = word.chars().all(|c| c.is_ascii_digit() || "/:,.%".contains(c));
    word.contains(|c: char| c.is_ascii_digit() || matches!(c, '/' | '#' | '_')) && !is_figure
}

/// Whether `short` has fewer letters than `long`, begins with the same one, and takes the rest from it in order.
pub(crate) fn abbreviates(short: &str, long: &str) -> bool {
    let short_letters = lowercase_letters(short);
    let long_letters = lowercase_letters(long);
    if short_letters.len() >= long_letters.len() || short_letters.first() != long_letters.first() {
        return false;
    }

    // Each search goes on from where the one before it stopped.
    let mut remaining = long_letters.iter();
    short_letters.iter().all(|letter| remaining.any(|candidate| candidate == letter))
}

fn lowercase_letters(text: &str) -> Vec<char> {
    text.chars().filter(|c| c.is_alphabetic()).flat_map(char::to_lowercase).collect()
}
