//! The tool results of one conversation, where a later one uses the definitions and values of those before it.
//!
//! Other text stands between them, so each is marked, and names its base in words.

mod encoder;

use std::cell::OnceCell;
use std::collections::VecDeque;

pub use encoder::ResultEncoder;

use super::apply::apply;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::MAX_INPUT_BYTES;
use crate::read::frame::Content;
use crate::read::result::{body, head};
use crate::scope::{Definition, Scope};

/// How many results a delta may reach back, and how many bytes of them.
const MOST_BASES: usize = 256;
const MOST_BASE_BYTES: usize = 64 << 20;

/// Reads the results of a [`ResultEncoder`], in their order.
#[derive(Default)]
pub struct ResultDecoder {
    scope: Scope,
    count: u64,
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
    signs: OnceCell<Vec<u64>>,
    kind: OnceCell<Option<u64>>,
}

/// A result that has been read, and not yet taken into the state.
struct Read {
    definitions: Vec<Definition>,
    base: Base,
}

impl ResultDecoder {
    /// Whether a text is marked as a numbered result.
    pub fn is_result(text: &str) -> bool {
        head(text).is_some()
    }

    /// Whether it is marked as one that is still to come. Any other only looks like a result of this conversation.
    pub fn awaits(&self, text: &str) -> bool {
        head(text).is_some_and(|(number, _)| number > self.count)
    }

    /// The next result, as minified JSON.
    ///
    /// # Errors
    ///
    /// It is damaged, or one before it is missing.
    pub fn decode(&mut self, text: &str) -> Result<String> {
        let read = self.read(text)?;
        let json = read.base.json.clone();
        self.take(read);
        Ok(json)
    }

    fn read(&self, text: &str) -> Result<Read> {
        let number = self.count + 1;
        let refuse = |message: String| {
            Error::new(ErrorKind::Sequence, message)
                .at(text, 0)
                .with_hint("a result builds on those before it; give the whole request")
        };
        if head(text).is_none_or(|(own, _)| own != number) {
            return Err(refuse(format!("expected result {number}")));
        }
        if self.scope.bytes > MAX_INPUT_BYTES {
            return Err(refuse(format!(
                "the definitions so far pass the limit of {} MiB",
                MAX_INPUT_BYTES >> 20
            )));
        }
        let (definitions, content) = body(text, &self.scope)?;
        let (json, depth) = match content {
            Content::Value(json) | Content::Spelled(json, _) => (json, 0),
            Content::Changes(named, edits) => {
                let base = self.bases.iter().find(|base| Some(base.number) == named);
                let base = base.ok_or_else(|| {
                    refuse(format!("result {} is not among the last", named.unwrap_or(0)))
                })?;
                (apply(&base.json, &edits, text)?, base.depth + 1)
            }
        };
        Ok(Read { definitions, base: Base { number, json, depth, ..Base::default() } })
    }

    fn take(&mut self, Read { definitions, base }: Read) {
        self.scope.add(&definitions);
        (self.count, self.base_bytes) = (base.number, self.base_bytes + base.json.len());
        self.bases.push_back(base);
        while self.bases.len() > MOST_BASES
            || self.base_bytes > MOST_BASE_BYTES && self.bases.len() > 1
        {
            self.base_bytes -= self.bases.pop_front().map_or(0, |base| base.json.len());
        }
    }
}
