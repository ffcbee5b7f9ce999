//! Values, and the objects and lists that hold them.

use compact_str::CompactString;

use super::{Height, Reader};
use crate::error::Result;
use crate::syntax::{Delimiter, call_len, word_len};

pub(super) const QUOTE_HINT: &str =
    "put text in double quotes if it has spaces or any of , | \" \\ $ ( ) [ ] { } < >";

impl Reader<'_> {
    #[inline]
    pub(super) fn value(&mut self) -> Result<Height> {
        if self.simple_scalar(Delimiter::Space) { Ok(0) } else { self.any_value() }
    }

    fn any_value(&mut self) -> Result<Height> {
        match self.cursor.peek() {
            Some(b'{' | b'[') if self.at_table() => self.nested(Self::table),
            Some(b'{') => self.nested(Self::object),
            Some(b'[') => self.nested(Self::list),
            _ => match call_len(self.cursor.rest()) {
                Some(len) => self.nested(|reader| reader.call(len)),
                None => self.text(None),
            },
        }
    }

    fn object(&mut self) -> Result<Height> {
        self.container(b'{', b'}', |reader| {
            reader.key()?;
            reader.cursor.skip_space();
            reader.colon()?;
            reader.cursor.skip_space();
            reader.value()
        })
    }

    fn list(&mut self) -> Result<Height> {
        self.container(b'[', b']', Self::value)
    }

    fn container(
        &mut self,
        opener: u8,
        closer: u8,
        item: impl Fn(&mut Self) -> Result<Height>,
    ) -> Result<Height> {
        self.out.push(char::from(opener));
        let start = self.out.len();
        let mut height = 0;
        self.items(closer, |reader| {
            if reader.out.len() > start {
                reader.out.push(',');
            }
            height = item(reader)?.max(height);
            Ok(())
        })?;

        self.out.push(char::from(closer));
        self.one_above(height)
    }

    /// From an opening bracket to its `closer`, reads items parted by white space or a comma.
    pub(super) fn items(
        &mut self,
        closer: u8,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.cursor.at += 1;
        self.cursor.skip_space();
        if self.cursor.eat(closer) {
            return Ok(());
        }

        loop {
            item(self)?;
            let spaced = self.cursor.skip_space();
            if self.cursor.eat(closer) {
                return Ok(());
            }
            if self.cursor.eat(b',') {
                self.cursor.skip_space();
            } else if !spaced || matches!(self.cursor.peek(), None | Some(b']' | b'}' | b')')) {
                let expected = format!("another item or `{}`", char::from(closer));
                return Err(self.cursor.expected(&expected).with_hint(QUOTE_HINT));
            }
        }
    }

    /// Reads a key or a parameter, and writes it as a JSON string.
    #[inline]
    pub(super) fn key(&mut self) -> Result<()> {
        self.out.push('"');
        match word_len(self.cursor.rest()) {
            0 if self.cursor.peek() == Some(b'"') => self.cursor.quoted(&mut self.out)?,
            0 => {
                let hint =
                    "put a key in double quotes unless it is letters, digits and _ . - / @ +";
                return Err(self.cursor.expected("a key").with_hint(hint));
            }
            len => self.out.push_str(self.cursor.take(len)),
        }
        self.out.push('"');
        Ok(())
    }

    /// Reads a key or a parameter, and returns it as a JSON string.
    pub(super) fn owned_key(&mut self) -> Result<CompactString> {
        let start = self.out.len();
        self.key()?;
        let key = self.out[start..].into();
        self.out.truncate(start);
        Ok(key)
    }

    #[inline]
    pub(super) fn colon(&mut self) -> Result<()> {
        if !self.cursor.eat(b':') {
            return Err(self.cursor.expected("`:` after the key").with_hint(QUOTE_HINT));
        }
        self.out.push(':');
        Ok(())
    }
}
