//! `retry()`, and the failure that it repeats.
//!
//! A run repeats its own failed step, and a concurrent branch its own. Only a run in which nothing
//! has failed takes the failure that an earlier run left in the session.

use std::sync::Arc;

use super::flow::excerpt;
use super::{Flow, Frame, Halt, Run};
use crate::session::{Failed, History, Repeatable};
use crate::value::Value;

#[derive(Clone, Default)]
pub(super) enum LastFailure {
    #[default]
    None,
    Step(Failed),
    /// A step failed, and a retry has mended it.
    Mended,
}

impl Run<'_> {
    pub(super) fn keep_failure(
        &self,
        step: Repeatable,
        why: &str,
        value: &Value,
        frame: &Frame,
    ) -> Flow<()> {
        let failed = Failed {
            step,
            within: frame.stack.to_vec(),
            report: format!("{why}\n{}", excerpt(value)).trim_end().into(),
            log: value.log().map(Into::into),
        };
        *frame.last_failure.lock() = LastFailure::Step(failed.clone());
        self.store(frame, |history: &mut History| history.last_failure = Some(failed.clone()))
    }

    /// It may read the session, so it is called within an effect.
    pub(super) fn last_failure(&self, frame: &Frame) -> Flow<Option<Failed>> {
        let own = frame.last_failure.lock().clone();
        match own {
            LastFailure::Step(failed) => Ok(Some(failed)),
            LastFailure::None if !frame.is_recovering => Ok(self.load::<History>()?.last_failure),
            LastFailure::None | LastFailure::Mended => Ok(None),
        }
    }

    pub(super) fn retry(&self, frame: &Frame) -> Flow {
        let failed: Option<Failed> =
            self.effect(frame, "last-failure", || self.last_failure(frame))?;
        let Some(failed) = failed else {
            return Err(Halt::failed("there is nothing to retry, as no step has failed"));
        };
        // A second `retry()` of this run must not take what another run has left by then.
        *frame.last_failure.lock() = LastFailure::Step(failed.clone());

        // A method's own command stays its own, and anyone else's is no more allowed than it was.
        let Failed { step, within, .. } = failed;
        if matches!(step, Repeatable::Command(_)) && within.is_empty() {
            self.check_exec_allowed(frame)?;
        }
        let mut inner = self.enter("retry", frame)?;
        Arc::make_mut(&mut inner.stack)
            .extend(within.into_iter().filter(|name| !frame.stack.contains(name)));
        let value = self.perform(&step, &inner)?;

        *frame.last_failure.lock() = LastFailure::Mended;
        self.store(frame, |history: &mut History| {
            history.last_failure.take_if(|failed| failed.step == step);
        })?;
        Ok(value)
    }
}
