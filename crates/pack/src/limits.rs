//! The limits on input, each far above what fits in a model's context.

use crate::error::{Error, ErrorKind, Result};

/// The most bytes of JSON or packed text that one call accepts: 256 MiB.
pub const MAX_INPUT_BYTES: usize = 256 << 20;

/// How deep lists and objects may nest.
pub(crate) const MAX_DEPTH: usize = 512;

/// How many bytes the names and templates of a packed text may write, counting every copy.
///
/// It grows with the text so that a short hostile text is refused within milliseconds.
pub(crate) fn expansion_budget(packed_bytes: usize) -> usize {
    packed_bytes.saturating_mul(500).saturating_add(32 << 20).min(1 << 30)
}

pub(crate) fn check_size(bytes: usize) -> Result<()> {
    if bytes <= MAX_INPUT_BYTES {
        return Ok(());
    }
    let message = format!("the input is larger than the limit of {} MiB", MAX_INPUT_BYTES >> 20);
    Err(Error::new(ErrorKind::Limit, message).with_hint("split it into smaller parts"))
}
