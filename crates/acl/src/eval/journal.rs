//! The record by which a run goes on in another process.
//!
//! A resumed run is evaluated again from its start. Whatever reads or changes the world is an
//! *effect*, numbered within its branch, and one that is in the journal gives its old result.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Flow, Frame, Halt, Run};
use crate::agent::Answer;
use crate::effects::Event;
use crate::session::{self, Part};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Journal {
    pub(crate) source: String,
    pub(crate) session: String,
    pub(crate) allows_exec: bool,
    /// The session's count of alerts when the run began.
    pub(crate) alerts: u64,
    /// By branch and number, the kind of each effect and its result.
    pub(super) effects: BTreeMap<String, (String, serde_json::Value)>,
    pub(super) tasks: u32,
    /// The ids of the tasks that it waits for.
    pub(crate) waiting: Vec<String>,
    pub(crate) answers: BTreeMap<String, Answer>,
    /// By task, what its agent has asked a person so far.
    pub(super) questions: BTreeMap<String, Vec<Question>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Question {
    pub(super) asked: String,
    pub(super) reply: Option<String>,
}

impl Journal {
    /// Enters a person's reply to a task's open question. Without one, it is a remark for the agent.
    pub(crate) fn reply(&mut self, task: &str, reply: &str) {
        let questions = self.questions.entry(task.into()).or_default();
        let open = questions.pop_if(|question| question.reply.is_none());
        let asked = open.map_or_else(String::new, |question| question.asked);
        questions.push(Question { asked, reply: Some(reply.into()) });
    }
}

impl Part for Journal {
    const FOLDER: &str = "waiting";
}

impl Frame {
    pub(super) fn next_key(&self) -> String {
        format!("{}.{}", self.branch.0, self.branch.1.fetch_add(1, Ordering::Relaxed))
    }
}

impl Run<'_> {
    pub(super) fn effect<T: Serialize + DeserializeOwned>(
        &self,
        frame: &Frame,
        kind: &str,
        act: impl FnOnce() -> Flow<T>,
    ) -> Flow<T> {
        self.effect_at(frame.next_key(), kind, || {
            if frame.stop.is_requested() { Err(Halt::Stopped) } else { act() }
        })
    }

    pub(super) fn effect_at<T: Serialize + DeserializeOwned>(
        &self,
        key: String,
        kind: &str,
        act: impl FnOnce() -> Flow<T>,
    ) -> Flow<T> {
        if let Some(recorded) = self.recorded(&key, kind) {
            return recorded;
        }
        let result = act();
        if !matches!(result, Err(Halt::Waiting(_))) {
            let recorded =
                serde_json::to_value(&result).map_err(|error| Halt::Fault(error.to_string()))?;
            self.journal.lock().effects.insert(key, (kind.into(), recorded));
        }
        result
    }

    pub(super) fn recorded<T: DeserializeOwned>(&self, key: &str, kind: &str) -> Option<Flow<T>> {
        let journal = self.journal.lock();
        let (own, result) = journal.effects.get(key)?;
        let result = Flow::<T>::deserialize(result).ok().filter(|_| own == kind);
        Some(result.unwrap_or_else(|| {
            Err(Halt::Fault(
                "the record of this run doesn't fit its program, so it can't go on".into(),
            ))
        }))
    }

    pub(super) fn notice(&self, frame: &Frame, text: &str) -> Flow<()> {
        self.effect(frame, "notice", || {
            self.effects.tell(Event::Notice(text));
            Ok(())
        })
    }

    pub(super) fn load<T: Part>(&self) -> Flow<T> {
        session::load(self.effects, &self.session).map_err(Halt::Fault)
    }

    pub(super) fn disabled(&self) -> Flow<BTreeSet<String>> {
        session::disabled(self.effects, &self.session).map_err(Halt::Fault)
    }

    pub(super) fn store<T: Part>(&self, frame: &Frame, change: impl FnMut(&mut T)) -> Flow<()> {
        self.effect(frame, T::FOLDER, || {
            session::change(self.effects, &self.session, change).map_err(Halt::Fault)
        })
    }
}
