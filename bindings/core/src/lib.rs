//! What the Python and Node packages share.
//!
//! Values cross as JSON text, which keeps every number. So do options: a call is an object with one key, which
//! names a variant of an enum here. A package only adds its language's values, errors and waiting.

mod connection;
mod context;
mod fault;
mod intercept;
mod jobs;
mod json;
mod listings;
mod mail;
mod messages;
mod packing;
mod reader;
mod shrinking;
mod workflow;

pub use connection::Connection;
pub use context::{context, unpack_files};
pub use fault::{Fault, Result};
pub use intercept::{Exchange, Interceptor};
pub use jobs::{codebook, run};
pub use packing::{Decoder, Encoder};
pub use reader::{Handed, Reader};
pub use tersely::Codebook;
pub use tersely::cli::run as command;
pub use workflow::Workflow;
