//! Reads the log in order, and keeps what a query wants, with what later messages did to it.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::own_ids::OwnIds;
use super::questions::{Questions, is_question};
use super::{LogEntry, Query, parent_names, thread_named_by};
use crate::types::letter::Letter;

pub(super) struct Filter {
    query: Query,
    /// The queues of the query's agent.
    queues: Vec<String>,
    kept: BTreeMap<u64, LogEntry>,
    in_thread: HashSet<u64>,
    own_ids: OwnIds,
    questions: Questions,
}

impl Filter {
    pub(super) fn new(query: Query, queues: Vec<String>) -> Self {
        Self {
            query,
            queues,
            kept: BTreeMap::new(),
            in_thread: HashSet::default(),
            own_ids: OwnIds::default(),
            questions: Questions::default(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.kept.len()
    }

    /// What was kept since the last call.
    pub(super) fn take(&mut self) -> Vec<LogEntry> {
        // What is handed out can't be changed by later messages, so only the thread is remembered.
        let kept = std::mem::take(&mut self.kept);
        self.own_ids.latest.retain(|_, seq| self.in_thread.contains(seq));
        self.questions = Questions::default();

        // `last` limits only the first call. After it, a follower gets everything.
        let surplus = match self.query.last.take() {
            Some(last) => kept.len().saturating_sub(last),
            None => 0,
        };
        kept.into_values().skip(surplus).collect()
    }

    pub(super) fn read_all(&mut self, letters: Vec<Letter>) {
        for letter in letters {
            self.read(letter);
        }
    }

    fn read(&mut self, letter: Letter) {
        let is_in_thread = self.is_in_thread(&letter);
        self.apply_effects(&letter);
        let is_kept = (is_in_thread || self.query.thread.is_none())
            && self.query.matches(&letter, &self.queues)
            && (!self.query.only_unanswered || is_question(&letter));

        if is_in_thread {
            self.in_thread.insert(letter.seq());
        }
        self.own_ids.add(&letter);
        if is_kept {
            self.keep(letter);
        }
    }

    fn keep(&mut self, letter: Letter) {
        if self.query.only_unanswered {
            self.questions.ask(&letter);
        }
        self.kept.insert(letter.seq(), LogEntry { letter, superseded_by: None });

        // A later question may yet be answered, and then an earlier one is among the last.
        if !self.query.only_unanswered && self.query.last.is_some_and(|last| self.kept.len() > last)
        {
            self.kept.pop_first();
        }
    }

    fn is_in_thread(&self, letter: &Letter) -> bool {
        let Some(thread) = self.query.thread.as_deref() else { return false };
        if letter.has_name(thread) {
            return true;
        }
        if let Some(named) = thread_named_by(letter) {
            return named == thread;
        }
        parent_names(letter).any(|name| {
            name == thread
                || self
                    .own_ids
                    .resolve(name, letter)
                    .is_some_and(|seq| self.in_thread.contains(&seq))
        })
    }

    fn apply_effects(&mut self, letter: &Letter) {
        for name in letter.ids("supersedes") {
            let Some(seq) = self.own_ids.resolve(name, letter) else { continue };
            if let Some(entry) = self.kept.get_mut(&seq) {
                entry.superseded_by = Some(letter.id());
            }
            if self.query.only_unanswered {
                self.close(seq);
            }
        }
        for seq in self.questions.answered_by(letter, |name| self.own_ids.resolve(name, letter)) {
            self.close(seq);
        }
    }

    fn close(&mut self, question: u64) {
        self.questions.close(question);
        self.kept.remove(&question);
    }
}
