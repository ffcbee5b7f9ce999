//! The rules for inline definitions, which hold across a thread.

use foldhash::{HashMap, HashMapExt};
use tersely_pack::Tokenizer;

use super::ThreadProblem;
use crate::a2al::body::definitions::{Definition, definition, is_term, requested_term, term_use};
use crate::a2al::body::tokens::Token;
use crate::a2al::vocabulary::{Vocabulary, word_cost};
use crate::problem::{Problem, shown};

/// How often a term must be used to pay for its definition.
const MIN_USES: usize = 3;

struct DefinedTerm<'a> {
    definition: Definition<'a>,
    /// The index of the note that defines it.
    entry: usize,
    uses: usize,
}

/// A `?DR` that has no answer yet.
struct Request<'a> {
    entry: usize,
    text: &'a str,
}

/// The terms of one thread, as its notes are read in order.
pub(super) struct ThreadTerms<'a, 'c> {
    vocabulary: &'c Vocabulary,
    tokenizer: &'c Tokenizer,
    strict: bool,
    defined: HashMap<&'a str, DefinedTerm<'a>>,
    requests: HashMap<&'a str, Request<'a>>,
    problems: Vec<ThreadProblem<'a>>,
}

impl<'a, 'c> ThreadTerms<'a, 'c> {
    pub(super) fn new(vocabulary: &'c Vocabulary, tokenizer: &'c Tokenizer, strict: bool) -> Self {
        Self {
            vocabulary,
            tokenizer,
            strict,
            defined: HashMap::new(),
            requests: HashMap::new(),
            problems: Vec::new(),
        }
    }

    pub(super) fn has(&self, term: &str) -> bool {
        self.defined.contains_key(term) || self.vocabulary.get(term).is_some()
    }

    /// Reads a note's tokens. A body that isn't shorthand may use terms, but defines none.
    pub(super) fn read(&mut self, entry: usize, tokens: &[Token<'a>], is_shorthand: bool) {
        for (index, token) in tokens.iter().enumerate() {
            if let Some(defined) = self.used_term(token) {
                defined.uses += 1;
            } else if is_shorthand {
                self.read_request_or_definition(entry, &tokens[index..]);
            }
        }
    }

    /// The term of this thread that a token uses, if any.
    fn used_term(&mut self, token: &Token) -> Option<&mut DefinedTerm<'a>> {
        let used = term_use(token.word()?, |term| self.defined.contains_key(term))?;
        self.defined.get_mut(used.term)
    }

    /// Reads the request or the definition that `tokens` begin with, if any.
    fn read_request_or_definition(&mut self, entry: usize, tokens: &[Token<'a>]) {
        let at = tokens[0].text;
        if let Some(term) = requested_term(&tokens[0]) {
            self.requests.entry(term).or_insert(Request { entry, text: at });
        } else if let Some(definition) = definition(tokens) {
            // `DR=design-review; or …` repeats a definition in order to offer another.
            let offers_other = tokens.get(2).is_some_and(|word| word.is_in(&["or"]));
            if let Some(problem) = self.define(entry, definition, offers_other) {
                self.problems.push(ThreadProblem { entry, at, problem });
            }
        } else if let Some(problem) = spaced_definition(tokens) {
            self.problems.push(ThreadProblem { entry, at, problem });
        }
    }

    /// Records a definition, or returns what is wrong with it.
    fn define(
        &mut self,
        entry: usize,
        definition: Definition<'a>,
        offers_other: bool,
    ) -> Option<Problem> {
        let Definition { term, expansion, text } = definition;
        let is_answer = self.requests.remove(term).is_some();

        if let Some(known) = self.vocabulary.get(term) {
            let is_same = known.expansion.replace(' ', "-").eq_ignore_ascii_case(expansion);
            // A note may give the vocabulary's own meaning when it was asked for it.
            if is_same && is_answer {
                return None;
            }

            let meaning = shown(&known.expansion);
            let message = format!("{} is in the vocabulary already, as {meaning}", shown(term));
            let hint = if is_same { "use it without a definition" } else { "choose another term" };
            return Some(self.broken_rule("redefined-term", message, hint));
        }

        if term.chars().count() < 2 {
            let message = format!("the term {} has one letter", shown(term));
            let hint = "use two letters or more, or the word itself";
            return Some(self.broken_rule("one-letter-term", message, hint));
        }

        let Some(earlier) = self.defined.get(term) else {
            // A request must be answered however seldom the term is used.
            let uses = if is_answer { MIN_USES } else { 0 };
            self.defined.insert(term, DefinedTerm { definition, entry, uses });
            return None;
        };

        let meaning = earlier.definition.expansion;
        if !meaning.eq_ignore_ascii_case(expansion) {
            let message =
                format!("{} means {} in this thread already", shown(term), shown(meaning));
            let hint = "keep the first meaning, and choose another term";
            return Some(self.broken_rule("redefined-term", message, hint));
        }
        if is_answer || offers_other {
            return None;
        }

        let message = format!("{} is defined in this thread already", shown(term));
        let problem = Problem::new("repeated-definition", message, "use it without a definition");
        Some(problem.advice(word_cost(self.tokenizer, text)))
    }

    fn broken_rule(&self, code: &'static str, message: String, hint: &str) -> Problem {
        Problem::new(code, message, hint).warning_unless(self.strict)
    }

    /// The problems found so far, and those that only the whole thread shows.
    pub(super) fn finish(mut self) -> Vec<ThreadProblem<'a>> {
        // The order of these maps doesn't show, because the checker sorts problems by offset.
        for DefinedTerm { definition, entry, uses } in self.defined.into_values() {
            if uses < MIN_USES {
                let problem = unpaid_definition(definition, uses, self.tokenizer);
                self.problems.push(ThreadProblem { entry, at: definition.text, problem });
            }
        }

        for (term, Request { entry, text }) in self.requests {
            let message = format!("no later note of this thread defines {}", shown(term));
            let hint = format!("answer with {term}=its-expansion");
            let problem = Problem::new("unanswered-term", message, hint).warning();
            self.problems.push(ThreadProblem { entry, at: text, problem });
        }
        self.problems
    }
}

fn unpaid_definition(definition: Definition, uses: usize, tokenizer: &Tokenizer) -> Problem {
    let Definition { term, expansion, text } = definition;
    let cost_as_written = word_cost(tokenizer, text) + uses * word_cost(tokenizer, term);
    let cost_written_out = uses * word_cost(tokenizer, expansion);

    let message = format!(
        "{} has {uses} of the {MIN_USES} uses in its thread that pay for a definition",
        shown(term)
    );
    let hint = format!("write {} out", shown(expansion));
    Problem::new("unpaid-definition", message, hint)
        .advice(cost_as_written.saturating_sub(cost_written_out))
}

/// Finds `DR=design review`, where the term is the initials of words that have spaces between them.
fn spaced_definition(tokens: &[Token]) -> Option<Problem> {
    let (term, first_word) = tokens[0].word()?.split_once('=')?;
    let letter_count = term.chars().count();
    if !is_term(term) || letter_count < 2 {
        return None;
    }

    let mut words = vec![first_word];
    words.extend(tokens[1..].iter().map_while(Token::word).take(letter_count - 1));
    let initials: String = words.iter().filter_map(|word| word.chars().next()).collect();
    if initials.to_uppercase() != term {
        return None;
    }

    let message = format!("the expansion of {} has a space, so it defines nothing", shown(term));
    let corrected = format!("{term}={}", words.join("-"));
    let hint = format!("write {}", shown(&corrected));
    Some(Problem::new("spaced-definition", message, hint).warning())
}
