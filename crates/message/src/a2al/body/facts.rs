//! Cuts a body in shorthand into facts.

use super::lexicon::is_id;
use super::patterns::{MAX_SUBJECT_WORDS, Matcher};
use super::tokens::{DASH, Token, Tokens, scan, span, span_between};

/// The marks that end a fragment.
const FRAGMENT_ENDS: [&str; 5] = [";", ".", "?", "!", "\n"];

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
    /// Whether a fact of this pattern says how an item stands.
    pub(crate) fn gives_state(self) -> bool {
        matches!(self, Self::State | Self::Blocker | Self::Decision)
    }

    pub(crate) fn name(self) -> &'static str {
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
pub(crate) struct Fragment<'t, 'a> {
    pub(crate) tokens: &'t [Token<'a>],
    end: Option<Token<'a>>,
}

impl Fragment<'_, '_> {
    fn ends_with(&self, mark: &str) -> bool {
        self.end.is_some_and(|end| end.mark() == mark)
    }
}

/// The index of the first of these marks that is not in brackets. A line break closes brackets.
fn find_mark(tokens: &[Token], marks: &[&str]) -> Option<usize> {
    let mut depth = 0usize;
    for (index, token) in tokens.iter().enumerate() {
        match token.mark() {
            "(" | "[" => depth += 1,
            ")" | "]" => depth = depth.saturating_sub(1),
            "\n" => depth = 0,
            _ => {}
        }
        if depth == 0 && marks.contains(&token.mark()) {
            return Some(index);
        }
    }
    None
}

pub(crate) fn fragments<'t, 'a>(
    mut rest: &'t [Token<'a>],
) -> impl Iterator<Item = Fragment<'t, 'a>> {
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let Some(end) = find_mark(rest, &FRAGMENT_ENDS) else {
            return Some(Fragment { tokens: std::mem::take(&mut rest), end: None });
        };

        let fragment = Fragment { tokens: &rest[..end], end: Some(rest[end]) };
        rest = &rest[end + 1..];
        Some(fragment)
    })
}

pub(crate) fn read(body: &str) -> Vec<Fact<'_>> {
    let mut reader = Reader { body, facts: Vec::new(), about: None };
    let mut follows_question = false;
    for fragment in fragments(&scan(body)) {
        // In `merge? -- CI green` the `?` ends the fragment, but the reason belongs to the question.
        if follows_question
            && let [dash, reason @ ..] = fragment.tokens
            && dash.mark() == DASH
            && !reason.is_empty()
            && let Some(question) = reader.facts.last_mut()
        {
            question.reason = span(body, reason);
        } else {
            reader.add_fragment(&fragment);
        }

        follows_question = fragment.ends_with("?") && !fragment.tokens.is_empty();
        if !fragment.ends_with(";") {
            reader.about = None;
        }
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

    fn add_fragment(&mut self, fragment: &Fragment<'_, 'a>) {
        if !fragment.ends_with("?") {
            self.add_fact(fragment.tokens, None);
        } else if let Some((statement, question)) = split_at_mark(fragment.tokens, DASH) {
            // In `PR ready -- merge?` the first part is a fact of its own.
            self.add_fact(statement, None);
            self.add_fact(question, fragment.end);
        } else {
            self.add_fact(fragment.tokens, fragment.end);
        }
    }

    fn add_fact(&mut self, tokens: Tokens<'_, 'a>, question_mark: Option<Token<'a>>) {
        let (Some(first), Some(last)) = (tokens.first(), tokens.last()) else { return };

        let (main, reason) = split_at_mark(tokens, DASH).unwrap_or((tokens, &[]));
        let mut fact = self.read_labelled(main, question_mark.is_some());
        fact.text = span_between(self.body, first.text, question_mark.unwrap_or(*last).text);

        // In `T-8 blocked: no data -- asked twice` the reason begins at the colon.
        if let Some(reason_end) = reason.last() {
            let reason_start = fact.reason.unwrap_or(reason[0].text);
            fact.reason = Some(span_between(self.body, reason_start, reason_end.text));
        }

        self.link_to_item(&mut fact);
        self.facts.push(fact);
    }

    /// Says which item a fact is about, and remembers it for the facts that `;` joins to this one.
    fn link_to_item(&mut self, fact: &mut Fact<'a>) {
        let own_id = fact.subject.filter(|subject| is_id(subject) && !subject.contains(' '));

        // `T-7 done` starts a new item. Any other fact stays with the item before it.
        if own_id.is_some() && fact.pattern.gives_state() {
            self.about = fact.about.or(own_id);
        } else {
            fact.about = fact.about.or(self.about);
            self.about = fact.about;
        }
    }

    /// Reads a fact that may begin with a label and a `:`.
    fn read_labelled(&self, tokens: Tokens<'_, 'a>, is_question: bool) -> Fact<'a> {
        let matcher = Matcher { body: self.body };
        let (label, rest) = match split_at_mark(tokens, ":") {
            Some((label, rest)) if label.len() <= MAX_SUBJECT_WORDS + 1 => (label, rest),
            _ if is_question => return matcher.question(tokens),
            _ => return matcher.statement(tokens),
        };
        if is_question {
            return Fact { about: self.text(label), ..matcher.question(rest) };
        }

        let head = matcher.statement(label);
        let is_one_word = label.len() == 1;
        let ends_in_state = head.value.is_none() && head.reason.is_none();
        match head.pattern {
            // `approved: T-7`
            Pattern::Decision | Pattern::Acknowledgment if is_one_word => {
                Fact { subject: self.text(rest), ..head }
            }
            // `not approved: T-3`
            Pattern::State if !is_one_word && ends_in_state && head.subject.is_none() => {
                Fact { subject: self.text(rest), ..head }
            }
            // `build failed: no disk`
            Pattern::State if !is_one_word && ends_in_state => {
                Fact { reason: self.text(rest), ..head }
            }
            // `blocked: no source`
            Pattern::Blocker if ends_in_state => Fact { reason: self.text(rest), ..head },
            // `T-7: tests pass`
            _ => Fact { about: self.text(label), ..matcher.statement(rest) },
        }
    }
}

/// The tokens before and after a mark, if there are some on both sides.
fn split_at_mark<'t, 'a>(
    tokens: Tokens<'t, 'a>,
    mark: &str,
) -> Option<(Tokens<'t, 'a>, Tokens<'t, 'a>)> {
    let index = find_mark(tokens, &[mark])?;
    let before = &tokens[..index];
    let after = &tokens[index + 1..];
    if before.is_empty() || after.is_empty() { None } else { Some((before, after)) }
}
