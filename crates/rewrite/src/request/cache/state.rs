//! What is remembered of one conversation.

use foldhash::HashSet;
use tersely_pack::internal::raw;

use super::super::slot::Slot;
use super::super::walk::Conversation;
use super::super::{Editor, Report};
use super::{Turn, answered_results, results_before};
use crate::history::History;
use crate::rewriter::Rewriter;

/// A result's text is held as lines, as a value, in definitions and rewritten. Each of its lines is indexed.
const COPIES_OF_TEXT: usize = 4;
const BYTES_PER_LINE: usize = 160;
const BYTES_PER_RESULT: usize = 1024;
/// Conversations often begin alike, so the end of a prefix is compared first.
const PROBED_BYTES: usize = 256;

pub(super) struct State<N> {
    list_key: &'static str,
    may_lose_results: bool,
    /// As it is after the last result.
    history: History,
    results: Vec<Remembered<N>>,
    result_bytes: usize,
    call_ids: HashSet<String>,
    prefix: Prefix,
}

struct Remembered<N> {
    fingerprint: u64,
    /// None if it stays as it is.
    text: Option<String>,
    note: N,
}

/// The first items of the list, which the next request is likely to repeat byte for byte.
#[derive(Default)]
struct Prefix {
    /// It ends where a reply of the model begins.
    text: String,
    /// How many results it holds.
    results: usize,
    /// The same items as they are sent.
    rewritten: String,
    is_changed: bool,
}

/// A replacement in the text that was parsed.
struct Edit<'w> {
    spelled: &'w str,
    json: String,
}

/// A request that was parsed without the items of the prefix.
pub(super) struct Walked<'w> {
    pub(super) text: &'w str,
    pub(super) conversation: &'w Conversation<'w>,
    /// Of its results.
    pub(super) fingerprints: &'w [u64],
}

impl<N: From<Report> + Clone> State<N> {
    pub(super) fn new(conversation: &Conversation) -> Self {
        Self {
            list_key: conversation.list_key,
            may_lose_results: conversation.may_lose_results,
            history: History::default(),
            results: Vec::new(),
            result_bytes: 0,
            call_ids: HashSet::default(),
            prefix: Prefix::default(),
        }
    }

    /// An estimate of its memory.
    pub(super) fn bytes(&self) -> usize {
        self.prefix.text.capacity()
            + self.prefix.rewritten.capacity()
            + self.result_bytes
            + self.call_ids.len() * BYTES_PER_LINE
    }

    pub(super) fn prefix_bytes(&self) -> usize {
        self.prefix.text.len()
    }

    pub(super) fn forget_prefix(&mut self) {
        self.prefix = Prefix::default();
    }

    /// The prefix's length if a list begins with it, and otherwise 0.
    pub(super) fn shared_bytes(&self, list: &str) -> usize {
        let prefix = self.prefix.text.as_bytes();
        let Some(start) = list.as_bytes().get(..prefix.len()) else { return 0 };

        let probe = prefix.len().saturating_sub(PROBED_BYTES);
        if start[probe..] == prefix[probe..] && start == prefix { prefix.len() } else { 0 }
    }

    /// The number of its results if a whole conversation begins with them, and otherwise 0.
    pub(super) fn shared_results(
        &self,
        conversation: &Conversation,
        fingerprints: &[u64],
    ) -> usize {
        if self.is_like(conversation) && begins_with(fingerprints, &self.results) {
            self.results.len()
        } else {
            0
        }
    }

    /// Whether the items after the prefix repeat the other results, and mean the same without the prefix as after it.
    pub(super) fn is_continued_by(&self, walked: &Walked) -> bool {
        let conversation = walked.conversation;
        let begins_with_reply = conversation.turn_starts.first() == Some(&conversation.list_start);
        let has_own_calls = conversation.slots.iter().all(|slot| slot.call.is_found)
            && !conversation.missed_ids.iter().any(|id| self.call_ids.contains(id));

        // One result always follows the prefix. Its fingerprint shows whether a compaction came just before.
        self.is_like(conversation)
            && begins_with_reply
            && has_own_calls
            && begins_with(walked.fingerprints, &self.results[self.prefix.results..])
    }

    fn is_like(&self, conversation: &Conversation) -> bool {
        self.list_key == conversation.list_key
            && self.may_lose_results == conversation.may_lose_results
    }

    /// Rewrites the new results, and writes the request.
    pub(super) fn advance(&mut self, rewriter: &Rewriter, walked: &Walked) -> Turn<N> {
        let Walked { text, conversation, fingerprints } = *walked;
        let remembered = self.results.len();

        let mut edits = Vec::new();
        for (index, slot) in conversation.slots.iter().enumerate() {
            let number = self.prefix.results + index;
            if number == self.results.len() {
                self.add_result(rewriter, text, slot, fingerprints[index]);
            }
            if let Some(rewritten) = &self.results[number].text {
                edits.push(Edit { spelled: slot.spelled, json: slot.with_text(rewritten) });
            }
        }

        let turn = Turn {
            request: self.write(walked, &edits),
            notes: self.results.iter().map(|result| result.note.clone()).collect(),
            remembered,
            answered: self.prefix.results + answered_results(text, conversation),
            skipped_bytes: self.prefix.text.len(),
        };
        self.call_ids.extend(conversation.call_ids.iter().cloned());
        self.extend_prefix(walked, &edits);
        turn
    }

    /// The whole request, with the prefix in its place. None if nothing in it changes.
    fn write(&self, walked: &Walked, edits: &[Edit]) -> Option<String> {
        if edits.is_empty() && !self.prefix.is_changed {
            return None;
        }
        let list_start = walked.conversation.list_start;

        let mut request = String::with_capacity(walked.text.len() + self.prefix.rewritten.len());
        request.extend([&walked.text[..list_start], &self.prefix.rewritten]);
        Some(with_edited(request, &walked.text[list_start..], edits))
    }

    fn add_result(&mut self, rewriter: &Rewriter, request: &str, slot: &Slot, fingerprint: u64) {
        slot.begin(&mut self.history);
        let history = if self.may_lose_results { None } else { Some(&mut self.history) };
        let rewritten = rewriter.rewrite(&slot.result(), history);

        let lines = memchr::memchr_iter(b'\n', slot.text.as_bytes()).count();
        self.result_bytes +=
            BYTES_PER_RESULT + COPIES_OF_TEXT * slot.text.len() + BYTES_PER_LINE * lines;

        let text = rewritten.text.as_ref().ok().cloned();
        let note = N::from(slot.report(request, rewritten));
        self.results.push(Remembered { fingerprint, text, note });
    }

    /// Takes more items into the prefix.
    fn extend_prefix(&mut self, walked: &Walked, edits: &[Edit]) {
        let conversation = walked.conversation;
        let Some(end) = stable_end(walked) else { return };
        let results = results_before(walked.text, conversation, end);

        // A result with no call is judged by the request's tools, which the prefix doesn't hold.
        if !conversation.slots[..results].iter().all(|slot| slot.call.is_found) {
            return;
        }

        let items = &walked.text[conversation.list_start..end];
        let edits =
            &edits[..edits.partition_point(|edit| raw::offset(walked.text, edit.spelled) < end)];
        self.prefix.text.push_str(items);
        self.prefix.rewritten =
            with_edited(std::mem::take(&mut self.prefix.rewritten), items, edits);
        self.prefix.results += results;
        self.prefix.is_changed |= !edits.is_empty();
    }
}

/// Where the turn begins that precedes the last result's. Clients move their cache marks within the last two turns.
fn stable_end(walked: &Walked) -> Option<usize> {
    let last_result = raw::offset(walked.text, walked.conversation.slots.last()?.spelled);
    let starts = &walked.conversation.turn_starts;
    let turns = starts.partition_point(|&start| start < last_result);
    Some(starts[turns.checked_sub(2)?])
}

fn begins_with<N>(fingerprints: &[u64], results: &[Remembered<N>]) -> bool {
    let Some(first) = fingerprints.get(..results.len()) else { return false };
    // Conversations often begin alike, so the last results are compared first.
    first.iter().zip(results).rev().all(|(fingerprint, result)| *fingerprint == result.fingerprint)
}

/// A text with a part of the request added. All edits lie within that part.
fn with_edited(text: String, part: &str, edits: &[Edit]) -> String {
    let mut editor = Editor::after(text, part);
    for Edit { spelled, json } in edits {
        editor.replace(spelled, json);
    }
    editor.finish()
}
