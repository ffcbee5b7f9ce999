//! Reads what cargo, pytest, jest, vitest and go test print. One command may run several of them.

use std::collections::BTreeSet;

use serde::Serialize;

const MAX_MESSAGE_BYTES: usize = 1500;
const MAX_ERROR_LINES: usize = 40;

/// How jest, vitest and go begin to say that there are no tests.
const NO_TESTS: [&str; 3] =
    ["No tests found", "No test files found", "testing: warning: no tests to run"];

/// How a line begins that is no longer part of the failure before it.
const AFTER_FAILURE: [&str; 7] =
    ["failures:", "====", "⎯", "Test Suites:", "FAIL ", "PASS ", "Summary of all failing"];

#[derive(Debug, Default, PartialEq)]
pub(super) struct Results {
    /// `None` if no runner's totals were found.
    pub(super) passed: Option<usize>,
    pub(super) failures: Vec<Failure>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Failure {
    pub(super) name: String,
    pub(super) message: String,
}

pub(super) fn read(output: &str) -> Results {
    let lines: Vec<_> = output.lines().collect();
    let mut results = Results::default();
    let mut seen = BTreeSet::new();
    for (index, line) in lines.iter().enumerate() {
        if let Some(passed) = passed_count(line) {
            results.passed = Some(results.passed.unwrap_or(0).saturating_add(passed));
        }
        // jest repeats the failures in its summary.
        if let Some(failure) = failure_at(&lines, index)
            && seen.insert(failure.clone())
        {
            results.failures.push(failure);
        }
    }

    // Without `-v`, go counts no tests, so what it says of an empty package is no total.
    if results.passed == Some(0) && lines.iter().any(|line| is_passed_go_package(line)) {
        results.passed = None;
    }
    results
}

/// Drops the escape sequences of a terminal, and makes each line end in `\n`.
pub(crate) fn without_colour(output: &str) -> String {
    let mut pieces = output.split("\x1b[");
    let mut plain = String::from_iter(pieces.next());
    for piece in pieces {
        // A sequence ends with its first letter.
        plain +=
            piece.split_once(|c: char| c.is_ascii_alphabetic()).map_or(piece, |(_, text)| text);
    }
    plain.replace("\r\n", "\n")
}

/// The lines of a failed command that tell of errors, or else its last lines.
pub(crate) fn error_lines(output: &str) -> Vec<&str> {
    let lines: Vec<_> = output.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    let errors: Vec<_> =
        lines.iter().copied().filter(|line| is_error(line)).take(MAX_ERROR_LINES).collect();
    if errors.is_empty() {
        return lines[lines.len().saturating_sub(MAX_ERROR_LINES / 2)..].into();
    }
    errors
}

fn is_error(line: &str) -> bool {
    line.to_lowercase().contains("error") || line.split_whitespace().take(2).any(is_location)
}

/// Whether a word is like `main.rs:12`.
fn is_location(word: &str) -> bool {
    word.split(':').nth(1).is_some_and(|line_number| line_number.parse::<u32>().is_ok())
}

/// How many passed tests a line reports, if it is a line that counts tests.
fn passed_count(line: &str) -> Option<usize> {
    let bare = line.trim_matches(['=', ' ']);
    if line.starts_with("test result: ") || is_pytest_totals(bare) || is_node_totals(bare) {
        Some(number_before("passed", line).unwrap_or(0))
    } else if line.starts_with("--- PASS: ") {
        Some(1)
    } else if line.starts_with("--- FAIL: ") || says_no_tests(bare) {
        Some(0)
    } else {
        None
    }
}

/// Whether a line is like `1 failed, 3 passed in 0.12s`.
fn is_pytest_totals(line: &str) -> bool {
    let Some((totals, time)) = line.rsplit_once(" in ") else { return false };
    if !starts_with_digit(time) {
        return false;
    }
    totals == "no tests ran"
        || totals.split(", ").all(|total| total.split(' ').count() == 2 && starts_with_digit(total))
}

fn is_node_totals(line: &str) -> bool {
    let is_jest = line.starts_with("Tests: ") && line.ends_with(" total");
    let is_vitest =
        line.starts_with("Tests  ") && (line.ends_with(')') || line.ends_with("no tests"));
    is_jest || is_vitest
}

fn says_no_tests(line: &str) -> bool {
    NO_TESTS.iter().any(|start| line.starts_with(start)) || line.ends_with("[no test files]")
}

fn is_passed_go_package(line: &str) -> bool {
    line.starts_with("ok  \t") && !line.ends_with("[no tests to run]")
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

/// The number before a word, as in `3 passed`.
fn number_before(word: &str, line: &str) -> Option<usize> {
    let words: Vec<_> = line.split([' ', ',', ';', '|']).filter(|word| !word.is_empty()).collect();
    let pair = words.windows(2).find(|pair| pair[1] == word)?;
    pair[0].parse().ok()
}

/// The failure whose report begins at a line.
fn failure_at(lines: &[&str], index: usize) -> Option<Failure> {
    let Some(name) = failure_heading(lines[index]) else { return go_failure_at(lines, index) };
    let body = lines[index + 1..].iter().copied().take_while(|line| !ends_failure(line));
    Some(Failure { name: name.trim().into(), message: message(body) })
}

/// The name of the test, if a line is the heading of its failure.
fn failure_heading(line: &str) -> Option<&str> {
    cargo_heading(line)
        .or_else(|| pytest_heading(line))
        .or_else(|| jest_heading(line))
        .or_else(|| vitest_heading(line))
}

fn cargo_heading(line: &str) -> Option<&str> {
    line.strip_prefix("---- ")?.strip_suffix(" stdout ----")
}

fn pytest_heading(line: &str) -> Option<&str> {
    let name = line.strip_prefix('_')?.trim_matches('_').strip_prefix(' ')?.strip_suffix(' ')?;
    // `_ _ _` separates the frames of a traceback.
    if name.starts_with("_ ") { None } else { Some(name) }
}

fn jest_heading(line: &str) -> Option<&str> {
    line.trim().strip_prefix("● ").filter(|name| *name != "Console")
}

fn vitest_heading(line: &str) -> Option<&str> {
    line.strip_prefix(" FAIL  ")
}

fn ends_failure(line: &str) -> bool {
    failure_heading(line).is_some() || AFTER_FAILURE.iter().any(|start| line.starts_with(start))
}

/// go tells the cause after `--- FAIL`, or with `-v` after `=== RUN`.
fn go_failure_at(lines: &[&str], index: usize) -> Option<Failure> {
    let name = lines[index].trim_start().strip_prefix("--- FAIL: ")?.split(' ').next()?;
    let run = lines[..index]
        .iter()
        .rposition(|line| line.strip_prefix("=== RUN").is_some_and(|test| test.trim() == name));

    let mut body = Vec::new();
    if let Some(run) = run {
        body.extend(go_log(&lines[run + 1..]));
    }
    body.extend(go_log(&lines[index + 1..]));
    if let Some(&next) = lines.get(index + 1)
        && next.starts_with("panic: ")
    {
        body.push(next);
    }
    Some(Failure { name: name.into(), message: message(body.into_iter()) })
}

/// The indented lines at the start, up to the result of a subtest.
fn go_log<'l>(lines: &[&'l str]) -> impl Iterator<Item = &'l str> {
    let lines = lines.iter().copied();
    lines.take_while(|line| line.starts_with("  ") && !line.trim_start().starts_with("--- "))
}

fn message<'l>(lines: impl Iterator<Item = &'l str>) -> String {
    let text = lines.map(str::trim).filter(|line| !is_noise(line)).collect::<Vec<_>>().join("\n");
    if text.len() <= MAX_MESSAGE_BYTES {
        return text;
    }

    // Some runners tell the cause first, and some last.
    let head_end = text.floor_char_boundary(MAX_MESSAGE_BYTES / 2);
    let tail_start = text.ceil_char_boundary(text.len() - MAX_MESSAGE_BYTES / 2);
    format!("{}\n…\n{}", &text[..head_end], &text[tail_start..])
}

fn is_noise(line: &str) -> bool {
    line.is_empty()
        || line.contains("RUST_BACKTRACE")
        || (line.starts_with("at ") && line.contains("node_modules"))
        || line.starts_with("at /rustc/")
        || is_rust_frame(line)
}

/// A function in a Rust backtrace. The line after it gives the location, which is all that matters.
fn is_rust_frame(line: &str) -> bool {
    let Some((number, function)) = line.split_once(": ") else { return false };
    let is_path = function.starts_with('<') || !function.contains(' ');
    number.parse::<u16>().is_ok() && is_path && function.contains("::")
}
