//! Knows the lines of a test run that say nothing of a failure, or only repeat one.

use super::failures::Failure;
use super::totals::passed_count;

/// How such lines begin, without their indentation.
#[rustfmt::skip]
const STARTS: &[&str] = &[
    // cargo
    "Compiling ", "Downloaded ", "Downloading ", "Finished `", "Running unittests ", "Running tests/",
    "Doc-tests ", "error: test failed, to rerun",
    // pytest
    "platform ", "rootdir: ", "configfile: ", "testpaths: ", "plugins: ", "cachedir: ",
    // jest and vitest
    "PASS ", "✓ ", "RUN  v", "Test Suites: ", "Test Files ", "Snapshots: ", "Time: ", "Start at ",
    "Duration ", "Ran all test suites",
    // node --test
    "✔ ", "▶ ", "ℹ ", "✖ failing tests:", "TAP version ", "# Subtest: ", "1..", "duration_ms: ", "type: '",
    "# tests ", "# suites ", "# fail ", "# cancelled 0", "# skipped ", "# todo ", "# duration_ms ",
    // go and TAP
    "=== RUN ", "=== PAUSE ", "=== CONT ", "--- PASS: ", "--- SKIP: ", "ok ",
    // Maven
    "[INFO]",
];

/// What stands between the rules of a heading.
const HEADINGS: [&str; 9] = [
    "",
    "...",
    "test session starts",
    "FAILURES",
    "ERRORS",
    "short test summary info",
    "failures:",
    "PASS",
    "FAIL",
];

/// Whether a line is like `FAILED: login`, and not a build tool's own remark that the tests failed.
pub(super) fn may_be_failure(line: &str) -> bool {
    ["FAILED:", "FAIL:", "ERROR:", "Unhandled", "Traceback"].iter().any(|word| line.contains(word))
}

pub(super) fn is_routine(line: &str) -> bool {
    // Any program's line may begin as a runner's does.
    if may_be_failure(line) || line.contains("Error:") {
        return false;
    }

    let line = line.trim();
    let heading = line.trim_matches(['=', '-', '⎯', ' ']);
    STARTS.iter().any(|start| line.starts_with(start))
        || HEADINGS.contains(&heading)
        || heading.starts_with("Failed Tests ")
        || (line.starts_with('⎯') && heading.starts_with('['))
        || is_progress(line)
        || (passed_count(line).is_some() && !line.contains("error"))
}

fn is_progress(line: &str) -> bool {
    let is_cargo_result =
        line.starts_with("test ") && (line.ends_with(" ... ok") || line.contains(" ... ignored"));
    let is_count = ["running ", "collected "].iter().any(|start| line.starts_with(start))
        && [" test", " tests", " item", " items"].iter().any(|end| line.ends_with(end));
    let is_pytest_progress = line.ends_with("%]") && line.contains(" [");
    let is_gradle_task = line.starts_with("> Task ") && !line.ends_with("FAILED");
    is_cargo_result || is_count || is_pytest_progress || is_gradle_task
}

/// The name of the test that a line lists as failed, with no more to say than its report has.
pub(super) fn listed_failure(line: &str) -> Option<&str> {
    if let Some(name) = line.strip_prefix("test ").and_then(|rest| rest.strip_suffix(" ... FAILED"))
    {
        return Some(name);
    }
    if let Some(summary) = line.strip_prefix("FAILED ") {
        let test = summary.split(" - ").next()?;
        return Some(test.rsplit_once("::")?.1);
    }
    // cargo lists the names again, each indented.
    line.strip_prefix("    ")
}

/// The names by which [`listed_failure`] may know a failure.
pub(super) fn names_of(failure: &Failure) -> [&str; 2] {
    let name = failure.name.as_str();
    [name, name.rsplit_once('.').map_or(name, |(_class, method)| method)]
}
