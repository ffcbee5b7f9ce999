//! Why a file gives no tasks.

use std::fmt;

use super::table::MIN_ROWS;

/// Why a file has nothing to ask about. As text it calls the file "it".
#[derive(Debug)]
pub enum Error {
    /// The file is not JSON, or can't be packed.
    Pack(tersely_pack::Error),
    /// It has no list with enough records.
    NoRecords,
    /// Too few of its records fit in the limit.
    RecordsTooLarge {
        /// The limit.
        max_tokens: usize,
    },
    /// Its records have no value that is short enough to ask for.
    NoShortValues,
    /// It is a request, and none of the results that fit is rewritten and has suitable lines.
    NoRewrittenLines,
}

impl From<tersely_pack::Error> for Error {
    fn from(error: tersely_pack::Error) -> Self {
        Self::Pack(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pack(error) => error.fmt(f),
            Self::NoRecords => write!(f, "it has no list of {MIN_ROWS} records or more"),
            Self::RecordsTooLarge { max_tokens } => {
                write!(f, "it has no {MIN_ROWS} records that fit in {max_tokens} tokens")
            }
            Self::NoShortValues => f.write_str("its records have no short values to ask for"),
            Self::NoRewrittenLines => f.write_str(
                "none of its first results is rewritten and has lines to ask about; raise --max-file-tokens",
            ),
        }
    }
}

impl std::error::Error for Error {}
