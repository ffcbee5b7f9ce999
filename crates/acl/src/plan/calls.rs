//! Plans a call. What a built-in function shows is beside its code, in [`crate::builtins`].

use super::Planner;
use crate::builtins::{Action, exec};
use crate::names::{Meaning, RESERVED_SCOPES};
use crate::problem::Problem;
use crate::quote::brief;
use crate::session::Repeatable;
use crate::session::disabled::is_disabled;
use crate::spelling::nearest;
use crate::syntax::{Method, Node, parse_stored};
use crate::value::Value;

/// A call whose arguments are not yet walked.
pub(crate) struct Call<'n> {
    pub(crate) node: &'n Node,
    pub(crate) arguments: &'n [Node],
    /// What stands before `>`, which is the first argument.
    pub(crate) piped: Option<Value>,
}

/// A call as a plan shows it, with its values in place of its arguments.
pub(crate) fn call_text(name: &str, values: &[Value]) -> String {
    let arguments: Vec<_> = values.iter().map(|value| brief(&value.text(), 60)).collect();
    format!("{name}({})", arguments.join(", "))
}

impl Planner<'_> {
    pub(super) fn call(&mut self, called: &str, call: &Call) {
        let meaning = match self.resolve(called, call) {
            Ok(meaning) => meaning,
            Err(_) if self.has_reloaded => {
                let text = brief(call.node.text(), 80);
                return self.add_line(format!("{text}, if it is defined by then"));
            }
            Err(problem) => return self.refuse(call.node, problem),
        };
        let name = meaning.full_name(called);
        if !self.check_enabled(name) {
            return;
        }

        if let Meaning::Builtin(builtin) = meaning {
            match builtin.action {
                Action::Syntax { plan, .. } => return plan(self, call),
                Action::Exec => return exec::plan(self, call),
                Action::Values { .. } | Action::Agent { .. } => {}
            }
        }
        let values = self.argument_values(call);
        self.call_with_values(&meaning, name, &values);
    }

    fn resolve(&self, called: &str, call: &Call) -> Result<Meaning, Problem> {
        let names = &self.known.names;
        let meaning = names.lookup(called, &self.stack, |scope| {
            self.variable(scope).is_some() || self.effects.members().iter().any(|m| m == scope)
        });
        let meaning = meaning.ok_or_else(|| self.unknown_method(called))?;

        let count = call.arguments.len() + usize::from(call.piped.is_some());
        meaning.check_argument_count(called, count)?;
        Ok(meaning)
    }

    fn unknown_method(&self, called: &str) -> Problem {
        let problem = self.known.names.unknown_method(called);
        let Some((scope, action)) = called.split_once('.') else { return problem };
        if RESERVED_SCOPES.contains(&scope) {
            return problem;
        }

        let members = self.effects.members();
        match nearest(scope, members.iter().map(String::as_str)) {
            Some(member) => {
                let hint = format!("did you mean `{member}.{action}`?");
                Problem::new("unknown-method", problem.message(), hint)
            }
            None => problem,
        }
    }

    /// Returns whether a name may be called. If it is disabled, the plan gets a line that says so.
    pub(crate) fn check_enabled(&mut self, name: &str) -> bool {
        if is_disabled(&self.known.disabled, name) {
            self.add_line(format!("{name} fails: it is disabled"));
            return false;
        }
        true
    }

    /// Walks the steps within a call's arguments, and returns what is known of their values.
    pub(crate) fn argument_values(&mut self, call: &Call) -> Vec<Value> {
        for argument in call.arguments {
            self.value(argument);
        }

        let written = call.arguments.iter().map(|argument| self.known_value(argument));
        call.piped.clone().into_iter().chain(written).map(Value::into_data).collect()
    }

    fn call_with_values(&mut self, meaning: &Meaning, name: &str, values: &[Value]) {
        let text = call_text(name, values);
        match meaning {
            Meaning::Method(method) => self.under(text, |planner| planner.method(method, values)),
            Meaning::Builtin(builtin) => match builtin.action {
                Action::Values { plan, .. } | Action::Agent { plan, .. } => {
                    plan(self, &text, values);
                }
                Action::Syntax { .. } | Action::Exec => self.add_line(text),
            },
            Meaning::Delegated => self.add_task(&text),
        }
    }

    pub(crate) fn is_within(&self, method: &Method) -> bool {
        self.stack.contains(&method.name)
    }

    pub(crate) fn method(&mut self, method: &Method, values: &[Value]) {
        if self.is_within(method) {
            return self.add_line("… again");
        }

        self.stack.push(method.name.clone());
        self.with_locals(method.bind(values), |planner| planner.step(&method.action));
        self.stack.pop();
    }

    /// Plans a step that has failed in an earlier run.
    pub(crate) fn perform(&mut self, step: &Repeatable) {
        match step {
            Repeatable::Command(script) => self.add_command(script),
            Repeatable::Words(words) => self.add_task(&brief(words, 100)),
            Repeatable::Call(name, values) => {
                if self.check_enabled(name)
                    && let Some(meaning) = self.known.names.lookup(name, &[], |_| true)
                {
                    self.call_with_values(&meaning, name, values);
                }
            }
        }
    }

    /// Plans the handlers that the session has for an event.
    pub(crate) fn handlers(&mut self, event: &str) {
        // They are taken out, so that an `alert()` within a handler doesn't plan them again.
        let handlers: Vec<_> =
            self.known.handlers.extract_if(.., |(name, _)| name == event).collect();

        for (_, source) in handlers {
            self.stack.push(format!("on {event}"));
            self.under(format!("on {event}:"), |planner| {
                for action in parse_stored(&source) {
                    planner.following_step(&action);
                }
            });
            self.stack.pop();
        }
    }
}
