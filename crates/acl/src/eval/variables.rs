//! Names that hold values: parameters, the session's variables, declared objects and properties.

use std::path::Path;

use super::{Flow, Frame, Halt, Run};
use crate::effects::Effects;
use crate::names::PROPERTIES;
use crate::problem::shown;
use crate::project::{manifest_text, name_of};
use crate::session::{Repeatable, Rules, Variables};
use crate::syntax::{Kind, Node};
use crate::value::Value;

pub(crate) fn property_of_project(effects: &dyn Effects, name: &str) -> Option<Value> {
    let config = || {
        let as_toml =
            |file| Some(Value::json(&manifest_text(effects, file)?.parse::<toml::Table>().ok()?));
        let package = manifest_text(effects, "package.json")
            .and_then(|text| tersely_pack::minify(&text).ok().map(String::from));
        package
            .map(Value::Json)
            .or_else(|| as_toml("Cargo.toml"))
            .or_else(|| as_toml("pyproject.toml"))
            .unwrap_or(Value::Json("{}".into()))
    };
    match name {
        "project.name" => Some(Value::Text(name_of(effects))),
        "project.root" => Some(Value::Text(Path::display(effects.root()).to_string())),
        "project.config" => Some(config()),
        _ => None,
    }
}

impl Run<'_> {
    /// The value of a dotted name, if its start is a variable or a property.
    pub(super) fn variable(&self, name: &str, frame: &Frame) -> Flow<Option<Value>> {
        let ends = name.match_indices('.').map(|(at, _)| at).chain([name.len()]).take(4);
        for end in ends.collect::<Vec<_>>().into_iter().rev() {
            if let Some(value) = self.exactly(&name[..end], frame)? {
                return name[end..]
                    .split('.')
                    .skip(1)
                    .try_fold(value, |value, part| self.part_of(value, part, frame))
                    .map(Some);
            }
        }
        Ok(None)
    }

    fn exactly(&self, name: &str, frame: &Frame) -> Flow<Option<Value>> {
        if let Some((_, value)) = frame.locals.iter().rfind(|local| local.0 == name) {
            return Ok(Some(value.clone()));
        }
        if PROPERTIES.contains(&name) {
            return self
                .effect(frame, "property", || {
                    property_of_project(self.effects, name)
                        .map_or_else(|| self.of_session(name), Ok)
                })
                .map(Some);
        }
        let known = self.variables.lock().get(name).cloned();
        // Its key is its name, as any branch may be the first to read it.
        let stored = || {
            self.effect_at(format!("${name}"), "variable", || {
                Ok(self.load::<Variables>()?.0.remove(name))
            })
        };
        let value = known.map_or_else(stored, Ok)?;
        self.variables.lock().entry(name.into()).or_insert_with(|| value.clone());
        match (
            value,
            self.names()
                .objects
                .get(name)
                .filter(|_| !matches!(name, "project" | "session" | "ACL")),
        ) {
            (None, Some(declared)) => self.value(declared, &self.enter(name, frame)?).map(Some),
            (value, _) => Ok(value),
        }
    }

    fn of_session(&self, name: &str) -> Flow {
        let rules: Rules = self.load()?;
        let seconds = self.effects.now().saturating_sub(rules.began);
        Ok(Value::Text(match (name, seconds) {
            ("session.id", _) => rules.id,
            (_, ..60) => format!("{seconds}s"),
            _ => format!("{}h {}m {}s", seconds / 3600, seconds / 60 % 60, seconds % 60)
                .trim_start_matches("0h ")
                .into(),
        }))
    }

    pub(super) fn part_of(&self, value: Value, name: &str, frame: &Frame) -> Flow {
        match value.property(name).map_err(Halt::Fault)? {
            Some(part) => Ok(part),
            None => self
                .notice(
                    frame,
                    &format!(
                        "the result is text with no property {}, so all of it is passed on",
                        shown(name)
                    ),
                )
                .map(|()| value),
        }
    }

    /// A name that is no variable is a word without its quotes, such as `main.rs`.
    pub(super) fn named_value(&self, name: &str, frame: &Frame) -> Flow {
        if let Some(value) = self.variable(name, frame)? {
            return Ok(value);
        }
        match name.rsplit_once('.') {
            Some((
                variable,
                "content" | "failures" | "errors" | "stdout" | "output" | "status" | "passed",
            )) => Err(Halt::Fault(format!("there is no variable {}", shown(variable)))),
            Some(("session", "summary" | "insights")) => self.call(name, &[], None, frame),
            _ => Ok(Value::Written(name.into())),
        }
    }

    pub(super) fn named_step(&self, node: &Node, name: &str, frame: &Frame) -> Flow {
        let (names, is_local) = (self.names(), frame.locals.iter().any(|local| local.0 == name));
        let is_method = !is_local
            && names
                .resolve(name, &frame.stack, |_| false)
                .is_ok_and(|meaning| !matches!(meaning, crate::names::Meaning::Delegated));
        match if is_method { None } else { self.variable(name, frame)? } {
            Some(_) if self.is_failed_check(name, frame)? => {
                Err(Halt::Failed(format!("{} is false", shown(name)), Value::Bool(false)))
            }
            Some(value) => self.show(Ok(value), frame),
            None if !is_method && names.is_plain_word(node) => {
                self.attempt(Repeatable::Words(name.into()), frame)
            }
            None => self.call(name, &[], None, frame),
        }
    }

    /// `result.passed && deploy()` must not deploy after a failed run.
    fn is_failed_check(&self, name: &str, frame: &Frame) -> Flow<bool> {
        let Some((of, "passed" | "ok")) = name.rsplit_once('.') else { return Ok(false) };
        Ok(self.variable(of, frame)?.is_some_and(|value| !value.is_true()))
    }

    /// The result of a step that failed is kept too.
    pub(super) fn declare(&self, name: &str, node: &Node, frame: &Frame) -> Flow {
        let (value, failure) = self.result(node, frame)?;
        self.set(name, value.clone(), frame)?;
        match (failure, &node.kind) {
            (
                Some(why),
                Kind::Call(..)
                | Kind::Handle(..)
                | Kind::All(_)
                | Kind::Any(_)
                | Kind::Method(..)
                | Kind::Pipe(..),
            ) => Err(Halt::Failed(why, value)),
            _ => Ok(value),
        }
    }

    pub(super) fn set(&self, name: &str, value: Value, frame: &Frame) -> Flow<()> {
        if PROPERTIES.contains(&name)
            || matches!(name, "project" | "session" | "ACL" | "Promise")
                && !matches!(value, Value::Written(_))
        {
            return Err(Halt::Fault(format!("{} is built in, and can't be set", shown(name))));
        }
        // `obj project = "…"` only describes it.
        if matches!(name, "project" | "session" | "ACL" | "Promise") {
            return Ok(());
        }
        // A method may run a variable, so one who may not use `exec` can't set a command either.
        let value =
            if self.allows_exec { value } else { value.inert() }.bounded().map_err(Halt::Fault)?;
        self.store(frame, |variables: &mut Variables| {
            _ = variables.0.insert(name.into(), value.clone());
        })?;
        self.variables.lock().insert(name.into(), Some(value));
        Ok(())
    }
}
