//! Runs a program. Every effect goes through the `Effects`, and is written in the journal.

mod builtins;
mod calls;
mod commands;
mod concurrency;
mod delegation;
mod flow;
mod journal;
mod judgement;
mod program;
mod retry;
mod script;
mod variables;

use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use serde::{Deserialize, Serialize};

pub(crate) use self::commands::test_command;
pub(crate) use self::journal::Journal;
pub(crate) use self::program::{EVENTS, sources};
use self::retry::LastFailure;
pub(crate) use self::script::script_of;
pub(crate) use self::variables::property_of_project;
use crate::agent::Task;
use crate::effects::Effects;
use crate::names::Names;
use crate::problem::Problem;
use crate::stop::Stop;
use crate::value::Value;

/// Enough for the deepest evaluation, also unoptimised.
pub(crate) const STACK_BYTES: usize = 64 << 20;

pub(crate) type Flow<T = Value> = Result<T, Halt>;

/// Why evaluation doesn't go on to the next step.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Halt {
    /// A step failed: why, and what it gave. Only this can be caught.
    Failed(String, Value),
    /// The program is wrong, or passes a limit.
    Fault(String),
    Alert(String),
    Stopped,
    /// The caller must do these first. Nothing more runs, not even `finally`.
    Waiting(Vec<Task>),
}

impl Halt {
    fn failed(why: impl Into<String>) -> Self {
        Self::Failed(why.into(), Value::Nothing)
    }
}

impl From<Problem> for Halt {
    fn from(problem: Problem) -> Self {
        Self::Fault(problem.to_string())
    }
}

pub(crate) struct Run<'h> {
    effects: &'h dyn Effects,
    id: String,
    session: String,
    allows_exec: bool,
    journal: Mutex<Journal>,
    names: Mutex<Arc<Names>>,
    /// The session's variables, as far as this run has read or set them.
    variables: Mutex<BTreeMap<String, Option<Value>>>,
    /// What this process has done, for the session's history.
    done: Mutex<Vec<String>>,
    steps: AtomicUsize,
    threads: AtomicUsize,
}

/// Where a step is evaluated.
#[derive(Clone)]
struct Frame {
    /// The name of its concurrent branch, and the number of that branch's next effect.
    branch: Arc<(String, AtomicU32)>,
    stop: Stop,
    /// Parameters and items of loops, the innermost last.
    locals: Arc<Vec<(String, Value)>>,
    /// The methods that are running.
    stack: Arc<Vec<String>>,
    /// What the innermost method is for, and what the step before gave, for an agent.
    purpose: Option<Arc<str>>,
    before: Option<Arc<str>>,
    depth: usize,
    is_readonly: bool,
    /// Whether its result is another step's argument, and so isn't shown.
    is_captured: bool,
    /// Whether its failure is only the answer to an `if`.
    is_condition: bool,
    /// The event whose handler it is in.
    event: Option<&'static str>,
    /// What `retry` would run. Each concurrent branch has its own.
    last_failure: Arc<Mutex<LastFailure>>,
    /// Whether it follows a failure, as in `catch`.
    is_recovering: bool,
    /// Whether a concurrent branch may change files meanwhile.
    has_writing_sibling: bool,
}

impl Frame {
    fn new(stop: Stop) -> Self {
        let (branch, locals, stack) = Default::default();
        Self {
            branch,
            stop,
            locals,
            stack,
            purpose: None,
            before: None,
            depth: 0,
            is_readonly: false,
            is_captured: false,
            is_condition: false,
            event: None,
            last_failure: Arc::default(),
            is_recovering: false,
            has_writing_sibling: false,
        }
    }

    fn with(&self, name: &str, value: Value) -> Self {
        let mut frame = self.clone();
        Arc::make_mut(&mut frame.locals).push((name.into(), value));
        frame
    }

    fn captured(&self) -> Self {
        Self { is_captured: true, ..self.clone() }
    }
}

impl<'h> Run<'h> {
    pub(crate) fn new(effects: &'h dyn Effects, id: String, journal: Journal) -> Self {
        let (session, allows_exec) = (journal.session.clone(), journal.allows_exec);
        let (names, variables, done, steps, threads) = Default::default();
        Self {
            effects,
            id,
            session,
            allows_exec,
            journal: Mutex::new(journal),
            names,
            variables,
            done,
            steps,
            threads,
        }
    }

    fn names(&self) -> Arc<Names> {
        self.names.lock().clone()
    }

    pub(crate) fn into_journal(self) -> Journal {
        self.journal.into_inner()
    }
}
