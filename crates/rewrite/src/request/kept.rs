//! Tells the results of a history that the client kept shrunk from those that only look so.

use super::slot::Slot;
use super::walk::Conversation;
use crate::error::ErrorKind;
use crate::expand::expand_alone;
use crate::mark::{Mark, Marked};
use crate::rewriter::{Rewriter, one_value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum MarkStatus {
    /// It has no numbered mark, or one that was not written for this call.
    Data,
    /// Its number fits its place.
    InPlace,
    /// Its number doesn't fit. That is an error only if it builds on other results.
    OutOfPlace,
}

/// What is known of each result of a request from the marks in it.
pub(super) struct Kept {
    statuses: Vec<MarkStatus>,
    /// The results before this one have been sent as they are.
    sent: usize,
}

impl Kept {
    pub(super) fn none(conversation: &Conversation) -> Self {
        Self { statuses: vec![MarkStatus::Data; conversation.slots.len()], sent: 0 }
    }

    pub(super) fn of(rewriter: &Rewriter, conversation: &Conversation) -> Self {
        let mut kept = Self::none(conversation);
        let mut count = 0;
        let mut format_1 = Format1::default();

        for (index, slot) in conversation.slots.iter().enumerate() {
            if slot.begins_history {
                count = 0;
            }
            count += 1;

            let Some(marked) = Marked::parse(&slot.text) else { continue };
            let status = match marked.mark {
                // The mark was written for another call, so this tool only printed it.
                Mark::Result { call_tag, .. }
                    if slot.call.is_found && call_tag != slot.call.tag() =>
                {
                    MarkStatus::Data
                }
                Mark::Value { .. } if is_damaged(&marked, slot) => MarkStatus::Data,
                Mark::Result { number, .. } | Mark::Value { number, .. } if number < count => {
                    MarkStatus::OutOfPlace
                }
                Mark::Result { number, .. } | Mark::Value { number, .. } => {
                    count = number;
                    format_1.has_ended = true;
                    MarkStatus::InPlace
                }
                Mark::ResultV1 { number } => {
                    format_1.status(rewriter, &conversation.slots[..=index], &marked, number)
                }
                Mark::Json | Mark::Text { .. } => MarkStatus::Data,
            };

            kept.statuses[index] = status;
            if status == MarkStatus::InPlace {
                kept.sent = index;
            }
        }
        kept
    }

    pub(super) fn status(&self, index: usize) -> MarkStatus {
        self.statuses[index]
    }

    pub(super) fn is_sent(&self, index: usize) -> bool {
        index < self.sent
    }

    pub(super) fn has_any(&self) -> bool {
        self.statuses.contains(&MarkStatus::InPlace)
    }
}

/// Whether we may have written a mark that stands alone. A file that is printed may hold one of its own.
pub(super) fn may_be_ours(slot: &Slot) -> bool {
    if slot.call.is_by_program {
        return false;
    }
    !slot.call.is_plain_read() || (slot.call.may_wrap_file && slot.text.contains("\n» unescaped\n"))
}

/// Format 1 numbered its results one after another, and had neither a check nor a tag.
#[derive(Default)]
struct Format1 {
    count: u64,
    /// Whether something has come that no history of format 1 has before its last result.
    has_ended: bool,
}

impl Format1 {
    /// `slots` ends with the result that has the mark.
    fn status(
        &mut self,
        rewriter: &Rewriter,
        slots: &[Slot],
        marked: &Marked,
        number: u64,
    ) -> MarkStatus {
        let [before @ .., slot] = slots else { return MarkStatus::Data };
        let is_chosen = slot.call.tool.as_ref().is_none_or(|tool| rewriter.selection.chooses(tool));
        if slot.call.is_plain_read() || slot.call.is_by_program || slot.is_error || !is_chosen {
            return MarkStatus::Data;
        }
        if self.has_ended || number != self.count + 1 {
            return MarkStatus::OutOfPlace;
        }

        if is_damaged(marked, slot) {
            return MarkStatus::Data;
        }
        if number == 1 && before.iter().any(|slot| was_never_shrunk(rewriter, slot)) {
            self.has_ended = true;
            return MarkStatus::Data;
        }
        self.count = number;
        MarkStatus::InPlace
    }
}

/// Whether a text is wrong, whatever results stand before it.
fn is_damaged(marked: &Marked, slot: &Slot) -> bool {
    expand_alone(marked, &slot.call).is_err_and(|error| error.kind() == ErrorKind::Damaged)
}

/// Whether format 1 would surely have packed a result that stands plain.
fn was_never_shrunk(rewriter: &Rewriter, slot: &Slot) -> bool {
    let is_data = slot.call.gives_data() && slot.call.files.is_empty() && !slot.is_error;
    if !is_data || !slot.is_string() || one_value(&slot.text).is_none() {
        return false;
    }

    let Ok(packed) = rewriter.rewrite(&slot.result(), None).text else { return false };
    // Only a saving of over a fifth counts as sure.
    packed.starts_with("# packed JSON")
        && rewriter.tokens(&[&packed]) * 5 < rewriter.tokens(&[&slot.text]) * 4
}
