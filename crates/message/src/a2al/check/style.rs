//! Advice on the words of a body in shorthand, each piece with the tokens that it saves.

use tersely_pack::Tokenizer;

use super::BodyProblem;
use crate::a2al::body::lexicon::{
    ARTICLES, COMMON_WORDS, CONDITIONS, CONJUNCTIONS, LINKING_VERBS, PREPOSITIONS, STATES,
    abbreviates,
};
use crate::a2al::body::tokens::{Token, TokenKind, span};
use crate::a2al::vocabulary::{Vocabulary, word_cost};
use crate::problem::{Problem, listed, shown};

/// How many of a line's edits a hint spells out.
const MAX_EDITS_IN_HINT: usize = 6;

#[derive(Clone, Copy)]
struct StyleRule {
    code: &'static str,
    complaint: &'static str,
    /// The phrases to drop. `phrase>other` means to write `other` instead.
    /// The first match wins, so a phrase comes before any that it begins with.
    phrases: &'static [&'static str],
}

#[rustfmt::skip]
const PHRASE_RULES: [StyleRule; 4] = [
    StyleRule { code: "politeness", complaint: "politeness tells an agent nothing", phrases: &[
        "would you mind", "could you please", "can you please", "could you", "would you", "can you",
        "thank you", "thanks in advance", "thanks", "please", "kindly", "sorry", "if you don't mind",
        "when you get a chance", "hope this helps", "feel free to",
    ] },
    StyleRule { code: "hedging", complaint: "hedging gives no fact", phrases: &[
        "i think that", "i think", "we think", "i believe that", "i believe", "we believe", "it seems that",
        "it seems", "it appears that", "it looks like", "i feel", "i guess", "in my opinion", "perhaps",
        "maybe", "sort of",
    ] },
    StyleRule { code: "filler", complaint: "filler can go", phrases: &[
        "due to the fact that>because", "in order to>to", "at this point in time>now", "at the moment>now",
        "in the event that>if", "for the purpose of>for", "with regard to>about", "as well as>and",
        "prior to>before", "is able to>can", "it is worth noting that", "just wanted to let you know that",
        "wanted to let you know that", "i wanted to", "note that", "as a matter of fact", "go ahead and",
        "basically", "actually", "essentially", "simply", "really",
    ] },
    *LINKING_VERB,
];

const LINKING_VERB: &StyleRule = &StyleRule {
    code: "linking-verb",
    complaint: "shorthand has no linking verbs",
    phrases: &["has been", "have been", "had been"],
};
const ARTICLE: &StyleRule =
    &StyleRule { code: "article", complaint: "shorthand has no articles", phrases: &[] };
const ABBREVIATION: &StyleRule = &StyleRule {
    code: "invented-abbreviation",
    complaint: "an invented abbreviation costs more than its word",
    phrases: &[],
};
const SYMBOL: &StyleRule = &StyleRule {
    code: "rare-symbol",
    complaint: "a rare symbol costs as much as a word, or more",
    phrases: &[],
};

/// Symbols, and the word to write for any of them.
#[rustfmt::skip]
const SYMBOL_WORDS: [(&str, &str); 11] = [
    ("✓✔✅☑👍", "ok"), ("✗✘❌✖👎", "failed"), ("→⇒➜➔➡⟶", "->"), ("←⇐", "<-"), ("⟳↻🔄🔁", "retry"), ("⚠", "warning"),
    ("⏳⌛", "pending"), ("🚫⛔", "blocked"), ("🚀", "shipped"), ("≥", ">="), ("≤", "<="),
];

/// Some words that a rule would drop or replace.
struct Edit<'a> {
    rule: &'static StyleRule,
    text: &'a str,
    token_count: usize,
    /// Empty if the words are just dropped.
    replacement: String,
}

pub(super) struct StyleChecker<'c> {
    tokenizer: &'c Tokenizer,
    /// The words that an abbreviation may stand for.
    words: Vec<&'c str>,
}

impl<'c> StyleChecker<'c> {
    pub(super) fn new(vocabulary: &'c Vocabulary, tokenizer: &'c Tokenizer) -> Self {
        let mut words = COMMON_WORDS.to_vec();
        for term in vocabulary.terms() {
            words.extend(term.term.split([' ', '-', ',']));
            words.extend(term.expansion.split([' ', '-', ',']));
        }
        words.retain(|word| word.len() > 3 && word.bytes().all(|byte| byte.is_ascii_lowercase()));

        // `full_word` takes the first match, which this order makes the shortest.
        words.sort_by_key(|word| (word.len(), *word));
        words.dedup();
        Self { tokenizer, words }
    }

    /// One piece of advice for each rule that a line breaks, at the first place where it does.
    pub(super) fn advise<'a>(
        &self,
        body: &'a str,
        tokens: &[Token<'a>],
        is_term: impl Fn(&str) -> bool,
    ) -> Vec<BodyProblem<'a>> {
        let mut advice = Vec::new();
        for line in tokens.split(|token| token.mark() == "\n") {
            let mut edits = self.line_edits(body, line, &is_term);

            // The sort is stable, so the edits of each rule stay in the order of the line.
            edits.sort_by_key(|edit| edit.rule.code);
            for same_rule in edits.chunk_by(|left, right| left.rule.code == right.rule.code) {
                advice.push((same_rule[0].text, self.problem(same_rule)));
            }
        }
        advice
    }

    fn line_edits<'a>(
        &self,
        body: &'a str,
        line: &[Token<'a>],
        is_term: impl Fn(&str) -> bool,
    ) -> Vec<Edit<'a>> {
        let mut edits = Vec::new();
        let mut index = 0;
        while let Some(token) = line.get(index) {
            // Code, quotes, marks and known terms are never advised on.
            if token.word().is_some_and(|word| !is_term(word))
                && let Some(edit) = self.edit_at(body, line, index)
            {
                index += edit.token_count;
                edits.push(edit);
            } else {
                index += 1;
            }
        }
        edits
    }

    /// The edit that begins at the word at `index`, if any rule has one.
    fn edit_at<'a>(&self, body: &'a str, line: &[Token<'a>], index: usize) -> Option<Edit<'a>> {
        if let Some(edit) = phrase_edit(body, &line[index..]) {
            return Some(edit);
        }

        let word = line[index].text;
        let (rule, replacement) = if is_article(line, index) {
            (ARTICLE, String::new())
        } else if is_linking_verb(line, index) {
            (LINKING_VERB, String::new())
        } else if word.contains(is_rare_symbol) {
            (SYMBOL, without_symbols(word))
        } else {
            (ABBREVIATION, self.full_word(word)?.into())
        };
        Some(Edit { rule, text: word, token_count: 1, replacement })
    }

    /// The word that an abbreviation like `mgrtn` stands for, if that word costs fewer tokens.
    fn full_word(&self, short: &str) -> Option<&'c str> {
        // An invented abbreviation keeps its first letter and drops the vowels after it.
        if !(3..=8).contains(&short.len()) || !short.chars().skip(1).all(is_consonant) {
            return None;
        }

        let full = self.words.iter().find(|full| {
            full.as_bytes()[0] == short.as_bytes()[0]
                && has_most_consonants(short, full)
                && abbreviates(short, full)
        })?;
        let is_cheaper = word_cost(self.tokenizer, full) < word_cost(self.tokenizer, short);
        if is_cheaper { Some(full) } else { None }
    }

    /// One piece of advice for some edits of the same rule.
    fn problem(&self, edits: &[Edit]) -> Problem {
        let mut steps = Vec::new();
        for edit in edits.iter().take(MAX_EDITS_IN_HINT) {
            let step = if edit.replacement.is_empty() {
                format!("drop {}", shown(edit.text))
            } else {
                format!("write {} for {}", shown(&edit.replacement), shown(edit.text))
            };
            if !steps.contains(&step) {
                steps.push(step);
            }
        }

        let StyleRule { code, complaint, .. } = edits[0].rule;
        let message = format!("{complaint}: {}", listed(edits.iter().map(|edit| edit.text)));
        let saving = edits.iter().map(|edit| self.saving(edit)).sum();
        Problem::new(code, message, steps.join(", ")).advice(saving)
    }

    fn saving(&self, edit: &Edit) -> usize {
        let cost = word_cost(self.tokenizer, edit.text);
        if edit.replacement.is_empty() {
            cost
        } else {
            cost.saturating_sub(word_cost(self.tokenizer, &edit.replacement))
        }
    }
}

/// The edit for the phrase of a rule that some tokens begin with.
fn phrase_edit<'a>(body: &'a str, tokens: &[Token<'a>]) -> Option<Edit<'a>> {
    let initial = tokens[0].text.as_bytes()[0].to_ascii_lowercase();
    for rule in &PHRASE_RULES {
        // Comparing the first letter spares most phrases from being split.
        for entry in rule.phrases.iter().filter(|entry| entry.as_bytes()[0] == initial) {
            let (phrase, replacement) = entry.split_once('>').unwrap_or((entry, ""));
            let token_count = phrase.split(' ').count();
            let Some(words) = tokens.get(..token_count) else { continue };

            if words.iter().zip(phrase.split(' ')).all(|(token, word)| token.is_in(&[word])) {
                let text = span(body, words)?;
                return Some(Edit { rule, text, token_count, replacement: replacement.into() });
            }
        }
    }
    None
}

fn is_article(line: &[Token], index: usize) -> bool {
    if !line[index].is_in(ARTICLES) || !has_word_after(line, index) {
        return false;
    }

    // No article comes before these words, so in `A or B?` it names a choice.
    let next = &line[index + 1];
    if [CONJUNCTIONS, PREPOSITIONS, LINKING_VERBS, CONDITIONS].iter().any(|words| next.is_in(words))
    {
        return false;
    }

    // `A` is a name in `option A` and in `A OK`, and an article only in `A test`.
    line[index].text != "A"
        || (!has_word_before(line, index)
            && next.text.starts_with(char::is_lowercase)
            && !next.is_in(STATES))
}

fn is_linking_verb(line: &[Token], index: usize) -> bool {
    // With no word before it, `is` begins a question.
    LINKING_VERBS.contains(&line[index].text)
        && has_word_before(line, index)
        && has_word_after(line, index)
}

fn has_word_before(line: &[Token], index: usize) -> bool {
    index > 0 && line[index - 1].kind != TokenKind::Mark
}

fn has_word_after(line: &[Token], index: usize) -> bool {
    line.get(index + 1).is_some_and(|next| next.kind != TokenKind::Mark)
}

fn is_consonant(c: char) -> bool {
    c.is_ascii_lowercase() && !"aeiouy".contains(c)
}

/// Whether `short` is at least 80% as long as `full` is with its later vowels dropped.
fn has_most_consonants(short: &str, full: &str) -> bool {
    let without_vowels = 1 + full.chars().skip(1).filter(|&c| is_consonant(c)).count();
    10 * short.len() >= 8 * without_vowels
}

/// Whether a character is an arrow, a mathematical sign, a dingbat or part of an emoji.
fn is_rare_symbol(c: char) -> bool {
    matches!(c, '\u{2190}'..='\u{2BFF}' | '\u{FE0F}' | '\u{1F000}'..='\u{1FAFF}')
}

/// A word with each rare symbol replaced by its plain word, or dropped if it has none.
fn without_symbols(word: &str) -> String {
    let mut spaced = String::new();
    for c in word.chars() {
        match SYMBOL_WORDS.iter().find(|(symbols, _)| symbols.contains(c)) {
            Some((_, plain)) => spaced.extend([" ", plain, " "]),
            None if is_rare_symbol(c) => spaced.push(' '),
            None => spaced.push(c),
        }
    }

    let words: Vec<_> = spaced.split_whitespace().collect();
    words.join(" ")
}
