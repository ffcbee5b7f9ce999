//! Inline definitions, `DR=design-review`, and their rules across a thread.

use foldhash::{HashMap, HashMapExt};
use tersely_pack::Tokenizer;

use super::lexicon::{STATES, has, shortens};
use super::style::cost;
use super::tokens::{Kind, Token};
use super::vocabulary::Vocabulary;
use crate::problem::{Problem, shown};

/// From this many uses on, a definition pays.
const PAYING_USES: usize = 3;

const LONGEST_TERM: usize = 12;

#[derive(Clone, Copy)]
pub(super) struct Definition<'a> {
    pub(super) term: &'a str,
    pub(super) expansion: &'a str,
    pub(super) text: &'a str,
}

fn is_term(word: &str) -> bool {
    word.starts_with(char::is_alphabetic)
        && word.len() <= LONGEST_TERM
        && word.chars().all(|c| c.is_alphanumeric() || c == '-')
}

/// The definition that some tokens begin with.
///
/// `deadline=2026-05-09` and `CI=green` are plain facts. What tells a definition from them is that
/// its term shortens its expansion, or is a few capitals that stand for a phrase.
pub(super) fn definition<'a>(tokens: &[Token<'a>]) -> Option<Definition<'a>> {
    let text = tokens
        .first()?
        .word()
        .filter(|_| tokens.get(1).is_none_or(|next| next.kind == Kind::Mark))?;
    let (term, expansion) = text.split_once('=').filter(|(term, _)| is_term(term))?;
    let is_word = |part: &str| {
        part.starts_with(char::is_alphabetic) && part.chars().all(char::is_alphanumeric)
    };
    let words: Vec<_> = expansion.split('-').collect();
    let is_phrase =
        words.iter().all(|word| is_word(word) && *word != term) && !is_status(expansion);
    let is_capitals =
        term.chars().all(char::is_uppercase) && expansion.starts_with(char::is_lowercase);
    let stands_for_phrase = is_capitals
        && (term.len() == 1 && expansion.len() > 3 || term.len() <= 3 && words.len() > 1);
    // `DB=read-only` says how the database is, and `PR=peer-check` tries to redefine a term.
    let is_fact = || {
        Vocabulary::new().get(term).is_some()
            && !shortens(&term[..term.ceil_char_boundary(1)], expansion)
    };
    (is_phrase && (shortens(term, expansion) || stands_for_phrase && !is_fact()))
        .then_some(Definition { term, expansion, text })
}

/// Whether a value says how something stands, as `all-green` does.
fn is_status(value: &str) -> bool {
    value
        .rsplit('-')
        .next()
        .is_some_and(|last| has(STATES, last) || has(&["true", "false", "null", "none"], last))
}

pub(super) fn definitions<'a>(tokens: &[Token<'a>]) -> impl Iterator<Item = Definition<'a>> {
    (0..tokens.len()).filter_map(|at| definition(&tokens[at..]))
}

/// The term that `?DR` or `DR=?` asks for.
pub(super) fn request<'a>(token: &Token<'a>) -> Option<&'a str> {
    let word = token.word()?;
    word.strip_prefix('?').or_else(|| word.strip_suffix("=?")).filter(|term| is_term(term))
}

/// A word as a use of a term: `DR`, `DRs`, `DR's` or `post-DR`.
pub(super) struct Use<'a> {
    pub(super) prefix: &'a str,
    pub(super) term: &'a str,
    pub(super) ending: &'a str,
}

/// The use that a word is, if `is_known` has its term.
pub(super) fn term_use(word: &str, is_known: impl Fn(&str) -> bool) -> Option<Use<'_>> {
    let prefix = ["pre-", "post-", "non-"].into_iter().find(|prefix| word.starts_with(prefix));
    let forms = ["", "'s", "’s", "s"]
        .into_iter()
        .flat_map(|ending| [Some(""), prefix].map(|prefix| (prefix, ending)));
    forms.into_iter().find_map(|(prefix, ending)| {
        let term = word.strip_prefix(prefix?)?.strip_suffix(ending)?;
        let is_plausible = ending != "s" || term.ends_with(char::is_uppercase);
        (is_plausible && is_known(term)).then_some(Use { prefix: prefix?, term, ending })
    })
}

/// A problem at a slice of the note with this index.
pub(super) type Found<'a> = (usize, &'a str, Problem);

struct Defined<'a> {
    definition: Definition<'a>,
    note: usize,
    uses: usize,
}

/// The terms of one thread, as its notes are read in order.
pub(super) struct ThreadTerms<'a, 'c> {
    vocabulary: &'c Vocabulary,
    tokenizer: &'c Tokenizer,
    strict: bool,
    defined: HashMap<&'a str, Defined<'a>>,
    /// The requests that have no answer yet: the note and the request.
    asked: HashMap<&'a str, (usize, &'a str)>,
    found: Vec<Found<'a>>,
}

impl<'a, 'c> ThreadTerms<'a, 'c> {
    pub(super) fn new(vocabulary: &'c Vocabulary, tokenizer: &'c Tokenizer, strict: bool) -> Self {
        Self {
            vocabulary,
            tokenizer,
            strict,
            defined: HashMap::new(),
            asked: HashMap::new(),
            found: Vec::new(),
        }
    }

    pub(super) fn has(&self, term: &str) -> bool {
        self.defined.contains_key(term) || self.vocabulary.get(term).is_some()
    }

    /// Reads a note's tokens. A body that isn't shorthand may use terms, and defines none.
    pub(super) fn read(&mut self, note: usize, tokens: &[Token<'a>], is_shorthand: bool) {
        for (at, token) in tokens.iter().enumerate() {
            let used = token
                .word()
                .and_then(|word| term_use(word, |term| self.defined.contains_key(term)));
            if let Some(defined) = used.and_then(|used| self.defined.get_mut(used.term)) {
                defined.uses += 1;
                continue;
            }
            if !is_shorthand {
                continue;
            }
            if let Some(term) = request(token) {
                self.asked.entry(term).or_insert((note, token.text));
            } else if let Some(definition) = definition(&tokens[at..]) {
                let proposes_other = tokens.get(at + 2).is_some_and(|word| word.is_in(&["or"]));
                let problem = self.define(note, definition, proposes_other);
                self.found.extend(problem.map(|problem| (note, token.text, problem)));
            } else if let Some(problem) = spaced(&tokens[at..]) {
                self.found.push((note, token.text, problem.warning()));
            }
        }
    }

    fn define(
        &mut self,
        note: usize,
        definition: Definition<'a>,
        proposes_other: bool,
    ) -> Option<Problem> {
        let Definition { term, expansion, text } = definition;
        let is_answer = self.asked.remove(term).is_some();
        let fault = |code, message: String, hint: &str| {
            Some(Problem::new(code, message, hint).warning_unless(self.strict))
        };
        if let Some(known) = self.vocabulary.get(term) {
            let is_same = known.expansion.replace(' ', "-").eq_ignore_ascii_case(expansion);
            let message = format!(
                "{} is in the vocabulary already, as {}",
                shown(term),
                shown(&known.expansion)
            );
            let hint = if is_same { "use it without a definition" } else { "choose another term" };
            return fault("redefined-term", message, hint).filter(|_| !(is_same && is_answer));
        }
        if term.chars().nth(1).is_none() {
            return fault(
                "one-letter-term",
                format!("the term {} has one letter", shown(term)),
                "use two letters or more, or the word itself",
            );
        }
        match self.defined.get(term).map(|earlier| earlier.definition.expansion) {
            Some(earlier) if !earlier.eq_ignore_ascii_case(expansion) => {
                let message =
                    format!("{} means {} in this thread already", shown(term), shown(earlier));
                fault("redefined-term", message, "keep the first meaning, and choose another term")
            }
            Some(_) if is_answer || proposes_other => None,
            Some(_) => {
                let message = format!("{} is defined in this thread already", shown(term));
                Some(
                    Problem::new("repeated-definition", message, "use it without a definition")
                        .advice(cost(self.tokenizer, text)),
                )
            }
            None => {
                // An answer is owed however seldom the term is used.
                let uses = if is_answer { PAYING_USES } else { 0 };
                self.defined.insert(term, Defined { definition, note, uses });
                None
            }
        }
    }

    /// The problems, with those that only the whole thread shows.
    pub(super) fn finish(mut self) -> Vec<Found<'a>> {
        for Defined { definition, note, uses } in
            self.defined.into_values().filter(|defined| defined.uses < PAYING_USES)
        {
            let [whole, term, expansion] = [definition.text, definition.term, definition.expansion]
                .map(|text| cost(self.tokenizer, text));
            let message = format!(
                "{} has {uses} of the {PAYING_USES} uses in its thread that pay for a definition",
                shown(definition.term)
            );
            let problem = Problem::new(
                "unpaid-definition",
                message,
                format!("write {} out", shown(definition.expansion)),
            );
            self.found.push((
                note,
                definition.text,
                problem.advice((whole + uses * term).saturating_sub(uses * expansion)),
            ));
        }
        for (term, (note, request)) in self.asked {
            let hint = format!("answer with {term}=its-expansion");
            self.found.push((
                note,
                request,
                Problem::new(
                    "unanswered-term",
                    format!("no later note of this thread defines {}", shown(term)),
                    hint,
                )
                .warning(),
            ));
        }
        self.found
    }
}

/// `DR=design review`, whose words have the term's initials.
fn spaced(tokens: &[Token]) -> Option<Problem> {
    let (term, first) = tokens[0].word()?.split_once('=').filter(|(term, _)| is_term(term))?;
    let count = term.chars().count();
    let words: Vec<_> =
        [first].into_iter().chain(tokens[1..].iter().map_while(Token::word)).take(count).collect();
    let initials: String = words.iter().filter_map(|word| word.chars().next()).collect();
    (count > 1 && initials.to_uppercase() == term).then(|| {
        let message =
            format!("the expansion of {} has a space, so it defines nothing", shown(term));
        Problem::new(
            "spaced-definition",
            message,
            format!("write {}", shown(&format!("{term}={}", words.join("-")))),
        )
    })
}
