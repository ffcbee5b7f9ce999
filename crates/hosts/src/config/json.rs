//! Parses and edits JSON, which may have comments and trailing commas.

use std::ops::Range;

use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use tersely_system::splice::Splice;

use super::{Kind, Member, Node, SyntaxError, delete, insert, line_start, quoted};

pub(super) fn parse(text: &str) -> Result<Node, SyntaxError> {
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let parsed = parse_to_ast(text, &CollectOptions::default(), &options).map_err(|error| {
        SyntaxError { offset: error.range().start, cause: error.kind().to_string().to_lowercase() }
    })?;

    match parsed.value {
        Some(value) => Ok(node(String::new(), 0..0, &value)),
        // The text is empty, or holds only comments.
        None => Ok(Node::default()),
    }
}

fn node(key: String, key_span: Range<usize>, value: &Value) -> Node {
    let mut children = Vec::new();
    let kind = match value {
        Value::StringLit(text) => Kind::Text(text.value.to_string()),
        Value::Array(list) => {
            for (index, item) in list.elements.iter().enumerate() {
                children.push(node(index.to_string(), item.start()..item.start(), item));
            }
            Kind::List
        }
        Value::Object(table) => {
            for member in &table.properties {
                let name = &member.name;
                children.push(node(name.as_str().into(), name.start()..name.end(), &member.value));
            }
            Kind::InlineTable
        }
        _ => Kind::Other,
    };
    Node { key, key_span, span: value.start()..value.end(), kind, children }
}

/// Spells a table with a tab for each level, which [`append`] turns into the file's own indentation.
pub(super) fn table(members: &[Member]) -> String {
    let lines: Vec<_> =
        members.iter().map(|(key, value)| format!("\n{}: {value}", quoted(key))).collect();
    let body = lines.join(",").replace('\n', "\n\t");
    format!("{{{body}\n}}")
}

pub(super) fn add_after(
    text: &str,
    parent: &Node,
    sibling: &Node,
    key: &str,
    spelling: &str,
) -> Splice {
    let gap = if is_on_one_line(text, parent) {
        " ".into()
    } else {
        format!("\n{}", indentation_at(text, sibling.key_span.start))
    };
    insert(sibling.span.end, format!(",{gap}{}: {spelling}", quoted(key)))
}

/// Adds a last member or item, after any comments, laid out like those before it.
pub(super) fn append(
    text: &str,
    root: &Node,
    parent: &Node,
    key: Option<&str>,
    spelling: &str,
) -> Vec<Splice> {
    let unformatted = match key {
        Some(key) => format!("\n{}: {spelling}", quoted(key)),
        None => format!("\n{spelling}"),
    };
    let member = if is_on_one_line(text, parent) {
        unformatted.replace('\t', "").replace('\n', " ")
    } else {
        let step = indentation_step(text, root);
        let line_break = format!("\n{}", child_indentation(text, parent, step));
        unformatted.replace('\t', step).replace('\n', &line_break)
    };

    let closing_bracket = parent.span.end - 1;
    let content_end = text[..closing_bracket].trim_end().len();
    let Some(last) = parent.children.last() else {
        let indentation = indentation_at(text, parent.span.start);
        return vec![insert(content_end, format!("{member}\n{indentation}"))];
    };

    if comma_after(text, last).is_some() {
        // The file uses trailing commas, so the new member gets one too.
        vec![insert(content_end, member + ",")]
    } else {
        // The comma goes right after the last value, before any comment on it.
        vec![insert(content_end, member), insert(last.span.end, ",".into())]
    }
}

/// Removes a member with the space before it, and one comma. It serves TOML's inline tables too.
pub(super) fn remove(text: &str, parent: &Node, node: &Node) -> Vec<Splice> {
    let start = text[..node.key_span.start].trim_end().len();
    let previous = parent.children.iter().rfind(|sibling| sibling.span.end <= start);
    let comma_before = previous.and_then(|previous| comma_after(text, previous));

    let comma = match comma_before {
        // `add_after` puts its comma before the member, and any comma behind it is the sibling's.
        Some(comma) if comma + 1 == start => Some(comma),
        _ => comma_after(text, node).or(comma_before),
    };
    match comma {
        Some(comma) => vec![delete(comma..comma + 1), delete(start..node.span.end)],
        None => vec![delete(start..end_of_only_member(text, parent, node, start))],
    }
}

/// Where the removal of a container's only member ends.
///
/// It takes the line break that [`append`] put before the closing bracket.
fn end_of_only_member(text: &str, parent: &Node, node: &Node, start: usize) -> usize {
    let closing_bracket = parent.span.end - 1;
    let rest = &text[node.span.end..closing_bracket];
    let Some((_, after_break)) = rest.split_once('\n') else { return node.span.end };

    // Without a line break after it, a comment would swallow the closing bracket.
    let follows_comment = !text[..start].ends_with(['{', '[']);
    if !rest.trim().is_empty() || (follows_comment && !after_break.contains('\n')) {
        return node.span.end;
    }

    let indentation = indentation_at(text, parent.span.start);
    let kept = after_break.strip_prefix(indentation).unwrap_or(after_break);
    closing_bracket - kept.len()
}

/// The offset of the comma that follows a value, past any comments.
fn comma_after(text: &str, value: &Node) -> Option<usize> {
    let mut rest = text[value.span.end..].trim_start();
    loop {
        let (_, after_comment) = if let Some(comment) = rest.strip_prefix("//") {
            comment.split_once('\n')?
        } else if let Some(comment) = rest.strip_prefix("/*") {
            comment.split_once("*/")?
        } else {
            break;
        };
        rest = after_comment.trim_start();
    }

    if rest.starts_with(',') { Some(text.len() - rest.len()) } else { None }
}

fn is_on_one_line(text: &str, parent: &Node) -> bool {
    !parent.children.is_empty() && !text[parent.span.clone()].contains('\n')
}

/// The indentation of the line that holds an offset.
fn indentation_at(text: &str, offset: usize) -> &str {
    let line = &text[line_start(text, offset)..offset];
    &line[..line.len() - line.trim_start().len()]
}

/// One level of the file's indentation: that of its first member, or else two spaces.
fn indentation_step<'t>(text: &'t str, root: &Node) -> &'t str {
    match root.children.first().map(|first| indentation_at(text, first.key_span.start)) {
        None | Some("") => "  ",
        Some(step) => step,
    }
}

/// The indentation for a new child: that of the last one, or else a step more than the parent's.
fn child_indentation(text: &str, parent: &Node, step: &str) -> String {
    let outer = indentation_at(text, parent.span.start);
    match parent.children.last().map(|last| indentation_at(text, last.key_span.start)) {
        Some(inner) if inner.len() > outer.len() => inner.into(),
        _ => format!("{outer}{step}"),
    }
}
