//! A program: a statement a line, each a definition, an expression or plain words.

use super::cursor::{Cursor, Parsed, path_len};
use super::{Kind, Node};
use crate::problem::Problem;

const MAX_SOURCE_BYTES: usize = 4 << 20;

const SCOPES: [&str; 8] =
    ["project.", "ACL.", "session.", "Promise.", "app.", "server.", "chrome.", "browser."];
const KEYWORDS: [&str; 9] = ["if", "for", "then", "else", "do", "in", "obj", "fn", "readonly"];
/// After a name, these show that a line is code.
const OPERATORS: [&str; 6] = ["&&", "||", ":=", ".then", ".catch", ".finally"];

enum Statement {
    Code(Node),
    /// Its node gets its text once all lines of the paragraph are read.
    Words(Node),
}

impl Statement {
    fn into_node(self) -> Node {
        match self {
            Self::Code(node) => node,
            Self::Words(node) => {
                Node { kind: Kind::Text(node.text().replace("\r\n", "\n")), ..node }
            }
        }
    }
}

pub(crate) fn parse(source: &str) -> Parsed<Vec<Node>> {
    if source.len() > MAX_SOURCE_BYTES {
        let message =
            format!("the program is larger than the limit of {} MiB", MAX_SOURCE_BYTES >> 20);
        return Err(Problem::new("limit", message, "keep data in files"));
    }

    let mut cursor = Cursor::new(source.into(), 0);
    let mut statements = Vec::new();
    while cursor.skip_to_statement() {
        let statement = cursor.statement()?;
        // The lines of one paragraph are one task.
        if let Statement::Words(next) = &statement
            && let Some(Statement::Words(last)) = statements.last_mut()
            && source[last.span.end..next.span.start].matches('\n').count() < 2
        {
            last.span.end = next.span.end;
        } else {
            statements.push(statement);
        }
    }
    Ok(statements.into_iter().map(Statement::into_node).collect())
}

/// Parses the source of a definition or a handler that was checked before it was stored.
///
/// One that doesn't parse all the same is left out, so that it can't block every run of its session.
pub(crate) fn parse_stored(source: &str) -> Vec<Node> {
    match parse(source) {
        Ok(statements) => statements,
        Err(problem) => {
            tracing::warn!(
                code = problem.code(),
                "leaving out a definition or handler that doesn't parse"
            );
            Vec::new()
        }
    }
}

/// Whether a text begins with a name and `(`, or with one of ACL's own scopes.
pub(super) fn begins_like_call(text: &str) -> bool {
    let (path, rest) = text.split_at(path_len(text));
    !path.is_empty()
        && (rest.starts_with('(') || SCOPES.iter().any(|scope| path.starts_with(scope)))
}

/// Whether a line that doesn't parse was meant to. It must not be passed to an agent as if it were words.
fn is_meant_as_code(line: &str) -> bool {
    let after_name = line[path_len(line)..].trim_start();
    let has_unclosed_argument = after_name.starts_with('"') && line.matches('"').count() % 2 == 1;

    begins_like_call(line.trim_start_matches(['!', '(', '[']))
        || has_keyword_and_code(line)
        || line.starts_with(['"', '\'', '“', '.', ')', ']', '}', '&', '|'])
        || line.starts_with("ACL:")
        || OPERATORS.iter().any(|operator| after_name.starts_with(operator))
        || has_unclosed_argument
}

/// A sentence may begin with `if` or `for` too, so the keyword alone shows nothing.
fn has_keyword_and_code(line: &str) -> bool {
    let mut words = line.split_whitespace();
    words.next().is_some_and(|first| KEYWORDS.contains(&first))
        && words.any(|word| begins_like_call(word) || word.starts_with(['[', '=']))
}

impl Cursor {
    /// Moves to the next statement, and returns whether there is one.
    pub(super) fn skip_to_statement(&mut self) -> bool {
        while self.eat_across_lines(";") {}
        self.skip_lines();
        !self.rest().is_empty()
    }

    fn statement(&mut self) -> Parsed<Statement> {
        let start = self.at;
        let problem = match self.code_statement() {
            Ok(node) => return Ok(Statement::Code(node)),
            Err(problem) => problem,
        };

        self.at = start;
        if problem.code() == "limit" || is_meant_as_code(self.line()) || self.is_at_definition() {
            return Err(problem);
        }

        self.at += self.line().trim_end().len();
        Ok(Statement::Words(self.node(start, Kind::Text(String::new()))))
    }

    /// A definition or an expression, which must end its line or be followed by `;`.
    pub(super) fn code_statement(&mut self) -> Parsed<Node> {
        self.eat("ACL:");
        self.skip_blanks();
        let node = self.definition_or_expression()?;

        self.skip_blanks();
        if self.line().is_empty() || self.rest().starts_with(';') {
            return Ok(node);
        }
        Err(self.expected(
            "`&&`, `.then(…)` or the end of the line",
            "put && between steps, and quotes around words",
        ))
    }

    pub(super) fn definition_or_expression(&mut self) -> Parsed<Node> {
        if self.is_at_definition() { self.definition() } else { self.expression() }
    }
}
