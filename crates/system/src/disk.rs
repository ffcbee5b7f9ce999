//! How much room a disk has. Where the system doesn't say, it has plenty.

use std::path::Path;

/// The size that no file in a folder can pass: that of its disk, or this process's limit.
#[cfg(unix)]
pub fn largest_file(folder: &Path) -> u64 {
    use rustix::process::{Resource, getrlimit};

    let disk = statistics(folder).map(|disk| disk.f_blocks.saturating_mul(disk.f_frsize));
    disk.unwrap_or(u64::MAX).min(getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX))
}

/// The bytes that a user can still write to a folder's disk.
#[cfg(unix)]
pub fn free_bytes(folder: &Path) -> u64 {
    statistics(folder).map_or(u64::MAX, |disk| disk.f_bavail.saturating_mul(disk.f_frsize))
}

/// A file system that keeps no count has no blocks.
#[cfg(unix)]
fn statistics(folder: &Path) -> Option<rustix::fs::StatVfs> {
    rustix::fs::statvfs(folder).ok().filter(|disk| disk.f_blocks > 0)
}

/// The size that no file in a folder can pass.
#[cfg(not(unix))]
pub fn largest_file(_folder: &Path) -> u64 {
    u64::MAX
}

/// The bytes that a user can still write to a folder's disk.
#[cfg(not(unix))]
pub fn free_bytes(_folder: &Path) -> u64 {
    u64::MAX
}
