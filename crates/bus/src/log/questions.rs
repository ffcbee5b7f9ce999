//! Which messages ask something, and which of those are still open.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use tersely_message::a2al::Pattern;

use crate::letter::Letter;
use crate::name::Queue;

pub(super) fn is_question(letter: &Letter) -> bool {
    let (message, asks) = (letter.message(), |text: &str| {
        text.trim_end_matches([' ', '*', '_', ')']).ends_with(['?', '？'])
    });
    let Some(note) = letter.note().filter(|_| message.command() == "NOTE") else {
        return matches!(message.command(), "REQ" | "GET");
    };
    let (facts, body) = (note.facts(), note.body().unwrap_or_default());
    note.get("topic").is_some_and(asks)
        || facts.iter().any(|fact| matches!(fact.pattern, Pattern::Question | Pattern::TermRequest))
        || (facts.is_empty() && prose_lines(body).any(|line| asks(line) || line.contains("? ")))
}

/// The lines of Markdown that are its writer's own words: not code, a quote or a heading.
fn prose_lines(markdown: &str) -> impl Iterator<Item = &str> {
    let mut is_code = false;
    markdown.lines().map(str::trim).filter(move |line| {
        is_code ^= line.starts_with("```") || line.starts_with("~~~");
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
        let (sender, is_request) =
            (&letter.envelope().sender, letter.message().command() != "NOTE");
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
            "RES" if letter.answers().next().is_none() => {
                let oldest = |asker: &str| {
                    let route = (asker.into(), Queue::spelled(letter.sender()));
                    self.by_route.get(&route)?.first().copied()
                };
                letter.recipients().filter_map(oldest).collect()
            }
            _ => {
                let is_others = |seq: &u64| {
                    self.open.get(seq).is_some_and(|(asker, _)| **asker != *letter.sender())
                };
                letter.answers().filter_map(resolve).filter(is_others).collect()
            }
        }
    }
}
