//! Bodies of requests. Each holds its conversation so far, and so tells of all the requests before it.

use std::collections::{HashMap, VecDeque};

use serde::de::{Error, IgnoredAny};
use tersely_rewrite::request::Layout;

use super::{Format, Output, UNKNOWN_MODEL};
use crate::audit::conversation::{Conversation, Item, Turn, id_of};
use crate::audit::estimate::content_id;

/// A log holds a conversation once for each turn. Waiting for a longer copy saves replaying the shorter ones.
const MAX_WAITING: usize = 32;
const MAX_WAITING_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(super) struct Requests {
    /// Each with the id of all its items. The oldest comes first.
    waiting: VecDeque<(u64, Conversation)>,
}

/// Other files have a list of `messages` too, but not of these.
pub(super) fn is_request(record: &str) -> bool {
    let Ok(layout) = Layout::of(record) else { return false };
    let Some(first) = layout.items.first() else { return false };

    match serde_json::from_str::<HashMap<String, IgnoredAny>>(&record[first.range.clone()]) {
        Ok(keys) => {
            keys.contains_key("role") || keys.contains_key("type") || keys.keys().eq(["parts"])
        }
        Err(_) => layout.model.is_some(),
    }
}

impl Format for Requests {
    fn read(&mut self, text: &str, line: usize, output: &mut Output) -> serde_json::Result<()> {
        let Ok(layout) = Layout::of(text) else {
            serde_json::from_str::<IgnoredAny>(text)?;
            return Err(Error::custom("it is not a request, as the lines before it are"));
        };

        let (id, conversation) = conversation(text, layout, line);
        let earlier = conversation.turns.iter().filter(|turn| turn.reply_id.is_some());
        let earlier: foldhash::HashSet<_> = earlier.map(|turn| turn.request_id).collect();
        self.waiting.retain(|(id, _)| !earlier.contains(id));
        self.waiting.push_back((id, conversation));

        while self.is_over_limit()
            && let Some((_, oldest)) = self.waiting.pop_front()
        {
            output.conversations.push(oldest);
        }
        Ok(())
    }

    fn finish(self: Box<Self>, output: &mut Output) {
        output.conversations.extend(self.waiting.into_iter().map(|(_, conversation)| conversation));
    }
}

impl Requests {
    fn is_over_limit(&self) -> bool {
        let bytes: usize =
            self.waiting.iter().map(|(_, conversation)| conversation.request.len()).sum();
        self.waiting.len() > MAX_WAITING || (self.waiting.len() > 1 && bytes > MAX_WAITING_BYTES)
    }
}

/// A request has no id, so a turn is known by all that was said before it.
fn conversation(text: &str, layout: Layout, line: usize) -> (u64, Conversation) {
    let model = layout.model.as_deref().unwrap_or(UNKNOWN_MODEL);
    let mut conversation =
        Conversation { request: text.into(), preamble: layout.preamble, ..Conversation::default() };

    let mut said = 0;
    for item in layout.items {
        let before = said;
        said = id_of((said, content_id(&text[item.range.clone()])));

        if item.is_by_model && !conversation.ends_with_reply() {
            let turn = Turn::new(conversation.items.len(), before, model, None);
            conversation.turns.push(Turn { reply_id: Some(id_of(("reply", said))), ..turn });
        }
        conversation.items.push(Item { range: item.range, is_by_model: item.is_by_model, line });
    }

    // A body that ends with a reply is a saved conversation, and was not sent as it is.
    if !conversation.ends_with_reply() {
        // Before any reply, other instructions or another model make it another conversation.
        let id = if conversation.turns.is_empty() { id_of(text) } else { said };
        conversation.turns.push(Turn::new(conversation.items.len(), id, model, None));
    }
    (said, conversation)
}
