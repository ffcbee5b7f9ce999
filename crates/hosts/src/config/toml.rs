//! Places and edits in TOML.

use std::ops::Range;

use tersely_system::splice::Splice;
use toml_edit::{Document, Item, TableLike, Value};

use super::{Kind, Node, line_start};

pub(super) fn parse(text: &str) -> Result<Node, (usize, String)> {
    let document = Document::parse(text)
        .map_err(|error| (error.span().map_or(0, |span| span.start), error.message().to_owned()))?;
    Ok(Node { kind: Kind::Implied, children: members(document.as_table()), ..Node::default() })
}

fn members(table: &dyn TableLike) -> Vec<Node> {
    let member = |(key, item): (&str, &Item)| {
        let key_span = table.key(key).and_then(|key| key.span()).unwrap_or_default();
        match item {
            Item::Value(own) => value(key.into(), key_span, own),
            Item::Table(own) => {
                let kind = if own.is_implicit() || own.is_dotted() {
                    Kind::Implied
                } else {
                    Kind::Section
                };
                let (span, children) = (own.span().unwrap_or_default(), members(own));
                Node {
                    key: key.into(),
                    key_span,
                    span: span.start..end_of(&children).max(span.end),
                    kind,
                    children,
                }
            }
            _ => Node {
                key: key.into(),
                key_span,
                span: item.span().unwrap_or_default(),
                ..Node::default()
            },
        }
    };
    table.iter().map(member).collect()
}

/// Where the last value ends that stands under the same header as these.
fn end_of(members: &[Node]) -> usize {
    let end = |node: &Node| match node.kind {
        Kind::Section => 0,
        Kind::Implied => end_of(&node.children),
        _ => node.span.end,
    };
    members.iter().map(end).max().unwrap_or(0)
}

fn value(key: String, key_span: Range<usize>, own: &Value) -> Node {
    let item = |(place, item): (usize, &Value)| {
        value(place.to_string(), item.span().unwrap_or_default(), item)
    };
    let (kind, children) = match own {
        Value::String(text) => (Kind::Text(text.value().clone()), Vec::new()),
        Value::Array(list) => (Kind::List, list.iter().enumerate().map(item).collect()),
        Value::InlineTable(table) => (Kind::Braces, members(table)),
        _ => (Kind::Other, Vec::new()),
    };
    Node { key, key_span, span: own.span().unwrap_or_default(), kind, children }
}

fn line_end(text: &str, at: usize) -> usize {
    text[at..].find(['\r', '\n']).map_or(text.len(), |length| at + length)
}

pub(super) fn add_after(
    text: &str,
    parent: &Node,
    sibling: &Node,
    key: &str,
    spelling: &str,
) -> Splice {
    if parent.kind == Kind::Braces {
        return Splice(sibling.span.end..sibling.span.end, format!(", {key} = {spelling}"));
    }
    // With the indentation come the first parts of a dotted key.
    let (lead, end) = (
        &text[line_start(text, sibling.key_span.start)..sibling.key_span.start],
        line_end(text, sibling.span.end),
    );
    Splice(end..end, format!("\n{lead}{key} = {spelling}"))
}

pub(super) fn add_table(
    text: &str,
    parent: Option<&Node>,
    path: &[&str],
    key: &str,
    members: &[(&str, String)],
) -> Splice {
    let members: Vec<_> = members.iter().map(|(key, value)| format!("{key} = {value}")).collect();
    let Some(parent) = parent.filter(|parent| parent.kind == Kind::Braces) else {
        return Splice::block(text, &format!("[{}.{key}]\n{}", path.join("."), members.join("\n")));
    };
    let (at, comma) =
        parent.children.last().map_or((parent.span.start + 1, ""), |last| (last.span.end, ","));
    Splice(at..at, format!("{comma} {key} = {{ {} }}", members.join(", ")))
}

/// Removes a section, or the lines of a member of one.
pub(super) fn remove(text: &str, node: &Node) -> Splice {
    let (start, end) = (line_start(text, node.span.start), line_end(text, node.span.end));
    if node.kind == Kind::Section {
        return Splice::without_block(text, start..end);
    }
    let before = text[..start]
        .strip_suffix('\n')
        .map_or(start, |before| before.strip_suffix('\r').unwrap_or(before).len());
    Splice(before..end, String::new())
}
