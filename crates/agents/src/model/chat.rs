//! A conversation with a model, in the form of each API.

use serde_json::{Value, json};

use super::{Options, Reply, ToolCall};
use crate::tools::Provider;

/// The Responses API refuses a lower limit on a reply.
const MIN_RESPONSES_OUTPUT: i64 = 16;

pub(crate) struct Chat {
    system: Option<String>,
    /// The JSON list of tools, whose keys must keep their order.
    tools: Option<String>,
    turns: Vec<Value>,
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
        let mut request = match options.provider {
            Provider::Anthropic => self.anthropic_request(&options.name, max_output),
            Provider::OpenAi => self.openai_request(&options.name, max_output),
            Provider::OpenAiResponses => self.responses_request(&options.name, max_output),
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

    fn responses_request(&self, model: &str, max_output: i64) -> Value {
        // By default the provider would keep the conversation. Without that, it returns its reasoning to be sent back.
        let mut request = json!({
            "model": model,
            "input": self.turns,
            "max_output_tokens": max_output.max(MIN_RESPONSES_OUTPUT),
            "store": false,
        });
        if let Some(system) = &self.system {
            request["instructions"] = system.as_str().into();
        }
        request
    }

    /// All that the model reads, for a count of its tokens.
    pub(crate) fn texts(&self) -> Vec<String> {
        let turns = self.turns.iter().map(Value::to_string);
        self.system.iter().chain(&self.tools).cloned().chain(turns).collect()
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
            self.turns.extend(reply.turns);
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
            return;
        }

        for (ToolCall { id, .. }, CallResult { text, .. }) in pairs {
            self.turns.push(if provider == Provider::OpenAiResponses {
                json!({"type": "function_call_output", "call_id": id, "output": text})
            } else {
                json!({"role": "tool", "tool_call_id": id, "content": text})
            });
        }
    }
}
