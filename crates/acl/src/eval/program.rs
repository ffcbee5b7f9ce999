//! A whole program: its lines, its definitions, and the handlers of its end.

use std::sync::Arc;

use super::{Flow, Frame, Halt, Run};
use crate::effects::Effects;
use crate::names::{Names, is_judgement};
use crate::problem::Problem;
use crate::project;
use crate::session::{self, History, Rules};
use crate::stop::Stop;
use crate::syntax::{Kind, Node, parse};
use crate::value::Value;

pub(crate) const EVENTS: [&str; 3] = ["alert", "error", "complete"];

const REMEMBERED_STEPS: usize = 100;

/// The definitions of the files, and then the session's own.
pub(crate) fn sources(effects: &dyn Effects, session: &str) -> Result<Vec<String>, Problem> {
    Ok([
        project::definitions(effects)?,
        session::load::<Rules>(effects, session).map_err(Problem::state)?.definitions,
    ]
    .concat())
}

/// Whether the lines after a failed one deal with it: by agents' steps up to a `retry()`, or by looking at its result.
fn is_dealt_with(failed: &Node, later: &[Node]) -> bool {
    const OUTCOMES: [&str; 7] = ["ok", "passed", "failures", "errors", "code", "stderr", "status"];
    let is_agents = |node: &&Node| {
        matches!(node.kind, Kind::Text(_))
            || node.as_call().is_some_and(|call| is_judgement(call.0))
    };
    let mut first = later.iter().find(|node| !is_agents(node));
    while let Some(Kind::All(_) | Kind::Any(_) | Kind::Handle(..)) = first.map(|node| &node.kind) {
        first = first.and_then(|node| node.children().into_iter().find(|node| !is_agents(node)));
    }
    let looks = |node: &Node| match (&failed.kind, &node.kind) {
        (Kind::Declare(variable, _), Kind::Name(name)) => name
            .strip_prefix(variable.as_str())
            .and_then(|rest| rest.split('.').nth(1))
            .is_some_and(|own| OUTCOMES.contains(&own)),
        _ => false,
    };
    first.and_then(Node::as_call).is_some_and(|call| call.0 == "retry")
        || later.first().is_some_and(|next| next.has(&looks))
}

impl Run<'_> {
    pub(crate) fn program(&self, statements: &[Node], stop: Stop) -> Flow {
        let frame = Frame::new(stop);
        let outcome = self.reload(&frame).and_then(|()| self.lines(statements, &frame));
        let only_prepares = statements.iter().all(|node| {
            matches!(node.kind, Kind::Define(_))
                || node.as_call().is_some_and(|call| call.0 == "on")
        });
        let handled = match &outcome {
            Ok(_) if only_prepares => Ok(()),
            Ok(value) => self.fire("complete", &frame.after(&Ok(value.clone()))),
            Err(Halt::Failed(..) | Halt::Fault(_)) => self.fire("error", &frame.after(&outcome)),
            Err(_) => Ok(()),
        };
        self.remember().map_err(Halt::Fault).and(handled).and(outcome)
    }

    fn lines(&self, statements: &[Node], frame: &Frame) -> Flow {
        let mut outcome = Ok(Value::Nothing);
        for (place, statement) in statements.iter().enumerate() {
            outcome = self.step(
                statement,
                &if outcome.is_err() { frame.after(&outcome) } else { frame.clone() },
            );
            match &outcome {
                Err(Halt::Failed(why, _)) if is_dealt_with(statement, &statements[place + 1..]) => {
                    self.notice(frame, why)?;
                }
                Err(_) => break,
                Ok(_) => {}
            }
        }
        outcome
    }

    pub(super) fn reload(&self, frame: &Frame) -> Flow<()> {
        let sources =
            self.effect(frame, "definitions", || Ok(sources(self.effects, &self.session)?))?;
        *self.names.lock() = Arc::new(Names::of(&sources));
        Ok(())
    }

    pub(super) fn define(&self, node: &Node, frame: &Frame) -> Flow {
        self.check_writable(frame, "a definition")?;
        let defined =
            |source: &str| Names::of(&[source.into()]).methods.into_keys().collect::<Vec<_>>();
        let own = defined(node.text());
        self.store(frame, |rules: &mut Rules| {
            rules
                .definitions
                .retain(|earlier| !defined(earlier).iter().all(|name| own.contains(name)));
            rules.definitions.push(node.text().into());
        })?;
        Arc::make_mut(&mut self.names.lock()).add(node);
        Ok(Value::Nothing)
    }

    /// Runs an event's handlers. One that fails is told of, and fires nothing.
    pub(super) fn fire(&self, event: &'static str, frame: &Frame) -> Flow<()> {
        if frame.event == Some(event) {
            return Ok(());
        }
        let of_event = |rules: Rules| {
            rules
                .handlers
                .into_iter()
                .filter(|handler| handler.0 == event)
                .map(|handler| handler.1)
                .collect()
        };
        let actions: Vec<String> = self.effect(frame, "handlers", || self.load().map(of_event))?;
        let frame =
            Frame { event: Some(event), is_captured: false, is_condition: false, ..frame.clone() };
        for action in actions.iter().flat_map(|action| parse(action).unwrap_or_default()) {
            match self.step(&action, &frame) {
                Err(Halt::Failed(why, _) | Halt::Fault(why)) => {
                    self.notice(&frame, &format!("the handler of `{event}` failed: {why}"))?;
                }
                outcome => _ = outcome?,
            }
        }
        Ok(())
    }

    pub(super) fn history(&self) -> Flow<Vec<String>> {
        Ok([self.load::<History>()?.steps, self.done.lock().clone()].concat())
    }

    fn remember(&self) -> Result<(), String> {
        let done = std::mem::take(&mut *self.done.lock());
        let add = |history: &mut History| {
            history.steps.extend(done.iter().cloned());
            history.steps.drain(..history.steps.len().saturating_sub(REMEMBERED_STEPS));
        };
        if done.is_empty() { Ok(()) } else { session::change(self.effects, &self.session, add) }
    }
}
