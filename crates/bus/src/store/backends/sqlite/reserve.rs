//! Room on the disk that is kept for emptying the bus.
//!
//! Receiving, acknowledging and pruning all write. So a file of zeros stands beside the database,
//! and shrinks when one of them finds the disk full. New mail never gets that room.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use tersely_system::disk;
use tersely_system::state::beside_database;

/// What a bus with no mail keeps, unless its disk is tiny.
const BASE: u64 = 4 << 20;
/// What it takes to make one message a dead letter, and to discard that.
const PER_MESSAGE: u64 = 200;
/// The reserve is given up in this many steps, as another program may take each at once.
const PORTIONS: u64 = 8;

pub(super) struct Reserve {
    path: PathBuf,
    base: u64,
    /// The size that the file should have.
    target: u64,
}

impl Reserve {
    pub(super) fn beside(database: &Path) -> Self {
        let path = beside_database(database, "-reserve");
        let base = BASE.min(disk::largest_file(folder_of(&path)) / 8);
        Self { path, base, target: base }
    }

    /// How much the write-ahead log may hold, so that the reserve is enough to move it into the
    /// database.
    pub(super) fn max_wal_bytes(&self) -> u64 {
        self.base / 4
    }

    /// Sets the size for so many unacknowledged messages.
    pub(super) fn cover(&mut self, messages: u64) {
        self.target = self.base + messages.next_multiple_of(128) * PER_MESSAGE;
    }

    fn size(&self) -> u64 {
        self.path.metadata().map_or(0, |metadata| metadata.len())
    }

    /// Gives the file its full size, and says whether the disk has room for that.
    pub(super) fn restore(&self) -> bool {
        let size = self.size();
        // Processes count the mail at different times, and need not agree.
        if (self.target..=2 * self.target).contains(&size) {
            return true;
        }

        let Err(error) = self.resize(size, self.target) else { return true };
        // Half a reserve would take the room that a write has just been given.
        if let Err(error) = self.resize(size, size) {
            tracing::debug!(kind = ?error.kind(), "can't shrink a partly restored reserve");
        }
        tracing::debug!(kind = ?error.kind(), "can't restore the reserve of disk space");

        // Any other failure says nothing about the disk's room, and must not stop new mail.
        !matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
    }

    /// Frees a portion, and says whether any was left.
    pub(super) fn release(&self) -> bool {
        let size = self.size();
        size > 0 && self.resize(size, size.saturating_sub(self.base / PORTIONS + 1)).is_ok()
    }

    fn resize(&self, from: u64, to: u64) -> io::Result<()> {
        let mut file = File::options().write(true).create(true).truncate(false).open(&self.path)?;
        if to <= from {
            return file.set_len(to);
        }
        // A longer length alone would make a sparse file, which holds no room.
        file.seek(SeekFrom::Start(from))?;
        let mut zeros = io::BufReader::with_capacity(1 << 20, io::repeat(0).take(to - from));
        io::copy(&mut zeros, &mut file).map(drop)
    }

    /// Whether a message fits on the disk twice: in the write-ahead log, and then in the database.
    pub(super) fn leaves_room_for(&self, bytes: u64) -> bool {
        bytes <= self.max_wal_bytes() || disk::free_bytes(folder_of(&self.path)) > 2 * bytes
    }
}

fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if folder != Path::new("") => folder,
        _ => Path::new("."),
    }
}
