//! Walks a program without running it: for `--dry-run`, and to find unknown methods before anything runs.

mod calls;

use std::collections::BTreeSet;

use crate::effects::Effects;
use crate::eval::property_of_project;
use crate::names::{Names, PROPERTIES};
use crate::problem::{Problem, brief};
use crate::project::discover;
use crate::session::Failed;
use crate::syntax::{Handler, Kind, Node};
use crate::value::Value;

const MOST_LINES: usize = 5000;
const DEEPEST: usize = 60;

#[derive(Default)]
pub(crate) struct Known {
    pub(crate) names: Names,
    pub(crate) disabled: BTreeSet<String>,
    pub(crate) variables: Vec<(String, Value)>,
    pub(crate) handlers: Vec<(String, String)>,
    pub(crate) last_failure: Option<Failed>,
}

pub(crate) struct Planner<'h> {
    effects: &'h dyn Effects,
    known: Known,
    stack: Vec<String>,
    indent: usize,
    /// Whether methods may have been added that can't be known now.
    has_reloaded: bool,
    pub(crate) lines: Vec<String>,
    /// Those of the program itself. A method's own are for when it runs.
    pub(crate) problems: Vec<Problem>,
}

fn unknown(node: &Node) -> Value {
    Value::Text(format!("<{}>", brief(node.text(), 40)))
}

impl<'h> Planner<'h> {
    pub(crate) fn walk(effects: &'h dyn Effects, known: Known, statements: &[Node]) -> Self {
        let mut planner = Self {
            effects,
            known,
            stack: Vec::new(),
            indent: 0,
            has_reloaded: false,
            lines: Vec::new(),
            problems: Vec::new(),
        };
        statements.iter().for_each(|statement| planner.step(statement));
        planner.handlers("error");
        planner.handlers("complete");
        planner
    }

    fn say(&mut self, line: impl AsRef<str>) {
        match self.lines.len() {
            ..MOST_LINES => {
                self.lines.push(format!("{}{}", "  ".repeat(self.indent), line.as_ref()));
            }
            MOST_LINES => self.lines.push("… and more".into()),
            _ => {}
        }
    }

    fn under(&mut self, heading: impl AsRef<str>, walk: impl FnOnce(&mut Self)) {
        self.say(heading);
        if self.indent < DEEPEST && self.lines.len() <= MOST_LINES {
            self.indent += 1;
            walk(self);
            self.indent -= 1;
        }
    }

    fn with(&mut self, locals: Vec<(String, Value)>, walk: impl FnOnce(&mut Self)) {
        let range = self.known.variables.len()..self.known.variables.len() + locals.len();
        self.known.variables.extend(locals);
        walk(self);
        self.known.variables.drain(range);
    }

    fn refuse(&mut self, node: &Node, problem: Problem) {
        self.say(format!("{} fails: {}", brief(node.text(), 80), problem.message()));
        if self.stack.is_empty() && self.problems.len() < 1000 {
            self.problems.push(problem.at(&node.source, node.span.start));
        }
    }

    fn variable(&self, name: &str) -> Option<Value> {
        let is_start = |own: &str| name.strip_prefix(own).is_some_and(|rest| rest.starts_with('.'));
        let exact = self.known.variables.iter().rfind(|own| own.0 == name).map(|own| own.1.clone());
        let own = self
            .known
            .variables
            .iter()
            .map(|own| own.0.as_str())
            .chain(PROPERTIES)
            .chain(self.known.names.objects.keys().map(String::as_str));
        let is_known = own.filter(|own| *own != "project").any(|own| own == name || is_start(own));
        exact
            .or_else(|| property_of_project(self.effects, name))
            .or_else(|| is_known.then(|| Value::Text(format!("<{name}>"))))
    }

    fn literal(&self, node: &Node) -> Value {
        match &node.kind {
            Kind::Text(text) => Value::Written(text.clone()),
            Kind::Number(number) => Value::number(number),
            Kind::Name(name) => self.variable(name).unwrap_or_else(|| Value::Written(name.clone())),
            Kind::List(items) => Value::List(items.iter().map(|item| self.literal(item)).collect())
                .bounded()
                .unwrap_or_else(|_| unknown(node)),
            _ => unknown(node),
        }
    }

    /// Walks the steps within a value.
    fn value(&mut self, node: &Node) {
        match &node.kind {
            Kind::Text(_) | Kind::Name(_) | Kind::Number(_) | Kind::Bool(_) => {}
            Kind::List(_) | Kind::Join(_) | Kind::Property(..) | Kind::Compare(..) => {
                node.children().into_iter().for_each(|part| self.value(part));
            }
            _ => self.step(node),
        }
    }

    fn step(&mut self, node: &Node) {
        match &node.kind {
            Kind::Name(name)
                if self.known.names.resolve(name, &[], |_| false).is_err()
                    && self.variable(name).is_some() =>
            {
                self.say(format!("show {name}"));
            }
            _ if matches!(node.kind, Kind::Text(_) | Kind::Join(_))
                || (self.known.names.is_plain_word(node)
                    && !self.has_reloaded
                    && self.known.names.resolve(node.text(), &[], |_| false).is_err()) =>
            {
                self.hand_over(node);
            }
            Kind::Name(name) => self.call(node, name, &[], None),
            Kind::Call(name, arguments) => self.call(node, name, arguments, None),
            Kind::Method(..) => {
                node.children().into_iter().for_each(|part| self.value(part));
                self.say(format!("agent: {}", brief(node.text(), 100)));
            }
            Kind::Handle(first, handler, action) => {
                self.step(first);
                let heading =
                    [(Handler::Then, "if that succeeds:"), (Handler::Catch, "if that fails:")]
                        .into_iter()
                        .find(|own| own.0 == *handler);
                self.under(heading.map_or("in any case:", |own| own.1), |planner| {
                    planner.following(action);
                });
            }
            Kind::All(steps) | Kind::List(steps) => {
                steps.iter().for_each(|step| self.following(step));
            }
            Kind::Any(steps) => {
                self.step(&steps[0]);
                steps[1..].iter().for_each(|step| {
                    self.under("if that fails:", |planner| planner.following(step));
                });
            }
            Kind::Pipe(from, to) => self.pipe(from, to),
            Kind::Declare(name, value) => {
                self.value(value);
                self.set(name, self.literal(value));
            }
            Kind::If(condition, yes, no) => {
                self.under(format!("check {}", brief(condition.text(), 100)), |planner| {
                    planner.step(condition);
                });
                self.under("if so:", |planner| planner.step(yes));
                no.iter().for_each(|no| self.under("if not:", |planner| planner.step(no)));
            }
            Kind::For(name, items, body) => self.repeat(name, items, body),
            Kind::Define(methods) => {
                methods
                    .iter()
                    .for_each(|method| self.say(format!("define {}", method.signature())));
                self.known.names.add(node);
            }
            Kind::Not(inner) => self.step(inner),
            _ => self.value(node),
        }
    }

    /// A word that the build files know is meant as a method, and not as a task.
    fn hand_over(&mut self, node: &Node) {
        let is_word = matches!(node.kind, Kind::Name(_));
        let found = is_word
            .then(|| discover(self.effects).0.into_iter().find(|found| found.name == node.text()));
        let Some(found) = found.flatten() else {
            return self.say(format!("agent: {}", brief(node.text(), 100)));
        };
        let hint = format!(
            "{} has it, and ACL.update() adds it; in quotes it goes to an agent",
            found.file
        );
        self.refuse(
            node,
            Problem::new("unknown-method", format!("there is no method `{}`", found.name), hint),
        );
    }

    fn following(&mut self, node: &Node) {
        self.with(
            ["result", "error"].map(|name| (name.into(), Value::Text(format!("<{name}>")))).into(),
            |planner| planner.step(node),
        );
    }

    fn set(&mut self, name: &str, value: Value) {
        self.say(format!("set {name}"));
        self.known.variables.push((name.into(), value));
    }

    fn pipe(&mut self, from: &Node, to: &Node) {
        let meaning =
            |planner: &Self, name: &str| planner.known.names.resolve(name, &[], |_| false);
        if matches!(&from.kind, Kind::Name(name) if meaning(self, name).is_ok()) {
            self.step(from);
        } else {
            self.value(from);
        }
        match &to.kind {
            Kind::Name(name)
                if meaning(self, name)
                    .and_then(|meaning| meaning.check_count(name, 1))
                    .is_err() =>
            {
                self.set(name, self.literal(from));
            }
            _ => to.as_call().into_iter().for_each(|(name, arguments)| {
                self.call(to, name, arguments, Some(self.literal(from)));
            }),
        }
    }

    fn repeat(&mut self, name: &str, items: &Node, body: &Node) {
        self.value(items);
        let values = if let Value::List(values) = self.literal(items) {
            values
        } else {
            vec![Value::Text(format!("<{name} of {}>", brief(items.text(), 40)))]
        };
        let problems = self.problems.len();
        for value in values {
            self.problems.truncate(problems);
            self.under(format!("with {name} = {}:", brief(&value.text(), 100)), |planner| {
                planner.with(vec![(name.into(), value)], |planner| planner.step(body));
            });
        }
    }
}
