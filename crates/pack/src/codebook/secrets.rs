//! Keeps what looks like a credential out of a codebook, which goes to model providers and into repositories.
//!
//! This is the one place that looks at what a key is called. A false alarm only costs a few tokens.

use std::collections::BTreeSet;

use crate::json::parts::{inner, is_scalar, tokens};

#[rustfmt::skip]
const SECRET_WORDS: [&str; 17] = [
    "apikey", "auth", "authorization", "bearer", "cookie", "credential", "dsn", "jwt", "key", "passphrase",
    "passwd", "password", "pwd", "secret", "session", "signature", "token",
];

/// Words that say so even within a longer one.
const SECRET_PARTS: [&str; 6] =
    ["password", "passwd", "secret", "apikey", "accesstoken", "authtoken"];

#[rustfmt::skip]
const SECRET_BEGINNINGS: [&str; 19] = [
    "sk-", "sk_", "rk_", "pk_live", "whsec_", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "xox", "AKIA",
    "ASIA", "AIza", "ya29.", "hf_", "npm_", "eyJ",
];

/// Replaces credentials with values that differ each time, so that no two samples agree on one.
#[derive(Default)]
pub(super) struct Scrubber {
    count: usize,
    /// The keys that they stood under.
    pub(super) keys: BTreeSet<String>,
}

impl Scrubber {
    pub(super) fn scrub(&mut self, minified: &str) -> String {
        let (mut out, mut previous) = (String::with_capacity(minified.len()), "");
        // For each open list or object, whether all within it is secret.
        let mut open: Vec<bool> = Vec::new();
        for (key, token) in tokens(minified) {
            let name = key.and_then(inner).unwrap_or_default();
            let is_field = out.ends_with(':');
            let is_under_secret = open.last() == Some(&true) || is_field && is_secret_name(name);
            // A header is often a pair: {"name":"Authorization","value":…}.
            let is_named_secret =
                previous.len() <= 40 && !previous.contains(' ') && is_secret_name(previous);
            match token {
                "{" | "[" => open.push(is_under_secret),
                "}" | "]" => _ = open.pop(),
                _ => {}
            }
            let is_value = key.is_some()
                && is_scalar(token)
                && !matches!(token, "true" | "false" | "null" | "\"\"");
            if is_value
                && (is_under_secret || is_named_secret || inner(token).is_some_and(looks_secret))
            {
                self.keys.insert(name.into());
                out.push_str(&self.stand_in());
            } else if key.is_none() && looks_secret(token) {
                out.push_str(&self.stand_in());
            } else {
                out.push_str(token);
            }
            previous = if is_value {
                inner(token).unwrap_or_default()
            } else if matches!(token, "}" | "]") {
                ""
            } else {
                previous
            };
        }
        out
    }

    fn stand_in(&mut self) -> String {
        self.count += 1;
        format!("\"{:x}\"", (self.count as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }
}

/// Whether a name, in any style of case, has a word like `token` or `password`.
fn is_secret_name(name: &str) -> bool {
    let runs = name.split(|c: char| !c.is_ascii_alphabetic());
    let mut words = runs.flat_map(|run| {
        run.as_bytes().chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase()))
    });
    let lower = name.to_ascii_lowercase();
    let is_secret = |word: &[u8]| {
        // `tokens` are counted, and a `key` alone is a tag's or a map's.
        let word = word.to_ascii_lowercase();
        let singular = word.strip_suffix(b"s").filter(|_| word != b"tokens").unwrap_or(&word);
        SECRET_WORDS.iter().any(|known| known.as_bytes() == singular)
    };
    words.any(is_secret) || SECRET_PARTS.iter().any(|part| lower.contains(part))
}

/// Whether an escaped text is a credential, or has one in it.
pub(super) fn looks_secret(text: &str) -> bool {
    let is_word_char = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.' | '+');
    let has_known_form = |word: &str| {
        word.len() >= 12 && SECRET_BEGINNINGS.iter().any(|beginning| word.starts_with(beginning))
    };
    let has_login = text
        .split("://")
        .skip(1)
        .any(|rest| rest.split(['/', ' ']).next().is_some_and(|host| host.contains('@')));
    // `password=…`, `"token":…` and `Cookie: …`
    let assigns_secret = text
        .split_inclusive(['=', ':'])
        .filter_map(|piece| piece.strip_suffix(['=', ':']))
        .any(|before| {
            before
                .trim_end_matches(['"', '\\', '\'', ' '])
                .rsplit(|c| !is_word_char(c))
                .next()
                .is_some_and(is_secret_name)
        });
    has_login
        || assigns_secret
        || ["PRIVATE KEY", "Bearer ", "bearer ", "Basic "].iter().any(|mark| text.contains(mark))
        || text
            .split(|c| !is_word_char(c))
            .any(|word| has_known_form(word) || word.split('.').any(is_random))
}

/// Whether a long word changes between digits and the two cases as often as random text does.
fn is_random(word: &str) -> bool {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let kept: Vec<_> = word.bytes().filter(u8::is_ascii_alphanumeric).collect();
    let runs = kept.chunk_by(|a, b| class(a) == class(b)).count();
    kept.len() >= 20 && kept.iter().any(u8::is_ascii_digit) && runs * 10 >= kept.len() * 3
}
