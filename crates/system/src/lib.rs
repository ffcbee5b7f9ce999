//! What several Tersely crates need of the operating system.
//!
//! It is not for other programs: any release may change it.

pub mod disk;
mod error;
pub mod files;
#[cfg(feature = "foreground")]
pub mod foreground;
pub mod git;
pub mod hash;
#[cfg(feature = "http")]
pub mod http;
pub mod lines;
#[cfg(feature = "mcp")]
pub mod mcp_client;
pub mod process;
pub mod project;
pub mod splice;
#[cfg(feature = "sqlite")]
pub mod sqlite;
pub mod state;

pub use error::{Error, ErrorKind, Result};
