//! A conversation with a model, in the form of either API.

use serde_json::{Value, json};
use tersely_stats::Usage;

use super::Options;
use crate::tools::Provider;
use tersely_stats::Reported;

pub(crate) struct Chat {
    system: Option<String>,
    /// The JSON list of tools, whose keys must keep their order.
    tools: Option<String>,
    turns: Vec<Value>,
}

pub(crate) struct Reply {
    pub(crate) text: String,
    pub(crate) calls: Vec<ToolCall>,
    /// With no requests if the provider reported none.
    pub(crate) usage: Usage,
    /// Whether it ran into the limit of tokens.
    pub(crate) is_cut_off: bool,
    /// As the provider wants it back, with any signed thoughts.
    turn: Value,
}

pub(crate) struct ToolCall {
    id: String,
    pub(crate) tool: String,
    pub(crate) arguments: String,
}

fn text_of(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

impl Chat {
    pub(crate) fn new(system: Option<String>, tools: Option<String>, prompt: &str) -> Self {
        Self { system, tools, turns: vec![json!({"role": "user", "content": prompt})] }
    }

    pub(super) fn request(&self, options: &Options, max_output: i64, must_call: bool) -> String {
        let (mut request, is_anthropic) = (
            json!({"model": options.name, "messages": self.turns}),
            options.provider == Provider::Anthropic,
        );
        request[if is_anthropic { "max_tokens" } else { "max_completion_tokens" }] =
            max_output.into();
        match &self.system {
            // It is the same for each message, and Anthropic caches only what it is asked to.
            Some(system) if is_anthropic => {
                request["system"] = json!([{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}]);
            }
            Some(system) => {
                request["messages"] =
                    [&[json!({"role": "system", "content": system})], &self.turns[..]]
                        .concat()
                        .into();
            }
            None => {}
        }
        let Some(tools) = &self.tools else { return request.to_string() };
        if must_call {
            request["tool_choice"] =
                if is_anthropic { json!({"type": "any"}) } else { "required".into() };
        }
        format!("{{\"tools\":{tools},{}", &request.to_string()[1..])
    }

    /// Adds a reply, and what became of each of its calls. With no calls, `remark` answers it.
    pub(crate) fn answer(
        &mut self,
        provider: Provider,
        reply: Reply,
        results: &[Result<String, String>],
        remark: &str,
    ) {
        let results = reply.calls.iter().zip(results).map(|(ToolCall { id, .. }, result)| {
            let (Ok(text) | Err(text)) = result;
            match provider {
                Provider::Anthropic => json!({"type": "tool_result", "tool_use_id": id, "content": text, "is_error": result.is_err()}),
                _ => json!({"role": "tool", "tool_call_id": id, "content": text}),
            }
        });
        let results: Vec<_> = results.collect();
        // Providers refuse an empty turn.
        self.turns
            .extend((!reply.calls.is_empty() || !reply.text.is_empty()).then_some(reply.turn));
        match provider {
            _ if results.is_empty() => self.turns.push(json!({"role": "user", "content": remark})),
            Provider::Anthropic => self.turns.push(json!({"role": "user", "content": results})),
            _ => self.turns.extend(results),
        }
    }
}

impl Reply {
    pub(super) fn read(provider: Provider, body: &Value) -> Option<Self> {
        let mut reported = Reported::default();
        reported.read(body);
        let usage = reported.usage;
        if provider == Provider::Anthropic {
            let blocks = body["content"].as_array()?;
            let of_kind =
                |kind: &'static str| blocks.iter().filter(move |block| block["type"] == kind);
            let call = |block: &Value| ToolCall {
                id: text_of(&block["id"]),
                tool: text_of(&block["name"]),
                arguments: block["input"].to_string(),
            };
            let (text, calls) = (
                of_kind("text").map(|block| text_of(&block["text"])).collect(),
                of_kind("tool_use").map(call).collect(),
            );
            let turn = json!({"role": "assistant", "content": blocks});
            return Some(Self {
                text,
                calls,
                usage,
                is_cut_off: body["stop_reason"] == "max_tokens",
                turn,
            });
        }
        let choice = &body["choices"][0];
        let turn = choice.get("message").filter(|turn| turn.is_object())?.clone();
        let call = |call: &Value| {
            let (function, id) = (&call["function"], text_of(&call["id"]));
            let arguments = function["arguments"]
                .as_str()
                .map_or_else(|| function["arguments"].to_string(), String::from);
            ToolCall { id, tool: text_of(&function["name"]), arguments }
        };
        let calls = turn["tool_calls"].as_array().into_iter().flatten().map(call).collect();
        Some(Self {
            text: text_of(&turn["content"]),
            calls,
            usage,
            is_cut_off: choice["finish_reason"] == "length",
            turn,
        })
    }
}
