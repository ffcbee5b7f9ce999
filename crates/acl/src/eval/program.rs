//! A whole program: its lines, its definitions, the handlers of its end, and its history.

use std::sync::Arc;

use super::{Flow, Frame, Halt, Run};
use crate::builtins::{self, Builtin, events};
use crate::effects::Effects;
use crate::names::Names;
use crate::problem::Problem;
use crate::project;
use crate::session::{self, History, Rules};
use crate::stop::Stop;
use crate::syntax::{Kind, Node, parse_stored};
use crate::value::Value;

const MAX_HISTORY_STEPS: usize = 100;

/// The properties that tell how a step went.
const OUTCOME_PROPERTIES: [&str; 7] =
    ["ok", "passed", "failures", "errors", "code", "stderr", "status"];

/// The source of each definition in the files, and then of the session's own.
pub(crate) fn definition_sources(
    effects: &dyn Effects,
    session: &str,
) -> Result<Vec<String>, Problem> {
    let mut sources = project::definitions(effects)?;
    sources.extend(session::load::<Rules>(effects, session)?.definitions);
    Ok(sources)
}

impl Run<'_> {
    pub(crate) fn program(&self, statements: &[Node], stop: Stop) -> Flow {
        let frame = Frame { stop, ..Frame::default() };
        let outcome = self.statements(statements, &frame);

        let handled = match &outcome {
            // A program that only sets things up has completed no work.
            Ok(_) if statements.iter().all(is_setup) => Ok(()),
            Ok(_) => self.fire("complete", &frame.after(&outcome)),
            Err(Halt::Failed(..) | Halt::Fault(_)) => self.fire("error", &frame.after(&outcome)),
            Err(_) => Ok(()),
        };

        // The history is saved even if a handler has halted.
        self.save_history()?;
        handled?;
        outcome
    }

    fn statements(&self, statements: &[Node], frame: &Frame) -> Flow {
        self.reload(frame)?;

        let mut outcome = Ok(Value::Nothing);
        for (index, statement) in statements.iter().enumerate() {
            outcome = match outcome {
                Ok(_) => self.step(statement, frame),
                Err(_) => self.step(statement, &frame.after(&outcome)),
            };
            match &outcome {
                Ok(_) => {}
                Err(Halt::Failed(reason, _))
                    if is_dealt_with(statement, &statements[index + 1..]) =>
                {
                    self.notice(frame, reason)?;
                }
                Err(_) => break,
            }
        }
        outcome
    }

    pub(crate) fn reload(&self, frame: &Frame) -> Flow<()> {
        let sources = self.effect(frame, "definitions", || {
            Ok(definition_sources(self.effects, &self.session)?)
        })?;
        *self.names.lock() = Arc::new(Names::from_sources(&sources));
        Ok(())
    }

    pub(super) fn define(&self, node: &Node, frame: &Frame) -> Flow {
        frame.check_writable("a definition")?;

        let defined = methods_defined_by(node.text());
        self.store(frame, |rules: &mut Rules| {
            // An earlier definition stays as long as one of its methods is not replaced.
            rules.definitions.retain(|earlier| {
                methods_defined_by(earlier).iter().any(|name| !defined.contains(name))
            });
            rules.definitions.push(node.text().into());
        })?;

        Arc::make_mut(&mut self.names.lock()).add(node);
        Ok(Value::Nothing)
    }

    /// Runs an event's handlers. If one fails, the user gets a notice, and no further event is fired.
    pub(crate) fn fire(&self, event: &'static str, outer: &Frame) -> Flow<()> {
        // An `alert()` within a handler of `alert` must not start the handlers again.
        if outer.event == Some(event) {
            return Ok(());
        }

        let sources = self.effect(outer, "handlers", || self.handlers_of(event))?;
        tracing::debug!(event, handlers = sources.len(), "firing an event");
        let frame =
            Frame { event: Some(event), is_captured: false, is_condition: false, ..outer.clone() };

        for action in sources.iter().flat_map(|source| parse_stored(source)) {
            match self.step(&action, &frame) {
                Ok(_) => {}
                Err(Halt::Failed(reason, _) | Halt::Fault(reason)) => {
                    self.notice(&frame, &format!("the handler of `{event}` failed: {reason}"))?;
                }
                Err(halt) => return Err(halt),
            }
        }
        Ok(())
    }

    fn handlers_of(&self, event: &str) -> Flow<Vec<String>> {
        let handlers = self.load::<Rules>()?.handlers.into_iter();
        Ok(handlers.filter(|(name, _)| name == event).map(|(_, source)| source).collect())
    }

    pub(crate) fn add_to_history(&self, step: String) {
        self.new_history.lock().push(step);
    }

    /// The session's latest steps, with those of this run. This must be called within an effect.
    pub(crate) fn history(&self) -> Flow<Vec<String>> {
        let mut steps = self.load::<History>()?.steps;
        steps.extend_from_slice(&self.new_history.lock());
        Ok(steps)
    }

    fn save_history(&self) -> Flow<()> {
        let steps = std::mem::take(&mut *self.new_history.lock());
        if steps.is_empty() {
            return Ok(());
        }

        session::change(self.effects, &self.session, |history: &mut History| {
            history.steps.extend_from_slice(&steps);
            let excess = history.steps.len().saturating_sub(MAX_HISTORY_STEPS);
            history.steps.drain(..excess);
        })?;
        Ok(())
    }
}

fn is_setup(statement: &Node) -> bool {
    matches!(statement.kind, Kind::Define(_)) || statement.is_call_of(events::ON.name)
}

fn methods_defined_by(source: &str) -> Vec<String> {
    Names::from_sources(&[source.into()]).methods.into_keys().collect()
}

/// Whether the lines after a failed one deal with the failure, so that the run goes on.
fn is_dealt_with(failed: &Node, later: &[Node]) -> bool {
    if leads_to_retry(later) {
        return true;
    }
    let Kind::Declare(variable, _) = &failed.kind else { return false };
    later.first().is_some_and(|next| next.contains(&|node| reads_outcome(node, variable)))
}

/// Whether the first step that is no task for an agent is `retry()`.
fn leads_to_retry<'n>(steps: impl IntoIterator<Item = &'n Node>) -> bool {
    let Some(first) = steps.into_iter().find(|step| !is_agent_task(step)) else { return false };
    match first.kind {
        Kind::And(_) | Kind::Or(_) | Kind::Handle(..) => leads_to_retry(first.children()),
        _ => first.is_call_of("retry"),
    }
}

fn is_agent_task(step: &Node) -> bool {
    match step.as_call() {
        Some((name, _)) => builtins::find(name).is_some_and(Builtin::is_agent_task),
        None => matches!(step.kind, Kind::Text(_)),
    }
}

/// Whether a node is a name such as `variable.passed`.
fn reads_outcome(node: &Node, variable: &str) -> bool {
    let Kind::Name(name) = &node.kind else { return false };
    let Some(rest) = name.strip_prefix(variable) else { return false };
    rest.split('.').nth(1).is_some_and(|property| OUTCOME_PROPERTIES.contains(&property))
}
