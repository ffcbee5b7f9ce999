//! Walks a program without running it: for `--dry-run`, and to find unknown methods before anything runs.

mod calls;

use std::collections::BTreeSet;

pub(crate) use self::calls::{Call, call_text};
use crate::effects::Effects;
use crate::names::Names;
use crate::problem::Problem;
use crate::project::discover;
use crate::properties::{self, PROPERTIES};
use crate::quote::brief;
use crate::session::FailedStep;
use crate::shell::Script;
use crate::syntax::{Handler, Kind, Node};
use crate::value::Value;

const MAX_LINES: usize = 5000;
const MAX_INDENT: usize = 60;
const MAX_PROBLEMS: usize = 1000;

/// What is known of the project and the session. The walk changes it as the run would.
#[derive(Default)]
pub(crate) struct Known {
    pub(crate) names: Names,
    pub(crate) disabled: BTreeSet<String>,
    /// Of two with one name, the later counts.
    pub(crate) variables: Vec<(String, Value)>,
    /// An event, and the source of its action.
    pub(crate) handlers: Vec<(String, String)>,
    pub(crate) last_failure: Option<FailedStep>,
}

pub(crate) struct Planner<'e> {
    pub(crate) effects: &'e dyn Effects,
    pub(crate) known: Known,
    /// The methods and handlers that the walk is within.
    stack: Vec<String>,
    indent: usize,
    /// Whether the definitions were read again, so that there may be methods that the plan can't know.
    pub(crate) has_reloaded: bool,
    pub(crate) lines: Vec<String>,
    /// The problems of the program itself. Those of a method are reported when it runs.
    pub(crate) problems: Vec<Problem>,
}

/// Stands for a value that only the run can know.
fn placeholder(description: &str) -> Value {
    Value::Text(format!("<{description}>"))
}

impl<'e> Planner<'e> {
    pub(crate) fn walk(effects: &'e dyn Effects, known: Known, statements: &[Node]) -> Self {
        let mut planner = Self {
            effects,
            known,
            stack: Vec::new(),
            indent: 0,
            has_reloaded: false,
            lines: Vec::new(),
            problems: Vec::new(),
        };

        planner.steps(statements);
        planner.handlers("error");
        planner.handlers("complete");
        planner
    }

    pub(crate) fn add_line(&mut self, line: impl AsRef<str>) {
        if self.lines.len() < MAX_LINES {
            self.lines.push(format!("{}{}", "  ".repeat(self.indent), line.as_ref()));
        } else if self.lines.len() == MAX_LINES {
            self.lines.push("… and more".into());
        }
    }

    pub(crate) fn add_command(&mut self, script: &Script) {
        self.add_line(format!("$ {}", script.display()));
    }

    pub(crate) fn add_task(&mut self, task: &str) {
        self.add_line(format!("agent: {task}"));
    }

    /// Adds a heading, and indents the lines of `walk` below it.
    pub(crate) fn under(&mut self, heading: impl AsRef<str>, walk: impl FnOnce(&mut Self)) {
        self.add_line(heading);
        if self.indent < MAX_INDENT && self.lines.len() <= MAX_LINES {
            self.indent += 1;
            walk(self);
            self.indent -= 1;
        }
    }

    pub(crate) fn with_locals(
        &mut self,
        locals: Vec<(String, Value)>,
        walk: impl FnOnce(&mut Self),
    ) {
        let start = self.known.variables.len();
        self.known.variables.extend(locals);
        let end = self.known.variables.len();

        walk(self);
        // The variables that the walk has set come after the locals, and outlive them.
        self.known.variables.drain(start..end);
    }

    pub(crate) fn refuse(&mut self, node: &Node, problem: Problem) {
        self.add_line(format!("{} fails: {}", brief(node.text(), 80), problem.message()));
        if self.stack.is_empty() && self.problems.len() < MAX_PROBLEMS {
            self.problems.push(problem.at(&node.source, node.span.start));
        }
    }

    /// The value of a variable, or a placeholder if only the run can know it.
    pub(crate) fn variable(&self, name: &str) -> Option<Value> {
        if let Some((_, value)) = self.known.variables.iter().rfind(|(known, _)| known == name) {
            return Some(value.clone());
        }
        if let Some(value) = properties::of_project(self.effects, name) {
            return Some(value);
        }

        let variables = self.known.variables.iter().map(|(known, _)| known.as_str());
        let objects = self.known.names.objects.keys().map(String::as_str);
        for known in variables.chain(PROPERTIES).chain(objects) {
            // `obj project = "…"` must not make a variable of every `project.x`.
            if known != "project"
                && let Some(rest) = name.strip_prefix(known)
                && (rest.is_empty() || rest.starts_with('.'))
            {
                return Some(placeholder(name));
            }
        }
        None
    }

    /// A node's value, with a placeholder for whatever a step would give.
    pub(crate) fn known_value(&self, node: &Node) -> Value {
        let value = match &node.kind {
            Kind::Text(text) => Some(Value::Written(text.clone())),
            Kind::Number(number) => Some(Value::number(number)),
            Kind::Name(name) => self.variable(name).or_else(|| Some(Value::Written(name.clone()))),
            Kind::List(items) => {
                let list = Value::List(items.iter().map(|item| self.known_value(item)).collect());
                // A list that is too large is the run's error to report.
                list.bounded().ok()
            }
            _ => None,
        };
        value.unwrap_or_else(|| placeholder(&brief(node.text(), 40)))
    }

    /// Walks the steps within a value.
    pub(crate) fn value(&mut self, node: &Node) {
        match &node.kind {
            Kind::Text(_) | Kind::Name(_) | Kind::Number(_) | Kind::Bool(_) => {}
            Kind::List(_) | Kind::Join(_) | Kind::Property(..) | Kind::Compare(..) => {
                self.children_as_values(node);
            }
            _ => self.step(node),
        }
    }

    fn children_as_values(&mut self, node: &Node) {
        for child in node.children() {
            self.value(child);
        }
    }

    pub(crate) fn steps(&mut self, nodes: &[Node]) {
        for node in nodes {
            self.step(node);
        }
    }

    fn step(&mut self, node: &Node) {
        match &node.kind {
            Kind::Text(_) | Kind::Join(_) => self.add_task(&brief(node.text(), 100)),
            Kind::Name(name) => self.name_as_step(node, name),
            Kind::Call(name, arguments) => self.call(name, &Call { node, arguments, piped: None }),
            Kind::MethodCall(..) => {
                self.children_as_values(node);
                self.add_task(&brief(node.text(), 100));
            }
            Kind::Handle(first, handler, action) => self.handle(first, *handler, action),
            Kind::And(steps) | Kind::List(steps) => {
                for step in steps {
                    self.following_step(step);
                }
            }
            Kind::Or(steps) => {
                self.step(&steps[0]);
                for step in &steps[1..] {
                    self.under("if that fails:", |planner| planner.following_step(step));
                }
            }
            Kind::Pipe(from, to) => self.pipe(from, to),
            Kind::Declare(name, value) => {
                self.value(value);
                self.set_variable(name, self.known_value(value));
            }
            Kind::If(condition, then, otherwise) => {
                self.conditional(condition, then, otherwise.as_deref());
            }
            Kind::For(name, list, body) => self.for_loop(name, list, body),
            Kind::Define(methods) => {
                for method in methods {
                    self.add_line(format!("define {}", method.signature()));
                }
                self.known.names.add(node);
            }
            Kind::Not(inner) => self.step(inner),
            Kind::Number(_) | Kind::Bool(_) | Kind::Property(..) | Kind::Compare(..) => {
                self.value(node);
            }
        }
    }

    /// Walks a step that can name the `result` or the `error` of the one before.
    pub(crate) fn following_step(&mut self, node: &Node) {
        let locals =
            vec![("result".into(), placeholder("result")), ("error".into(), placeholder("error"))];
        self.with_locals(locals, |planner| planner.step(node));
    }

    fn is_callable(&self, name: &str) -> bool {
        self.known.names.lookup(name, &[], |_| false).is_some()
    }

    fn name_as_step(&mut self, node: &Node, name: &str) {
        if !self.is_callable(name) {
            if self.variable(name).is_some() {
                return self.add_line(format!("show {name}"));
            }
            if !self.has_reloaded && self.known.names.is_plain_word(name) {
                return self.plain_word(node);
            }
        }
        self.call(name, &Call { node, arguments: &[], piped: None });
    }

    /// A word that the build files know is meant as a method, and not as a task.
    fn plain_word(&mut self, node: &Node) {
        let methods = discover(self.effects).methods;
        let Some(found) = methods.iter().find(|found| found.name == node.text()) else {
            return self.add_task(&brief(node.text(), 100));
        };

        let message = format!("there is no method `{}`", found.name);
        let hint = format!(
            "{} has it, and ACL.update() adds it; in quotes it goes to an agent",
            found.file
        );
        self.refuse(node, Problem::new("unknown-method", message, hint));
    }

    fn handle(&mut self, first: &Node, handler: Handler, action: &Node) {
        self.step(first);

        let heading = match handler {
            Handler::Then => "if that succeeds:",
            Handler::Catch => "if that fails:",
            Handler::Finally => "in any case:",
        };
        self.under(heading, |planner| planner.following_step(action));
    }

    fn conditional(&mut self, condition: &Node, then: &Node, otherwise: Option<&Node>) {
        let heading = format!("check {}", brief(condition.text(), 100));
        self.under(heading, |planner| planner.step(condition));

        self.under("if so:", |planner| planner.step(then));
        if let Some(otherwise) = otherwise {
            self.under("if not:", |planner| planner.step(otherwise));
        }
    }

    fn set_variable(&mut self, name: &str, value: Value) {
        self.add_line(format!("set {name}"));
        self.known.variables.push((name.into(), value));
    }

    fn pipe(&mut self, from: &Node, to: &Node) {
        match &from.kind {
            Kind::Name(name) if self.is_callable(name) => self.step(from),
            _ => self.value(from),
        }

        let value = self.known_value(from);
        if let Kind::Name(name) = &to.kind
            && !self.known.names.takes_piped_value(name, &[])
        {
            self.set_variable(name, value);
        } else if let Some((name, arguments)) = to.as_call() {
            self.call(name, &Call { node: to, arguments, piped: Some(value) });
        }
    }

    fn for_loop(&mut self, name: &str, list: &Node, body: &Node) {
        self.value(list);
        let items = match self.known_value(list) {
            Value::List(items) => items,
            _ => vec![placeholder(&format!("{name} of {}", brief(list.text(), 40)))],
        };

        let earlier_problems = self.problems.len();
        for item in items {
            // A problem of the body is reported once, and not for each item.
            self.problems.truncate(earlier_problems);
            self.under(format!("with {name} = {}:", brief(&item.text(), 100)), |planner| {
                planner.with_locals(vec![(name.into(), item)], |planner| planner.step(body));
            });
        }
    }
}
