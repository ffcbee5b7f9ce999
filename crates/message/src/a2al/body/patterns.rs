//! Finds the pattern of one fragment, and its parts.

use super::definitions::{definition, requested_term};
use super::facts::{Fact, Pattern};
use super::lexicon::{
    ACKNOWLEDGMENTS, ACTIONS, CONDITIONS, DECISIONS, LINKING_VERBS, NEGATIONS, PREPOSITIONS,
    QUALIFIERS, STATES, is_id, is_participle,
};
use super::tokens::{Token, TokenKind, Tokens, span};
use crate::a2al::header::fields::is_key;
use crate::number::{is_decimal, is_digits};

/// With more words before its state or colon, a fragment is a sentence.
pub(super) const MAX_SUBJECT_WORDS: usize = 5;

/// Matches tokens of a body against the patterns. Each part of a fact is a slice of `body`.
pub(super) struct Matcher<'a> {
    pub(super) body: &'a str,
}

impl<'a> Matcher<'a> {
    fn text(&self, tokens: Tokens<'_, 'a>) -> Option<&'a str> {
        span(self.body, tokens)
    }

    pub(super) fn question(&self, tokens: Tokens<'_, 'a>) -> Fact<'a> {
        let (action, subject) = match tokens {
            // `merge T-7?` or `T-7 merge?`
            [verb, subject @ ..] | [subject @ .., verb] if verb.is_in(ACTIONS) => {
                (Some(verb.text), self.text(without_preposition(subject)))
            }
            _ => (None, tokens.iter().map(|token| token.text).find(|word| is_id(word))),
        };

        Fact {
            pattern: Pattern::Question,
            action,
            subject,
            question: self.text(tokens),
            ..Fact::default()
        }
    }

    pub(super) fn statement(&self, tokens: Tokens<'_, 'a>) -> Fact<'a> {
        let [first, rest @ ..] = tokens else { return Fact::default() };
        if first.is_in(ACKNOWLEDGMENTS) {
            return Fact {
                pattern: Pattern::Acknowledgment,
                subject: self.text(rest),
                ..Fact::default()
            };
        }
        if first.is_in(DECISIONS) {
            return Fact {
                pattern: Pattern::Decision,
                subject: self.text(rest),
                state: Some(first.text),
                ..Fact::default()
            };
        }

        // The order matters: `build 3/4 done` is a ratio and not a state, and `merge done` is a
        // state and not a directive. Each of these takes at least one token.
        self.assignment(tokens)
            .or_else(|| self.ratio(tokens))
            .or_else(|| self.state(tokens))
            .or_else(|| self.directive(tokens))
            .or_else(|| self.measure(tokens))
            .unwrap_or_else(|| self.free_text(tokens))
    }

    fn free_text(&self, tokens: Tokens<'_, 'a>) -> Fact<'a> {
        let first_word = tokens[0].text;
        let subject = if is_id(first_word) { Some(first_word) } else { None };
        Fact { pattern: Pattern::Text, subject, value: self.text(tokens), ..Fact::default() }
    }

    /// `merge auth-fix`, `please deploy to staging`
    fn directive(&self, tokens: Tokens<'_, 'a>) -> Option<Fact<'a>> {
        let words = if tokens[0].is_in(&["please"]) { &tokens[1..] } else { tokens };
        let (verb, rest) = words.split_first()?;

        // Before a comma, as in `test, build and deploy`, the word is an item of a list.
        if !verb.is_in(ACTIONS) || rest.first().is_some_and(|next| next.mark() == ",") {
            return None;
        }

        let mut fact =
            Fact { pattern: Pattern::Directive, action: Some(verb.text), ..Fact::default() };
        if begins_with_preposition(rest) {
            fact.value = self.text(rest);
        } else {
            fact.subject = self.text(rest);
        }
        Some(fact)
    }

    /// `deadline=2026-05-09`, `DR=design-review`, `?DR`
    fn assignment(&self, tokens: Tokens<'_, 'a>) -> Option<Fact<'a>> {
        if let [only] = tokens
            && let Some(term) = requested_term(only)
        {
            return Some(Fact {
                pattern: Pattern::TermRequest,
                subject: Some(term),
                ..Fact::default()
            });
        }

        // `a==b` is a comparison.
        let (key, value) = self.text(tokens)?.split_once('=')?;
        if !is_key(key) || value.is_empty() || value.starts_with('=') {
            return None;
        }

        let is_definition = tokens.len() == 1 && definition(tokens).is_some();
        let pattern = if is_definition { Pattern::Definition } else { Pattern::Value };
        Some(Fact { pattern, subject: Some(key), value: Some(value), ..Fact::default() })
    }

    /// `tests 21/21`, `21/21 tests pass`, `nodes 9/12 upgraded to 1.34`
    fn ratio(&self, tokens: Tokens<'_, 'a>) -> Option<Fact<'a>> {
        let mut leading = tokens.iter().take(MAX_SUBJECT_WORDS + 1).enumerate();
        let (index, ratio) =
            leading.find_map(|(index, token)| Some((index, parse_ratio(token.text)?)))?;

        // If nothing comes before the ratio, its subject follows it.
        let (subject, state, rest) = match (&tokens[..index], &tokens[index + 1..]) {
            ([], [subject @ .., state]) if is_state(state) => (subject, Some(state.text), &[][..]),
            ([], subject) => (subject, None, &[][..]),
            (subject, [state, rest @ ..]) if is_state(state) => (subject, Some(state.text), rest),
            (subject, rest) => (subject, None, rest),
        };
        if !is_noun_phrase(subject) {
            return None;
        }

        Some(Fact {
            pattern: Pattern::Metric,
            subject: self.text(subject),
            state,
            ratio: Some(ratio),
            value: self.text(rest),
            ..Fact::default()
        })
    }

    /// `defects 0`, `coverage 93%`
    fn measure(&self, tokens: Tokens<'_, 'a>) -> Option<Fact<'a>> {
        let (figure, subject) = tokens.split_last()?;
        if !(1..=3).contains(&subject.len()) || !is_noun_phrase(subject) {
            return None;
        }

        // The figure may have a sign and a unit, as in `~40ms`.
        let amount = figure
            .text
            .trim_start_matches(['~', '+', '-'])
            .trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == '%');
        if !is_decimal(amount) {
            return None;
        }

        Some(Fact {
            pattern: Pattern::Metric,
            subject: self.text(subject),
            value: Some(figure.text),
            ..Fact::default()
        })
    }

    /// `T-7 done`, `CI is not green`, `merged auth-fix`, `T-8 blocked on review`
    fn state(&self, tokens: Tokens<'_, 'a>) -> Option<Fact<'a>> {
        let index = find_state(tokens)?;

        // A negation is part of the state.
        let is_negated = index > 0 && tokens[index - 1].is_in(NEGATIONS);
        let state_start = if is_negated { index - 1 } else { index };

        let after = &tokens[index + 1..];
        let (subject, rest) = match &tokens[..state_start] {
            [] if !begins_with_preposition(after) => (after, &[][..]),
            [subject @ .., verb] if verb.is_in(LINKING_VERBS) => (subject, after),
            subject => (subject, after),
        };

        let is_blocker = !is_negated && tokens[index].is_in(&["blocked"]);
        let mut fact = Fact {
            pattern: if is_blocker { Pattern::Blocker } else { Pattern::State },
            subject: self.text(subject),
            state: self.text(&tokens[state_start..=index]),
            ..Fact::default()
        };
        match rest {
            [word, reason @ ..]
                if is_blocker && word.is_in(&["on", "by"]) && !reason.is_empty() =>
            {
                fact.reason = self.text(reason);
            }
            _ => fact.value = self.text(rest),
        }
        Some(fact)
    }
}

/// The index of the word that is a fragment's state.
fn find_state(tokens: Tokens) -> Option<usize> {
    let end = tokens.len().min(MAX_SUBJECT_WORDS + 1);
    if let Some(index) = (1..end).find(|&index| is_state_after_subject(tokens, index)) {
        return Some(index);
    }

    // The first word is the state only if no other is: in `merged auth-fix`, but not in `open bugs fixed`.
    if is_leading_state(&tokens[0], &tokens[1..]) { Some(0) } else { None }
}

/// Whether the word at `index` is the state of the words before it.
fn is_state_after_subject(tokens: Tokens, index: usize) -> bool {
    let subject = &tokens[..index];
    if !is_state(&tokens[index]) || subject.iter().any(is_clause_word) {
        return false;
    }

    // If more of the phrase follows, the word may be an adjective, as in `fix broken link`.
    ends_phrase(&tokens[index + 1..]) || (subject.len() <= 2 && !subject[0].is_in(ACTIONS))
}

/// Whether the first word of a fragment is its state.
fn is_leading_state(word: &Token, after: Tokens) -> bool {
    if !is_state(word) {
        return false;
    }
    let Some(next) = after.first() else { return true };

    // In `rolled back` and `cleaned up` the next word is part of the verb, and no subject.
    let is_verb_with_subject = is_participle(word.text)
        && (after.len() <= 2 || is_id(next.text))
        && !next.is_in(&["back", "up", "out", "off"]);
    is_verb_with_subject || (word.is_in(&["waiting", "ready"]) && ends_phrase(after))
}

/// Whether the tokens after a word show that its phrase ends with it.
fn ends_phrase(after: Tokens) -> bool {
    after.first().is_none_or(|next| {
        next.kind == TokenKind::Mark || next.is_in(PREPOSITIONS) || next.is_in(CONDITIONS)
    })
}

/// Whether a token makes the words around it a clause, which can't be a plain subject.
fn is_clause_word(token: &Token) -> bool {
    token.is_in(CONDITIONS) || token.kind == TokenKind::Mark || token.is_in(QUALIFIERS)
}

fn is_state(token: &Token) -> bool {
    token.is_in(STATES) || token.word().is_some_and(is_participle)
}

fn is_noun_phrase(tokens: Tokens) -> bool {
    tokens.len() <= MAX_SUBJECT_WORDS
        && !tokens.iter().any(|token| token.is_in(PREPOSITIONS) || token.is_in(CONDITIONS))
}

fn begins_with_preposition(tokens: Tokens) -> bool {
    tokens.first().is_some_and(|first| first.is_in(PREPOSITIONS))
}

fn without_preposition<'t, 'a>(tokens: Tokens<'t, 'a>) -> Tokens<'t, 'a> {
    if begins_with_preposition(tokens) { &tokens[1..] } else { tokens }
}

fn parse_ratio(text: &str) -> Option<(u64, u64)> {
    let (part, whole) = text.split_once('/')?;

    // `parse` would accept a sign.
    if !is_digits(part) || !is_digits(whole) {
        return None;
    }
    Some((part.parse().ok()?, whole.parse().ok()?))
}
