//! Names that hold values: parameters, the session's variables, declared objects and properties.

use super::control::{Evaluated, false_check, no_such_variable};
use super::{Flow, Frame, Halt, Run};
use crate::names::{Meaning, RESERVED_SCOPES};
use crate::properties::{self, PROPERTIES};
use crate::quote::quoted;
use crate::session::{Repeatable, variables};
use crate::syntax::{Kind, Node};
use crate::value::Value;

/// Of a dotted name, only so many parts can be the variable. The rest are its properties.
const MAX_NAME_PARTS: usize = 4;

/// A name that ends in one of these was meant as a variable's property, and not as a file's name.
const RESULT_PROPERTIES: [&str; 7] =
    ["content", "failures", "errors", "stdout", "output", "status", "passed"];

impl Run<'_> {
    /// The value of a dotted name, if its start is a variable or a built-in property.
    pub(crate) fn variable(&self, name: &str, frame: &Frame) -> Flow<Option<Value>> {
        let dots = name.match_indices('.').map(|(at, _)| at);
        let ends: Vec<_> = dots.chain([name.len()]).take(MAX_NAME_PARTS).collect();

        // A variable's own name may have dots, so the longest start is tried first.
        for &end in ends.iter().rev() {
            let Some(mut value) = self.exact_variable(&name[..end], frame)? else { continue };
            for property in name[end..].split('.').skip(1) {
                value = self.property_of(value, property, frame)?;
            }
            return Ok(Some(value));
        }
        Ok(None)
    }

    fn exact_variable(&self, name: &str, frame: &Frame) -> Flow<Option<Value>> {
        if let Some(value) = frame.local(name) {
            return Ok(Some(value.clone()));
        }
        if PROPERTIES.contains(&name) {
            return self.effect(frame, "property", || self.builtin_property(name)).map(Some);
        }
        if let Some(value) = self.session_variable(name)? {
            return Ok(Some(value));
        }

        // `obj project = "…"` only describes the project.
        if matches!(name, "project" | "session" | "ACL") {
            return Ok(None);
        }
        match self.names().objects.get(name) {
            Some(declared) => self.value(declared, &frame.enter(name)?).map(Some),
            None => Ok(None),
        }
    }

    fn builtin_property(&self, name: &str) -> Flow {
        match properties::of_project(self.effects, name) {
            Some(value) => Ok(value),
            None => Ok(properties::of_session(self.effects, self.load()?, name)),
        }
    }

    fn session_variable(&self, name: &str) -> Flow<Option<Value>> {
        if let Some(cached) = self.variables.lock().get(name) {
            return Ok(cached.clone());
        }

        // The effect's key is the variable's name, because any branch may be the first to read it.
        let value = self.effect_at(format!("${name}"), "variable", || {
            Ok(variables::get(self.effects, &self.session, name)?)
        })?;
        // Another branch may have set the variable meanwhile.
        self.variables.lock().entry(name.into()).or_insert_with(|| value.clone());
        Ok(value)
    }

    pub(super) fn property_of(&self, value: Value, name: &str, frame: &Frame) -> Flow {
        if let Some(property) = value.property(name).map_err(Halt::fault)? {
            return Ok(property);
        }

        let notice = format!(
            "the result is text with no property {}, so all of it is passed on",
            quoted(name)
        );
        self.notice(frame, &notice)?;
        Ok(value)
    }

    /// A name that is no variable is a word without its quotes, such as `main.rs`.
    pub(super) fn name_as_value(&self, name: &str, frame: &Frame) -> Flow {
        if let Some(value) = self.variable(name, frame)? {
            return Ok(value);
        }

        match name.rsplit_once('.') {
            Some((variable, property)) if RESULT_PROPERTIES.contains(&property) => {
                Err(no_such_variable(variable))
            }
            Some(("session", "summary" | "insights")) => self.call(name, &[], None, frame),
            _ => Ok(Value::Written(name.into())),
        }
    }

    /// As a step, a name is the first of these that fits: a local, a method, a variable, a word for an agent.
    pub(super) fn name_as_step(&self, name: &str, frame: &Frame) -> Flow {
        let names = self.names();
        if frame.local(name).is_none()
            && let Some(Meaning::Builtin(_) | Meaning::Method(_)) =
                names.lookup(name, &frame.stack, |_| false)
        {
            return self.call(name, &[], None, frame);
        }

        if let Some(value) = self.variable(name, frame)? {
            if self.is_failed_check(name, frame)? {
                return Err(false_check(name));
            }
            return self.show(Ok(value), frame);
        }

        if names.is_plain_word(name) {
            return self.attempt(Repeatable::Words(name.into()), frame);
        }
        self.call(name, &[], None, frame)
    }

    /// `result.passed && deploy()` must not deploy after a failed run.
    fn is_failed_check(&self, name: &str, frame: &Frame) -> Flow<bool> {
        let Some((variable, "passed" | "ok")) = name.rsplit_once('.') else { return Ok(false) };
        Ok(self.variable(variable, frame)?.is_some_and(|value| !value.is_true()))
    }

    /// `name := node`. The variable is set even if the node fails with a value.
    pub(super) fn declare(&self, name: &str, node: &Node, frame: &Frame) -> Flow {
        let Evaluated { value, failure } = self.value_even_if_failed(node, frame)?;
        self.set_variable(name, value.clone(), frame)?;

        let is_step = matches!(
            node.kind,
            Kind::Call(..)
                | Kind::MethodCall(..)
                | Kind::Handle(..)
                | Kind::And(_)
                | Kind::Or(_)
                | Kind::Pipe(..)
        );
        match failure {
            Some(reason) if is_step => Err(Halt::Failed(reason, value)),
            _ => Ok(value),
        }
    }

    pub(super) fn set_variable(&self, name: &str, value: Value, frame: &Frame) -> Flow<()> {
        let is_scope = RESERVED_SCOPES.contains(&name);
        // `obj project = "…"` only describes the project.
        if is_scope && matches!(value, Value::Written(_)) {
            return Ok(());
        }
        if is_scope || PROPERTIES.contains(&name) {
            return Err(Halt::Fault(format!("{} is built in, and can't be set", quoted(name))));
        }

        // A method may run a variable, so a program that may not use `exec` can't set a command either.
        let value =
            if self.allows_exec { value.bounded()? } else { value.into_data().bounded()? };
        self.effect(frame, variables::SET_EFFECT, || {
            Ok(variables::set(self.effects, &self.session, name, &value)?)
        })?;
        self.variables.lock().insert(name.into(), Some(value));
        Ok(())
    }
}
