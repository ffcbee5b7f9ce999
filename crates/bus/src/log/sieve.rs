//! Reads the log in order, and keeps what a query wants, with what later messages did to it.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::own_ids::OwnIds;
use super::questions::{Questions, is_question};
use super::{LogEntry, Query};
use crate::letter::{Letter, word};

pub(super) struct Sieve {
    query: Query,
    /// The queues of the query's agent.
    queues: Vec<String>,
    kept: BTreeMap<u64, LogEntry>,
    in_thread: HashSet<u64>,
    own_ids: OwnIds,
    questions: Questions,
}

pub(super) fn thread_named_by(letter: &Letter) -> Option<&str> {
    let message = letter.message();
    let stream = word(message, "id").filter(|_| message.command() == "STREAM");
    word(message, "thread").or(word(message, "sid")).or(stream)
}

impl Sieve {
    pub(super) fn new(query: Query, queues: Vec<String>) -> Self {
        let (kept, in_thread, own_ids, questions) = Default::default();
        Self { query, queues, kept, in_thread, own_ids, questions }
    }

    pub(super) fn len(&self) -> usize {
        self.kept.len()
    }

    /// What was kept since the last call.
    pub(super) fn take(&mut self) -> Vec<LogEntry> {
        let (kept, in_thread) = (std::mem::take(&mut self.kept), &self.in_thread);
        self.own_ids.latest.retain(|_, seq| in_thread.contains(seq));
        self.questions = Questions::default();
        let surplus = kept.len().saturating_sub(self.query.last.take().unwrap_or(usize::MAX));
        kept.into_values().skip(surplus).collect()
    }

    pub(super) fn read(&mut self, letter: Letter) {
        let is_in_thread = self.is_in_thread(&letter);
        self.note_effects(&letter);
        let is_kept = (is_in_thread || self.query.thread.is_none())
            && self.query.admits(&letter, &self.queues)
            && (!self.query.only_unanswered || is_question(&letter));
        self.in_thread.extend(is_in_thread.then(|| letter.seq()));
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
        if !self.query.only_unanswered && self.query.last.is_some_and(|last| self.kept.len() > last)
        {
            self.kept.pop_first();
        }
    }

    fn is_in_thread(&self, letter: &Letter) -> bool {
        let Some(thread) = self.query.thread.as_deref() else { return false };
        let mut links = letter.answers().chain(letter.ids("supersedes"));
        let follows = |name| {
            name == thread
                || self
                    .own_ids
                    .resolve(name, letter)
                    .is_some_and(|seq| self.in_thread.contains(&seq))
        };
        letter.is_called(thread)
            || thread_named_by(letter).map_or_else(|| links.any(follows), |own| own == thread)
    }

    fn note_effects(&mut self, letter: &Letter) {
        for name in letter.ids("supersedes") {
            let Some(seq) = self.own_ids.resolve(name, letter) else { continue };
            self.kept.entry(seq).and_modify(|entry| entry.superseded_by = Some(letter.id()));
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
