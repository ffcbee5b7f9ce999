//! Checks JSON strictly and reduces it to the minified form.

use std::borrow::Cow;

use super::escape::{plain_len, push_escaped_char};
use crate::cursor::Cursor;
use crate::error::{Error, Result};
use crate::limits::{MAX_DEPTH, check_size};
use crate::syntax::number_len;

/// Removes the white space and needless escapes from JSON or JSON Lines.
///
/// Key order, duplicate keys and the spelling of numbers stay. This is the text that
/// [`unpack`](crate::unpack) gives back.
///
/// ```
/// let json = tersely_pack::minify(r#"{ "price": 19.90, "city": "K\u00f6ln" }"#)?;
/// assert_eq!(json, r#"{"price":19.90,"city":"Köln"}"#);
/// # Ok::<(), tersely_pack::Error>(())
/// ```
///
/// # Errors
///
/// The text is not JSON or JSON Lines, or exceeds a limit.
pub fn minify(json: &str) -> Result<Cow<'_, str>> {
    check_size(json.len())?;
    let mut cursor = Cursor::new(json);
    cursor.skip_space();
    Minifier { cursor, kept_from: cursor.at, out: String::new(), closers: Vec::new() }.document()
}

struct Minifier<'a> {
    cursor: Cursor<'a>,
    /// The input from here to the cursor is already minified, and not yet copied.
    kept_from: usize,
    out: String,
    /// The closing bracket of each list and object that is open.
    closers: Vec<u8>,
}

impl<'a> Minifier<'a> {
    fn document(mut self) -> Result<Cow<'a, str>> {
        loop {
            self.value()?;
            let end = self.cursor.at;
            let hint = "JSON Lines has one value per line, with no commas between them";
            self.cursor.end_line().map_err(|error| error.with_hint(hint))?;

            if self.cursor.peek().is_none() {
                let kept = &self.cursor.text[self.kept_from..end];
                // Input that was minified already is returned without a copy.
                if self.out.is_empty() {
                    return Ok(Cow::Borrowed(kept));
                }
                return Ok(Cow::Owned(self.out + kept));
            }

            // Files joined with `cat` keep their byte order marks.
            self.cursor.skip_bom();
            self.replace_since(end, "\n");
        }
    }

    /// Writes `replacement` in place of the input from `start` to the cursor.
    #[inline(never)]
    fn replace_since(&mut self, start: usize, replacement: &str) {
        if &self.cursor.text[start..self.cursor.at] != replacement {
            self.out.push_str(&self.cursor.text[self.kept_from..start]);
            self.out.push_str(replacement);
            self.kept_from = self.cursor.at;
        }
    }

    #[inline(always)]
    fn drop_space(&mut self) {
        let start = self.cursor.at;
        if self.cursor.peek().is_some_and(|byte| byte <= b' ') && self.cursor.skip_space() {
            self.replace_since(start, "");
        }
    }

    fn value(&mut self) -> Result<()> {
        loop {
            let opened = self.scalar_or_open()?;
            if !opened && !self.close_up_to_next_item()? {
                return Ok(());
            }
            if self.closers.last() == Some(&b'}') {
                self.key()?;
            }
        }
    }

    /// Reads a whole value, or else opens a list or object that has items and returns true.
    fn scalar_or_open(&mut self) -> Result<bool> {
        self.drop_space();
        match self.cursor.peek() {
            Some(b'[') => return self.open(b']'),
            Some(b'{') => return self.open(b'}'),
            Some(b'"') => self.string()?,
            Some(b'-' | b'0'..=b'9') => self.number()?,
            _ => self.literal()?,
        }
        Ok(false)
    }

    fn open(&mut self, closer: u8) -> Result<bool> {
        if self.closers.len() == MAX_DEPTH {
            return Err(self.cursor.too_deep());
        }
        self.cursor.at += 1;
        self.drop_space();

        let has_items = !self.cursor.eat(closer);
        if has_items {
            self.closers.push(closer);
        }
        Ok(has_items)
    }

    /// Closes what ends here, and says whether a comma announces another item.
    fn close_up_to_next_item(&mut self) -> Result<bool> {
        while let Some(&closer) = self.closers.last() {
            self.drop_space();
            if self.cursor.eat(b',') {
                return Ok(true);
            }
            if !self.cursor.eat(closer) {
                let expected = format!("`,` or `{}`", char::from(closer));
                return Err(
                    self.unexpected(&expected, "a comma or a bracket is missing before this")
                );
            }
            self.closers.pop();
        }
        Ok(false)
    }

    fn key(&mut self) -> Result<()> {
        self.drop_space();
        if self.cursor.peek() != Some(b'"') {
            let hint = "JSON keys take double quotes; if this is packed text, unpack it instead";
            return Err(self.unexpected("a key in double quotes", hint));
        }
        self.string()?;

        self.drop_space();
        if self.cursor.eat(b':') {
            return Ok(());
        }
        Err(self.unexpected("`:` after the key", "write a field as \"key\": value"))
    }

    #[inline(always)]
    fn string(&mut self) -> Result<()> {
        self.cursor.at += 1;
        loop {
            self.cursor.at += plain_len(self.cursor.rest());
            if self.cursor.eat(b'"') {
                return Ok(());
            }
            self.escape()?;
        }
    }

    #[inline(never)]
    fn escape(&mut self) -> Result<()> {
        let start = self.cursor.at;
        let c = self.cursor.escape()?;

        // Every other escape is in our spelling already.
        if matches!(self.cursor.text.as_bytes()[start + 1], b'u' | b'/') {
            self.replace_since(start, "");
            push_escaped_char(&mut self.out, c);
        }
        Ok(())
    }

    fn number(&mut self) -> Result<()> {
        let hint = "a JSON number looks like -12.5e3, with no leading zeros; quote anything else";
        match number_len(self.cursor.rest()) {
            Ok(len) => self.cursor.at += len,
            Err(missing_digit) => {
                self.cursor.at += missing_digit;
                return Err(self.cursor.expected("a digit").with_hint(hint));
            }
        }

        // Only a leading zero ends a number before a digit.
        if matches!(self.cursor.peek(), Some(b'0'..=b'9')) {
            return Err(self.cursor.expected("the number to end").with_hint(hint));
        }
        Ok(())
    }

    fn literal(&mut self) -> Result<()> {
        const LITERALS: [&str; 3] = ["true", "false", "null"];
        if LITERALS.iter().any(|literal| self.cursor.eat_str(literal)) {
            return Ok(());
        }

        let rest = self.cursor.rest().trim_ascii_end();
        if LITERALS.iter().any(|literal| literal.as_bytes().starts_with(rest)) {
            return Err(self.cursor.cut_off("a JSON value"));
        }

        let hint = "a value is an object, a list, a \"string\", a number, true, false or null";
        Err(self.unexpected("a JSON value", hint))
    }

    /// An error whose hint names the usual mistakes, and is `otherwise` for the rest.
    #[cold]
    fn unexpected(&self, expected: &str, otherwise: &str) -> Error {
        let before = self.cursor.text[..self.cursor.at].trim_ascii_end();
        let hint = match self.cursor.rest() {
            [b']' | b'}', ..] if before.ends_with(',') => {
                "JSON allows no comma after the last item"
            }
            [b'/', b'/' | b'*', ..] => "JSON has no comments",
            [b'\'', ..] | [0xE2, 0x80, 0x98..=0x9D, ..] => "JSON takes straight double quotes",
            [b'`', b'`', b'`', ..] => "remove the code fence around the JSON",
            [b'N', b'a', b'N', ..] | [b'I', b'n', b'f', ..] => {
                "JSON has no NaN or Infinity; write null or a string"
            }
            _ => otherwise,
        };
        self.cursor.expected(expected).with_hint(hint)
    }
}
