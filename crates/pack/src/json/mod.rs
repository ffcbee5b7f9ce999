//! Exact JSON text.
//!
//! The whole crate works on the *minified* form: no white space, one spelling for each string,
//! and keys, their order and numbers as they came. JSON Lines is minified values joined by `\n`.
//! Two texts mean the same exactly when their minified forms are the same bytes.

pub(crate) mod escape;
pub(crate) mod layout;
mod minify;
pub(crate) mod parts;
pub mod raw;

pub use layout::pretty;
pub use minify::minify;
