//! Reads a Python literal into a tree, as far as it goes.

use tersely_pack::internal::is_number;

use super::CLASS;
use crate::formats::json::string_end;
use crate::formats::wrapper::unescape;

pub(super) const MAX_DEPTH: usize = 64;
/// A repr that we don't open, such as `<Color.RED: 1>`.
const MAX_REPR_BYTES: usize = 1024;

pub(super) enum Node<'t> {
    /// A number or a keyword, as JSON spells it.
    Literal(&'t str),
    Text(String),
    /// Anything else, as Python spells it.
    Repr(&'t str),
    List(Vec<Node<'t>>),
    /// A dict, a tuple, or a call with named arguments.
    Object(Vec<(String, Node<'t>)>),
}

pub(super) struct Parser<'t> {
    text: &'t str,
    pub(super) at: usize,
    depth: usize,
    /// Where the last whole value ends.
    pub(super) whole_end: usize,
    /// Whether the text stopped being Python within a value. What is open then keeps its whole items.
    pub(super) is_cut: bool,
    pub(super) left_open: usize,
}

/// The name at the start, with any dots.
pub(super) fn name_at(text: &str) -> Option<&str> {
    if !text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        return None;
    }
    let rest = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.');
    Some(&text[..text.len() - rest.len()])
}

impl<'t> Parser<'t> {
    pub(super) fn new(text: &'t str, start: usize) -> Self {
        Self { text, at: start, depth: 0, whole_end: start, is_cut: false, left_open: 0 }
    }

    pub(super) fn document(&mut self) -> Option<Node<'t>> {
        if self.field_name().is_none() {
            return self.value();
        }

        // What `str` makes of a pydantic model has no brackets.
        let mut fields = vec![(CLASS.into(), Node::Text(String::new()))];
        while let Some(field) = self.field() {
            fields.push(field);
            if self.is_cut || !self.rest().starts_with(' ') {
                break;
            }
            self.at += 1;
        }

        // The first field is only the class.
        if fields.len() > 1 { Some(Node::Object(fields)) } else { None }
    }

    fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    fn skip_space(&mut self) {
        self.at = self.text.len() - self.rest().trim_ascii_start().len();
    }

    fn eat(&mut self, mark: char) -> bool {
        self.skip_space();
        let is_there = self.rest().starts_with(mark);
        if is_there {
            self.at += 1;
        }
        is_there
    }

    fn value(&mut self) -> Option<Node<'t>> {
        self.skip_space();
        let start = self.at;
        if self.depth == MAX_DEPTH {
            return None;
        }

        let node = match self.rest().chars().next()? {
            '[' => return self.items(']', Self::value).map(Node::List),
            '(' if !self.rest().starts_with("()") => return self.tuple(),
            '{' if !self.is_set() => return self.items('}', Self::entry).map(Node::Object),
            '{' | '(' | '<' => self.repr(start)?,
            '\'' | '"' => Node::Text(self.string()?),
            _ => match name_at(self.rest()) {
                Some(name) if self.has_named_arguments(name) => return self.call(name),
                Some(name) => self.named(name)?,
                None => self.number()?,
            },
        };
        self.whole_end = self.at;
        Some(node)
    }

    /// The items between two brackets. None if it is cut off before a whole one.
    fn items<T>(&mut self, closer: char, item: fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        self.at += 1;
        self.depth += 1;
        let mut items = Vec::new();

        let mut is_closed = self.eat(closer);
        while !is_closed && let Some(next) = item(self) {
            items.push(next);
            if self.is_cut {
                break;
            }
            let has_comma = self.eat(',');
            is_closed = self.eat(closer);
            if !has_comma {
                break;
            }
        }

        self.depth -= 1;
        if is_closed {
            self.whole_end = self.at;
            return Some(items);
        }

        self.is_cut = true;
        if items.is_empty() {
            return None;
        }
        self.left_open += 1;
        Some(items)
    }

    fn tuple(&mut self) -> Option<Node<'t>> {
        let items = self.items(')', Self::value)?.into_iter().enumerate();
        Some(Node::Object(items.map(|(index, item)| (index.to_string(), item)).collect()))
    }

    fn entry(&mut self) -> Option<(String, Node<'t>)> {
        self.skip_space();
        let key = self.key()?;
        if self.eat(':') { Some((key, self.value()?)) } else { None }
    }

    fn key(&mut self) -> Option<String> {
        if self.rest().starts_with(['\'', '"']) {
            return self.string();
        }
        let len =
            balanced_len(self.rest(), |byte| b":,}".contains(&byte)).filter(|&len| len > 0)?;
        let key = &self.rest()[..len];
        // `{name: 1}` is JavaScript.
        if name_at(key) == Some(key) && !matches!(key, "None" | "True" | "False") {
            return None;
        }
        self.at += len;
        Some(format!("`{key}`"))
    }

    /// Whether the `{` here opens a set: its first item has no colon after it.
    fn is_set(&self) -> bool {
        let first = &self.rest()[1..];
        let len = balanced_len(first, |byte| b":,}".contains(&byte));
        len.is_some_and(|len| !first[..len].trim().is_empty() && !first[len..].starts_with(':'))
    }

    fn has_named_arguments(&self, name: &str) -> bool {
        let Some(arguments) = self.rest()[name.len()..].strip_prefix('(') else { return false };
        let arguments = arguments.trim_ascii_start();
        name_at(arguments).is_some_and(|first| arguments[first.len()..].starts_with('='))
    }

    fn call(&mut self, name: &str) -> Option<Node<'t>> {
        self.at += name.len();
        let mut fields = self.items(')', Self::field)?;
        fields.insert(0, (CLASS.into(), Node::Text(name.into())));
        Some(Node::Object(fields))
    }

    fn field_name(&self) -> Option<&'t str> {
        name_at(self.rest()).filter(|name| self.rest()[name.len()..].starts_with('='))
    }

    fn field(&mut self) -> Option<(String, Node<'t>)> {
        self.skip_space();
        let name = self.field_name()?;
        self.at += name.len() + 1;
        Some((name.into(), self.value()?))
    }

    fn named(&mut self, name: &'t str) -> Option<Node<'t>> {
        let start = self.at;
        self.at += name.len();
        match name {
            "None" => Some(Node::Literal("null")),
            "True" => Some(Node::Literal("true")),
            "False" => Some(Node::Literal("false")),
            "nan" | "inf" | "NaT" => Some(Node::Repr(name)),
            // A call such as `UUID('…')`, or bytes.
            _ if self.rest().starts_with('(')
                || (name == "b" && self.rest().starts_with(['\'', '"'])) =>
            {
                self.repr(start)
            }
            _ => None,
        }
    }

    /// From `start` through the brackets or the string that begin here.
    fn repr(&mut self, start: usize) -> Option<Node<'t>> {
        self.at += balanced_len(self.rest(), |byte| b",]}) \r\n".contains(&byte))?;
        Some(Node::Repr(&self.text[start..self.at]))
    }

    fn number(&mut self) -> Option<Node<'t>> {
        let rest = self.rest();
        let after =
            rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "+-.".contains(c));
        let word = &rest[..rest.len() - after.len()];

        // At a cut it may be a part of a longer one.
        if self.depth > 0 && !after.trim_ascii_start().starts_with([',', ']', '}', ')']) {
            return None;
        }
        let node = match word {
            "-inf" => Node::Repr(word),
            _ if is_number(word) => Node::Literal(word),
            _ => return None,
        };
        self.at += word.len();
        Some(node)
    }

    fn string(&mut self) -> Option<String> {
        let quote = self.rest().chars().next()?;
        let (content, len) = unescape(&self.rest()[1..], quote);
        self.at += 1 + len;
        if !self.rest().starts_with(quote) {
            return None;
        }
        self.at += 1;
        Some(content)
    }
}

/// How far a text goes on its line, up to a byte that ends it and stands outside all brackets and strings.
fn balanced_len(text: &str, ends: fn(u8) -> bool) -> Option<usize> {
    let bytes = &text.as_bytes()[..text.len().min(MAX_REPR_BYTES)];
    let mut depth = 0_usize;
    let mut at = 0;

    while let Some(&byte) = bytes.get(at) {
        match byte {
            _ if depth == 0 && ends(byte) => return Some(at),
            b'(' | b'[' | b'{' | b'<' => depth += 1,
            b')' | b']' | b'}' | b'>' => depth = depth.checked_sub(1)?,
            b'\'' | b'"' => at = string_end(bytes, at)? - 1,
            b'\n' => return None,
            _ => {}
        }
        at += 1;
    }

    // The end of the text ends it too, but the limit on its length doesn't.
    if depth == 0 && at == text.len() { Some(at) } else { None }
}
