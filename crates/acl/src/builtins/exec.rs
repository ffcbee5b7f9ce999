//! `exec(command, argument…)`, and running a command for any other function.

use std::convert::Infallible;

use super::retry::RETRY;
use super::{Action, Builtin};
use crate::effects::{CommandResult, Echo, Ending, Event};
use crate::eval::{Flow, Frame, Halt, Run};
use crate::plan::{Call, Planner};
use crate::problem::Problem;
use crate::quote::{brief, quoted};
use crate::session::Repeatable;
use crate::shell::{Argument, Piece, Refusal, Script, Template, find_variables};
use crate::syntax::{Kind, Node};
use crate::testing::output::{error_lines, without_colour};
use crate::value::Value;

pub(crate) const EXEC: Builtin = Builtin {
    name: "exec",
    parameters: &["command", "argument…"],
    summary: "run a shell command",
    is_replaceable: false,
    action: Action::Exec,
};

pub(crate) fn call(run: &Run, arguments: &[Node], piped: Option<Value>, frame: &Frame) -> Flow {
    check_allowed(run, frame)?;

    let script = script_of(
        arguments,
        run.allows_exec,
        piped,
        |node| run.value(node, frame),
        |name| run.variable(name, frame),
    )?;
    run.attempt(Repeatable::Command(script.map_err(Problem::from)?), frame)
}

pub(crate) fn plan(planner: &mut Planner, call: &Call) {
    for argument in call.arguments {
        planner.value(argument);
    }

    let Ok(script) = script_of::<Infallible>(
        call.arguments,
        true,
        call.piped.clone(),
        |node| Ok(planner.known_value(node)),
        |name| Ok(planner.variable(name)),
    );
    match script {
        Ok(script) => planner.add_command(&script),
        // A plan doesn't know the values yet.
        Err(refusal) if refusal.depends_on_value() => {
            planner.add_line(brief(call.node.text(), 200));
        }
        Err(refusal) => planner.refuse(call.node, refusal.into()),
    }
}

/// Where `exec` isn't allowed, a method may still use it.
pub(super) fn check_allowed(run: &Run, frame: &Frame) -> Flow<()> {
    if run.allows_exec || innermost_method(frame).is_some() {
        return Ok(());
    }
    Err(Halt::Fault(
        "`exec` is not allowed here; only the project's methods can run commands".into(),
    ))
}

/// `retry` stands on the stack too, but is no method.
fn innermost_method(frame: &Frame) -> Option<&String> {
    frame.stack.iter().rfind(|name| *name != RETRY.name)
}

/// Runs a script as a step, which fails unless the script exits with 0.
pub(crate) fn run_script(run: &Run, script: &Script, frame: &Frame) -> Flow {
    let echo = Echo { stdout: !frame.is_captured, stderr: true };
    let result = run_command(run, script, frame, || run.effects.run(script, echo, &frame.stop))?;

    let (code, failure) = match &result.ending {
        Ending::Exited(0) => return Ok(value_of(result, 0, None)),
        Ending::Exited(code) => (*code, format!("exited with {code}")),
        Ending::Broke(reason) => (-1, reason.clone()),
        Ending::Stopped => return Err(Halt::Stopped),
    };

    let command = quoted(&script.display());
    let reason = match innermost_method(frame) {
        Some(method) => format!("{method}: {command} {failure}"),
        None => format!("{command} {failure}"),
    };
    Err(Halt::Failed(reason, value_of(result, code, Some(&failure))))
}

fn value_of(result: CommandResult, code: i32, failure: Option<&str>) -> Value {
    let CommandResult { stdout, stderr, output, log, .. } = result;
    let output = without_colour(&output);

    let mut errors = Vec::new();
    if let Some(failure) = failure {
        errors = error_lines(&output);
        if errors.is_empty() {
            errors.push(failure);
        }
    }
    let errors = Value::json(&errors);

    // The cause of a failure may be on either stream.
    let text = if failure.is_some() { output.clone() } else { stdout.clone() };
    let fields = [
        ("ok", Value::Bool(failure.is_none())),
        ("code", Value::number(code)),
        ("stdout", Value::Text(stdout)),
        ("stderr", Value::Text(stderr)),
        ("output", Value::Text(output)),
        ("failures", errors.clone()),
        ("errors", errors),
        ("log", log.map_or(Value::Nothing, Value::Text)),
    ];
    Value::record(text, fields)
}

/// Has `start` run a script if commands may be run here, and leaves it to the caller to judge the result.
pub(super) fn run_command(
    run: &Run,
    script: &Script,
    frame: &Frame,
    start: impl FnOnce() -> CommandResult,
) -> Flow<CommandResult> {
    frame.check_writable("a command")?;
    run.check_enabled(EXEC.name, frame)?;

    run.effect(frame, "command", || {
        let command = script.display();
        run.effects.report(Event::Step(&format!("$ {command}")));
        let result = start();

        let outcome = if result.ending == Ending::Exited(0) { "ok" } else { "failed" };
        run.add_to_history(format!("$ {} ({outcome})", brief(&command, 200)));
        if result.ending == Ending::Stopped { Err(Halt::Stopped) } else { Ok(result) }
    })
}

/// Turns the arguments of `exec` into a script. Only the parts that the program spells out are code.
///
/// Where `exec` isn't allowed, not even a spelled variable may choose what a method runs. Values and
/// variables are asked for from left to right, as the journal of a waiting run has them in that order.
/// The outer error is that of `value` or `variable`.
fn script_of<E>(
    arguments: &[Node],
    allows_exec: bool,
    piped: Option<Value>,
    value: impl Fn(&Node) -> Result<Value, E>,
    variable: impl Fn(&str) -> Result<Option<Value>, E>,
) -> Result<Result<Script, Refusal>, E> {
    let Some((command, words)) = arguments.split_first() else { return Ok(Err(Refusal::Program)) };
    let parts = match &command.kind {
        Kind::Join(parts) => &parts[..],
        _ => std::slice::from_ref(command),
    };
    let Value::Written(start) = value(&parts[0])? else { return Ok(Err(Refusal::Program)) };

    let mut pieces = Piece::split(&start);
    for (index, part) in parts.iter().enumerate().skip(1) {
        match &part.kind {
            Kind::Text(code) => pieces.extend(Piece::split(code)),
            _ => pieces.push(Piece::Value(index)),
        }
    }

    let uses = find_variables(&pieces);
    for name in uses.with_operator {
        if variable(&name)?.is_some() {
            return Ok(Err(Refusal::Operator(name)));
        }
    }

    let mut template = if allows_exec { Template::default() } else { Template::restricted() };
    for (piece, is_substituted) in pieces.iter().zip(uses.is_substituted) {
        match *piece {
            Piece::Code(code) => template.push_code(code),
            Piece::Value(index) => template.push_value(argument(&value(&parts[index])?, false)),
            Piece::Variable { name, spelling } => {
                if is_substituted && let Some(found) = variable(name)? {
                    let is_spelled = allows_exec && matches!(found, Value::Written(_));
                    template.push_value(argument(&found, is_spelled));
                } else {
                    template.push_code(spelling);
                }
            }
        }
    }

    let mut values = words.iter().map(value).collect::<Result<Vec<_>, E>>()?;
    // Optional parameters that are left out add no words, so that the command's own defaults hold.
    while piped.is_none() && values.last() == Some(&Value::Nothing) {
        values.pop();
    }
    for (word, value) in words.iter().zip(&values) {
        push_words(&mut template, value, matches!(word.kind, Kind::Text(_)));
    }
    if let Some(piped) = piped {
        push_words(&mut template, &piped, false);
    }
    Ok(template.into_script())
}

/// A list gives a word for each item.
fn push_words(template: &mut Template, value: &Value, is_spelled: bool) {
    let items = match value {
        Value::List(items) => &items[..],
        _ => std::slice::from_ref(value),
    };
    for item in items {
        template.push_word(argument(item, is_spelled));
    }
}

fn argument(value: &Value, is_spelled: bool) -> Argument {
    // As in a shell's substitution, the line break that ends a command's output is dropped.
    Argument { text: value.text().trim_end_matches(['\n', '\r']).to_owned(), is_spelled }
}
