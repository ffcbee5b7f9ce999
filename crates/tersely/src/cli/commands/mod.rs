//! One file a command.

pub(crate) mod bench;
pub(crate) mod count;
pub(crate) mod pack;
pub(crate) mod unpack;
