//! One message model for LLM agents, and the dialects that it is written in.
//!
//! Most programs use this through the `tersely` crate, which exports the same items.
//! Nothing here does I/O, reads a clock or needs an async runtime.

pub mod a2al;
pub mod ail;
mod builder;
mod dialect;
pub mod envelope;
mod json;
mod json_form;
mod message;
mod number;
mod problem;
mod quoting;
mod serde_impls;
mod text;
mod value;

pub use builder::MessageBuilder;
pub use dialect::Dialect;
pub use message::{MAX_MESSAGE_BYTES, Message, Receiver};
pub use number::Number;
pub use problem::{Problem, Severity};
pub use value::Value;

/// What the other Tersely crates build on. It is not for other programs: any release may change it.
#[doc(hidden)]
pub mod internal {
    pub use crate::a2al::date::moment;
    pub use crate::a2al::letterhead::Letterhead;
    pub use crate::a2al::party::{Party, parties};
    pub use crate::ail::outline::{Outline, Shape, commands, outlines};
    pub use crate::dialect::begins_like_ail;
    pub use crate::envelope::payload::{Payload, a2a_part};
    pub use crate::quoting::block_quote;
    pub use crate::text::as_body;
}
