//! The parts of a request, for those who replay its conversation turn by turn.

use std::ops::Range;

use tersely_pack::internal::raw;

use super::walk::open;
use crate::error::Result;

/// The keys under which providers take what a model reads before the conversation.
const PREAMBLE_KEYS: [&str; 7] = [
    "tools",
    "functions",
    "toolConfig",
    "system",
    "instructions",
    "systemInstruction",
    "system_instruction",
];

/// Where the parts of a request stand in its text.
#[derive(Debug)]
pub struct Layout {
    /// The model that it names.
    pub model: Option<String>,
    /// The JSON of its tools and its system prompt.
    pub preamble: Vec<Range<usize>>,
    /// Its messages and other items, in their order.
    pub items: Vec<Item>,
}

/// One message, or one item of OpenAI's Responses.
#[derive(Debug)]
pub struct Item {
    /// Its JSON.
    pub range: Range<usize>,
    /// Whether it is a part of a reply.
    pub is_by_model: bool,
}

impl Layout {
    /// # Errors
    ///
    /// The text is not a request.
    pub fn of(text: &str) -> Result<Self> {
        let (request, list_key) = open(text)?;
        let range_of = |part: &str| {
            let start = raw::offset(text, part);
            start..start + part.len()
        };

        let mut items = Vec::new();
        for item in request.objects(list_key) {
            items.push(Item { range: range_of(item.spelled), is_by_model: item.is_by_model() });
        }
        // A prompt may be one string in place of a list.
        if let Some(prompt) = request.get(list_key).filter(|value| value.starts_with('"')) {
            items.push(Item { range: range_of(prompt), is_by_model: false });
        }

        let preamble =
            PREAMBLE_KEYS.iter().filter_map(|key| request.get(key)).map(range_of).collect();
        Ok(Self { model: request.text("model"), preamble, items })
    }
}
