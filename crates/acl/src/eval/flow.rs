//! Control flow. A node is evaluated as a step, as a value or as a condition.

use std::cmp::Ordering::{Equal, Greater, Less};
use std::sync::atomic::Ordering;

use super::{Flow, Frame, Halt, Run};
use crate::effects::Event;
use crate::problem::shown;
use crate::session::Repeatable;
use crate::syntax::{Handler, Kind, Node};
use crate::value::{Value, as_data, for_agent, where_is};

const MOST_STEPS: usize = 200_000;
const MOST_ITEMS: usize = 10_000;
const DEEPEST: usize = 1000;

/// How much of the last step's result an agent is told.
const MOST_BEFORE: usize = 3000;

impl Frame {
    /// For a step that follows from another, whose `result` or `error` it can name.
    pub(super) fn after(&self, outcome: &Flow) -> Self {
        let (name, heading, value) = match outcome {
            Ok(value) => ("result", "The step before gave".into(), value),
            Err(Halt::Failed(why, value)) => {
                ("error", format!("The step before failed: {why}"), value)
            }
            Err(Halt::Fault(why)) => {
                ("error", format!("The step before could not be run: {why}"), &Value::Nothing)
            }
            Err(_) => return self.clone(),
        };
        let text = if outcome.is_err() { for_agent(&excerpt(value)) } else { excerpt(value) };
        let before = if text.is_empty() {
            outcome.is_err().then_some(heading)
        } else {
            Some(format!("{heading}\n{}", as_data(&text)))
        };
        let value = if let (Value::Nothing, Some(told)) = (value, &before) {
            Value::Text(told.clone())
        } else {
            value.clone()
        };
        Self {
            before: before.map(Into::into).or(self.before.clone()),
            is_recovering: self.is_recovering || outcome.is_err(),
            ..self.with(name, value)
        }
    }
}

/// The end of a result, where a command tells how it went, and the file that has all.
pub(super) fn excerpt(value: &Value) -> String {
    let text = if let Some(Value::Text(output)) = value.field("output") {
        output.clone()
    } else {
        value.packed()
    };
    match (text.ceil_char_boundary(text.len().saturating_sub(MOST_BEFORE)), value.log()) {
        (0, _) => text.trim().into(),
        (start, Some(log)) => format!("…{}\n{}", text[start..].trim_end(), where_is(log)),
        (start, _) => format!("…{}", text[start..].trim_end()),
    }
}

impl Run<'_> {
    fn deeper(&self, frame: &Frame) -> Flow<Frame> {
        if frame.depth >= DEEPEST || self.steps.fetch_add(1, Ordering::Relaxed) >= MOST_STEPS {
            return Err(Halt::Fault(format!(
                "the run passes the limit of {MOST_STEPS} steps, or of {DEEPEST} within each other"
            )));
        }
        Ok(Frame { depth: frame.depth + 1, ..frame.clone() })
    }

    pub(super) fn step(&self, node: &Node, frame: &Frame) -> Flow {
        let frame = &self.deeper(frame)?;
        match &node.kind {
            Kind::Text(words) => self.attempt(Repeatable::Words(words.clone()), frame),
            Kind::Name(name) => self.named_step(node, name, frame),
            Kind::Call(name, arguments) => self.call(name, arguments, None, frame),
            Kind::Method(of, name, arguments) => self.method_of_result(of, name, arguments, frame),
            Kind::Handle(first, handler, action) => self.handle(first, *handler, action, frame),
            Kind::All(steps) | Kind::List(steps) => self.sequence(steps, frame),
            Kind::Any(steps) => self.first_success(steps, frame),
            Kind::Pipe(from, to) => self.pipe(from, to, frame),
            Kind::Declare(name, value) => self.declare(name, value, frame),
            Kind::If(condition, yes, no) => match (self.is_true(condition, frame)?, no) {
                (true, _) => self.step(yes, frame),
                (false, no) => no.as_ref().map_or(Ok(Value::Nothing), |no| self.step(no, frame)),
            },
            Kind::For(name, items, body) => self.repeat(name, items, body, frame),
            Kind::Define(_) => self.define(node, frame),
            Kind::Property(..) => {
                let (value, failure) = self.property(node, frame)?;
                let value = self.show(Ok(value), frame)?;
                failure.map_or(Ok(value.clone()), |why| Err(Halt::Failed(why, value)))
            }
            Kind::Compare(..) | Kind::Not(_) | Kind::Bool(_) => match self.is_true(node, frame)? {
                true => Ok(Value::Bool(true)),
                false => Err(Halt::Failed(
                    format!("{} is false", shown(node.text())),
                    Value::Bool(false),
                )),
            },
            Kind::Join(_) => {
                self.attempt(Repeatable::Words(self.value(node, frame)?.text()), frame)
            }
            Kind::Number(_) => self.show(self.value(node, frame), frame),
        }
    }

    /// Here a text is only a text, and a bare word never calls anything.
    pub(super) fn value(&self, node: &Node, frame: &Frame) -> Flow {
        let inner = &self.deeper(frame)?.captured();
        let values = |nodes: &[Node]| {
            nodes.iter().map(|node| self.value(node, inner)).collect::<Flow<Vec<_>>>()
        };
        match &node.kind {
            Kind::Text(text) => Ok(Value::Written(text.clone())),
            Kind::Number(number) => Ok(Value::number(number)),
            Kind::Name(name) => self.named_value(name, inner),
            Kind::Property(..) => Ok(self.property(node, inner)?.0),
            Kind::Compare(..) | Kind::Not(_) | Kind::Bool(_) => {
                self.is_true(node, inner).map(Value::Bool)
            }
            Kind::List(items) => Value::List(values(items)?).bounded().map_err(Halt::Fault),
            Kind::Join(parts) => Value::Text(values(parts)?.iter().map(Value::text).collect())
                .bounded()
                .map_err(Halt::Fault),
            _ => self.step(node, inner),
        }
    }

    /// A step is true if it succeeds, and a value if it isn't false, 0 or empty. Words are put to an agent.
    fn is_true(&self, node: &Node, frame: &Frame) -> Flow<bool> {
        let frame = &Frame { is_condition: true, ..self.deeper(frame)?.captured() };
        match &node.kind {
            Kind::Bool(flag) => Ok(*flag),
            Kind::Number(number) => Ok(Value::number(number).is_true()),
            Kind::Not(inner) => Ok(!self.is_true(inner, frame)?),
            Kind::All(parts) => {
                parts.iter().try_fold(true, |all, part| Ok(all && self.is_true(part, frame)?))
            }
            Kind::Any(parts) => {
                parts.iter().try_fold(false, |any, part| Ok(any || self.is_true(part, frame)?))
            }
            Kind::Compare(one, mark, other) => {
                let order = self.result(one, frame)?.0.compare(&self.result(other, frame)?.0);
                let wanted: &[_] = match *mark {
                    "<" => &[Less],
                    ">" => &[Greater],
                    "<=" => &[Less, Equal],
                    ">=" => &[Greater, Equal],
                    _ => &[Equal],
                };
                Ok(order.is_some_and(|order| wanted.contains(&order)) != (*mark == "!="))
            }
            // Some tests pass in a run that fails.
            Kind::Property(of, name) if name == "passed" => self.is_true(of, frame),
            Kind::Property(..) => Ok(self.property(node, frame)?.0.is_true()),
            Kind::Name(name) => {
                match self.variable(name.strip_suffix(".passed").unwrap_or(name), frame)? {
                    Some(value) => Ok(value.is_true()),
                    None => succeeds(self.call(name, &[], None, frame)),
                }
            }
            Kind::Text(words) => succeeds(self.decide(words, frame)),
            _ => succeeds(self.step(node, frame)),
        }
    }

    /// A node's value even if it failed, and then why. A failure that gave nothing goes on.
    pub(super) fn result(&self, node: &Node, frame: &Frame) -> Flow<(Value, Option<String>)> {
        match self.value(node, frame) {
            Err(Halt::Failed(why, value)) if value != Value::Nothing => Ok((value, Some(why))),
            outcome => outcome.map(|value| (value, None)),
        }
    }

    fn property(&self, node: &Node, frame: &Frame) -> Flow<(Value, Option<String>)> {
        let Kind::Property(of, name) = &node.kind else { return self.result(node, frame) };
        let (value, failure) = self.property(of, frame)?;
        // The content of a page that wasn't found is no content.
        if let Some(why) = failure.clone().filter(|_| matches!(name.as_str(), "content" | "stdout"))
        {
            return Err(Halt::Failed(why, value));
        }
        Ok((self.part_of(value, name, frame)?, failure))
    }

    pub(super) fn show(&self, outcome: Flow, frame: &Frame) -> Flow {
        if let (Ok(value) | Err(Halt::Failed(_, value)), false) = (&outcome, frame.is_captured) {
            self.effect_at(frame.next_key(), "show", || {
                let text = value.packed();
                Some(text.trim_end()).filter(|text| !text.is_empty()).inspect(|text| {
                    self.effects.tell(Event::Stdout(format!("{text}\n").as_bytes()))
                });
                Ok(())
            })?;
        }
        outcome
    }

    fn sequence(&self, steps: &[Node], frame: &Frame) -> Flow {
        let mut value = Value::Nothing;
        for (place, step) in steps.iter().enumerate() {
            value =
                self.step(step, &if place == 0 { frame.clone() } else { frame.after(&Ok(value)) })?;
        }
        Ok(value)
    }

    fn first_success(&self, steps: &[Node], frame: &Frame) -> Flow {
        let mut outcome = self.step(&steps[0], frame);
        for step in &steps[1..] {
            let Err(Halt::Failed(why, _)) = &outcome else { break };
            self.notice(frame, why)?;
            outcome = self.step(step, &frame.after(&outcome));
        }
        outcome
    }

    fn handle(&self, first: &Node, handler: Handler, action: &Node, frame: &Frame) -> Flow {
        let outcome = self.step(first, frame);
        match (handler, &outcome) {
            (_, Err(Halt::Waiting(_))) => outcome,
            (Handler::Then, Ok(_)) => self.step(action, &frame.after(&outcome)),
            (Handler::Catch, Err(Halt::Failed(why, _))) => {
                self.notice(frame, why).and_then(|()| self.step(action, &frame.after(&outcome)))
            }
            (Handler::Finally, _) => {
                // What stopped the step, or a race that is lost meanwhile, doesn't stop its cleaning up.
                let cleanup =
                    self.step(action, &Frame { stop: frame.stop.anew(), ..frame.after(&outcome) });
                match (cleanup, &outcome) {
                    (Err(Halt::Failed(why, _)), Err(_)) => self
                        .notice(&Frame { stop: frame.stop.anew(), ..frame.clone() }, &why)
                        .and(outcome),
                    (cleanup, _) => cleanup.and(outcome),
                }
            }
            _ => outcome,
        }
    }

    fn pipe(&self, from: &Node, to: &Node, frame: &Frame) -> Flow {
        let is_call = matches!(&from.kind, Kind::Name(name) if self.names().resolve(name, &frame.stack, |_| false).is_ok());
        let value =
            if is_call { self.step(from, &frame.captured())? } else { self.value(from, frame)? };
        match &to.kind {
            // Without brackets, only a function that takes it is called. `> deploy` must not deploy.
            Kind::Name(name)
                if self
                    .names()
                    .resolve(name, &frame.stack, |_| false)
                    .and_then(|meaning| meaning.check_count(name, 1))
                    .is_err() =>
            {
                if let Some((object, _)) = name.split_once('.')
                    && object != "project"
                    && self.variable(object, frame)?.is_none()
                {
                    let notice = format!(
                        "`>` sets the variable {}, and writes no file; within exec(\"…\") it is the shell's",
                        shown(name)
                    );
                    self.notice(frame, &notice)?;
                }
                self.set(name, value.clone(), frame).map(|()| value)
            }
            _ => to.as_call().map_or(Ok(Value::Nothing), |(name, arguments)| {
                self.call(name, arguments, Some(value), frame)
            }),
        }
    }

    fn repeat(&self, name: &str, items: &Node, body: &Node, frame: &Frame) -> Flow {
        let values = match &items.kind {
            Kind::Name(list) => self
                .variable(list, frame)?
                .ok_or_else(|| Halt::Fault(format!("there is no variable {}", shown(list))))?,
            _ => self.value(items, frame)?,
        };
        let values = values.items();
        if values.len() > MOST_ITEMS {
            return Err(Halt::Fault(format!(
                "{} has {} items, and a loop's limit is {MOST_ITEMS}",
                shown(items.text()),
                values.len()
            )));
        }
        let results = values
            .into_iter()
            .map(|item| self.step(body, &frame.with(name, item)))
            .collect::<Flow<Vec<_>>>()?;
        Value::List(results).bounded().or(Ok(Value::Nothing))
    }
}

fn succeeds(outcome: Flow) -> Flow<bool> {
    match outcome {
        Err(Halt::Failed(..)) => Ok(false),
        outcome => outcome.map(|_| true),
    }
}
