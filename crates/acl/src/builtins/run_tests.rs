//! `test(pattern?)`, which runs the project's tests.

use super::{Action, Builtin, exec};
use crate::effects::{Echo, Effects};
use crate::eval::{Detail, Flow, Frame, Halt, Request, Run};
use crate::names::Names;
use crate::plan::Planner;
use crate::project::discover;
use crate::shell::Script;
use crate::syntax::Method;
use crate::testing::{self, PatternError, Report};
use crate::value::Value;

/// The method in which a project says how its tests are run.
pub(crate) const TEST_METHOD: &str = "project.test";

pub(super) const TEST: Builtin = Builtin {
    name: "test",
    parameters: &["pattern?"],
    summary: "run the tests; gives .passed, .failures, .errors",
    is_replaceable: true,
    action: Action::Values { run: test, plan: plan_test },
};

fn test(run: &Run, values: &[Value], frame: &Frame) -> Flow {
    let pattern = values.first().map(Value::text);
    run_matching(run, pattern.as_deref(), frame)
}

pub(crate) fn run_matching(run: &Run, pattern: Option<&str>, frame: &Frame) -> Flow {
    let names = run.names();
    run.check_enabled(TEST_METHOD, frame)?;

    if let Some(method) = names.methods.get(TEST_METHOD)
        && is_custom(method)
        && !frame.stack.contains(&method.name)
    {
        return run_custom(run, method, pattern, frame);
    }

    let mut report = run_command(run, pattern, frame)?;
    let has_no_tests = report.as_ref().is_none_or(|report| report.has_no_tests);
    if has_no_tests && run.effect(frame, "has-agent", || Ok(run.effects.has_agent()))? {
        ask_for_tests(run, pattern, frame)?;
        report = run_command(run, pattern, frame)?;
    }

    match report {
        Some(Report { value, failure: None, .. }) => Ok(value),
        Some(Report { value, failure: Some(reason), .. }) => {
            Err(Halt::Failed(format!("test: {reason}"), value))
        }
        None => Err(Halt::failed("the project has no command for tests; define project.test")),
    }
}

/// A test method with several steps, or with a pattern of its own, is run as it is written.
fn is_custom(method: &Method) -> bool {
    method.command().is_none() || !method.parameters.is_empty()
}

fn run_custom(run: &Run, method: &Method, pattern: Option<&str>, frame: &Frame) -> Flow {
    let mut values = Vec::new();
    if let Some(pattern) = pattern {
        if method.parameters.is_empty() {
            return Err(Halt::Fault(
                "project.test takes no pattern; define it as project.test(pattern?) to say how"
                    .into(),
            ));
        }
        values.push(Value::Text(pattern.into()));
    }
    run.call_method(method, &values, &frame.captured())
}

/// Returns `None` if the project has no command for tests.
fn run_command(run: &Run, pattern: Option<&str>, frame: &Frame) -> Flow<Option<Report>> {
    let script = run.effect(frame, "test-command", || {
        test_script(run.effects, &run.names(), pattern).map_err(Halt::fault)
    })?;
    let Some(script) = script else { return Ok(None) };

    let result = exec::run_command(run, &script, Echo { stdout: false, stderr: false }, frame)?;
    Ok(Some(testing::report(&result)))
}

fn test_script(
    effects: &dyn Effects,
    names: &Names,
    pattern: Option<&str>,
) -> Result<Option<Script>, PatternError> {
    match test_command(effects, names) {
        Some(command) if !testing::is_placeholder(effects, &command) => {
            testing::script(effects, &command, pattern).map(Some)
        }
        _ => Ok(None),
    }
}

/// The command of `project.test`, or else the one that the build files give.
fn test_command(effects: &dyn Effects, names: &Names) -> Option<String> {
    if let Some(method) = names.methods.get(TEST_METHOD)
        && let Some(command) = method.command()
    {
        return Some(command.into());
    }
    let found = discover(effects).methods.into_iter().find(|found| found.name == "test")?;
    Some(found.command)
}

fn ask_for_tests(run: &Run, pattern: Option<&str>, frame: &Frame) -> Flow {
    let mut details = Vec::new();
    if let Some(pattern) = pattern {
        details.push(Detail::text("the pattern that they must match", pattern));
    }
    let instruction =
        "No tests were found. Write a few that cover the main behaviour. They are run after you.";
    run.ask(&Request { kind: TEST.name, instruction, details, is_readonly: false }, frame)
}

fn plan_test(planner: &mut Planner, call: &str, values: &[Value]) {
    planner.under(call, |planner| plan_matching(planner, values.first()));
}

pub(super) fn plan_matching(planner: &mut Planner, pattern: Option<&Value>) {
    if !planner.check_enabled(TEST_METHOD) {
        return;
    }

    if let Some(method) = planner.known.names.methods.get(TEST_METHOD).cloned()
        && is_custom(&method)
        && !planner.is_within(&method)
    {
        return planner.method(&method, pattern.cloned().as_slice());
    }

    let pattern = pattern.map(Value::text);
    match test_script(planner.effects, &planner.known.names, pattern.as_deref()) {
        Ok(Some(script)) => planner.add_command(&script),
        Ok(None) => planner.add_line("there is no command for tests"),
        Err(error) => planner.add_line(error.to_string()),
    }
}
