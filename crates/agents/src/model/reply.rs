//! A model's reply, as each API gives it.

use serde_json::{Value, json};
use tersely_stats::{Reported, Usage};

use crate::tools::Provider;

pub(crate) struct Reply {
    pub(crate) text: String,
    pub(crate) calls: Vec<ToolCall>,
    /// Its count of requests is 0 if the provider reported no usage.
    pub(crate) usage: Usage,
    /// Whether it ran into the limit of tokens.
    pub(crate) is_cut_off: bool,
    /// The reply as the provider wants it back in the next request, with any signed thoughts.
    pub(super) turns: Vec<Value>,
}

pub(crate) struct ToolCall {
    pub(super) id: String,
    pub(crate) tool: String,
    pub(crate) arguments: String,
}

impl Reply {
    /// None if the body is not a reply of the provider's API.
    pub(super) fn read(provider: Provider, body: &Value) -> Option<Self> {
        let mut reported = Reported::default();
        reported.read(body);

        match provider {
            Provider::Anthropic => Self::read_anthropic(body, reported.usage),
            Provider::OpenAi => Self::read_openai(body, reported.usage),
            Provider::OpenAiResponses => Self::read_responses(body, reported.usage),
        }
    }

    fn read_responses(body: &Value, usage: Usage) -> Option<Self> {
        let items = body["output"].as_array()?;

        let mut text = String::new();
        let mut calls = Vec::new();
        for item in items {
            if item["type"] == "message" {
                for part in item["content"].as_array().into_iter().flatten() {
                    text += &string_or_empty(&part["text"]);
                }
            } else if item["type"] == "function_call" {
                calls.push(ToolCall::of_function(&item["call_id"], item));
            }
        }

        let is_cut_off = body["incomplete_details"]["reason"] == "max_output_tokens";
        Some(Self { text, calls, usage, is_cut_off, turns: items.clone() })
    }

    fn read_anthropic(body: &Value, usage: Usage) -> Option<Self> {
        let blocks = body["content"].as_array()?;

        let mut text = String::new();
        let mut calls = Vec::new();
        for block in blocks {
            if block["type"] == "text" {
                text += &string_or_empty(&block["text"]);
            } else if block["type"] == "tool_use" {
                calls.push(ToolCall {
                    id: string_or_empty(&block["id"]),
                    tool: string_or_empty(&block["name"]),
                    arguments: block["input"].to_string(),
                });
            }
        }

        let is_cut_off = body["stop_reason"] == "max_tokens";
        let turn = json!({"role": "assistant", "content": blocks});
        Some(Self { text, calls, usage, is_cut_off, turns: vec![turn] })
    }

    fn read_openai(body: &Value, usage: Usage) -> Option<Self> {
        let choice = &body["choices"][0];
        let turn = &choice["message"];
        if !turn.is_object() {
            return None;
        }

        let calls = match turn["tool_calls"].as_array() {
            Some(calls) => calls.iter().map(ToolCall::read_openai).collect(),
            None => Vec::new(),
        };
        let text = string_or_empty(&turn["content"]);
        let is_cut_off = choice["finish_reason"] == "length";
        Some(Self { text, calls, usage, is_cut_off, turns: vec![turn.clone()] })
    }
}

impl ToolCall {
    fn read_openai(call: &Value) -> Self {
        Self::of_function(&call["id"], &call["function"])
    }

    fn of_function(id: &Value, function: &Value) -> Self {
        // The API gives the arguments as JSON in a string. A bare object is taken too.
        let arguments = match &function["arguments"] {
            Value::String(json) => json.clone(),
            other => other.to_string(),
        };
        Self { id: string_or_empty(id), tool: string_or_empty(&function["name"]), arguments }
    }
}

/// A reply that only calls tools has null for its text.
fn string_or_empty(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
