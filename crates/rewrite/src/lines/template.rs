//! Names the text that similar lines share, so that each gives only its own values.
//!
//! A value is always a whole word: an id, a path or a number is never split.

use std::fmt::Write;
use std::hash::{BuildHasher, Hasher};
use std::ops::Range;

use foldhash::HashMap;
use foldhash::fast::FixedState;

use super::Row;
use super::class::Class;
use super::cost::cost;
use super::heading::MIN_FAILURES;
use super::names::{Namer, hole_at};
use super::stamp::stamp_of;

const MIN_LINES: usize = 3;
const MIN_LINE_BYTES: usize = 24;
const MAX_LINE_BYTES: usize = 4096;
/// A reader counts positions badly.
const MAX_HOLES: usize = 8;
/// Lines that differ in more words than this, numbers aside, are of two groups.
const MAX_WORD_HOLES: usize = 2;
/// How many groups with the same punctuation a line is compared with.
const MAX_COMPARED: usize = 12;
const MAX_TEMPLATES: usize = 48;
/// The tokens of `$Name(` and `)`.
const CALL_TOKENS: f64 = 3.5;
/// A template makes the reader look up, so it must save this much on each line, and in all.
const MIN_SAVING_PER_LINE: f64 = 4.0;
/// A name with no values shows nothing of its line.
const MIN_SAVING_PER_WHOLE_LINE: f64 = 16.0;
const MIN_SAVING: f64 = 12.0;

/// Lines that differ only in some words.
struct Group<'t> {
    /// Its first line, after any timestamp, and where the words are in that.
    text: &'t str,
    words: Vec<Range<usize>>,
    /// The words that differ.
    holes: Vec<usize>,
    /// Each row, and where its text after the timestamp begins.
    members: Vec<(usize, usize)>,
    failures: usize,
}

/// A row's new text.
struct Filled {
    row: usize,
    start: usize,
    call: String,
    definition: Option<String>,
}

/// Says whether it made any template.
pub(super) fn apply(rows: &mut [Row], namer: &mut Namer) -> bool {
    let mut groups: Vec<_> =
        groups(rows).into_iter().filter_map(|group| Some((group.saving()?, group))).collect();
    groups.sort_by(|a, b| b.0.total_cmp(&a.0));
    groups.truncate(MAX_TEMPLATES);

    // How many templates have each word, so that each can be named by its rarest.
    let mut uses = HashMap::default();
    for word in groups.iter().flat_map(|(_, group)| group.name_words()) {
        *uses.entry(word).or_insert(0) += 1;
    }

    let mut filled = Vec::new();
    for (_, group) in &groups {
        if let Some(name) = namer.take(group.names(&uses).into_iter()) {
            group.fill(&name, rows, &mut filled);
        }
    }

    let has_any = !filled.is_empty();
    for Filled { row, start, call, definition } in filled {
        let row = &mut rows[row];
        row.text = format!("{}{call}", &row.text[..start]).into();
        row.max_heading_len = start;
        row.definitions.extend(definition);
    }
    has_any
}

fn groups<'r>(rows: &'r [Row]) -> Vec<Group<'r>> {
    let mut groups: Vec<Group> = Vec::new();
    let mut by_punctuation: HashMap<u64, Vec<usize>> = HashMap::default();
    let mut words = Vec::new();

    for (index, row) in rows.iter().enumerate().filter(|(_, row)| row.class.is_free()) {
        let start = after_stamp(&row.text);
        let text = &row.text[start..];

        // A line's own `<1>` would be read as a hole of its template.
        let has_hole = text.match_indices('<').any(|(at, _)| hole_at(&text[at + 1..]).is_some());
        if !(MIN_LINE_BYTES..=MAX_LINE_BYTES).contains(&text.len()) || has_hole {
            continue;
        }

        let alike = by_punctuation.entry(split_words(text, &mut words)).or_default();
        let mut newest = alike.iter().rev().take(MAX_COMPARED).copied();
        let found = newest.find(|&at| groups[at].admit(text, &words));
        let at = found.unwrap_or(groups.len());
        if found.is_none() {
            alike.push(at);
            groups.push(Group::new(text, words.clone()));
        }

        groups[at].members.push((index, start));
        if row.class == Class::Failure {
            groups[at].failures += 1;
        }
    }
    groups
}

/// The timestamp stays before the call, where a heading can share it.
fn after_stamp(line: &str) -> usize {
    let Some(stamp) = stamp_of(line) else { return 0 };
    let is_leading = stamp.time <= 24 || line[..stamp.time].contains('\t');
    if is_leading && line[stamp.end..].starts_with(' ') { stamp.end + 1 } else { 0 }
}

/// Finds the words of a text, and gives a hash of all that is between them.
fn split_words(text: &str, words: &mut Vec<Range<usize>>) -> u64 {
    let bytes = text.as_bytes();
    let mut hasher = FixedState::default().build_hasher();
    words.clear();

    let mut at = 0;
    let mut gap_start = 0;
    while at < bytes.len() {
        if !is_word_byte(bytes[at]) || bytes[at] == b':' {
            at += 1;
            continue;
        }
        let start = at;
        at += bytes[at..].iter().take_while(|&&byte| is_word_byte(byte)).count();

        // A full stop or a colon after a word is not a part of it.
        let end = start + text[start..at].trim_end_matches(['.', ':']).len();
        if end > start {
            hasher.write(&bytes[gap_start..start]);
            hasher.write_u8(0);
            words.push(start..end);
            gap_start = end;
        }
    }
    hasher.write(&bytes[gap_start..]);
    hasher.finish()
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric()
        || !byte.is_ascii()
        || matches!(byte, b'_' | b'.' | b'/' | b'-' | b':' | b'@' | b'+' | b'%' | b'\\')
}

fn has_digit(word: &str) -> bool {
    word.bytes().any(|byte| byte.is_ascii_digit())
}

fn is_name_word(word: &str) -> bool {
    (3..=20).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_alphabetic())
}

fn is_verdict(word: &str) -> bool {
    const VERDICTS: [&str; 7] = ["fail", "error", "warn", "pass", "skip", "fatal", "panic"];
    let lower = word.to_ascii_lowercase();
    VERDICTS.iter().any(|verdict| lower.contains(verdict))
}

impl<'t> Group<'t> {
    fn new(text: &'t str, words: Vec<Range<usize>>) -> Self {
        Self { text, words, holes: Vec::new(), members: Vec::new(), failures: 0 }
    }

    fn word(&self, index: usize) -> &'t str {
        &self.text[self.words[index].clone()]
    }

    /// Makes the holes that a line needs to be of this group, unless those are too many.
    fn admit(&mut self, text: &str, words: &[Range<usize>]) -> bool {
        if words.len() != self.words.len() {
            return false;
        }

        let mut word_holes = self.holes.iter().filter(|&&hole| !has_digit(self.word(hole))).count();

        let mut holes = Vec::new();
        for (index, word) in words.iter().enumerate() {
            let word = &text[word.clone()];
            if word == self.word(index) || self.holes.contains(&index) {
                continue;
            }
            if !has_digit(word) || !has_digit(self.word(index)) {
                word_holes += 1;
                // One odd line must not cost every line of a large group another value.
                let is_established = self.members.len() >= 2 * MIN_LINES;
                // A first word that is no path may be a verdict, which must not become a value.
                let may_be_verdict = index == 0 && !word.contains('/');
                if word_holes > MAX_WORD_HOLES || is_established || may_be_verdict {
                    return false;
                }
            }
            holes.push(index);
            if holes.len() + self.holes.len() > MAX_HOLES {
                return false;
            }
        }

        self.holes.extend(holes);
        self.holes.sort_unstable();
        true
    }

    fn definition(&self) -> String {
        let mut definition = String::new();
        let mut copied = 0;
        for (number, &hole) in self.holes.iter().enumerate() {
            let word = &self.words[hole];
            definition.push_str(&self.text[copied..word.start]);
            write!(definition, "<{}>", number + 1).expect("a String takes any text");
            copied = word.end;
        }
        definition + &self.text[copied..]
    }

    /// The tokens that a template for these lines saves. None if it is not worth making.
    fn saving(&self) -> Option<f64> {
        if self.members.len() < MIN_LINES || (1..MIN_FAILURES).contains(&self.failures) {
            return None;
        }

        let values: Vec<_> = self.holes.iter().map(|&hole| self.word(hole)).collect();
        let each = cost(self.text) - cost(&values.join(" ")) - CALL_TOKENS;
        let saving =
            each * self.members.len() as f64 - cost(&self.definition()) - CALL_TOKENS - 2.0;

        let min_each =
            if values.is_empty() { MIN_SAVING_PER_WHOLE_LINE } else { MIN_SAVING_PER_LINE };
        if each >= min_each && saving >= MIN_SAVING { Some(saving) } else { None }
    }

    /// The plain words of its fixed text, each once and in their order.
    fn name_words(&self) -> Vec<&'t str> {
        let fixed = (0..self.words.len()).filter(|index| !self.holes.contains(index));
        let parts =
            fixed.flat_map(|index| self.word(index).split(|c: char| !c.is_ascii_alphanumeric()));

        let mut words = Vec::new();
        for word in parts.filter(|word| is_name_word(word)).take(64) {
            if !words.contains(&word) {
                words.push(word);
            }
        }
        words
    }

    /// The names that its template could have, the best first. `uses` counts the templates that have each word.
    fn names(&self, uses: &HashMap<&str, usize>) -> Vec<String> {
        let mut words = self.name_words();
        let verdict = words.iter().copied().find(|word| is_verdict(word));

        // A rare word tells best which template this is, but a failure must say so in its name.
        words.sort_by_key(|word| (uses[word], word.len() < 4));
        if let Some(verdict) = verdict {
            words.retain(|word| *word != verdict);
            words.insert(0, verdict);
        }

        let mut names = Vec::new();
        let Some((&first, others)) = words.split_first() else { return names };
        if uses[first] == 1 {
            names.push(first.to_owned());
        }
        names.extend(others.iter().take(4).map(|second| format!("{first}_{second}")));
        names
    }

    fn fill(&self, name: &str, rows: &[Row], filled: &mut Vec<Filled>) {
        let mut definition = Some(format!("${name} = {}", self.definition()));
        let mut words = Vec::new();

        for &(row, start) in &self.members {
            let text = &rows[row].text[start..];
            split_words(text, &mut words);
            let values: Vec<_> =
                self.holes.iter().map(|&hole| &text[words[hole].clone()]).collect();
            let call = if values.is_empty() {
                format!("${name}")
            } else {
                format!("${name}({})", values.join(" "))
            };
            filled.push(Filled { row, start, call, definition: definition.take() });
        }
    }
}
