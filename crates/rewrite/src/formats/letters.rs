//! Compares a restored text with the original, independently of every format's parser.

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
        rest = &rest[escape_len(rest)..];
    }
    push_letters(&mut letters, rest);
    letters
}

/// How many letters and digits after a backslash belong to its escape.
fn escape_len(after_backslash: &[u8]) -> usize {
    let max_digits = match after_backslash.first() {
        Some(b'u') => 4,
        Some(b'U') => 8,
        Some(b'x') => 2,
        Some(b'n' | b'r' | b't' | b'b' | b'f') => 0,
        _ => return 0,
    };
    let digits = after_backslash[1..].iter().take(max_digits);
    1 + digits.take_while(|byte| byte.is_ascii_hexdigit()).count()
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
