//! Finds the definitions in an instruction file, among the user's own text.
//!
//! Only what begins at the left edge counts. A note's lines are indented, so no note can define anything.

use tersely_pack::internal::without_bom;

use super::cursor::{Cursor, Parsed};
use super::{Kind, Node};
use crate::problem::Problem;

pub(crate) const OPENING_TAG: &str = "<acl:definitions>";
pub(crate) const CLOSING_TAG: &str = "</acl:definitions>";

/// Each `Define` and `Declare`, in order.
pub(crate) fn definitions_in(markdown: &str) -> Parsed<Vec<Node>> {
    // A byte order mark is skipped, and not cut off, so that offsets stay those of the caller's text.
    let mut cursor = Cursor::new(markdown.into(), markdown.len() - without_bom(markdown).len());
    let mut definitions = Vec::new();
    // The language of the code block that the cursor is in.
    let mut code_block: Option<String> = None;
    let mut is_acl_section = false;

    while !cursor.rest().is_empty() {
        let line = cursor.line().trim_end().to_owned();
        let may_be_acl = matches!(code_block.as_deref(), None | Some("" | "acl" | "text"));

        if let Some(language) = fence_language(&line) {
            code_block = if code_block.is_none() { Some(language) } else { None };
        } else if line.starts_with(OPENING_TAG) {
            definitions.extend(tagged(&mut cursor)?);
        } else if code_block.is_none() && line.starts_with('#') {
            is_acl_section = line.split(|c: char| !c.is_alphanumeric()).any(|word| word == "ACL");
        } else if may_be_acl && line.starts_with(|c: char| !c.is_whitespace()) {
            let is_acl = is_acl_section || code_block.as_deref() == Some("acl");
            definitions.extend(untagged(&mut cursor, is_acl, &line)?);
        }

        cursor.skip_rest_of_line();
        if !cursor.rest().is_empty() {
            cursor.at += 1;
        }
    }
    Ok(definitions)
}

/// The language after a fence, which may be empty, if the line is a fence.
fn fence_language(line: &str) -> Option<String> {
    let info = line.strip_prefix("```").or(line.strip_prefix("~~~"))?;
    Some(info.trim_matches(['`', '~', ' ']).to_lowercase())
}

fn is_definition(node: &Node) -> bool {
    matches!(node.kind, Kind::Define(_) | Kind::Declare(..))
}

/// The definitions from the opening tag, at which the cursor is, to the closing tag.
fn tagged(cursor: &mut Cursor) -> Parsed<Vec<Node>> {
    cursor.at += OPENING_TAG.len();

    let mut definitions = Vec::new();
    while cursor.skip_to_statement() && !cursor.rest().starts_with(CLOSING_TAG) {
        if cursor.rest().starts_with("```") || cursor.rest().starts_with("<!--") {
            cursor.skip_rest_of_line();
            continue;
        }

        let node = cursor.definition_or_expression()?;
        if !is_definition(&node) {
            let hint = "only `fn`, `obj` and `name: { … }` are allowed within the tags; begin a comment with #";
            let problem = Problem::new("syntax", "expected a definition", hint);
            return Err(problem.at(&cursor.source, node.span.start));
        }
        definitions.push(node);
    }

    cursor.expect(CLOSING_TAG, "close the definitions")?;
    Ok(definitions)
}

/// The definition that begins on a line outside the tags. `is_acl` says that its section or code block is marked as ACL.
fn untagged(cursor: &mut Cursor, is_acl: bool, line: &str) -> Parsed<Option<Node>> {
    let start = cursor.at;
    let is_declaration = (is_acl || line.starts_with("obj ")) && cursor.declared_name().is_some();
    cursor.at = start;
    if !is_declaration && !cursor.is_at_definition() {
        return Ok(None);
    }

    match cursor.code_statement() {
        Ok(node) if is_definition(&node) => Ok(Some(node)),
        Ok(_) => Ok(None),
        Err(problem) if is_acl || line.starts_with("project") || line.contains("fn project.") => {
            Err(problem)
        }
        // What only looks like a definition may be an example in another language.
        Err(_) => {
            cursor.at = start;
            Ok(None)
        }
    }
}
