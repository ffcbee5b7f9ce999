//! Reads the tokens that a provider reports, from a reply or from the events of a stream.

use serde_json::Value;

use crate::usage::Usage;

/// A larger count is cut to this, so that sums can't overflow.
const MAX_TOKENS: i64 = 1 << 40;

/// What one reply has reported so far. A stream repeats its counts as they grow.
#[derive(Default)]
pub struct Reported {
    /// The model that the reply names.
    pub model: String,
    /// The largest counts that it has given.
    pub usage: Usage,
}

impl Reported {
    /// Takes the counts from a reply, or from one event of its stream.
    pub fn read(&mut self, json: &Value) {
        // Without `alt=sse`, Gemini streams one list of events.
        for event in json.as_array().into_iter().flatten() {
            self.read(event);
        }
        let Some((holder, usage)) = find_usage(json) else { return };

        let new = read_usage(usage);
        let old = self.usage;
        self.usage = Usage {
            requests: 1,
            input: old.input.max(new.input),
            cached: old.cached.max(new.cached),
            cache_written: old.cache_written.max(new.cache_written),
            cache_written_1h: old.cache_written_1h.max(new.cache_written_1h),
            output: old.output.max(new.output),
        };

        if let Some(model) = holder["model"].as_str().or(holder["modelVersion"].as_str()) {
            self.model = model.into();
        }
    }
}

/// The object that holds the usage, which also names the model, and the usage itself.
fn find_usage(json: &Value) -> Option<(&Value, &Value)> {
    for holder in [json, &json["response"], &json["message"]] {
        for key in ["usage", "usageMetadata"] {
            if holder[key].is_object() {
                return Some((holder, &holder[key]));
            }
        }
    }
    None
}

/// Reads the usage of one reply, under any provider's names.
pub(crate) fn read_usage(usage: &Value) -> Usage {
    // A reply may take several iterations, such as a compaction and an answer, and each is billed.
    let iterations = match usage["iterations"].as_array() {
        Some(iterations) if !iterations.is_empty() => iterations.as_slice(),
        _ => std::slice::from_ref(usage),
    };

    // Anthropic and Bedrock count the tokens of a cache beside the input.
    let read_beside = sum(iterations, &["/cache_read_input_tokens", "/cacheReadInputTokens"]);
    let written_beside =
        sum(iterations, &["/cache_creation_input_tokens", "/cacheWriteInputTokens"]);
    let written_1h = sum(iterations, &["/cache_creation/ephemeral_1h_input_tokens"]);
    let input = sum(iterations, &["/input_tokens", "/inputTokens"]);

    // OpenAI and Gemini count them within it.
    let prompt = sum(iterations, &["/prompt_tokens", "/promptTokenCount"])
        + sum(iterations, &["/toolUsePromptTokenCount"]);
    let read_within = sum(
        iterations,
        &[
            "/prompt_tokens_details/cached_tokens",
            "/input_tokens_details/cached_tokens",
            "/cached_input_tokens",
            "/cachedContentTokenCount",
        ],
    );
    let written_within = sum(
        iterations,
        &[
            "/prompt_tokens_details/cache_write_tokens",
            "/input_tokens_details/cache_write_tokens",
            "/cache_write_input_tokens",
        ],
    );

    let answer = sum(
        iterations,
        &["/completion_tokens", "/output_tokens", "/outputTokens", "/candidatesTokenCount"],
    );
    let thoughts = sum(iterations, &["/thoughtsTokenCount"]);

    Usage {
        requests: 1,
        input: prompt.max(input + read_beside + written_beside),
        cached: read_beside.max(read_within),
        cache_written: written_beside.max(written_within),
        cache_written_1h: written_1h.min(written_beside),
        output: answer + thoughts,
    }
}

/// Sums one count over the iterations. `pointers` are the providers' names for that count.
fn sum(iterations: &[Value], pointers: &[&str]) -> i64 {
    let mut total = 0;
    for iteration in iterations {
        if let Some(count) =
            pointers.iter().find_map(|pointer| count_in(iteration.pointer(pointer)?))
        {
            total = MAX_TOKENS.min(total + count.clamp(0, MAX_TOKENS));
        }
    }
    total
}

/// Some servers and exports write a count as `12.0` or `"12"`.
fn count_in(value: &Value) -> Option<i64> {
    let number = value.as_f64().or_else(|| value.as_str()?.parse().ok())?;
    Some(number as i64)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_provider_counts_in_its_own_way() {
        let iterations = json!([{"input_tokens": 60, "output_tokens": 3}, {"input_tokens": 10, "cache_read_input_tokens": 30, "output_tokens": 4}]);
        for reply in [
            json!({"usage": {"input_tokens": 10, "output_tokens": 4, "iterations": iterations}}),
            json!({"usage": {"input_tokens": 70.0, "cache_read_input_tokens": "30", "output_tokens": 7}}),
            json!({"usage": {"inputTokens": 70, "cacheReadInputTokens": 30, "outputTokens": 7}}),
            json!({"usageMetadata": {"promptTokenCount": 100, "cachedContentTokenCount": 30, "candidatesTokenCount": 5, "thoughtsTokenCount": 2}}),
        ] {
            let mut reported = Reported::default();
            reported.read(&reply);
            assert_eq!(
                reported.usage,
                Usage { requests: 1, input: 100, cached: 30, output: 7, ..Usage::default() },
                "{reply}"
            );
        }
    }
}
