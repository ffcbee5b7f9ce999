//! Writes JSON as the Python literal that it was read from.

use tersely_pack::internal::{inner, parts, unescape};

use super::CLASS;
use super::parse::MAX_DEPTH;
use super::types::Types;
use crate::formats::wrapper::{self, escape};

pub(super) fn literal(json: &str, types: &Types) -> Option<String> {
    let mut writer = Writer { text: String::with_capacity(json.len() * 5 / 4), types, depth: 0 };
    writer.value(json, "")?;
    Some(writer.text)
}

struct Writer<'t> {
    text: String,
    types: &'t Types,
    depth: usize,
}

impl Writer<'_> {
    fn value(&mut self, json: &str, key: &str) -> Option<()> {
        if json.starts_with(['[', '{']) {
            // One more level than the parser counts, for a pydantic model that has no brackets.
            if self.depth > MAX_DEPTH {
                return None;
            }
            self.depth += 1;
            self.container(json, key)?;
            self.depth -= 1;
            return Some(());
        }

        match (json, self.types.get(key)) {
            ("null", _) => self.text.push_str("None"),
            (_, Some(key_type)) => self.text.push_str(&key_type.write(json)?),
            ("true", _) => self.text.push_str("True"),
            ("false", _) => self.text.push_str("False"),
            _ => self.scalar(json),
        }
        Some(())
    }

    fn scalar(&mut self, json: &str) {
        let Some(text) = inner(json).map(unescape) else { return self.text.push_str(json) };
        if let Some(repr) = text.strip_prefix('`').and_then(|text| text.strip_suffix('`')) {
            return self.text.push_str(repr);
        }

        // The quote that Python's `repr` would choose.
        let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
        self.text.push(quote);
        self.text.push_str(&escape(&text, quote));
        self.text.push(quote);
    }

    fn container(&mut self, json: &str, key: &str) -> Option<()> {
        let members: Vec<_> = parts(json).collect();
        if json.starts_with('[') {
            return self
                .joined(["[", ", ", "]"], &members, |writer, _, item| writer.value(item, key));
        }

        let is_tuple = members
            .iter()
            .enumerate()
            .all(|(index, (key, _))| inner(key) == Some(&index.to_string()));
        match &members[..] {
            [(first, class), fields @ ..] if inner(first) == Some(CLASS) => {
                self.call(inner(class)?, fields)
            }
            [_, others @ ..] if is_tuple => {
                // A tuple of one item needs its comma.
                let closer = if others.is_empty() { ",)" } else { ")" };
                self.joined(["(", ", ", closer], &members, |writer, key, item| {
                    writer.value(item, inner(key)?)
                })
            }
            _ => self.joined(["{", ", ", "}"], &members, |writer, key, value| {
                writer.scalar(key);
                writer.text.push_str(": ");
                writer.value(value, inner(key)?)
            }),
        }
    }

    fn call(&mut self, class: &str, fields: &[(&str, &str)]) -> Option<()> {
        self.text.push_str(class);
        let marks = if class.is_empty() { ["", " ", ""] } else { ["(", ", ", ")"] };
        self.joined(marks, fields, |writer, key, value| {
            writer.text.extend([inner(key)?, "="]);
            writer.value(value, inner(key)?)
        })
    }

    fn joined(
        &mut self,
        [opener, between, closer]: [&str; 3],
        members: &[(&str, &str)],
        write: impl Fn(&mut Self, &str, &str) -> Option<()>,
    ) -> Option<()> {
        self.text.push_str(opener);
        for (index, (key, value)) in members.iter().enumerate() {
            if index > 0 {
                self.text.push_str(between);
            }
            write(self, key, value)?;
        }
        self.text.push_str(closer);
        Some(())
    }
}

/// A literal without its layout and quoting: no white space, no last commas, and one spelling for each string.
pub(super) fn skeleton(literal: &str) -> String {
    let mut skeleton = String::with_capacity(literal.len());
    let mut rest = literal;

    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        if c == '\'' || c == '"' {
            let (content, len) = wrapper::unescape(rest, c);
            skeleton.extend(["\0", &content, "\0"]);
            rest = rest[len..].strip_prefix(c).unwrap_or(&rest[len..]);
        } else if !c.is_ascii_whitespace() && !is_last_comma(c, rest, &skeleton) {
            skeleton.push(c);
        }
    }
    skeleton
}

/// In `(1,)` the comma makes the tuple, so a comma before `)` goes only where a line ends with it.
fn is_last_comma(c: char, rest: &str, before: &str) -> bool {
    if c != ',' || before.is_empty() {
        return false;
    }
    let next = rest.trim_ascii_start();
    next.starts_with([']', '}']) || (next.starts_with(')') && rest.starts_with(['\r', '\n']))
}
