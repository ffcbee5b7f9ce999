//! How much room a disk has. Where the system doesn't say, the answer is `u64::MAX`.

use std::path::Path;

/// The largest size of a file in a folder: that of its disk, or this process's limit if that is less.
#[cfg(unix)]
pub fn largest_file(folder: &Path) -> u64 {
    use rustix::process::{Resource, getrlimit};

    let disk_size =
        statistics(folder).map_or(u64::MAX, |disk| disk.f_blocks.saturating_mul(disk.f_frsize));
    let process_limit = getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX);
    disk_size.min(process_limit)
}

/// The bytes that a user can still write to a folder's disk.
#[cfg(unix)]
pub fn free_bytes(folder: &Path) -> u64 {
    statistics(folder).map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}

#[cfg(unix)]
fn statistics(folder: &Path) -> Option<rustix::fs::StatVfs> {
    match rustix::fs::statvfs(folder) {
        // A file system that keeps no count reports no blocks.
        Ok(disk) if disk.f_blocks == 0 => None,
        Ok(disk) => Some(disk),
        Err(error) => {
            tracing::debug!(%error, "can't find the size of a disk");
            None
        }
    }
}

/// The largest size of a file in a folder.
#[cfg(not(unix))]
pub fn largest_file(_folder: &Path) -> u64 {
    u64::MAX
}

/// The bytes that a user can still write to a folder's disk.
#[cfg(not(unix))]
pub fn free_bytes(_folder: &Path) -> u64 {
    u64::MAX
}
