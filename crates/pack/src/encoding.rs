//! From the bytes of a file, as editors and shells save it, to text and back.

use encoding_rs::{DecoderResult, UTF_8, UTF_16BE, UTF_16LE};

use crate::error::{Error, ErrorKind, Result};
use crate::limits::check_size;

/// The byte order mark, as a character.
pub const BOM: char = '\u{feff}';

/// Reads bytes as UTF-8, or as UTF-16 if they begin with its byte order mark. The mark is dropped.
///
/// # Errors
///
/// Bytes that are not valid in their encoding are refused, never replaced.
pub fn text_from_bytes(bytes: Vec<u8>) -> Result<String> {
    check_size(bytes.len())?;
    let mut decoder = UTF_8.new_decoder();
    let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let mut text = String::with_capacity(room.expect("the size is within the limit"));

    let (result, read) = decoder.decode_to_string_without_replacement(&bytes, &mut text, true);
    let DecoderResult::Malformed(length, read_past) = result else {
        text.shrink_to_fit();
        return Ok(text);
    };

    let name = decoder.encoding().name();
    let byte = bytes[read - usize::from(length + read_past)];
    let error = if read == bytes.len() && read_past == 0 {
        let message = format!("the text is cut off in the middle of a {name} character");
        let hint =
            "get the whole text again, or save the file as UTF-8 if it is in another encoding";
        Error::new(ErrorKind::Truncated, message).with_hint(hint)
    } else {
        let message = format!("expected {name} text, found the byte 0x{byte:02X}");
        let hint = "save the file as UTF-8; if it is compressed, decompress it first";
        Error::new(ErrorKind::Encoding, message).with_hint(hint)
    };
    Err(error.at(&text, text.len()))
}

/// A text without the byte order mark that a caller's own way of reading a file may have left.
pub fn without_bom(text: &str) -> &str {
    text.trim_start_matches(BOM)
}

/// Whether a character is white space, or the byte order mark of a file that was joined to another.
pub fn is_space_or_bom(c: char) -> bool {
    c.is_whitespace() || c == BOM
}

/// How a text is written as bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// UTF-8.
    Utf8,
    /// UTF-16, little-endian.
    Utf16Le,
    /// UTF-16, big-endian.
    Utf16Be,
    /// UTF-32, little-endian. Only stored blocks of context have it.
    Utf32Le,
    /// UTF-32, big-endian. Only stored blocks of context have it.
    Utf32Be,
}

impl Encoding {
    /// The encoding that a file's byte order mark names, and the length of that mark.
    pub fn of(bytes: &[u8]) -> (Self, usize) {
        match encoding_rs::Encoding::for_bom(bytes) {
            Some((encoding, length)) if encoding == UTF_16LE => (Self::Utf16Le, length),
            Some((encoding, length)) if encoding == UTF_16BE => (Self::Utf16Be, length),
            Some((_, length)) => (Self::Utf8, length),
            None => (Self::Utf8, 0),
        }
    }

    /// The bytes of a file that holds a text, after a byte order mark if `has_bom`.
    pub(crate) fn encode_file(self, text: &str, has_bom: bool) -> Vec<u8> {
        if has_bom { self.encode(&format!("{BOM}{text}")) } else { self.encode(text) }
    }

    /// The bytes of a text, with no mark added.
    pub fn encode(self, text: &str) -> Vec<u8> {
        match self {
            Self::Utf8 => text.into(),
            Self::Utf16Le => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Self::Utf16Be => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            Self::Utf32Le => text.chars().map(u32::from).flat_map(u32::to_le_bytes).collect(),
            Self::Utf32Be => text.chars().map(u32::from).flat_map(u32::to_be_bytes).collect(),
        }
    }
}

/// The text of a file that must be read whatever it holds.
///
/// What can't be decoded becomes as many bytes of `?` or U+FFFD, so that places in the text stay places in the file.
pub fn lossy_text(bytes: &[u8]) -> String {
    let (encoding, mark) = Encoding::of(bytes);
    if encoding != Encoding::Utf8 {
        return UTF_8.decode(bytes).0.into_owned();
    }

    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes[mark..].utf8_chunks() {
        text.push_str(chunk.valid());
        text.push_str(&"?".repeat(chunk.invalid().len()));
    }
    text
}
