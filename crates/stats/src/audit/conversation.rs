//! A conversation as any format gives it: its last request, and the turns that led there.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::ops::Range;
use std::path::PathBuf;

use crate::usage::Usage;

/// All that one context of a model held. A sub-agent has its own, and a compaction begins another.
#[derive(Default)]
pub(super) struct Conversation {
    pub(super) file: PathBuf,
    /// JSON that holds all items.
    pub(super) request: String,
    /// The tools and the system prompt, within `request`.
    pub(super) preamble: Vec<Range<usize>>,
    pub(super) items: Vec<Item>,
    pub(super) turns: Vec<Turn>,
}

pub(super) struct Item {
    /// Within the request.
    pub(super) range: Range<usize>,
    pub(super) is_by_model: bool,
    /// The line of the file that it is from.
    pub(super) line: usize,
}

/// One request and its reply.
pub(super) struct Turn {
    /// The request holds the items before this one, and the reply begins with it.
    pub(super) reply_item: usize,
    pub(super) model: String,
    /// Empty if it is not known.
    pub(super) day: String,
    /// None if it was not recorded.
    pub(super) usage: Option<Usage>,
    /// The same wherever the request is logged.
    pub(super) request_id: u64,
    /// The same for the reply. A log of requests shows a reply only in the next request.
    pub(super) reply_id: Option<u64>,
    pub(super) opening: Option<Opening>,
    /// False if the request was counted before, and is only context here.
    pub(super) bills_request: bool,
    pub(super) bills_reply: bool,
}

/// The first request of a conversation, as a log of bodies has it. Many conversations may open alike.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Opening {
    /// The id of what the user said.
    pub(super) prompt: u64,
    /// Whether it stands within a later request. If not, it is a body of its own.
    pub(super) is_answered: bool,
}

impl Turn {
    /// `timestamp` is in ISO 8601.
    pub(super) fn new(reply_item: usize, id: u64, model: &str, timestamp: Option<&str>) -> Self {
        let time = timestamp.and_then(|text| text.parse::<jiff::Timestamp>().ok());
        Self {
            reply_item,
            model: model.into(),
            day: time.map_or(String::new(), |time| time.strftime("%F").to_string()),
            usage: None,
            request_id: id,
            reply_id: None,
            opening: None,
            bills_request: true,
            bills_reply: true,
        }
    }
}

impl Conversation {
    /// Adds a message or an item, in any provider's shape. The request is whole JSON after each.
    pub(super) fn push(&mut self, list_key: &str, json: &str, is_by_model: bool, line: usize) {
        const END: &str = "]}";

        if self.items.is_empty() {
            self.request = format!("{{\"{list_key}\":[");
        } else {
            self.request.truncate(self.request.len() - END.len());
            self.request.push(',');
        }

        let start = self.request.len();
        self.request.extend([json, END]);
        self.items.push(Item { range: start..start + json.len(), is_by_model, line });
    }

    pub(super) fn ends_with_reply(&self) -> bool {
        self.items.last().is_some_and(|item| item.is_by_model)
    }

    /// The index of the item in which a byte of the request stands.
    pub(super) fn item_at(&self, offset: usize) -> usize {
        self.items.partition_point(|item| item.range.end <= offset)
    }
}

pub(super) fn id_of(parts: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(parts)
}
