//! What the Tersely crates share of files, processes and quoting.
//!
//! It is not for other programs: any release may change it.

pub mod files;
#[cfg(feature = "http")]
pub mod http;
pub mod process;
pub mod quoting;
pub mod raw;
pub mod text;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No user's code runs under our locks, so a poisoned one holds nothing half done.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether a pattern, in which `*` is any text, covers a name.
pub fn covers(pattern: &str, name: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(rest) = name.strip_prefix(parts.next().unwrap_or_default()) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    parts
        .try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))
        .is_some_and(|rest| rest.ends_with(last))
}

/// Bytes in hexadecimal.
pub fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}
