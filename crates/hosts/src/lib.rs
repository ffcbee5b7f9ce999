//! Sets coding agents up with Tersely. A coding agent is called a *host*.
//!
//! - [`install`] plans and applies an install, and its removal.
//! - [`doctor`] checks what is installed.
//! - [`hooks`] tells a running host of its mail.
//! - [`launch`] runs a host through a gateway.
//! - [`transcripts`] finds what hosts have recorded.
//!
//! All that is particular to one host is in its module under `host/`.
//!
//! It is not for other programs: any release may change it.

mod change_set;
mod config;
pub mod doctor;
pub mod entry;
mod error;
pub mod hooks;
mod host;
pub mod install;
pub mod launch;
mod record;
mod site;
pub mod transcripts;

pub use crate::error::{Error, ErrorKind, Result};
pub use crate::host::Host;
pub use crate::site::{Scope, Site};

/// A count and its noun, as in `2 tools`.
fn counted(count: usize, noun: &str) -> String {
    let plural = if count == 1 { "" } else { "s" };
    format!("{count} {noun}{plural}")
}
