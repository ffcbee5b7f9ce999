//! Anthropic's Messages.

use super::object::Object;
use super::walk::{Answer, Walk};
use crate::call::Call;

pub(super) fn may_lose_results(request: &Object) -> bool {
    let continues_thread = request.is_set("thread")
        && !request.object("thread").is_some_and(|thread| thread.is("type", "create"));
    continues_thread || may_clear_results(request)
}

fn may_clear_results(request: &Object) -> bool {
    let Some(management) = request.object("context_management") else { return false };

    // Clearing thinking removes no result. Any other edit may, also one that we don't know.
    !management.objects("edits").iter().all(clears_thinking)
}

fn clears_thinking(edit: &Object) -> bool {
    edit.text("type").is_some_and(|kind| kind.starts_with("clear_thinking"))
}

/// Takes in one block of a message's content.
pub(super) fn block<'r>(walk: &mut Walk<'r>, block: &Object<'r>) {
    match block.text("type").as_deref() {
        Some("tool_use") => {
            let tool = block.tool_name();
            let mut call = Call::with_json(&tool, block.get("input").unwrap_or(""));
            call.is_by_program = block.has_program_as_caller();
            walk.add_call(block.text("id"), block, call);
        }
        Some("tool_result") => {
            let is_error = block.get("is_error") == Some("true") || block.is("status", "failed");
            let answer = Answer { call: walk.call(block.text("tool_use_id"), None), is_error };
            walk.add_content(block, "content", &answer);
        }
        // One with no content is a compaction that failed.
        Some("compaction")
            if block.get("content").is_some() || block.get("encrypted_content").is_some() =>
        {
            walk.compact();
        }
        _ => {}
    }
}
