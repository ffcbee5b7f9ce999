//! One tool result or one request in, a smaller one out.
//!
//! Use it through the crate `tersely`: any release may change what that doesn't export.
//! Nothing here does I/O, reads a clock or needs an async runtime.

mod arguments;
mod call;
mod choose;
mod document;
mod error;
mod expand;
mod formats;
mod history;
mod lines;
mod mark;
mod outcome;
mod outline;
pub mod paging;
mod propose;
pub mod request;
mod rewriter;
mod selection;
mod tidy;

pub use arguments::read_arguments;
pub use call::{Call, always_reads_file};
pub use document::{Document, Language, is_rewritten, restore};
pub use error::{Error, ErrorKind};
pub use history::History;
pub use outcome::{Kind, Reason, Rewritten};
pub use rewriter::{Rewriter, Shape, ToolResult, one_value};
pub use selection::{Selection, covers};
