//! The one error type: a kind, a message, and where there are any, a place and a hint.

use std::fmt;

use crate::encoding::{BOM, is_space_or_bom};

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// What went wrong, for a program to act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text breaks the grammar.
    Syntax,
    /// The text is right as far as it goes, but ends too early.
    Truncated,
    /// A table has more or fewer rows than it states.
    RowCount,
    /// A name, template or parameter is used but not defined, or is defined twice.
    Name,
    /// The input is not Unicode: bad UTF-8 or UTF-16, or a lone surrogate escape.
    Encoding,
    /// The input is too large, nests too deep or expands too far.
    Limit,
    /// The text needs a later version of the grammar.
    Unsupported,
    /// A Rust value has no JSON form, or the data doesn't fit the Rust type.
    Value,
    /// A tokenizer could not be loaded, or failed on the text.
    Tokenizer,
    /// A frame of a stream is repeated, or comes after one that is missing.
    Sequence,
    /// The text needs another codebook, or the codebook is damaged.
    Codebook,
    /// A file's name can't be used, or the text holds files and not one value.
    File,
}

/// A place in a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// Bytes from the start of the text.
    pub offset: usize,
    /// The line, from 1.
    pub line: usize,
    /// The character within the line, from 1.
    pub column: usize,
}

impl Place {
    /// The start of any text.
    pub const START: Self = Self { offset: 0, line: 1, column: 1 };

    /// The place at an offset in the same text. Going forward reads only what lies between.
    #[must_use]
    pub fn moved_to(self, text: &str, offset: usize) -> Self {
        let offset = text.floor_char_boundary(offset);
        let Some(between) = text.get(self.offset..offset) else {
            return Self::START.moved_to(text, offset);
        };

        // CRLF is one line break, which is counted at its LF.
        let breaks = memchr::memchr2_iter(b'\n', b'\r', between.as_bytes())
            .filter(|&at| !text[self.offset + at..].starts_with("\r\n"))
            .count();
        let (start_column, on_line) = match between.rsplit_once(['\n', '\r']) {
            Some((_, last_line)) => (1, last_line),
            None => (self.column, between),
        };

        // An editor shows no byte order mark, so it takes no column.
        let width = on_line.chars().filter(|&c| c != BOM).count();
        Self { offset, line: self.line + breaks, column: start_column + width }
    }
}

/// Why a text or value could not be packed, unpacked or counted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    kind: ErrorKind,
    message: String,
    place: Option<Place>,
    hint: Option<String>,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), place: None, hint: None }))
    }

    pub(crate) fn at(mut self, text: &str, offset: usize) -> Self {
        self.0.place = Some(Place::START.moved_to(text, offset));
        self
    }

    /// The same error, where the text that it is about begins at `offset` in a longer one.
    pub(crate) fn within(self, text: &str, offset: usize) -> Self {
        let own = self.place().map_or(0, |place| place.offset);
        self.at(text, offset + own)
    }

    /// Adds a hint unless there is one: the first is the most specific.
    pub(crate) fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint.get_or_insert_with(|| hint.into());
        self
    }

    /// The kind of failure.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// What was expected and what was found, without the place or the hint.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where in the input it went wrong, if one place is to blame.
    pub fn place(&self) -> Option<Place> {
        self.0.place
    }

    /// How it might be mended.
    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Place { line, column, .. }) = self.place() {
            write!(f, "line {line}, column {column}: ")?;
        }
        f.write_str(self.message())?;
        if let Some(hint) = self.hint() {
            write!(f, " (hint: {hint})")?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}

/// A piece of the input, short and printable enough to stand in a message.
pub(crate) fn excerpt(text: &str) -> String {
    const MAX_CHARS: usize = 40;

    let mut shown = String::from("`");
    for c in text.chars().take(MAX_CHARS) {
        if c.is_control() || (is_space_or_bom(c) && c != ' ') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }

    if text.chars().nth(MAX_CHARS).is_some() {
        shown.push('…');
    }
    shown + "`"
}
