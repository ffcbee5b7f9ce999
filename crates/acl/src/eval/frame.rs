//! The context in which a step is evaluated.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{EffectKeys, Flow, Halt, LastFailure};
use crate::quote::{as_data, compact};
use crate::stop::Stop;
use crate::value::Value;

const MAX_CALL_DEPTH: usize = 32;

/// Each step gets a changed copy of its parent's frame, so the large fields are shared.
#[derive(Clone, Default)]
pub(crate) struct Frame {
    /// Numbers the effects of the step's concurrent branch.
    pub(crate) effect_keys: Arc<EffectKeys>,
    pub(crate) stop: Stop,
    /// Parameters and items of loops, the innermost last. A loop copies the list for each item.
    pub(super) locals: Arc<Vec<(String, Arc<Value>)>>,
    /// The methods that are running, the innermost last.
    pub(crate) stack: Arc<Vec<String>>,
    /// Tells an agent what the innermost method is for.
    pub(super) purpose: Option<Arc<str>>,
    /// Tells an agent how the step before went.
    pub(crate) previous_step: Option<Arc<str>>,
    /// How many nodes the step is within.
    pub(super) depth: usize,
    pub(super) is_readonly: bool,
    /// Whether the step's result is another step's argument, and so isn't shown.
    pub(crate) is_captured: bool,
    /// Whether the step's failure is only the answer to an `if`.
    pub(super) is_condition: bool,
    /// The event whose handler the step is in.
    pub(super) event: Option<&'static str>,
    /// What `retry` would run. Each concurrent branch has its own.
    pub(crate) last_failure: Arc<Mutex<LastFailure>>,
    /// Whether the step follows a failure, as in `catch`.
    pub(super) is_recovering: bool,
    /// Whether a concurrent branch may change files meanwhile.
    pub(crate) has_writing_sibling: bool,
}

impl Frame {
    pub(crate) fn with_local(&self, name: &str, value: Value) -> Self {
        let mut frame = self.clone();
        Arc::make_mut(&mut frame.locals).push((name.into(), Arc::new(value)));
        frame
    }

    pub(super) fn local(&self, name: &str) -> Option<&Value> {
        let (_, value) = self.locals.iter().rfind(|(local, _)| local == name)?;
        Some(value)
    }

    pub(crate) fn captured(&self) -> Self {
        Self { is_captured: true, ..self.clone() }
    }

    /// The frame within a definition, which sees none of its caller's locals.
    pub(crate) fn enter(&self, name: &str) -> Flow<Self> {
        if self.stack.len() >= MAX_CALL_DEPTH {
            return Err(Halt::Fault(format!(
                "`{name}` exceeds the limit of {MAX_CALL_DEPTH} nested calls; does it call itself?"
            )));
        }

        let mut frame = Self { locals: Arc::default(), ..self.clone() };
        Arc::make_mut(&mut frame.stack).push(name.into());
        Ok(frame)
    }

    /// The frame of a step that follows from another, whose `result` or `error` it can name.
    pub(super) fn after(&self, outcome: &Flow) -> Self {
        match outcome {
            Ok(value) => self.after_success(value),
            Err(Halt::Failed(reason, value)) => {
                self.after_failure(format!("The step before failed: {reason}"), value)
            }
            Err(Halt::Fault(reason)) => {
                let heading = format!("The step before could not be run: {reason}");
                self.after_failure(heading, &Value::Nothing)
            }
            Err(_) => self.clone(),
        }
    }

    pub(super) fn after_success(&self, value: &Value) -> Self {
        let mut frame = self.with_local("result", value.clone());

        let output = value.excerpt();
        if !output.is_empty() {
            frame.previous_step =
                Some(format!("The step before gave\n{}", as_data(&output)).into());
        }
        frame
    }

    fn after_failure(&self, heading: String, value: &Value) -> Self {
        let output = compact(&value.excerpt());
        let report =
            if output.is_empty() { heading } else { format!("{heading}\n{}", as_data(&output)) };

        // If the step gave nothing, `error` is the reason why it failed.
        let error = match value {
            Value::Nothing => Value::Text(report.clone()),
            _ => value.clone(),
        };
        let frame = self.with_local("error", error);
        Self { previous_step: Some(report.into()), is_recovering: true, ..frame }
    }

    /// Fails within a read-only function. `what` names the thing that would write.
    pub(crate) fn check_writable(&self, what: &str) -> Flow<()> {
        if self.is_readonly {
            return Err(Halt::failed(format!("{what} is not allowed within a read-only function")));
        }
        Ok(())
    }
}
