//! `test(pattern?)`, which runs the project's tests.

use super::{Action, Builtin, exec};
use crate::effects::{CommandResult, Echo, Effects, Ending, Event};
use crate::eval::{Detail, Flow, Frame, Halt, Request, Run};
use crate::names::Names;
use crate::plan::Planner;
use crate::project::discover;
use crate::shell::Script;
use crate::syntax::Method;
use crate::testing::{self, Narrowing, PatternError, Report, junit};
use crate::value::Value;

/// The method in which a project says how its tests are run.
pub(crate) const TEST_METHOD: &str = "project.test";

const ALL_TESTS_RUN: &str = "the test command can't be given this pattern, so all tests run; \
    define project.test(pattern?) to say how";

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
pub(crate) fn is_custom(method: &Method) -> bool {
    plain_command(method).is_none()
}

/// The method's one command, if it takes no parameter, or only passes optional ones on to `just`.
fn plain_command(method: &Method) -> Option<&str> {
    let command = method.command_before_parameters()?;
    let are_optional = method.parameters.iter().all(|name| name.ends_with('?'));
    let is_plain = method.parameters.is_empty() || (are_optional && command.starts_with("just "));
    if is_plain { Some(command) } else { None }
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
        match test_script(run.effects, &run.names(), pattern).map_err(Halt::fault)? {
            Some(Narrowing::Done(script)) => Ok(Some(script)),
            Some(Narrowing::Impossible(script)) => {
                run.effects.report(Event::Notice(ALL_TESTS_RUN));
                Ok(Some(script))
            }
            None => Ok(None),
        }
    })?;
    let Some(script) = script else { return Ok(None) };

    let result = exec::run_command(run, &script, frame, || run_tests(run.effects, &script, frame))?;
    Ok(Some(testing::report(&result)))
}

fn run_tests(effects: &dyn Effects, script: &Script, frame: &Frame) -> CommandResult {
    let reports_before = effects.xml_files();
    let mut result = effects.run(script, Echo { stdout: false, stderr: false }, &frame.stop);
    result.junit = junit::read_new(effects, &reports_before);

    // Short output has no log yet, and a failed run always needs one.
    if result.log.is_none() && result.ending != Ending::Exited(0) && !result.output.is_empty() {
        match effects.save(&result.output) {
            Ok(path) => result.log = Some(path),
            Err(error) => tracing::warn!(%error, "the output of the tests can't be saved"),
        }
    }
    result
}

fn test_script(
    effects: &dyn Effects,
    names: &Names,
    pattern: Option<&str>,
) -> Result<Option<Narrowing>, PatternError> {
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
        && let Some(command) = plain_command(method)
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
        Ok(Some(Narrowing::Done(script))) => planner.add_command(&script),
        Ok(Some(Narrowing::Impossible(script))) => {
            planner.add_line(ALL_TESTS_RUN);
            planner.add_command(&script);
        }
        Ok(None) => planner.add_line("there is no command for tests"),
        Err(error) => planner.add_line(error.to_string()),
    }
}
