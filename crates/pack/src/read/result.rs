//! Reads one result of a conversation.

use super::Reader;
use super::frame::Content;
use crate::error::Result;
use crate::scope::{Definition, Scope};

/// Reads the definitions and the value. `scope` holds the definitions of earlier results.
pub(crate) fn body(text: &str, scope: &Scope) -> Result<(Vec<Definition>, Content)> {
    let mut reader = Reader::new(text, scope)?;
    reader.cursor.skip_space();
    reader.definitions()?;
    let content = reader.result()?;
    reader.cursor.end_line()?;
    match reader.cursor.peek() {
        None => Ok((reader.added, content)),
        Some(_) => Err(reader
            .cursor
            .expected("the end of the result")
            .with_hint("a result holds one value")),
    }
}

impl Reader<'_> {
    fn result(&mut self) -> Result<Content> {
        const BASE: &str = "the number of a result";
        if self.cursor.eat_str("same as result ") {
            return Ok(Content::Changes(Some(self.count(BASE)?), Vec::new()));
        }
        if !self.cursor.eat_str("result ") {
            return Ok(Content::Value(self.fixed(|reader| reader.top_value().map(|()| 0))?.json));
        }
        let base = self.count(BASE)?;
        if !self.cursor.eat_str(" with changes ") {
            return Err(self
                .cursor
                .expected("`with changes`")
                .with_hint("a delta is like `result 3 with changes {a:1}`"));
        }
        Ok(Content::Changes(Some(base), self.edits()?))
    }
}
