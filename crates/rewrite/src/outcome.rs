//! What became of a tool result.

/// What a result mostly holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Kind {
    /// JSON, alone or within text.
    Json,
    /// A Python literal.
    Python,
    /// YAML.
    Yaml,
    /// CSV, TSV, or a Markdown or aligned table.
    Table,
    /// A text within a JSON or Python string.
    Wrapper,
    /// The text of a file, or a diff.
    File,
    /// Search hits.
    Search,
    /// A list of paths.
    Paths,
    /// A log, or any other text.
    Text,
}

impl Kind {
    /// The word that reports use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::Python => "python",
            Self::Yaml => "yaml",
            Self::Table => "table",
            Self::Wrapper => "wrapper",
            Self::File => "file",
            Self::Search => "search",
            Self::Paths => "paths",
            Self::Text => "text",
        }
    }
}

/// Why a result stayed as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Reason {
    /// No form of it has fewer tokens.
    NotSmaller,
    /// It is file text that the model has not seen yet.
    File,
    /// The model needs the plain text: it asked again, or its edit failed.
    AskedAgain,
    /// The user chose other tools.
    Skipped,
    /// A program will parse it.
    ForProgram,
    /// It is part of a history that was shrunk before.
    Kept,
}

impl Reason {
    /// The word that reports use.
    pub fn name(self) -> &'static str {
        match self {
            Self::NotSmaller => "not-smaller",
            Self::File => "file",
            Self::AskedAgain => "asked-again",
            Self::Skipped => "skipped",
            Self::ForProgram => "for-program",
            Self::Kept => "kept",
        }
    }

    /// The same for a person.
    pub fn description(self) -> &'static str {
        match self {
            Self::NotSmaller => "no form is smaller",
            Self::File => "file text that is new to the model",
            Self::AskedAgain => "asked for again, or read after a failed edit",
            Self::Skipped => "left out by --only or --skip",
            Self::ForProgram => "a program will parse them",
            Self::Kept => "shrunk before",
        }
    }
}

/// The outcome for one result.
#[derive(Clone, Debug)]
pub struct Rewritten {
    /// What the result holds.
    pub kind: Kind,
    /// The smaller text, or why there is none.
    pub text: Result<String, Reason>,
}
