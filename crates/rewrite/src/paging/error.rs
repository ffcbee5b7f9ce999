//! Why a page can't be given, in words for the model that asked for it.

use std::fmt;

/// Why a page can't be given.
#[derive(Debug)]
#[allow(missing_docs, reason = "`Display` says what each means")]
pub enum PageError {
    /// No result with this id is kept.
    UnknownId(String),
    /// The result was kept as JSON, and is none.
    NotJson(tersely_pack::Error),
    MalformedPointer,
    /// The value at `parent` has nothing under `step`. `parts` says what it does have.
    NoSuchPart {
        step: String,
        parent: String,
        parts: String,
    },
    OffsetPastEnd {
        offset: usize,
        total: usize,
        unit: &'static str,
    },
}

impl fmt::Display for PageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownId(id) => write!(
                f,
                "no result {id:.40} is kept any more; call the tool that gave it again, or for mail read its thread"
            ),
            Self::NotJson(error) => error.fmt(f),
            Self::MalformedPointer => {
                f.write_str("a pointer is empty or begins with /, like /items/3/name")
            }
            Self::NoSuchPart { step, parent, parts } => {
                write!(f, "there is no {step:?} at {parent:?}, which has {parts}")
            }
            Self::OffsetPastEnd { offset, total, unit } => {
                write!(f, "offset {offset} is past the end: there are {total} {unit}")
            }
        }
    }
}

impl std::error::Error for PageError {}
