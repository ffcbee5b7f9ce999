//! Keeps what looks like a credential or a contact out of a codebook, which goes to model providers and into repositories.
//!
//! This is the one place that looks at what a key is called. A false alarm only costs a few tokens.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::contacts::{holds_contact, is_named_phone_number};
use crate::hash::fnv1a;
use crate::json::escape::{quoted, unescape};
use crate::json::parts::{inner, is_scalar, tokens};
use crate::plan::split_camel_case;

#[rustfmt::skip]
const SECRET_WORDS: [&str; 23] = [
    "apikey", "auth", "authorization", "bearer", "cookie", "credential", "cvc", "cvv", "dsn", "jwt", "key", "otp",
    "pass", "passphrase", "passwd", "password", "pin", "pw", "pwd", "secret", "session", "signature", "token",
];

/// Words that say so even within a longer one.
const SECRET_PARTS: [&str; 6] =
    ["password", "passwd", "secret", "apikey", "accesstoken", "authtoken"];

#[rustfmt::skip]
const SECRET_BEGINNINGS: [&str; 19] = [
    "sk-", "sk_", "rk_", "pk_live", "whsec_", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-", "xox", "AKIA",
    "ASIA", "AIza", "ya29.", "hf_", "npm_", "eyJ",
];

/// Replaces credentials with text that differs in each sample, so that no two agree on one.
#[derive(Default)]
pub(super) struct Scrubber {
    samples: u64,
    /// The first sample that had each credential, by its hash.
    first_seen: HashMap<u64, u64>,
    /// The keys under which one stood in several samples, and so would have entered the book.
    pub(super) keys: BTreeSet<String>,
}

impl Scrubber {
    pub(super) fn scrub(&mut self, minified: &str) -> String {
        self.samples += 1;
        let mut out = String::with_capacity(minified.len());
        // Whether the previous value of this object was a name such as `Authorization`.
        let mut follows_name = false;
        // For each open list or object, whether all within it is secret.
        let mut open: Vec<bool> = Vec::new();

        for (key, token) in tokens(minified) {
            let name = key.and_then(inner).unwrap_or("");
            let text = inner(token).unwrap_or(token);
            let is_under_secret =
                open.last() == Some(&true) || (out.ends_with(':') && is_secret_name(name));

            match token {
                "{" | "[" => open.push(is_under_secret),
                "}" | "]" => {
                    open.pop();
                    follows_name = false;
                }
                _ => {}
            }

            if !is_scalar(token) || matches!(token, "true" | "false" | "null" | "\"\"") {
                out.push_str(token);
            } else if (key.is_some() && (is_under_secret || follows_name))
                || holds_login(text)
                || is_contact(name, text)
            {
                out.extend(["\"", &self.stand_in(name, text), "\""]);
            } else {
                self.push_words(&mut out, name, token);
            }

            // A header is often a pair: {"name":"Authorization","value":…}.
            if key.is_some() && is_scalar(token) {
                follows_name = text.len() <= 40 && !text.contains(' ') && is_secret_name(text);
            }
        }
        out
    }

    /// Only the random words go, so that a URL around an id still shows its pattern.
    fn push_words(&mut self, out: &mut String, key: &str, token: &str) {
        let Some(text) = inner(token).filter(|text| words(text).any(is_secret_word)) else {
            out.push_str(token);
            return;
        };

        let mut scrubbed = String::new();
        for piece in unescape(text).split_inclusive(|c| !is_word_char(c)) {
            let (word, mark) = piece.split_at(piece.trim_end_matches(|c| !is_word_char(c)).len());
            if is_secret_word(word) {
                scrubbed.push_str(&self.stand_in(key, word));
                scrubbed.push_str(mark);
            } else {
                scrubbed.push_str(piece);
            }
        }
        out.push_str(&quoted(&scrubbed));
    }

    /// The text that replaces a credential. It is the same throughout one sample, and differs between samples.
    fn stand_in(&mut self, key: &str, secret: &str) -> String {
        let hash = fnv1a(secret);
        if *self.first_seen.entry(hash).or_insert(self.samples) != self.samples {
            self.keys.insert(key.into());
        }
        format!("{:x}", fnv1a(&format!("{} {hash}", self.samples)))
    }
}

fn is_contact(key: &str, text: &str) -> bool {
    holds_contact(text) || is_named_phone_number(words_of_name(key), text)
}

fn words_of_name(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_ascii_alphabetic()).flat_map(split_camel_case)
}

/// Whether a name, in any style of case, has a word like `token` or `password`.
fn is_secret_name(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    words_of_name(name).any(is_credential_term)
        || SECRET_PARTS.iter().any(|part| lower.contains(part))
}

/// Whether a word is one of `SECRET_WORDS`, or its plural.
fn is_credential_term(word: &str) -> bool {
    let lower = word.to_ascii_lowercase();
    // `tokens` are what a model counts.
    if lower == "tokens" {
        return false;
    }
    let singular = lower.strip_suffix('s').unwrap_or(&lower);
    SECRET_WORDS.contains(&singular) || SECRET_WORDS.contains(&lower.as_str())
}

/// Whether a text has a credential or a contact in it.
pub fn looks_secret(text: &str) -> bool {
    holds_login(text) || holds_contact(text) || words(text).any(is_secret_word)
}

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.' | '+')
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word_char(c))
}

fn is_secret_word(word: &str) -> bool {
    let has_known_beginning =
        word.len() >= 12 && SECRET_BEGINNINGS.iter().any(|beginning| word.starts_with(beginning));
    has_known_beginning || word.split('.').any(is_random)
}

/// Whether a text has `user:password@`, a password or token with its value, an authorization or a private key.
fn holds_login(text: &str) -> bool {
    holds_secret_argument(text)
        || holds_url_login(text)
        || holds_secret_assignment(text)
        || ["PRIVATE KEY", "Bearer ", "bearer ", "Basic "].iter().any(|mark| text.contains(mark))
}

/// `--token x`, `the password is x`, `-u name:x` or `-px`.
fn holds_secret_argument(text: &str) -> bool {
    let spaced: Vec<_> = text.split(' ').collect();
    spaced.windows(2).any(|pair| {
        let word = pair[0];
        let next = pair[1];
        let names_secret = (word.starts_with('-') || word.len() > 5) && is_secret_name(word);
        names_secret || word == "-u" || (next.starts_with("-p") && next.len() > 2)
    })
}

/// `scheme://user:password@host`.
fn holds_url_login(text: &str) -> bool {
    let mut authorities =
        text.split("://").skip(1).filter_map(|rest| rest.split(['/', ' ']).next());
    authorities.any(|authority| authority.contains('@'))
}

/// `token=x` or `"password": x`.
fn holds_secret_assignment(text: &str) -> bool {
    text.split_inclusive(['=', ':'])
        .filter_map(|piece| piece.strip_suffix(['=', ':']))
        .filter_map(|before| words(before.trim_end_matches(['"', '\\', '\'', ' '])).last())
        .any(is_secret_name)
}

/// Whether a word has a long run of letters and digits, or changes between them as often as random text does.
fn is_random(word: &str) -> bool {
    if word.as_bytes().split(|byte| !byte.is_ascii_alphanumeric()).any(is_long_and_mixed) {
        return true;
    }
    let kept: Vec<_> = word.bytes().filter(u8::is_ascii_alphanumeric).collect();
    is_long_and_mixed(&kept) && class_runs(&kept) * 10 >= kept.len() * 3
}

fn is_long_and_mixed(bytes: &[u8]) -> bool {
    bytes.len() >= 20 && bytes.iter().any(u8::is_ascii_digit) && class_runs(bytes) > 1
}

/// How many runs of digits, of capitals and of small letters there are.
fn class_runs(bytes: &[u8]) -> usize {
    bytes
        .chunk_by(|a, b| {
            a.is_ascii_digit() == b.is_ascii_digit()
                && a.is_ascii_uppercase() == b.is_ascii_uppercase()
        })
        .count()
}
