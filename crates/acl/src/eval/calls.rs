//! Calls a function or a method. Every call is checked against the disabled methods, and its failure is kept for `retry`.

use super::{Flow, Frame, Halt, Run};
use crate::builtins::run_tests::{self, TEST_METHOD};
use crate::builtins::{Action, exec};
use crate::names::Meaning;
use crate::session::Repeatable;
use crate::session::disabled::is_disabled;
use crate::syntax::{Method, Node};
use crate::value::Value;

impl Run<'_> {
    /// `piped` is what stands before `>`, which is the first argument.
    pub(super) fn call(
        &self,
        called: &str,
        arguments: &[Node],
        piped: Option<Value>,
        frame: &Frame,
    ) -> Flow {
        let meaning = self.resolve(called, frame)?;
        let name = meaning.full_name(called);
        meaning.check_argument_count(called, arguments.len() + usize::from(piped.is_some()))?;

        if let Meaning::Builtin(builtin) = meaning {
            match builtin.action {
                Action::Syntax { run: function, .. } => {
                    self.check_enabled(name, frame)?;
                    if piped.is_some() {
                        return Err(Halt::Fault(format!(
                            "nothing can be passed to `{name}` with `>`"
                        )));
                    }
                    return function(self, arguments, frame);
                }
                Action::Exec => return exec::call(self, arguments, piped, frame),
                Action::Values { .. } | Action::Agent { .. } => {}
            }
        }

        let mut values = Vec::from_iter(piped.map(Value::into_data));
        for argument in arguments {
            // What is to be fixed has failed, and that must not keep `fix` from being called.
            let value = if name == "fix" {
                self.value_even_if_failed(argument, frame)?.value
            } else {
                self.value(argument, frame)?
            };
            values.push(value.into_data());
        }
        self.attempt(Repeatable::Call(name.into(), values), frame)
    }

    fn resolve(&self, name: &str, frame: &Frame) -> Flow<Meaning> {
        let names = self.names();
        if let Some(meaning) = names.lookup(name, &frame.stack, |_| false) {
            return Ok(meaning);
        }

        // Reading a variable is an effect, so it comes only after every other meaning is ruled out.
        if let Some((scope, _)) = name.split_once('.')
            && (self.variable(scope, frame)?.is_some() || self.is_member(scope)?)
            && let Some(meaning) = names.lookup(name, &frame.stack, |_| true)
        {
            return Ok(meaning);
        }
        Err(names.unknown_method(name).into())
    }

    /// Performs a step, and keeps it for `retry()` if it fails.
    pub(crate) fn attempt(&self, step: Repeatable, frame: &Frame) -> Flow {
        let outcome = self.perform(&step, frame);
        // The failure of a condition or of a handler is nothing to retry.
        if let Err(Halt::Failed(reason, value)) = &outcome
            && !frame.is_condition
            && frame.event.is_none()
        {
            self.keep_failure(step, reason, value, frame)?;
        }
        outcome
    }

    pub(crate) fn perform(&self, step: &Repeatable, frame: &Frame) -> Flow {
        match step {
            Repeatable::Command(script) => exec::run_script(self, script, frame),
            Repeatable::Words(words) => self.show(self.delegate_words(words, frame), frame),
            Repeatable::Call(name, values) => self.perform_call(name, values, frame),
        }
    }

    fn perform_call(&self, name: &str, values: &[Value], frame: &Frame) -> Flow {
        let meaning = self.resolve(name, frame)?;
        self.check_enabled(name, frame)?;

        let outcome = match meaning {
            // A plain test command gives what `test()` gives, with `.passed` and `.failures`.
            Meaning::Method(method)
                if method.name == TEST_METHOD
                    && values.is_empty()
                    && !run_tests::is_custom(&method) =>
            {
                run_tests::run_matching(self, None, frame)
            }
            // A method's steps show their own results.
            Meaning::Method(method) => return self.call_method(&method, values, frame),
            Meaning::Builtin(builtin) => builtin.call(self, values, frame),
            Meaning::Delegated => self.delegate_method(name, values, frame),
        };
        self.show(outcome, frame)
    }

    /// Fails if this name, or any method that the step is within, is disabled.
    pub(crate) fn check_enabled(&self, name: &str, frame: &Frame) -> Flow<()> {
        self.effect(frame, "gate", || {
            // The session is read each time, because another process may have called `ACL.undef`.
            let disabled = self.disabled()?;
            for running in frame.stack.iter().map(String::as_str).chain([name]) {
                if is_disabled(&disabled, running) {
                    return Err(Halt::failed(format!("`{running}` is disabled by ACL.undef")));
                }
            }
            Ok(())
        })
    }

    pub(crate) fn call_method(&self, method: &Method, values: &[Value], frame: &Frame) -> Flow {
        let mut inner = frame.enter(&method.name)?;
        // A project's own `think` or `review` is read-only, like the function that it replaces.
        inner.is_readonly |=
            method.is_readonly || matches!(method.name.as_str(), "think" | "review");
        for (name, value) in method.bind(values) {
            inner = inner.with_local(&name, value);
        }
        inner.purpose = Some(purpose_of(method).into());

        self.step(&method.action, &inner)
    }
}

fn purpose_of(method: &Method) -> String {
    let mut purpose = format!("This is a step of {}", method.signature());
    if let Some(description) = &method.description {
        purpose += &format!(": {description}");
    }
    if let Some(returns) = &method.returns {
        purpose += &format!("\nIt returns: {returns}");
    }
    purpose
}
