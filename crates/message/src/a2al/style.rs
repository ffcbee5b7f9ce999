//! Advice on the words of a body in shorthand, each piece with the tokens that it saves.

use tersely_pack::Tokenizer;

use super::lexicon::{ARTICLES, COMMON_WORDS, LINKING_VERBS, shortens};
use super::tokens::{Token, span};
use super::vocabulary::Vocabulary;
use crate::problem::{Problem, listed, shown};

struct Rule {
    code: &'static str,
    complaint: &'static str,
    /// Phrases, each with `>` and what to write instead if it isn't just dropped. Longer ones come first.
    phrases: &'static [&'static str],
}

#[rustfmt::skip]
const PHRASE_RULES: [Rule; 5] = [
    Rule { code: "politeness", complaint: "politeness tells an agent nothing", phrases: &[
        "would you mind", "could you please", "can you please", "could you", "would you", "can you",
        "thank you", "thanks in advance", "thanks", "please", "kindly", "sorry", "if you don't mind",
        "when you get a chance", "hope this helps", "feel free to",
    ] },
    Rule { code: "hedging", complaint: "hedging gives no fact", phrases: &[
        "i think that", "i think", "we think", "i believe that", "i believe", "we believe", "it seems that",
        "it seems", "it appears that", "it looks like", "i feel", "i guess", "in my opinion", "perhaps",
        "maybe", "sort of",
    ] },
    Rule { code: "filler", complaint: "filler can go", phrases: &[
        "due to the fact that>because", "in order to>to", "at this point in time>now", "at the moment>now",
        "in the event that>if", "for the purpose of>for", "with regard to>about", "as well as>and",
        "prior to>before", "is able to>can", "it is worth noting that", "just wanted to let you know that",
        "wanted to let you know that", "i wanted to", "note that", "as a matter of fact", "go ahead and",
        "basically", "actually", "essentially", "simply", "really",
    ] },
    Rule { code: "linking-verb", complaint: "shorthand has no linking verbs", phrases: &["has been", "have been", "had been"] },
    Rule { code: "article", complaint: "shorthand has no articles", phrases: &[] },
];

const LINKING: &Rule = &PHRASE_RULES[3];
const ARTICLE: &Rule = &PHRASE_RULES[4];
const ABBREVIATION: &Rule = &Rule {
    code: "invented-abbreviation",
    complaint: "an invented abbreviation costs more than its word",
    phrases: &[],
};
const SYMBOL: &Rule = &Rule {
    code: "rare-symbol",
    complaint: "a rare symbol costs as much as a word, or more",
    phrases: &[],
};

#[rustfmt::skip]
const SYMBOL_WORDS: [(&str, &str); 11] = [
    ("✓✔✅☑👍", "ok"), ("✗✘❌✖👎", "failed"), ("→⇒➜➔➡⟶", "->"), ("←⇐", "<-"), ("⟳↻🔄🔁", "retry"), ("⚠", "warning"),
    ("⏳⌛", "pending"), ("🚫⛔", "blocked"), ("🚀", "shipped"), ("≥", ">="), ("≤", "<="),
];

/// The tokens of a word within a sentence.
pub(super) fn cost(tokenizer: &Tokenizer, word: &str) -> usize {
    tokenizer.count(&format!(" {word}")).unwrap_or(0)
}

/// Some words that a rule would drop or replace.
struct Edit<'a> {
    rule: &'static Rule,
    text: &'a str,
    length: usize,
    instead: String,
}

pub(super) struct Stylist<'c> {
    tokenizer: &'c Tokenizer,
    /// The words that an abbreviation may stand for.
    words: Vec<&'c str>,
}

impl<'c> Stylist<'c> {
    pub(super) fn new(vocabulary: &'c Vocabulary, tokenizer: &'c Tokenizer) -> Self {
        let phrases = vocabulary.terms().iter().flat_map(|term| [&term.term, &term.expansion]);
        let words = phrases
            .flat_map(|phrase| phrase.split([' ', '-', ',']))
            .chain(COMMON_WORDS.iter().copied());
        let mut words: Vec<_> = words
            .filter(|word| word.len() > 3 && word.bytes().all(|byte| byte.is_ascii_lowercase()))
            .collect();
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
    ) -> Vec<(&'a str, Problem)> {
        let mut advice = Vec::new();
        for line in tokens.split(|token| token.mark() == "\n") {
            let (mut edits, mut at) = (Vec::new(), 0);
            while at < line.len() {
                let edit = line[at]
                    .word()
                    .filter(|word| !is_term(word))
                    .and_then(|word| self.edit(body, line, at, word));
                at += edit.as_ref().map_or(1, |edit| edit.length);
                edits.extend(edit);
            }
            edits.sort_by_key(|edit| edit.rule.code);
            advice.extend(
                edits
                    .chunk_by(|a, b| a.rule.code == b.rule.code)
                    .map(|edits| (edits[0].text, self.problem(edits))),
            );
        }
        advice
    }

    fn edit<'a>(
        &self,
        body: &'a str,
        line: &[Token<'a>],
        at: usize,
        word: &'a str,
    ) -> Option<Edit<'a>> {
        let of_word = |rule, instead: String| Edit { rule, text: word, length: 1, instead };
        let follows_word = at > 0 && line[at - 1].mark().is_empty();
        let is_followed = line.get(at + 1).is_some_and(|next| next.mark().is_empty());
        // `A` in `option A` is a name, and `is` begins a question.
        let is_article = line[at].is_in(ARTICLES)
            && is_followed
            && (word != "A" || !follows_word && line[at + 1].text.starts_with(char::is_lowercase));
        let is_linking = LINKING_VERBS.contains(&word) && follows_word && is_followed;
        phrase(body, &line[at..])
            .or_else(|| is_article.then(|| of_word(ARTICLE, String::new())))
            .or_else(|| is_linking.then(|| of_word(LINKING, String::new())))
            .or_else(|| without_symbols(word).map(|plain| of_word(SYMBOL, plain)))
            .or_else(|| self.full_word(word).map(|full| of_word(ABBREVIATION, full.into())))
    }

    /// The cheaper word that has nearly all the consonants of a word without vowels.
    fn full_word(&self, word: &str) -> Option<&'c str> {
        let is_consonant = |c: &char| c.is_ascii_lowercase() && !"aeiouy".contains(*c);
        if !(3..=8).contains(&word.len()) || !word.chars().skip(1).all(|c| is_consonant(&c)) {
            return None;
        }
        let is_covered = |full: &str| {
            10 * word.len() >= 8 * (1 + full.chars().skip(1).filter(is_consonant).count())
        };
        let mut candidates =
            self.words.iter().copied().filter(|full| full.as_bytes()[0] == word.as_bytes()[0]);
        let full = candidates.find(|full| is_covered(full) && shortens(word, full))?;
        (cost(self.tokenizer, full) < cost(self.tokenizer, word)).then_some(full)
    }

    fn problem(&self, edits: &[Edit]) -> Problem {
        let cost = |text: &str| if text.is_empty() { 0 } else { cost(self.tokenizer, text) };
        let saving =
            edits.iter().map(|edit| cost(edit.text).saturating_sub(cost(&edit.instead))).sum();
        let mut steps: Vec<String> = Vec::new();
        for edit in edits.iter().take(6) {
            let step = match edit.instead.as_str() {
                "" => format!("drop {}", shown(edit.text)),
                instead => format!("write {} for {}", shown(instead), shown(edit.text)),
            };
            steps.extend((!steps.contains(&step)).then_some(step));
        }
        let Rule { code, complaint, .. } = edits[0].rule;
        let message = format!("{complaint}: {}", listed(edits.iter().map(|edit| edit.text)));
        Problem::new(code, message, steps.join(", ")).advice(saving)
    }
}

/// The phrase of a rule that some tokens begin with.
fn phrase<'a>(body: &'a str, tokens: &[Token<'a>]) -> Option<Edit<'a>> {
    let initial = tokens[0].text.as_bytes()[0].to_ascii_lowercase();
    let phrases =
        PHRASE_RULES.iter().flat_map(|rule| rule.phrases.iter().map(move |phrase| (rule, *phrase)));
    phrases.filter(|(_, phrase)| phrase.as_bytes()[0] == initial).find_map(|(rule, phrase)| {
        let (words, instead) = phrase.split_once('>').unwrap_or((phrase, ""));
        let own = tokens.get(..words.split(' ').count())?;
        let is_match = own.iter().zip(words.split(' ')).all(|(token, word)| token.is_in(&[word]));
        is_match.then(|| {
            Some(Edit { rule, text: span(body, own)?, length: own.len(), instead: instead.into() })
        })?
    })
}

/// A word with its arrows, dingbats and emoji in plain letters, if it has any.
fn without_symbols(word: &str) -> Option<String> {
    let is_rare =
        |c: char| matches!(c, '\u{2190}'..='\u{2BFF}' | '\u{FE0F}' | '\u{1F000}'..='\u{1FAFF}');
    let plain = |c: char| match SYMBOL_WORDS.iter().find(|(symbols, _)| symbols.contains(c)) {
        Some((_, word)) => format!(" {word} "),
        None if is_rare(c) => " ".into(),
        None => c.into(),
    };
    word.contains(is_rare).then(|| {
        word.chars().map(plain).collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ")
    })
}
