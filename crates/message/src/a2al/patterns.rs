//! Finds the pattern of one fragment, and its parts.

use super::facts::{Fact, Pattern};
use super::lexicon::{
    ACKNOWLEDGMENTS, ACTIONS, CONDITIONS, DECISIONS, LINKING_VERBS, NEGATIONS, PREPOSITIONS,
    QUALIFIERS, STATES, is_id, is_participle,
};
use super::tokens::{Kind, Token, Tokens, span};
use super::{definitions, fields};
use crate::value::{is_decimal, is_digits};

/// With more words before its state or colon, a fragment is a sentence.
pub(super) const LONGEST_SUBJECT: usize = 5;

/// The patterns, for the tokens of this body.
pub(super) struct Patterns<'a>(pub(super) &'a str);

impl<'a> Patterns<'a> {
    fn text(&self, tokens: Tokens<'_, 'a>) -> Option<&'a str> {
        span(self.0, tokens)
    }

    pub(super) fn question(&self, tokens: Tokens<'_, 'a>) -> Fact<'a> {
        let (action, subject) = match tokens {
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
        let led = |pattern| Fact { pattern, subject: self.text(rest), ..Fact::default() };
        if first.is_in(ACKNOWLEDGMENTS) {
            return led(Pattern::Acknowledgment);
        }
        if first.is_in(DECISIONS) {
            return Fact { state: Some(first.text), ..led(Pattern::Decision) };
        }
        let found =
            self.assignment(tokens).or_else(|| self.ratio(tokens)).or_else(|| self.state(tokens));
        found.or_else(|| self.directive(tokens)).or_else(|| self.measure(tokens)).unwrap_or(Fact {
            subject: Some(first.text).filter(|word| is_id(word)),
            value: self.text(tokens),
            ..Fact::default()
        })
    }

    fn directive(&self, tokens: Tokens<'_, 'a>) -> Option<Fact<'a>> {
        let (verb, rest) = tokens[usize::from(tokens[0].is_in(&["please"]))..].split_first()?;
        let (subject, value) = if leads_with_preposition(rest) {
            (None, self.text(rest))
        } else {
            (self.text(rest), None)
        };
        (verb.is_in(ACTIONS) && rest.first().is_none_or(|next| next.mark() != ",")).then(|| Fact {
            pattern: Pattern::Directive,
            action: Some(verb.text),
            subject,
            value,
            ..Fact::default()
        })
    }

    fn assignment(&self, tokens: Tokens<'_, 'a>) -> Option<Fact<'a>> {
        if let Some(term) = definitions::request(&tokens[0]).filter(|_| tokens.len() == 1) {
            return Some(Fact {
                pattern: Pattern::TermRequest,
                subject: Some(term),
                ..Fact::default()
            });
        }
        let (key, value) = self.text(tokens)?.split_once('=')?;
        let is_definition = tokens.len() == 1 && definitions::definition(tokens).is_some();
        (fields::is_key(key) && !value.is_empty() && !value.starts_with('=')).then(|| Fact {
            pattern: if is_definition { Pattern::Definition } else { Pattern::Value },
            subject: Some(key),
            value: Some(value),
            ..Fact::default()
        })
    }

    /// `tests 21/21`, `21/21 tests pass`, `nodes 9/12 upgraded to 1.34`
    fn ratio(&self, tokens: Tokens<'_, 'a>) -> Option<Fact<'a>> {
        let (at, ratio) = tokens
            .iter()
            .take(LONGEST_SUBJECT + 1)
            .enumerate()
            .find_map(|(at, token)| Some((at, ratio(token.text)?)))?;
        let (subject, state, rest) = match (&tokens[..at], &tokens[at + 1..]) {
            ([], [subject @ .., state]) if is_state(state) => (subject, Some(state.text), &[][..]),
            ([], subject) => (subject, None, &[][..]),
            (subject, [state, rest @ ..]) if is_state(state) => (subject, Some(state.text), rest),
            (subject, rest) => (subject, None, rest),
        };
        let fact = Fact { pattern: Pattern::Metric, ratio: Some(ratio), state, ..Fact::default() };
        is_noun_phrase(subject).then_some(Fact {
            subject: self.text(subject),
            value: self.text(rest),
            ..fact
        })
    }

    /// `defects 0`, `coverage 93%`
    fn measure(&self, tokens: Tokens<'_, 'a>) -> Option<Fact<'a>> {
        let (figure, subject) = tokens
            .split_last()
            .filter(|(_, subject)| (1..=3).contains(&subject.len()) && is_noun_phrase(subject))?;
        let amount = figure
            .text
            .trim_start_matches(['~', '+', '-'])
            .trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == '%');
        is_decimal(amount).then(|| Fact {
            pattern: Pattern::Metric,
            subject: self.text(subject),
            value: Some(figure.text),
            ..Fact::default()
        })
    }

    fn state(&self, tokens: Tokens<'_, 'a>) -> Option<Fact<'a>> {
        // The first word is the state only if no other is: `open bugs fixed`, but `merged auth-fix`.
        let at = (1..tokens.len().min(LONGEST_SUBJECT + 1))
            .chain([0])
            .find(|&at| holds_state(tokens, at))?;
        let (before, after) = (&tokens[..at], &tokens[at + 1..]);
        let state_at = at - usize::from(before.last().is_some_and(|word| word.is_in(NEGATIONS)));
        let (subject, after) = match &tokens[..state_at] {
            [] if !leads_with_preposition(after) => (after, &[][..]),
            [subject @ .., verb] if verb.is_in(LINKING_VERBS) => (subject, after),
            subject => (subject, after),
        };
        let fact = Fact {
            pattern: Pattern::State,
            subject: self.text(subject),
            state: self.text(&tokens[state_at..=at]),
            ..Fact::default()
        };
        Some(match after {
            _ if state_at < at || !tokens[at].is_in(&["blocked"]) => {
                Fact { value: self.text(after), ..fact }
            }
            [word, reason @ ..] if word.is_in(&["on", "by"]) && !reason.is_empty() => {
                Fact { pattern: Pattern::Blocker, reason: self.text(reason), ..fact }
            }
            _ => Fact { pattern: Pattern::Blocker, value: self.text(after), ..fact },
        })
    }
}

/// Whether the word at a place is the fragment's state, and not an adjective as in `fix broken link`.
fn holds_state(tokens: Tokens, at: usize) -> bool {
    let (before, word, after) = (&tokens[..at], &tokens[at], &tokens[at + 1..]);
    let is_closed = after.first().is_none_or(|next| {
        next.kind == Kind::Mark || next.is_in(PREPOSITIONS) || next.is_in(CONDITIONS)
    });
    let is_clause = |token: &Token| {
        token.is_in(CONDITIONS) || token.kind == Kind::Mark || token.is_in(QUALIFIERS)
    };
    let fits = match before {
        [] => {
            after.is_empty()
                || is_participle(word.text)
                    && (after.len() <= 2 || is_id(after[0].text))
                    && !after[0].is_in(&["back", "up", "out", "off"])
                || word.is_in(&["waiting", "ready"]) && is_closed
        }
        _ if is_closed => !before.iter().any(is_clause),
        [first, ..] => before.len() <= 2 && !first.is_in(ACTIONS) && !before.iter().any(is_clause),
    };
    is_state(word) && fits
}

fn is_state(token: &Token) -> bool {
    token.is_in(STATES) || token.word().is_some_and(is_participle)
}

fn is_noun_phrase(tokens: Tokens) -> bool {
    tokens.len() <= LONGEST_SUBJECT
        && !tokens.iter().any(|token| token.is_in(PREPOSITIONS) || token.is_in(CONDITIONS))
}

fn leads_with_preposition(tokens: Tokens) -> bool {
    tokens.first().is_some_and(|first| first.is_in(PREPOSITIONS))
}

fn without_preposition<'t, 'a>(tokens: Tokens<'t, 'a>) -> Tokens<'t, 'a> {
    &tokens[usize::from(leads_with_preposition(tokens))..]
}

fn ratio(text: &str) -> Option<(u64, u64)> {
    let (part, whole) =
        text.split_once('/').filter(|(part, whole)| is_digits(part) && is_digits(whole))?;
    Some((part.parse().ok()?, whole.parse().ok()?))
}
