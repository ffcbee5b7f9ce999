//! What became of a tool's result, in the words that are stored.

use tersely_rewrite::{Kind, Reason, Rewritten};

/// What became of a tool's result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    /// It was packed whole.
    Packed,
    /// Its first page was sent.
    Paged,
    /// A later page was fetched.
    More,
    /// What only we show a model, such as the definition of the paging tool.
    Overhead,
    /// Unchanged: it is text that no form makes smaller.
    NotJson,
    /// Unchanged: packing saves nothing.
    NotSmaller,
    /// Unchanged: it is the text of a file.
    File,
    /// Unchanged: the user chose other tools.
    Skipped,
    /// Unchanged: it is an error of the protocol, with no result.
    Error,
    /// Unchanged: it has no text for the model.
    NoText,
    /// Unchanged: a script or a widget reads it.
    Program,
}

impl Outcome {
    /// What the stats record of the rewriter's outcome.
    pub fn of(rewritten: &Rewritten) -> Self {
        match rewritten.text {
            Ok(_) => Self::Packed,
            Err(Reason::Skipped) => Self::Skipped,
            Err(Reason::ForProgram) => Self::Program,
            Err(_) if rewritten.kind == Kind::File => Self::File,
            Err(Reason::NotSmaller) if rewritten.kind != Kind::Json => Self::NotJson,
            Err(_) => Self::NotSmaller,
        }
    }

    /// The word that is stored.
    pub fn name(self) -> &'static str {
        match self {
            Self::Packed => "packed",
            Self::Paged => "paged",
            Self::More => "more",
            Self::Overhead => "overhead",
            Self::NotJson => "not-json",
            Self::NotSmaller => "not-smaller",
            Self::File => "file",
            Self::Skipped => "skipped",
            Self::Error => "error",
            Self::NoText => "no-text",
            Self::Program => "program",
        }
    }
}
