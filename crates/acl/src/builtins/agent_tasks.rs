//! The functions that need judgement, such as `fix` and `review`, each of which is a task for an agent.

use super::{Action, Builtin, exec, first_text, run_tests};
use crate::eval::{Detail, Flow, Frame, Request, Run};
use crate::plan::Planner;
use crate::problem::Problem;
use crate::quote::log_pointer;
use crate::shell::{Script, Template};
use crate::value::Value;

const MAX_BRANCH_WORDS: usize = 8;
const MAX_BRANCH_BYTES: usize = 60;

pub(super) const BEGIN: Builtin = Builtin {
    name: "begin",
    parameters: &["goal"],
    summary: "make a git branch; an agent plans",
    is_replaceable: true,
    action: Action::Agent {
        instruction: "Write a plan for this goal, as a list of things to do. Don't carry it out yet.",
        is_readonly: false,
        run: begin,
        plan: plan_begin,
    },
};

pub(super) const FIX: Builtin = Builtin {
    name: "fix",
    parameters: &["issue?"],
    summary: "an agent mends it",
    is_replaceable: true,
    action: Action::Agent {
        instruction: "Find the cause of this problem, mend it, and check that it is gone.",
        is_readonly: false,
        run: fix,
        plan: plan_task,
    },
};

pub(super) const REFACTOR: Builtin = Builtin {
    name: "refactor",
    parameters: &["targets", "direction?"],
    summary: "an agent changes it, between two test runs",
    is_replaceable: true,
    action: Action::Agent {
        instruction: "Refactor this without changing what it does. The tests pass now, and are run again after you.",
        is_readonly: false,
        run: refactor,
        plan: plan_refactor,
    },
};

pub(super) const THINK: Builtin = Builtin {
    name: "think",
    parameters: &["issue"],
    summary: "an agent analyses it, read-only",
    is_replaceable: true,
    action: Action::Agent {
        instruction: "Analyse this, and give your findings and what you recommend.",
        is_readonly: true,
        run: ask,
        plan: plan_task,
    },
};

pub(super) const REVIEW: Builtin = Builtin {
    name: "review",
    parameters: &["target?"],
    summary: "an agent reviews it, read-only",
    is_replaceable: true,
    action: Action::Agent {
        instruction: "Review this code for faults, security, clarity and speed, and give your findings.",
        is_readonly: true,
        run: ask,
        plan: plan_task,
    },
};

pub(super) const DOCS: Builtin = Builtin {
    name: "docs",
    parameters: &["targets?"],
    summary: "an agent documents it",
    is_replaceable: true,
    action: Action::Agent {
        instruction: "Read this until you understand it, and then add to or improve its documentation.",
        is_readonly: false,
        run: ask,
        plan: plan_task,
    },
};

pub(super) const SUMMARY: Builtin = Builtin {
    name: "session.summary",
    parameters: &[],
    summary: "an agent sums up the session",
    is_replaceable: true,
    action: Action::Agent {
        instruction: "Sum up this session: its goals, what was done and decided, and how things stand.",
        is_readonly: true,
        run: ask_with_history,
        plan: plan_task,
    },
};

pub(super) const INSIGHTS: Builtin = Builtin {
    name: "session.insights",
    parameters: &[],
    summary: "an agent draws lessons from it",
    is_replaceable: true,
    action: Action::Agent {
        instruction: "Give the lessons of this session that will help later work, a short line each.",
        is_readonly: true,
        run: ask_with_history,
        plan: plan_task,
    },
};

fn ask(run: &Run, request: Request, _: &[Value], frame: &Frame) -> Flow {
    run.ask(&request, frame)
}

fn plan_task(planner: &mut Planner, call: &str, _: &[Value]) {
    planner.add_task(call);
}

fn ask_with_history(run: &Run, mut request: Request, _: &[Value], frame: &Frame) -> Flow {
    let steps = run.effect(frame, "steps", || run.history())?;
    request.details.push(Detail::text("the steps that ACL ran", steps.join("\n")));
    run.ask(&request, frame)
}

fn begin(run: &Run, mut request: Request, values: &[Value], frame: &Frame) -> Flow {
    let branch = create_git_branch(run, &first_text(values), &frame.captured())?;
    request.details.push(Detail::text("the git branch that was made for it", branch));
    run.ask(&request, frame)
}

fn plan_begin(planner: &mut Planner, call: &str, _: &[Value]) {
    planner.under(call, |planner| {
        planner.add_line("$ git checkout -q -b <a name for the goal>");
        planner.add_task(call);
    });
}

/// Checks out a new branch that is named for a goal, and returns its name.
fn create_git_branch(run: &Run, goal: &str, frame: &Frame) -> Flow<String> {
    let list = Script::new("git for-each-ref --format='%(refname:lstrip=2)' refs/heads");
    let branches = exec::run_script(run, &list, frame)?.text();

    // git can't have a branch `a` beside a branch `a/b`, so the first parts are compared.
    let slug = slug_of(goal);
    let mut name = slug.clone();
    let mut number = 1;
    while branches.lines().any(|branch| branch.split('/').next() == Some(&name)) {
        number += 1;
        name = format!("{slug}-{number}");
    }

    let checkout = Template::with_word("git checkout -q -b", &name).map_err(Problem::from)?;
    exec::run_script(run, &checkout, frame)?;
    Ok(name)
}

fn slug_of(goal: &str) -> String {
    let words = goal.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.take(MAX_BRANCH_WORDS).collect::<Vec<_>>().join("-").to_lowercase();
    if slug.is_empty() {
        return "task".into();
    }
    slug.truncate(slug.floor_char_boundary(MAX_BRANCH_BYTES));
    slug
}

fn fix(run: &Run, mut request: Request, values: &[Value], frame: &Frame) -> Flow {
    if !values.is_empty() && values.iter().all(shows_no_problem) {
        return Ok(Value::Text("nothing to fix".into()));
    }

    // After another step, the prompt already tells how that step went.
    if frame.previous_step.is_none()
        && let Some(report) = failure_to_fix(run, values, frame)?
    {
        request.details.push(Detail::text("the session's last failure", report));
    }
    run.ask(&request, frame)
}

/// Whether a value is an empty list of failures, or the result of tests that passed.
fn shows_no_problem(value: &Value) -> bool {
    match value {
        Value::Json(_) | Value::List(_) => value.items().is_empty(),
        _ => value.field("ok") == Some(&Value::Bool(true)) && value.is_test_result(),
    }
}

/// What the agent must still be told of the last failure.
fn failure_to_fix(run: &Run, values: &[Value], frame: &Frame) -> Flow<Option<String>> {
    let are_words = values.iter().all(|value| matches!(value, Value::Text(_)));
    run.effect(frame, "report", || {
        let Some(failed) = run.last_failure(frame)? else { return Ok(None) };
        // Words only name a problem. A result already shows it, and lacks just the path of the log.
        if are_words { Ok(Some(failed.report)) } else { Ok(failed.log.as_deref().map(log_pointer)) }
    })
}

fn refactor(run: &Run, request: Request, _: &[Value], frame: &Frame) -> Flow {
    run_tests::run_matching(run, None, frame)?;
    let answer = run.ask(&request, frame)?;
    run_tests::run_matching(run, None, frame)?;
    Ok(answer)
}

fn plan_refactor(planner: &mut Planner, call: &str, _: &[Value]) {
    planner.under(call, |planner| {
        run_tests::plan_matching(planner, None);
        planner.add_task(call);
        run_tests::plan_matching(planner, None);
    });
}
