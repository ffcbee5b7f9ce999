//! Expressions, from the loosest operator to the tightest: `||`, `&&`, `:=`, `>`, `+`, `.`.

use super::cursor::{Cursor, Parsed, path_len, scoped_name_len};
use super::{Comparison, Handler, Kind, Node, is_name_char};
use crate::problem::Problem;

pub(super) const STEP_HINT: &str =
    r#"a step looks like project.build(), exec("make") or "words for an agent""#;
const FOR_HINT: &str = r#"write for item in ["a", "b"] do STEP"#;
const PIPE_HINT: &str =
    "write result > note() or result > name, and put brackets around it to go on with .then";

/// `<=` and `>=` come before `<` and `>`, with which they begin.
const COMPARISONS: [(&str, Comparison); 6] = [
    ("==", Comparison::Equal),
    ("!=", Comparison::NotEqual),
    ("<=", Comparison::LessOrEqual),
    (">=", Comparison::GreaterOrEqual),
    ("<", Comparison::Less),
    (">", Comparison::Greater),
];

impl Cursor {
    pub(super) fn expression(&mut self) -> Parsed<Node> {
        self.nested(Self::or)
    }

    /// Parses one level further down, within the limit on depth.
    fn nested(&mut self, parse: fn(&mut Self) -> Parsed<Node>) -> Parsed<Node> {
        let depth = self.depth;
        let parsed = self.deepen().and_then(|()| parse(self));
        self.depth = depth;
        parsed
    }

    /// An expression in which `>` compares if `is_condition`, and pipes otherwise.
    pub(super) fn expression_as(&mut self, is_condition: bool) -> Parsed<Node> {
        let outer = std::mem::replace(&mut self.is_condition, is_condition);
        let parsed = self.expression();
        self.is_condition = outer;
        parsed
    }

    fn or(&mut self) -> Parsed<Node> {
        let mut operands = vec![self.and()?];
        while self.eat_across_lines("||") {
            operands.push(self.and()?);
        }
        Ok(self.combine(operands, Kind::Or))
    }

    fn and(&mut self) -> Parsed<Node> {
        let mut operands = vec![self.step()?];
        while self.eat_across_lines("&&") {
            operands.push(self.step()?);
        }
        Ok(self.combine(operands, Kind::And))
    }

    fn join(&mut self) -> Parsed<Node> {
        let mut operands = vec![self.nested(Self::chain)?];
        while self.eat("+") {
            operands.push(self.nested(Self::chain)?);
        }
        Ok(self.combine(operands, Kind::Join))
    }

    /// One operand alone gets no node around it.
    fn combine(&self, mut operands: Vec<Node>, kind: fn(Vec<Node>) -> Kind) -> Node {
        if operands.len() == 1 {
            return operands.remove(0);
        }
        self.node(operands[0].span.start, kind(operands))
    }

    fn step(&mut self) -> Parsed<Node> {
        self.skip_lines();
        self.eat("ACL:");
        self.skip_blanks();

        let start = self.at;
        let kind = if self.eat_word("if") {
            self.conditional()?
        } else if self.eat_word("for") {
            self.for_loop()?
        } else if self.eat("!") {
            Kind::Not(self.nested(Self::step)?.into())
        } else if let Some(name) = self.declared_name() {
            Kind::Declare(name, self.nested(Self::step)?.into())
        } else {
            return self.nested(Self::pipe_or_comparison);
        };
        Ok(self.node(start, kind))
    }

    /// Reads `name :=` or `obj name =`, or stays where it is.
    pub(super) fn declared_name(&mut self) -> Option<String> {
        let start = self.at;
        let is_object = self.eat_word("obj");
        if let Some(name) = self.take(path_len)
            && (self.eat(":=") || (is_object && self.eat("=")))
        {
            return Some(name);
        }
        self.at = start;
        None
    }

    fn conditional(&mut self) -> Parsed<Kind> {
        let condition = self.expression_as(true)?;
        if !self.eat_word("then") {
            self.skip_blanks();
            return Err(self.expected("`then`", "write if CONDITION then STEP else STEP"));
        }

        let then = self.expression()?;
        let otherwise = if self.eat_word("else") { Some(self.expression()?.into()) } else { None };
        Ok(Kind::If(condition.into(), then.into(), otherwise))
    }

    fn for_loop(&mut self) -> Parsed<Kind> {
        let item = self.name("the name of the item")?;
        if !self.eat_word("in") {
            return Err(self.expected("`in`", FOR_HINT));
        }

        let list = self.expression()?;
        if !self.eat_word("do") {
            return Err(self.expected("`do`", FOR_HINT));
        }

        let body = self.expression()?;
        Ok(Kind::For(item, list.into(), body.into()))
    }

    fn pipe_or_comparison(&mut self) -> Parsed<Node> {
        let mut left = self.join()?;
        while let Some(comparison) = self.eat_comparison() {
            self.deepen()?;
            let start = left.span.start;
            let right = self.join()?;

            // Outside a condition, `>` compares only with a number.
            let is_pipe = comparison == Comparison::Greater
                && !self.is_condition
                && !matches!(right.kind, Kind::Number(_));
            let kind = if !is_pipe {
                Kind::Compare(left.into(), comparison, right.into())
            } else if right.as_call().is_some() {
                Kind::Pipe(left.into(), right.into())
            } else {
                let problem =
                    Problem::new("syntax", "expected a call or a name after `>`", PIPE_HINT);
                return Err(problem.at(&self.source, right.span.start));
            };
            left = self.node(start, kind);
        }
        Ok(left)
    }

    fn eat_comparison(&mut self) -> Option<Comparison> {
        for (token, comparison) in COMPARISONS {
            if self.eat(token) {
                return Some(comparison);
            }
        }
        None
    }

    /// A primary with any number of `.then(…)`, `.method(…)` and `.property` after it.
    fn chain(&mut self) -> Parsed<Node> {
        let mut node = self.primary()?;
        while self
            .attempt(|cursor| cursor.eat_across_lines(".") && scoped_name_len(cursor.rest()) > 0)
        {
            self.deepen()?;
            let start = node.span.start;
            let name = self.take(scoped_name_len).expect("a name follows the dot");

            let kind = if let Some(handler) = Handler::named(&name) {
                Kind::Handle(node.into(), handler, self.handler_action(&name)?.into())
            } else if self.eat("(") {
                Kind::MethodCall(node.into(), name, self.arguments()?)
            } else {
                Kind::Property(node.into(), name)
            };
            node = self.node(start, kind);
        }
        Ok(node)
    }

    fn primary(&mut self) -> Parsed<Node> {
        self.skip_lines();
        let start = self.at;
        let kind = if self.is_at_quote() {
            Kind::Text(self.string()?)
        } else if self.eat("(") {
            let inner = self.expression_as(false)?;
            self.expect(")", "close the bracket")?;
            inner.kind
        } else if self.eat("[") {
            Kind::List(self.list_items()?)
        } else if let Some(number) = self.take(number_len) {
            Kind::Number(number)
        } else {
            self.name_or_call()?
        };
        Ok(self.node(start, kind))
    }

    fn name_or_call(&mut self) -> Parsed<Kind> {
        let name = self.take(path_len).ok_or_else(|| self.expected("a step", STEP_HINT))?;
        if self.eat("(") {
            let arguments = if name == "exec" { self.exec_arguments()? } else { self.arguments()? };
            return Ok(Kind::Call(name, arguments));
        }

        let arguments = self.arguments_without_brackets()?;
        if !arguments.is_empty() {
            return Ok(Kind::Call(name, arguments));
        }
        Ok(match name.as_str() {
            "true" => Kind::Bool(true),
            "false" => Kind::Bool(false),
            _ => Kind::Name(name),
        })
    }
}

/// The length of the number that a text begins with, or 0.
fn number_len(text: &str) -> usize {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let after = unsigned.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    // A dot at the end begins a chain, or ends a sentence.
    let number = text[..text.len() - after.len()].trim_end_matches('.');

    let is_number = number.parse::<f64>().is_ok()
        && !unsigned.starts_with('.')
        && !after.starts_with(is_name_char);
    if is_number { number.len() } else { 0 }
}
