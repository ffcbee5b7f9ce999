//! One file a command.

pub(crate) mod attest;
pub(crate) mod audience;
pub(crate) mod bench;
pub(crate) mod check;
pub(crate) mod codebook;
pub(crate) mod context;
pub(crate) mod count;
pub(crate) mod decode;
pub(crate) mod encode;
pub(crate) mod expand;
pub(crate) mod pack;
pub(crate) mod prompt;
pub(crate) mod unpack;
pub(crate) mod vocab;
