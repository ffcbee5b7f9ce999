//! Places and edits in JSON, which may have comments and trailing commas.

use std::ops::Range;

use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use tersely_system::splice::Splice;

use super::{Kind, Node, line_start, quoted};

pub(super) fn parse(text: &str) -> Result<Node, (usize, String)> {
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
    let parsed = parse_to_ast(text, &CollectOptions::default(), &options);
    let parsed =
        parsed.map_err(|error| (error.range().start, error.kind().to_string().to_lowercase()))?;
    Ok(parsed.value.map(|value| node(String::new(), 0..0, &value)).unwrap_or_default())
}

fn node(key: String, key_span: Range<usize>, value: &Value) -> Node {
    let (kind, children) = match value {
        Value::StringLit(text) => (Kind::Text(text.value.to_string()), Vec::new()),
        Value::Array(list) => {
            let item = |(place, item): (usize, &Value)| {
                node(place.to_string(), item.start()..item.start(), item)
            };
            (Kind::List, list.elements.iter().enumerate().map(item).collect())
        }
        Value::Object(table) => {
            let members = table.properties.iter();
            let members = members.map(|member| {
                node(
                    member.name.as_str().into(),
                    member.name.start()..member.name.end(),
                    &member.value,
                )
            });
            (Kind::Braces, members.collect())
        }
        _ => (Kind::Other, Vec::new()),
    };
    Node { key, key_span, span: value.start()..value.end(), kind, children }
}

/// A table with a tab for each level of indentation.
pub(crate) fn table(members: &[(&str, String)]) -> String {
    let lines = members.iter().map(|(key, value)| format!("\n{}: {value}", quoted(key)));
    format!("{{{}\n}}", lines.collect::<Vec<_>>().join(",").replace('\n', "\n\t"))
}

fn indent(text: &str, at: usize) -> &str {
    let line = &text[line_start(text, at)..at];
    &line[..line.len() - line.trim_start().len()]
}

/// The comma that follows a value, past any comments.
fn comma_after(text: &str, value: &Node) -> Option<usize> {
    let mut rest = text[value.span.end..].trim_start();
    while let Some((_, close)) =
        [("//", "\n"), ("/*", "*/")].iter().find(|(open, _)| rest.starts_with(open))
    {
        rest = rest[2..].split_once(close)?.1.trim_start();
    }
    rest.starts_with(',').then(|| text.len() - rest.len())
}

fn is_on_one_line(text: &str, parent: &Node) -> bool {
    !parent.children.is_empty() && !text[parent.span.clone()].contains('\n')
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
        format!("\n{}", indent(text, sibling.key_span.start))
    };
    Splice(sibling.span.end..sibling.span.end, format!(",{gap}{}: {spelling}", quoted(key)))
}

/// Adds a last member, after any comments, in the manner of those before it.
pub(super) fn append(
    text: &str,
    root: &Node,
    parent: &Node,
    key: Option<&str>,
    spelling: &str,
) -> Vec<Splice> {
    let unit = root.children.first().map(|first| indent(text, first.key_span.start));
    let (unit, outer) =
        (unit.filter(|unit| !unit.is_empty()).unwrap_or("  "), indent(text, parent.span.start));
    let last = parent.children.last();
    let inner = last
        .map(|last| indent(text, last.key_span.start))
        .filter(|inner| inner.len() > outer.len());
    let inner = inner.map_or_else(|| [outer, unit].concat(), String::from);
    let member = format!("\n{}{spelling}", key.map(|key| quoted(key) + ": ").unwrap_or_default());
    let member = match is_on_one_line(text, parent) {
        true => member.replace('\t', "").replace('\n', " "),
        false => member.replace('\t', unit).replace('\n', &format!("\n{inner}")),
    };
    let end = text[..parent.span.end - 1].trim_end().len();
    match last {
        None => vec![Splice(end..end, format!("{member}\n{outer}"))],
        Some(last) if comma_after(text, last).is_some() => vec![Splice(end..end, member + ",")],
        Some(Node { span, .. }) => {
            vec![Splice(end..end, member), Splice(span.end..span.end, ",".into())]
        }
    }
}

/// Removes a member with the space before it, and one comma. It serves TOML's inline tables too.
pub(super) fn remove(text: &str, parent: &Node, node: &Node) -> Vec<Splice> {
    let (start, mut end) = (text[..node.key_span.start].trim_end().len(), node.span.end);
    let before = parent.children.iter().rfind(|other| other.span.end <= start);
    let comma_before = before.and_then(|before| comma_after(text, before));
    // What was added after a member has that member's own comma behind it.
    let comma = comma_before
        .filter(|comma| comma + 1 == start)
        .or(comma_after(text, node))
        .or(comma_before);
    let rest = &text[end..parent.span.end - 1];
    let follows_comment = !text[..start].ends_with(['{', '[']);
    if comma.is_none()
        && rest.trim().is_empty()
        && rest.matches('\n').count() > usize::from(follows_comment)
    {
        let (_, after_break) = rest.split_once('\n').unwrap_or_default();
        end += rest.len()
            - after_break
                .strip_prefix(indent(text, parent.span.start))
                .unwrap_or(after_break)
                .len();
    }
    let comma = comma.map(|comma| comma..comma + 1);
    comma.into_iter().chain(Some(start..end)).map(|range| Splice(range, String::new())).collect()
}
