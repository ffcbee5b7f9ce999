//! Finds the definitions in an instruction file, among the user's own text.
//!
//! Only what begins at the left edge counts. A note's lines are indented, so no note can define anything.

use std::sync::Arc;

use super::cursor::{Cursor, Parsed};
use super::{Kind, Node};
use crate::problem::Problem;

pub(crate) const OPENING_TAG: &str = "<acl:definitions>";
pub(crate) const CLOSING_TAG: &str = "</acl:definitions>";

/// Each `Define` and `Declare`, in order.
pub(crate) fn definitions_in(markdown: &str) -> Parsed<Vec<Node>> {
    let source: Arc<str> = markdown.into();
    let (mut cursor, mut found) = (
        Cursor::new(source, markdown.len() - markdown.trim_start_matches('\u{feff}').len()),
        Vec::new(),
    );
    let (mut fence, mut is_acl_section) = (None::<String>, false);
    while !cursor.rest().is_empty() {
        let line = cursor.line().trim_end().to_owned();
        let info = line
            .strip_prefix("```")
            .or(line.strip_prefix("~~~"))
            .map(|info| info.trim_matches(['`', '~', ' ']).to_lowercase());
        match (info, fence.as_deref()) {
            (Some(info), _) => fence = fence.is_none().then_some(info),
            _ if line.starts_with(OPENING_TAG) => found.extend(tagged(&mut cursor)?),
            (None, None) if line.starts_with('#') => {
                is_acl_section =
                    line.split(|c: char| !c.is_alphanumeric()).any(|word| word == "ACL");
            }
            (None, None | Some("" | "acl" | "text"))
                if !line.starts_with(char::is_whitespace) && !line.is_empty() =>
            {
                let is_certain = is_acl_section || fence.as_deref() == Some("acl");
                found.extend(untagged(&mut cursor, is_certain, &line)?);
            }
            _ => {}
        }
        cursor.at += cursor.line().len();
        cursor.at += usize::from(!cursor.rest().is_empty());
    }
    Ok(found)
}

fn tagged(cursor: &mut Cursor) -> Parsed<Vec<Node>> {
    let mut found = Vec::new();
    cursor.at += OPENING_TAG.len();
    while cursor.has_statement() && !cursor.rest().starts_with(CLOSING_TAG) {
        if cursor.rest().starts_with("```") || cursor.rest().starts_with("<!--") {
            cursor.at += cursor.line().len();
            continue;
        }
        let node =
            if cursor.is_at_definition() { cursor.definition()? } else { cursor.expression()? };
        if !matches!(node.kind, Kind::Define(_) | Kind::Declare(..)) {
            let hint =
                "only `fn`, `obj` and `name: { … }` stand within the tags; begin a comment with #";
            return Err(Problem::new("syntax", "expected a definition", hint)
                .at(&cursor.source, node.span.start));
        }
        found.push(node);
    }
    cursor.expect(CLOSING_TAG, "close the definitions").map(|()| found)
}

/// What only looks like a definition may be another language's example, so its faults count only where ACL is meant.
fn untagged(cursor: &mut Cursor, is_certain: bool, line: &str) -> Parsed<Option<Node>> {
    let start = cursor.at;
    let is_declaration =
        (is_certain || line.starts_with("obj ")) && cursor.declared_name().is_some();
    cursor.at = start;
    if !is_declaration && !cursor.is_at_definition() {
        return Ok(None);
    }
    match cursor.formal() {
        Ok(node) => {
            Ok(Some(node).filter(|node| matches!(node.kind, Kind::Define(_) | Kind::Declare(..))))
        }
        Err(problem)
            if is_certain || line.starts_with("project") || line.contains("fn project.") =>
        {
            Err(problem)
        }
        Err(_) => {
            cursor.at = start;
            Ok(None)
        }
    }
}
