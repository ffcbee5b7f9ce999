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
    if reader.cursor.peek().is_some() {
        let error = reader.cursor.expected("the end of the result");
        return Err(error.with_hint("a result holds one value"));
    }
    Ok((reader.added, content))
}

impl Reader<'_> {
    fn result(&mut self) -> Result<Content> {
        const BASE: &str = "the number of a result";
        if self.cursor.eat_str("same as result ") {
            return Ok(Content::Changes(Some(self.count(BASE)?), Vec::new()));
        }
        if !self.cursor.eat_str("result ") {
            return self.top_json().map(Content::Value);
        }

        let base = self.count(BASE)?;
        if !self.cursor.eat_str(" with changes ") {
            let error = self.cursor.expected("`with changes`");
            return Err(error.with_hint("a delta is like `result 3 with changes {a:1}`"));
        }
        Ok(Content::Changes(Some(base), self.edits()?))
    }
}
