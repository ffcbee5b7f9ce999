//! Codebooks: definitions that stand in a system prompt, for all the messages that follow it.

mod contacts;
pub(crate) mod learn;
pub(crate) mod outline;
pub(crate) mod secrets;
mod selection;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

pub use learn::{Learned, Learner};

use crate::error::{Error, ErrorKind, Result, excerpt};
use crate::hash::fnv1a;
use crate::json::escape::unescape;
use crate::json::parts::{inner, is_scalar, tokens};
use crate::read::template::Expr;
use crate::read::{self, unpack_expecting};
use crate::scope::{Definition, Meaning, Memory, Scope};
use crate::syntax::BOOK;

const HEADING: &str = "# tersely codebook";
const VERSION: &str = "v1";

/// Templates and names, learned from sample traffic, that packed text can use without stating them.
///
/// It parses from and displays as its file. It is cheap to clone.
///
/// ```
/// use tersely_pack::{Learner, Packer};
///
/// let sample = |n| format!(r#"{{"event":"reading","unit":"celsius","sensor":{n},"calibrated":true,"value":{n}.5}}"#);
/// let mut learner = Learner::new();
/// learner.add(&(1..40).map(sample).collect::<Vec<_>>().join("\n"))?;
/// let codebook = learner.learn()?.codebook;
///
/// let packed = Packer::new().codebook(codebook.clone()).pack(&sample(77))?;
/// assert!(packed.starts_with("@book") && packed.ends_with("(77 77.5)"));
/// assert_eq!(codebook.unpack(&packed)?, sample(77));
/// # Ok::<(), tersely_pack::Error>(())
/// ```
#[derive(Clone)]
pub struct Codebook(Arc<Contents>);

struct Contents {
    name: String,
    text: String,
    definitions: Vec<Definition>,
    memory: Memory,
}

impl Codebook {
    /// The book of the definitions in `text` from `at` on.
    fn new(text: &str, at: usize) -> Result<Self> {
        let definitions = read::definitions(text, at, Scope::none())?;
        let lines = definitions.iter().map(|definition| {
            text[definition.span.clone()].replace("\r\n", "\n").replace('\r', "\n")
        });
        let text = lines.collect::<Vec<_>>().join("\n");
        let mut memory = Memory::default();
        memory.add(&definitions);
        Ok(Self(Arc::new(Contents {
            name: format!("{}{:06}", &BOOK[1..], fnv1a(&text) % 1_000_000),
            text,
            definitions,
            memory,
        })))
    }

    /// What text calls it: `book` and six digits, which follow from its definitions.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The book for a system prompt: a line that explains it, and its definitions.
    pub fn prompt(&self) -> String {
        format!("{}\n{}", explanation(self.name()), self.0.text)
    }

    /// As [`unpack`](crate::unpack), for text that may name this book.
    ///
    /// # Errors
    ///
    /// As `unpack`, and text that names another book is [`ErrorKind::Codebook`].
    pub fn unpack(&self, packed: &str) -> Result<String> {
        unpack_expecting(packed, Some(self), packed.len().saturating_mul(3))
    }

    /// Each string and number of the samples that the book holds, once. Keys are not listed.
    pub fn literals(&self) -> Vec<String> {
        let mut found = Vec::new();
        self.0.definitions.iter().for_each(|definition| collect_literals(definition, &mut found));
        let mut seen = foldhash::HashSet::default();
        found.retain(|literal| !literal.is_empty() && seen.insert(literal.clone()));
        found
    }

    pub(crate) fn memory(&self) -> &Memory {
        &self.0.memory
    }

    /// What names the book before a text's own definitions and its value.
    pub(crate) fn tag(&self, definitions: &str) -> String {
        format!("@{}{}", self.name(), if definitions.is_empty() { " " } else { "\n" })
    }
}

fn explanation(name: &str) -> String {
    format!(
        "JSON after @{name} uses these definitions. T(a b) fills template T, <x> is x's value, x=v is a default or overrides one, - is an absent key, $x is its definition."
    )
}

fn collect_literals(definition: &Definition, found: &mut Vec<String>) {
    let scalars = |json: &str, found: &mut Vec<String>| {
        let values = tokens(json).filter(|(key, token)| {
            key.is_some() && is_scalar(token) && !matches!(*token, "true" | "false" | "null")
        });
        found.extend(
            values
                .map(|(_, token)| inner(token).map_or(token.into(), |text| unescape(text).into())),
        );
    };
    let mut open: Vec<&Expr> = match &definition.meaning {
        Meaning::Value(value) => return scalars(&value.json, found),
        Meaning::Template(template) => template
            .params
            .iter()
            .filter_map(|param| param.default.as_ref())
            .chain([&template.body])
            .rev()
            .collect(),
    };
    while let Some(expr) = open.pop() {
        match expr {
            Expr::Fixed(value) => scalars(&value.json, found),
            Expr::Pattern(pieces, end) => scalars(
                &(pieces.iter().flat_map(|(text, _)| [text, "…"]).collect::<String>() + end),
                found,
            ),
            Expr::Container(_, items) => open.extend(items.iter().rev().map(|item| &item.1)),
            Expr::Absent | Expr::Hole(_) => {}
        }
    }
}

impl FromStr for Codebook {
    type Err = Error;

    fn from_str(file: &str) -> Result<Self> {
        let start = file.trim_start_matches(|c: char| c == '\u{feff}' || c.is_ascii_whitespace());
        let (line, at) =
            (start.split(['\n', '\r']).next().unwrap_or_default(), file.len() - start.len());
        let refuse = |kind, message: String, hint: String| {
            Err(Error::new(kind, message).at(file, at).with_hint(hint))
        };
        let stated = match line
            .strip_prefix(HEADING)
            .unwrap_or_default()
            .split_whitespace()
            .collect::<Vec<_>>()[..]
        {
            [VERSION, name] => name,
            [version, ..] if version != VERSION && version.starts_with('v') => {
                return refuse(
                    ErrorKind::Unsupported,
                    format!(
                        "the codebook is {}, and this release reads {VERSION}",
                        excerpt(version)
                    ),
                    "open it with a later release".into(),
                );
            }
            _ => {
                return refuse(
                    ErrorKind::Codebook,
                    format!("expected a codebook, found {}", excerpt(line)),
                    format!("a codebook begins with `{HEADING} {VERSION}` and its name"),
                );
            }
        };
        let codebook = Self::new(file, at + line.len())?;
        if codebook.name() == stated {
            return Ok(codebook);
        }
        let hint = format!(
            "if you edited it, it is a new book: write {} in its first line",
            codebook.name()
        );
        refuse(
            ErrorKind::Codebook,
            format!(
                "these are not the definitions of {}: the file is cut off or changed",
                excerpt(stated)
            ),
            hint,
        )
    }
}

impl fmt::Display for Codebook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{HEADING} {VERSION} {}\n{}", self.name(), self.0.text)
    }
}

impl fmt::Debug for Codebook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Codebook").field(&self.name()).finish()
    }
}
