//! Codebooks: definitions that stand in a system prompt, for all the messages that follow it.

pub(crate) mod blank;
mod contacts;
pub(crate) mod learn;
pub(crate) mod secrets;
mod selection;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

pub use learn::{Learned, Learner};

use crate::encoding::without_bom;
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

        // The name is a hash of the text, so it must not depend on how the file's lines end.
        let lines = definitions.iter().map(|definition| {
            text[definition.span.clone()].replace("\r\n", "\n").replace('\r', "\n")
        });
        let normalized = lines.collect::<Vec<_>>().join("\n");
        let name = format!("{}{:06}", &BOOK[1..], fnv1a(&normalized) % 1_000_000);

        let mut memory = Memory::default();
        memory.add(&definitions);
        Ok(Self(Arc::new(Contents { name, text: normalized, definitions, memory })))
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
        for definition in &self.0.definitions {
            collect_literals(definition, &mut found);
        }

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

/// Adds the strings and numbers of a definition, in the order in which it has them.
fn collect_literals(definition: &Definition, found: &mut Vec<String>) {
    match &definition.meaning {
        Meaning::Value(value) => collect_from_json(&value.json, found),
        Meaning::Template(template) => {
            for default in template.params.iter().filter_map(|param| param.default.as_ref()) {
                collect_from_expr(default, found);
            }
            collect_from_expr(&template.body, found);
        }
    }
}

fn collect_from_expr(expr: &Expr, found: &mut Vec<String>) {
    match expr {
        Expr::Fixed(value) => collect_from_json(&value.json, found),
        Expr::Pattern(pieces, end) => {
            let mut string = String::new();
            for (text, _) in pieces {
                string.push_str(text);
                string.push('…');
            }
            string.push_str(end);
            collect_from_json(&string, found);
        }
        Expr::Container(_, items) => {
            for (_, item) in items {
                collect_from_expr(item, found);
            }
        }
        Expr::Absent | Expr::Hole(_) => {}
    }
}

fn collect_from_json(json: &str, found: &mut Vec<String>) {
    for (key, token) in tokens(json) {
        let is_key = key.is_none();
        if is_key || !is_scalar(token) || matches!(token, "true" | "false" | "null") {
            continue;
        }
        match inner(token) {
            Some(text) => found.push(unescape(text).into()),
            None => found.push(token.into()),
        }
    }
}

/// The name that the first line of a codebook's file gives it.
fn stated_name(line: &str) -> Result<&str> {
    let words: Vec<_> = match line.strip_prefix(HEADING) {
        Some(rest) => rest.split_whitespace().collect(),
        None => Vec::new(),
    };

    match words[..] {
        [VERSION, name] => Ok(name),
        [version, ..] if version != VERSION && version.starts_with('v') => {
            let message =
                format!("the codebook is {}, and this release reads {VERSION}", excerpt(version));
            Err(Error::new(ErrorKind::Unsupported, message)
                .with_hint("open it with a later release"))
        }
        _ => {
            let message = format!("expected a codebook, found {}", excerpt(line));
            let hint = format!("a codebook begins with `{HEADING} {VERSION}` and its name");
            Err(Error::new(ErrorKind::Codebook, message).with_hint(hint))
        }
    }
}

impl FromStr for Codebook {
    type Err = Error;

    fn from_str(file: &str) -> Result<Self> {
        let content = without_bom(file).trim_ascii_start();
        let at = file.len() - content.len();
        let line = content.split(['\n', '\r']).next().unwrap_or(content);
        let stated = stated_name(line).map_err(|error| error.at(file, at))?;

        let codebook = Self::new(file, at + line.len())?;
        let name = codebook.name();
        if name != stated {
            let stated = excerpt(stated);
            let message = format!(
                "these are not the definitions of {stated}: the file is cut off or changed"
            );
            let hint =
                format!("if you edited it, it is a new book: write {name} in its first line");
            return Err(Error::new(ErrorKind::Codebook, message).at(file, at).with_hint(hint));
        }
        Ok(codebook)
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
