//! Parses and edits TOML.

use std::ops::Range;

use tersely_system::splice::Splice;
use toml_edit::{Document, Item, Table, TableLike, Value};

use super::{Kind, Member, Node, SyntaxError, delete, insert, line_start};

pub(super) fn parse(text: &str) -> Result<Node, SyntaxError> {
    let document = Document::parse(text).map_err(|error| SyntaxError {
        offset: span_or_empty(error.span()).start,
        cause: error.message().to_owned(),
    })?;
    let children = member_nodes(document.as_table());
    Ok(Node { kind: Kind::ImpliedTable, children, ..Node::default() })
}

/// What has no text of its own, such as an implied table, may have no span.
fn span_or_empty(span: Option<Range<usize>>) -> Range<usize> {
    span.unwrap_or(0..0)
}

fn member_nodes(table: &dyn TableLike) -> Vec<Node> {
    let mut nodes = Vec::new();
    for (key, item) in table.iter() {
        let key_span = span_or_empty(table.key(key).and_then(|key| key.span()));
        let key = key.to_owned();
        nodes.push(match item {
            Item::Value(value) => value_node(key, key_span, value),
            Item::Table(table) => table_node(key, key_span, table),
            _ => Node { key, key_span, span: span_or_empty(item.span()), ..Node::default() },
        });
    }
    nodes
}

fn table_node(key: String, key_span: Range<usize>, table: &Table) -> Node {
    let is_implied = table.is_implicit() || table.is_dotted();
    let kind = if is_implied { Kind::ImpliedTable } else { Kind::Section };
    let children = member_nodes(table);

    let mut span = span_or_empty(table.span());
    span.end = span.end.max(end_of_values(&children));
    Node { key, key_span, span, kind, children }
}

/// Where the last of these members ends, not counting those under a header of their own.
fn end_of_values(members: &[Node]) -> usize {
    let mut end = 0;
    for member in members {
        match member.kind {
            Kind::Section => {}
            Kind::ImpliedTable => end = end.max(end_of_values(&member.children)),
            _ => end = end.max(member.span.end),
        }
    }
    end
}

fn value_node(key: String, key_span: Range<usize>, value: &Value) -> Node {
    let mut children = Vec::new();
    let kind = match value {
        Value::String(text) => Kind::Text(text.value().clone()),
        Value::Array(list) => {
            for (index, item) in list.iter().enumerate() {
                children.push(value_node(index.to_string(), span_or_empty(item.span()), item));
            }
            Kind::List
        }
        Value::InlineTable(table) => {
            children = member_nodes(table);
            Kind::InlineTable
        }
        _ => Kind::Other,
    };
    Node { key, key_span, span: span_or_empty(value.span()), kind, children }
}

pub(super) fn add_after(
    text: &str,
    parent: &Node,
    sibling: &Node,
    key: &str,
    spelling: &str,
) -> Splice {
    if parent.kind == Kind::InlineTable {
        return insert(sibling.span.end, format!(", {key} = {spelling}"));
    }

    // This is the indentation, and the first parts of a dotted key, which the new key needs too.
    let prefix = &text[line_start(text, sibling.key_span.start)..sibling.key_span.start];
    insert(line_end(text, sibling.span.end), format!("\n{prefix}{key} = {spelling}"))
}

/// Adds a section at the end of the file, or an inline table if the parent is one.
pub(super) fn add_table(
    text: &str,
    parent: Option<&Node>,
    parent_keys: &[&str],
    key: &str,
    members: &[Member],
) -> Splice {
    let pairs: Vec<_> = members.iter().map(|(key, value)| format!("{key} = {value}")).collect();
    let Some(parent) = parent.filter(|parent| parent.kind == Kind::InlineTable) else {
        let section = format!("[{}.{key}]\n{}", parent_keys.join("."), pairs.join("\n"));
        return Splice::block(text, &section);
    };

    let member = format!("{key} = {{ {} }}", pairs.join(", "));
    match parent.children.last() {
        Some(last) => insert(last.span.end, format!(", {member}")),
        None => insert(parent.span.start + 1, format!(" {member}")),
    }
}

/// Removes a section, or the lines of a member of one.
pub(super) fn remove(text: &str, node: &Node) -> Splice {
    let start = line_start(text, node.span.start);
    let end = line_end(text, node.span.end);
    if node.kind == Kind::Section {
        return Splice::without_block(text, start..end);
    }

    // The line break before the member goes with it, as that is the one that `add_after` adds.
    let before = &text[..start];
    let kept = before.strip_suffix("\r\n").or(before.strip_suffix('\n')).unwrap_or(before);
    delete(kept.len()..end)
}

/// Where the line that holds an offset ends, before its line break.
fn line_end(text: &str, offset: usize) -> usize {
    text[offset..].find(['\r', '\n']).map_or(text.len(), |length| offset + length)
}
