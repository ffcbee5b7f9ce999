//! Bodies of requests. Each holds its conversation so far, and so tells of all the requests before it.

use std::collections::{HashMap, VecDeque};

use serde::de::{Error, IgnoredAny};
use tersely_rewrite::request::Layout;

use super::{Format, Output, UNKNOWN_MODEL};
use crate::audit::content::Content;
use crate::audit::conversation::{Conversation, Item, Opening, Turn, id_of};

/// A log holds a conversation once for each turn. Waiting for a longer copy saves replaying the shorter ones.
const MAX_WAITING: usize = 32;
const MAX_WAITING_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(super) struct Requests {
    /// The oldest comes first.
    waiting: VecDeque<Conversation>,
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

        let conversation = conversation(text, layout, line);
        let answered = conversation.turns.iter().filter(|turn| turn.reply_id.is_some());
        let answered: foldhash::HashSet<_> = answered.map(|turn| turn.request_id).collect();

        // A longer copy tells of all its turns. One whose history was trimmed doesn't.
        self.waiting.retain(|shorter| {
            let is_continued =
                shorter.turns.last().is_some_and(|turn| answered.contains(&turn.request_id));
            !is_continued || shorter.turns.len() >= conversation.turns.len()
        });
        self.waiting.push_back(conversation);

        while self.is_over_limit()
            && let Some(oldest) = self.waiting.pop_front()
        {
            output.conversations.push(oldest);
        }
        Ok(())
    }

    fn finish(self: Box<Self>, output: &mut Output) {
        output.conversations.extend(self.waiting);
    }
}

impl Requests {
    fn is_over_limit(&self) -> bool {
        let bytes: usize = self.waiting.iter().map(|conversation| conversation.request.len()).sum();
        self.waiting.len() > MAX_WAITING || (self.waiting.len() > 1 && bytes > MAX_WAITING_BYTES)
    }
}

/// A request has no id, so a turn is known by what was said before it.
fn conversation(text: &str, layout: Layout, line: usize) -> Conversation {
    let model = layout.model.as_deref().unwrap_or(UNKNOWN_MODEL);
    let mut conversation =
        Conversation { request: text.into(), preamble: layout.preamble, ..Conversation::default() };

    let mut said = 0;
    for item in layout.items {
        let content = Content::of(&text[item.range.clone()]);
        let before = said;
        if item.is_by_model && content.has_random_id {
            // It is known by itself, whatever the client later does to earlier messages.
            said = content.id;
        } else if !content.is_instruction {
            said = id_of((said, content.id));
        }

        if item.is_by_model && !conversation.ends_with_reply() {
            let reply_id = id_of(("reply", said));
            let mut turn = Turn::new(conversation.items.len(), before, model, None);
            if conversation.turns.is_empty() {
                turn.request_id = id_of((before, reply_id));
                turn.opening = Some(Opening { prompt: before, is_answered: true });
            }
            conversation.turns.push(Turn { reply_id: Some(reply_id), ..turn });
        }
        conversation.items.push(Item { range: item.range, is_by_model: item.is_by_model, line });
    }

    // A body that ends with a reply is a saved conversation, and was not sent as it is.
    if !conversation.ends_with_reply() {
        let mut turn = Turn::new(conversation.items.len(), said, model, None);
        if conversation.turns.is_empty() {
            turn.request_id = id_of(text);
            turn.opening = Some(Opening { prompt: said, is_answered: false });
        }
        conversation.turns.push(turn);
    }
    conversation
}
