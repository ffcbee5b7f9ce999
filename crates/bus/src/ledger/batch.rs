//! Bounds the bytes that a reader gets at once.

const MOST_KIB: u32 = 16 << 10;

/// A batch ends with the message that fills it, so a message of any size fits.
#[derive(Default)]
pub(crate) struct Batch {
    kib: u32,
}

impl Batch {
    /// Adds a message, and says whether there is room for another.
    pub(crate) fn add(&mut self, kib: u32) -> bool {
        self.kib += kib;
        self.kib < MOST_KIB
    }

    /// How many of some messages fill one, if they do.
    pub(super) fn filled_by(mut sizes: impl Iterator<Item = u32>) -> Option<usize> {
        let mut batch = Self::default();
        sizes.position(|kib| !batch.add(kib)).map(|last| last + 1)
    }
}
