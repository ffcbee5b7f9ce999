//! The types that all other modules share. Nothing here does I/O.

pub(crate) mod content;
pub(crate) mod directory;
pub(crate) mod error;
pub(crate) mod fields;
pub(crate) mod id;
pub(crate) mod letter;
pub(crate) mod mail;
pub(crate) mod name;
pub(crate) mod options;
pub(crate) mod text;
