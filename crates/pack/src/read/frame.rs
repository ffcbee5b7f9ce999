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

pub(crate) struct FrameBody {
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
    if !matches!(reader.opening()?, Opening::Frame) {
        let error = if reader.cursor.ends_within("@") {
            reader.cursor.cut_off("a frame")
        } else {
            reader.cursor.expected("a frame")
        };
        return Err(error.with_hint("a frame begins with `@` and its number"));
    }

    let at = reader.cursor.at;
    let number = reader.frame_number()?;
    let has_space = reader.cursor.skip_space();
    if reader.cursor.ends_within("full") {
        return Err(reader.cursor.cut_off("a value"));
    }
    if !has_space {
        return Err(reader.cursor.expected("a space after the number"));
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
) -> Result<FrameBody> {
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
        let error = reader.cursor.expected("the end of the frame");
        return Err(error.with_hint("a frame holds one value"));
    }
    Ok(FrameBody { uses_codebook, definitions: reader.added, content })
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
        let number = ahead.take_digits().parse().map_err(|_| self.cursor.expected(what))?;
        self.cursor = ahead;
        Ok(number)
    }

    /// Moves past a word and the white space after it, if it stands here.
    pub(super) fn keyword(&mut self, word: &str) -> bool {
        let mut ahead = self.cursor;
        let is_here = ahead.eat_str(word) && (ahead.skip_space() || ahead.peek().is_none());
        if is_here {
            self.cursor = ahead;
        }
        is_here
    }

    fn content(&mut self, is_full: bool, is_spelled: bool) -> Result<Content> {
        if !is_full && self.keyword("same") {
            return Ok(Content::Changes(self.base()?, Vec::new()));
        }
        if !is_full && self.keyword("change") {
            return Ok(Content::Changes(self.base()?, self.edits()?));
        }

        if !is_spelled {
            return self.top_json().map(Content::Value);
        }
        self.spelled()
    }

    /// Reads a value in another dialect: the rest of the line, or a string after `= `.
    fn spelled(&mut self) -> Result<Content> {
        let at = self.cursor.at;
        if !self.cursor.eat_str("= ") {
            let line = self.cursor.take_line();
            if line.is_empty() {
                return Err(self.cursor.cut_off("a message"));
            }
            return Ok(Content::Spelled(line.into(), at));
        }

        let json = self.fixed(Self::value)?.json;
        let Some(text) = inner(&json) else {
            let message = "expected a string after `=`".into();
            return Err(self.cursor.error_at(at, ErrorKind::Syntax, message));
        };
        Ok(Content::Spelled(unescape(text).into(), at))
    }

    /// Reads the `@3` that names a base, if one stands here.
    fn base(&mut self) -> Result<Option<u64>> {
        let mut base = None;
        if self.cursor.peek() == Some(b'@') {
            base = Some(self.frame_number()?);
        }
        self.cursor.skip_blanks();
        Ok(base)
    }
}
