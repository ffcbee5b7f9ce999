//! `Promise.all` and `Promise.race`, which run each of their steps as a branch with its own thread.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::{Action, Builtin};
use crate::eval::{EffectKeys, Flow, Frame, Halt, LastFailure, Run};
use crate::names::Meaning;
use crate::plan::{Call, Planner};
use crate::syntax::{Kind, Node};
use crate::threads;
use crate::value::Value;

const MAX_THREADS: usize = 256;

pub(super) const ALL: Builtin = Builtin {
    name: "Promise.all",
    parameters: &["step…"],
    summary: "run at once, and wait for all",
    is_replaceable: false,
    action: Action::Syntax { run: all, plan: plan_all },
};

pub(super) const RACE: Builtin = Builtin {
    name: "Promise.race",
    parameters: &["step…"],
    summary: "run at once, and stop the rest when one ends",
    is_replaceable: false,
    action: Action::Syntax { run: race, plan: plan_race },
};

#[derive(PartialEq)]
enum Mode {
    All,
    Race,
}

fn all(run: &Run, arguments: &[Node], frame: &Frame) -> Flow {
    run_concurrently(run, Mode::All, steps_of(arguments), frame)
}

fn race(run: &Run, arguments: &[Node], frame: &Frame) -> Flow {
    run_concurrently(run, Mode::Race, steps_of(arguments), frame)
}

fn plan_all(planner: &mut Planner, call: &Call) {
    planner.under("all at once:", |planner| planner.steps(steps_of(call.arguments)));
}

fn plan_race(planner: &mut Planner, call: &Call) {
    let heading = "at once, until the first ends:";
    planner.under(heading, |planner| planner.steps(steps_of(call.arguments)));
}

/// The steps are the arguments, or the items of the one argument if that is a list.
fn steps_of(arguments: &[Node]) -> &[Node] {
    match arguments {
        [only] => only.list_items(),
        _ => arguments,
    }
}

fn run_concurrently(run: &Run, mode: Mode, steps: &[Node], frame: &Frame) -> Flow {
    let fork = Fork {
        run,
        outer: frame,
        mode,
        key: frame.effect_keys.next(),
        branches: steps.iter().map(|step| Branch::new(run, step, frame)).collect(),
        decider: OnceLock::new(),
    };

    let running = run.threads.fetch_add(steps.len(), Ordering::SeqCst);
    let outcome = if running + steps.len() <= MAX_THREADS {
        fork.evaluate()
    } else {
        Err(Halt::Fault(format!("more than the limit of {MAX_THREADS} steps would run at once")))
    };
    run.threads.fetch_sub(steps.len(), Ordering::SeqCst);
    outcome
}

struct Branch<'a> {
    step: &'a Node,
    may_write: bool,
    is_cancelled: Arc<AtomicBool>,
    last_failure: Arc<Mutex<LastFailure>>,
}

impl<'a> Branch<'a> {
    fn new(run: &Run, step: &'a Node, frame: &Frame) -> Self {
        Self {
            step,
            may_write: !only_reads(run, step, frame),
            is_cancelled: Arc::default(),
            last_failure: Arc::default(),
        }
    }
}

/// Whether a step is one call of a read-only function, with no step among its arguments.
fn only_reads(run: &Run, step: &Node, frame: &Frame) -> bool {
    let Some((name, arguments)) = step.as_call() else { return false };
    if arguments.iter().any(|argument| argument.contains(&is_call)) {
        return false;
    }

    match run.names().lookup(name, &frame.stack, |_| false) {
        Some(Meaning::Method(method)) => {
            method.is_readonly || super::find(&method.name).is_some_and(Builtin::is_readonly_task)
        }
        Some(Meaning::Builtin(builtin)) => builtin.is_readonly_task(),
        Some(Meaning::Delegated) | None => false,
    }
}

fn is_call(node: &Node) -> bool {
    matches!(node.kind, Kind::Call(..) | Kind::MethodCall(..))
}

/// One call of `Promise.all` or `Promise.race`.
struct Fork<'a> {
    run: &'a Run<'a>,
    outer: &'a Frame,
    mode: Mode,
    /// The journal's key for the decider, with which the keys of the branches begin.
    key: String,
    branches: Vec<Branch<'a>>,
    /// The index of the branch that cancelled the others: the first to end in a race, or one that raised an alert.
    decider: OnceLock<usize>,
}

impl Fork<'_> {
    fn evaluate(&self) -> Flow {
        // A resumed race must have the same winner, whichever thread is faster this time.
        if let Some(recorded) = self.run.recorded::<usize>(&self.key, "decider") {
            let index = recorded?;
            if index < self.branches.len() {
                self.decide(index);
            }
        }

        let outcomes = self.run_branches();
        match self.decider.get() {
            Some(&decider) => self.outcome_of_decider(decider, outcomes),
            None => self.outcome_of_all(outcomes),
        }
    }

    fn run_branches(&self) -> Vec<Flow> {
        std::thread::scope(|scope| {
            let mut started = Vec::new();
            for index in 0..self.branches.len() {
                started.push(threads::spawn(scope, move || self.run_branch(index)));
            }

            let mut outcomes = Vec::new();
            for thread in started {
                outcomes.push(match thread.join() {
                    Some(outcome) => outcome,
                    None => Err(Halt::Fault("a concurrent step could not be run".into())),
                });
            }
            outcomes
        })
    }

    fn run_branch(&self, index: usize) -> Flow {
        let outcome = self.run.step(self.branches[index].step, &self.frame_of(index));
        let is_decisive = match outcome {
            Err(Halt::Alert(_)) => true,
            Err(Halt::Waiting(_)) => false,
            _ => self.mode == Mode::Race,
        };
        if is_decisive {
            self.decide(index);
        }
        outcome
    }

    fn frame_of(&self, index: usize) -> Frame {
        let branch = &self.branches[index];
        // A branch that is evaluated again begins as it did the first time.
        *branch.last_failure.lock() = self.outer.last_failure.lock().clone();

        let mut frame = self.outer.clone();
        frame.effect_keys = Arc::new(EffectKeys::of_branch(&self.key, index));
        frame.stop = self.outer.stop.within_branch(&branch.is_cancelled);
        frame.last_failure = branch.last_failure.clone();
        frame.has_writing_sibling |= self.siblings(index).any(|sibling| sibling.may_write);
        frame
    }

    fn siblings(&self, index: usize) -> impl Iterator<Item = &Branch<'_>> {
        self.branches[..index].iter().chain(&self.branches[index + 1..])
    }

    /// Cancels all other branches, unless one of them has decided first.
    fn decide(&self, index: usize) {
        if self.decider.set(index).is_ok() {
            tracing::debug!(branch = index, "a branch cancels its siblings");
            for sibling in self.siblings(index) {
                sibling.is_cancelled.store(true, Ordering::SeqCst);
            }
        }
    }

    fn outcome_of_all(&self, mut outcomes: Vec<Flow>) -> Flow {
        check_none_waits(&outcomes)?;
        if let Some(index) = outcomes.iter().position(Result::is_err) {
            self.pass_failure_on(index);
        }

        // A branch that was stopped or is wrong says more than one that failed, so it sorts first.
        outcomes.sort_by_key(|outcome| matches!(outcome, Ok(_) | Err(Halt::Failed(..))));
        let results = outcomes.into_iter().collect::<Flow<_>>()?;
        Ok(Value::list_of_results(results))
    }

    fn outcome_of_decider(&self, decider: usize, mut outcomes: Vec<Flow>) -> Flow {
        self.run.effect_at(self.key.clone(), "decider", || Ok(decider))?;

        // A branch that waited for the caller is cancelled by now, and still has its `finally` to run.
        for (index, outcome) in outcomes.iter_mut().enumerate() {
            if matches!(outcome, Err(Halt::Waiting(_))) {
                *outcome = self.run_branch(index);
            }
        }

        self.pass_failure_on(decider);
        check_none_waits(&outcomes)?;
        outcomes.swap_remove(decider)
    }

    /// Lets a `retry()` after the branches repeat the failure of this one.
    fn pass_failure_on(&self, index: usize) {
        *self.outer.last_failure.lock() = self.branches[index].last_failure.lock().clone();
    }
}

/// Halts with the tasks of all branches that wait for the caller, if any does.
fn check_none_waits(outcomes: &[Flow]) -> Flow<()> {
    let mut tasks = Vec::new();
    for outcome in outcomes {
        if let Err(Halt::Waiting(waiting)) = outcome {
            tasks.extend_from_slice(waiting);
        }
    }
    if tasks.is_empty() { Ok(()) } else { Err(Halt::Waiting(tasks)) }
}
