//! What a client does with a tool's result, as far as its name tells.

use serde_json::Value;

use super::json::Json;
use super::rpc::Request;

/// Who reads a result.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Reader {
    /// A model, which is shown `structuredContent` in place of the text.
    ModelOfStructured,
    /// A model reads the text, and a program may read `structuredContent`.
    #[default]
    ModelOfText,
    /// A program, which parses either.
    Program,
}

/// The clients that differ from the default, by the start of their name in `clientInfo`.
const KNOWN_CLIENTS: [(&str, Reader); 3] = [
    ("claude-code", Reader::ModelOfStructured),
    ("visual studio code", Reader::ModelOfStructured),
    // Its models call tools from scripts that they write.
    ("codex", Reader::Program),
];

impl Reader {
    /// None for a request that doesn't name its client.
    pub(super) fn named_in(request: &Request) -> Option<Self> {
        let info = match request.method.as_str() {
            "initialize" => &request.params["clientInfo"],
            _ => &request.params["_meta"]["io.modelcontextprotocol/clientInfo"],
        };
        let name = info["name"].as_str()?.to_lowercase();

        let known = KNOWN_CLIENTS.iter().find(|(prefix, _)| name.starts_with(prefix));
        Some(known.map_or(Self::default(), |(_, reader)| *reader))
    }
}

/// Whether a tool or a result names a widget, to which the host hands the result.
pub(super) fn has_widget(tool_or_result: &Json) -> bool {
    let Some(meta) = tool_or_result.read::<Value>("_meta") else { return false };
    ["ui", "ui/resourceUri", "openai/outputTemplate"].iter().any(|key| !meta[key].is_null())
}
