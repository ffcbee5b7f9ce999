//! A conversation with a model, in the form of either API.

use serde_json::{Value, json};
use tersely_stats::{Reported, Usage};

use super::Options;
use crate::tools::Provider;

pub(crate) struct Chat {
    system: Option<String>,
    /// The JSON list of tools, whose keys must keep their order.
    tools: Option<String>,
    turns: Vec<Value>,
}

pub(crate) struct Reply {
    pub(crate) text: String,
    pub(crate) calls: Vec<ToolCall>,
    /// Its count of requests is 0 if the provider reported no usage.
    pub(crate) usage: Usage,
    /// Whether it ran into the limit of tokens.
    pub(crate) is_cut_off: bool,
    /// The reply as the provider wants it back in the next request, with any signed thoughts.
    turn: Value,
}

pub(crate) struct ToolCall {
    id: String,
    pub(crate) tool: String,
    pub(crate) arguments: String,
}

/// What the model is told about one of its calls.
pub(crate) struct CallResult {
    pub(crate) text: String,
    pub(crate) is_error: bool,
}

impl CallResult {
    pub(crate) fn success(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_error: false }
    }

    pub(crate) fn error(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_error: true }
    }
}

impl Chat {
    pub(crate) fn new(system: Option<String>, tools: Option<String>, prompt: &str) -> Self {
        Self { system, tools, turns: vec![json!({"role": "user", "content": prompt})] }
    }

    /// The body of the request for the next turn.
    pub(super) fn request(&self, options: &Options, max_output: i64, must_call: bool) -> String {
        let is_anthropic = options.provider == Provider::Anthropic;
        let mut request = if is_anthropic {
            self.anthropic_request(&options.name, max_output)
        } else {
            self.openai_request(&options.name, max_output)
        };

        let Some(tools) = &self.tools else { return request.to_string() };
        if must_call {
            request["tool_choice"] =
                if is_anthropic { json!({"type": "any"}) } else { json!("required") };
        }

        // The tools are spliced in as text, because a `Value` may sort their keys.
        let request = request.to_string();
        let after_brace = &request[1..];
        format!("{{\"tools\":{tools},{after_brace}")
    }

    fn anthropic_request(&self, model: &str, max_output: i64) -> Value {
        let mut request = json!({"model": model, "messages": self.turns, "max_tokens": max_output});
        if let Some(system) = &self.system {
            // The system prompt is the same for each message, and Anthropic caches only on request.
            request["system"] =
                json!([{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}]);
        }
        request
    }

    fn openai_request(&self, model: &str, max_output: i64) -> Value {
        let mut messages = self.turns.clone();
        if let Some(system) = &self.system {
            messages.insert(0, json!({"role": "system", "content": system}));
        }
        json!({"model": model, "messages": messages, "max_completion_tokens": max_output})
    }

    /// Adds a reply and the result of each of its calls. A reply with no calls is answered by `remark`.
    pub(crate) fn add_reply(
        &mut self,
        provider: Provider,
        reply: Reply,
        results: &[CallResult],
        remark: &str,
    ) {
        // Providers refuse an empty turn.
        if !reply.calls.is_empty() || !reply.text.is_empty() {
            self.turns.push(reply.turn);
        }
        if reply.calls.is_empty() {
            self.turns.push(json!({"role": "user", "content": remark}));
            return;
        }

        // Anthropic takes all results in one turn, and OpenAI a turn for each.
        let pairs = reply.calls.iter().zip(results);
        if provider == Provider::Anthropic {
            let mut blocks = Vec::new();
            for (call, result) in pairs {
                blocks.push(json!({
                    "type": "tool_result",
                    "tool_use_id": call.id,
                    "content": result.text,
                    "is_error": result.is_error,
                }));
            }
            self.turns.push(json!({"role": "user", "content": blocks}));
        } else {
            for (call, result) in pairs {
                let turn = json!({"role": "tool", "tool_call_id": call.id, "content": result.text});
                self.turns.push(turn);
            }
        }
    }
}

impl Reply {
    /// None if the body is not a reply of the provider's API.
    pub(super) fn read(provider: Provider, body: &Value) -> Option<Self> {
        let mut reported = Reported::default();
        reported.read(body);

        if provider == Provider::Anthropic {
            Self::read_anthropic(body, reported.usage)
        } else {
            Self::read_openai(body, reported.usage)
        }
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
        Some(Self { text, calls, usage, is_cut_off, turn })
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
        Some(Self { text, calls, usage, is_cut_off, turn: turn.clone() })
    }
}

impl ToolCall {
    fn read_openai(call: &Value) -> Self {
        let function = &call["function"];
        // The API gives the arguments as JSON in a string. A bare object is taken too.
        let arguments = match &function["arguments"] {
            Value::String(json) => json.clone(),
            other => other.to_string(),
        };
        Self {
            id: string_or_empty(&call["id"]),
            tool: string_or_empty(&function["name"]),
            arguments,
        }
    }
}

/// A reply that only calls tools has null for its text.
fn string_or_empty(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}
