//! The English that shorthand is made of. The vocabulary gives meanings; this gives the parts of speech.

#[rustfmt::skip]
pub(super) const STATES: &[&str] = &[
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
#[rustfmt::skip]
pub(super) const STATE_VERBS: &[(&str, &str)] = &[
    ("broke", "broke"), ("fail", "failed"), ("failed", "failed"), ("fails", "fails"), ("landed", "landed"),
    ("pass", "passed"), ("passed", "passed"), ("passes", "passes"), ("started", "started"),
];

#[rustfmt::skip]
pub(super) const ACTIONS: &[&str] = &[
    "accept", "add", "apply", "approve", "assign", "block", "bump", "cancel", "check", "claim", "close",
    "confirm", "create", "defer", "delete", "deploy", "disable", "document", "drop", "enable", "escalate",
    "fix", "hold", "implement", "investigate", "keep", "merge", "modify", "move", "notify", "patch",
    "pause", "pick", "pull", "push", "read", "rebase", "refactor", "reject", "release", "remove", "rename",
    "reply", "rerun", "restart", "restore", "resume", "retry", "revert", "review", "rollback", "rotate",
    "run", "send", "set", "ship", "sign-off", "start", "stop", "supersede", "switch", "test", "unblock",
    "update", "upgrade", "use", "validate", "verify", "wait", "write",
];

pub(super) const DECISIONS: &[&str] = &[
    "accepted", "approved", "decided", "decision", "declined", "deferred", "denied", "endorse",
    "endorsed", "rejected",
];

pub(super) const ACKNOWLEDGMENTS: &[&str] = &["ack", "acked", "acknowledged"];

/// After one of these, a state is a condition rather than a fact.
pub(super) const CONDITIONS: &[&str] =
    &["after", "before", "if", "once", "unless", "until", "when", "while"];

pub(super) const PREPOSITIONS: &[&str] =
    &["at", "by", "for", "from", "in", "on", "since", "to", "with", "->"];

/// After one of these, a state is expected or qualified rather than a fact.
#[rustfmt::skip]
pub(super) const QUALIFIERS: &[&str] = &[
    "almost", "be", "can", "cannot", "can't", "could", "did", "didn't", "do", "does", "doesn't", "half", "may", "might",
    "mostly", "must", "nearly", "no", "please", "probably", "shall", "should", "stay", "to", "will", "won't", "would",
];

pub(super) const NEGATIONS: &[&str] = &["not", "never", "still"];

pub(super) const ARTICLES: &[&str] = &["the", "a", "an"];

pub(super) const LINKING_VERBS: &[&str] = &["is", "are", "was", "were", "am"];

/// Terms of the vocabulary that have another, everyday sense within a phrase: `high latency`.
#[rustfmt::skip]
pub(super) const EVERYDAY: &[&str] = &[
    "dead-letter", "fast-follow", "gate", "heads-up", "high", "hotfix", "info", "lakehouse", "low", "spike",
];

/// Long words that writers are tempted to shorten, beside those of the vocabulary.
#[rustfmt::skip]
pub(super) const COMMON_WORDS: &[&str] = &[
    "answer", "because", "before", "between", "branch", "build", "change", "client", "commit", "customer",
    "depends", "development", "error", "feature", "function", "issue", "meeting", "message", "migration",
    "module", "number", "people", "performance", "pipeline", "please", "problem", "process", "production",
    "progress", "project", "question", "request", "required", "result", "schedule", "server", "should",
    "sprint", "staging", "status", "thanks", "ticket", "tomorrow", "version",
];

pub(super) fn has(words: &[&str], word: &str) -> bool {
    words.iter().any(|own| own.eq_ignore_ascii_case(word))
}

/// Whether a word is like `deleted`, and not like `need`.
pub(super) fn is_participle(word: &str) -> bool {
    word.len() > 4
        && word.ends_with("ed")
        && !word.ends_with("eed")
        && word.bytes().all(|byte| byte.is_ascii_alphabetic())
}

/// Whether a word names one thing, as `US-7`, `#42` and `src/a.rs` do and `16:00` doesn't.
pub(super) fn is_id(word: &str) -> bool {
    let is_figure = word.chars().all(|c| c.is_ascii_digit() || "/:,.%".contains(c));
    word.contains(|c: char| c.is_ascii_digit() || matches!(c, '/' | '#' | '_')) && !is_figure
}

/// Whether the letters of `short` stand in `long` in their order, the first one first.
pub(super) fn shortens(short: &str, long: &str) -> bool {
    let letters = |text: &'_ str| {
        text.chars().filter(|c| c.is_alphabetic()).flat_map(char::to_lowercase).collect::<Vec<_>>()
    };
    let (short, long) = (letters(short), letters(long));
    let mut rest = long.iter();
    short.len() < long.len()
        && short.first() == long.first()
        && short.iter().all(|c| rest.any(|own| own == c))
}
