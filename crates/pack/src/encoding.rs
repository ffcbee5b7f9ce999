//! From the bytes of a file, as editors and shells save it, to text.

use crate::error::{Error, ErrorKind, Result};
use crate::limits::check_size;

/// Reads bytes as UTF-8, UTF-16 or UTF-32, and drops a byte order mark.
///
/// UTF-16 without a mark is told by the zero byte beside an ASCII first character.
///
/// # Errors
///
/// Bytes that are not valid in their encoding are refused, never replaced.
pub fn text_from_bytes(mut bytes: Vec<u8>) -> Result<String> {
    check_size(bytes.len())?;
    match bytes.as_slice() {
        [0xFF, 0xFE, 0, 0, rest @ ..] => utf32(rest, u32::from_le_bytes),
        [0, 0, 0xFE, 0xFF, rest @ ..] => utf32(rest, u32::from_be_bytes),
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        all @ [1..=0x7F, 0, ..] if all.len() % 2 == 0 => utf16(all, u16::from_le_bytes),
        all @ [0, 1..=0x7F, ..] if all.len() % 2 == 0 => utf16(all, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, ..] => {
            bytes.drain(..3);
            utf8(bytes)
        }
        _ => utf8(bytes),
    }
}

fn utf8(bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).map_err(|error| {
        let (valid, rest) = error.as_bytes().split_at(error.utf8_error().valid_up_to());
        let valid = String::from_utf8_lossy(valid);
        match error.utf8_error().error_len() {
            Some(_) => invalid(&valid, "UTF-8", format!("the byte 0x{:02X}", rest[0])),
            None => cut_off(&valid, "UTF-8"),
        }
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String> {
    let (units, rest) = bytes.as_chunks();
    let chars = char::decode_utf16(units.iter().copied().map(unit));
    collect(chars.map(|c| c.map_err(|error| error.unpaired_surrogate().into())), rest, "UTF-16")
}

fn utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> Result<String> {
    let (units, rest) = bytes.as_chunks();
    let chars = units.iter().copied().map(unit).map(|code| char::from_u32(code).ok_or(code));
    collect(chars, rest, "UTF-32")
}

fn collect(
    chars: impl Iterator<Item = std::result::Result<char, u32>>,
    rest: &[u8],
    encoding: &str,
) -> Result<String> {
    let mut text = String::new();
    for c in chars {
        let c =
            c.map_err(|code| invalid(&text, encoding, format!("the lone unit 0x{code:04X}")))?;
        text.push(c);
    }
    if rest.is_empty() { Ok(text) } else { Err(cut_off(&text, encoding)) }
}

fn invalid(before: &str, encoding: &str, found: String) -> Error {
    Error::new(ErrorKind::Encoding, format!("expected {encoding} text, found {found}"))
        .at(before, before.len())
        .with_hint("save the file as UTF-8; if it is compressed, decompress it first")
}

fn cut_off(before: &str, encoding: &str) -> Error {
    let message = format!("the text is cut off in the middle of a {encoding} character");
    Error::new(ErrorKind::Truncated, message).at(before, before.len()).with_hint(
        "get the whole text again, or save the file as UTF-8 if it is in another encoding",
    )
}
