//! A position in a text, with the steps and errors that JSON and packed text have in common.

use crate::encoding::without_bom;
use crate::error::{Error, ErrorKind, Result, excerpt};
use crate::json::escape::{plain_len, push_escaped_char};
use crate::limits::MAX_DEPTH;
use crate::syntax::word_len;

#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a> {
    pub(crate) text: &'a str,
    pub(crate) at: usize,
}

impl<'a> Cursor<'a> {
    /// Starts after any byte order mark. The mark stays in `text`, so that offsets are the caller's.
    pub(crate) fn new(text: &'a str) -> Self {
        let mut cursor = Self { text, at: 0 };
        cursor.skip_bom();
        cursor
    }

    pub(crate) fn skip_bom(&mut self) {
        self.at = self.text.len() - without_bom(&self.text[self.at..]).len();
    }

    pub(crate) fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    pub(crate) fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    pub(crate) fn take(&mut self, len: usize) -> &'a str {
        self.at += len;
        &self.text[self.at - len..self.at]
    }

    /// Takes all up to the next line break.
    pub(crate) fn take_line(&mut self) -> &'a str {
        self.take(memchr::memchr2(b'\n', b'\r', self.rest()).unwrap_or(self.rest().len()))
    }

    /// Takes all up to the next white space.
    pub(crate) fn take_word(&mut self) -> &'a str {
        self.take(self.rest().iter().take_while(|byte| !byte.is_ascii_whitespace()).count())
    }

    /// Takes the ASCII digits that stand here, if any.
    pub(crate) fn take_digits(&mut self) -> &'a str {
        self.take(self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count())
    }

    pub(crate) fn eat(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    pub(crate) fn eat_str(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text.as_bytes());
        if found {
            self.at += text.len();
        }
        found
    }

    /// Skips spaces and tabs, and says whether there were any.
    pub(crate) fn skip_blanks(&mut self) -> bool {
        self.skip(|byte| matches!(byte, b' ' | b'\t'))
    }

    /// Skips blanks and line breaks, and says whether there were any.
    pub(crate) fn skip_space(&mut self) -> bool {
        self.skip(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r'))
    }

    fn skip(&mut self, skipped: impl Fn(u8) -> bool) -> bool {
        let start = self.at;
        while self.peek().is_some_and(&skipped) {
            self.at += 1;
        }
        self.at > start
    }

    pub(crate) fn at_line_end(&self) -> bool {
        matches!(self.peek(), None | Some(b'\n' | b'\r'))
    }

    /// Moves to the next line that isn't blank, if this one has nothing more.
    pub(crate) fn end_line(&mut self) -> Result<()> {
        self.skip_blanks();
        if !self.at_line_end() {
            return Err(self.expected("the end of the line"));
        }
        self.skip_space();
        Ok(())
    }

    /// Reads a JSON string, and appends what is between its quotes in our one spelling.
    pub(crate) fn quoted(&mut self, out: &mut String) -> Result<()> {
        self.at += 1;
        loop {
            out.push_str(self.take(plain_len(self.rest())));
            if self.eat(b'"') {
                return Ok(());
            }
            push_escaped_char(out, self.escape()?);
        }
    }

    /// Reads the escape that must stand where a string's plain text ends before its last quote.
    pub(crate) fn escape(&mut self) -> Result<char> {
        if !self.eat(b'\\') {
            let hint = r"within quotes, write a line break as \n and a tab as \t";
            return Err(self.expected("the closing `\"`").with_hint(hint));
        }

        let c = match self.peek() {
            Some(b'u') => return self.unicode_escape(),
            Some(byte @ (b'"' | b'\\' | b'/')) => char::from(byte),
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            _ => {
                let error = self.expected(r#"one of `"\/bfnrtu` after the backslash"#);
                return Err(error.with_hint(r"write a backslash as \\"));
            }
        };
        self.at += 1;
        Ok(c)
    }

    fn unicode_escape(&mut self) -> Result<char> {
        let start = self.at - 1;
        self.at += 1;
        let first = self.hex_unit()?;

        let is_high = (0xD800..0xDC00).contains(&first);
        if is_high && b"\\u".starts_with(self.rest()) {
            return Err(self.cut_off("the second half of a surrogate pair"));
        }

        let second = if is_high && self.eat_str("\\u") { self.hex_unit()? } else { 0 };
        if let Some(Ok(c)) = char::decode_utf16([first, second]).next() {
            return Ok(c);
        }

        let message = format!("the lone surrogate `\\u{first:04x}` is not a character");
        let hint = "it is half of a pair, as when an emoji is cut in two; remove or complete it";
        Err(self.error_at(start, ErrorKind::Encoding, message).with_hint(hint))
    }

    fn hex_unit(&mut self) -> Result<u16> {
        let mut unit = 0;
        for _ in 0..4 {
            let Some(digit) = self.peek().and_then(|byte| char::from(byte).to_digit(16)) else {
                let hint = r"\u takes four hex digits; write a backslash as \\";
                return Err(self.expected("a hex digit").with_hint(hint));
            };
            unit = unit * 16 + digit;
            self.at += 1;
        }
        Ok(unit as u16)
    }

    /// Whether the rest of the text is this word or a beginning of it.
    pub(crate) fn ends_within(&self, word: &str) -> bool {
        word.as_bytes().starts_with(self.rest())
    }

    /// Whether only white space is left.
    pub(crate) fn is_exhausted(&self) -> bool {
        self.rest().iter().all(u8::is_ascii_whitespace)
    }

    /// The error for finding something else here, or for finding nothing more.
    #[cold]
    pub(crate) fn expected(&self, what: &str) -> Error {
        if self.is_exhausted() {
            return self.cut_off(what);
        }

        let rest = &self.text[self.at..];
        let found = match word_len(rest.as_bytes()) {
            _ if self.at_line_end() => "the end of the line".into(),
            0 => excerpt(&rest[..rest.ceil_char_boundary(1)]),
            len => excerpt(&rest[..len]),
        };
        self.error_here(ErrorKind::Syntax, format!("expected {what}, found {found}"))
    }

    #[cold]
    pub(crate) fn cut_off(&self, what: &str) -> Error {
        let end = self.text.trim_ascii_end().len();
        if without_bom(&self.text[..end]).is_empty() {
            let message = format!("the input is empty: expected {what}");
            return self
                .error_at(0, ErrorKind::Truncated, message)
                .with_hint("check the file or the command that should have given the data");
        }

        self.error_at(end, ErrorKind::Truncated, format!("the text is cut off: expected {what}"))
            .with_hint("the rest is missing; get the whole text again")
    }

    #[cold]
    pub(crate) fn too_deep(&self) -> Error {
        let message = format!("lists and objects nest deeper than the limit of {MAX_DEPTH}");
        self.error_here(ErrorKind::Limit, message).with_hint("flatten the data")
    }

    /// An error that points at the cursor.
    #[cold]
    pub(crate) fn error_here(&self, kind: ErrorKind, message: String) -> Error {
        self.error_at(self.at, kind, message)
    }

    #[cold]
    pub(crate) fn error_at(&self, at: usize, kind: ErrorKind, message: String) -> Error {
        Error::new(kind, message).at(self.text, at)
    }
}
