//! Renders a note as plain English.

use foldhash::{HashMap, HashMapExt};

use super::definitions::{definitions, term_use};
use super::facts::{Fact, Pattern};
use super::lexicon::{
    ACTIONS, DECISIONS, EVERYDAY, PREPOSITIONS, STATE_VERBS, STATES, has, is_participle,
};
use super::note::{Format, Note};
use super::party::{Party, parties};
use super::tokens::scan;
use super::traffic::Traffic;
use super::vocabulary::Vocabulary;
use crate::ail;
use crate::text::{enumeration, offset_in, printable};
use crate::value::is_digits;

#[rustfmt::skip]
const FIELD_LABELS: [(&str, &str); 4] =
    [("cc", "copied to"), ("in-reply-to", "in reply to"), ("refs", "refers to"), ("supersedes", "replaces")];

/// Renders a note for a person: its header, and a line for each fact.
///
/// Terms of the vocabulary and the note's own are written out. Ids, paths, code, quotes and a
/// Markdown body stay as they are. [`Traffic::expand`] knows the terms of earlier notes too.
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
    Writer { vocabulary, defined: HashMap::new() }.note(note)
}

impl Traffic<'_> {
    /// Each text's notes as [`expand`] renders them, with the terms that their threads have defined.
    pub fn expand(&self, vocabulary: &Vocabulary) -> Vec<Vec<String>> {
        let mut notes = vec![String::new(); self.entries.len()];
        for thread in self.threads() {
            let mut writer = Writer { vocabulary, defined: HashMap::new() };
            thread.iter().for_each(|entry| notes[entry.index] = writer.note(&entry.parsed.note));
        }
        let mut texts = vec![Vec::new(); self.sources.len()];
        self.entries
            .iter()
            .zip(notes)
            .for_each(|(entry, english)| texts[entry.source].push(english));
        texts
    }
}

/// A body that is data, as from a webhook, has no facts to spell out.
fn is_json(body: &str) -> bool {
    body.trim_start().starts_with(['{', '[']) && tersely_pack::minify(body).is_ok()
}

struct Writer<'w> {
    vocabulary: &'w Vocabulary,
    defined: HashMap<&'w str, &'w str>,
}

impl<'w> Writer<'w> {
    fn note(&mut self, note: &'w Note) -> String {
        let body = match (note.format(), note.carried()) {
            (_, Some(message)) => Some(ail::expand(&message, &ail::Extensions::new())),
            (Format::Shorthand, _) if !note.body().is_some_and(is_json) => {
                let facts = note.facts_as(Format::Shorthand);
                Some(facts.iter().map(|fact| self.line(fact)).collect::<Vec<_>>().join("\n"))
            }
            _ => note.body().map(|body| body.trim_matches('\n').into()),
        };
        let parts = [Some(self.header(note)), body.filter(|body| !body.is_empty())];
        let english = parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n");
        printable(&note.prose().around(&english))
    }

    fn header(&self, note: &Note) -> String {
        let [from, to] = ["from", "to"].map(|key| self.parties(note.get(key)));
        let [date, topic] = ["date", "topic"].map(|key| note.get(key).unwrap_or_default());
        let mut out = format!("{from} writes to {to} on {date} about: {}", self.words(topic));
        for (key, value) in
            note.header().filter(|field| !super::fields::REQUIRED.contains(&field.0))
        {
            let label =
                FIELD_LABELS.iter().find(|label| label.0 == key).map_or(key, |label| label.1);
            let value = match key {
                "cc" => self.parties(Some(value)),
                "status" if has(STATES, value) => self.state(value),
                "summary" => self.words(value),
                _ => value.into(),
            };
            out.extend(["\n  ", label, ": ", &value]);
        }
        out
    }

    fn parties(&self, list: Option<&str>) -> String {
        let named = |party: &Party| match (party.name, party.role) {
            ("*", _) => "everyone".into(),
            (name, Some(role)) => format!("{name} ({})", self.words(role)),
            (name, None) => name.into(),
        };
        let names: Vec<_> = parties(list).iter().map(named).collect();
        if names.is_empty() { list.unwrap_or_default().into() } else { enumeration(&names) }
    }

    fn line(&mut self, fact: &Fact<'w>) -> String {
        for definition in definitions(&scan(fact.text)) {
            self.defined.insert(definition.term, definition.expansion);
        }
        let is_labelled = |about: &&str| fact.text.as_ptr() == about.as_ptr();
        let label = fact.about.filter(is_labelled).map(|about| format!("{}: ", self.label(about)));
        let reason = fact.reason.map(|reason| format!(" (reason: {})", self.words(reason)));
        let sentence =
            label.unwrap_or_default() + &self.sentence(fact) + &reason.unwrap_or_default();
        match fact.pattern {
            Pattern::Question | Pattern::TermRequest => format!("- {sentence}?"),
            _ if sentence.contains('\n') => format!("-\n{sentence}"),
            _ if sentence.ends_with(':') => format!("- {sentence}"),
            _ => format!("- {sentence}."),
        }
    }

    fn sentence(&self, fact: &Fact) -> String {
        let [subject, value] =
            [fact.subject, fact.value].map(|part| self.words(part.unwrap_or_default()));
        let [term, state] = [fact.subject, fact.state].map(Option::unwrap_or_default);
        let has_object = value
            .split_whitespace()
            .next()
            .is_some_and(|word| word != "," && !has(PREPOSITIONS, word));
        let parts = match (fact.pattern, fact.ratio) {
            // `merged auth-fix` reads well in its own order.
            (Pattern::State | Pattern::Blocker, _)
                if fact.subject.is_some() && state.as_ptr() < term.as_ptr() =>
            {
                vec![state.into(), subject]
            }
            (Pattern::State | Pattern::Blocker, _) => {
                vec![self.predicate(&subject, state, has_object), value]
            }
            (Pattern::Metric, Some((part, whole))) => {
                vec![labelled(&subject), format!("{part} of {whole}"), self.state(state), value]
            }
            (Pattern::Metric, None) => vec![labelled(&subject), value],
            (Pattern::Directive, _) => {
                vec![fact.action.unwrap_or_default().into(), subject, value]
            }
            (Pattern::Question, _) => {
                vec!["question:".into(), self.words(fact.question.unwrap_or_default())]
            }
            (Pattern::Decision, _) if subject.is_empty() => vec![state.into()],
            (Pattern::Decision, _) => vec![labelled(state), subject],
            (Pattern::Acknowledgment, _) => vec![subject, "acknowledged".into()],
            (Pattern::Definition, _) => {
                vec![format!("\"{term}\" stands for {}", fact.value.unwrap_or_default())]
            }
            (Pattern::TermRequest, _) => vec![format!("what does \"{term}\" stand for")],
            (Pattern::Value, _) => vec![labelled(&subject), value],
            (Pattern::Text, _) => vec![value],
        };
        let spaced = |text: String, part: String| {
            if text.is_empty() || part.starts_with(',') { text + &part } else { text + " " + &part }
        };
        parts.into_iter().filter(|part| !part.is_empty()).fold(String::new(), spaced)
    }

    fn predicate(&self, subject: &str, state: &str, has_object: bool) -> String {
        let verb = STATE_VERBS.iter().find(|verb| verb.0.eq_ignore_ascii_case(state));
        let last = subject.rsplit(' ').next().unwrap_or_default();
        let is_plural = last == "criteria"
            || last.len() > 3
                && last.chars().all(char::is_lowercase)
                && last.ends_with('s')
                && !["ss", "us", "is"].iter().any(|end| last.ends_with(end));
        match verb {
            _ if subject.is_empty() => self.state(state),
            Some((_, verb)) => format!("{subject} {verb}"),
            // `log deleted` and `vendor shipped fix` read well as they are, and `is` could turn the sense around.
            None if is_participle(state) && (has_object || !has(STATES, state)) => {
                format!("{subject} {state}")
            }
            None => {
                format!("{subject} {} {}", if is_plural { "are" } else { "is" }, self.state(state))
            }
        }
    }

    /// A state word's meaning, where that is another word: `green`, but not `ready`.
    fn state(&self, state: &str) -> String {
        let (negation, word) = state.split_at(state.rfind(' ').map_or(0, |at| at + 1));
        let meaning = self.vocabulary.get(word).map(|term| term.expansion.as_str());
        format!(
            "{negation}{}",
            meaning.filter(|meaning| !meaning.contains(&word.to_lowercase())).unwrap_or(word)
        )
    }

    /// Alone before a `:`, even an everyday word has its meaning from the vocabulary.
    fn label(&self, label: &str) -> String {
        let term = self.vocabulary.get(label).filter(|_| has(EVERYDAY, label));
        term.map_or_else(|| self.words(label), |term| term.expansion.clone())
    }

    fn meaning(&self, term: &str) -> Option<String> {
        let is_english =
            || [STATES, ACTIONS, DECISIONS, EVERYDAY].iter().any(|words| has(words, term));
        let defined = self.defined.get(term).map(|expansion| expansion.replace('-', " "));
        defined.or_else(|| {
            self.vocabulary.get(term).filter(|_| !is_english()).map(|known| known.expansion.clone())
        })
    }

    /// A text with its terms written out.
    fn words(&self, text: &str) -> String {
        let (mut out, mut copied) = (String::new(), 0);
        for word in scan(text).iter().filter_map(|token| token.word()) {
            let Some(used) = term_use(word, |term| self.meaning(term).is_some()) else { continue };
            let meaning = self.meaning(used.term).unwrap_or_default();
            let before = &text[copied..offset_in(text, word)];
            let after = &text[offset_in(text, word) + word.len()..];
            if is_clear_already(used.term, &meaning, before, after) {
                continue;
            }
            let ending =
                if used.ending == "s" && meaning.ends_with(['s', 'a']) { "" } else { used.ending };
            out.extend([before, used.prefix, &meaning, ending]);
            copied = offset_in(text, word) + word.len();
        }
        out + &text[copied..]
    }
}

fn labelled(subject: &str) -> String {
    if subject.is_empty() { String::new() } else { format!("{subject}:") }
}

/// `Microsoft Azure` and `Entra ID` say what they mean, and `3 PM` is a time.
fn is_clear_already(term: &str, meaning: &str, before: &str, after: &str) -> bool {
    let neighbours = [before.split_whitespace().next_back(), after.split_whitespace().next()];
    let is_time = |word: &str| word.split(':').all(is_digits);
    meaning.contains(term) && meaning.split(' ').any(|part| neighbours.contains(&Some(part)))
        || term == "PM" && neighbours[0].is_some_and(is_time)
}
