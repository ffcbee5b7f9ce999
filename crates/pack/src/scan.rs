//! Finds where a run of bytes ends, sixteen bytes at a time.

/// How many bytes come before the first for which `ends_run` holds.
///
/// The compiler tests all sixteen at once if `ends_run` has only comparisons, joined by `|` and `&`.
#[inline(always)]
pub(crate) fn len_until(bytes: &[u8], ends_run: impl Fn(u8) -> bool) -> usize {
    let (chunks, tail) = bytes.as_chunks::<16>();
    for (index, chunk) in chunks.iter().enumerate() {
        let mut ends = [0_u8; 16];
        for (end, &byte) in ends.iter_mut().zip(chunk) {
            *end = if ends_run(byte) { 0xFF } else { 0 };
        }

        let ends = u128::from_le_bytes(ends);
        if ends != 0 {
            return index * 16 + ends.trailing_zeros() as usize / 8;
        }
    }
    chunks.len() * 16 + tail.iter().take_while(|&&byte| !ends_run(byte)).count()
}

/// Whether a byte lies in a range, without a branch.
#[inline(always)]
pub(crate) fn is_between(byte: u8, first: u8, last: u8) -> bool {
    byte.wrapping_sub(first) <= last - first
}
