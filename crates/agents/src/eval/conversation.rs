//! Shows a request's calls and results as a model gets them, and draws questions about the results.

use std::collections::HashMap;

use fastrand::Rng;
use tersely_rewrite::request::{self, Listed};
use tersely_rewrite::{Rewriter, one_value};
use tracing::debug;

use super::Form;
use super::questions::{Kind, MAX_COUNT, Question};

pub(super) const RULES: &str = "Answer each question from the conversation alone. Write one line for each, like `1: \"text\"` \
                                or `2: 14`, and nothing else. Give any text as a JSON string.";
/// How many draws look for a line that the rewriting changed. As many again then take any line.
const MAX_DRAWS: usize = 400;
const MAX_LINE_BYTES: usize = 200;
const MAX_CALL_BYTES: usize = 400;
/// How many lines an edit replaces.
const EDITED_LINES: usize = 3;
/// It begins a colour code.
const ESCAPE: char = '\x1b';

pub(super) struct Conversation {
    original: Vec<Listed>,
    shrunk: Vec<Listed>,
}

impl Conversation {
    /// Reads a request's first results, as many as fit. None if the text is not a request with tool results.
    pub(super) fn read(text: &str, max_tokens: usize, rewriter: &Rewriter) -> Option<Self> {
        // Text that is no request is read as a table next, which reports any fault in its JSON.
        let mut original = request::results(text).ok()?;
        if original.is_empty() {
            return None;
        }
        let Some(mut shrunk) = shrunk_results(text, rewriter) else {
            debug!("a request can't be shrunk, so it is read as plain data");
            return None;
        };

        let mut tokens = 0;
        let mut fitting = 0;
        for result in &original {
            tokens += rewriter.tokens(&[&result.text]);
            if tokens > max_tokens {
                break;
            }
            fitting += 1;
        }

        // The first result stays, however large it is.
        original.truncate(fitting.max(1));
        shrunk.truncate(fitting.max(1));
        Some(Self { original, shrunk })
    }

    pub(super) fn render(&self, form: Form) -> String {
        let results = if form == Form::Shrunk { &self.shrunk } else { &self.original };
        let mut turns = Vec::new();
        for (index, Listed { call, text, .. }) in results.iter().enumerate() {
            let id = call_id(index);
            let call = &call[..call.floor_char_boundary(MAX_CALL_BYTES)];
            turns.push(format!("<call id={id}>{call}</call>\n<result>\n{text}\n</result>"));
        }
        turns.join("\n")
    }

    /// Up to `count` questions about the results that were rewritten.
    pub(super) fn questions(&self, count: usize, seed: u64) -> Vec<Question> {
        let mut random = Rng::with_seed(seed);
        let subjects: Vec<_> = (0..self.original.len())
            .filter(|&index| self.original[index].text != self.shrunk[index].text)
            .map(|index| self.subject(index))
            .collect();

        let mut questions: Vec<_> =
            subjects.iter().filter_map(Subject::failures).take(count / 4).collect();
        // Each kind gets `count` turns, so that one kind can fill in where the others can't be asked.
        for kind in [Kind::OldString, Kind::Line, Kind::Count].into_iter().cycle().take(count * 3) {
            if questions.len() == count {
                break;
            }
            if let Some(question) = draw_new(kind, &subjects, &questions, &mut random) {
                questions.push(question);
            }
        }
        questions
    }

    fn subject(&self, index: usize) -> Subject<'_> {
        let Listed { text, is_file, .. } = &self.original[index];
        // Text inside a JSON wrapper is one line, with its own line breaks escaped.
        let is_wrapped = !text.trim_end().contains('\n');
        let lines: Vec<_> =
            if is_wrapped { text.split("\\n").collect() } else { text.lines().collect() };

        Subject {
            id: call_id(index),
            original: text,
            shrunk: &self.shrunk[index].text,
            is_file: *is_file,
            is_plain: !is_wrapped && one_value(text).is_none(),
            lines_by_word: index_words(&lines),
            lines,
        }
    }
}

fn shrunk_results(text: &str, rewriter: &Rewriter) -> Option<Vec<Listed>> {
    let shrunk = request::shrink(rewriter, text).ok()?;
    request::results(&shrunk.request).ok()
}

/// Draws a question that hasn't been asked, if possible about a line that the rewriting changed.
fn draw_new(
    kind: Kind,
    subjects: &[Subject],
    asked: &[Question],
    random: &mut Rng,
) -> Option<Question> {
    for draw in 0..2 * MAX_DRAWS {
        let subject = random.choice(subjects)?;
        let must_be_changed = draw < MAX_DRAWS;
        let drawn = match kind {
            Kind::OldString => subject.old_string(random, must_be_changed),
            Kind::Count => subject.count(random),
            _ => subject.look_up(random, must_be_changed),
        };
        if let Some(question) = drawn
            && !question.is_among(asked)
        {
            return Some(question);
        }
    }
    None
}

/// An id as opaque as a provider's, so that it doesn't give away the number that pointers use.
fn call_id(index: usize) -> String {
    let code = (index * 7919 + 4321) % (26 * 26 * 26);
    let mut id = String::from("call_");
    for digit in [code / (26 * 26), code / 26 % 26, code % 26] {
        id.push(char::from(b'a' + digit as u8));
    }
    id
}

/// The words of a line that a question may quote.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let words = line.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
    words.filter(|word| (5..=48).contains(&word.len()))
}

/// The indexes of the lines that have each word.
fn index_words<'c>(lines: &[&'c str]) -> HashMap<&'c str, Vec<usize>> {
    let mut lines_by_word: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, line) in lines.iter().enumerate() {
        for word in words(without_number(line)) {
            let indexes = lines_by_word.entry(word).or_default();
            if indexes.last() != Some(&index) {
                indexes.push(index);
            }
        }
    }
    lines_by_word
}

/// A line without the line number that a tool has put before it.
fn without_number(line: &str) -> &str {
    let trimmed = line.trim_start_matches(' ');
    let after_digits = trimmed.trim_start_matches(|c: char| c.is_ascii_digit());
    if after_digits.len() == trimmed.len() {
        return line;
    }
    let separators = ["→", "\t", ": ", ". "];
    separators.iter().find_map(|separator| after_digits.strip_prefix(separator)).unwrap_or(line)
}

fn is_numbered(line: &str) -> bool {
    without_number(line).len() < line.len()
}

/// One result to ask about.
struct Subject<'c> {
    /// The id of its call.
    id: String,
    original: &'c str,
    shrunk: &'c str,
    is_file: bool,
    /// Whether it is plain lines, and not JSON or text inside a wrapper.
    is_plain: bool,
    /// The lines of the original.
    lines: Vec<&'c str>,
    lines_by_word: HashMap<&'c str, Vec<usize>>,
}

impl Subject<'_> {
    /// The index of a random line, and a word that only that line has. None if the line doesn't suit.
    fn pick_line(&self, random: &mut Rng, must_be_changed: bool) -> Option<(usize, &str)> {
        let index = random.usize(..self.lines.len());
        let line = without_number(self.lines[index]);
        if line.len() > MAX_LINE_BYTES || line.contains(ESCAPE) {
            return None;
        }
        if must_be_changed && self.shrunk.contains(line.trim()) {
            return None;
        }

        let unique_words: Vec<_> = words(line).filter(|word| self.is_unique(word)).collect();
        Some((index, random.choice(unique_words)?))
    }

    fn is_unique(&self, word: &str) -> bool {
        // The index is quick, but only a search finds the word inside longer ones.
        self.lines_by_word[word].len() == 1 && self.original.matches(word).count() == 1
    }

    fn look_up(&self, random: &mut Rng, must_be_changed: bool) -> Option<Question> {
        let (index, word) = self.pick_line(random, must_be_changed)?;
        let line = self.lines[index];
        // Where a line of JSON ends is a matter of layout, which packing doesn't keep.
        let looks_like_json = line.contains('\\') || line.trim_start().starts_with(['"', '{', '[']);
        if looks_like_json && !self.is_plain {
            return None;
        }

        let text = format!(
            "In the result of {}, one line has `{word}`. Write that whole line as the tool gave it, with any number, path or time before it.",
            self.id
        );
        Some(Question { kind: Kind::Line, text, answer: line.trim().into() })
    }

    fn count(&self, random: &mut Rng) -> Option<Question> {
        // The draws come before the checks. In another order, each seed would give other questions.
        let line = without_number(self.lines[random.usize(..self.lines.len())]);
        let word = random.choice(words(line).collect::<Vec<_>>())?;
        if !self.is_plain || self.is_file || line.contains(ESCAPE) {
            return None;
        }

        let count = self.lines.iter().filter(|line| line.contains(word)).count();
        if !(2..=MAX_COUNT).contains(&count) {
            return None;
        }

        let text = format!(
            "How many lines of the result of {}, as the tool gave it, have `{word}`?",
            self.id
        );
        Some(Question { kind: Kind::Count, text, answer: count.to_string() })
    }

    fn old_string(&self, random: &mut Rng, must_be_changed: bool) -> Option<Question> {
        let (index, word) = self.pick_line(random, must_be_changed)?;
        // The lines of a diff are not those of its file.
        if !self.is_file || self.original.contains("\n@@ ") {
            return None;
        }

        let lines = self.lines.get(index..index + EDITED_LINES)?;
        let numbered = lines.iter().filter(|line| is_numbered(line)).count();
        let is_partly_numbered = numbered != 0 && numbered != EDITED_LINES;
        let is_too_long = lines.iter().any(|line| line.len() > MAX_LINE_BYTES);
        let ends_blank = without_number(lines[EDITED_LINES - 1]).is_empty();
        if is_partly_numbered || is_too_long || ends_blank {
            return None;
        }

        let old_lines: Vec<_> = lines.iter().map(|line| without_number(line)).collect();
        let answer = serde_json::Value::from(old_lines.join("\n")).to_string();
        let text = format!(
            "An edit is to replace the line of the file in {} that has `{word}`, and the two lines after it. Write its exact old string, with all indentation and no line numbers.",
            self.id
        );
        Some(Question { kind: Kind::OldString, text, answer })
    }

    fn failures(&self) -> Option<Question> {
        if self.is_file {
            return None;
        }

        let mut names: Vec<_> = self
            .lines
            .iter()
            .filter_map(|line| failed_test(&without_colour(line)).map(String::from))
            .collect();
        names.sort_unstable();
        names.dedup();
        if !(1..=MAX_COUNT).contains(&names.len()) {
            return None;
        }

        let answer = serde_json::Value::from(names).to_string();
        let text = format!(
            "Which tests failed in the result of {}? Give their names as a JSON list.",
            self.id
        );
        Some(Question { kind: Kind::Failures, text, answer })
    }
}

fn without_colour(line: &str) -> String {
    let Some((start, rest)) = line.split_once(ESCAPE) else { return line.to_owned() };
    let mut plain = start.to_owned();
    for part in rest.split(ESCAPE) {
        // A colour code ends with `m`.
        plain += part.split_once('m').map_or(part, |(_, text)| text);
    }
    plain
}

/// The test that a line reports as failed, in the words of pytest, Go, Cargo, Bun or Jest.
fn failed_test(line: &str) -> Option<&str> {
    let line = line.trim();

    // Cargo: `test NAME ... FAILED`
    if let Some(rest) = line.strip_prefix("test ")
        && let Some(name) = rest.strip_suffix(" ... FAILED")
    {
        return Some(name);
    }

    // Verbose pytest: `FILE::NAME FAILED`
    if let Some((name, _)) = line.split_once(" FAILED")
        && name.contains("::")
        && !name.contains(' ')
    {
        return Some(name);
    }

    // The others write a mark, the name, and perhaps a reason or a duration.
    let marks = ["FAILED ", "--- FAIL: ", "(fail) ", "✕ "];
    let (_, rest) = marks.iter().find_map(|mark| line.split_once(mark))?;
    let end = [" - ", " (", " ["].iter().filter_map(|suffix| rest.find(suffix)).min();
    let name = rest[..end.unwrap_or(rest.len())].trim();
    if name.starts_with(char::is_alphanumeric) { Some(name) } else { None }
}
