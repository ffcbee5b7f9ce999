//! Scalars, and strings made of pieces: bare text, names, holes, quotes, blocks and `json(…)`.

use std::sync::Arc;

use super::value::QUOTE_HINT;
use super::{Fixed, Height, Reader};
use crate::error::{Error, ErrorKind, Result, excerpt};
use crate::json::escape::{plain_len, push_escaped, unescape};
use crate::json::layout::{Layout, MAX_INDENT};
use crate::syntax::{
    Delimiter, REPEAT, bare_len, is_bare, is_literal, name_len, starts_bare, unlabelled_len,
    word_len,
};

/// A hole that was met within a string.
pub(super) struct HoleSite {
    /// Where in the output its value belongs.
    pub(super) offset: usize,
    /// Where its key stands in the packed text.
    pub(super) key_at: usize,
}

impl Reader<'_> {
    /// Reads a string with no escapes or a bare word, if it plainly is the whole value and no label.
    ///
    /// Most values are such, and `text` and `named_param` would each scan them again.
    #[inline]
    pub(super) fn simple_scalar(&mut self, delimiter: Delimiter) -> bool {
        let rest = self.cursor.rest();
        let len = match rest {
            // In a block of files, `repeat(…)` may refer to any quoted text, so that must be noted.
            [b'"', inner @ ..] if self.passages.is_none() => match plain_len(inner) {
                len if inner.get(len) == Some(&b'"') => len + 2,
                _ => return false,
            },
            [first, ..] if first.is_ascii_alphanumeric() => unlabelled_len(rest),
            _ => return false,
        };

        let is_end = match rest.get(len) {
            Some(b'\n') => true,
            Some(b' ' | b',' | b'}' | b']' | b')') if delimiter == Delimiter::Space => true,
            next => next == Some(&delimiter.byte()),
        };
        if !is_end {
            return false;
        }

        let text = self.cursor.take(len);
        if rest[0] == b'"' || is_literal(text) {
            self.out.push_str(text);
        } else {
            self.out.push('"');
            self.out.push_str(text);
            self.out.push('"');
        }
        true
    }

    /// Reads a value that is not a list, object or call. Only a template gives `holes`.
    pub(super) fn text(&mut self, mut holes: Option<&mut Vec<HoleSite>>) -> Result<Height> {
        if let Some(height) = self.lone_piece()? {
            return Ok(height);
        }

        self.out.push('"');
        let mut is_closed = self.cursor.rest().starts_with(b"json(");
        if is_closed {
            self.nested(Self::embedded_json)?;
        } else {
            is_closed = self.piece(holes.as_deref_mut())?;
        }
        while self.joins_next_piece(is_closed) {
            is_closed = self.piece(holes.as_deref_mut())?;
        }
        self.out.push('"');
        Ok(0)
    }

    /// Reads a name or bare text that stands alone, and so keeps its own type.
    fn lone_piece(&mut self) -> Result<Option<Height>> {
        let start = self.cursor;
        match start.peek() {
            Some(b'$') => {
                let value = self.name()?;
                if !self.text_goes_on() {
                    self.copy(&value.json)?;
                    return Ok(Some(value.height));
                }
            }
            Some(byte) if starts_bare(byte) => {
                let bare = self.cursor.take(bare_len(start.rest()));
                if !matches!(self.cursor.peek(), Some(b'$' | b'<' | b'"' | b'(' | b'{')) {
                    return self.unquoted(bare, start.at).map(Some);
                }
            }
            Some(b'"' | b'<') => {}
            _ => return Err(self.no_value()),
        }

        // The string has several pieces, and `text` reads it again from its start.
        self.cursor = start;
        Ok(None)
    }

    fn no_value(&self) -> Error {
        // What can't begin a value may be the start of a parameter's name.
        let mut ahead = self.cursor;
        ahead.at += word_len(ahead.rest());
        if ahead.is_exhausted() {
            return ahead.cut_off("a value");
        }

        let hint = match self.cursor.peek() {
            Some(byte) if is_bare(byte) => "put text that begins with this mark in double quotes",
            _ => "write \"\" for an empty string, and no comma after the last item",
        };
        self.cursor.expected("a value").with_hint(hint)
    }

    /// Reads a cell that may hold spaces, up to the row's delimiter.
    pub(super) fn phrase(&mut self, delimiter: Delimiter) -> Result<Height> {
        let at = self.cursor.at;
        let phrase = self.cursor.take(delimiter.phrase_len(self.cursor.rest()));
        self.unquoted(phrase.trim_ascii_end(), at)
    }

    #[inline]
    fn unquoted(&mut self, text: &str, at: usize) -> Result<Height> {
        if is_literal(text) {
            self.out.push_str(text);
        } else if text != "-" {
            self.out.push('"');
            self.out.push_str(text);
            self.out.push('"');
        } else if self.cursor.is_exhausted() {
            return Err(self.cursor.cut_off("a value"));
        } else {
            let message = "expected a value, found `-`, which stands for an absent key".into();
            let error = self.cursor.error_at(at, ErrorKind::Syntax, message);
            return Err(
                error.with_hint("only a row, a call or a default takes it; the string is \"-\"")
            );
        }
        Ok(0)
    }

    /// Whether more of the same string follows a name or a hole.
    pub(super) fn text_goes_on(&self) -> bool {
        self.cursor.peek().is_some_and(|byte| is_bare(byte) || matches!(byte, b'$' | b'<' | b'{'))
    }

    /// A `+` here is a join, as bare text takes its own. Without one, only open pieces touch.
    fn joins_next_piece(&mut self, after_closed: bool) -> bool {
        self.cursor.eat(b'+') || (!after_closed && self.text_goes_on())
    }

    /// Appends one piece of a string, and says whether a quote closed it.
    fn piece(&mut self, holes: Option<&mut Vec<HoleSite>>) -> Result<bool> {
        match (self.cursor.rest(), holes) {
            ([b'"', ..], _) => {
                self.closed_piece()?;
                return Ok(true);
            }
            (rest, _) if self.passages.is_some() && rest.starts_with(REPEAT.as_bytes()) => {
                self.repeat()?;
                return Ok(true);
            }
            ([b'$', ..], _) => self.name_within_text()?,
            ([b'<', ..], Some(holes)) => {
                let key_at = self.hole()?;
                holes.push(HoleSite { offset: self.out.len(), key_at });
            }
            ([b'<', ..], None) => {
                let hint = "a <placeholder> belongs in a template, outside its calls and tables; quote other text";
                return Err(self.cursor.expected("text without `<`").with_hint(hint));
            }
            _ => self.bare_piece()?,
        }
        Ok(false)
    }

    fn closed_piece(&mut self) -> Result<()> {
        let at = self.cursor.at;
        let start = self.out.len();
        match self.cursor.rest() {
            [b'"', b'"', b'"', ..] => self.block()?,
            _ => self.cursor.quoted(&mut self.out)?,
        }

        if let Some(passages) = &mut self.passages {
            passages.add_piece(at..self.cursor.at, &unescape(&self.out[start..]));
        }
        Ok(())
    }

    fn bare_piece(&mut self) -> Result<()> {
        let rest = self.cursor.rest();
        let len = bare_len(rest);
        if len == 0 {
            let mut ahead = self.cursor;
            let mut expected = "more text";
            if ahead.eat(b'{') {
                ahead.at += bare_len(ahead.rest());
                expected = "`}`";
            }
            return Err(ahead.expected(expected).with_hint(QUOTE_HINT));
        }

        // A `+` right before a quote joins two pieces, and is not part of the text.
        let ends_with_join = len > 1 && rest[len - 1..].starts_with(b"+\"");
        self.out.push_str(self.cursor.take(len - usize::from(ends_with_join)));
        Ok(())
    }

    /// Reads `<param>`, and returns where its key stands.
    pub(super) fn hole(&mut self) -> Result<usize> {
        self.cursor.at += 1;
        let key_at = self.cursor.at;
        let start = self.out.len();
        self.key()?;
        self.out.truncate(start);
        if self.cursor.eat(b'>') {
            return Ok(key_at);
        }
        Err(self.cursor.expected("`>` to end the hole").with_hint(QUOTE_HINT))
    }

    fn name(&mut self) -> Result<Arc<Fixed>> {
        let at = self.cursor.at;
        self.cursor.at += 1;
        let name = self.cursor.take(name_len(self.cursor.rest()));
        if name.is_empty() {
            return Err(self.cursor.expected("a name after `$`").with_hint(QUOTE_HINT));
        }

        let hint = "define it on an earlier line, or put the text in double quotes if it is data";
        self.name_defined(name)
            .cloned()
            .ok_or_else(|| self.undefined(at, &format!("${name}"), hint))
    }

    fn name_within_text(&mut self) -> Result<()> {
        let at = self.cursor.at;
        let value = self.name()?;
        let text = as_text(&value.json).ok_or_else(|| self.not_text(at, &value.json))?;
        self.copy(text)
    }

    pub(super) fn not_text(&self, at: usize, json: &str) -> Error {
        let message = format!("expected a string or a number to join, found {}", excerpt(json));
        self.cursor
            .error_at(at, ErrorKind::Syntax, message)
            .with_hint("any other value must stand alone, not within text")
    }

    #[inline]
    pub(super) fn copy(&mut self, json: &str) -> Result<()> {
        self.spend(json.len())?;
        self.out.push_str(json);
        Ok(())
    }

    /// Reads lines between fences of three or more quotes.
    fn block(&mut self) -> Result<()> {
        let quotes = self.cursor.rest().iter().take_while(|&&byte| byte == b'"').count();
        let fence = self.cursor.take(quotes);
        let line_break = if self.cursor.eat_str("crlf") { "\\r\\n" } else { "\\n" };
        self.cursor.skip_blanks();
        let is_open =
            self.cursor.eat_str("\r\n") || self.cursor.eat(b'\n') || self.cursor.eat(b'\r');
        if !is_open && !self.cursor.ends_within("crlf") {
            let hint = "a block's text begins on the line after its opening quotes";
            return Err(self.cursor.expected("the end of the line").with_hint(hint));
        }

        let Some(len) = memchr::memmem::find(self.cursor.rest(), fence.as_bytes()) else {
            return Err(self.cursor.cut_off("the block's end"));
        };
        let mut rest = self.cursor.take(len);
        self.cursor.at += fence.len();

        // The fence says which line break the value has, however the packed text was saved.
        while let Some(end) = memchr::memchr2(b'\n', b'\r', rest.as_bytes()) {
            push_escaped(&mut self.out, &rest[..end]);
            self.out.push_str(line_break);
            rest = rest[end..].strip_prefix("\r\n").unwrap_or(&rest[end + 1..]);
        }
        push_escaped(&mut self.out, rest);
        Ok(())
    }

    /// Reads `json(value)`, and appends the value's JSON as the content of a string.
    fn embedded_json(&mut self) -> Result<()> {
        self.cursor.at += "json(".len();
        self.cursor.skip_space();
        let value = self.fixed(Self::value)?;
        let layout = self.embedded_layout()?;

        let json = layout.apply(&value.json, self.budget).ok_or_else(|| self.expands_too_far())?;

        // Escaping doubles minified JSON at worst.
        self.spend(json.len() * 2)?;
        push_escaped(&mut self.out, &json);
        Ok(())
    }

    fn embedded_layout(&mut self) -> Result<Layout> {
        self.cursor.skip_space();
        let mut ahead = self.cursor;
        let option = ahead.take(bare_len(ahead.rest()));
        let layout = layout_named(option);

        ahead.skip_space();
        let place = if layout.is_some() || ahead.is_exhausted() { ahead } else { self.cursor };
        if let Some(layout) = layout
            && ahead.eat(b')')
        {
            self.cursor = ahead;
            return Ok(layout);
        }

        let hint = "json(…) takes one value, then perhaps `spaced`, or `indent=1` to `indent=8`";
        Err(place.expected("`)`").with_hint(hint))
    }
}

/// The layout that the option of `json(…)` asks for.
fn layout_named(option: &str) -> Option<Layout> {
    match option {
        "" => Some(Layout::Minified),
        "spaced" => Some(Layout::Spaced),
        _ => {
            let digit = option.strip_prefix("indent=").filter(|digit| digit.len() == 1)?;
            match digit.parse() {
                Ok(width @ 1..=MAX_INDENT) => Some(Layout::Indented(width)),
                _ => None,
            }
        }
    }
}

/// What a string or a number adds to a longer string.
pub(super) fn as_text(json: &str) -> Option<&str> {
    match json.as_bytes().first()? {
        b'"' => Some(&json[1..json.len() - 1]),
        b'-' | b'0'..=b'9' => Some(json),
        _ => None,
    }
}
