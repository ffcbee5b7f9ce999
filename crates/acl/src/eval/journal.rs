//! The record by which a run goes on in another process.
//!
//! A resumed run is evaluated again from its start. Whatever reads or changes the world is an
//! *effect*, numbered within its branch, and one that is in the journal gives its old result.
//! So the order of a program's effects, their kinds and their results are all a stored format.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU32, Ordering};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Flow, Frame, Halt, Run};
use crate::agent::Answer;
use crate::effects::Event;
use crate::session::{self, StateFile};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Journal {
    pub(crate) source: String,
    pub(crate) session: String,
    pub(crate) allows_exec: bool,
    /// The session's count of alerts when the run began.
    pub(crate) alerts: u64,
    /// The kind and the result of each effect, by its key.
    effects: BTreeMap<String, (String, serde_json::Value)>,
    /// How many tasks the run has made.
    pub(super) tasks: u32,
    /// The ids of the tasks that the run waits for.
    pub(crate) waiting: Vec<String>,
    pub(crate) answers: BTreeMap<String, Answer>,
    /// The ids of the tasks that were cancelled while the run waited for them.
    pub(crate) cancelled: Vec<String>,
    /// By task, what its agent has asked a person so far.
    pub(super) questions: BTreeMap<String, Vec<Question>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Question {
    pub(super) asked: String,
    pub(super) reply: Option<String>,
}

impl Journal {
    pub(crate) fn new(source: &str, session: &str, allows_exec: bool, alerts: u64) -> Self {
        Self {
            source: source.into(),
            session: session.into(),
            allows_exec,
            alerts,
            ..Self::default()
        }
    }

    /// Enters a person's reply to a task's open question. If none is open, the reply is a remark for the agent.
    pub(crate) fn reply(&mut self, task: &str, reply: &str) {
        let questions = self.questions.entry(task.into()).or_default();
        match questions.last_mut() {
            Some(open) if open.reply.is_none() => open.reply = Some(reply.into()),
            _ => questions.push(Question { asked: String::new(), reply: Some(reply.into()) }),
        }
    }
}

impl StateFile for Journal {
    const FOLDER: &str = "waiting";
}

/// Gives the effects of one branch their keys, which don't depend on how the threads are scheduled.
#[derive(Default)]
pub(crate) struct EffectKeys {
    /// Empty outside concurrent branches.
    branch: String,
    count: AtomicU32,
}

impl EffectKeys {
    /// `fork_key` is the key of the `Promise.all` or `Promise.race` that the branch belongs to.
    pub(crate) fn of_branch(fork_key: &str, index: usize) -> Self {
        Self { branch: format!("{fork_key}/{index}"), count: AtomicU32::new(0) }
    }

    pub(crate) fn next(&self) -> String {
        format!("{}.{}", self.branch, self.count.fetch_add(1, Ordering::Relaxed))
    }
}

impl Run<'_> {
    /// Does the branch's next effect and records its result, or returns the result that is recorded.
    pub(crate) fn effect<T: Serialize + DeserializeOwned>(
        &self,
        frame: &Frame,
        kind: &str,
        act: impl FnOnce() -> Flow<T>,
    ) -> Flow<T> {
        self.effect_at(frame.effect_keys.next(), kind, || {
            if frame.stop.is_requested() { Err(Halt::Stopped) } else { act() }
        })
    }

    /// Like `effect`, with a key of the caller's choice, and whether or not a stop is requested.
    pub(crate) fn effect_at<T: Serialize + DeserializeOwned>(
        &self,
        key: String,
        kind: &str,
        act: impl FnOnce() -> Flow<T>,
    ) -> Flow<T> {
        if let Some(recorded) = self.recorded(&key, kind) {
            tracing::trace!(key, kind, "replaying an effect");
            return recorded;
        }

        tracing::trace!(key, kind, "doing an effect");
        let result = act();
        // An effect that waits is not finished, so the resumed run does it again.
        if !matches!(result, Err(Halt::Waiting(_))) {
            let recorded = serde_json::to_value(&result).map_err(Halt::fault)?;
            self.journal.lock().effects.insert(key, (kind.into(), recorded));
        }
        result
    }

    pub(crate) fn recorded<T: DeserializeOwned>(&self, key: &str, kind: &str) -> Option<Flow<T>> {
        let journal = self.journal.lock();
        let (recorded_kind, result) = journal.effects.get(key)?;
        if recorded_kind == kind
            && let Ok(result) = Flow::<T>::deserialize(result)
        {
            return Some(result);
        }

        tracing::debug!(key, kind, recorded_kind, "a recorded effect doesn't fit");
        Some(Err(Halt::fault(
            "the saved state of this run doesn't match its program, so it can't continue",
        )))
    }

    /// Tells the user something, as an effect, so that a resumed run doesn't tell it again.
    pub(crate) fn notice(&self, frame: &Frame, text: &str) -> Flow<()> {
        self.effect(frame, "notice", || {
            self.effects.report(Event::Notice(text));
            Ok(())
        })
    }

    /// Reads a file of the session. This must be called within an effect.
    pub(super) fn load<T: StateFile>(&self) -> Flow<T> {
        Ok(session::load(self.effects, &self.session)?)
    }

    /// The patterns of the disabled methods. This must be called within an effect.
    pub(crate) fn disabled(&self) -> Flow<BTreeSet<String>> {
        Ok(session::disabled::of_session(self.effects, &self.session)?)
    }

    /// Changes a file of the session, as an effect.
    pub(crate) fn store<T: StateFile>(
        &self,
        frame: &Frame,
        change: impl FnMut(&mut T),
    ) -> Flow<()> {
        self.effect(frame, T::FOLDER, || Ok(session::change(self.effects, &self.session, change)?))
    }
}
