//! Reads the edits of a frame: `{price:3 items[id=7]{qty:2} log.append("more")}`.

use super::Reader;
use crate::error::Result;
use crate::json::escape::unescape;
use crate::json::parts::{inner, parts};
use crate::stream::edit::{Action, Edit, Step};
use crate::syntax::word_len;

const EDIT_HINT: &str =
    "an edit is path:value, path:-, path{edits}, or path.append, insert, move or replace(…)";

/// What may follow a dot in a path.
enum KeyOrMethod {
    /// As a JSON string.
    Key(String),
    Method(Action),
}

impl Reader<'_> {
    pub(super) fn edits(&mut self) -> Result<Vec<Edit>> {
        if self.cursor.peek() != Some(b'{') {
            return Err(self.cursor.expected("`{` and the changes").with_hint(EDIT_HINT));
        }

        let mut edits = Vec::new();
        self.nested(|reader| {
            reader.items(b'}', |reader| {
                edits.push(reader.edit()?);
                Ok(())
            })
        })?;
        Ok(edits)
    }

    fn edit(&mut self) -> Result<Edit> {
        let at = self.cursor.at;
        let mut path = Vec::new();
        loop {
            let action = match self.cursor.peek() {
                Some(b':') if !path.is_empty() => self.assignment()?,
                Some(b'{') if !path.is_empty() => Action::Within(self.edits()?),
                Some(b'[') => {
                    path.push(self.rows_step()?);
                    continue;
                }
                _ if !path.is_empty() && !self.cursor.eat(b'.') => {
                    return Err(self.cursor.expected("`:`, `{`, `[` or `.`").with_hint(EDIT_HINT));
                }
                _ => match self.key_or_method()? {
                    KeyOrMethod::Key(key) => {
                        path.push(Step::Key(key));
                        continue;
                    }
                    KeyOrMethod::Method(action) => action,
                },
            };
            return Ok(Edit { path, action, at });
        }
    }

    fn json(&mut self) -> Result<String> {
        self.fixed(Self::value).map(|value| value.json.into())
    }

    fn assignment(&mut self) -> Result<Action> {
        self.cursor.at += 1;

        // A `-` is a removal only when it stands alone, and not as the sign of a number.
        if matches!(self.cursor.rest(), [b'-', b' ' | b'\t' | b'\n' | b'\r' | b',' | b'}', ..]) {
            self.cursor.at += 1;
            return Ok(Action::Remove);
        }
        self.json().map(Action::Set)
    }

    /// `[3]`, `[0:3]` or `[id=7]`.
    fn rows_step(&mut self) -> Result<Step> {
        self.cursor.at += 1;
        let rest = self.cursor.rest();
        let step = if rest.first() == Some(&b'"') || rest.get(word_len(rest)) == Some(&b'=') {
            let key = self.owned_key()?;
            self.expect(b'=')?;
            Step::Row(key.into(), self.json()?)
        } else if self.ends_in_word() {
            return Err(self.cursor.cut_off("`]`"));
        } else {
            let start = self.count("a place or key=value")?;
            if self.cursor.eat(b':') {
                Step::Rows(start..self.count("a place")?)
            } else {
                Step::Place(start)
            }
        };
        self.expect(b']')?;
        Ok(step)
    }

    fn ends_in_word(&self) -> bool {
        word_len(self.cursor.rest()) == self.cursor.rest().len()
    }

    fn expect(&mut self, mark: u8) -> Result<()> {
        if self.cursor.eat(mark) {
            Ok(())
        } else {
            Err(self.cursor.expected(&format!("`{}`", char::from(mark))).with_hint(EDIT_HINT))
        }
    }

    /// Reads a key, or a method with its arguments. Here a dot ends a bare key.
    fn key_or_method(&mut self) -> Result<KeyOrMethod> {
        let rest = self.cursor.rest();
        let len = rest[..word_len(rest)].iter().take_while(|&&byte| byte != b'.').count();
        if len == 0 && self.cursor.peek() != Some(b'.') {
            return Ok(KeyOrMethod::Key(self.owned_key()?.into()));
        }

        let start = self.cursor;
        let word = self.cursor.take(len);
        if len > 0 && !self.cursor.eat(b'(') {
            return Ok(KeyOrMethod::Key(format!("\"{word}\"")));
        }

        let action = match word {
            "append" => Action::Append(self.new_rows()?),
            "insert" => {
                let place = self.count("a place")?;
                self.expect(b' ')?;
                Action::Insert(place, self.new_rows()?)
            }
            "move" => Action::Move(self.count("a place")?),
            "replace" => {
                let old = self.string()?;
                self.expect(b' ')?;
                Action::Replace(old, self.string()?)
            }
            _ => return Err(start.expected("a key or a method").with_hint(EDIT_HINT)),
        };
        self.expect(b')')?;
        Ok(KeyOrMethod::Method(action))
    }

    /// One value, or with `*` the items of a list.
    fn new_rows(&mut self) -> Result<Vec<String>> {
        let start = self.cursor;
        if !self.cursor.eat(b'*') {
            return Ok(vec![self.json()?]);
        }

        let list = self.json()?;
        if !list.starts_with('[') {
            return Err(start.expected("a list after `*`"));
        }
        Ok(parts(&list).map(|(_, row)| row.into()).collect())
    }

    /// The value of a string.
    pub(super) fn string(&mut self) -> Result<String> {
        let start = self.cursor;
        let json = self.json()?;
        match inner(&json) {
            Some(text) => Ok(unescape(text).into()),
            None if self.cursor.is_exhausted() => Err(self.cursor.cut_off("`)`")),
            None => Err(start.expected("a string")),
        }
    }
}
