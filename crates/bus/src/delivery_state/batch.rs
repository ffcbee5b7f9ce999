//! Bounds the bytes that a reader gets at once.

const MAX_KIB: u32 = 16 << 10;

/// A batch ends with the message that fills it, so a message of any size fits.
#[derive(Default)]
pub(crate) struct Batch {
    kib: u32,
}

impl Batch {
    /// Adds a message, and says whether there is room for another.
    pub(crate) fn add(&mut self, kib: u32) -> bool {
        self.kib += kib;
        self.kib < MAX_KIB
    }

    /// How many messages of these sizes fill a batch, or `None` if all fit with room to spare.
    pub(super) fn filled_by(mut sizes: impl Iterator<Item = u32>) -> Option<usize> {
        let mut batch = Self::default();
        sizes.position(|kib| !batch.add(kib)).map(|last| last + 1)
    }
}
