//! What may be done to each line.

use memchr::memmem;

use super::split::{Lines, Role, leading_number};
use crate::call::Call;
use crate::outcome::Kind;
use crate::rewriter::{ToolResult, one_value};

/// A line with one of these tells of a failure, or of how a command ended.
const FAILURE: [&str; 15] = [
    "fail",
    "error",
    "exception",
    "panic",
    "fatal",
    "assert",
    "expected",
    "traceback",
    "exit",
    "not ok",
    "denied",
    "✗",
    "✘",
    "✕",
    "×",
];
const FAILED_TEST: [&str; 6] = ["FAIL", "(fail)", "not ok", "✗", "✘", "✕"];
const SUCCESS: [&str; 5] = ["pass", "ok ", " ok", "✓", "✔"];
/// With more lines of success than this, a run of them may be pointed to. Its first and last line show what it holds.
const MAX_VERDICTS: usize = 10;
/// A command's last lines sum it up.
const LAST_LINES: usize = 2;
/// How many lines at each end of a result may be the host's own.
const HOST_LINES: usize = 6;
const MAX_PATH_BYTES: usize = 1024;
/// How much of a result is looked at to tell its kind.
const KIND_SAMPLE_BYTES: usize = 2048;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Plain,
    /// It tells of a failure.
    Failure,
    /// It says that a test failed. Only its time may be shortened: a reader overlooked one in a template.
    FailedTest,
    /// Another verdict, or the line after a failure, which often holds the message.
    Verdict,
    /// A line of a file after the file's path. Only the path may be shortened.
    Hit,
    /// It keeps its bytes and its number.
    File,
    /// It stays whole: the first or last line of a run that is pointed to, or an exit code beside file text.
    Anchor,
    Directive,
    Data,
}

impl Class {
    pub(super) fn must_be_shown(self) -> bool {
        matches!(self, Self::Failure | Self::FailedTest | Self::Verdict | Self::Anchor)
    }

    /// Whether all of the line is ours to reshape.
    pub(super) fn is_free(self) -> bool {
        matches!(self, Self::Plain | Self::Failure | Self::Verdict)
    }
}

pub(super) fn classify(lines: &Lines, call: &Call) -> Vec<Class> {
    let mut classes: Vec<_> = (0..lines.len()).map(|index| class_of(lines, index, call)).collect();

    if call.gives_data() {
        mark_verdicts(lines, &mut classes);
    } else {
        mark_exit_codes(lines, &mut classes);
    }
    classes
}

/// The class that a line has by itself, before verdicts are looked for.
fn class_of(lines: &Lines, index: usize, call: &Call) -> Class {
    match lines.role(index) {
        Role::Directive => Class::Directive,
        Role::Data => Class::Data,
        Role::Diff | Role::Numbered(_) => Class::File,
        Role::Text => class_of_text(lines.text(index), call),
    }
}

fn class_of_text(line: &str, call: &Call) -> Class {
    if call.also_searches && is_numbered_hit(line) {
        Class::Hit
    } else if call.gives_file_text() || is_code_frame(line) {
        Class::File
    } else if hit_path_len(line).is_some() {
        Class::Hit
    } else if call.is_search() && !is_path(line) {
        // Hits with no path are lines of one file.
        Class::File
    } else {
        Class::Plain
    }
}

/// Hosts say how a command ended in their first or last lines.
fn mark_exit_codes(lines: &Lines, classes: &mut [Class]) {
    let first = 0..lines.len().min(HOST_LINES);
    let last = lines.len().saturating_sub(HOST_LINES)..lines.len();

    for index in first.chain(last).filter(|&index| lines.role(index) == Role::Text) {
        let line = lines.text(index);
        if line.len() < 80 && line.to_ascii_lowercase().contains("exit") {
            classes[index] = Class::Anchor;
        }
    }
}

/// Finds the lines that say how a command went, which must stay in sight.
fn mark_verdicts(lines: &Lines, classes: &mut [Class]) {
    let lower = lines.whole().to_ascii_lowercase();

    let successes = lines_with(lines, &lower, &SUCCESS);
    for &index in &successes {
        if successes.len() <= MAX_VERDICTS || is_summary(&lower[lines.range(index)]) {
            mark_verdict(classes, index);
        }
    }

    let filled = (0..lines.len()).filter(|&index| !lines.text(index).trim().is_empty());
    for index in filled.rev().take(LAST_LINES) {
        mark_verdict(classes, index);
    }

    for index in lines_with(lines, &lower, &FAILURE) {
        // The next line often holds the message.
        mark_verdict(classes, index + 1);

        // A compiler's error looks like a hit.
        let line = lines.text(index);
        if classes[index].is_free() || (classes[index] == Class::Hit && has_message(line)) {
            let is_test = FAILED_TEST.iter().any(|mark| line.contains(mark));
            classes[index] = if is_test { Class::FailedTest } else { Class::Failure };
        }
    }

    // The indented message of a failed test looks like a hit too.
    for (index, class) in classes.iter_mut().enumerate() {
        if *class == Class::Hit && lines.text(index).starts_with([' ', '\t']) {
            *class = Class::Verdict;
        }
    }
}

/// Makes a plain line a verdict. Any other line keeps its class.
fn mark_verdict(classes: &mut [Class], index: usize) {
    if classes.get(index) == Some(&Class::Plain) {
        classes[index] = Class::Verdict;
    }
}

/// The lines that hold any of the words, in order. `lower` is the whole text in lower case.
fn lines_with(lines: &Lines, lower: &str, words: &[&str]) -> Vec<usize> {
    let offsets =
        words.iter().flat_map(|word| memmem::find_iter(lower.as_bytes(), word.as_bytes()));
    let mut indexes: Vec<_> = offsets.map(|offset| lines.index_at(offset)).collect();
    indexes.sort_unstable();
    indexes.dedup();
    indexes
}

/// As in `PASS`, `12 passed` and `ok  example.com/shop 0.2s`.
fn is_summary(lower: &str) -> bool {
    if lower.trim().len() <= 8 || lower.starts_with("ok  ") {
        return true;
    }
    lower.match_indices(" pass").any(|(at, _)| lower[..at].ends_with(|c: char| c.is_ascii_digit()))
}

/// A line of source that a compiler or a linter quotes, as in ` > 12 │ let x;`.
fn is_code_frame(line: &str) -> bool {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ' || c == '>');
    let gutter = &line[..line.len() - rest.len()];
    rest.starts_with(['|', '│'])
        && gutter.ends_with(' ')
        && gutter.contains(|c: char| c.is_ascii_digit())
}

/// As in `main.c:3:7: error: …`.
fn has_message(hit: &str) -> bool {
    hit.contains(": ")
}

/// The length of the path in `path:12:text`, `path-12-text` or `path:text`.
pub(super) fn hit_path_len(line: &str) -> Option<usize> {
    let indent = line.len() - line.trim_start_matches([' ', '\t']).len();
    let word_end = line[indent..].find([' ', '\t']).map_or(line.len(), |len| indent + len);
    let word = &line[..line.floor_char_boundary(word_end.min(MAX_PATH_BYTES))];

    for (at, separator) in word.match_indices([':', '-']) {
        let path = &word[..at];
        let has_number =
            leading_number(&word[at + 1..]).is_some_and(|(_, rest)| rest.starts_with(separator));
        // `file.py::test_name` names a test.
        let is_unnumbered =
            separator == ":" && indent == 0 && path.contains('/') && !word.contains("::");
        if (has_number || is_unnumbered) && has_extension(path) {
            return Some(at);
        }
    }
    None
}

fn is_numbered_hit(line: &str) -> bool {
    !line.starts_with([' ', '\t'])
        && hit_path_len(line).is_some_and(|len| leading_number(&line[len + 1..]).is_some())
}

fn has_extension(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let Some((_, extension)) = name.rsplit_once('.') else { return false };

    !path.contains("://")
        && !path.starts_with(['{', '"'])
        && extension.starts_with(|c: char| c.is_ascii_alphabetic())
        && extension.chars().all(|c| c.is_ascii_alphanumeric())
}

fn is_path(line: &str) -> bool {
    line.contains('/')
        && !line.contains(|c: char| (c.is_whitespace() && c != '\r') || "\"'(<".contains(c))
}

/// The kind of a result in which no data was packed, mostly by its first lines.
pub(crate) fn kind_of(result: &ToolResult) -> Kind {
    if result.call.gives_file_text() {
        return Kind::File;
    }
    if result.text.trim_start().starts_with(['{', '[']) && one_value(result.text).is_some() {
        return Kind::Json;
    }

    let start =
        Lines::new(result.text[..result.text.floor_char_boundary(KIND_SAMPLE_BYTES)].into());
    if most_lines(&start, |index| {
        is_path(start.text(index)) && hit_path_len(start.text(index)).is_none()
    }) {
        Kind::Paths
    } else if result.call.is_search()
        || most_lines(&start, |index| hit_path_len(start.text(index)).is_some())
    {
        Kind::Search
    } else if most_lines(&start, |index| start.is_code(index)) {
        Kind::File
    } else {
        Kind::Text
    }
}

/// Whether more than half of the lines meet a test.
fn most_lines(lines: &Lines, test: impl Fn(usize) -> bool) -> bool {
    (0..lines.len()).filter(|&index| test(index)).count() * 2 > lines.len()
}
