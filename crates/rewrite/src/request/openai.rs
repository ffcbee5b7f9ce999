//! OpenAI's Chat Completions and Responses.

use std::rc::Rc;

use serde_json::Value;

use super::object::Object;
use super::walk::{Answer, Walk};
use crate::call::Call;

pub(super) fn may_lose_results(request: &Object) -> bool {
    let is_compacted =
        request.get("context_management").is_some_and(|value| value.starts_with('['));
    request.is_set("previous_response_id")
        || request.is_set("conversation")
        || (is_compacted && request.is_set("context_management"))
        || request.text("truncation").is_some_and(|mode| mode != "disabled")
}

/// Takes in an item or a message. False if its content may hold another provider's calls or results.
pub(super) fn item<'r>(walk: &mut Walk<'r>, item: &Object<'r>) -> bool {
    match item.text("type").as_deref() {
        Some("function_call" | "custom_tool_call") => add_call(walk, item.text("call_id"), item),
        Some("shell_call" | "local_shell_call") => add_built_in_call(walk, item, "shell", "action"),
        Some("apply_patch_call") => add_built_in_call(walk, item, "apply_patch", "operation"),
        Some("function_call_output" | "custom_tool_call_output" | "apply_patch_call_output") => {
            add_output(walk, item, item.text("call_id"), "output");
        }
        Some("local_shell_call_output") => {
            add_output(walk, item, item.text("call_id").or(item.text("id")), "output");
        }
        Some("shell_call_output") => add_shell_output(walk, item),
        Some("compaction") => walk.compact(),
        _ => return message(walk, item),
    }
    true
}

fn message<'r>(walk: &mut Walk<'r>, message: &Object<'r>) -> bool {
    match message.text("role").as_deref() {
        Some("tool") => add_output(walk, message, message.text("tool_call_id"), "content"),
        Some("function") => add_output(walk, message, message.text("name"), "content"),
        _ => {
            for call in message.objects("tool_calls") {
                if let Some(function) = call.object("function").or(call.object("custom")) {
                    add_call(walk, call.text("id"), &function);
                }
            }
            if let Some(call) = message.object("function_call") {
                add_call(walk, call.text("name"), &call);
            }
            return false;
        }
    }
    true
}

/// A namespace only groups tools, so a tool is known by its own name.
fn add_call(walk: &mut Walk, id: Option<String>, item: &Object) {
    let tool = item.tool_name();
    let mut call = match item.value("arguments") {
        Some(Value::String(json)) => Call::with_json(&tool, &json),
        Some(arguments) => Call::new(&tool, &arguments),
        // A custom tool takes free text.
        None => Call::new(&tool, &item.value("input").unwrap_or(Value::Null)),
    };
    call.is_by_program = item.has_program_as_caller();
    walk.add_call(id, item, call);
}

fn add_built_in_call(walk: &mut Walk, item: &Object, tool: &str, key: &str) {
    let mut call = Call::new(tool, &item.value(key).unwrap_or(Value::Null));
    call.is_by_program = item.has_program_as_caller();
    walk.add_call(item.text("call_id"), item, call);
}

fn answer(walk: &mut Walk, output: &Object, id: Option<String>) -> Answer {
    let mut call = walk.call(id, output.text("name"));
    if output.has_program_as_caller() {
        Rc::make_mut(&mut call).is_by_program = true;
    }
    Answer { call, is_error: output.is("status", "failed") }
}

fn add_output<'r>(walk: &mut Walk<'r>, output: &Object<'r>, id: Option<String>, key: &str) {
    let answer = answer(walk, output, id);
    walk.add_content(output, key, &answer);
}

fn add_shell_output<'r>(walk: &mut Walk<'r>, output: &Object<'r>) {
    let answer = answer(walk, output, output.text("call_id"));
    for chunk in output.objects("output") {
        // Slots must be in the order of the request's text, whichever stream comes first.
        for (key, value) in chunk.members() {
            let is_stream = matches!(key, "\"stdout\"" | "\"stderr\"");
            if is_stream && value.starts_with('"') && value != "\"\"" {
                walk.add_string(value, None, &answer);
            }
        }
    }
}
