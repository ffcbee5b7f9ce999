//! Whether a fact's pattern is sure enough to word the fact anew. Word lists find patterns in prose too.

use super::facts::{Fact, Pattern};
use super::lexicon::{
    AMBIGUOUS_STATES, ARTICLES, CONDITIONS, CONJUNCTIONS, FUNCTION_WORDS, LINKING_VERBS, NEGATIONS,
    PREPOSITIONS, QUALIFIERS, STATES, has, is_id, is_participle,
};
use super::tokens::{TokenKind, scan};

const MAX_SUBJECT_WORDS: usize = 3;

pub(crate) fn is_certain(fact: &Fact) -> bool {
    let has_plain_subject = fact.subject.is_some_and(is_plain_subject);
    match fact.pattern {
        Pattern::State | Pattern::Blocker => has_plain_subject && has_plain_state(fact),
        // `due 5/13` is a date, and `sprint 14` a name.
        Pattern::Metric => {
            let is_share = fact.ratio.is_some_and(|(part, whole)| {
                let may_be_date = part <= 12 && !fact.subject.is_some_and(is_countable);
                (part == whole && !may_be_date) || (part <= whole && fact.state.is_some())
            });
            // In `10/10 success` and `green incl 8/8` the other words are not what is counted.
            let is_counted = fact.subject.is_some_and(|subject| {
                let comes_first = subject.as_ptr() == fact.text.as_ptr();
                (comes_first || fact.state.is_some())
                    && !subject.split(' ').any(|word| has(STATES, word))
            });
            has_plain_subject && is_share && is_counted
        }
        Pattern::Acknowledgment => {
            fact.subject.is_none_or(|subject| is_name(subject) && !subject.contains(' '))
        }
        Pattern::Value => fact.value.is_some_and(|value| !value.contains([' ', '='])),
        Pattern::Question | Pattern::Definition | Pattern::TermRequest => true,
        // These read well in their own words.
        Pattern::Directive | Pattern::Decision | Pattern::Text => false,
    }
}

/// A plural or a term, as in `tests 5/5` and `AC 3/3`.
fn is_countable(subject: &str) -> bool {
    subject.ends_with('s') || subject.chars().all(char::is_uppercase)
}

/// An id or a term.
fn is_name(word: &str) -> bool {
    is_id(word) || word.chars().all(char::is_uppercase)
}

fn is_plain_subject(subject: &str) -> bool {
    let not_in_a_subject = [
        ARTICLES,
        CONDITIONS,
        CONJUNCTIONS,
        FUNCTION_WORDS,
        LINKING_VERBS,
        NEGATIONS,
        PREPOSITIONS,
        QUALIFIERS,
    ];
    let tokens = scan(subject);
    tokens.len() <= MAX_SUBJECT_WORDS
        && tokens.iter().all(|token| {
            token.kind != TokenKind::Mark
                && !token.text.contains(['\'', '’'])
                && !is_participle(token.text)
                && !not_in_a_subject.iter().any(|words| token.is_in(words))
        })
}

/// Whether the state follows its subject directly, and ends its phrase.
fn has_plain_state(fact: &Fact) -> bool {
    let (Some(subject), Some(state)) = (fact.subject, fact.state) else { return false };
    // A verb between the two, as in `CI was green`, has a tense that must stay.
    let follows_subject = state.as_ptr().addr() == subject.as_ptr().addr() + subject.len() + 1;
    let ends_phrase = fact.value.is_none_or(|rest| {
        rest.starts_with([',', '('])
            || rest.split(' ').next().is_some_and(|word| has(PREPOSITIONS, word))
    });

    let last_word = subject.rsplit(' ').next().unwrap_or(subject);
    let is_named = is_name(last_word);
    // After other words a participle may be the verb, as in `two remain queued`, and needs no `is`.
    let is_clear = is_named || !(has(AMBIGUOUS_STATES, state) || is_participle(state));
    let ends_in_figure = last_word.starts_with(|c: char| c.is_ascii_digit());
    // No list has every verb, and `make CI green` is an order.
    let may_begin_with_verb = subject.split_once(' ').is_some_and(|(first, _)| !is_name(first));
    follows_subject && ends_phrase && !may_begin_with_verb && is_clear && !ends_in_figure
}
