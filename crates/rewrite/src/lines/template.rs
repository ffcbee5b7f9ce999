//! Names the text that lines of one kind share, so that each gives only its own values.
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
use super::heading::FEWEST_FAILURES;
use super::names::{Namer, hole_at};
use super::stamp::stamp_of;

const FEWEST_LINES: usize = 3;
const SHORTEST_LINE: usize = 24;
const LONGEST_LINE: usize = 4096;
/// A reader counts positions badly.
const MOST_HOLES: usize = 8;
/// Lines that differ in more words than this, numbers aside, are of two kinds.
const MOST_WORD_HOLES: usize = 2;
/// How many kinds with the same punctuation a line is compared with.
const MOST_COMPARED: usize = 12;
const MOST_TEMPLATES: usize = 48;
/// The tokens of `$Name(` and `)`.
const CALL: f64 = 3.5;
/// A template makes the reader look up, so it must save this much on each line, and in all.
const LEAST_A_LINE: f64 = 4.0;
/// A name with no values shows nothing of its line.
const LEAST_A_WHOLE_LINE: f64 = 16.0;
const LEAST_SAVING: f64 = 12.0;

/// Lines that differ only in some words.
struct Kind<'t> {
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
    let mut kinds: Vec<_> =
        kinds(rows).into_iter().filter_map(|kind| Some((kind.saving()?, kind))).collect();
    kinds.sort_by(|a, b| b.0.total_cmp(&a.0));
    kinds.truncate(MOST_TEMPLATES);

    let mut uses = HashMap::default();
    for word in kinds.iter().flat_map(|(_, kind)| kind.name_words()) {
        *uses.entry(word).or_insert(0) += 1;
    }
    let mut filled = Vec::new();
    for (_, kind) in &kinds {
        if let Some(name) = namer.take(kind.names(&uses)) {
            kind.fill(&name, rows, &mut filled);
        }
    }

    let has_any = !filled.is_empty();
    for Filled { row, start, call, definition } in filled {
        let row = &mut rows[row];
        row.text = format!("{}{call}", &row.text[..start]).into();
        row.most_headed = start;
        row.definitions.extend(definition);
    }
    has_any
}

fn kinds<'r>(rows: &'r [Row]) -> Vec<Kind<'r>> {
    let mut kinds: Vec<Kind> = Vec::new();
    let mut by_punctuation: HashMap<u64, Vec<usize>> = HashMap::default();
    let mut words = Vec::new();

    for (index, row) in rows.iter().enumerate().filter(|(_, row)| row.class.is_free()) {
        let start = after_stamp(&row.text);
        let text = &row.text[start..];
        let has_hole = text.match_indices('<').any(|(at, _)| hole_at(&text[at + 1..]).is_some());
        if !(SHORTEST_LINE..=LONGEST_LINE).contains(&text.len()) || has_hole {
            continue;
        }

        let alike = by_punctuation.entry(split_words(text, &mut words)).or_default();
        let mut newest = alike.iter().rev().take(MOST_COMPARED).copied();
        let at = newest.find(|&at| kinds[at].admit(text, &words)).unwrap_or_else(|| {
            alike.push(kinds.len());
            kinds.push(Kind {
                text,
                words: words.clone(),
                holes: Vec::new(),
                members: Vec::new(),
                failures: 0,
            });
            kinds.len() - 1
        });
        kinds[at].members.push((index, start));
        kinds[at].failures += usize::from(row.class == Class::Failure);
    }
    kinds
}

/// The timestamp stays before the call, where a heading can share it.
fn after_stamp(line: &str) -> usize {
    let is_leading = |time: usize| time <= 24 || line[..time].contains('\t');
    match stamp_of(line) {
        Some(stamp) if is_leading(stamp.time) && line[stamp.end..].starts_with(' ') => {
            stamp.end + 1
        }
        _ => 0,
    }
}

/// Finds the words of a text, and gives a hash of all that is between them.
fn split_words(text: &str, words: &mut Vec<Range<usize>>) -> u64 {
    let bytes = text.as_bytes();
    let is_in_word = |byte: u8| {
        byte.is_ascii_alphanumeric()
            || matches!(byte, 0x80..|b'_'| b'.' | b'/' | b'-' | b':' | b'@' | b'+' | b'%' | b'\\')
    };
    let mut hasher = FixedState::default().build_hasher();
    words.clear();

    let mut at = 0;
    let mut gap_start = 0;
    while at < bytes.len() {
        if !is_in_word(bytes[at]) || bytes[at] == b':' {
            at += 1;
            continue;
        }
        let start = at;
        at += bytes[at..].iter().take_while(|&&byte| is_in_word(byte)).count();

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

impl<'t> Kind<'t> {
    fn word(&self, index: usize) -> &'t str {
        &self.text[self.words[index].clone()]
    }

    /// Makes the holes that a line needs to be of this kind, unless those are too many.
    fn admit(&mut self, text: &str, words: &[Range<usize>]) -> bool {
        if words.len() != self.words.len() {
            return false;
        }
        let has_digit = |word: &str| word.bytes().any(|byte| byte.is_ascii_digit());
        let mut word_holes = self.holes.iter().filter(|&&hole| !has_digit(self.word(hole))).count();

        let mut holes = Vec::new();
        for (index, word) in words.iter().enumerate() {
            let word = &text[word.clone()];
            if word == self.word(index) || self.holes.contains(&index) {
                continue;
            }
            if !has_digit(word) || !has_digit(self.word(index)) {
                word_holes += 1;
                // One odd line must not cost every line of a known kind another value. Nor is a verdict a value.
                let is_established = self.members.len() >= 2 * FEWEST_LINES;
                if word_holes > MOST_WORD_HOLES
                    || is_established
                    || index == 0 && !word.contains('/')
                {
                    return false;
                }
            }
            holes.push(index);
            if holes.len() + self.holes.len() > MOST_HOLES {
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
            _ = write!(definition, "{}<{}>", &self.text[copied..word.start], number + 1);
            copied = word.end;
        }
        definition + &self.text[copied..]
    }

    fn saving(&self) -> Option<f64> {
        if self.members.len() < FEWEST_LINES || (1..FEWEST_FAILURES).contains(&self.failures) {
            return None;
        }
        let values: Vec<_> = self.holes.iter().map(|&hole| self.word(hole)).collect();
        let each = cost(self.text) - cost(&values.join(" ")) - CALL;
        let saving = each * self.members.len() as f64 - cost(&self.definition()) - CALL - 2.0;
        let least = if values.is_empty() { LEAST_A_WHOLE_LINE } else { LEAST_A_LINE };
        (each >= least && saving >= LEAST_SAVING).then_some(saving)
    }

    /// The plain words of its fixed text, each once and in their order.
    fn name_words(&self) -> Vec<&'t str> {
        let fixed = (0..self.words.len()).filter(|index| !self.holes.contains(index));
        let parts =
            fixed.flat_map(|index| self.word(index).split(|c: char| !c.is_ascii_alphanumeric()));
        let is_plain = |word: &&str| {
            (3..=20).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_alphabetic())
        };

        let mut words = Vec::new();
        for word in parts.filter(is_plain).take(64) {
            if !words.contains(&word) {
                words.push(word);
            }
        }
        words
    }

    /// The words that the fewest other templates have say best which one this is. A failure says so in its name.
    fn names(&self, uses: &HashMap<&str, usize>) -> impl Iterator<Item = String> {
        let mut words = self.name_words();
        let is_verdict = |word: &&str| {
            let lower = word.to_ascii_lowercase();
            ["fail", "error", "warn", "pass", "skip", "fatal", "panic"]
                .iter()
                .any(|verdict| lower.contains(verdict))
        };
        let verdict = words.iter().copied().find(is_verdict);
        words.sort_by_key(|word| (uses[word], word.len() < 4));
        if let Some(verdict) = verdict {
            words.retain(|word| *word != verdict);
            words.insert(0, verdict);
        }

        let is_unique = words.first().is_some_and(|word| uses[word] == 1);
        let alone = words.first().filter(|_| is_unique).map(|word| (*word).to_owned());
        let pairs: Vec<_> =
            words.iter().skip(1).take(4).map(|second| format!("{}_{second}", words[0])).collect();
        alone.into_iter().chain(pairs)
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
