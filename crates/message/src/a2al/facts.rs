//! Cuts a body in shorthand into facts.

use super::lexicon::is_id;
use super::patterns::{LONGEST_SUBJECT, Patterns};
use super::tokens::{DASH, Kind, Token, Tokens, scan, span};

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
    /// A metric's or a key's value, a term's expansion, or else the rest of the words.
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
        let is_item = own_id.is_some()
            && matches!(fact.pattern, Pattern::State | Pattern::Blocker | Pattern::Decision);
        fact.about = fact.about.or(self.about.filter(|_| !is_item));
        self.about = fact.about.or(own_id.filter(|_| is_item));
        self.facts.push(fact);
    }

    /// Reads a fragment that may have a `:`.
    fn labelled(&self, tokens: Tokens<'_, 'a>, is_question: bool) -> Fact<'a> {
        let patterns = Patterns(self.body);
        let plain = |tokens| {
            if is_question { patterns.question(tokens) } else { patterns.statement(tokens) }
        };
        let Some((label, rest)) =
            split(tokens, ":").filter(|(label, _)| label.len() <= LONGEST_SUBJECT + 1)
        else {
            return plain(tokens);
        };
        let head = patterns.statement(label);
        match head.pattern {
            _ if is_question => Fact { about: self.text(label), ..plain(rest) },
            Pattern::Decision | Pattern::Acknowledgment if label.len() == 1 => {
                Fact { subject: self.text(rest), ..head }
            }
            // `not approved: T-3`
            Pattern::State if label.len() > 1 && head.subject.is_none() && head.value.is_none() => {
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
}

/// The tokens before and after a mark, if there are some on both sides.
fn split<'t, 'a>(tokens: Tokens<'t, 'a>, mark: &str) -> Option<(Tokens<'t, 'a>, Tokens<'t, 'a>)> {
    let at = find(tokens, &[mark]).filter(|at| (1..tokens.len() - 1).contains(at))?;
    Some((&tokens[..at], &tokens[at + 1..]))
}
