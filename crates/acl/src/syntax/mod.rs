//! The tree of a program, and reading it from text or from Markdown.

mod arguments;
mod cursor;
mod definition;
mod detect;
mod expression;
mod markdown;
mod statement;

use std::ops::Range;
use std::sync::Arc;

pub(crate) use self::cursor::is_name_char;
pub use self::detect::is_acl;
pub(crate) use self::detect::is_instruction_file;
pub(crate) use self::markdown::{CLOSING_TAG, OPENING_TAG, definitions_in};
pub(crate) use self::statement::{parse, parse_stored};
use crate::value::Value;

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) kind: Kind,
    pub(crate) source: Arc<str>,
    pub(crate) span: Range<usize>,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    /// Quoted or not. As a step, it is a task for an agent.
    Text(String),
    Number(String),
    Bool(bool),
    /// A dotted name without brackets: a variable, a property, or as a step a call.
    Name(String),
    Call(String, Vec<Node>),
    Property(Box<Node>, String),
    /// A method of a result, as in `server.new().start()`.
    MethodCall(Box<Node>, String, Vec<Node>),
    /// `a.then(b)`, `a.catch(b)` or `a.finally(b)`
    Handle(Box<Node>, Handler, Box<Node>),
    /// `a && b`
    And(Vec<Node>),
    /// `a || b`
    Or(Vec<Node>),
    List(Vec<Node>),
    /// `a + b`
    Join(Vec<Node>),
    /// `a > b`
    Pipe(Box<Node>, Box<Node>),
    Compare(Box<Node>, Comparison, Box<Node>),
    Not(Box<Node>),
    /// `name := value` or `obj name = value`
    Declare(String, Box<Node>),
    /// `if a then b else c`
    If(Box<Node>, Box<Node>, Option<Box<Node>>),
    /// `for name in list do body`
    For(String, Box<Node>, Box<Node>),
    Define(Vec<Arc<Method>>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Handler {
    Then,
    Catch,
    Finally,
}

impl Handler {
    fn named(name: &str) -> Option<Self> {
        match name {
            "then" => Some(Self::Then),
            "catch" => Some(Self::Catch),
            "finally" => Some(Self::Finally),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Debug)]
pub(crate) struct Method {
    /// With its scope, if it has one.
    pub(crate) name: String,
    /// One that may be left out ends in `?`.
    pub(crate) parameters: Vec<String>,
    pub(crate) description: Option<String>,
    pub(crate) returns: Option<String>,
    pub(crate) action: Node,
    pub(crate) is_readonly: bool,
    /// Where the whole definition is in `action.source`.
    pub(crate) span: Range<usize>,
}

impl Node {
    pub(crate) fn text(&self) -> &str {
        &self.source[self.span.clone()]
    }

    pub(crate) fn children(&self) -> Vec<&Self> {
        match &self.kind {
            Kind::Text(_) | Kind::Number(_) | Kind::Bool(_) | Kind::Name(_) | Kind::Define(_) => {
                Vec::new()
            }
            Kind::Call(_, nodes)
            | Kind::And(nodes)
            | Kind::Or(nodes)
            | Kind::List(nodes)
            | Kind::Join(nodes) => nodes.iter().collect(),
            Kind::Property(node, _) | Kind::Not(node) | Kind::Declare(_, node) => vec![node],
            Kind::MethodCall(node, _, arguments) => {
                std::iter::once(&**node).chain(arguments).collect()
            }
            Kind::Handle(left, _, right)
            | Kind::Pipe(left, right)
            | Kind::Compare(left, _, right)
            | Kind::For(_, left, right) => vec![left, right],
            Kind::If(condition, then, None) => vec![condition, then],
            Kind::If(condition, then, Some(otherwise)) => vec![condition, then, otherwise],
        }
    }

    /// Whether this node or any node within it matches.
    pub(crate) fn contains(&self, is_match: &dyn Fn(&Self) -> bool) -> bool {
        is_match(self) || self.children().iter().any(|child| child.contains(is_match))
    }

    /// The items of a list. Any other node is its own only item.
    pub(crate) fn list_items(&self) -> &[Self] {
        match &self.kind {
            Kind::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    pub(crate) fn is_call_of(&self, name: &str) -> bool {
        self.as_call().is_some_and(|(called, _)| called == name)
    }

    /// The name and the arguments, if as a step it is a call.
    pub(crate) fn as_call(&self) -> Option<(&str, &[Self])> {
        match &self.kind {
            Kind::Name(name) => Some((name, &[])),
            Kind::Call(name, arguments) => Some((name, arguments)),
            _ => None,
        }
    }
}

impl Method {
    pub(crate) fn signature(&self) -> String {
        format!("{}({})", self.name, self.parameters.join(", "))
    }

    /// Each parameter with its value. One that is left out is nothing.
    pub(crate) fn bind(&self, values: &[Value]) -> Vec<(String, Value)> {
        let values = values.iter().cloned().chain(std::iter::repeat(Value::Nothing));
        self.parameters.iter().map(|name| name.trim_end_matches('?').into()).zip(values).collect()
    }

    /// Its command, if its action is just one that gets the method's parameters, if any, as further words.
    pub(crate) fn command_before_parameters(&self) -> Option<&str> {
        let ("exec", [Node { kind: Kind::Text(command), .. }, words @ ..]) =
            self.action.as_call()?
        else {
            return None;
        };
        let names = self.parameters.iter().map(|name| name.trim_end_matches('?'));
        if words.iter().map(Node::text).eq(names) { Some(command) } else { None }
    }
}
