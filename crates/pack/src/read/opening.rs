//! The lines that say what a text is: its mark, and those that begin with `@`.

use super::Reader;
use crate::codebook::Codebook;
use crate::error::{Error, ErrorKind, Result, excerpt};
use crate::syntax::{BEGIN, BOOK, FILE, GRAMMAR_VERSION, MARK, begins_frame};

pub(super) enum Opening {
    Document,
    Frame,
    Section,
}

impl<'a> Reader<'a> {
    /// Moves past the mark, and says what follows.
    pub(super) fn opening(&mut self) -> Result<Opening> {
        self.cursor.skip_space();
        self.mark()?;

        let rest = self.cursor.rest();
        if begins_frame(rest) {
            Ok(Opening::Frame)
        } else if rest.starts_with(FILE.as_bytes()) || rest.starts_with(BEGIN.as_bytes()) {
            Ok(Opening::Section)
        } else {
            Ok(Opening::Document)
        }
    }

    /// Skips the line that says the text is packed, unless it names a later grammar.
    fn mark(&mut self) -> Result<()> {
        let mut line = self.cursor;
        if line.ends_within(MARK) {
            return Err(line.cut_off("a value"));
        }
        if !line.eat_str(MARK) || !(line.skip_blanks() || line.at_line_end()) {
            return Ok(());
        }

        if let [b'v' | b'V', b'0'..=b'9', ..] = line.rest() {
            let version = line.take_word();
            if version != format!("v{GRAMMAR_VERSION}") {
                return Err(self.unsupported(&format!("the version {}", excerpt(version))));
            }
        }

        line.take_line();
        self.cursor = line;
        self.cursor.end_line()
    }

    /// Reads the name of a codebook, if one stands here, and takes on its definitions.
    pub(super) fn codebook(&mut self, given: Option<&'a Codebook>) -> Result<()> {
        let mut ahead = self.cursor;
        if !is_book(ahead.rest()) {
            return Ok(());
        }

        let name = &ahead.take_word()[1..];
        if !ahead.skip_space() {
            return Err(ahead.cut_off("a value"));
        }

        let Some(codebook) = given.filter(|codebook| codebook.name() == name) else {
            let found = match given {
                Some(codebook) => format!("this is {}", codebook.name()),
                None => "none was given".into(),
            };
            let message = format!("the text needs the codebook {}, and {found}", excerpt(name));
            let error = self.cursor.error_here(ErrorKind::Codebook, message);
            return Err(error.with_hint("give the codebook that has this name in its first line"));
        };

        self.cursor = ahead;
        self.outer = &codebook.memory().scope;
        Ok(())
    }

    /// The error for a word that begins with `@` where a value should.
    pub(super) fn misplaced(&self, word: &str) -> Error {
        let mut ahead = self.cursor;
        ahead.at += word.len();
        if ahead.is_exhausted() && [BEGIN, BOOK, FILE].iter().any(|known| known.starts_with(word)) {
            return ahead.cut_off("a value");
        }

        if begins_frame(word.as_bytes()) || is_book(word.as_bytes()) || word == FILE.trim_end() {
            let hint = "a frame, a codebook's name or a file begins its own text; the one before may be cut off";
            return self.cursor.expected("a value").with_hint(hint);
        }
        self.unsupported("a line that begins with `@`")
    }

    pub(super) fn unsupported(&self, what: &str) -> Error {
        let message = format!("found {what}, but this release reads grammar {GRAMMAR_VERSION}");
        self.cursor
            .error_here(ErrorKind::Unsupported, message)
            .with_hint("if this is packed text, unpack it with a later release")
    }

    pub(super) fn holds_files(&self) -> Error {
        let message = "this is a block of files, not one value".into();
        self.cursor.error_here(ErrorKind::File, message).with_hint("unpack it to a folder")
    }
}

fn is_book(bytes: &[u8]) -> bool {
    bytes
        .strip_prefix(BOOK.as_bytes())
        .is_some_and(|rest| rest.first().is_some_and(u8::is_ascii_digit))
}
