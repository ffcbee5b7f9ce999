//! Compares a restored text with the original, in a way that owes nothing to the reader of any format.

/// Whether two texts have the same letters and digits in the same order, escapes aside.
///
/// Layout and quoting change neither, and a value that a reader dropped, reordered or respelled does.
pub(crate) fn same_letters(a: &str, b: &str) -> bool {
    letters(a) == letters(b)
}

fn letters(text: &str) -> Vec<u8> {
    let mut letters = Vec::with_capacity(text.len());
    let mut rest = text.as_bytes();

    while let Some(backslash) = memchr::memchr(b'\\', rest) {
        push_letters(&mut letters, &rest[..backslash]);
        rest = &rest[backslash + 1..];
        let escape = match rest.first() {
            Some(b'u') => 5,
            Some(b'U') => 9,
            Some(b'x') => 3,
            Some(b'n' | b'r' | b't' | b'b' | b'f') => 1,
            _ => 0,
        };
        let digits = rest.iter().take(escape).skip(1).take_while(|byte| byte.is_ascii_hexdigit());
        rest = &rest[if escape == 0 { 0 } else { 1 + digits.count() }..];
    }
    push_letters(&mut letters, rest);
    letters
}

/// It writes every byte and keeps only some, as a branch for each would mostly be mispredicted.
fn push_letters(letters: &mut Vec<u8>, bytes: &[u8]) {
    let mut len = letters.len();
    letters.resize(len + bytes.len(), 0);
    for &byte in bytes {
        letters[len] = byte;
        len += usize::from(byte.is_ascii_alphanumeric());
    }
    letters.truncate(len);
}
