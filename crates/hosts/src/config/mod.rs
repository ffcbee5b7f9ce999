//! A host's settings file, in JSON or TOML. Each edit has an inverse that gives back every byte.
//!
//! The crates that edit these formats reformat as they go, so we only ask them where each value
//! is, and splice the text ourselves. A value's *spelling* is its source text, with quotes and escapes.

mod json;
mod node;
#[cfg(test)]
mod tests;
mod toml;

use std::ops::Range;
use std::path::{Path, PathBuf};

use tersely_pack::Place;
use tersely_pack::internal::lossy_text;
use tersely_system::files;
use tersely_system::splice::{Splice, spliced};

use self::node::Kind;
pub(crate) use self::node::Node;
use crate::error::{Error, ErrorKind, Result};

/// A key of a table, and the spelling of its value.
pub(crate) type Member = (&'static str, String);

/// A parsed file. Its methods name a value by the keys that lead to it from the top.
pub(crate) struct Config {
    pub(crate) path: PathBuf,
    pub(crate) bytes: Vec<u8>,
    text: String,
    root: Node,
}

struct SyntaxError {
    offset: usize,
    cause: String,
}

/// A text as both formats spell it.
pub(crate) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// A list of texts as both formats spell it.
pub(crate) fn list(texts: &[impl AsRef<str>]) -> String {
    format!("[{}]", list_items(texts))
}

/// As [`list`], without the brackets.
pub(crate) fn list_items(texts: &[impl AsRef<str>]) -> String {
    let items: Vec<_> = texts.iter().map(|text| quoted(text.as_ref())).collect();
    items.join(", ")
}

impl Config {
    pub(crate) fn parse(path: &Path, bytes: Vec<u8>) -> Result<Self> {
        let text = lossy_text(&bytes);
        let mut config = Self { path: path.into(), bytes, text, root: Node::default() };

        let parsed =
            if config.is_toml() { toml::parse(&config.text) } else { json::parse(&config.text) };
        config.root = parsed.map_err(|error| config.error_at(error.offset, &error.cause))?;
        Ok(config)
    }

    /// None if there is no such file.
    pub(crate) fn read(path: &Path) -> Result<Option<Self>> {
        files::read(path)?.map(|bytes| Self::parse(path, bytes)).transpose()
    }

    /// The text that these keys lead to.
    pub(crate) fn text_at(&self, keys: &[&str]) -> Option<&str> {
        self.get(keys)?.as_text()
    }

    /// The error shows no excerpt, as the line may hold an API key.
    fn error_at(&self, offset: usize, cause: &str) -> Error {
        let offset = self.text.floor_char_boundary(offset);
        let Place { line, column, .. } = Place::START.moved_to(&self.text, offset);

        let message = format!("{}, line {line}, column {column}: {cause}", self.path.display());
        Error::new(ErrorKind::Malformed, message)
            .with_hint("no file was changed; fix this one, and run the command again")
    }

    fn is_toml(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "toml")
    }

    pub(crate) fn get(&self, keys: &[&str]) -> Option<&Node> {
        self.root.get(keys)
    }

    fn require(&self, keys: &[&str]) -> Result<&Node> {
        self.get(keys).ok_or_else(|| self.error_at(0, &format!("there is no {}", keys.join("."))))
    }

    /// The members of a table or the items of a list. One that is not there has none.
    pub(crate) fn children(&self, keys: &[&str]) -> &[Node] {
        self.get(keys).map_or(&[], |node| &node.children)
    }

    pub(crate) fn child_keys(&self, keys: &[&str]) -> Vec<String> {
        self.children(keys).iter().map(|child| child.key.clone()).collect()
    }

    pub(crate) fn list_contains(&self, keys: &[&str], text: &str) -> bool {
        self.children(keys).iter().any(|item| item.as_text() == Some(text))
    }

    pub(crate) fn spelling(&self, keys: &[&str]) -> Result<&str> {
        Ok(&self.text[self.require(keys)?.span.clone()])
    }

    pub(crate) fn is_spelled(&self, keys: &[&str], spelling: &str) -> bool {
        self.get(keys).is_some_and(|node| self.text[node.span.clone()] == *spelling)
    }

    /// Whether a value is a table or a list with nothing between its brackets, not even a comment.
    pub(crate) fn is_empty(&self, keys: &[&str]) -> bool {
        let Some(node) = self.get(keys) else { return false };
        if !node.has_brackets() || node.span.len() < 2 {
            return false;
        }
        self.text[node.span.start + 1..node.span.end - 1].trim().is_empty()
    }

    /// Makes an edit and parses the outcome, so that every span is right for the next one.
    fn splice(&mut self, splices: Vec<Splice>) -> Result<()> {
        let offset = splices.first().map_or(0, |Splice(range, _)| range.start);

        // The parser's own error would name a place in a text that the user never sees.
        let Ok(edited) = Self::parse(&self.path, spliced(&self.bytes, splices)) else {
            return Err(
                self.error_at(offset, "Tersely can't edit a setting that is written in this form")
            );
        };
        *self = edited;
        Ok(())
    }

    pub(crate) fn replace(&mut self, keys: &[&str], spelling: &str) -> Result<()> {
        let span = self.require(keys)?.span.clone();
        self.splice(vec![Splice(span, spelling.into())])
    }

    /// Changes a member's key. The new key must need no escapes, and gets the quotes of the old.
    pub(crate) fn rename(&mut self, keys: &[&str], new_key: &str) -> Result<()> {
        let Range { start, end } = self.require(keys)?.key_span;
        let is_quoted = self.text[start..].starts_with(['"', '\'']);
        let name = if is_quoted { start + 1..end - 1 } else { start..end };
        self.splice(vec![Splice(name, new_key.into())])
    }

    /// Puts items first in a list.
    pub(crate) fn prepend(&mut self, keys: &[&str], items: &str) -> Result<()> {
        let list = self.require(keys)?;
        if !list.is_list() {
            return Err(self.error_at(list.span.start, "expected a list"));
        }

        let splice = match list.children.first() {
            Some(first) => insert(first.span.start, format!("{items}, ")),
            None => insert(list.span.start + 1, items.into()),
        };
        self.splice(vec![splice])
    }

    /// Undoes [`prepend`](Self::prepend).
    pub(crate) fn remove_first_items(&mut self, keys: &[&str], count: usize) -> Result<()> {
        let items = &self.require(keys)?.children;
        let (Some(first), Some(last)) = (items.first(), items.last()) else { return Ok(()) };

        let end = match items.get(count) {
            Some(first_kept) => first_kept.span.start,
            // An empty list can't keep a trailing comma.
            None if self.text[last.span.end..].starts_with(',') => last.span.end + 1,
            None => last.span.end,
        };
        self.splice(vec![delete(first.span.start..end)])
    }

    /// Adds a member of one line right after the member at `sibling_keys`.
    pub(crate) fn add_after(
        &mut self,
        sibling_keys: &[&str],
        key: &str,
        value: &str,
    ) -> Result<()> {
        let sibling = self.require(sibling_keys)?;
        let parent = self.require(&sibling_keys[..sibling_keys.len() - 1])?;

        let splice = if self.is_toml() {
            toml::add_after(&self.text, parent, sibling, key, value)
        } else {
            json::add_after(&self.text, parent, sibling, key, value)
        };
        self.splice(vec![splice])
    }

    /// Adds a table under a key of `parent`, or with no key as the last item of that list.
    ///
    /// The tables and the list that lead there are made if they are missing.
    pub(crate) fn add_table(
        &mut self,
        parent: &[&str],
        key: Option<&str>,
        members: &[Member],
    ) -> Result<()> {
        for depth in 0..parent.len() {
            self.ensure_container(&parent[..depth], Container::Table)?;
        }
        let container = if key.is_some() { Container::Table } else { Container::List };
        self.ensure_container(parent, container)?;

        if self.is_toml() {
            let key = key.expect("only hooks are added to a list, and their file is JSON");
            self.splice(vec![toml::add_table(&self.text, self.get(parent), parent, key, members)])
        } else {
            self.append_json(parent, key, &json::table(members))
        }
    }

    /// Makes an empty list in a JSON file, and the tables that lead there, unless they exist.
    pub(crate) fn ensure_list(&mut self, keys: &[&str]) -> Result<()> {
        for depth in 0..keys.len() {
            self.ensure_container(&keys[..depth], Container::Table)?;
        }
        self.ensure_container(keys, Container::List)
    }

    /// Makes an empty table or list unless there is one. The table above it must exist.
    fn ensure_container(&mut self, keys: &[&str], container: Container) -> Result<()> {
        let Some(node) = self.get(keys) else {
            // In TOML, a table's header makes the tables above it.
            if self.is_toml() {
                return Ok(());
            }
            let (key, parent) = keys.split_last().expect("the root is always there");
            let empty = match container {
                Container::Table => "{}",
                Container::List => "[]",
            };
            return self.append_json(parent, Some(key), empty);
        };

        match container {
            Container::Table if node.is_table() => Ok(()),
            Container::List if node.is_list() => Ok(()),
            // This JSON file is empty, or holds only comments.
            _ if keys.is_empty() && node.span.is_empty() => {
                self.splice(vec![Splice::block(&self.text, "{}")])
            }
            Container::Table => Err(self.error_at(node.span.start, "expected a table")),
            Container::List => Err(self.error_at(node.span.start, "expected a list")),
        }
    }

    fn append_json(&mut self, parent: &[&str], key: Option<&str>, spelling: &str) -> Result<()> {
        self.splice(json::append(&self.text, &self.root, self.require(parent)?, key, spelling))
    }

    /// Removes a value with its key, if it is there.
    pub(crate) fn remove(&mut self, keys: &[&str]) -> Result<()> {
        let Some((_, parent_keys)) = keys.split_last() else {
            return self.splice(vec![Splice::without_block(&self.text, self.root.span.clone())]);
        };

        // In TOML a table's parts may lie anywhere, and a host refuses to start on what is left of one.
        while let Some(part) = self.get(keys).and_then(Node::first_detached_child) {
            let part_key = part.key.clone();
            self.remove(&[keys, &[&part_key]].concat())?;
        }

        let (Some(node), Some(parent)) = (self.get(keys), self.get(parent_keys)) else {
            return Ok(());
        };
        if parent.has_brackets() {
            self.splice(json::remove(&self.text, parent, node))
        } else {
            self.splice(vec![toml::remove(&self.text, node)])
        }
    }
}

#[derive(Clone, Copy)]
enum Container {
    Table,
    List,
}

fn insert(offset: usize, text: String) -> Splice {
    Splice(offset..offset, text)
}

fn delete(range: Range<usize>) -> Splice {
    Splice(range, String::new())
}

/// Where the line that holds an offset begins.
fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |line_break| line_break + 1)
}
