//! Methods, as ACL 3.5 writes them (`project: { build: … }`) and as 3.8 does (`fn project.build() { … }`).

use std::sync::Arc;

use super::cursor::{Cursor, Parsed, name_len, path_len, scoped_name_len};
use super::{Kind, Method, Node, is_name_char};

const FN_HINT: &str = r#"write fn project.build(): void { description: "…" action: exec("make") }"#;
const BLOCK_HINT: &str = r#"write project: { build: exec("make") }, with a method a line"#;

impl Cursor {
    pub(super) fn is_at_definition(&mut self) -> bool {
        let start = self.at;
        let is_there = self.attempt(Self::eat_function_start) || self.block_name().is_some();
        self.at = start;
        is_there
    }

    fn eat_function_start(&mut self) -> bool {
        self.eat_word("readonly");
        self.eat_word("fn")
            && self.take(path_len).is_some()
            && (self.eat("(") || self.eat("{") || self.eat(":"))
    }

    /// Reads `name: {`, or stays where it is.
    fn block_name(&mut self) -> Option<String> {
        let start = self.at;
        if let Some(name) = self.take(name_len)
            && self.eat(":")
            && self.eat("{")
        {
            return Some(name);
        }
        self.at = start;
        None
    }

    pub(super) fn definition(&mut self) -> Parsed<Node> {
        let start = self.at;
        let methods = match self.block_name() {
            Some(object) => self.members(&object)?,
            None => vec![Arc::new(self.function()?)],
        };
        Ok(self.node(start, Kind::Define(methods)))
    }

    fn members(&mut self, object: &str) -> Parsed<Vec<Arc<Method>>> {
        let mut methods = Vec::new();
        while !self.eat_across_lines("}") {
            methods.push(Arc::new(self.member(object)?));
            self.skip_separator();
        }
        Ok(methods)
    }

    fn member(&mut self, object: &str) -> Parsed<Method> {
        self.skip_lines();
        let start = self.at;
        let name = self.member_name()?;
        let parameters = self.parameters()?;
        self.expect(":", BLOCK_HINT)?;
        let action = self.expression()?;

        Ok(Method {
            name: format!("{object}.{name}"),
            parameters,
            description: None,
            returns: None,
            action,
            is_readonly: false,
            span: start..self.at,
        })
    }

    fn member_name(&mut self) -> Parsed<String> {
        if self.is_at_quote() {
            return self.string();
        }
        self.take(member_name_len)
            .ok_or_else(|| self.expected("a method's name or `}`", BLOCK_HINT))
    }

    fn function(&mut self) -> Parsed<Method> {
        let start = self.at;
        let is_readonly = self.eat_word("readonly");
        self.eat_word("fn");
        let name = self.take(path_len).ok_or_else(|| self.expected("a method's name", FN_HINT))?;
        let parameters = self.parameters()?;
        self.skip_type();
        self.expect("{", FN_HINT)?;

        let mut description = None;
        let mut returns = None;
        let mut action = None;
        loop {
            if self.eat_key("description") {
                description = Some(self.string()?);
            } else if self.eat_key("returns") {
                returns = Some(self.string()?);
            } else if self.eat_key("action") && action.is_none() {
                action = Some(self.expression()?);
            } else {
                break;
            }
            self.skip_separator();
        }

        self.skip_lines();
        let action = action.ok_or_else(|| self.expected("`action:`", FN_HINT))?;
        self.expect("}", FN_HINT)?;

        let span = start..self.at;
        Ok(Method { name, parameters, description, returns, action, is_readonly, span })
    }

    fn parameters(&mut self) -> Parsed<Vec<String>> {
        let mut parameters = Vec::new();
        if !self.eat("(") {
            return Ok(parameters);
        }

        while !self.eat_across_lines(")") {
            self.skip_lines();
            let mut name = self.name("a parameter's name or `)`")?;
            if self.eat("?") {
                name.push('?');
            }
            parameters.push(name);

            self.skip_type();
            self.eat(",");
        }
        Ok(parameters)
    }

    fn eat_key(&mut self, key: &str) -> bool {
        self.attempt(|cursor| cursor.eat_word(key) && cursor.eat(":"))
    }

    /// Types are allowed, and not checked.
    fn skip_type(&mut self) {
        if self.eat(":") {
            self.take(type_len);
        }
    }

    fn skip_separator(&mut self) {
        if !self.eat(",") {
            self.eat(";");
        }
    }
}

/// A member's name may hold colons. The last one ends it, in `test:unit: exec(…)` as in `build:exec(…)`.
fn member_name_len(text: &str) -> usize {
    let (name, rest) = text.split_at(scoped_name_len(text));
    if rest.trim_start().starts_with(':') {
        name.len()
    } else {
        name.rfind(':').unwrap_or(name.len())
    }
}

fn type_len(text: &str) -> usize {
    text.find(|c| !is_name_char(c) && !"[]<>|? ".contains(c)).unwrap_or(text.len())
}
