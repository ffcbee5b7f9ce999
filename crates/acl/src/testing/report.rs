//! Turns the result of a test command into the value of `test()`.

use super::failures::Failure;
use super::output::{error_lines, without_colour};
use super::results::{self, Results};
use super::routine::may_be_failure;
use crate::effects::{CommandResult, Ending};
use crate::quote::{compact, excerpt, log_pointer};
use crate::value::{MAX_TEST_EXCERPT_BYTES, Value};

/// So many failures have their message in the result's text. The others have their name, and all are in `.failures`.
const MAX_SHOWN_MESSAGES: usize = 20;

pub(crate) struct Report {
    pub(crate) value: Value,
    /// Why the run failed, if it did.
    pub(crate) failure: Option<String>,
    pub(crate) has_no_tests: bool,
}

pub(crate) fn report(result: &CommandResult) -> Report {
    let output = without_colour(&result.output);
    let (mut results, unknown_lines) = results::read(&output);
    if let Some(junit) = &result.junit {
        results.complete_with(junit);
    }
    let Results { passed, mut failures } = results;

    // The exit code decides, as a command may run a flaky test again, or expect one to fail.
    let is_ok = result.ending == Ending::Exited(0);
    // With no tests, jest and vitest exit with 1, and pytest with 5.
    let has_no_tests = passed == Some(0)
        && failures.is_empty()
        && matches!(result.ending, Ending::Exited(0 | 1 | 5))
        && !output.contains("FAIL");
    let totals = if has_no_tests {
        "no tests ran".into()
    } else {
        totals_of(&result.ending, passed, failures.len())
    };

    let other_output = if is_ok && passed.is_some() {
        let failing: Vec<_> =
            unknown_lines.iter().copied().filter(|line| may_be_failure(line)).collect();
        failing.join("\n")
    } else if failures.is_empty() {
        output.trim_matches('\n').into()
    } else {
        unknown_lines.join("\n")
    };
    let log = result.log.as_deref();
    let text = summary(&totals, &failures, &other_output, log);

    let mut errors = Vec::new();
    if is_ok {
        failures.clear();
    } else {
        errors = error_lines(&output);
        if errors.is_empty() {
            errors.push(&totals);
        }
        // `fix(test().failures)` must get what no reader understood, if that may be a failure of its own.
        if failures.is_empty() || unknown_lines.iter().any(|line| may_be_failure(line)) {
            let name = if failures.is_empty() { &totals } else { "other output" };
            let message = excerpt(&compact(&other_output), MAX_TEST_EXCERPT_BYTES, log);
            failures.push(Failure { name: name.into(), message });
        }
    }

    // Without totals, a run that succeeded counts as one test, so that `.passed` is not 0.
    let passed = passed.unwrap_or(usize::from(is_ok));
    let fields = [
        ("ok", Value::Bool(is_ok)),
        ("passed", Value::number(passed)),
        ("failures", Value::json(&failures)),
        ("errors", Value::json(&errors)),
        ("log", result.log.clone().map_or(Value::Nothing, Value::Text)),
    ];
    let failure = if is_ok { None } else { Some(totals) };
    Report { value: Value::record(text, fields), failure, has_no_tests }
}

fn totals_of(ending: &Ending, passed: Option<usize>, failed: usize) -> String {
    match (ending, passed) {
        (Ending::Broke(reason), _) => format!("the tests {reason}"),
        (Ending::Exited(0), _) if failed > 0 => {
            format!("the test command succeeded, but its output reports {failed} failed")
        }
        (_, Some(passed)) if *ending == Ending::Exited(0) || failed > 0 => {
            format!("{passed} passed, {failed} failed")
        }
        (Ending::Exited(0), _) => "the tests passed".into(),
        (Ending::Exited(code), _) => format!("the tests exited with {code}"),
        (Ending::Stopped, _) => "the tests were stopped".into(),
    }
}

/// The result in plain text: the totals, the failures, any other output, and where the log is.
fn summary(totals: &str, failures: &[Failure], other_output: &str, log: Option<&str>) -> String {
    let mut lines = vec![totals.to_owned()];
    for (index, Failure { name, message }) in failures.iter().enumerate() {
        lines.push(format!("FAILED {name}"));
        if index < MAX_SHOWN_MESSAGES {
            lines.extend(message.lines().map(|line| format!("  {line}")));
        }
    }

    if !other_output.trim().is_empty() {
        if !failures.is_empty() {
            lines.push("Other output:".into());
        }
        lines.push(other_output.into());
    }
    lines.extend(log.map(log_pointer));
    lines.join("\n")
}
