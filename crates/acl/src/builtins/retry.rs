//! `retry()`, which repeats the last failed step.

use std::sync::Arc;

use super::{Action, Builtin, exec};
use crate::eval::{Flow, Frame, Halt, LastFailure, Run};
use crate::plan::{Call, Planner};
use crate::session::{FailedStep, History, Repeatable};
use crate::syntax::Node;

pub(super) const RETRY: Builtin = Builtin {
    name: "retry",
    parameters: &[],
    summary: "run the last failed step again",
    is_replaceable: false,
    action: Action::Syntax { run: retry, plan: plan_retry },
};

fn retry(run: &Run, _: &[Node], frame: &Frame) -> Flow {
    let Some(failed) = run.effect(frame, "last-failure", || run.last_failure(frame))? else {
        return Err(Halt::failed("there is nothing to retry, as no step has failed"));
    };
    // A second `retry()` of this run must not take what another run has left by then.
    *frame.last_failure.lock() = LastFailure::Step(failed.clone());

    // A command that no method ran came from a raw `exec`, which this run may not be allowed.
    let FailedStep { step, within, .. } = failed;
    if matches!(step, Repeatable::Command(_)) && within.is_empty() {
        exec::check_allowed(run, frame)?;
    }

    // The step runs within its methods again, so that it is refused if one of them is disabled by now.
    let mut inner = frame.enter(RETRY.name)?;
    let missing = within.into_iter().filter(|name| !frame.stack.contains(name));
    Arc::make_mut(&mut inner.stack).extend(missing);
    let value = run.perform(&step, &inner)?;

    *frame.last_failure.lock() = LastFailure::Mended;
    run.store(frame, |history: &mut History| {
        // Another run may have stored a failure of its own meanwhile.
        if history.last_failure.as_ref().is_some_and(|failed| failed.step == step) {
            history.last_failure = None;
        }
    })?;
    Ok(value)
}

fn plan_retry(planner: &mut Planner, _: &Call) {
    planner.under("retry()", |planner| match planner.known.last_failure.take() {
        Some(failed) => planner.perform(&failed.step),
        None => planner.add_line("whatever has failed by then"),
    });
}
