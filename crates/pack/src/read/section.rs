//! Reads one file of a block: `@file NAME`, definitions, and its value.

use super::Reader;
use crate::context::{Format, Passages};
use crate::error::{ErrorKind, Result, excerpt};
use crate::json::escape::{push_escaped, unescape};
use crate::json::parts::key_text;
use crate::scope::{Definition, Scope};
use crate::syntax::{BEGIN, END, FILE, MARK, REPEAT};

pub(crate) struct Section {
    pub(crate) name: String,
    pub(crate) format: Format,
    pub(crate) definitions: Vec<Definition>,
    pub(crate) json: String,
    /// Where its `@file` stands, and where the next section does.
    pub(crate) at: usize,
    pub(crate) end: usize,
}

/// Where the files begin, if the block says that it has an end mark. The first format has neither line.
pub(crate) fn after_begin(block: &str) -> Result<Option<usize>> {
    let mut cursor = Reader::new(block, Scope::none())?.cursor;
    cursor.skip_space();
    if !cursor.eat_str(BEGIN) {
        return Ok(None);
    }
    cursor.end_line()?;
    Ok(Some(cursor.at))
}

/// Whether the end mark stands at `at`. Nothing may follow it.
pub(crate) fn is_end(block: &str, at: usize) -> Result<bool> {
    let mut cursor = Reader::new(block, Scope::none())?.cursor;
    cursor.at = at;
    if cursor.peek().is_none() {
        return Err(cursor.cut_off("another file or `@end`"));
    }
    if !cursor.eat_str(END) {
        return Ok(false);
    }

    cursor.skip_space();
    if cursor.peek().is_some() {
        return Err(cursor.expected("nothing after `@end`").with_hint("unpack each block alone"));
    }
    Ok(true)
}

/// Reads the section that begins at `at`. `budget` is what the whole block may still expand to.
pub(crate) fn read(
    block: &str,
    at: usize,
    scope: &Scope,
    passages: &mut Passages,
    budget: &mut usize,
) -> Result<Section> {
    let mut reader =
        Reader { passages: Some(passages), budget: *budget, ..Reader::new(block, scope)? };
    reader.cursor.at = reader.cursor.at.max(at);
    reader.opening()?;

    let at = reader.cursor.at;
    if !reader.cursor.rest().starts_with(FILE.as_bytes()) {
        if [FILE, BEGIN, END].iter().any(|line| reader.cursor.ends_within(line)) {
            return Err(reader.cursor.cut_off("a file"));
        }
        let hint = "only a block of files unpacks to a folder";
        return Err(reader.cursor.expected("`@file` and a name").with_hint(hint));
    }

    reader.cursor.at += FILE.len();
    let name = unescape(key_text(&reader.owned_key()?)).into();
    let format = reader.format()?;
    reader.definitions()?;
    reader.values(|line| line.starts_with(b"@") || line.starts_with(MARK.as_bytes()))?;

    *budget = reader.budget;
    let end = if reader.cursor.peek().is_some() { reader.cursor.at } else { block.len() };
    Ok(Section { name, format, definitions: reader.added, json: reader.out, at, end })
}

impl Reader<'_> {
    fn format(&mut self) -> Result<Format> {
        self.cursor.skip_blanks();
        let mut line = self.cursor;
        let words = line.take_line();
        if line.peek().is_none() {
            return Err(line.cut_off("the file's content"));
        }
        let Some(format) = Format::named(words.trim_end()) else {
            return Err(self.unsupported(&format!("the format {}", excerpt(words))));
        };

        self.cursor = line;
        self.cursor.end_line()?;
        Ok(format)
    }

    /// Reads `repeat(from="…" to="…")`, and appends that passage.
    pub(super) fn repeat(&mut self) -> Result<()> {
        let at = self.cursor.at;
        self.cursor.at += REPEAT.len();
        let first = self.anchor("from=")?;
        let last = self.anchor(" to=")?;
        if !self.cursor.eat(b')') {
            return Err(self.cursor.expected("`)`"));
        }

        let found = self.passages.as_deref().and_then(|passages| passages.find(&first, &last));
        let Some((passage, searched)) = found else {
            let message =
                format!("no text above runs from {} to {}", excerpt(&first), excerpt(&last));
            let error = self.cursor.error_at(at, ErrorKind::Name, message);
            return Err(error.with_hint("an earlier part of the block is missing or has changed"));
        };

        let start = self.out.len();
        push_escaped(&mut self.out, passage);
        self.spend(self.out.len() - start + searched / Passages::SEARCHED_PER_BYTE)
    }

    fn anchor(&mut self, label: &str) -> Result<String> {
        if self.cursor.ends_within(label) {
            return Err(self.cursor.cut_off("a quoted string"));
        }
        if !self.cursor.eat_str(label) || self.cursor.peek() != Some(b'"') {
            return Err(self.cursor.expected(&format!("`{}` and a quoted string", label.trim())));
        }

        let mut escaped = String::new();
        self.cursor.quoted(&mut escaped)?;
        Ok(unescape(&escaped).into())
    }
}
