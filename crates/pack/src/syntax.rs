//! The lexical rules of the notation, shared by the reader and the writer.

use crate::encoding::is_space_or_bom;
use crate::scan::{is_between, len_until};

/// The newest grammar that this release reads, and the one that it writes.
pub(crate) const GRAMMAR_VERSION: u64 = 1;

/// How the optional first line begins.
pub(crate) const MARK: &str = "# packed";

/// How the lines that say what follows begin: a codebook's name, and a file of a block.
pub(crate) const BOOK: &str = "@book";
pub(crate) const FILE: &str = "@file ";

/// The first and the last line of a block, by which a reader knows that it has all the files.
pub(crate) const BEGIN: &str = "@begin";
pub(crate) const END: &str = "@end";

/// How a reference to an earlier passage begins.
pub(crate) const REPEAT: &str = "repeat(";

/// May stand in an unquoted value.
const BARE: u8 = 1;
/// May begin an unquoted value.
const START: u8 = 2;
/// May stand in an unquoted key or parameter.
const WORD: u8 = 4;
/// May stand in the name of a value or a template.
const NAME: u8 = 8;
/// Any byte but those that may begin white space outside ASCII.
const NEVER_SPACE: u8 = 16;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut index = 0;
    while index < 256 {
        classes[index] = match index as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | 0x80.. => BARE | START | WORD | NAME,
            b'.' | b'-' | b'/' => BARE | START | WORD,
            b'?' | b'%' => BARE | START,
            b'@' | b'+' => BARE | WORD,
            b'#' | b'=' | b':' | b'&' | b'*' | b'!' | b'~' | b'^' | b';' | b'\'' | b'`' => BARE,
            _ => 0,
        };
        if !matches!(index, 0xC2 | 0xE1..=0xE3 | 0xEF) {
            classes[index] |= NEVER_SPACE;
        }
        index += 1;
    }
    classes
};

fn has(byte: u8, class: u8) -> bool {
    CLASSES[usize::from(byte)] & class != 0
}

/// The length of the run of a class, of which `len` bytes are known. White space ends it in any script, so that a no-break space
/// from a word processor is an error and doesn't glue two values into one.
#[inline]
fn run(bytes: &[u8], class: u8, mut len: usize) -> usize {
    let mask = class | NEVER_SPACE;
    loop {
        len += bytes[len..]
            .iter()
            .take_while(|&&byte| CLASSES[usize::from(byte)] & mask == mask)
            .count();

        // Only the few bytes that may begin white space need their character decoded.
        let is_in_class = bytes.get(len).is_some_and(|&byte| has(byte, class));
        if !is_in_class || starts_with_space(&bytes[len..]) {
            return len;
        }
        len += 1;
    }
}

#[cold]
fn starts_with_space(bytes: &[u8]) -> bool {
    let first = bytes[..bytes.len().min(4)]
        .utf8_chunks()
        .next()
        .and_then(|chunk| chunk.valid().chars().next());
    first.is_some_and(is_space_or_bom)
}

/// Whether a bare value may begin with this byte. The other marks are kept for later grammars.
pub(crate) fn starts_bare(byte: u8) -> bool {
    has(byte, START)
}

pub(crate) fn is_bare(byte: u8) -> bool {
    has(byte, BARE)
}

/// Whether this byte would be read as more of a `$name` before it.
pub(crate) fn continues_name(byte: u8) -> bool {
    has(byte, NAME)
}

/// The length of the bare text at the start, which may hold closed braces: `gists{/id}`.
pub(crate) fn bare_len(bytes: &[u8]) -> usize {
    let mut len = run(bytes, BARE, unlabelled_len(bytes));
    while bytes.get(len) == Some(&b'{') {
        let close = run(bytes, BARE, len + 1);
        if bytes.get(close) != Some(&b'}') {
            break;
        }
        len = run(bytes, BARE, close + 1);
    }
    len
}

/// The length of the bare text at the start, up to a `=`, a brace or a character outside ASCII.
#[inline]
pub(crate) fn unlabelled_len(bytes: &[u8]) -> usize {
    len_until(bytes, |byte| {
        // `[`, `\` and `]`, and 32 above them `{`, `|` and `}`.
        let is_bracket = is_between(byte | 0x20, b'{', b'}');
        !is_between(byte, b'!', b'~')
            | is_bracket
            | is_between(byte, b'(', b')')
            | is_between(byte, b'<', b'>')
            | (byte == b'"')
            | (byte == b'$')
            | (byte == b',')
    })
}

/// The length of the unquoted key or parameter at the start.
#[inline]
pub(crate) fn word_len(bytes: &[u8]) -> usize {
    let is_common = |byte: u8| {
        is_between(byte | 0x20, b'a', b'z') | (byte == b'_') | is_between(byte, b'-', b'9')
    };
    run(bytes, WORD, len_until(bytes, |byte| !is_common(byte)))
}

/// The length of the name at the start, without its `$`.
pub(crate) fn name_len(bytes: &[u8]) -> usize {
    if bytes.first().is_some_and(u8::is_ascii_digit) { 0 } else { run(bytes, NAME, 0) }
}

/// The length of the template's name in `Name(`, if the text begins so.
pub(crate) fn call_len(bytes: &[u8]) -> Option<usize> {
    if !bytes.first()?.is_ascii_uppercase() {
        return None;
    }
    let len = run(bytes, NAME, 0);
    if bytes.get(len) == Some(&b'(') { Some(len) } else { None }
}

/// Whether the text begins with one of the functions that give a string.
pub(crate) fn begins_function(bytes: &[u8]) -> bool {
    bytes.starts_with(b"json(") || bytes.starts_with(REPEAT.as_bytes())
}

/// Whether a line begins with the number of a frame.
pub(crate) fn begins_frame(line: &[u8]) -> bool {
    matches!(line, [b'@', b'0'..=b'9', ..])
}

/// The length of the JSON number at the start, or else where a digit is missing.
#[inline]
pub(crate) fn number_len(bytes: &[u8]) -> Result<usize, usize> {
    let mut at = usize::from(bytes.first() == Some(&b'-'));
    if bytes.get(at) == Some(&b'0') {
        at += 1;
    } else {
        at = digits_end(bytes, at)?;
    }

    if bytes.get(at) == Some(&b'.') {
        at = digits_end(bytes, at + 1)?;
    }
    if matches!(bytes.get(at), Some(b'e' | b'E')) {
        let has_sign = matches!(bytes.get(at + 1), Some(b'+' | b'-'));
        at = digits_end(bytes, at + 1 + usize::from(has_sign))?;
    }
    Ok(at)
}

/// Where the digits that begin at `from` end. The error is `from`, if there are none.
#[inline]
fn digits_end(bytes: &[u8], from: usize) -> Result<usize, usize> {
    match bytes[from..].iter().take_while(|byte| byte.is_ascii_digit()).count() {
        0 => Err(from),
        count => Ok(from + count),
    }
}

/// Whether all of a text is a JSON number.
pub fn is_number(text: &str) -> bool {
    number_len(text.as_bytes()) == Ok(text.len())
}

/// Whether unquoted text is a number, `true`, `false` or `null`, and so not a string.
#[inline]
pub(crate) fn is_literal(text: &str) -> bool {
    match text.as_bytes() {
        b"true" | b"false" | b"null" => true,
        [b'-' | b'0'..=b'9', ..] => is_number(text),
        _ => false,
    }
}

/// What stands between the cells of a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Delimiter {
    Space,
    Comma,
    Bar,
}

impl Delimiter {
    pub(crate) fn byte(self) -> u8 {
        match self {
            Self::Space => b' ',
            Self::Comma => b',',
            Self::Bar => b'|',
        }
    }

    /// The length of the phrase at the start: a cell's text, which may hold spaces.
    pub(crate) fn phrase_len(self, bytes: &[u8]) -> usize {
        let delimiter = self.byte();
        len_until(bytes, |byte| {
            (byte == delimiter) | (byte < 0x20) | (byte == 0x7F) | (byte == b'"') | (byte == b'\\')
        })
    }
}
