//! Turns the result of a test command into the value of `test()`.

use super::output::{self, Failure, Results};
use crate::effects::{CommandResult, Ending};
use crate::quote::log_pointer;
use crate::value::Value;

/// So many failures are in the text that an agent gets. All are in `.failures`.
const MAX_SHOWN_FAILURES: usize = 20;

pub(crate) struct Report {
    pub(crate) value: Value,
    /// Why the run failed, if it did.
    pub(crate) failure: Option<String>,
    pub(crate) has_no_tests: bool,
}

pub(crate) fn report(result: &CommandResult) -> Report {
    let output = output::without_colour(&result.output);
    let Results { passed, mut failures } = output::read(&output);

    // The exit code decides, whatever the output looks like.
    let is_ok = result.ending == Ending::Exited(0);
    let mut errors = Vec::new();
    if is_ok {
        failures.clear();
    } else {
        errors = output::error_lines(&output);
    }

    // With no tests, jest and vitest exit with 1, and pytest with 5.
    let has_no_tests = passed == Some(0)
        && failures.is_empty()
        && matches!(result.ending, Ending::Exited(0 | 1 | 5))
        && !output.contains("[build failed]");
    let totals = if has_no_tests {
        "no tests ran".into()
    } else {
        totals_of(&result.ending, passed, failures.len())
    };
    let text = summary(&totals, &failures, &errors, result.log.as_deref());

    // Where nothing could be read, `fix(test().failures)` must still have something to mend.
    if !is_ok && failures.is_empty() {
        failures.push(Failure { name: totals.clone(), message: errors.join("\n") });
    }
    if !is_ok && errors.is_empty() {
        errors.push(&totals);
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
        (_, Some(passed)) if *ending == Ending::Exited(0) || failed > 0 => {
            format!("{passed} passed, {failed} failed")
        }
        (Ending::Exited(0), _) => "the tests passed".into(),
        (Ending::Exited(code), _) => format!("the tests exited with {code}"),
        (Ending::Stopped, _) => "the tests were stopped".into(),
    }
}

/// The text that an agent gets: the totals, the failures or else the error lines, and where the log is.
fn summary(totals: &str, failures: &[Failure], errors: &[&str], log: Option<&str>) -> String {
    let mut lines = vec![totals.to_owned()];
    if failures.is_empty() {
        lines.extend(errors.iter().map(|&line| line.to_owned()));
    } else {
        lines.push(Value::json(&failures[..failures.len().min(MAX_SHOWN_FAILURES)]).packed());
    }
    if failures.len() > MAX_SHOWN_FAILURES {
        lines.push("(the first of them)".into());
    }
    lines.extend(log.map(log_pointer));
    lines.join("\n")
}
