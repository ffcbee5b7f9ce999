//! Reads the facts of a body in shorthand.

use super::definitions;
use super::lexicon::{
    ACKNOWLEDGMENTS, ACTIONS, CONDITIONS, DECISIONS, LINKING_VERBS, NEGATIONS, STATES, is_id,
};
use super::tokens::{DASH, Kind, Token, scan, span};
use crate::value::is_digits;

/// With more words before its state or colon, a fragment is a sentence.
const LONGEST_SUBJECT: usize = 5;

/// The pattern that a fact follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pattern {
    /// `T-7 done`
    State,
    /// `tests 21/21`, `coverage 93%`
    Metric,
    /// `merge auth-fix`
    Directive,
    /// `T-8 blocked: no source`
    Blocker,
    /// `merge?`
    Question,
    /// `approved: T-7 -- 1 AC added`
    Decision,
    /// `ack T-7`
    Acknowledgment,
    /// `DR=design-review`
    Definition,
    /// `?DR`, `DR=?`
    TermRequest,
    /// `deadline=2026-05-09`
    Value,
    /// A fragment that follows no pattern.
    #[default]
    Text,
}

impl Pattern {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::State => "state",
            Self::Metric => "metric",
            Self::Directive => "directive",
            Self::Blocker => "blocker",
            Self::Question => "question",
            Self::Decision => "decision",
            Self::Acknowledgment => "acknowledgment",
            Self::Definition => "definition",
            Self::TermRequest => "term-request",
            Self::Value => "value",
            Self::Text => "text",
        }
    }
}

/// One fragment of a body. Each part is a slice of the body, as it was written.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fact<'a> {
    /// The pattern that it follows.
    pub pattern: Pattern,
    /// All of it.
    pub text: &'a str,
    /// What stands before a `:`, or the id that an earlier fact joined by `;` is about.
    pub about: Option<&'a str>,
    /// The verb of a directive or a question.
    pub action: Option<&'a str>,
    /// What has the state or the value, or is acted on.
    pub subject: Option<&'a str>,
    /// The state, or the decision.
    pub state: Option<&'a str>,
    /// A part and the whole.
    pub ratio: Option<(u64, u64)>,
    /// A metric's or a key's value, a term's expansion, what follows a state, or else the words of a text.
    pub value: Option<&'a str>,
    /// What follows `--`, or the `:` after a state.
    pub reason: Option<&'a str>,
    /// What is asked, without the `?`.
    pub question: Option<&'a str>,
}

/// Some tokens, and the mark that ends them.
pub(super) struct Fragment<'t, 'a> {
    pub(super) tokens: &'t [Token<'a>],
    pub(super) end: Option<Token<'a>>,
}

impl Fragment<'_, '_> {
    pub(super) fn ends_with(&self, mark: &str) -> bool {
        self.end.is_some_and(|end| end.mark() == mark)
    }
}

/// The place of the first of these marks that is not in brackets. A line break closes brackets.
fn find(tokens: &[Token], marks: &[&str]) -> Option<usize> {
    let mut depth = 0usize;
    tokens.iter().position(|token| {
        depth = match token.mark() {
            "(" | "[" => depth + 1,
            ")" | "]" => depth.saturating_sub(1),
            "\n" => 0,
            _ => depth,
        };
        depth == 0 && marks.contains(&token.mark())
    })
}

pub(super) fn fragments<'t, 'a>(
    mut rest: &'t [Token<'a>],
) -> impl Iterator<Item = Fragment<'t, 'a>> {
    std::iter::from_fn(move || {
        let end = find(rest, &[";", ".", "?", "!", "\n"]).unwrap_or(rest.len());
        let fragment = Fragment { tokens: &rest[..end], end: rest.get(end).copied() };
        let is_left = !rest.is_empty();
        rest = rest.get(end + 1..).unwrap_or_default();
        is_left.then_some(fragment)
    })
}

pub(super) fn read(body: &str) -> Vec<Fact<'_>> {
    let mut reader = Reader { body, facts: Vec::new(), about: None };
    let mut follows_question = false;
    for fragment in fragments(&scan(body)) {
        match (fragment.tokens, reader.facts.last_mut()) {
            ([dash, reason @ ..], Some(question))
                if follows_question && dash.mark() == DASH && !reason.is_empty() =>
            {
                question.reason = span(body, reason);
            }
            _ => reader.fragment(&fragment),
        }
        follows_question = fragment.ends_with("?") && !fragment.tokens.is_empty();
        reader.about = reader.about.filter(|_| fragment.ends_with(";"));
    }
    reader.facts
}

struct Reader<'a> {
    body: &'a str,
    facts: Vec<Fact<'a>>,
    /// What the facts that `;` joins are about.
    about: Option<&'a str>,
}

type Tokens<'t, 'a> = &'t [Token<'a>];

impl<'a> Reader<'a> {
    fn text(&self, tokens: Tokens<'_, 'a>) -> Option<&'a str> {
        span(self.body, tokens)
    }

    fn fragment(&mut self, fragment: &Fragment<'_, 'a>) {
        let question_mark = fragment.end.filter(|_| fragment.ends_with("?"));
        match (split(fragment.tokens, DASH), question_mark) {
            // In `PR ready -- merge?` the first part is a fact of its own.
            (Some((fact, question)), Some(_)) => {
                self.add(fact, None);
                self.add(question, question_mark);
            }
            _ => self.add(fragment.tokens, question_mark),
        }
    }

    fn add(&mut self, tokens: Tokens<'_, 'a>, question_mark: Option<Token<'a>>) {
        let (Some(first), Some(last)) = (tokens.first(), question_mark.or(tokens.last().copied()))
        else {
            return;
        };
        let (main, reason) = split(tokens, DASH).unwrap_or((tokens, &[]));
        let mut fact = self.labelled(main, question_mark.is_some());
        fact.text = self.text(&[*first, last]).unwrap_or_default();
        fact.reason = match (fact.reason, reason.last()) {
            (Some(text), Some(end)) => self.text(&[Token { text, kind: Kind::Word }, *end]),
            (earlier, _) => earlier.or(self.text(reason)),
        };
        let own_id = fact.subject.filter(|subject| is_id(subject) && !subject.contains(' '));
        let is_item = own_id.is_some() && matches!(fact.pattern, Pattern::State | Pattern::Blocker);
        fact.about = fact.about.or(self.about.filter(|_| !is_item));
        self.about = fact.about.or(own_id.filter(|_| is_item));
        self.facts.push(fact);
    }

    /// Reads a fragment that may have a `:`.
    fn labelled(&self, tokens: Tokens<'_, 'a>, is_question: bool) -> Fact<'a> {
        let plain =
            |tokens| if is_question { self.question(tokens) } else { self.statement(tokens) };
        let Some((label, rest)) =
            split(tokens, ":").filter(|(label, _)| label.len() <= LONGEST_SUBJECT + 1)
        else {
            return plain(tokens);
        };
        let head = self.statement(label);
        match head.pattern {
            _ if is_question => Fact { about: self.text(label), ..plain(rest) },
            Pattern::Decision | Pattern::Acknowledgment if label.len() == 1 => {
                Fact { subject: self.text(rest), ..head }
            }
            Pattern::State | Pattern::Blocker
                if head.value.is_none()
                    && head.reason.is_none()
                    && (label.len() > 1 || head.pattern == Pattern::Blocker) =>
            {
                Fact { reason: self.text(rest), ..head }
            }
            _ => Fact { about: self.text(label), ..plain(rest) },
        }
    }

    fn question(&self, tokens: Tokens<'_, 'a>) -> Fact<'a> {
        let (action, subject) = match tokens {
            [verb, subject @ ..] | [subject @ .., verb] if verb.is_in(ACTIONS) => {
                (Some(verb.text), self.text(subject))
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

    fn statement(&self, tokens: Tokens<'_, 'a>) -> Fact<'a> {
        let [first, rest @ ..] = tokens else { return Fact::default() };
        let led = |pattern| Fact { pattern, subject: self.text(rest), ..Fact::default() };
        if first.is_in(ACKNOWLEDGMENTS) {
            return led(Pattern::Acknowledgment);
        }
        if first.is_in(DECISIONS) {
            return Fact { state: Some(first.text), ..led(Pattern::Decision) };
        }
        let directive = || {
            first
                .is_in(ACTIONS)
                .then(|| Fact { action: Some(first.text), ..led(Pattern::Directive) })
        };
        let found =
            self.assignment(tokens).or_else(|| self.ratio(tokens)).or_else(|| self.state(tokens));
        found
            .or_else(directive)
            .or_else(|| self.measure(tokens))
            .unwrap_or(Fact { value: self.text(tokens), ..Fact::default() })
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
        (super::fields::is_key(key) && !value.is_empty() && !value.starts_with('=')).then(|| Fact {
            pattern: if is_definition { Pattern::Definition } else { Pattern::Value },
            subject: Some(key),
            value: Some(value),
            ..Fact::default()
        })
    }

    fn ratio(&self, tokens: Tokens<'_, 'a>) -> Option<Fact<'a>> {
        let (tokens, state) = match tokens {
            [rest @ .., last] if last.is_in(STATES) => (rest, Some(last.text)),
            _ => (tokens, None),
        };
        let (figure, subject) = match tokens {
            [subject @ .., figure] | [figure, subject @ ..] if ratio(figure.text).is_some() => {
                (figure.text, subject)
            }
            _ => return None,
        };
        let fact = Fact {
            pattern: Pattern::Metric,
            subject: self.text(subject),
            state,
            ratio: ratio(figure),
            ..Fact::default()
        };
        (subject.len() <= LONGEST_SUBJECT).then_some(Fact { value: Some(figure), ..fact })
    }

    fn measure(&self, tokens: Tokens<'_, 'a>) -> Option<Fact<'a>> {
        let (figure, subject) = tokens
            .split_last()
            .filter(|(_, subject)| (1..=LONGEST_SUBJECT).contains(&subject.len()))?;
        let amount = figure
            .text
            .trim_start_matches(['~', '+', '-'])
            .trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == '%');
        crate::value::is_decimal(amount).then(|| Fact {
            pattern: Pattern::Metric,
            subject: self.text(subject),
            value: Some(figure.text),
            ..Fact::default()
        })
    }

    fn state(&self, tokens: Tokens<'_, 'a>) -> Option<Fact<'a>> {
        let near = &tokens[..tokens.len().min(LONGEST_SUBJECT + 1)];
        // The first word is the state only if no other is: `open bugs fixed`, but `merged auth-fix`.
        let later = near.iter().skip(1).position(|token| token.is_in(STATES)).map(|at| at + 1);
        let leads = tokens[0].is_in(STATES)
            && (tokens.len() == 1
                || tokens[0].text.to_lowercase().ends_with("ed")
                || tokens[1].is_in(&["on", "for"]));
        let at = later.filter(|at| !leads || at + 1 == tokens.len()).or(leads.then_some(0))?;
        let (before, after) = (&tokens[..at], &tokens[at + 1..]);
        let is_directive = tokens[0].is_in(ACTIONS)
            && after
                .first()
                .is_some_and(|next| !next.is_in(&PREPOSITIONS) && next.kind != Kind::Mark);
        if is_directive
            || before.iter().any(|token| token.is_in(CONDITIONS) || token.kind == Kind::Mark)
        {
            return None;
        }
        let state_at = at - usize::from(before.last().is_some_and(|word| word.is_in(NEGATIONS)));
        let subject = match &tokens[..state_at] {
            [subject @ .., verb] if verb.is_in(LINKING_VERBS) => subject,
            subject => subject,
        };
        let (subject, after) = match after.first() {
            Some(next) if at == 0 && !next.is_in(&PREPOSITIONS) => (after, subject),
            _ => (subject, after),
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

const PREPOSITIONS: [&str; 10] =
    ["at", "by", "for", "from", "in", "on", "since", "to", "with", "->"];

/// The tokens before and after a mark, if there are some on both sides.
fn split<'t, 'a>(tokens: Tokens<'t, 'a>, mark: &str) -> Option<(Tokens<'t, 'a>, Tokens<'t, 'a>)> {
    let at = find(tokens, &[mark]).filter(|at| (1..tokens.len() - 1).contains(at))?;
    Some((&tokens[..at], &tokens[at + 1..]))
}

fn ratio(text: &str) -> Option<(u64, u64)> {
    let (part, whole) =
        text.split_once('/').filter(|(part, whole)| is_digits(part) && is_digits(whole))?;
    Some((part.parse().ok()?, whole.parse().ok()?))
}
