//! Finds every problem in notes, and what would make them shorter.

mod style;
mod terms;

use tersely_pack::Tokenizer;

use super::body::facts::{self, Fact, Pattern, fragments};
use super::body::lexicon::{CONDITIONS, STATES, is_id};
use super::body::tokens::{Token, TokenKind, scan, span};
use super::note::{Format, Note};
use super::traffic::{Entry, Traffic};
use super::vocabulary::{Vocabulary, word_cost};
use crate::problem::{Problem, locate, shown};
use crate::text::offset_in;
use style::StyleChecker;
use terms::ThreadTerms;

/// A problem, and the slice of a body where it is.
type BodyProblem<'a> = (&'a str, Problem);

/// A problem at a slice of one note's body.
struct ThreadProblem<'a> {
    /// The note's index among the entries of the traffic.
    entry: usize,
    at: &'a str,
    problem: Problem,
}

/// Checks notes against the rules of A2AL.
///
/// A wrong header is an error. Style is advice, with the tokens that it would save.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Checker {
    strict: bool,
    vocabulary: Vocabulary,
    tokenizer: Tokenizer,
}

impl Checker {
    /// Not strict, with the built-in vocabulary, counting `o200k` tokens.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes errors of a Markdown body under `audience=agent`, a redefined term and a one-letter term.
    pub fn strict(mut self, strict: bool) -> Self {
        self.strict = strict;
        self
    }

    /// Sets the terms that need no definition, and may not be given one.
    pub fn vocabulary(mut self, vocabulary: Vocabulary) -> Self {
        self.vocabulary = vocabulary;
        self
    }

    /// Sets the tokenizer that savings are counted with.
    pub fn tokenizer(mut self, tokenizer: Tokenizer) -> Self {
        self.tokenizer = tokenizer;
        self
    }

    /// The problems of a text that holds one note or more, in order and with their places.
    pub fn check_text(&self, text: &str) -> Vec<Problem> {
        let mut traffic = Traffic::new();
        traffic.add_unchecked("", text);
        self.check_traffic(&traffic).concat()
    }

    /// The problems of each text, in the order that they were added. Definitions hold across a thread.
    pub fn check_traffic(&self, traffic: &Traffic) -> Vec<Vec<Problem>> {
        let mut problems: Vec<Vec<Problem>> =
            traffic.sources.iter().map(|source| source.fault.iter().cloned().collect()).collect();

        let style = StyleChecker::new(&self.vocabulary, &self.tokenizer);
        for thread in traffic.threads() {
            for entry in &thread {
                problems[entry.source].extend(entry.parsed.header.problems().cloned());
            }
            for ThreadProblem { entry, at, problem } in self.check_bodies(&thread, &style) {
                let source = traffic.entries[entry].source;
                problems[source].push(problem.at(offset_in(traffic.sources[source].text, at)));
            }
        }

        let by_source = problems.into_iter().zip(&traffic.sources);
        by_source.map(|(problems, source)| locate(problems, source.text)).collect()
    }

    /// Checks the bodies of one thread in order, so that each may use the terms of those before it.
    fn check_bodies<'a>(
        &self,
        thread: &[&Entry<'a>],
        style: &StyleChecker,
    ) -> Vec<ThreadProblem<'a>> {
        let mut terms = ThreadTerms::new(&self.vocabulary, &self.tokenizer, self.strict);
        let mut problems = Vec::new();
        for entry in thread {
            for (at, problem) in self.check_body(entry, style, &mut terms) {
                problems.push(ThreadProblem { entry: entry.index, at, problem });
            }
        }

        problems.extend(terms.finish());
        problems
    }

    fn check_body<'a>(
        &self,
        entry: &Entry<'a>,
        style: &StyleChecker,
        terms: &mut ThreadTerms<'a, '_>,
    ) -> Vec<BodyProblem<'a>> {
        let note = &entry.parsed.note;
        let body = entry.parsed.body;
        let format = note.format();
        if format == Format::Ail {
            return check_carried(body);
        }

        let tokens = scan(body);
        terms.read(entry.index, &tokens, format == Format::Shorthand);
        if format == Format::Markdown {
            return self.markdown_for_agents(note, body).into_iter().collect();
        }

        let mut advice = style.advise(body, &tokens, |word| terms.has(word));
        for fragment in fragments(&tokens) {
            advice.extend(stacked_facts(body, fragment.tokens));
        }

        let facts = facts::read(body);
        for pair in facts.windows(2) {
            advice.extend(self.repeated_subject(&pair[0], &pair[1]));
        }
        advice.extend(missing_id(note, &facts));
        advice
    }

    fn markdown_for_agents<'a>(&self, note: &Note, body: &'a str) -> Option<BodyProblem<'a>> {
        if !note.says("audience", "agent") {
            return None;
        }

        let message = "the body is Markdown, and the audience is `agent`";
        let hint = "write shorthand, or audience=mixed if a person will read it";
        let problem = Problem::new("markdown-body", message, hint);
        Some((body.trim_start(), problem.warning_unless(self.strict)))
    }

    /// Finds `T-7 done. T-7 merged`: two states in a row that have the same subject.
    fn repeated_subject<'a>(&self, first: &Fact<'a>, second: &Fact<'a>) -> Option<BodyProblem<'a>> {
        let subject = second.subject?;
        let are_states = first.pattern == Pattern::State && second.pattern == Pattern::State;
        if !are_states || first.about != second.about || first.subject != second.subject {
            return None;
        }

        let message = format!("the fact before this is about {} too", shown(subject));
        let hint = "join the two with `;`, and drop the subject";
        let problem = Problem::new("repeated-subject", message, hint);
        Some((subject, problem.advice(word_cost(&self.tokenizer, subject))))
    }
}

/// Checks the AIL in the body of a carrier.
fn check_carried(body: &str) -> Vec<BodyProblem<'_>> {
    let mut problems = Vec::new();
    for problem in crate::ail::Checker::new().check_text(body) {
        let offset = body.floor_char_boundary(problem.offset().unwrap_or(0));
        problems.push((&body[offset..], problem));
    }
    problems
}

/// Finds `T-7 done AC met CI green`: subjects and states in turn, with nothing between them.
fn stacked_facts<'a>(body: &'a str, tokens: &[Token<'a>]) -> Option<BodyProblem<'a>> {
    let two_facts = tokens.windows(4).find(|words| {
        is_subject_and_state(&words[0], &words[1]) && is_subject_and_state(&words[2], &words[3])
    })?;

    let second = span(body, &two_facts[2..])?;
    let message = format!("nothing separates {} from the fact before it", shown(second));
    Some((second, Problem::new("stacked-facts", message, "put `;` between facts").advice(0)))
}

fn is_subject_and_state(subject: &Token, state: &Token) -> bool {
    subject.kind != TokenKind::Mark
        && !subject.is_in(STATES)
        && !subject.is_in(CONDITIONS)
        && !subject.is_in(&["and", "but", "or", "not", "now", "then"])
        && state.is_in(STATES)
}

/// Finds a first fact like `done` that has no subject, in a note that names no item anywhere.
fn missing_id<'a>(note: &Note, facts: &[Fact<'a>]) -> Option<BodyProblem<'a>> {
    let first = facts.first()?;
    if !first.pattern.gives_state() || first.subject.is_some() || first.about.is_some() {
        return None;
    }

    // A link to another note, or an id anywhere in this one, tells the reader what is meant.
    let is_linked = ["thread", "in-reply-to", "refs"].iter().any(|key| note.get(key).is_some());
    if is_linked || note.get("topic").is_some_and(has_id) || note.body().is_some_and(has_id) {
        return None;
    }

    let message = format!("nothing says what {} is about", shown(first.text));
    let problem = Problem::new("missing-id", message, "put the id first, as in T-7 done");
    Some((first.text, problem.advice(0)))
}

fn has_id(text: &str) -> bool {
    text.split_whitespace().any(is_id)
}
