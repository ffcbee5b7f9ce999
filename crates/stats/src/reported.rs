//! Reads the tokens that a provider reports, from a reply or from the events of a stream.

use serde_json::Value;

use crate::Usage;

/// No count is believed above this, which keeps sums in range.
const MOST_TOKENS: i64 = 1 << 40;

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
        let holders = [json, &json["response"], &json["message"]];
        let mut reports = holders
            .into_iter()
            .flat_map(|holder| [(holder, &holder["usage"]), (holder, &holder["usageMetadata"])]);
        let Some((holder, usage)) = reports.find(|(_, usage)| usage.is_object()) else { return };

        // Where a reply took several passes, such as a compaction and an answer, each pass is billed.
        let passes = usage["iterations"].as_array().filter(|passes| !passes.is_empty());
        let passes = passes.map_or(std::slice::from_ref(usage), Vec::as_slice);
        let count = |pointers: &[&str]| {
            let in_pass =
                |pass: &Value| pointers.iter().find_map(|pointer| pass.pointer(pointer)?.as_i64());
            let counts = passes.iter().filter_map(in_pass);
            counts.fold(0, |sum: i64, count| (sum + count.clamp(0, MOST_TOKENS)).min(MOST_TOKENS))
        };
        // Anthropic and Bedrock count the tokens of a cache beside the input, and OpenAI and Gemini within it.
        let (read, written) = (
            count(&["/cache_read_input_tokens", "/cacheReadInputTokens"]),
            count(&["/cache_creation_input_tokens", "/cacheWriteInputTokens"]),
        );
        let input = count(&["/prompt_tokens", "/promptTokenCount"])
            .max(count(&["/input_tokens", "/inputTokens"]) + read + written);
        let cached = read.max(count(&[
            "/prompt_tokens_details/cached_tokens",
            "/input_tokens_details/cached_tokens",
            "/cachedContentTokenCount",
        ]));
        let written = written.max(count(&[
            "/prompt_tokens_details/cache_write_tokens",
            "/input_tokens_details/cache_write_tokens",
        ]));
        let output = count(&[
            "/completion_tokens",
            "/output_tokens",
            "/outputTokens",
            "/candidatesTokenCount",
        ]) + count(&["/thoughtsTokenCount"]);
        let old = self.usage;
        self.usage = Usage {
            requests: 1,
            input: old.input.max(input),
            cached: old.cached.max(cached),
            cache_written: old.cache_written.max(written),
            output: old.output.max(output),
        };
        if let Some(model) = holder["model"].as_str().or(holder["modelVersion"].as_str()) {
            self.model = model.into();
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_provider_counts_in_its_own_way() {
        let passes = json!([{"input_tokens": 60, "output_tokens": 3}, {"input_tokens": 10, "cache_read_input_tokens": 30, "output_tokens": 4}]);
        for reply in [
            json!({"usage": {"input_tokens": 10, "output_tokens": 4, "iterations": passes}}),
            json!({"usage": {"inputTokens": 70, "cacheReadInputTokens": 30, "outputTokens": 7}}),
            json!({"usageMetadata": {"promptTokenCount": 100, "cachedContentTokenCount": 30, "candidatesTokenCount": 5, "thoughtsTokenCount": 2}}),
        ] {
            let mut reported = Reported::default();
            reported.read(&reply);
            assert_eq!(
                reported.usage,
                Usage { requests: 1, input: 100, cached: 30, cache_written: 0, output: 7 },
                "{reply}"
            );
        }
    }
}
