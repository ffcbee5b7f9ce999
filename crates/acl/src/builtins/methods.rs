//! The functions of `ACL`, which find, list and disable methods.

use tersely_rewrite::covers;

use super::{Action, Builtin, plan_call};
use crate::eval::{Flow, Frame, Halt, Run};
use crate::names::Names;
use crate::plan::{Call, Planner};
use crate::project;
use crate::prompt::listing;
use crate::quote::{brief, quoted};
use crate::session::{Rules, StateFile, disabled};
use crate::syntax::{Kind, Node};
use crate::value::Value;

pub(super) const INIT: Builtin = Builtin {
    name: "ACL.init",
    parameters: &[],
    summary: "find the project's methods and write them down",
    is_replaceable: false,
    action: Action::Values { run: init, plan: plan_update },
};

pub(super) const UPDATE: Builtin = Builtin {
    name: "ACL.update",
    parameters: &[],
    summary: "find them again",
    is_replaceable: false,
    action: Action::Values { run: update, plan: plan_update },
};

pub(super) const LOAD: Builtin = Builtin {
    name: "ACL.load",
    parameters: &[],
    summary: "read the definitions again",
    is_replaceable: false,
    action: Action::Values { run: load, plan: plan_load },
};

pub(super) const LIST: Builtin = Builtin {
    name: "ACL.list",
    parameters: &[],
    summary: "list all methods",
    is_replaceable: false,
    action: Action::Values { run: list, plan: plan_call },
};

pub(super) const UNDEF: Builtin = Builtin {
    name: "ACL.undef",
    parameters: &["method…"],
    summary: "disable methods for the session",
    is_replaceable: false,
    action: Action::Syntax { run: undef, plan: plan_undef },
};

fn init(run: &Run, _: &[Value], frame: &Frame) -> Flow {
    write_methods(run, INIT.name, frame)
}

fn update(run: &Run, _: &[Value], frame: &Frame) -> Flow {
    write_methods(run, UPDATE.name, frame)
}

fn write_methods(run: &Run, name: &str, frame: &Frame) -> Flow {
    frame.check_writable(name)?;

    let report =
        run.effect(frame, "methods", || project::write_methods(run.effects).map_err(Halt::failed))?;
    run.reload(frame)?;
    Ok(Value::Text(report))
}

fn plan_update(planner: &mut Planner, call: &str, values: &[Value]) {
    let known = &mut planner.known.names.methods;
    let mut sources = Vec::new();
    for found in project::discover(planner.effects).methods {
        if !known.contains_key(&format!("project.{}", found.name)) {
            sources.push(found.as_function());
        }
    }
    known.extend(Names::from_sources(&sources).methods);

    plan_load(planner, call, values);
}

fn load(run: &Run, _: &[Value], frame: &Frame) -> Flow {
    run.reload(frame)?;
    Ok(Value::Nothing)
}

fn plan_load(planner: &mut Planner, call: &str, _: &[Value]) {
    planner.has_reloaded = true;
    planner.add_line(call);
}

fn list(run: &Run, _: &[Value], frame: &Frame) -> Flow {
    let patterns = run.effect(frame, "disabled", || run.disabled())?;
    Ok(Value::Text(listing(&run.names(), &patterns)))
}

fn undef(run: &Run, arguments: &[Node], frame: &Frame) -> Flow {
    let names = run.names();
    let mut patterns = Vec::new();
    for argument in arguments.iter().flat_map(Node::list_items) {
        let pattern = pattern_of(argument)?;
        let meaning = names.lookup(pattern, &[], |_| true);
        if meaning.is_none() && !names.methods.keys().any(|name| covers(pattern, name)) {
            run.notice(frame, &no_match_notice(&names, pattern))?;
        }

        patterns.push(pattern.to_owned());
        if let Some(meaning) = &meaning {
            patterns.push(meaning.full_name(pattern).to_owned());
        }
        // `test` and `project.test` are one thing, and a name without its scope is also the project's.
        if !pattern.contains('.') {
            patterns.push(format!("project.{pattern}"));
        }
    }

    // Journals record this effect under the kind `rules`, whichever file it changes.
    run.effect(frame, Rules::FOLDER, || {
        Ok(disabled::disable(run.effects, &run.session, &patterns)?)
    })?;
    Ok(Value::Nothing)
}

fn pattern_of(argument: &Node) -> Flow<&str> {
    match &argument.kind {
        // Such a pattern would be stored as an exception, and so enable a method.
        Kind::Text(name) | Kind::Name(name) | Kind::Call(name, _)
            if !name.trim().starts_with(disabled::EXCEPT) =>
        {
            Ok(name.trim().trim_end_matches("()"))
        }
        _ => Err(Halt::Fault(format!(
            "expected a method's name or a pattern like project.*, found {}",
            quoted(argument.text())
        ))),
    }
}

fn no_match_notice(names: &Names, pattern: &str) -> String {
    let mut notice = format!(
        "no method matches {} now; any that matches later will be disabled.",
        quoted(pattern)
    );
    if let Some(near) = names.suggestion(pattern) {
        notice += &format!(" Did you mean `{near}`?");
    }
    notice
}

fn plan_undef(planner: &mut Planner, call: &Call) {
    for argument in call.arguments {
        let name = match argument.as_call() {
            Some((name, _)) => name.to_owned(),
            None => planner.known_value(argument).text(),
        };
        planner.known.disabled.insert(format!("project.{name}"));
        planner.known.disabled.insert(name);
    }
    planner.add_line(brief(call.node.text(), 100));
}
