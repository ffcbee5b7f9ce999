//! Runs a program. Every effect goes through [`Effects`], and is written in the journal.
//!
//! The built-in functions are in [`crate::builtins`].

mod calls;
mod control;
mod delegation;
mod frame;
mod journal;
mod last_failure;
mod program;
mod task_prompt;
mod variables;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

pub(crate) use self::frame::Frame;
pub(crate) use self::journal::{EffectKeys, Journal};
pub(crate) use self::last_failure::LastFailure;
pub(crate) use self::program::definition_sources;
pub(crate) use self::task_prompt::{Detail, Request, label_arguments};
use crate::agent::Task;
use crate::effects::Effects;
use crate::names::Names;
use crate::problem::Problem;
use crate::session::SessionError;
use crate::value::{TooLarge, Value};

/// What evaluating a node gives: its value, or the reason not to go on.
pub(crate) type Flow<T = Value> = Result<T, Halt>;

/// Why evaluation doesn't go on to the next step. Journals store it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Halt {
    /// A step failed: why, and what it gave. Only this can be caught.
    Failed(String, Value),
    /// The program is wrong, or exceeds a limit.
    Fault(String),
    Alert(String),
    Stopped,
    /// The caller must do these first. Nothing more runs, not even `finally`.
    Waiting(Vec<Task>),
}

impl Halt {
    /// The failure of a step that gave no value.
    pub(crate) fn failed(reason: impl Display) -> Self {
        Self::Failed(reason.to_string(), Value::Nothing)
    }

    pub(crate) fn fault(reason: impl Display) -> Self {
        Self::Fault(reason.to_string())
    }
}

impl From<Problem> for Halt {
    fn from(problem: Problem) -> Self {
        Self::fault(problem)
    }
}

impl From<SessionError> for Halt {
    fn from(error: SessionError) -> Self {
        Self::fault(error)
    }
}

impl From<TooLarge> for Halt {
    fn from(error: TooLarge) -> Self {
        Self::fault(error)
    }
}

/// One evaluation of a program, which all of its concurrent branches share.
pub(crate) struct Run<'e> {
    pub(crate) effects: &'e dyn Effects,
    id: String,
    pub(crate) session: String,
    pub(crate) allows_exec: bool,
    pub(crate) journal: Mutex<Journal>,
    names: Mutex<Arc<Names>>,
    /// The session's variables, as far as this run has read or set them. `None` is one that isn't set.
    variables: Mutex<BTreeMap<String, Option<Value>>>,
    /// What this process has done, and has yet to add to the session's history.
    new_history: Mutex<Vec<String>>,
    /// How many nodes have been evaluated.
    steps: AtomicUsize,
    /// How many concurrent branches are running.
    pub(crate) threads: AtomicUsize,
}

impl<'e> Run<'e> {
    pub(crate) fn new(effects: &'e dyn Effects, id: String, journal: Journal) -> Self {
        Self {
            effects,
            id,
            session: journal.session.clone(),
            allows_exec: journal.allows_exec,
            journal: Mutex::new(journal),
            names: Mutex::default(),
            variables: Mutex::default(),
            new_history: Mutex::default(),
            steps: AtomicUsize::new(0),
            threads: AtomicUsize::new(0),
        }
    }

    pub(crate) fn names(&self) -> Arc<Names> {
        self.names.lock().clone()
    }

    pub(crate) fn into_journal(self) -> Journal {
        self.journal.into_inner()
    }
}
