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

pub(super) fn content<'r>(walk: &mut Walk<'r>, content: &Object<'r>, waiting: &mut Waiting) {
    if content.is("role", "model") && !waiting.0.is_empty() {
        *waiting = Waiting::default();
    }

    for part in content.objects("parts") {
        if let Some(call) = part.object("functionCall").or(part.object("function_call")) {
            let tool = call.text("name").unwrap_or(String::new());
            let id = call.text("id").unwrap_or_else(|| tool.clone());
            let call = walk.add_call(
                Some(id),
                &call,
                Call::with_json(&tool, call.get("args").unwrap_or("")),
            );
            waiting.0.entry(tool).or_default().push_back(call);
        } else if let Some(result) =
            part.object("functionResponse").or(part.object("function_response"))
        {
            let tool = result.text("name");
            let next = tool.as_ref().and_then(|tool| waiting.0.get_mut(tool)?.pop_front());
            let call = match (result.text("id"), next) {
                (Some(id), next) => Some(walk.call(Some(id), tool))
                    .filter(|call| call.is_found || next.is_none())
                    .or(next),
                (None, next) => next.or_else(|| Some(walk.call(tool.clone(), tool))),
            };
            if let Some((call, response)) = call.zip(result.object("response")) {
                add_response(walk, &response, call);
            }
        }
    }
}

/// A response is always an object. Where that only carries a text, the text is the result.
fn add_response<'r>(walk: &mut Walk<'r>, response: &Object<'r>, call: Rc<Call>) {
    let answer = Answer { is_error: response.get("error").is_some(), call };
    let values = || response.members().map(|(_, value)| value);
    let has_one_member = values().count() == 1;
    let is_text =
        |value: &&str| value.starts_with('"') && (has_one_member || value.contains("\\n"));
    let is_flat = values().all(|value| !value.starts_with(['{', '[']));

    if is_flat && values().any(|value| is_text(&value)) {
        let holder = has_one_member.then_some(Holder {
            spelled: response.spelled,
            kind: None,
            value_key: None,
        });
        for text in values().filter(is_text) {
            walk.add_string(text, holder, &answer);
        }
    } else if !answer.is_error {
        walk.add_value(response.spelled, response.spelled, "output", &answer);
    }
}
