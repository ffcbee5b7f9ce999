//! Tells ACL from other text.

use tersely_pack::internal::without_bom;

use super::statement::begins_like_call;
use super::{Kind, Node, OPENING_TAG, parse};

/// Whether a text is meant as ACL: it begins with `ACL:` or like a call, or holds definitions.
pub fn is_acl(text: &str) -> bool {
    let mut lines = without_bom(text).lines().map(str::trim);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or("");

    let has_keyword =
        ["ACL:", "fn ", "readonly fn ", "obj "].iter().any(|start| first.starts_with(start));
    if has_keyword || is_instruction_file(text) {
        return true;
    }
    // A route of AIL may begin with any name.
    if is_ail_route(first) {
        return false;
    }
    if begins_like_call(first) {
        return true;
    }

    !first.starts_with(char::is_uppercase)
        && parse(text).is_ok_and(|statements| statements.first().is_some_and(is_code))
}

/// Whether a text is Markdown with definitions, and not a program.
pub(crate) fn is_instruction_file(text: &str) -> bool {
    without_bom(text).lines().any(|line| {
        line.starts_with(OPENING_TAG)
            || line.starts_with("```acl")
            || line.starts_with("# ACL Method Definitions")
    })
}

fn is_ail_route(line: &str) -> bool {
    let head = line.split_once(':').map_or(line, |(head, _)| head);
    (head.contains('→') || head.contains("->")) && !line.contains('(')
}

/// Any words, name, number or list parse as a statement, so they show nothing.
fn is_code(statement: &Node) -> bool {
    !matches!(statement.kind, Kind::Text(_) | Kind::Name(_) | Kind::Number(_) | Kind::List(_))
        && statement.text().contains(['(', '{', '=', '&'])
}
