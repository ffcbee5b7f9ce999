//! The place of one result in a request: how a new text goes there, and how the old one comes back.

use std::hash::BuildHasher;
use std::rc::Rc;

use tersely_pack::internal::{parts, quoted, raw};

use super::Report;
use crate::call::Call;
use crate::error::Result;
use crate::formats::Format;
use crate::history::History;
use crate::outcome::Rewritten;
use crate::outline;
use crate::rewriter::{Shape, ToolResult};

pub(super) struct Slot<'r> {
    /// The part of the request that a new text replaces.
    pub(super) spelled: &'r str,
    pub(super) form: Form<'r>,
    pub(super) text: String,
    pub(super) call: Rc<Call>,
    pub(super) is_error: bool,
    /// Whether the model has spoken since the result before.
    pub(super) begins_turn: bool,
    /// Whether the model no longer has the results before it.
    pub(super) begins_history: bool,
}

pub(super) enum Form<'r> {
    /// A JSON string. `holder` is the block or object that has it as its text.
    String { holder: Option<Holder<'r>> },
    /// Several text blocks, each with an item of a list. The last one takes the new text.
    Blocks { texts: Vec<String>, last: &'r str, last_string: &'r str },
    /// JSON of the request itself. An object with the text under this key takes its place.
    Value { text_key: &'static str },
}

#[derive(Clone, Copy)]
pub(super) struct Holder<'r> {
    pub(super) spelled: &'r str,
    /// The JSON of its `type`.
    pub(super) kind: Option<&'r str>,
    /// The key under which it would have a JSON value. None if it would be the value itself.
    pub(super) value_key: Option<&'static str>,
}

impl Holder<'_> {
    /// What the holder was when it held a JSON value in place of a text.
    fn with_value(self, json: &str) -> String {
        match self.value_key {
            Some(key) => format!("{{\"{key}\":{json}}}"),
            None => json.into(),
        }
    }
}

impl<'r> Slot<'r> {
    pub(super) fn result(&self) -> ToolResult<'_> {
        let shape = match self.form {
            Form::String { .. } => Shape::Text,
            Form::Blocks { .. } => Shape::Blocks,
            Form::Value { .. } => Shape::Value,
        };
        ToolResult { text: &self.text, call: &self.call, is_error: self.is_error, shape }
    }

    pub(super) fn is_string(&self) -> bool {
        matches!(self.form, Form::String { .. })
    }

    /// Brings a history up to this result.
    pub(super) fn begin(&self, history: &mut History) {
        if self.begins_history {
            *history = History::default();
        }
        if self.begins_turn {
            history.next_turn();
        }
    }

    /// A hash of all that the rewriter learns from this result.
    pub(super) fn fingerprint(&self, hasher: &impl BuildHasher) -> u64 {
        let ToolResult { text, call, is_error, shape } = self.result();
        // A call moves when the system prompt changes, and says the same.
        let mut call = call.clone();
        call.place = 0..0;
        hasher.hash_one((text, call, is_error, shape, self.begins_turn, self.begins_history))
    }

    /// `request` is the text that the slot was found in.
    pub(super) fn report(&self, request: &str, rewritten: Rewritten) -> Report {
        Report {
            tool: self.call.tool.clone(),
            offset: raw::offset(request, self.spelled),
            before: self.texts_before(),
            rewritten,
        }
    }

    fn texts_before(&self) -> Vec<String> {
        match &self.form {
            Form::Blocks { texts, .. } => texts.clone(),
            _ => vec![self.text.clone()],
        }
    }

    /// What takes the place of `spelled`.
    pub(super) fn with_text(&self, text: &str) -> String {
        match &self.form {
            Form::String { .. } => quoted(text),
            Form::Blocks { last, last_string, .. } => with_string(last, last_string, text),
            Form::Value { text_key } => format!("{{\"{text_key}\":{}}}", quoted(text)),
        }
    }

    /// The part of the request to replace, and the result as it was sent.
    pub(super) fn restored(&self, outline: &str) -> Result<(&'r str, String)> {
        // These two formats were not sent as strings, so the whole holder gives way to them.
        if let Form::String { holder: Some(holder) } = self.form {
            match outline::only_data(outline) {
                Some((Format::JsonValue, json)) => {
                    return Ok((holder.spelled, holder.with_value(json)));
                }
                Some((Format::JsonBlocks, json)) => {
                    return Ok((holder.spelled, self.as_blocks(holder, json)));
                }
                _ => {}
            }
        }
        Ok((self.spelled, quoted(&outline::render(outline)?)))
    }

    /// A text block for each item of a list. The last is the holder, which keeps its other members.
    fn as_blocks(&self, holder: Holder, json: &str) -> String {
        let items: Vec<_> = parts(json).map(|(_, item)| item).collect();
        let Some((last, others)) = items.split_last() else {
            return with_string(holder.spelled, self.spelled, json);
        };

        let kind = holder.kind.map_or(String::new(), |kind| format!("\"type\":{kind},"));
        let mut blocks: Vec<_> =
            others.iter().map(|item| format!("{{{kind}\"text\":{}}}", quoted(item))).collect();
        blocks.push(with_string(holder.spelled, self.spelled, last));
        blocks.join(",")
    }
}

/// A block with another text in place of one of its strings.
fn with_string(block: &str, string: &str, text: &str) -> String {
    let start = raw::offset(block, string);
    let end = start + string.len();
    format!("{}{}{}", &block[..start], quoted(text), &block[end..])
}
