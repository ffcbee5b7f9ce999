//! `on(event, action)`, which adds a handler, and `alert(message)`, which stops all work.

use super::{Action, Builtin, exec, first_text};
use crate::eval::{Flow, Frame, Halt, Run};
use crate::plan::{Call, Planner, call_text};
use crate::problem::Problem;
use crate::quote::quoted;
use crate::session::Rules;
use crate::spelling::nearest;
use crate::syntax::{Kind, Node};
use crate::value::Value;

const EVENTS: [&str; 3] = ["alert", "error", "complete"];

pub(super) const ALERT: Builtin = Builtin {
    name: "alert",
    parameters: &["message"],
    summary: "stop all work",
    is_replaceable: false,
    action: Action::Values { run: alert, plan: plan_alert },
};

pub(crate) const ON: Builtin = Builtin {
    name: "on",
    parameters: &["event", "action"],
    summary: "handle alert, error or complete",
    is_replaceable: false,
    action: Action::Syntax { run: on, plan: plan_on },
};

fn alert(run: &Run, values: &[Value], frame: &Frame) -> Flow {
    let message = first_text(values);

    // The new count bars every waiting run of the session from resuming. This run takes it over,
    // because it may have to wait for a handler's agent.
    run.store(frame, |rules: &mut Rules| {
        rules.alerts += 1;
        run.journal.lock().alerts = rules.alerts;
    })?;

    let mut handler_frame = frame.with_local("message", Value::Text(message.clone()));
    handler_frame.previous_step = Some(format!("The alert: {message}").into());
    run.fire("alert", &handler_frame)?;
    Err(Halt::Alert(message))
}

fn plan_alert(planner: &mut Planner, call: &str, _: &[Value]) {
    planner.under(format!("{call}, which stops all work"), |planner| planner.handlers("alert"));
}

/// An event's name may stand in quotes or without them.
fn event_name(argument: &Node) -> &str {
    argument.text().trim_matches(|c: char| !c.is_alphanumeric())
}

fn on(run: &Run, arguments: &[Node], frame: &Frame) -> Flow {
    frame.check_writable("a handler")?;

    let event = event_name(&arguments[0]);
    if !EVENTS.contains(&event) {
        let mut message =
            format!("there is no event {}, only alert, error and complete", quoted(event));
        if let Some(near) = nearest(event, EVENTS.into_iter()) {
            message += &format!("; did you mean `{near}`?");
        }
        return Err(Halt::Fault(message));
    }

    // A later run fires the handler, and that run may be allowed more than this one.
    let action = &arguments[1];
    if action.contains(&|node| node.is_call_of(exec::EXEC.name)) {
        exec::check_allowed(run, frame)?;
    }

    let handler = (event.to_owned(), source_of(action));
    run.store(frame, |rules: &mut Rules| {
        if !rules.handlers.contains(&handler) {
            rules.handlers.push(handler.clone());
        }
    })?;
    Ok(Value::Nothing)
}

/// Source that parses to the same action again. Words get quotes, which they may have lacked.
fn source_of(action: &Node) -> String {
    match &action.kind {
        Kind::Text(words) => format!("\"{}\"", words.replace('\\', r"\\").replace('"', "\\\"")),
        _ => action.text().into(),
    }
}

fn plan_on(planner: &mut Planner, call: &Call) {
    // With a piped value the action is missing, and the run refuses the call.
    if call.piped.is_some() {
        let values = planner.argument_values(call);
        return planner.add_line(call_text(ON.name, &values));
    }

    let event = event_name(&call.arguments[0]);
    if !EVENTS.contains(&event) {
        let message = format!("there is no event {}", quoted(event));
        let hint = "the events are alert, error and complete";
        return planner.refuse(call.node, Problem::new("unknown-event", message, hint));
    }

    let locals = vec![("message".into(), Value::Text("<message>".into()))];
    planner.under(format!("from now on, on {event}:"), |planner| {
        planner.with_locals(locals, |planner| planner.following_step(&call.arguments[1]));
    });
}
