//! Finds what a result says twice: in its text and in its `structuredContent`.

use memchr::memmem;
use serde_json::Value;

/// Each miss searches all of the JSON, and a result may have thousands of parts.
const MOST_MISSES: usize = 8;

/// Whether minified JSON holds nothing but a text, as the official SDKs make of a tool that returns a string.
pub(super) fn only_wraps(structured: &str, text: &str) -> bool {
    let quoted =
        [r#"{"result":"#, r#"{"content":"#].iter().find_map(|start| structured.strip_prefix(start));
    let quoted =
        quoted.and_then(|rest| rest.strip_suffix('}')).filter(|rest| rest.starts_with('"'));
    quoted.is_some_and(|quoted| serde_json::from_str::<String>(quoted).is_ok_and(|own| own == text))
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
        if self.misses == MOST_MISSES {
            return false;
        }
        let is_held = json.is_some_and(|json| {
            json == self.structured
                || (json.starts_with(['{', '[']) && self.passes(json))
                || self.equals(json)
        }) || self.passes(&Value::from(text).to_string());
        self.misses += usize::from(!is_held);
        is_held
    }

    fn passes(&mut self, part: &str) -> bool {
        let found = memmem::find(&self.structured.as_bytes()[self.reached..], part.as_bytes());
        found.inspect(|at| self.reached += at + part.len()).is_some()
    }

    /// The same in another order of keys. `Value` rounds numbers and merges keys, so the bytes must add up too.
    fn equals(&self, json: &str) -> bool {
        let census = |json: &str| {
            json.bytes().fold([0_usize; 256], |mut counts, byte| {
                counts[usize::from(byte)] += 1;
                counts
            })
        };
        let value = |json| serde_json::from_str::<Value>(json).ok();
        json.len() == self.structured.len()
            && census(json) == census(self.structured)
            && value(json).is_some_and(|own| Some(own) == value(self.structured))
    }
}
