//! Gemini's `generateContent`. Its keys may be in camel case or in snake case.

use std::collections::VecDeque;
use std::rc::Rc;

use foldhash::HashMap;

use super::object::Object;
use super::slot::Holder;
use super::walk::{Answer, Walk};
use crate::call::Call;

/// The calls of the last turn that have no answer yet, by tool. Without ids, answers come in their order.
#[derive(Default)]
pub(super) struct Waiting(HashMap<String, VecDeque<Rc<Call>>>);

pub(super) fn may_lose_results(request: &Object) -> bool {
    request.is_set("cachedContent") || request.is_set("cached_content")
}

/// With a Google login, Gemini CLI sends the request within an envelope.
pub(super) fn inner_request<'r>(envelope: &Object<'r>) -> Option<Object<'r>> {
    envelope.object("request").filter(|request| request.get("contents").is_some())
}

pub(super) fn content<'r>(walk: &mut Walk<'r>, content: &Object<'r>, waiting: &mut Waiting) {
    if content.is("role", "model") && !waiting.0.is_empty() {
        *waiting = Waiting::default();
    }

    for part in content.objects("parts") {
        if let Some(call) = part.object("functionCall").or(part.object("function_call")) {
            add_call(walk, &call, waiting);
        } else if let Some(result) =
            part.object("functionResponse").or(part.object("function_response"))
        {
            let call = call_of(walk, &result, waiting);
            if let Some(response) = result.object("response") {
                add_response(walk, &response, call);
            }
        }
    }
}

fn add_call(walk: &mut Walk, object: &Object, waiting: &mut Waiting) {
    let tool = object.tool_name();
    let id = object.text("id").unwrap_or_else(|| tool.clone());
    let call = Call::with_json(&tool, object.get("args").unwrap_or(""));

    let call = walk.add_call(Some(id), object, call);
    waiting.0.entry(tool).or_default().push_back(call);
}

/// The call that a result answers: the one with its id, or else the oldest of its tool that waits.
fn call_of(walk: &mut Walk, result: &Object, waiting: &mut Waiting) -> Rc<Call> {
    let tool = result.text("name");
    let oldest = tool.as_ref().and_then(|tool| waiting.0.get_mut(tool)?.pop_front());

    let Some(id) = result.text("id") else {
        // `add_call` keeps a call with no id under its tool's name.
        return oldest.unwrap_or_else(|| walk.call(tool.clone(), tool));
    };
    let by_id = walk.call(Some(id), tool);
    if by_id.is_found { by_id } else { oldest.unwrap_or(by_id) }
}

/// A response is always an object. Where that only carries a text, the text is the result.
fn add_response<'r>(walk: &mut Walk<'r>, response: &Object<'r>, call: Rc<Call>) {
    let answer = Answer { is_error: response.get("error").is_some(), call };
    let has_one_member = response.members().count() == 1;
    let is_flat = response.members().all(|(_, value)| !value.starts_with(['{', '[']));

    // Beside other members, only a string of several lines counts as a text.
    let mut texts = response
        .members()
        .map(|(_, value)| value)
        .filter(|value| value.starts_with('"') && (has_one_member || value.contains("\\n")))
        .peekable();

    if is_flat && texts.peek().is_some() {
        let holder = if has_one_member {
            Some(Holder { spelled: response.spelled, kind: None, value_key: None })
        } else {
            None
        };
        for text in texts {
            walk.add_string(text, holder, &answer);
        }
    } else if !answer.is_error {
        walk.add_value(response.spelled, response.spelled, "output", &answer);
    }
}
