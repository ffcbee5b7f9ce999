//! The files that an audit reads, with a module for each format.
//!
//! To add one, write a module that implements [`Format`], and give it a line in [`format_of`].

mod claude;
mod codex;
mod gemini;
mod requests;

use std::collections::HashMap;
use std::path::PathBuf;

use serde_json::value::RawValue;

use super::conversation::Conversation;

/// The model of a request that names none.
const UNKNOWN_MODEL: &str = "unknown";

/// Makes conversations of the JSON values of one file.
pub(super) trait Format {
    /// Takes in the next value. One that is damaged changes nothing.
    fn read(&mut self, record: &str, line: usize, output: &mut Output) -> serde_json::Result<()>;

    /// Gives out the conversations that are still open.
    fn finish(self: Box<Self>, output: &mut Output);
}

/// What a format has found so far.
#[derive(Default)]
pub(super) struct Output {
    /// Those that have ended.
    pub(super) conversations: Vec<Conversation>,
    /// The folder in which the agent was started.
    pub(super) work_folder: Option<PathBuf>,
}

impl Output {
    /// The first folder counts, as an agent may move.
    fn note_folder(&mut self, folder: Option<PathBuf>) {
        if self.work_folder.is_none() {
            self.work_folder = folder;
        }
    }
}

/// The format of a file that has this value.
pub(super) fn format_of(record: &str) -> Option<Box<dyn Format>> {
    let members: HashMap<String, &RawValue> = serde_json::from_str(record).ok()?;
    let has = |key: &str| members.contains_key(key);
    let kind = members.get("type").map(|kind| kind.get());

    if has("type") && has("payload") {
        Some(Box::<codex::Codex>::default())
    } else if has("projectHash")
        || (has("sessionId") && has("messages"))
        || kind == Some("\"gemini\"")
    {
        Some(Box::<gemini::Gemini>::default())
    } else if matches!(kind, Some("\"user\"" | "\"assistant\"")) && has("message") {
        Some(Box::<claude::Claude>::default())
    } else if requests::is_request(record) {
        Some(Box::<requests::Requests>::default())
    } else {
        None
    }
}
