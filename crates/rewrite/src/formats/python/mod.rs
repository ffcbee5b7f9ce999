//! Python literals and reprs. They are parsed, and never evaluated.
//!
//! | Python | JSON |
//! | --- | --- |
//! | `None`, `True`, `False` | `null`, `true`, `false` |
//! | `(a, b)` | `{"0":a,"1":b}`, so that a list of tuples packs as a table |
//! | `User(id=1)` | `{"__class__":"User","id":1}`; the class is `""` for pydantic's `id=1 name='x'` |
//! | `Decimal('1.5')`, `datetime.date(2026, 1, 2)` | `1.5`, `"2026-01-02"`, where all values of a key have that type |
//! | any other repr, and a key that is no string | its text in backticks |

mod parse;
mod types;
mod write;

use std::fmt;

use tersely_pack::internal::quoted;

use super::{Format, Span, split_left_open, without_closers, write_left_open};
use crate::error::{Error, Result};
use parse::{Node, Parser};
use types::Types;

const CLASS: &str = "__class__";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Dialect {
    types: Types,
    left_open: usize,
}

impl Dialect {
    pub(super) fn parse(words: &str) -> Option<Self> {
        let (types, left_open) = split_left_open(words.strip_prefix("Python")?)?;
        Some(Self { types: Types::parse(types)?, left_open })
    }

    pub(super) fn write(&self, json: &str) -> Option<String> {
        without_closers(write::literal(json, &self.types)?, self.left_open)
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Python{}", self.types)?;
        write_left_open(f, self.left_open)
    }
}

/// Whether a line begins as `User(id=1)` or `id=1 name='x'` does.
pub(super) fn begins_object(line: &str) -> bool {
    let Some(rest) = after_name(line) else { return false };
    let after_field = rest.strip_prefix('(').and_then(after_name).unwrap_or(rest);
    after_field.starts_with('=')
}

fn after_name(text: &str) -> Option<&str> {
    Some(&text[parse::name_at(text)?.len()..])
}

/// The literal that begins at `start`, up to its last whole value, and how far the text is Python.
pub(super) fn value_at(text: &str, start: usize) -> (Option<Span>, usize) {
    let mut parser = Parser::new(text, start);
    let span = parser
        .document()
        .and_then(|node| span_of(text, start..parser.whole_end, &node, parser.left_open));
    (span, parser.at)
}

/// None where the JSON would not give the literal back.
fn span_of(
    text: &str,
    range: std::ops::Range<usize>,
    node: &Node,
    left_open: usize,
) -> Option<Span> {
    // Nothing this short is packed, and most brackets in a log are of this kind.
    if range.len() < 8 {
        return None;
    }

    let dialect = Dialect { types: Types::of(node), left_open };
    let mut json = String::with_capacity(range.len());
    push_json(&mut json, node, "", &dialect.types);

    let is_exact = write::skeleton(&dialect.write(&json)?) == write::skeleton(&text[range.clone()]);
    if !is_exact {
        return None;
    }
    Some(Span { range, format: Format::Python(dialect), json })
}

/// Reads a text that is one literal. None if it is one that we can't give back.
pub(crate) fn read_document(text: &str) -> Result<Option<(Format, String)>> {
    let start = text.len() - text.trim_start().len();
    let mut parser = Parser::new(text, start);
    if let Some(node) = parser.document()
        && !parser.is_cut
        && text[parser.whole_end..].trim().is_empty()
    {
        let span = span_of(text, start..parser.whole_end, &node, 0);
        return Ok(span.map(|span| (span.format, span.json)));
    }

    let at = text.len() - text[parser.at..].trim_start().len();
    let message = if at == text.len() {
        "the Python literal is cut off"
    } else {
        "expected a Python literal"
    };
    let hint = "give the repr of one value, such as {'id': 1}; or use --from text";
    Err(Error::input(message, hint).at(text, at))
}

fn push_json(json: &mut String, node: &Node, key: &str, types: &Types) {
    match node {
        Node::Literal(literal) => json.push_str(literal),
        Node::Text(text) => json.push_str(&quoted(text)),
        Node::Repr(repr) => {
            let typed = types.get(key).and_then(|key_type| key_type.read(repr));
            json.push_str(&typed.unwrap_or_else(|| quoted(&format!("`{repr}`"))));
        }
        Node::List(items) => {
            json.push('[');
            for (index, item) in items.iter().enumerate() {
                if index > 0 {
                    json.push(',');
                }
                push_json(json, item, key, types);
            }
            json.push(']');
        }
        Node::Object(members) => {
            json.push('{');
            for (index, (key, value)) in members.iter().enumerate() {
                if index > 0 {
                    json.push(',');
                }
                json.extend([&quoted(key), ":"]);
                push_json(json, value, key, types);
            }
            json.push('}');
        }
    }
}
