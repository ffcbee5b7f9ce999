//! Rewrites the tool results of a request to a model, and leaves every other byte.
//!
//! `walk` finds the results by their shape. To add a provider, write a module like `bedrock`, and call it in `walk`.

mod anthropic;
mod bedrock;
mod cache;
mod gemini;
mod kept;
mod layout;
mod object;
mod openai;
mod slot;
mod tape;
mod thinking;
mod walk;

use tersely_pack::internal::raw;

use crate::document::standalone_outline;
use crate::error::Result;
use crate::history::History;
use crate::mark::Marked;
use crate::outcome::{Kind, Reason, Rewritten};
use crate::rewriter::{Rewriter, leave};
pub use cache::{Cache, Turn};
use kept::{Kept, MarkStatus, may_be_ours};
pub use layout::{Item, Layout};
use slot::Slot;
pub use thinking::{BINDING_BETA, ClaudeApi, drop_unbound_thinking};
use walk::{Conversation, walk};

/// What became of one result of a request.
#[derive(Clone, Debug)]
pub struct Report {
    /// None if the request doesn't say.
    pub tool: Option<String>,
    /// Where it begins in the request.
    pub offset: usize,
    /// The texts that the model would have read.
    pub before: Vec<String>,
    /// What it reads.
    pub rewritten: Rewritten,
}

/// A request with its results rewritten.
#[derive(Clone, Debug)]
pub struct Shrunk {
    /// The body to send.
    pub request: String,
    /// Whether it differs from the body that came.
    pub is_changed: bool,
    /// For each result, in their order.
    pub reports: Vec<Report>,
}

/// Rewrites each result. Its text follows from what stands before it, so a longer conversation begins with the same bytes.
///
/// # Errors
///
/// The text is not a request, or it was kept shrunk and a result has lost one that it builds on.
pub fn shrink(rewriter: &Rewriter, request: &str) -> Result<Shrunk> {
    shrink_walked(rewriter, request, &walk(request)?)
}

fn shrink_walked(
    rewriter: &Rewriter,
    request: &str,
    conversation: &Conversation,
) -> Result<Shrunk> {
    let kept = Kept::of(rewriter, conversation);

    // The server may drop any result from now on, so those that build on others must stop doing so.
    if conversation.may_lose_results && kept.has_any() {
        tracing::debug!("restoring a history that was kept shrunk, as the server may drop results");
        let restored = restore_slots(request, conversation, &kept)?;
        let conversation = walk(&restored)?;
        let shrunk = shrink_slots(rewriter, &restored, &conversation, &Kept::none(&conversation))?;
        return Ok(Shrunk { is_changed: true, ..shrunk });
    }
    shrink_slots(rewriter, request, conversation, &kept)
}

fn shrink_slots(
    rewriter: &Rewriter,
    request: &str,
    conversation: &Conversation,
    kept: &Kept,
) -> Result<Shrunk> {
    let mut editor = Editor::of(request);
    let mut reports = Vec::new();
    let mut history = History::default();

    for (index, slot) in conversation.slots.iter().enumerate() {
        slot.begin(&mut history);
        let result = slot.result();

        let rewritten = if adopt(request, slot, kept.status(index), &mut history)?.is_some() {
            Rewritten { kind: Kind::Text, text: Err(Reason::Kept) }
        } else if kept.is_sent(index) {
            // Later results may point into it as it is.
            leave(&result, Reason::Kept, Some(&mut history))
        } else if conversation.may_lose_results {
            // The server may drop any earlier result, so none can be built on.
            rewriter.rewrite(&result, None)
        } else {
            rewriter.rewrite(&result, Some(&mut history))
        };

        if let Ok(text) = &rewritten.text {
            editor.replace(slot.spelled, &slot.with_text(text));
        }
        reports.push(slot.report(request, rewritten));
    }

    let is_changed = reports.iter().any(|report| report.rewritten.text.is_ok());
    Ok(Shrunk { request: editor.finish(), is_changed, reports })
}

/// Gives each rewritten result its text back.
///
/// # Errors
///
/// The text is not a request, or a result has lost one that it builds on.
pub fn restore(rewriter: &Rewriter, request: &str) -> Result<String> {
    let conversation = walk(request)?;
    restore_slots(request, &conversation, &Kept::of(rewriter, &conversation))
}

fn restore_slots(request: &str, conversation: &Conversation, kept: &Kept) -> Result<String> {
    let mut editor = Editor::of(request);
    let mut history = History::default();

    for (index, slot) in conversation.slots.iter().enumerate() {
        slot.begin(&mut history);
        let mut outline = adopt(request, slot, kept.status(index), &mut history)?;
        if outline.is_none() {
            history.add_plain(&slot.result(), &slot.text);
            if may_be_ours(slot) {
                outline = standalone_outline(&slot.text);
            }
        }

        if let Some(outline) = outline {
            let restored = slot.restored(&outline);
            let (spelled, new) =
                restored.map_err(|error| error.at(request, raw::offset(request, slot.spelled)))?;
            editor.replace(spelled, &new);
        }
    }
    Ok(editor.finish())
}

/// The outline of a result that has a numbered mark of ours, which is then in the history.
fn adopt(
    request: &str,
    slot: &Slot,
    status: MarkStatus,
    history: &mut History,
) -> Result<Option<String>> {
    if status == MarkStatus::Data {
        return Ok(None);
    }
    let Some(marked) = Marked::parse(&slot.text) else { return Ok(None) };

    let adopted = history.adopt(&slot.result(), &marked, status == MarkStatus::InPlace);
    adopted.map_err(|error| error.at(request, raw::offset(request, slot.spelled)))
}

/// The texts of a request's results, each with its call, as a model reads them.
///
/// # Errors
///
/// The text is not a request.
pub fn results(request: &str) -> Result<Vec<Listed>> {
    let conversation = walk(request)?;
    let listed = conversation.slots.into_iter().map(|slot| Listed {
        call: request[slot.call.place.clone()].into(),
        is_file: slot.call.gives_file_text(),
        text: slot.text,
    });
    Ok(listed.collect())
}

/// One result of a request.
#[derive(Clone, Debug)]
pub struct Listed {
    /// Its call, as the request spells it.
    pub call: String,
    /// Whether it counts as the text of a file.
    pub is_file: bool,
    /// Its text.
    pub text: String,
}

/// A request with some of its parts replaced, in their order.
struct Editor<'r> {
    request: &'r str,
    text: String,
    copied: usize,
}

impl<'r> Editor<'r> {
    fn of(request: &'r str) -> Self {
        Self::after(String::with_capacity(request.len()), request)
    }

    /// One that adds to a text. `request` may then be a part of one.
    fn after(text: String, request: &'r str) -> Self {
        Self { request, text, copied: 0 }
    }

    fn replace(&mut self, part: &str, new: &str) {
        let start = raw::offset(self.request, part);
        self.text.extend([&self.request[self.copied..start], new]);
        self.copied = start + part.len();
    }

    fn finish(self) -> String {
        self.text + &self.request[self.copied..]
    }
}
