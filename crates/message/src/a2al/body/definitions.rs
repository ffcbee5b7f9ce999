//! Finds inline definitions like `DR=design-review`, requests for them, and uses of their terms.

use super::lexicon::{STATES, abbreviates, has};
use super::tokens::{Token, TokenKind};
use crate::a2al::vocabulary::Vocabulary;

const MAX_TERM_BYTES: usize = 12;

#[derive(Clone, Copy)]
pub(crate) struct Definition<'a> {
    pub(crate) term: &'a str,
    pub(crate) expansion: &'a str,
    /// All of it, with the `=`.
    pub(crate) text: &'a str,
}

/// Whether a word has the shape of a term.
pub(crate) fn is_term(word: &str) -> bool {
    word.starts_with(char::is_alphabetic)
        && word.len() <= MAX_TERM_BYTES
        && word.chars().all(|c| c.is_alphanumeric() || c == '-')
}

/// The definition that some tokens begin with.
///
/// `deadline=2026-05-09` and `CI=green` are plain facts. A definition differs from them in that
/// its term abbreviates its expansion, or is a few capitals that stand for a phrase.
pub(crate) fn definition<'a>(tokens: &[Token<'a>]) -> Option<Definition<'a>> {
    let text = tokens.first()?.word()?;

    // If a word follows, the value goes on, and an expansion can't hold a space.
    if tokens.get(1).is_some_and(|next| next.kind != TokenKind::Mark) {
        return None;
    }

    let (term, expansion) = text.split_once('=')?;
    let is_definition = is_term(term)
        && is_expansion(expansion, term)
        && (abbreviates(term, expansion) || stands_for_phrase(term, expansion));
    if is_definition { Some(Definition { term, expansion, text }) } else { None }
}

/// Whether a value is words joined by hyphens, which neither repeat the term nor give a status.
fn is_expansion(value: &str, term: &str) -> bool {
    value.split('-').all(|word| is_plain_word(word) && word != term) && !is_status(value)
}

fn is_plain_word(text: &str) -> bool {
    text.starts_with(char::is_alphabetic) && text.chars().all(char::is_alphanumeric)
}

/// Whether a value says how something stands, as `all-green` does.
fn is_status(value: &str) -> bool {
    let last_word = value.rsplit_once('-').map_or(value, |(_, last)| last);
    has(STATES, last_word) || has(&["true", "false", "null", "none"], last_word)
}

/// Whether a few capitals name a phrase that they don't abbreviate, as in `X=design-review`.
fn stands_for_phrase(term: &str, expansion: &str) -> bool {
    let is_capitals =
        term.chars().all(char::is_uppercase) && expansion.starts_with(char::is_lowercase);
    let is_letter_for_word = term.len() == 1 && expansion.len() > 3;
    let is_letters_for_words = term.len() <= 3 && expansion.contains('-');
    if !is_capitals || !(is_letter_for_word || is_letters_for_words) {
        return false;
    }

    // For a built-in term the first letter decides: `DB=read-only` says how the database is,
    // while `PR=peer-check` tries to redefine the term.
    let initial = &term[..term.ceil_char_boundary(1)];
    Vocabulary::new().get(term).is_none() || abbreviates(initial, expansion)
}

pub(crate) fn definitions<'a>(tokens: &[Token<'a>]) -> impl Iterator<Item = Definition<'a>> {
    (0..tokens.len()).filter_map(|index| definition(&tokens[index..]))
}

/// The term that `?DR` or `DR=?` asks for.
pub(crate) fn requested_term<'a>(token: &Token<'a>) -> Option<&'a str> {
    let word = token.word()?;
    word.strip_prefix('?').or_else(|| word.strip_suffix("=?")).filter(|term| is_term(term))
}

/// A word that uses a term: `DR`, `DRs`, `DR's` or `post-DR`.
pub(crate) struct TermUse<'a> {
    pub(crate) prefix: &'a str,
    pub(crate) term: &'a str,
    pub(crate) ending: &'a str,
}

/// Reads a word as the use of a term for which `is_known` holds.
pub(crate) fn term_use(word: &str, is_known: impl Fn(&str) -> bool) -> Option<TermUse<'_>> {
    // The empty ending and prefix come first, so that a term that has them as its own is found.
    for ending in ["", "'s", "’s", "s"] {
        let Some(stem) = word.strip_suffix(ending) else { continue };

        for prefix in ["", "pre-", "post-", "non-"] {
            let Some(term) = stem.strip_prefix(prefix) else { continue };

            // Only a capital takes a plural `s`, or ordinary words would pass for terms.
            let is_plausible = ending != "s" || term.ends_with(char::is_uppercase);
            if is_plausible && is_known(term) {
                return Some(TermUse { prefix, term, ending });
            }
        }
    }
    None
}
