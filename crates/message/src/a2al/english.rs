//! Renders a note as plain English.

use foldhash::{HashMap, HashMapExt};

use super::body::certainty::is_certain;
use super::body::definitions::{definitions, term_use};
use super::body::facts::{self, Fact, Pattern};
use super::body::lexicon::{
    ACKNOWLEDGMENTS, ACTIONS, DECISIONS, EVERYDAY, STATE_VERBS, STATES, has,
};
use super::body::tokens::{Token, scan};
use super::header::fields::REQUIRED;
use super::header::party::parties;
use super::note::{Format, Note};
use super::traffic::Traffic;
use super::vocabulary::Vocabulary;
use crate::ail;
use crate::number::is_digits;
use crate::text::{join_with_and, offset_in, printable};

/// Renders a note for a person: its header, and a line for each fact.
///
/// Terms of the vocabulary and the note's own are written out. Ids, paths, code, quotes and a
/// Markdown body stay as they are. A fact whose pattern isn't sure keeps its words and their order.
/// [`Traffic::expand`] knows the terms of earlier notes too.
///
/// ```
/// use tersely_message::a2al;
///
/// let note = a2al::decode("from=A; to=B; date=2026-05-13; topic=T-7\nT-7 done; AC met")?;
/// let english = a2al::expand(&note, &a2al::Vocabulary::new());
/// assert!(english.ends_with("- T-7 is done.\n- acceptance criteria are met."));
/// # Ok::<(), tersely_message::Problem>(())
/// ```
pub fn expand(note: &Note, vocabulary: &Vocabulary) -> String {
    Writer::new(vocabulary).note(note)
}

impl Traffic<'_> {
    /// Each text's notes as [`expand`] renders them, with the terms that their threads have defined.
    pub fn expand(&self, vocabulary: &Vocabulary) -> Vec<Vec<String>> {
        // Notes are rendered in the order of their threads, so that definitions come before uses.
        let mut notes = vec![String::new(); self.entries.len()];
        for thread in self.threads() {
            let mut writer = Writer::new(vocabulary);
            for entry in thread {
                notes[entry.index] = writer.note(&entry.parsed.note);
            }
        }

        let mut texts = vec![Vec::new(); self.sources.len()];
        for (entry, english) in self.entries.iter().zip(notes) {
            texts[entry.source].push(english);
        }
        texts
    }
}

fn is_json(body: &str) -> bool {
    body.trim_start().starts_with(['{', '[']) && tersely_pack::minify(body).is_ok()
}

struct Writer<'w> {
    vocabulary: &'w Vocabulary,
    /// The expansion of each term that has been defined inline so far.
    defined: HashMap<&'w str, &'w str>,
}

impl<'w> Writer<'w> {
    fn new(vocabulary: &'w Vocabulary) -> Self {
        Self { vocabulary, defined: HashMap::new() }
    }

    fn note(&mut self, note: &'w Note) -> String {
        // The body is rendered first, so that the header can use the terms that it defines.
        let body = self.body(note);
        let mut english = self.header(note);
        if !body.is_empty() {
            english.extend(["\n\n", &body]);
        }

        printable(&note.prose().around(&english))
    }

    fn body(&mut self, note: &'w Note) -> String {
        if let Some(message) = note.carried() {
            return ail::expand(&message, &ail::Extensions::new());
        }
        let Some(body) = note.body() else { return String::new() };

        // A body that is data, as from a webhook, has no facts to spell out.
        if note.format() != Format::Shorthand || is_json(body) {
            return body.trim_matches('\n').into();
        }

        let lines: Vec<_> = facts::read(body).iter().map(|fact| self.line(fact)).collect();
        lines.join("\n")
    }

    fn header(&self, note: &Note) -> String {
        // A required field can be absent, since `Traffic` also keeps notes whose header is wrong.
        let [from, to, date, topic] = REQUIRED.map(|key| note.get(key).unwrap_or(""));
        let mut out = format!(
            "{} writes to {} on {date} about: {}",
            self.parties(from),
            self.parties(to),
            self.write_out(topic)
        );

        for (key, value) in note.header().filter(|(key, _)| !REQUIRED.contains(key)) {
            let english = match key {
                "cc" => self.parties(value),
                "status" if has(STATES, value) => self.state(value),
                "summary" => self.write_out(value),
                _ => value.into(),
            };
            out.extend(["\n  ", field_label(key), ": ", &english]);
        }
        out
    }

    fn parties(&self, list: &str) -> String {
        let mut names = Vec::new();
        for party in parties(Some(list)) {
            names.push(match (party.name, party.role) {
                ("*", _) => "everyone".into(),
                (name, Some(role)) => format!("{name} ({})", self.write_out(role)),
                (name, None) => name.into(),
            });
        }

        // A list that can't be read is shown as it was written.
        if names.is_empty() { list.into() } else { join_with_and(&names) }
    }

    /// One fact as an item of a list.
    fn line(&mut self, fact: &Fact<'w>) -> String {
        for definition in definitions(&scan(fact.text)) {
            self.defined.insert(definition.term, definition.expansion);
        }

        let sentence = if is_certain(fact) { self.reworded(fact) } else { self.in_own_words(fact) };
        match fact.pattern {
            // A block of code or a block quote starts on a line of its own.
            _ if sentence.contains('\n') => format!("-\n{sentence}"),
            Pattern::Question | Pattern::TermRequest => format!("- {sentence}"),
            _ if sentence.ends_with([':', '.', ',']) => format!("- {sentence}"),
            _ => format!("- {sentence}."),
        }
    }

    /// A fact as it was written, with its terms written out.
    fn in_own_words(&self, fact: &Fact) -> String {
        match own_label(fact) {
            Some(label) => self.label(label) + &self.write_out(&fact.text[label.len()..]),
            None => self.write_out(fact.text),
        }
    }

    fn reworded(&self, fact: &Fact) -> String {
        let mut sentence = match own_label(fact) {
            Some(label) => format!("{}: ", self.label(label)),
            None => String::new(),
        };
        sentence += &join_parts(&self.sentence_parts(fact));
        if matches!(fact.pattern, Pattern::Question | Pattern::TermRequest) {
            sentence.push('?');
        }

        // What follows a dash or a colon may be a reason, a result or a next step, so the mark stays.
        if let Some(reason) = fact.reason {
            sentence += mark_before(reason, fact);
            sentence += &self.write_out(reason);
        }
        sentence
    }

    /// The parts of a sure fact's sentence in order. A part that the fact lacks is empty.
    fn sentence_parts(&self, fact: &Fact) -> Vec<String> {
        let raw_subject = fact.subject.unwrap_or("");
        let raw_value = fact.value.unwrap_or("");
        let state = fact.state.unwrap_or("");
        let subject = self.write_out(raw_subject);
        let value = self.write_out(raw_value);

        if let Some((part, whole)) = fact.ratio {
            return vec![format!("{subject}: {part} of {whole}"), self.state(state), value];
        }
        match fact.pattern {
            Pattern::Value => vec![format!("{subject}:"), value],
            Pattern::Question => {
                vec!["question:".into(), self.write_out(fact.question.unwrap_or(""))]
            }
            Pattern::Acknowledgment => vec![subject, "acknowledged".into()],
            Pattern::Definition => vec![format!("\"{raw_subject}\" stands for {raw_value}")],
            Pattern::TermRequest => vec![format!("what does \"{raw_subject}\" stand for")],
            _ => vec![self.predicate(&subject, state), value],
        }
    }

    /// A subject and its state, with `is` or `are` between them if they need it.
    fn predicate(&self, subject: &str, state: &str) -> String {
        // `log deleted` and `tests pass` read well as they are, and `is` could reverse the sense.
        let word = state.rsplit(' ').next().unwrap_or(state);
        if has(STATE_VERBS, word) || !has(STATES, word) {
            return format!("{subject} {state}");
        }

        let verb = if is_plural(subject) { "are" } else { "is" };
        format!("{subject} {verb} {}", self.state(state))
    }

    /// A state in plain words. `green` is replaced by its meaning, but `ready` says it already.
    fn state(&self, state: &str) -> String {
        // A negation may come before the state word, as in `not green`.
        let word_at = state.rfind(' ').map_or(0, |space| space + 1);
        let (negation, word) = state.split_at(word_at);

        match self.vocabulary.get(word) {
            Some(term) if !term.expansion.contains(&word.to_lowercase()) => {
                format!("{negation}{}", term.expansion)
            }
            _ => state.into(),
        }
    }

    /// What stands before a `:`. Alone there, even an everyday word has its meaning from the vocabulary.
    fn label(&self, label: &str) -> String {
        match self.vocabulary.get(label) {
            Some(term) if has(EVERYDAY, label) => term.expansion.clone(),
            _ => self.write_out(label),
        }
    }

    fn meaning(&self, term: &str) -> Option<String> {
        if let Some(expansion) = self.defined.get(term) {
            return Some(expansion.replace('-', " "));
        }

        // Terms that are plain English need no expanding within a phrase.
        let known = self.vocabulary.get(term)?;
        let is_english = [STATES, ACTIONS, ACKNOWLEDGMENTS, DECISIONS, EVERYDAY]
            .iter()
            .any(|words| has(words, term));
        if is_english { None } else { Some(known.expansion.clone()) }
    }

    /// A text with its terms written out.
    fn write_out(&self, text: &str) -> String {
        let mut out = String::new();
        let mut copied_to = 0;
        for word in scan(text).iter().filter_map(Token::word) {
            let Some(used) = term_use(word, |term| self.meaning(term).is_some()) else { continue };
            let Some(meaning) = self.meaning(used.term) else { continue };

            let start = offset_in(text, word);
            let end = start + word.len();
            let before = &text[copied_to..start];
            if is_clear_already(used.term, &meaning, before, &text[end..]) {
                continue;
            }

            // `ACs` must not become `acceptance criterias`.
            let is_plural_already = used.ending == "s" && meaning.ends_with(['s', 'a']);
            let ending = if is_plural_already { "" } else { used.ending };
            out.extend([before, used.prefix, &meaning, ending]);
            copied_to = end;
        }

        out.push_str(&text[copied_to..]);
        out
    }
}

fn field_label(key: &str) -> &str {
    match key {
        "cc" => "copied to",
        "in-reply-to" => "in reply to",
        "refs" => "refers to",
        "supersedes" => "replaces",
        _ => key,
    }
}

/// What stands before a `:` in this fact. An earlier fact may have given `about` too.
fn own_label<'a>(fact: &Fact<'a>) -> Option<&'a str> {
    fact.about.filter(|about| about.as_ptr() == fact.text.as_ptr())
}

/// What joins a reason to its fact. That of a question lies beyond the fact's own text.
fn mark_before(reason: &str, fact: &Fact) -> &'static str {
    let before = fact.text.get(..offset_in(fact.text, reason)).unwrap_or("");
    match before.trim_end().to_ascii_lowercase() {
        text if text.ends_with(':') => ": ",
        text if text.ends_with(" on") => " on ",
        text if text.ends_with(" by") => " by ",
        _ => " -- ",
    }
}

/// Joins the parts that aren't empty with spaces, but puts no space before a comma.
fn join_parts(parts: &[String]) -> String {
    let mut out = String::new();
    for part in parts.iter().filter(|part| !part.is_empty()) {
        if !out.is_empty() && !part.starts_with(',') {
            out.push(' ');
        }
        out.push_str(part);
    }
    out
}

fn is_plural(subject: &str) -> bool {
    let noun = subject.rsplit([' ', '-']).next().unwrap_or(subject);
    if noun == "criteria" {
        return true;
    }

    // `access`, `status` and `analysis` end in `s` and are singular.
    noun.len() > 3
        && noun.chars().skip(1).all(char::is_lowercase)
        && noun.ends_with('s')
        && !["ss", "us", "is"].iter().any(|ending| noun.ends_with(ending))
}

/// Whether the words next to a term show that it should stay as it is.
fn is_clear_already(term: &str, meaning: &str, before: &str, after: &str) -> bool {
    let previous = before.split_whitespace().next_back();
    let next = after.split_whitespace().next();

    // `Microsoft Azure` and `Entra ID` say what they mean.
    let is_in_own_meaning = meaning.contains(term)
        && meaning.split(' ').any(|word| previous == Some(word) || next == Some(word));

    // `3 PM` is a time.
    let is_time = term == "PM" && previous.is_some_and(|word| word.split(':').all(is_digits));
    is_in_own_meaning || is_time
}
