//! Tells a clear saving from a near tie, which must be counted exactly.
//!
//! `estimate` can't tell: it may be far too high, as for a long rule of `─`. So words, numbers and
//! runs of marks count as one piece each here. Packed text holds no more of the data than its JSON
//! does, so whatever long pieces cost beyond that, they cost the JSON at least as much.

/// Few enough bytes for their counts to fit in a byte, which lets the compiler take many at once.
const CHUNK: usize = 64;

/// `doubt` is how many tokens the packed text may lose where words split differently.
pub(crate) fn is_clearly_smaller(packed: &str, doubt: usize, json: &str) -> bool {
    // A run of marks may be several tokens, and packed text has runs that JSON doesn't.
    let to_beat = pieces(packed).sum::<usize>() + doubt + brackets(packed) / 4 + 24;

    let mut seen = 0;
    for count in pieces(json) {
        seen += count;
        if seen > to_beat {
            return true;
        }
    }
    false
}

/// How many pieces begin in each chunk of a text.
fn pieces(text: &str) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    let from_second_byte = bytes.get(1..).unwrap_or(&[]);
    let chunks = bytes.chunks(CHUNK).zip(from_second_byte.chunks(CHUNK));
    chunks.map(|(before, after)| {
        let begun = before.iter().zip(after).map(|(&previous, &byte)| pieces_begun(previous, byte));
        usize::from(begun.fold(0, u8::wrapping_add))
    })
}

/// A space goes with the word after it, and so do the marks that JSON puts there and packed text
/// drops, as in `,false` and `\n`. Before a digit, a space is a piece of its own.
#[inline]
fn pieces_begun(previous: u8, byte: u8) -> u8 {
    // `&` and `|` don't branch, which lets the compiler take many bytes at once.
    let is_hump = (previous.wrapping_sub(b'a') < 26) & (byte.wrapping_sub(b'A') < 26);
    let begins =
        (is_letter(byte) & !is_letter(previous) & (previous != b',') & (previous != b'\\'))
            | (is_digit(byte) & !is_digit(previous))
            | (is_mark(byte) & !is_mark(previous))
            | is_hump;
    u8::from(begins) + u8::from(is_digit(byte) & (previous == b' '))
}

#[inline]
fn is_letter(byte: u8) -> bool {
    ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte >= 0x80)
}

#[inline]
fn is_digit(byte: u8) -> bool {
    byte.wrapping_sub(b'0') < 10
}

#[inline]
fn is_mark(byte: u8) -> bool {
    !is_letter(byte) & !is_digit(byte) & (byte != b' ')
}

#[inline]
fn is_bracket_or_break(byte: u8) -> bool {
    b"()[]{}\n".iter().fold(false, |any, &mark| any | (byte == mark))
}

/// Counts brackets and line breaks.
fn brackets(text: &str) -> usize {
    let mut total = 0;
    for chunk in text.as_bytes().chunks(CHUNK) {
        let found = chunk.iter().map(|&byte| u8::from(is_bracket_or_break(byte)));
        total += usize::from(found.fold(0, u8::wrapping_add));
    }
    total
}
