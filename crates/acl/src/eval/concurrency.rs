//! `Promise.all` and `Promise.race`: each branch has a thread.

use parking_lot::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use super::judgement::is_readonly_request;
use super::retry::LastFailure;
use super::{Flow, Frame, Halt, Run, STACK_BYTES};
use crate::names::Meaning;
use crate::syntax::{Kind, Node};
use crate::value::Value;

const MOST_THREADS: usize = 256;

struct Branches<'n> {
    key: String,
    steps: &'n [Node],
    /// For each, whether it is to stop.
    ends: Vec<Arc<AtomicBool>>,
    last_failures: Vec<Arc<Mutex<LastFailure>>>,
    /// The places of those that may change files.
    writers: Vec<usize>,
}

impl Branches<'_> {
    fn frame(&self, place: usize, outer: &Frame) -> Frame {
        let branch = Arc::new((format!("{}/{place}", self.key), AtomicU32::new(0)));
        // A branch that is evaluated again begins as it did the first time.
        let last_failure = self.last_failures[place].clone();
        *last_failure.lock() = outer.last_failure.lock().clone();
        Frame {
            branch,
            stop: outer.stop.or(&self.ends[place]),
            last_failure,
            has_writing_sibling: outer.has_writing_sibling
                || self.writers.iter().any(|&writer| writer != place),
            ..outer.clone()
        }
    }

    /// Lets a `retry` after the branches repeat the failure of the one that decided their outcome.
    fn hand_failure_on(&self, place: usize, outer: &Frame) {
        *outer.last_failure.lock() = self.last_failures[place].lock().clone();
    }

    fn end_all_but(&self, place: usize) {
        self.ends
            .iter()
            .enumerate()
            .for_each(|(own, end)| end.store(own != place, Ordering::SeqCst));
    }
}

fn waiting(outcomes: &[Flow]) -> Flow<()> {
    let tasks = outcomes.iter().filter_map(|outcome| {
        if let Err(Halt::Waiting(tasks)) = outcome { Some(tasks.clone()) } else { None }
    });
    Some(tasks.flatten().collect::<Vec<_>>())
        .filter(|tasks| !tasks.is_empty())
        .map_or(Ok(()), |tasks| Err(Halt::Waiting(tasks)))
}

impl Run<'_> {
    pub(super) fn concurrently(&self, is_race: bool, arguments: &[Node], frame: &Frame) -> Flow {
        let steps =
            if let [Node { kind: Kind::List(steps), .. }] = arguments { steps } else { arguments };
        let branches = Branches {
            key: frame.next_key(),
            steps,
            ends: steps.iter().map(|_| Arc::default()).collect(),
            last_failures: steps.iter().map(|_| Arc::default()).collect(),
            writers: (0..steps.len())
                .filter(|&place| !self.only_reads(&steps[place], frame))
                .collect(),
        };
        let fits =
            self.threads.fetch_add(steps.len(), Ordering::SeqCst) + steps.len() <= MOST_THREADS;
        let outcome = match fits {
            true => self.run_branches(is_race, &branches, frame),
            false => Err(Halt::Fault(format!(
                "more than the limit of {MOST_THREADS} steps would run at once"
            ))),
        };
        self.threads.fetch_sub(steps.len(), Ordering::SeqCst);
        outcome
    }

    /// Whether a step is one call of a read-only function, with no step among its arguments.
    fn only_reads(&self, step: &Node, frame: &Frame) -> bool {
        let Some((name, arguments)) = step.as_call() else { return false };
        let is_step = |node: &Node| matches!(node.kind, Kind::Call(..) | Kind::Method(..));
        if arguments.iter().any(|argument| argument.has(&is_step)) {
            return false;
        }

        match self.names().resolve(name, &frame.stack, |_| false) {
            Ok(Meaning::Method(method)) => method.is_readonly || is_readonly_request(&method.name),
            Ok(Meaning::Builtin(builtin)) => is_readonly_request(builtin.0),
            _ => false,
        }
    }

    fn run_branches(&self, is_race: bool, branches: &Branches, frame: &Frame) -> Flow {
        // The branch that ended the others: the first to end in a race, or one that raised an alert.
        let decider = OnceLock::new();
        if let Some(place) = self
            .recorded::<usize>(&branches.key, "decider")
            .transpose()?
            .filter(|&place| place < branches.steps.len())
        {
            branches.end_all_but(*decider.get_or_init(|| place));
        }
        let run = |place: usize| {
            let outcome = self.step(&branches.steps[place], &branches.frame(place, frame));
            let decides = matches!(outcome, Err(Halt::Alert(_)))
                || (is_race && !matches!(outcome, Err(Halt::Waiting(_))));
            if decides && decider.set(place).is_ok() {
                branches.end_all_but(place);
            }
            outcome
        };
        let mut outcomes: Vec<Flow> = std::thread::scope(|scope| {
            let start = |place| {
                std::thread::Builder::new()
                    .stack_size(STACK_BYTES)
                    .spawn_scoped(scope, move || run(place))
                    .ok()
            };
            let threads: Vec<_> = (0..branches.steps.len()).map(start).collect();
            let broken = || Err(Halt::Fault("a concurrent step could not be run".into()));
            threads
                .into_iter()
                .map(|thread| thread.and_then(|thread| thread.join().ok()).unwrap_or_else(broken))
                .collect()
        });
        let Some(&place) = decider.get() else {
            waiting(&outcomes)?;
            if let Some(place) = outcomes.iter().position(Result::is_err) {
                branches.hand_failure_on(place, frame);
            }
            // A branch that was stopped or is wrong says more than one that failed.
            outcomes.sort_by_key(|outcome| matches!(outcome, Ok(_) | Err(Halt::Failed(..))));
            return Value::List(outcomes.into_iter().collect::<Flow<_>>()?)
                .bounded()
                .or(Ok(Value::Nothing));
        };
        self.effect_at(branches.key.clone(), "decider", || Ok(place))?;
        // A branch that waited for the caller is now stopped, and has its `finally` to run.
        for (own, outcome) in outcomes
            .iter_mut()
            .enumerate()
            .filter(|(_, outcome)| matches!(outcome, Err(Halt::Waiting(_))))
        {
            *outcome = run(own);
        }
        branches.hand_failure_on(place, frame);
        waiting(&outcomes).and(outcomes.swap_remove(place))
    }
}
