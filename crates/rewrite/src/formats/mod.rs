//! The formats of data that stand within a result. Each reads its text as JSON, and writes it back.
//!
//! A new one needs a module, a line in `find`, and a variant of [`Format`]. The words that name it go in
//! `FIXED`, or in `parse` and `Display` if they vary.

mod aligned;
mod bars;
mod delimited;
mod find;
mod json;
mod letters;
pub(crate) mod python;
mod rows;
pub(crate) mod wrapper;
mod yaml;

use std::fmt;
use std::ops::Range;

use tersely_pack::internal::{csv, inner, parts, unescape};

use crate::lines::Lines;
use crate::outcome::Kind;
use crate::rewriter::Shape;
pub(crate) use find::find_data;
pub(crate) use letters::same_letters;

/// What a piece of data was written in. Its words, above the data, are for the model too.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Json(json::Dialect),
    /// The formats that hold several values have them as one list.
    JsonLines,
    /// A text block for each item.
    JsonBlocks,
    /// A value of the request itself, and not a string.
    JsonValue,
    Python(python::Dialect),
    Yaml,
    YamlDocuments,
    Csv(u8),
    Aligned(aligned::Layout),
    Bars(bars::Rule),
    /// One string, which is the text itself.
    Verbatim,
}

/// The formats whose words never vary.
const FIXED: [(&str, Format); 10] = [
    ("JSON Lines", Format::JsonLines),
    ("JSON, a block for each item", Format::JsonBlocks),
    ("JSON value", Format::JsonValue),
    ("YAML", Format::Yaml),
    ("YAML documents", Format::YamlDocuments),
    ("CSV", Format::Csv(b',')),
    ("TSV", Format::Csv(b'\t')),
    ("CSV with ;", Format::Csv(b';')),
    ("CSV with |", Format::Csv(b'|')),
    ("string", Format::Verbatim),
];

/// A piece of data within a text.
struct Span {
    range: Range<usize>,
    format: Format,
    /// Minified.
    json: String,
}

/// What looking for a format at one line has found.
struct Search {
    span: Option<Span>,
    /// No line before this one is worth another look for that format. It keeps the whole search linear.
    next_line: usize,
}

impl Span {
    /// A span of whole lines.
    fn of_lines(lines: &Lines, range: Range<usize>, format: Format, json: String) -> Self {
        Self { range: lines.bytes_of(range), format, json }
    }
}

impl Search {
    fn none_before(next_line: usize) -> Self {
        Self { span: None, next_line }
    }
}

impl Format {
    pub(crate) const JSON: Self = Self::Json(json::Dialect { has_nan: false, left_open: 0 });

    pub(crate) fn of_shape(shape: Shape) -> Self {
        match shape {
            Shape::Text => Self::JSON,
            Shape::Value => Self::JsonValue,
            Shape::Blocks => Self::JsonBlocks,
        }
    }

    /// The format and the JSON for the documents of some YAML, which come a line each.
    pub(crate) fn of_yaml(documents: String) -> (Self, String) {
        if documents.contains('\n') {
            (Self::YamlDocuments, format!("[{}]", documents.replace('\n', ",")))
        } else {
            (Self::Yaml, documents)
        }
    }

    /// Whether it is written back as the minified JSON itself.
    pub(crate) fn is_plain_json(&self) -> bool {
        *self == Self::JSON || matches!(self, Self::JsonBlocks | Self::JsonValue)
    }

    pub(crate) fn kind(&self) -> Kind {
        match self {
            Self::Json(_) | Self::JsonLines | Self::JsonBlocks | Self::JsonValue => Kind::Json,
            Self::Python(_) => Kind::Python,
            Self::Yaml | Self::YamlDocuments => Kind::Yaml,
            Self::Csv(_) | Self::Aligned(_) | Self::Bars(_) => Kind::Table,
            Self::Verbatim => Kind::Text,
        }
    }

    pub(crate) fn parse(words: &str) -> Option<Self> {
        if let Some((_, format)) = FIXED.iter().find(|(own, _)| *own == words) {
            return Some(format.clone());
        }
        json::Dialect::parse(words)
            .map(Self::Json)
            .or_else(|| python::Dialect::parse(words).map(Self::Python))
            .or_else(|| aligned::Layout::parse(words).map(Self::Aligned))
            .or_else(|| bars::Rule::parse(words).map(Self::Bars))
    }

    /// The text for minified JSON, with no last line break. None if the JSON is not of this format's shape.
    pub(crate) fn write(&self, json: &str) -> Option<String> {
        match self {
            Self::Json(dialect) => dialect.write(json),
            Self::JsonLines => Some(one_item_a_line(json)),
            Self::JsonBlocks | Self::JsonValue => Some(json.into()),
            Self::Python(dialect) => dialect.write(json),
            Self::Yaml => without_last_break(tersely_pack::internal::yaml::from_json(json)),
            Self::YamlDocuments => {
                without_last_break(tersely_pack::internal::yaml::from_json(&one_item_a_line(json)))
            }
            Self::Csv(delimiter) => {
                without_last_break(String::from_utf8(csv::from_json(json, *delimiter)?).ok()?)
            }
            Self::Aligned(layout) => layout.write(json),
            Self::Bars(rule) => rule.write(json),
            Self::Verbatim => Some(unescape(inner(json)?).into_owned()),
        }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Json(dialect) => dialect.fmt(f),
            Self::Python(dialect) => dialect.fmt(f),
            Self::Aligned(layout) => layout.fmt(f),
            Self::Bars(rule) => rule.fmt(f),
            Self::JsonLines
            | Self::JsonBlocks
            | Self::JsonValue
            | Self::Yaml
            | Self::YamlDocuments
            | Self::Csv(_)
            | Self::Verbatim => {
                let (words, _) =
                    FIXED.iter().find(|(_, format)| format == self).ok_or(fmt::Error)?;
                f.write_str(words)
            }
        }
    }
}

/// How data says that it stops before its end, and how many of its last brackets the text doesn't have.
const LEFT_OPEN: &str = ", unfinished, open brackets: ";

/// The words before a count of open brackets, and that count.
fn split_left_open(words: &str) -> Option<(&str, usize)> {
    match words.split_once(LEFT_OPEN) {
        Some((words, count)) => Some((words, count.parse().ok()?)),
        None => Some((words, 0)),
    }
}

fn write_left_open(f: &mut fmt::Formatter<'_>, left_open: usize) -> fmt::Result {
    if left_open > 0 { write!(f, "{LEFT_OPEN}{left_open}") } else { Ok(()) }
}

/// A text without its last `count` closing brackets. None if it doesn't end with so many.
fn without_closers(mut text: String, count: usize) -> Option<String> {
    for _ in 0..count {
        if !matches!(text.pop()?, ']' | '}' | ')') {
            return None;
        }
    }
    Some(text)
}

fn without_last_break(mut text: String) -> Option<String> {
    if text.pop()? == '\n' { Some(text) } else { None }
}

fn one_item_a_line(list: &str) -> String {
    let items: Vec<_> = parts(list).map(|(_, item)| item).collect();
    items.join("\n")
}
