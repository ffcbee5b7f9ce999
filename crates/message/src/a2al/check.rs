//! Finds every problem in notes, and what would make them shorter.

use tersely_pack::Tokenizer;

use super::definitions::ThreadTerms;
use super::facts::{self, Fact, Pattern, fragments};
use super::lexicon::{CONDITIONS, STATES, is_id};
use super::note::{Format, Note};
use super::style::{Stylist, cost};
use super::tokens::{Kind, Token, scan, span};
use super::traffic::{Entry, Traffic};
use super::vocabulary::Vocabulary;
use crate::problem::{Problem, locate, shown};
use crate::text::offset_in;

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
        // The fault is among the problems.
        _ = traffic.add("", text);
        self.check_traffic(&traffic).concat()
    }

    /// The problems of each text, in the order that they were added. Definitions hold across a thread.
    pub fn check_traffic(&self, traffic: &Traffic) -> Vec<Vec<Problem>> {
        let mut problems: Vec<Vec<_>> =
            traffic.sources.iter().map(|source| source.fault.iter().cloned().collect()).collect();
        let stylist = Stylist::new(&self.vocabulary, &self.tokenizer);
        for thread in traffic.threads() {
            let mut terms = ThreadTerms::new(&self.vocabulary, &self.tokenizer, self.strict);
            let mut found = Vec::new();
            for entry in thread {
                let header = &entry.parsed.header;
                problems[entry.source].extend(header.faults.iter().chain(&header.flaws).cloned());
                found.extend(
                    self.body(entry, &stylist, &mut terms)
                        .into_iter()
                        .map(|(part, problem)| (entry.index, part, problem)),
                );
            }
            for (index, part, problem) in found.into_iter().chain(terms.finish()) {
                let source = traffic.entries[index].source;
                problems[source].push(problem.at(offset_in(traffic.sources[source].text, part)));
            }
        }
        problems
            .into_iter()
            .zip(&traffic.sources)
            .map(|(problems, source)| locate(problems, source.text))
            .collect()
    }

    fn body<'a>(
        &self,
        entry: &Entry<'a>,
        stylist: &Stylist,
        terms: &mut ThreadTerms<'a, '_>,
    ) -> Vec<(&'a str, Problem)> {
        let (note, body) = (&entry.parsed.note, entry.parsed.body);
        let format = note.format();
        let tokens = if format == Format::Ail { Vec::new() } else { scan(body) };
        terms.read(entry.index, &tokens, format == Format::Shorthand);
        match format {
            Format::Ail => carried_problems(body),
            Format::Markdown if note.says("audience", "agent") => {
                let hint = "write shorthand, or audience=mixed if a person will read it";
                let problem = Problem::new(
                    "markdown-body",
                    "the body is Markdown, and the audience is `agent`",
                    hint,
                );
                vec![(body.trim_start(), problem.warning_unless(self.strict))]
            }
            Format::Markdown => Vec::new(),
            Format::Shorthand => {
                let facts = facts::read(body);
                let mut advice = stylist.advise(body, &tokens, |word| terms.has(word));
                advice.extend(
                    fragments(&tokens).filter_map(|fragment| stacked(body, fragment.tokens)),
                );
                advice.extend(
                    facts.windows(2).filter_map(|pair| self.repeated_subject(&pair[0], &pair[1])),
                );
                advice.extend(missing_id(note, &facts));
                advice
            }
        }
    }

    fn repeated_subject<'a>(
        &self,
        first: &Fact<'a>,
        second: &Fact<'a>,
    ) -> Option<(&'a str, Problem)> {
        let are_states = [first, second].iter().all(|fact| fact.pattern == Pattern::State)
            && first.about == second.about;
        let subject = second.subject.filter(|_| are_states && first.subject == second.subject)?;
        let message = format!("the fact before this is about {} too", shown(subject));
        let problem = Problem::new(
            "repeated-subject",
            message,
            "join the two with `;`, and drop the subject",
        );
        Some((subject, problem.advice(cost(&self.tokenizer, subject))))
    }
}

fn carried_problems(body: &str) -> Vec<(&str, Problem)> {
    let problems = crate::ail::Checker::new().check_text(body).into_iter();
    problems
        .map(|problem| (&body[body.floor_char_boundary(problem.offset().unwrap_or(0))..], problem))
        .collect()
}

/// `T-7 done AC met CI green`: subjects and states in turn, with nothing between.
fn stacked<'a>(body: &'a str, tokens: &[Token<'a>]) -> Option<(&'a str, Problem)> {
    let is_subject = |token: &Token| {
        token.kind != Kind::Mark
            && !token.is_in(STATES)
            && !token.is_in(CONDITIONS)
            && !token.is_in(&["and", "but", "or", "not", "now", "then"])
    };
    let is_fact = |pair: &[Token]| is_subject(&pair[0]) && pair[1].is_in(STATES);
    let second = &tokens.windows(4).find(|four| is_fact(&four[..2]) && is_fact(&four[2..]))?[2..];
    let text = span(body, second)?;
    let message = format!("nothing parts {} from the fact before it", shown(text));
    Some((text, Problem::new("stacked-facts", message, "put `;` between facts").advice(0)))
}

/// A note that begins with a state of nothing, and names nothing anywhere.
fn missing_id<'a>(note: &Note, facts: &[Fact<'a>]) -> Option<(&'a str, Problem)> {
    let first = facts.first().filter(|fact| {
        matches!(fact.pattern, Pattern::State | Pattern::Blocker | Pattern::Decision)
    })?;
    let is_linked = ["thread", "in-reply-to", "refs"].iter().any(|key| note.get(key).is_some());
    let has_id = [note.get("topic"), note.body()]
        .into_iter()
        .flatten()
        .flat_map(str::split_whitespace)
        .any(is_id);
    (first.subject.is_none() && first.about.is_none() && !is_linked && !has_id).then(|| {
        let message = format!("nothing says what {} is about", shown(first.text));
        (
            first.text,
            Problem::new("missing-id", message, "put the id first, as in T-7 done").advice(0),
        )
    })
}
