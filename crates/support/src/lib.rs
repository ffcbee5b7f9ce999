//! What the Tersely crates share of files, processes and quoting.
//!
//! It is not for other programs: any release may change it.

pub mod disk;
pub mod files;
pub mod git;
#[cfg(feature = "http")]
pub mod http;
pub mod process;
pub mod quoting;
pub mod state;
pub mod text;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No user's code runs under our locks, so a poisoned one holds nothing half done.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Bytes in hexadecimal.
pub fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}
