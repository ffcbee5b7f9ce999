//! Knows a message again in a later request.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

use super::conversation::id_of;
use super::estimate::{LAYOUT_KEYS, OPAQUE_KEYS};

/// Providers' ids are longer. Shorter ones, such as `call_1`, recur in other conversations.
const MIN_RANDOM_ID_BYTES: usize = 20;

#[derive(Default)]
pub(super) struct Content {
    /// The same however a client lays it out: as a string or as a block, with or without a cache mark.
    pub(super) id: u64,
    pub(super) has_random_id: bool,
    /// Whether it is a system prompt, which may change with each request.
    pub(super) is_instruction: bool,
}

impl Content {
    pub(super) fn of(json: &str) -> Self {
        let Ok(value) = serde_json::from_str::<Value>(json) else {
            return Self { id: id_of(json), ..Self::default() };
        };

        let mut content = Self {
            is_instruction: value["role"] == "system" || value["role"] == "developer",
            ..Self::default()
        };
        let mut hasher = DefaultHasher::new();
        content.add("", &value, &mut hasher);
        content.id = hasher.finish();
        content
    }

    fn add(&mut self, key: &str, value: &Value, hasher: &mut DefaultHasher) {
        match value {
            _ if LAYOUT_KEYS.contains(&key) => {}
            Value::Array(items) => {
                for item in items {
                    self.add(key, item, hasher);
                }
            }
            Value::Object(members) => {
                for (key, value) in members {
                    self.add(key, value, hasher);
                }
            }
            Value::String(text) => {
                self.has_random_id |=
                    OPAQUE_KEYS.contains(&key) && text.len() >= MIN_RANDOM_ID_BYTES;
                text.hash(hasher);
            }
            _ => value.hash(hasher),
        }
    }
}
