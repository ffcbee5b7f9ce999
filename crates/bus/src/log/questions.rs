//! Which messages ask something, and which of those are still open.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use tersely_message::a2al::Pattern;

use crate::types::letter::Letter;
use crate::types::name::Queue;

pub(super) fn is_question(letter: &Letter) -> bool {
    let command = letter.message().command();
    let note = match letter.note() {
        Some(note) if command == "NOTE" => note,
        _ => return matches!(command, "REQ" | "GET"),
    };
    if note.get("topic").is_some_and(ends_with_question_mark) {
        return true;
    }

    let facts = note.facts();
    if !facts.is_empty() {
        return facts
            .iter()
            .any(|fact| matches!(fact.pattern, Pattern::Question | Pattern::TermRequest));
    }

    // A body with no facts is prose.
    let Some(body) = note.body() else { return false };
    prose_lines(body).any(|line| {
        ends_with_question_mark(line) || line.contains("? ") || line.contains(['？', '؟'])
    })
}

/// Markdown's emphasis or a bracket may close after the mark.
fn ends_with_question_mark(text: &str) -> bool {
    text.trim_end_matches([' ', '*', '_', ')']).ends_with(['?', '？', '؟'])
}

/// The lines of Markdown that are its writer's own words: not code, a quote or a heading.
fn prose_lines(markdown: &str) -> impl Iterator<Item = &str> {
    let mut is_code = false;
    markdown.lines().map(str::trim).filter(move |line| {
        if line.starts_with("```") || line.starts_with("~~~") {
            is_code = !is_code;
        }
        !is_code && !line.starts_with(['>', '#'])
    })
}

#[derive(Default)]
pub(super) struct Questions {
    /// Each open one with its sender, and for a request whom it asks.
    pub(super) open: BTreeMap<u64, (Arc<str>, Vec<Queue>)>,
    /// The same requests by their route, for a `RES` that names none.
    by_route: HashMap<(Arc<str>, Queue), BTreeSet<u64>>,
}

impl Questions {
    pub(super) fn ask(&mut self, letter: &Letter) {
        let sender = &letter.envelope().sender;
        let is_request = letter.message().command() != "NOTE";
        let asked = if is_request { letter.envelope().queues.clone() } else { Vec::new() };
        for queue in &asked {
            self.by_route.entry((sender.clone(), queue.clone())).or_default().insert(letter.seq());
        }
        self.open.insert(letter.seq(), (sender.clone(), asked));
    }

    pub(super) fn close(&mut self, seq: u64) {
        let Some((sender, asked)) = self.open.remove(&seq) else { return };
        for queue in asked {
            if let Entry::Occupied(mut route) = self.by_route.entry((sender.clone(), queue)) {
                route.get_mut().remove(&seq);
                if route.get().is_empty() {
                    route.remove();
                }
            }
        }
    }

    /// The open ones that a letter answers. `resolve` gives the message that a name in it means.
    pub(super) fn answered_by(
        &self,
        letter: &Letter,
        resolve: impl Fn(&str) -> Option<u64>,
    ) -> Vec<u64> {
        match letter.message().command() {
            "WAIT" => Vec::new(),
            // A `RES` with no link answers each recipient's oldest request to its sender.
            "RES" if letter.reply_links().next().is_none() => letter
                .recipients()
                .filter_map(|asker| self.oldest_request(asker, letter.sender()))
                .collect(),
            _ => {
                let linked = letter.reply_links().filter_map(resolve);
                linked.filter(|&seq| self.is_open_to(seq, letter.sender())).collect()
            }
        }
    }

    fn oldest_request(&self, asker: &str, asked: &str) -> Option<u64> {
        self.by_route.get(&(asker.into(), Queue::new(asked)))?.first().copied()
    }

    /// Whether an agent can answer a question: it is open, and not the agent's own.
    fn is_open_to(&self, seq: u64, agent: &str) -> bool {
        self.open.get(&seq).is_some_and(|(asker, _)| **asker != *agent)
    }
}
