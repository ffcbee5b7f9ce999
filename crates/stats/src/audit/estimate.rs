//! Estimates the usage of turns for which none was recorded.

use serde_json::Value;
use tersely_rewrite::Rewriter;

use super::conversation::Conversation;
use crate::usage::Usage;

/// Providers cache no shorter prompt.
const MIN_CACHED_TOKENS: i64 = 1024;
/// About what a screenshot costs.
const TOKENS_PER_IMAGE: i64 = 1500;
/// For a key and its punctuation, or the framing of a message.
const TOKENS_PER_MEMBER: i64 = 2;
/// Clients add and move these from one request to the next.
pub(super) const LAYOUT_KEYS: [&str; 3] = ["cache_control", "cachePoint", "type"];
/// A model doesn't read these as text.
pub(super) const OPAQUE_KEYS: [&str; 9] = [
    "id",
    "call_id",
    "tool_call_id",
    "tool_use_id",
    "toolUseId",
    "signature",
    "encrypted_content",
    "thoughtSignature",
    "thought_signature",
];
const MEDIA_KEYS: [&str; 5] = ["data", "bytes", "url", "image_url", "file_data"];

/// The tokens of a conversation's parts.
pub(super) struct Sizes {
    /// For each item, the tokens of all before it. A last entry is for the end.
    before_item: Vec<i64>,
}

impl Sizes {
    pub(super) fn of(conversation: &Conversation, rewriter: &Rewriter) -> Self {
        let mut total = 0;
        for range in &conversation.preamble {
            total += tokens_of_json(&conversation.request[range.clone()], rewriter);
        }

        let mut before_item = vec![total];
        for item in &conversation.items {
            total += tokens_of_json(&conversation.request[item.range.clone()], rewriter);
            before_item.push(total);
        }
        Self { before_item }
    }

    /// A turn's usage if the provider's cache always hits. That is the cheapest bill, and the smallest saving.
    pub(super) fn usage(
        &self,
        conversation: &Conversation,
        index: usize,
        reports_writes: bool,
    ) -> Usage {
        let start = conversation.turns[index].reply_item;
        let next_start = conversation
            .turns
            .get(index + 1)
            .map_or(conversation.items.len(), |next| next.reply_item);
        let reply_items = conversation.items[start..next_start]
            .iter()
            .take_while(|item| item.is_by_model)
            .count();

        let input = self.before_item[start];
        let mut usage = Usage {
            requests: 1,
            input,
            output: self.before_item[start + reply_items] - input,
            ..Usage::default()
        };

        if let Some(previous) = conversation.turns[..index].last()
            && self.before_item[previous.reply_item] >= MIN_CACHED_TOKENS
        {
            usage.cached = self.before_item[previous.reply_item];
        }
        if reports_writes && input >= MIN_CACHED_TOKENS {
            usage.cache_written = input - usage.cached;
        }
        usage
    }
}

fn tokens_of_json(json: &str, rewriter: &Rewriter) -> i64 {
    match serde_json::from_str(json) {
        Ok(value) => tokens_of("", &value, rewriter),
        // It is nested too deeply, or has half a surrogate pair.
        Err(_) => rewriter.tokens(&[json]) as i64,
    }
}

fn tokens_of(key: &str, value: &Value, rewriter: &Rewriter) -> i64 {
    match value {
        Value::String(text) if is_encoded_media(key, text) => TOKENS_PER_IMAGE,
        Value::String(text) => rewriter.tokens(&[text]) as i64,
        Value::Array(items) => items.iter().map(|item| tokens_of(key, item, rewriter)).sum(),
        Value::Object(members) => {
            let read = members.iter().filter(|(key, _)| {
                !LAYOUT_KEYS.contains(&key.as_str()) && !OPAQUE_KEYS.contains(&key.as_str())
            });
            read.map(|(key, value)| TOKENS_PER_MEMBER + tokens_of(key, value, rewriter)).sum()
        }
        _ => 1,
    }
}

fn is_encoded_media(key: &str, text: &str) -> bool {
    MEDIA_KEYS.contains(&key) && text.len() > 1000 && !text.contains(' ')
}
