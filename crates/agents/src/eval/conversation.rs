//! Shows a request's calls and results as a model gets them, and draws questions about the results.

use std::collections::HashMap;

use fastrand::Rng;
use tersely_rewrite::request::{self, Listed};
use tersely_rewrite::{Rewriter, one_value};

use super::questions::{Kind, MOST_COUNTED, Question};

pub(super) const RULES: &str = "Answer each question from the conversation alone. Write one line for each, like `1: \"text\"` \
                                or `2: 14`, and nothing else. Give any text as a JSON string.";
/// How many lines are drawn for one question, before any line will do, and again before it is given up.
const MOST_DRAWS: usize = 400;
const LONGEST_LINE: usize = 200;
const LONGEST_CALL: usize = 400;
/// How many lines an edit replaces.
const EDITED_LINES: usize = 3;

pub(super) struct Conversation {
    original: Vec<Listed>,
    shrunk: Vec<Listed>,
}

impl Conversation {
    /// Its first results, as many as fit. None if the text is not a request with tool results.
    pub(super) fn of(text: &str, max_tokens: usize, rewriter: &Rewriter) -> Option<Self> {
        let mut original = request::results(text).ok().filter(|results| !results.is_empty())?;
        let mut shrunk = request::results(&request::shrink(rewriter, text).ok()?.request).ok()?;

        let mut tokens = 0;
        let fitting = original.iter().take_while(|result| {
            tokens += rewriter.tokens(&[&result.text]);
            tokens <= max_tokens
        });
        let count = fitting.count().max(1);
        original.truncate(count);
        shrunk.truncate(count);
        Some(Self { original, shrunk })
    }

    pub(super) fn shown(&self, is_shrunk: bool) -> String {
        let results = if is_shrunk { &self.shrunk } else { &self.original };
        let turn = |(index, result): (usize, &Listed)| {
            let call = &result.call[..result.call.floor_char_boundary(LONGEST_CALL)];
            format!("<call id={}>{call}</call>\n<result>\n{}\n</result>", id_of(index), result.text)
        };
        results.iter().enumerate().map(turn).collect::<Vec<_>>().join("\n")
    }

    /// Up to `count` questions. They are about results that were rewritten, and where they can be, about lines that no longer stand as they were.
    pub(super) fn questions(&self, count: usize, seed: u64) -> Vec<Question> {
        let mut random = Rng::with_seed(seed);
        let is_rewritten = |&index: &usize| self.original[index].text != self.shrunk[index].text;
        let subjects: Vec<_> = (0..self.original.len())
            .filter(is_rewritten)
            .map(|index| self.subject(index))
            .collect();

        let mut questions: Vec<Question> =
            subjects.iter().filter_map(Subject::failures).take(count / 4).collect();
        // Where a kind can't be asked, the others fill in.
        for kind in [Kind::OldString, Kind::Line, Kind::Count].into_iter().cycle().take(count * 3) {
            if questions.len() == count {
                break;
            }
            let is_new = |new: &Question| questions.iter().all(|old| old.text != new.text);
            let mut drawn = (0..2 * MOST_DRAWS).filter_map(|draw| {
                let subject = random.choice(&subjects)?;
                match kind {
                    Kind::OldString => subject.old_string(&mut random, draw < MOST_DRAWS),
                    Kind::Count => subject.count(&mut random),
                    _ => subject.look_up(&mut random, draw < MOST_DRAWS),
                }
            });
            let question = drawn.find(is_new);
            questions.extend(question);
        }
        questions
    }

    fn subject(&self, index: usize) -> Subject<'_> {
        let Listed { text, is_file, .. } = &self.original[index];
        // The lines of a text within a wrapper end with an escape.
        let is_wrapped = !text.trim_end().contains('\n');
        let lines: Vec<_> =
            if is_wrapped { text.split("\\n").collect() } else { text.lines().collect() };

        let mut places: HashMap<&str, Vec<usize>> = HashMap::new();
        for (place, line) in lines.iter().enumerate() {
            for word in words(without_number(line)) {
                let own = places.entry(word).or_default();
                own.extend(Some(place).filter(|place| own.last() != Some(place)));
            }
        }
        let is_json = one_value(text).is_some();
        Subject {
            id: id_of(index),
            text,
            shown: &self.shrunk[index].text,
            is_file: *is_file,
            is_plain: !is_wrapped && !is_json,
            lines,
            places,
        }
    }
}

/// As opaque as a provider's, so that it doesn't give away the number that pointers use.
fn id_of(index: usize) -> String {
    let code = (index * 7919 + 4321) % (26 * 26 * 26);
    let letter = |place: u32| char::from(b'a' + (code / 26_usize.pow(place) % 26) as u8);
    format!("call_{}{}{}", letter(2), letter(1), letter(0))
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    let words = line.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
    words.filter(|word| (5..=48).contains(&word.len()))
}

fn without_number(line: &str) -> &str {
    let number = line.trim_start_matches(' ');
    let rest = number.trim_start_matches(|c: char| c.is_ascii_digit());
    let text = ["→", "\t", ": ", ". "].iter().find_map(|separator| rest.strip_prefix(separator));
    text.filter(|_| rest.len() < number.len()).unwrap_or(line)
}

/// One result to ask about.
struct Subject<'c> {
    id: String,
    text: &'c str,
    shown: &'c str,
    is_file: bool,
    /// Whether its lines are lines to any reader.
    is_plain: bool,
    lines: Vec<&'c str>,
    /// The lines that have each word.
    places: HashMap<&'c str, Vec<usize>>,
}

impl Subject<'_> {
    /// A line, and a word that only it has.
    fn line(&self, random: &mut Rng, must_be_changed: bool) -> Option<(usize, &str)> {
        let place = random.usize(..self.lines.len());
        let line = without_number(self.lines[place]);
        if line.len() > LONGEST_LINE
            || line.contains('\x1b')
            || must_be_changed && self.shown.contains(line.trim())
        {
            return None;
        }
        let is_unique =
            |word: &&str| self.places[word].len() == 1 && self.text.matches(word).count() == 1;
        Some((place, random.choice(words(line).filter(is_unique).collect::<Vec<_>>())?))
    }

    fn look_up(&self, random: &mut Rng, must_be_changed: bool) -> Option<Question> {
        let (place, word) = self.line(random, must_be_changed)?;
        let line = self.lines[place];
        // In JSON a line is a matter of layout.
        if !self.is_plain && (line.contains('\\') || line.trim_start().starts_with(['"', '{', '[']))
        {
            return None;
        }
        let text = format!(
            "In the result of {}, one line has `{word}`. Write that whole line as the tool gave it, with any number, path or time before it.",
            self.id
        );
        Some(Question { kind: Kind::Line, text, answer: line.trim().into() })
    }

    fn count(&self, random: &mut Rng) -> Option<Question> {
        let line = without_number(self.lines[random.usize(..self.lines.len())]);
        let word = random
            .choice(words(line).collect::<Vec<_>>())
            .filter(|_| self.is_plain && !self.is_file && !line.contains('\x1b'))?;
        let count = self.lines.iter().filter(|line| line.contains(word)).count();

        let text = format!(
            "How many lines of the result of {}, as the tool gave it, have `{word}`?",
            self.id
        );
        (2..=MOST_COUNTED).contains(&count).then(|| Question {
            kind: Kind::Count,
            text,
            answer: count.to_string(),
        })
    }

    fn old_string(&self, random: &mut Rng, must_be_changed: bool) -> Option<Question> {
        let (place, word) = self.line(random, must_be_changed)?;
        let lines = self
            .lines
            .get(place..place + EDITED_LINES)
            .filter(|_| self.is_file && !self.text.contains("\n@@ "))?;
        let is_numbered = |line: &&str| without_number(line).len() < line.len();
        let is_alike = lines.iter().all(is_numbered) || !lines.iter().any(is_numbered);
        if !is_alike
            || lines.iter().any(|line| line.len() > LONGEST_LINE)
            || without_number(lines[EDITED_LINES - 1]).is_empty()
        {
            return None;
        }

        let old: Vec<_> = lines.iter().map(|line| without_number(line)).collect();
        let text = format!(
            "An edit is to replace the line of the file in {} that has `{word}`, and the two lines after it. Write its exact old string, with all indentation and no line numbers.",
            self.id
        );
        Some(Question {
            kind: Kind::OldString,
            text,
            answer: serde_json::Value::from(old.join("\n")).to_string(),
        })
    }

    fn failures(&self) -> Option<Question> {
        let mut names: Vec<_> = self
            .lines
            .iter()
            .filter_map(|line| failed_test(&without_colour(line)).map(String::from))
            .collect();
        names.sort_unstable();
        names.dedup();

        let text = format!(
            "Which tests failed in the result of {}? Give their names as a JSON list.",
            self.id
        );
        let is_fit = !self.is_file && (1..=MOST_COUNTED).contains(&names.len());
        is_fit.then(|| Question {
            kind: Kind::Failures,
            text,
            answer: serde_json::Value::from(names).to_string(),
        })
    }
}

fn without_colour(line: &str) -> String {
    let mut parts = line.split('\x1b');
    let first = parts.next();
    first
        .into_iter()
        .chain(parts.map(|part| part.split_once('m').map_or(part, |(_, text)| text)))
        .collect()
}

/// The test that a line reports as failed, in the words of pytest, Go, Cargo, Bun or Jest.
fn failed_test(line: &str) -> Option<&str> {
    let line = line.trim();
    if let Some(name) = line.strip_prefix("test ").and_then(|rest| rest.strip_suffix(" ... FAILED"))
    {
        return Some(name);
    }
    if let Some((name, _)) =
        line.split_once(" FAILED").filter(|(name, _)| name.contains("::") && !name.contains(' '))
    {
        return Some(name);
    }
    let (_, rest) =
        ["FAILED ", "--- FAIL: ", "(fail) ", "✕ "].iter().find_map(|mark| line.split_once(mark))?;
    let end =
        [" - ", " (", " ["].iter().filter_map(|mark| rest.find(mark)).min().unwrap_or(rest.len());
    Some(rest[..end].trim()).filter(|name| name.starts_with(char::is_alphanumeric))
}
