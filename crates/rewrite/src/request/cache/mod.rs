//! Remembers conversations, so that a turn costs little more than its new results.
//!
//! It never changes what is written: the bytes are those of [`shrink`](super::shrink). There are three ways to them.
//!
//! 1. The request's list begins with the bytes of a remembered one. Only the rest is parsed.
//! 2. The request's first results are those of a remembered one. It is parsed, and only new results are rewritten.
//! 3. All results are rewritten.

mod state;

use std::collections::VecDeque;
use std::hash::RandomState;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tersely_pack::internal::raw;

use super::slot::Slot;
use super::tape::find_first_item;
use super::walk::{Conversation, LIST_KEYS, walk};
use super::{Report, shrink_walked};
use crate::error::Result;
use crate::mark::Marked;
use crate::rewriter::Rewriter;
use state::{State, Walked};

/// Conversations are found by a scan, which this keeps short.
const MAX_CONVERSATIONS: usize = 4096;
/// At least so many fit, so that no one conversation evicts all others.
const MIN_CONVERSATIONS: usize = 4;

/// The conversations that were shrunk last. `N` is what the caller keeps of each result's [`Report`].
pub struct Cache<N> {
    rewriter: Rewriter,
    max_bytes: usize,
    /// The least recently used comes first. One that is in use is taken out, so no request waits for another.
    states: Mutex<VecDeque<Box<State<N>>>>,
    /// It is keyed at random, so that no client can make its results pass for another's.
    hasher: RandomState,
}

/// A request with its results rewritten.
pub struct Turn<N> {
    /// The body to send. None if that is the one that came.
    pub request: Option<String>,
    /// For each result, in their order.
    pub notes: Vec<N>,
    /// So many of the first results were remembered, and not rewritten again.
    pub remembered: usize,
    /// So many of the first results stand before the model's last reply.
    pub answered: usize,
    /// How many bytes of the request were not parsed.
    pub skipped_bytes: usize,
}

impl<N: From<Report> + Clone> Cache<N> {
    /// One that holds about `max_bytes` at most.
    pub fn new(rewriter: Rewriter, max_bytes: usize) -> Self {
        Self { rewriter, max_bytes, states: Mutex::default(), hasher: RandomState::new() }
    }

    /// About how much memory it holds.
    pub fn bytes(&self) -> usize {
        self.states().iter().map(|state| state.bytes()).sum()
    }

    /// As [`shrink`](super::shrink).
    ///
    /// # Errors
    ///
    /// The same as there.
    pub fn shrink(&self, request: &str) -> Result<Turn<N>> {
        if let Some(turn) = self.resume(request) {
            return Ok(turn);
        }

        let conversation = walk(request)?;
        if conversation.slots.is_empty() || conversation.slots.iter().any(has_numbered_mark) {
            return self.shrink_uncached(request, &conversation);
        }

        let fingerprints = self.fingerprints(&conversation);
        let found = self.take_best(|state| state.shared_results(&conversation, &fingerprints));
        let mut state = found.unwrap_or_else(|| State::new(&conversation).into());
        state.forget_prefix();

        let walked =
            Walked { text: request, conversation: &conversation, fingerprints: &fingerprints };
        let turn = state.advance(&self.rewriter, &walked);
        self.put(state);
        Ok(turn)
    }

    /// Shrinks a request without parsing the part that is remembered. None if that can't be done exactly.
    fn resume(&self, request: &str) -> Option<Turn<N>> {
        let (head, list) = request.split_at_checked(find_first_item(request, &LIST_KEYS)?)?;
        let mut state = self.take_best(|state| state.shared_bytes(list))?;

        // The prefix is whole items, so the request is valid JSON just if it is so without them.
        let shortened = [head, &list[state.prefix_bytes()..]].concat();
        let mut turn = None;
        if let Ok(conversation) = walk(&shortened)
            && conversation.list_start == head.len()
            && !conversation.slots.iter().any(has_numbered_mark)
        {
            let fingerprints = self.fingerprints(&conversation);
            let walked = Walked {
                text: &shortened,
                conversation: &conversation,
                fingerprints: &fingerprints,
            };
            if state.is_continued_by(&walked) {
                turn = Some(state.advance(&self.rewriter, &walked));
            }
        }

        self.put(state);
        turn
    }

    /// What a mark means depends on the marks after it, so a history that the client keeps shrunk is read whole.
    fn shrink_uncached(&self, request: &str, conversation: &Conversation) -> Result<Turn<N>> {
        let shrunk = shrink_walked(&self.rewriter, request, conversation)?;
        Ok(Turn {
            request: if shrunk.is_changed { Some(shrunk.request) } else { None },
            notes: shrunk.reports.into_iter().map(N::from).collect(),
            remembered: 0,
            answered: answered_results(request, conversation),
            skipped_bytes: 0,
        })
    }

    fn fingerprints(&self, conversation: &Conversation) -> Vec<u64> {
        conversation.slots.iter().map(|slot| slot.fingerprint(&self.hasher)).collect()
    }

    /// Takes out the state that shares most with a request. Of equals, that is the one used last.
    fn take_best(&self, shared: impl Fn(&State<N>) -> usize) -> Option<Box<State<N>>> {
        let mut states = self.states();
        let scores = states.iter().map(|state| shared(state)).zip(0..);
        let (_, index) = scores.filter(|(score, _)| *score > 0).max()?;
        states.remove(index)
    }

    fn put(&self, mut state: Box<State<N>>) {
        let max_own_bytes = self.max_bytes / MIN_CONVERSATIONS;
        if state.bytes() > max_own_bytes {
            // Images make a prefix large, and without it the results may still fit.
            state.forget_prefix();
        }
        if state.bytes() > max_own_bytes {
            return;
        }

        let mut states = self.states();
        states.push_back(state);
        let mut bytes: usize = states.iter().map(|state| state.bytes()).sum();
        while (bytes > self.max_bytes || states.len() > MAX_CONVERSATIONS)
            && let Some(evicted) = states.pop_front()
        {
            bytes -= evicted.bytes();
            tracing::debug!(bytes = evicted.bytes(), "evicted a conversation");
        }
    }

    fn states(&self) -> MutexGuard<'_, VecDeque<Box<State<N>>>> {
        // No state is changed under the lock, so a panic leaves the list sound.
        self.states.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn has_numbered_mark(slot: &Slot) -> bool {
    Marked::parse(&slot.text).is_some_and(|marked| marked.mark.number().is_some())
}

/// How many results stand before the model's last reply.
fn answered_results(text: &str, conversation: &Conversation) -> usize {
    conversation.turn_starts.last().map_or(0, |&start| results_before(text, conversation, start))
}

fn results_before(text: &str, conversation: &Conversation, offset: usize) -> usize {
    conversation.slots.partition_point(|slot| raw::offset(text, slot.spelled) < offset)
}
