//! The hash that stored text depends on.

/// FNV-1a. Stored text names its codebook and checks itself by this, so it never changes.
pub fn fnv1a(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}
