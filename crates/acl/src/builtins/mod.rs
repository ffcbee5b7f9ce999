//! ACL's built-in functions.
//!
//! To add one, write a [`Builtin`] constant and its functions in the file of its family, or in a new
//! file, and list the constant in [`BUILTINS`]. `fetch.rs` is a short example. Name lookup, the check of
//! the arguments, `ACL.list()`, `ACL.undef`, `retry()` and `--dry-run` all work from that entry.
//!
//! A function must do all that reads or changes the world within [`Run::effect`], or a resumed run
//! would do it again.

mod agent_tasks;
pub(crate) mod events;
pub(crate) mod exec;
mod fetch;
mod methods;
mod note;
mod promise;
mod retry;
pub(crate) mod run_tests;

use crate::eval::{Flow, Frame, Halt, Request, Run, label_arguments};
use crate::plan::{Call, Planner};
use crate::syntax::Node;
use crate::value::Value;

/// In the order that `ACL.list()` shows them.
pub(crate) const BUILTINS: &[Builtin] = &[
    exec::EXEC,
    run_tests::TEST,
    fetch::FETCH,
    retry::RETRY,
    note::NOTE,
    note::PROJECT_NOTE,
    events::ALERT,
    events::ON,
    agent_tasks::BEGIN,
    agent_tasks::FIX,
    agent_tasks::REFACTOR,
    agent_tasks::THINK,
    agent_tasks::REVIEW,
    agent_tasks::DOCS,
    agent_tasks::SUMMARY,
    agent_tasks::INSIGHTS,
    methods::INIT,
    methods::UPDATE,
    methods::LOAD,
    methods::LIST,
    methods::UNDEF,
    promise::ALL,
    promise::RACE,
];

pub(crate) struct Builtin {
    pub(crate) name: &'static str,
    /// An optional parameter ends in `?`, and one that takes any number of arguments in `…`.
    pub(crate) parameters: &'static [&'static str],
    /// What `ACL.list()` says of it.
    pub(crate) summary: &'static str,
    /// Whether a project may define a method of the same name, which then takes its place.
    pub(crate) is_replaceable: bool,
    pub(crate) action: Action,
}

/// What a function does in a run (`run`), and what it shows in a dry run (`plan`).
pub(crate) enum Action {
    /// The usual kind, which gets the values of its arguments. Its result is shown, and it can be retried.
    Values { run: fn(&Run, &[Value], &Frame) -> Flow, plan: PlanValues },
    /// A task for an agent, which takes any number of arguments. `run` may add to the request before it asks.
    Agent {
        instruction: &'static str,
        is_readonly: bool,
        run: fn(&Run, Request, &[Value], &Frame) -> Flow,
        plan: PlanValues,
    },
    /// Gets its arguments unevaluated, because they are steps or names.
    Syntax { run: fn(&Run, &[Node], &Frame) -> Flow, plan: fn(&mut Planner, &Call) },
    /// `exec`, whose arguments become a shell script. `retry()` repeats that script, not the call.
    Exec,
}

/// Gets the text of the call, such as `fix(login)`, and its values as far as they are known.
type PlanValues = fn(&mut Planner, &str, &[Value]);

/// The plan of a function that has no steps of its own to show.
fn plan_call(planner: &mut Planner, call: &str, _: &[Value]) {
    planner.add_line(call);
}

pub(crate) fn find(name: &str) -> Option<&'static Builtin> {
    let name = if name == "ACL.scan" { "ACL.update" } else { name };
    BUILTINS.iter().find(|builtin| builtin.name == name)
}

impl Builtin {
    pub(crate) fn is_agent_task(&self) -> bool {
        matches!(self.action, Action::Agent { .. })
    }

    pub(crate) fn is_readonly_task(&self) -> bool {
        matches!(self.action, Action::Agent { is_readonly: true, .. })
    }

    /// Calls the function with arguments that are already evaluated.
    pub(crate) fn call(&self, run: &Run, values: &[Value], frame: &Frame) -> Flow {
        match self.action {
            Action::Values { run: function, .. } => function(run, values, frame),
            Action::Agent { instruction, is_readonly, run: function, .. } => {
                if !is_readonly {
                    frame.check_writable(&format!("`{}`", self.name))?;
                }
                let details = label_arguments(self.parameters, values);
                let request = Request { kind: self.name, instruction, details, is_readonly };
                function(run, request, values, frame)
            }
            // Only a failed step in a damaged session file can name one of these.
            Action::Syntax { .. } | Action::Exec => {
                Err(Halt::Fault(format!("`{}` can't be run in this way", self.name)))
            }
        }
    }
}

/// The text of a function's one argument. A call has it, but a step from a damaged session file may not.
fn first_text(values: &[Value]) -> String {
    values.first().map_or_else(String::new, Value::text)
}
