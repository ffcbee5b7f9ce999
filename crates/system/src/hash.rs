//! Short hashes, for names and keys. Stored data has them, so they never change.

use sha2::{Digest, Sha256};

/// 48 bits of the SHA-256 of a text, in hexadecimal.
pub fn short_hash(text: &str) -> String {
    hex(&Sha256::digest(text)[..6])
}

/// 128 bits of the SHA-256 of some texts, in hexadecimal. Where one ends and the next begins counts too.
pub fn digest<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    hex(&hash.finalize()[..16])
}

/// Bytes in hexadecimal.
pub fn hex(bytes: &[u8]) -> String {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";

    let mut text = String::with_capacity(bytes.len() * 2);
    for &byte in bytes {
        text.push(DIGITS[usize::from(byte >> 4)].into());
        text.push(DIGITS[usize::from(byte & 0xf)].into());
    }
    text
}
