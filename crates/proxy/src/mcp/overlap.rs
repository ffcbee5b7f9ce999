//! Finds what a result says twice: in its text and in its `structuredContent`.

use memchr::memmem;
use serde_json::Value;

/// Each miss searches all of the JSON, and a result may have thousands of parts.
const MAX_MISSES: usize = 8;

/// Whether minified JSON holds nothing but a text, as the official SDKs make of a tool that returns a string.
pub(super) fn only_wraps(structured: &str, text: &str) -> bool {
    let starts = [r#"{"result":"#, r#"{"content":"#];
    let Some(rest) = starts.iter().find_map(|start| structured.strip_prefix(start)) else {
        return false;
    };
    let Some(value) = rest.strip_suffix('}') else { return false };

    value.starts_with('"')
        && serde_json::from_str::<String>(value).is_ok_and(|wrapped| wrapped == text)
}

/// Looks for the texts of a result, in their order, in its minified `structuredContent`.
pub(super) struct Overlap<'s> {
    structured: &'s str,
    reached: usize,
    misses: usize,
}

impl<'s> Overlap<'s> {
    pub(super) fn with(structured: &'s str) -> Self {
        Self { structured, reached: 0, misses: 0 }
    }

    /// Whether it has all that a text says. `json` is the text minified, if it is JSON.
    pub(super) fn holds(&mut self, text: &str, json: Option<&str>) -> bool {
        if self.misses == MAX_MISSES {
            return false;
        }

        let is_held = json.is_some_and(|json| self.holds_json(json))
            || self.advance_past(&Value::from(text).to_string());
        if !is_held {
            self.misses += 1;
        }
        is_held
    }

    fn holds_json(&mut self, json: &str) -> bool {
        json == self.structured
            || (json.starts_with(['{', '[']) && self.advance_past(json))
            || self.equals_reordered(json)
    }

    /// Moves past the next occurrence of a part, and says whether there is one.
    fn advance_past(&mut self, part: &str) -> bool {
        let rest = &self.structured.as_bytes()[self.reached..];
        let Some(offset) = memmem::find(rest, part.as_bytes()) else { return false };
        self.reached += offset + part.len();
        true
    }

    /// Whether it is the same value with its keys in another order.
    fn equals_reordered(&self, json: &str) -> bool {
        // `Value` rounds numbers and merges repeated keys, so both must have the same bytes too.
        if json.len() != self.structured.len() || byte_counts(json) != byte_counts(self.structured)
        {
            return false;
        }
        let Ok(value) = serde_json::from_str::<Value>(json) else { return false };
        serde_json::from_str::<Value>(self.structured).is_ok_and(|structured| structured == value)
    }
}

fn byte_counts(text: &str) -> [usize; 256] {
    let mut counts = [0; 256];
    for byte in text.bytes() {
        counts[usize::from(byte)] += 1;
    }
    counts
}
