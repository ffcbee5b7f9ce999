//! The recent small values of a stream, which show the shapes that are worth a template.
//!
//! One small message never pays for a template by itself, and where all its fields change, edits save nothing.

use std::collections::VecDeque;

use foldhash::HashSet;

use crate::json::parts::shape;

const MAX_VALUES: usize = 48;
const MAX_VALUE_BYTES: usize = 2048;

/// Fewer values than this can't tell a constant from chance.
const MIN_SAMPLES_PER_SHAPE: usize = 3;

#[derive(Clone, Default)]
pub(super) struct History {
    /// Each value after its shape. They outlast full frames.
    values: VecDeque<(String, String)>,
    /// The shapes that have been considered since the last full frame.
    considered: HashSet<String>,
}

/// The recent values of one shape, the newest last, and their share of all recent ones.
pub(super) struct ShapeSamples {
    pub(super) values: Vec<String>,
    pub(super) share: f64,
}

impl History {
    /// Adds a value, and returns its kind the first time since a full frame that it is common.
    pub(super) fn add(&mut self, minified: &str, is_full: bool) -> Option<ShapeSamples> {
        if is_full || self.considered.len() > MAX_VALUES {
            self.considered.clear();
        }
        if minified.len() > MAX_VALUE_BYTES {
            return None;
        }

        let own_shape = shape(minified);
        self.values.push_back((own_shape.clone(), minified.into()));
        if self.values.len() > MAX_VALUES {
            self.values.pop_front();
        }
        if self.considered.contains(&own_shape) {
            return None;
        }

        let alike = self.values.iter().filter(|(shape, _)| *shape == own_shape);
        if alike.clone().count() < MIN_SAMPLES_PER_SHAPE {
            return None;
        }
        let values: Vec<String> = alike.map(|(_, json)| json.clone()).collect();
        let share = values.len() as f64 / self.values.len() as f64;
        self.considered.insert(own_shape);
        Some(ShapeSamples { values, share })
    }
}
