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
const MOST_VERDICTS: usize = 10;
/// A command's last lines sum it up.
const LAST_LINES: usize = 2;
const HOST_LINES: usize = 6;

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
    let class_of = |index: usize| match lines.role(index) {
        Role::Directive => Class::Directive,
        Role::Data => Class::Data,
        Role::Diff | Role::Numbered(_) => Class::File,
        Role::Text if call.also_searches && is_numbered_hit(lines.text(index)) => Class::Hit,
        Role::Text if call.gives_file_text() || is_code_frame(lines.text(index)) => Class::File,
        Role::Text if hit_path_len(lines.text(index)).is_some() => Class::Hit,
        // Hits with no path are lines of one file.
        Role::Text if call.is_search() && !is_path(lines.text(index)) => Class::File,
        Role::Text => Class::Plain,
    };
    let mut classes: Vec<_> = (0..lines.len()).map(class_of).collect();

    if call.gives_data() {
        mark_verdicts(lines, &mut classes);
    } else {
        mark_exit_codes(lines, &mut classes);
    }
    classes
}

/// Hosts say how a command ended in their first or last lines.
fn mark_exit_codes(lines: &Lines, classes: &mut [Class]) {
    let ends =
        (0..lines.len().min(HOST_LINES)).chain(lines.len().saturating_sub(HOST_LINES)..lines.len());
    for index in ends.filter(|&index| lines.role(index) == Role::Text) {
        let line = lines.text(index);
        if line.len() < 80 && line.to_ascii_lowercase().contains("exit") {
            classes[index] = Class::Anchor;
        }
    }
}

fn mark_verdicts(lines: &Lines, classes: &mut [Class]) {
    let lower = lines.whole().to_ascii_lowercase();
    let lines_with = |words: &[&str]| {
        let offsets =
            words.iter().flat_map(|word| memmem::find_iter(lower.as_bytes(), word.as_bytes()));
        let mut indexes: Vec<_> = offsets.map(|offset| lines.index_at(offset)).collect();
        indexes.sort_unstable();
        indexes.dedup();
        indexes
    };

    let successes = lines_with(&SUCCESS);
    let is_verdict = |&&index: &&usize| {
        successes.len() <= MOST_VERDICTS || is_summary(&lower[lines.range(index)])
    };
    let failures = lines_with(&FAILURE);
    let last = (0..lines.len()).rev().filter(|&index| !lines.text(index).trim().is_empty());

    let verdicts = successes.iter().filter(is_verdict).copied().chain(last.take(LAST_LINES));
    for index in verdicts.chain(failures.iter().map(|index| index + 1)) {
        if classes.get(index) == Some(&Class::Plain) {
            classes[index] = Class::Verdict;
        }
    }
    for index in failures {
        // A compiler's error looks like a hit.
        if classes[index].is_free() || classes[index] == Class::Hit && has_column(lines.text(index))
        {
            let is_test = FAILED_TEST.iter().any(|mark| lines.text(index).contains(mark));
            classes[index] = if is_test { Class::FailedTest } else { Class::Failure };
        }
    }
    // So does the message of a test that failed.
    for (index, class) in classes.iter_mut().enumerate() {
        if *class == Class::Hit && lines.text(index).starts_with([' ', '\t']) {
            *class = Class::Verdict;
        }
    }
}

/// As in `PASS`, `12 passed` and `ok  example.com/shop 0.2s`.
fn is_summary(lower: &str) -> bool {
    let follows_count =
        |(at, _): (usize, &str)| lower[..at].ends_with(|c: char| c.is_ascii_digit());
    lower.trim().len() <= 8
        || lower.starts_with("ok  ")
        || lower.match_indices(" pass").any(follows_count)
}

/// A line of source that a compiler or a linter quotes, as in ` > 12 │ let x;`.
fn is_code_frame(line: &str) -> bool {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ' || c == '>');
    let gutter = &line[..line.len() - rest.len()];
    rest.starts_with(['|', '│'])
        && gutter.ends_with(' ')
        && gutter.contains(|c: char| c.is_ascii_digit())
}

fn has_column(hit: &str) -> bool {
    hit.contains(": ")
}

/// The length of the path in `path:12:text`, `path-12-text` or `path:text`.
pub(super) fn hit_path_len(line: &str) -> Option<usize> {
    let word_start = line.len() - line.trim_start_matches([' ', '\t']).len();
    let word =
        &line[..line[word_start..].find([' ', '\t']).map_or(line.len(), |len| word_start + len)];
    let word = &word[..word.floor_char_boundary(1024)];

    let is_end = |&(at, separator): &(usize, &str)| {
        let after = &word[at + 1..];
        let has_number = leading_number(after).is_some_and(|(_, rest)| rest.starts_with(separator));
        // `file.py::test_name` names a test.
        let is_unnumbered =
            separator == ":" && word_start == 0 && word[..at].contains('/') && !word.contains("::");
        (has_number || is_unnumbered) && has_extension(&word[..at])
    };
    word.match_indices([':', '-']).find(is_end).map(|(at, _)| at)
}

fn is_numbered_hit(line: &str) -> bool {
    !line.starts_with([' ', '\t'])
        && hit_path_len(line).is_some_and(|len| leading_number(&line[len + 1..]).is_some())
}

fn has_extension(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let extension = name.rsplit_once('.').map(|(_, extension)| extension);
    !path.contains("://")
        && !path.starts_with(['{', '"'])
        && extension.is_some_and(|extension| {
            extension.starts_with(|c: char| c.is_ascii_alphabetic())
                && extension.chars().all(|c| c.is_ascii_alphanumeric())
        })
}

fn is_path(line: &str) -> bool {
    line.contains('/')
        && !line.contains(|c: char| c.is_whitespace() && c != '\r' || "\"'(<".contains(c))
}

/// The kind of a result in which no data was packed, mostly by its first lines.
pub(crate) fn kind_of(result: &ToolResult) -> Kind {
    if result.call.gives_file_text() {
        return Kind::File;
    }
    if result.text.trim_start().starts_with(['{', '[']) && one_value(result.text).is_some() {
        return Kind::Json;
    }
    let start = Lines::new(result.text[..result.text.floor_char_boundary(2048)].into());
    let is_most = |test: &dyn Fn(usize) -> bool| {
        (0..start.len()).filter(|&index| test(index)).count() * 2 > start.len()
    };

    if is_most(&|index| is_path(start.text(index)) && hit_path_len(start.text(index)).is_none()) {
        Kind::Paths
    } else if result.call.is_search() || is_most(&|index| hit_path_len(start.text(index)).is_some())
    {
        Kind::Search
    } else if is_most(&|index| start.is_code(index)) {
        Kind::File
    } else {
        Kind::Text
    }
}
