//! Packs JSON into the fewest tokens that a language model still reads, and gets it back exactly.
//!
//! Most programs use this through the `tersely` crate, which exports the same items.
//! Nothing here does I/O, reads a clock or needs an async runtime.

mod codebook;
mod context;
mod cursor;
mod encoding;
mod error;
mod estimate;
mod hash;
mod index;
mod json;
mod limits;
mod margin;
mod packer;
mod plan;
mod printable;
mod read;
mod scan;
mod scope;
mod stream;
mod syntax;
mod tokenizer;
mod tree;
mod typed;
mod write;

pub use codebook::{Codebook, Learned, Learner};
pub use context::{Context, ContextFile, unpack_files};
pub use encoding::text_from_bytes;
pub use error::{Error, ErrorKind, Place};
pub use json::{minify, pretty};
pub use limits::MAX_INPUT_BYTES;
pub use packer::{Level, Packer, pack};
pub use read::unpack;
pub use stream::{Frame, StreamDecoder, StreamEncoder, begins_frame};
pub use tokenizer::Tokenizer;
pub use typed::{pack_value, unpack_value};

/// What the other Tersely crates build on. It is not for other programs: any release may change it.
#[doc(hidden)]
pub mod internal {
    pub use crate::codebook::blank::Blank;
    pub use crate::codebook::learn::add_spelled;
    pub use crate::codebook::secrets::looks_secret;
    pub use crate::context::{csv, yaml};
    pub use crate::encoding::{BOM, Encoding, is_space_or_bom, lossy_text, without_bom};
    pub use crate::estimate::estimate;
    pub use crate::hash::fnv1a;
    pub use crate::json::escape::{pointer_step, quoted, unescape};
    pub use crate::json::parts::{inner, parts};
    pub use crate::json::raw;
    pub use crate::packer::{Body, is_clear_saving, pack_body};
    pub use crate::printable::printable;
    pub use crate::stream::conversation::{ReadValue, Values};
    pub use crate::stream::dialect::Dialect;
    pub use crate::syntax::is_number;
}
