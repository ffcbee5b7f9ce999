//! The JSON values of one conversation, where a later one uses the definitions and values of those before it.
//!
//! Other text stands between them, so each has a number, and names its base in words.

mod encoder;

use std::cell::OnceCell;
use std::collections::VecDeque;

use super::apply::apply;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::MAX_INPUT_BYTES;
use crate::plan::Known;
use crate::read::frame::Content;
use crate::read::result::body;
use crate::scope::{Definition, Scope};

/// How many values a delta may reach back, and how many bytes of them.
const MAX_BASES: usize = 256;
const MAX_BASE_BYTES: usize = 64 << 20;

/// The values so far, and the definitions that came with them.
#[derive(Default)]
pub struct Values {
    scope: Scope,
    known: Known,
    bases: VecDeque<Base>,
    base_bytes: usize,
}

#[derive(Default)]
struct Base {
    number: u64,
    json: String,
    /// How many deltas a reader must follow from here to a whole value.
    depth: u32,
    /// What the encoder compares later values by, once it has asked.
    fingerprints: OnceCell<Vec<u64>>,
    kind: OnceCell<Option<u64>>,
}

/// A value that has been read, and not yet added.
pub struct ReadValue {
    /// The value, minified.
    pub json: String,
    definitions: Vec<Definition>,
    depth: u32,
}

impl Values {
    /// Reads a body as the next value. It changes nothing: [`Values::add`] does.
    ///
    /// # Errors
    ///
    /// The body is damaged, or builds on what is not here.
    pub fn read(&self, text: &str) -> Result<ReadValue> {
        if self.scope.bytes > MAX_INPUT_BYTES {
            let limit = MAX_INPUT_BYTES >> 20;
            let message = format!("the definitions so far pass the limit of {limit} MiB");
            return Err(Error::new(ErrorKind::Limit, message));
        }

        let (definitions, content) = body(text, &self.scope)?;
        match content {
            Content::Value(json) | Content::Spelled(json, _) => {
                Ok(ReadValue { json, definitions, depth: 0 })
            }
            Content::Changes(number, edits) => {
                let Some(base) = self.bases.iter().rfind(|base| Some(base.number) == number) else {
                    let message = format!("result {} is missing", number.unwrap_or(0));
                    return Err(Error::new(ErrorKind::Sequence, message));
                };
                let json = apply(&base.json, &edits, text)?;
                Ok(ReadValue { json, definitions, depth: base.depth + 1 })
            }
        }
    }

    /// Adds a value under the number by which later ones name it.
    pub fn add(&mut self, number: u64, value: ReadValue) {
        let ReadValue { json, definitions, depth } = value;
        self.scope.add(&definitions);
        self.known.add(&definitions);
        self.base_bytes += json.len();
        self.bases.push_back(Base { number, json, depth, ..Base::default() });

        while self.bases.len() > MAX_BASES
            || (self.base_bytes > MAX_BASE_BYTES && self.bases.len() > 1)
        {
            if let Some(evicted) = self.bases.pop_front() {
                self.base_bytes -= evicted.json.len();
            }
        }
    }
}
