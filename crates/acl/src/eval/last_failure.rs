//! Keeps the last failed step, for `retry()` and `fix()`.
//!
//! A run repeats its own failed step, and a concurrent branch its own. Only a run in which nothing
//! has failed takes the failure that an earlier run left in the session.

use super::{Flow, Frame, Run};
use crate::session::{FailedStep, History, Repeatable};
use crate::value::Value;

#[derive(Clone, Default)]
pub(crate) enum LastFailure {
    #[default]
    None,
    Step(FailedStep),
    /// A step failed, and a retry has mended it.
    Mended,
}

impl Run<'_> {
    pub(super) fn keep_failure(
        &self,
        step: Repeatable,
        reason: &str,
        value: &Value,
        frame: &Frame,
    ) -> Flow<()> {
        let failed = FailedStep {
            step,
            within: frame.stack.to_vec(),
            report: format!("{reason}\n{}", value.excerpt()).trim_end().into(),
            log: value.log().map(Into::into),
        };

        *frame.last_failure.lock() = LastFailure::Step(failed.clone());
        self.store(frame, |history: &mut History| history.last_failure = Some(failed.clone()))
    }

    /// This may read the session, so it must be called within an effect.
    pub(crate) fn last_failure(&self, frame: &Frame) -> Flow<Option<FailedStep>> {
        let in_branch = frame.last_failure.lock().clone();
        match in_branch {
            LastFailure::Step(failed) => Ok(Some(failed)),
            LastFailure::None if !frame.is_recovering => Ok(self.load::<History>()?.last_failure),
            LastFailure::None | LastFailure::Mended => Ok(None),
        }
    }
}
