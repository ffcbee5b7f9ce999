//! Reads the body of a note.
//!
//! `markdown` tells Markdown from shorthand. `tokens` cuts shorthand into words and marks, `facts`
//! groups those into fragments, and `patterns` finds the parts of each with the help of `lexicon`.

pub(super) mod certainty;
pub(super) mod definitions;
pub(super) mod facts;
pub(super) mod lexicon;
pub(super) mod markdown;
mod patterns;
pub(super) mod tokens;
