//! Bedrock's Converse.

use super::object::Object;
use super::walk::{Answer, Walk};
use crate::call::Call;

/// Takes in one block of a message's content.
pub(super) fn block<'r>(walk: &mut Walk<'r>, block: &Object<'r>) {
    if let Some(tool_use) = block.object("toolUse") {
        let call = Call::with_json(&tool_use.tool_name(), tool_use.get("input").unwrap_or(""));
        walk.add_call(tool_use.text("toolUseId"), &tool_use, call);
    } else if let Some(result) = block.object("toolResult") {
        let answer = Answer {
            call: walk.call(result.text("toolUseId"), None),
            is_error: result.is("status", "error"),
        };
        walk.add_content(&result, "content", &answer);
    }
}
