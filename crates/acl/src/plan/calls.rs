//! What each function and method would do.

use std::convert::Infallible;

use super::Planner;
use crate::eval::{EVENTS, script_of, test_command};
use crate::names::{Meaning, Names, builtin, covers, is_judgement};
use crate::problem::{Problem, brief, shown};
use crate::session::Repeatable;
use crate::syntax::{Kind, Method, Node};
use crate::value::Value;
use crate::{project, testing};

impl Planner<'_> {
    fn is_barred(&mut self, name: &str) -> bool {
        let is_barred = self.known.disabled.iter().any(|pattern| covers(pattern, name));
        is_barred.then(|| self.say(format!("{name} fails: it is disabled"))).is_some()
    }

    pub(super) fn call(
        &mut self,
        node: &Node,
        called: &str,
        arguments: &[Node],
        piped: Option<Value>,
    ) {
        let meaning =
            self.known.names.resolve(called, &self.stack, |scope| self.variable(scope).is_some());
        let meaning = match meaning.and_then(|meaning| {
            meaning
                .check_count(called, arguments.len() + usize::from(piped.is_some()))
                .map(|()| meaning)
        }) {
            Ok(meaning) => meaning,
            Err(_) if self.has_reloaded => {
                return self.say(format!("{}, if it is defined by then", brief(node.text(), 80)));
            }
            Err(problem) => return self.refuse(node, problem),
        };
        match meaning.name(called) {
            name if self.is_barred(name) => {}
            "on" if piped.is_none() => self.on(node, arguments),
            "ACL.undef" => {
                let named = arguments.iter().map(|node| {
                    node.as_call().map_or_else(|| self.literal(node).text(), |call| call.0.into())
                });
                let named: Vec<_> =
                    named.flat_map(|name| [format!("project.{name}"), name]).collect();
                self.known.disabled.extend(named);
                self.say(brief(node.text(), 100));
            }
            name @ ("Promise.all" | "Promise.race") => {
                let steps = if let [Node { kind: Kind::List(steps), .. }] = arguments {
                    steps
                } else {
                    arguments
                };
                let heading = if name == "Promise.all" {
                    "all at once:"
                } else {
                    "at once, until the first ends:"
                };
                self.under(heading, |planner| steps.iter().for_each(|step| planner.step(step)));
            }
            name => {
                arguments.iter().for_each(|argument| self.value(argument));
                if name == "exec" {
                    return self.exec(node, arguments, piped);
                }
                let values: Vec<_> = piped
                    .into_iter()
                    .chain(arguments.iter().map(|node| self.literal(node)))
                    .map(Value::inert)
                    .collect();
                self.perform(&meaning, name, &values);
            }
        }
    }

    fn exec(&mut self, node: &Node, arguments: &[Node], piped: Option<Value>) {
        let Ok(script) = script_of::<Infallible>(
            arguments,
            true,
            piped,
            |node| Ok(self.literal(node)),
            |name| Ok(self.variable(name)),
        );
        match script {
            Ok(script) => self.say(format!("$ {}", script.shown())),
            // A plan doesn't know the values yet.
            Err(refusal) if refusal.depends_on_value() => self.say(brief(node.text(), 200)),
            Err(refusal) => self.refuse(node, refusal.into()),
        }
    }

    fn on(&mut self, node: &Node, arguments: &[Node]) {
        let event = arguments[0].text().trim_matches(|c: char| !c.is_alphanumeric());
        if !EVENTS.contains(&event) {
            return self.refuse(
                node,
                Problem::new(
                    "unknown-event",
                    format!("there is no event {}", shown(event)),
                    "the events are alert, error and complete",
                ),
            );
        }
        let locals = vec![("message".into(), Value::Text("<message>".into()))];
        self.under(format!("from now on, on {event}:"), |planner| {
            planner.with(locals, |planner| planner.following(&arguments[1]));
        });
    }

    pub(super) fn handlers(&mut self, event: &str) {
        for (_, action) in
            self.known.handlers.extract_if(.., |handler| handler.0 == event).collect::<Vec<_>>()
        {
            self.stack.push(format!("on {event}"));
            self.under(format!("on {event}:"), |planner| {
                crate::syntax::parse(&action)
                    .iter()
                    .flatten()
                    .for_each(|node| planner.following(node));
            });
            self.stack.pop();
        }
    }

    fn perform(&mut self, meaning: &Meaning, name: &str, values: &[Value]) {
        let call = format!(
            "{name}({})",
            values.iter().map(|value| brief(&value.text(), 60)).collect::<Vec<_>>().join(", ")
        );
        match (meaning, name) {
            (Meaning::Method(method), _) => {
                self.under(call, |planner| planner.method(method, values));
            }
            (_, "test") => self.under(call, |planner| planner.test(values.first())),
            (_, "retry") => self.under(call, Self::retry),
            (_, "alert") => self.under(format!("{call}, which stops all work"), |planner| {
                planner.handlers("alert");
            }),
            (_, "refactor") => self.under(&call, |planner| {
                planner.test(None);
                planner.say(format!("agent: {call}"));
                planner.test(None);
            }),
            (_, "begin") => self.under(&call, |planner| {
                planner.say("$ git checkout -q -b <a name for the goal>");
                planner.say(format!("agent: {call}"));
            }),
            (_, "ACL.init" | "ACL.update" | "ACL.load") => {
                let found = project::discover(self.effects).0.into_iter().filter(|found| {
                    !self.known.names.methods.contains_key(&format!("project.{}", found.name))
                });
                let found = Names::of(
                    &found
                        .filter(|_| name != "ACL.load")
                        .map(|found| found.as_function())
                        .collect::<Vec<_>>(),
                );
                self.known.names.methods.extend(found.methods);
                self.has_reloaded = true;
                self.say(call);
            }
            _ if is_judgement(name) || builtin(name).is_none() => {
                self.say(format!("agent: {call}"));
            }
            _ => self.say(call),
        }
    }

    fn method(&mut self, method: &Method, values: &[Value]) {
        if self.stack.contains(&method.name) {
            return self.say("… again");
        }
        self.stack.push(method.name.clone());
        self.with(method.bind(values), |planner| planner.step(&method.action));
        self.stack.pop();
    }

    fn test(&mut self, pattern: Option<&Value>) {
        if self.is_barred("project.test") {
            return;
        }
        let own = self
            .known
            .names
            .methods
            .get("project.test")
            .filter(|method| method.command().is_none() || !method.parameters.is_empty());
        if let Some(method) = own.filter(|method| !self.stack.contains(&method.name)).cloned() {
            return self.method(&method, &Vec::from_iter(pattern.cloned()));
        }
        let script = test_command(self.effects, &self.known.names).map(|command| {
            testing::script(self.effects, &command, pattern.map(Value::text).as_deref())
        });
        self.say(script.map_or("there is no command for tests".into(), |script| {
            script.map_or_else(|why| why, |script| format!("$ {}", script.shown()))
        }));
    }

    fn retry(&mut self) {
        match self.known.last_failure.take().map(|failed| failed.step) {
            Some(Repeatable::Command(script)) => self.say(format!("$ {}", script.shown())),
            Some(Repeatable::Words(words)) => self.say(format!("agent: {}", brief(&words, 100))),
            Some(Repeatable::Call(name, values)) if !self.is_barred(&name) => {
                self.known
                    .names
                    .resolve(&name, &[], |_| true)
                    .iter()
                    .for_each(|meaning| self.perform(meaning, &name, &values));
            }
            Some(_) => {}
            None => self.say("whatever has failed by then"),
        }
    }
}
