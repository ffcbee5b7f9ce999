//! Calls a function or a method. Every call passes the gate for disabled methods, and its failure is kept for `retry`.

use std::sync::Arc;

use super::{Flow, Frame, Halt, Run};
use crate::names::{Meaning, covers};
use crate::problem::shown;
use crate::session::Repeatable;
use crate::syntax::{Method, Node};
use crate::value::Value;

const DEEPEST_CALL: usize = 32;

impl Run<'_> {
    fn meaning(&self, name: &str, frame: &Frame) -> Flow<Meaning> {
        let names = self.names();
        names.resolve(name, &frame.stack, |_| false).or_else(|unknown| {
            let scope = name
                .split_once('.')
                .map(|(scope, _)| self.variable(scope, frame))
                .transpose()?
                .flatten();
            Ok(names.resolve(name, &frame.stack, |_| scope.is_some()).map_err(|_| unknown)?)
        })
    }

    /// `piped` is what stands before `>`, which is the first argument.
    pub(super) fn call(
        &self,
        called: &str,
        arguments: &[Node],
        piped: Option<Value>,
        frame: &Frame,
    ) -> Flow {
        let meaning = self.meaning(called, frame)?;
        let name = meaning.name(called);
        meaning.check_count(called, arguments.len() + usize::from(piped.is_some()))?;
        if let "on" | "ACL.undef" | "Promise.all" | "Promise.race" | "retry" = name {
            self.gate(name, frame)?;
            return match name {
                _ if piped.is_some() => {
                    Err(Halt::Fault(format!("nothing can be passed to `{name}` with `>`")))
                }
                "on" => self.on(arguments, frame),
                "ACL.undef" => self.undef(arguments, frame),
                "retry" => self.retry(frame),
                _ => self.concurrently(name == "Promise.race", arguments, frame),
            };
        }
        if name == "exec" {
            return self.attempt(Repeatable::Command(self.script(arguments, piped, frame)?), frame);
        }
        // What is to be fixed has failed.
        let argument = |node| {
            if name == "fix" {
                self.result(node, frame).map(|result| result.0)
            } else {
                self.value(node, frame)
            }
        };
        let values = piped
            .map(Ok)
            .into_iter()
            .chain(arguments.iter().map(argument))
            .collect::<Flow<Vec<_>>>()?;
        self.attempt(
            Repeatable::Call(name.into(), values.into_iter().map(Value::inert).collect()),
            frame,
        )
    }

    pub(super) fn attempt(&self, step: Repeatable, frame: &Frame) -> Flow {
        let outcome = self.perform(&step, frame);
        // The failure of a condition or of a handler is nothing to retry.
        if let Err(Halt::Failed(why, value)) = &outcome
            && !frame.is_condition
            && frame.event.is_none()
        {
            self.keep_failure(step, why, value, frame)?;
        }
        outcome
    }

    pub(super) fn perform(&self, step: &Repeatable, frame: &Frame) -> Flow {
        match step {
            Repeatable::Command(script) => self.exec(script, frame),
            Repeatable::Words(words) => self.show(self.follow(words, frame), frame),
            Repeatable::Call(name, values) => {
                let meaning = self.meaning(name, frame)?;
                self.gate(name, frame)?;
                match meaning {
                    Meaning::Method(method)
                        if method.name == "project.test"
                            && values.is_empty()
                            && method.command().is_some() =>
                    {
                        self.show(self.test(None, frame), frame)
                    }
                    Meaning::Method(method) => self.method(&method, values, frame),
                    Meaning::Builtin(builtin) => {
                        self.show(self.builtin(builtin.0, values, frame), frame)
                    }
                    Meaning::Delegated => self.show(self.delegate(name, values, frame), frame),
                }
            }
        }
    }

    /// Refuses if this, or any method that it is within, is disabled. It asks the session each time, as another process may have said so.
    pub(super) fn gate(&self, name: &str, frame: &Frame) -> Flow<()> {
        self.effect(frame, "gate", || {
            let disabled = self.disabled()?;
            let mut names = frame.stack.iter().map(String::as_str).chain([name]);
            let barred = names.find(|name| disabled.iter().any(|pattern| covers(pattern, name)));
            barred.map_or(Ok(()), |name| {
                Err(Halt::failed(format!("`{name}` is disabled by ACL.undef")))
            })
        })
    }

    pub(super) fn check_writable(&self, frame: &Frame, what: &str) -> Flow<()> {
        if frame.is_readonly {
            Err(Halt::failed(format!("{what} is not allowed within a read-only function")))
        } else {
            Ok(())
        }
    }

    /// A frame within a definition, which sees none of its caller's locals.
    pub(super) fn enter(&self, name: &str, frame: &Frame) -> Flow<Frame> {
        if frame.stack.len() >= DEEPEST_CALL {
            return Err(Halt::Fault(format!(
                "`{name}` passes the limit of {DEEPEST_CALL} calls within each other; does it call itself?"
            )));
        }
        Ok(Frame {
            stack: Arc::new([&frame.stack[..], &[name.into()]].concat()),
            locals: Arc::default(),
            ..frame.clone()
        })
    }

    pub(super) fn method(&self, method: &Method, values: &[Value], frame: &Frame) -> Flow {
        let mut inner = self.enter(&method.name, frame)?;
        inner.is_readonly |=
            method.is_readonly || matches!(method.name.as_str(), "think" | "review");
        inner.locals = Arc::new(method.bind(values));
        let told = [
            method.description.as_ref().map(|text| format!(": {text}")),
            method.returns.as_ref().map(|text| format!("\nIt returns: {text}")),
        ];
        inner.purpose = Some(
            format!(
                "This is a step of {}{}",
                method.signature(),
                told.into_iter().flatten().collect::<String>()
            )
            .into(),
        );
        self.step(&method.action, &inner)
    }

    pub(super) fn method_of_result(
        &self,
        of: &Node,
        name: &str,
        arguments: &[Node],
        frame: &Frame,
    ) -> Flow {
        let subject = self.value(of, frame)?;
        let values =
            arguments.iter().map(|node| self.value(node, frame)).collect::<Flow<Vec<_>>>()?;
        let request = format!("Do `{name}` with the result of {}.", shown(of.text()));
        self.show(self.ask_about(name, &request, Some(("result", subject)), &values, frame), frame)
    }
}
