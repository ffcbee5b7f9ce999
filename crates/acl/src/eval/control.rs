//! Control flow. A node is evaluated as a step, as a value or as a condition.

use std::sync::atomic::Ordering;

use super::{Flow, Frame, Halt, Run};
use crate::effects::Event;
use crate::quote::quoted;
use crate::session::Repeatable;
use crate::syntax::{Comparison, Handler, Kind, Node};
use crate::value::Value;

const MAX_STEPS: usize = 200_000;
const MAX_DEPTH: usize = 1000;
const MAX_LOOP_ITEMS: usize = 10_000;

/// What a node gave, whether or not it failed.
pub(super) struct Evaluated {
    pub(super) value: Value,
    /// Why it failed, if it did.
    pub(super) failure: Option<String>,
}

impl Run<'_> {
    /// Counts a node against the limits, and returns the frame for its children.
    fn descend(&self, frame: &Frame) -> Flow<Frame> {
        if frame.depth >= MAX_DEPTH || self.steps.fetch_add(1, Ordering::Relaxed) >= MAX_STEPS {
            return Err(Halt::Fault(format!(
                "the run exceeds the limit of {MAX_STEPS} steps, or of {MAX_DEPTH} nested steps"
            )));
        }
        Ok(Frame { depth: frame.depth + 1, ..frame.clone() })
    }

    /// Evaluates a node as a step, in which a text is a task for an agent and a name may be a call.
    pub(crate) fn step(&self, node: &Node, outer: &Frame) -> Flow {
        let frame = &self.descend(outer)?;
        match &node.kind {
            Kind::Text(words) => self.attempt(Repeatable::Words(words.clone()), frame),
            Kind::Join(_) => {
                let words = self.value(node, frame)?.text();
                self.attempt(Repeatable::Words(words), frame)
            }
            Kind::Number(_) => self.show(self.value(node, frame), frame),
            Kind::Name(name) => self.name_as_step(name, frame),
            Kind::Call(name, arguments) => self.call(name, arguments, None, frame),
            Kind::MethodCall(object, name, arguments) => {
                self.delegate_method_of_result(object, name, arguments, frame)
            }
            Kind::Property(..) => self.property_as_step(node, frame),
            Kind::Handle(first, handler, action) => self.handle(first, *handler, action, frame),
            Kind::And(steps) | Kind::List(steps) => self.sequence(steps, frame),
            Kind::Or(steps) => self.first_success(steps, frame),
            Kind::Pipe(from, to) => self.pipe(from, to, frame),
            Kind::Declare(name, value) => self.declare(name, value, frame),
            Kind::If(condition, then, otherwise) => {
                if self.is_true(condition, frame)? {
                    self.step(then, frame)
                } else if let Some(otherwise) = otherwise {
                    self.step(otherwise, frame)
                } else {
                    Ok(Value::Nothing)
                }
            }
            Kind::For(name, items, body) => self.for_loop(name, items, body, frame),
            Kind::Define(_) => self.define(node, frame),
            Kind::Compare(..) | Kind::Not(_) | Kind::Bool(_) => {
                if self.is_true(node, frame)? {
                    Ok(Value::Bool(true))
                } else {
                    Err(false_check(node.text()))
                }
            }
        }
    }

    /// Evaluates a node as a value, in which a text is only a text and a bare word calls nothing.
    pub(crate) fn value(&self, node: &Node, outer: &Frame) -> Flow {
        let frame = &self.descend(outer)?.captured();
        match &node.kind {
            Kind::Text(text) => Ok(Value::Written(text.clone())),
            Kind::Number(number) => Ok(Value::number(number)),
            Kind::Name(name) => self.name_as_value(name, frame),
            Kind::Property(..) => Ok(self.property(node, frame)?.value),
            Kind::Compare(..) | Kind::Not(_) | Kind::Bool(_) => {
                Ok(Value::Bool(self.is_true(node, frame)?))
            }
            Kind::List(items) => Ok(Value::List(self.values(items, frame)?).bounded()?),
            Kind::Join(parts) => {
                let text = self.values(parts, frame)?.iter().map(Value::text).collect();
                Ok(Value::Text(text).bounded()?)
            }
            _ => self.step(node, frame),
        }
    }

    pub(super) fn values(&self, nodes: &[Node], frame: &Frame) -> Flow<Vec<Value>> {
        nodes.iter().map(|node| self.value(node, frame)).collect()
    }

    /// Like `value`, except that a failure halts only if it gave no value.
    pub(super) fn value_even_if_failed(&self, node: &Node, frame: &Frame) -> Flow<Evaluated> {
        match self.value(node, frame) {
            Ok(value) => Ok(Evaluated { value, failure: None }),
            Err(Halt::Failed(reason, value)) if value != Value::Nothing => {
                Ok(Evaluated { value, failure: Some(reason) })
            }
            Err(halt) => Err(halt),
        }
    }

    /// A step is true if it succeeds, and a value if it isn't false, 0 or empty. Words are put to an agent.
    fn is_true(&self, node: &Node, outer: &Frame) -> Flow<bool> {
        let frame = &Frame { is_condition: true, is_captured: true, ..self.descend(outer)? };
        match &node.kind {
            Kind::Bool(flag) => Ok(*flag),
            Kind::Number(number) => Ok(Value::number(number).is_true()),
            Kind::Not(inner) => Ok(!self.is_true(inner, frame)?),
            Kind::And(parts) => {
                for part in parts {
                    if !self.is_true(part, frame)? {
                        return Ok(false);
                    }
                }
                Ok(true)
            }
            Kind::Or(parts) => {
                for part in parts {
                    if self.is_true(part, frame)? {
                        return Ok(true);
                    }
                }
                Ok(false)
            }
            Kind::Compare(left, comparison, right) => self.compare(left, *comparison, right, frame),
            // `passed` is a count, and some tests pass even in a run that fails.
            Kind::Property(object, name) if name == "passed" => self.is_true(object, frame),
            Kind::Property(..) => Ok(self.property(node, frame)?.value.is_true()),
            Kind::Name(name) => {
                let variable = name.strip_suffix(".passed").unwrap_or(name);
                match self.variable(variable, frame)? {
                    Some(value) => Ok(value.is_true()),
                    None => succeeds(self.call(name, &[], None, frame)),
                }
            }
            Kind::Text(words) => succeeds(self.delegate_condition(words, frame)),
            _ => succeeds(self.step(node, frame)),
        }
    }

    fn compare(
        &self,
        left: &Node,
        comparison: Comparison,
        right: &Node,
        frame: &Frame,
    ) -> Flow<bool> {
        let left = self.value_even_if_failed(left, frame)?.value;
        let right = self.value_even_if_failed(right, frame)?.value;

        let Some(order) = left.compare(&right) else {
            return Ok(comparison == Comparison::NotEqual);
        };
        Ok(match comparison {
            Comparison::Equal => order.is_eq(),
            Comparison::NotEqual => order.is_ne(),
            Comparison::Less => order.is_lt(),
            Comparison::LessOrEqual => order.is_le(),
            Comparison::Greater => order.is_gt(),
            Comparison::GreaterOrEqual => order.is_ge(),
        })
    }

    /// Evaluates a chain of properties, such as `test().failures.length`, with the failure of its first link.
    fn property(&self, node: &Node, frame: &Frame) -> Flow<Evaluated> {
        let Kind::Property(object, name) = &node.kind else {
            return self.value_even_if_failed(node, frame);
        };
        let Evaluated { value, failure } = self.property(object, frame)?;

        // An error page must not pass for the content, nor a failed command's output for its result.
        if let Some(reason) = &failure
            && matches!(name.as_str(), "content" | "stdout")
        {
            return Err(Halt::Failed(reason.clone(), value));
        }
        Ok(Evaluated { value: self.property_of(value, name, frame)?, failure })
    }

    fn property_as_step(&self, node: &Node, frame: &Frame) -> Flow {
        let Evaluated { value, failure } = self.property(node, frame)?;
        let value = self.show(Ok(value), frame)?;
        match failure {
            Some(reason) => Err(Halt::Failed(reason, value)),
            None => Ok(value),
        }
    }

    /// Prints what a step gave, unless another step takes it, and passes the outcome on.
    pub(super) fn show(&self, outcome: Flow, frame: &Frame) -> Flow {
        if !frame.is_captured
            && let Ok(value) | Err(Halt::Failed(_, value)) = &outcome
        {
            // Unlike `effect`, this shows a finished step's result even after a stop.
            self.effect_at(frame.effect_keys.next(), "show", || {
                let plain = value.plain();
                let text = plain.trim_end();
                if !text.is_empty() {
                    self.effects.report(Event::Stdout(format!("{text}\n").as_bytes()));
                }
                Ok(())
            })?;
        }
        outcome
    }

    fn sequence(&self, steps: &[Node], frame: &Frame) -> Flow {
        let Some((first, rest)) = steps.split_first() else { return Ok(Value::Nothing) };

        let mut value = self.step(first, frame)?;
        for step in rest {
            value = self.step(step, &frame.after_success(&value))?;
        }
        Ok(value)
    }

    fn first_success(&self, steps: &[Node], frame: &Frame) -> Flow {
        let mut outcome = self.step(&steps[0], frame);
        for step in &steps[1..] {
            let Err(Halt::Failed(reason, _)) = &outcome else { break };
            self.notice(frame, reason)?;
            outcome = self.step(step, &frame.after(&outcome));
        }
        outcome
    }

    fn handle(&self, first: &Node, handler: Handler, action: &Node, frame: &Frame) -> Flow {
        let outcome = self.step(first, frame);
        match (handler, &outcome) {
            (_, Err(Halt::Waiting(_))) => outcome,
            (Handler::Then, Ok(_)) => self.step(action, &frame.after(&outcome)),
            (Handler::Catch, Err(Halt::Failed(reason, _))) => {
                self.notice(frame, reason)?;
                self.step(action, &frame.after(&outcome))
            }
            (Handler::Finally, _) => self.finally(outcome, action, frame),
            _ => outcome,
        }
    }

    fn finally(&self, outcome: Flow, action: &Node, frame: &Frame) -> Flow {
        // Neither what stopped the step, nor a race that is lost meanwhile, stops the cleanup.
        let cleanup_frame = Frame { stop: frame.stop.renewed(), ..frame.after(&outcome) };
        match self.step(action, &cleanup_frame) {
            Ok(_) => outcome,
            // A failed cleanup must not hide why the step itself ended.
            Err(Halt::Failed(reason, _)) if outcome.is_err() => {
                self.notice(&Frame { stop: frame.stop.renewed(), ..frame.clone() }, &reason)?;
                outcome
            }
            Err(halt) => Err(halt),
        }
    }

    fn pipe(&self, from: &Node, to: &Node, frame: &Frame) -> Flow {
        let value = match &from.kind {
            Kind::Name(name) if self.names().lookup(name, &frame.stack, |_| false).is_some() => {
                self.step(from, &frame.captured())?
            }
            _ => self.value(from, frame)?,
        };

        if let Kind::Name(name) = &to.kind
            && !self.names().takes_piped_value(name, &frame.stack)
        {
            return self.pipe_into_variable(name, value, frame);
        }
        match to.as_call() {
            Some((name, arguments)) => self.call(name, arguments, Some(value), frame),
            None => Ok(Value::Nothing),
        }
    }

    fn pipe_into_variable(&self, name: &str, value: Value, frame: &Frame) -> Flow {
        // `> out.txt` was probably meant as the shell's redirection.
        if let Some((object, _)) = name.split_once('.')
            && object != "project"
            && self.variable(object, frame)?.is_none()
        {
            let notice = format!(
                "`>` sets the variable {}, and writes no file; to redirect output, put `>` inside exec(\"…\")",
                quoted(name)
            );
            self.notice(frame, &notice)?;
        }

        self.set_variable(name, value.clone(), frame)?;
        Ok(value)
    }

    fn for_loop(&self, name: &str, list: &Node, body: &Node, frame: &Frame) -> Flow {
        let items = match &list.kind {
            // As a value, a mistyped name would be a word, and the loop would run once.
            Kind::Name(variable) => match self.variable(variable, frame)? {
                Some(value) => value.items(),
                None => return Err(no_such_variable(variable)),
            },
            _ => self.value(list, frame)?.items(),
        };
        if items.len() > MAX_LOOP_ITEMS {
            return Err(Halt::Fault(format!(
                "{} has {} items, and a loop's limit is {MAX_LOOP_ITEMS}",
                quoted(list.text()),
                items.len()
            )));
        }

        let mut results = Vec::new();
        for item in items {
            results.push(self.step(body, &frame.with_local(name, item))?);
        }
        Ok(Value::list_of_results(results))
    }
}

/// The failure of a condition that stands as a step.
pub(super) fn false_check(source: &str) -> Halt {
    Halt::Failed(format!("{} is false", quoted(source)), Value::Bool(false))
}

pub(super) fn no_such_variable(name: &str) -> Halt {
    Halt::Fault(format!("there is no variable {}", quoted(name)))
}

fn succeeds(outcome: Flow) -> Flow<bool> {
    match outcome {
        Ok(_) => Ok(true),
        Err(Halt::Failed(..)) => Ok(false),
        Err(halt) => Err(halt),
    }
}
