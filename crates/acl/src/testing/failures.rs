//! Reads the failures that cargo, pytest, jest, vitest, `node --test`, go test and TAP report.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::totals::passed_count;

const MAX_MESSAGE_BYTES: usize = 1500;

/// How a line begins that is no longer part of the failure before it.
const AFTER_FAILURE: [&str; 8] = [
    "failures:",
    "====",
    "⎯",
    "Test Suites:",
    "FAIL ",
    "PASS ",
    "Summary of all failing",
    "test at ",
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Failure {
    pub(super) name: String,
    pub(super) message: String,
}

/// A failure, and the lines that report it.
pub(super) struct Reported {
    pub(super) failure: Failure,
    pub(super) lines: Vec<Range<usize>>,
}

impl Reported {
    /// `heading` is the line that names the test, and `bodies` the lines that tell the cause.
    fn new(name: &str, all: &[&str], heading: usize, mut bodies: Vec<Range<usize>>) -> Self {
        let body = bodies.iter().flat_map(|range| &all[range.clone()]).copied();
        let failure = Failure { name: name.trim().into(), message: message(body) };
        bodies.push(heading..heading + 1);
        Self { failure, lines: bodies }
    }
}

/// The failure whose report begins at a line.
pub(super) fn failure_at(lines: &[&str], index: usize) -> Option<Reported> {
    if let Some(name) = failure_heading(lines[index]) {
        let body = lines_after(lines, index, |line| !ends_failure(line));
        return Some(Reported::new(name, lines, index, vec![body]));
    }
    go_failure_at(lines, index)
        .or_else(|| tap_failure_at(lines, index))
        .or_else(|| node_failure_at(lines, index))
}

fn lines_after(lines: &[&str], index: usize, belongs: impl Fn(&str) -> bool) -> Range<usize> {
    let start = index + 1;
    start..start + lines[start..].iter().take_while(|line| belongs(line)).count()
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
    failure_heading(line).is_some()
        || AFTER_FAILURE.iter().any(|start| line.starts_with(start))
        || passed_count(line).is_some()
}

/// go tells the cause after `--- FAIL`, or with `-v` after `=== RUN`.
fn go_failure_at(lines: &[&str], index: usize) -> Option<Reported> {
    let name = lines[index].trim_start().strip_prefix("--- FAIL: ")?.split(' ').next()?;
    let run = lines[..index]
        .iter()
        .rposition(|line| line.strip_prefix("=== RUN").is_some_and(|test| test.trim() == name));

    let mut bodies = Vec::from_iter(run.map(|run| lines_after(lines, run, is_go_log)));
    bodies.push(lines_after(lines, index, |line| is_go_log(line) || line.starts_with("panic: ")));
    Some(Reported::new(name, lines, index, bodies))
}

/// An indented line that isn't the result of a subtest.
fn is_go_log(line: &str) -> bool {
    line.starts_with("  ") && !line.trim_start().starts_with("--- ")
}

/// In TAP, `not ok 3 - name` is followed by an indented block.
fn tap_failure_at(lines: &[&str], index: usize) -> Option<Reported> {
    let result = lines[index].trim_start().strip_prefix("not ok ")?;
    let name = result.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ' || c == '-');
    if name.contains("# TODO") {
        return None;
    }

    let depth = indentation(lines[index]);
    let body =
        lines_after(lines, index, |line| indentation(line) > depth && !line.contains("not ok "));
    Some(Reported::new(name, lines, index, vec![body]))
}

/// Node's own reporter has `test at FILE`, then `✖ name (1ms)`, and then an indented block.
fn node_failure_at(lines: &[&str], index: usize) -> Option<Reported> {
    let place = index.checked_sub(1).filter(|&before| lines[before].starts_with("test at "))?;
    let heading = lines[index].strip_prefix("✖ ")?;
    let name = heading.rsplit_once(" (").map_or(heading, |(name, _time)| name);

    let body = lines_after(lines, index, |line| line.is_empty() || line.starts_with(' '));
    Some(Reported::new(name, lines, index, vec![place..index, body]))
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// The lines of a report without noise, and without the indentation that they share.
pub(super) fn message<'l>(lines: impl Iterator<Item = &'l str>) -> String {
    let lines: Vec<_> = lines.map(str::trim_end).filter(|line| !is_noise(line.trim())).collect();
    let shared = lines.iter().map(|line| indentation(line)).min().unwrap_or(0);
    let text = lines.iter().map(|line| &line[shared..]).collect::<Vec<_>>().join("\n");
    if text.len() <= MAX_MESSAGE_BYTES {
        return text;
    }

    // Some runners tell the cause first, and some last.
    let head_end = text.floor_char_boundary(MAX_MESSAGE_BYTES / 2);
    let tail_start = text.ceil_char_boundary(text.len() - MAX_MESSAGE_BYTES / 2);
    format!("{}\n…\n{}", &text[..head_end], &text[tail_start..])
}

/// How the frames of a stack trace begin that are not the project's.
const FRAMEWORK_FRAMES: [&str; 7] = [
    "at /rustc/",
    "at java.",
    "at jdk.",
    "at org.junit.",
    "at org.gradle.",
    "at worker.org.gradle.",
    "at org.apache.maven.",
];

fn is_noise(line: &str) -> bool {
    line.is_empty()
        || line.contains("RUST_BACKTRACE")
        || (line.starts_with("at ") && line.contains("node_modules"))
        || line.contains("node:internal/")
        || FRAMEWORK_FRAMES.iter().any(|start| line.starts_with(start))
        || is_rust_frame(line)
}

/// A function in a Rust backtrace. The line after it gives the location, which is all that matters.
fn is_rust_frame(line: &str) -> bool {
    let Some((number, function)) = line.split_once(": ") else { return false };
    let is_path = function.starts_with('<') || !function.contains(' ');
    number.parse::<u16>().is_ok() && is_path && function.contains("::")
}
