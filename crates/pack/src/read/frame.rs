//! Reads one frame of a stream.

use super::Reader;
use super::opening::Opening;
use crate::codebook::Codebook;
use crate::error::{ErrorKind, Result};
use crate::json::escape::unescape;
use crate::json::parts::inner;
use crate::scope::{Definition, Scope};
use crate::stream::check::Check;
use crate::stream::edit::Edit;

/// What begins a frame.
#[derive(Clone, Copy)]
pub(crate) struct Head {
    pub(crate) number: u64,
    pub(crate) is_full: bool,
    /// The first format has none.
    pub(crate) check: Option<Check>,
    /// Where its `@` stands, and what follows it.
    pub(crate) at: usize,
    end: usize,
}

pub(crate) struct Body {
    pub(crate) uses_codebook: bool,
    pub(crate) definitions: Vec<Definition>,
    pub(crate) content: Content,
}

pub(crate) enum Content {
    Value(String),
    /// A whole value in another dialect, and where it stands.
    Spelled(String, usize),
    /// Edits, perhaps none, to the frame with this number or else the one before.
    Changes(Option<u64>, Vec<Edit>),
}

pub(crate) fn head(frame: &str) -> Result<Head> {
    let mut reader = Reader::new(frame, Scope::none())?;
    let (Opening::Frame, at) = (reader.opening()?, reader.cursor.at) else {
        let error = if reader.cursor.ends_within("@") {
            reader.cursor.cut_off("a frame")
        } else {
            reader.cursor.expected("a frame")
        };
        return Err(error.with_hint("a frame begins with `@` and its number"));
    };
    let number = reader.frame_number()?;
    if !reader.cursor.skip_space() || reader.cursor.ends_within("full") {
        let error = if reader.cursor.ends_within("full") {
            reader.cursor.cut_off("a value")
        } else {
            reader.cursor.expected("a space after the number")
        };
        return Err(error);
    }
    let is_full = reader.keyword("full");
    let check = reader.check();
    Ok(Head { number, is_full, check, at, end: reader.cursor.at })
}

/// Reads what follows the head. `scope` holds the definitions of earlier frames, which a full frame doesn't see.
pub(crate) fn body(
    frame: &str,
    head: Head,
    scope: &Scope,
    codebook: Option<&Codebook>,
    is_spelled: bool,
) -> Result<Body> {
    let mut reader = Reader::new(frame, if head.is_full { Scope::none() } else { scope })?;
    reader.cursor.at = head.end;
    if head.is_full {
        reader.codebook(codebook)?;
    }
    let uses_codebook = reader.cursor.at > head.end;
    reader.definitions()?;
    let content = reader.content(head.is_full, is_spelled)?;
    reader.cursor.end_line()?;
    if reader.cursor.peek().is_some() {
        return Err(reader
            .cursor
            .expected("the end of the frame")
            .with_hint("a frame holds one value"));
    }
    Ok(Body { uses_codebook, definitions: reader.added, content })
}

impl Reader<'_> {
    fn frame_number(&mut self) -> Result<u64> {
        self.cursor.at += 1;
        self.count("the number of a frame")
    }

    /// Moves past a check and the white space after it, if one stands here.
    fn check(&mut self) -> Option<Check> {
        let check = Check::read(self.cursor.rest())?;
        let mut ahead = self.cursor;
        ahead.at += Check::BYTES;
        if !ahead.skip_space() {
            return None;
        }
        self.cursor = ahead;
        Some(check)
    }

    /// Reads a whole number.
    pub(super) fn count<T: std::str::FromStr>(&mut self, what: &str) -> Result<T> {
        let mut ahead = self.cursor;
        let digits =
            ahead.take(ahead.rest().iter().take_while(|byte| byte.is_ascii_digit()).count());
        let number = digits.parse().map_err(|_| self.cursor.expected(what))?;
        self.cursor = ahead;
        Ok(number)
    }

    /// Moves past a word and the white space after it, if it stands here.
    pub(super) fn keyword(&mut self, word: &str) -> bool {
        let mut ahead = self.cursor;
        let is_here = ahead.eat_str(word) && (ahead.skip_space() || ahead.peek().is_none());
        self.cursor = if is_here { ahead } else { self.cursor };
        is_here
    }

    fn content(&mut self, is_full: bool, is_spelled: bool) -> Result<Content> {
        let at = self.cursor.at;
        if !is_full && self.keyword("same") {
            return Ok(Content::Changes(self.base()?, Vec::new()));
        }
        if !is_full && self.keyword("change") {
            return Ok(Content::Changes(self.base()?, self.edits()?));
        }
        if !is_spelled {
            return self
                .fixed(|reader| reader.top_value().map(|()| 0))
                .map(|value| Content::Value(value.json));
        }
        if !self.cursor.eat_str("= ") {
            let line = self.cursor.take_line();
            return if line.is_empty() {
                Err(self.cursor.cut_off("a message"))
            } else {
                Ok(Content::Spelled(line.into(), at))
            };
        }
        let text = self.fixed(Self::value)?.json;
        let no_text =
            || self.cursor.error_at(at, ErrorKind::Syntax, "expected a string after `=`".into());
        Ok(Content::Spelled(unescape(inner(&text).ok_or_else(no_text)?).into(), at))
    }

    fn base(&mut self) -> Result<Option<u64>> {
        let base = (self.cursor.peek() == Some(b'@')).then(|| self.frame_number()).transpose()?;
        self.cursor.skip_blanks();
        Ok(base)
    }
}
