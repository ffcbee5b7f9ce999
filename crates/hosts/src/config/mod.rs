//! A host's settings file, in JSON or TOML. Each edit has an inverse that gives back every byte.
//!
//! The crates that edit these formats reformat as they go, so we only take places from them.

mod json;
#[cfg(test)]
mod tests;
mod toml;

use std::ops::Range;
use std::path::{Path, PathBuf};

use tersely_pack::Place;
use tersely_pack::internal::lossy_text;
use tersely_system::splice::{Splice, spliced};

use crate::error::{Error, Result};

pub struct Config {
    pub(super) path: PathBuf,
    pub(super) bytes: Vec<u8>,
    text: String,
    root: Node,
}

/// A value, with its key if it has one. The key of a list's item is its place.
#[derive(Default)]
pub struct Node {
    pub key: String,
    key_span: Range<usize>,
    span: Range<usize>,
    kind: Kind,
    pub children: Vec<Node>,
}

#[derive(Default, PartialEq)]
enum Kind {
    #[default]
    Other,
    Text(String),
    List,
    /// A table between braces.
    Braces,
    /// A table of TOML under its own header.
    Section,
    /// A table of TOML that only its members' keys or headers name.
    Implied,
}

impl Node {
    pub fn get(&self, path: &[&str]) -> Option<&Self> {
        path.iter()
            .try_fold(self, |node, key| node.children.iter().rfind(|child| child.key == *key))
    }

    pub fn as_text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(&[key])?.as_text()
    }

    /// The items of a list of texts.
    pub fn words(&self, key: &str) -> Vec<&str> {
        let items = self.get(&[key]).into_iter().flat_map(|list| &list.children);
        items.map(|item| item.as_text().unwrap_or_default()).collect()
    }

    pub fn is_list(&self) -> bool {
        self.kind == Kind::List
    }

    fn is_table(&self) -> bool {
        matches!(self.kind, Kind::Braces | Kind::Section | Kind::Implied)
    }
}

/// A text as both formats spell it.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Texts as the items of a list.
pub fn items(texts: &[impl AsRef<str>]) -> String {
    texts.iter().map(|text| quoted(text.as_ref())).collect::<Vec<_>>().join(", ")
}

impl Config {
    pub fn parse(path: &Path, bytes: Vec<u8>) -> Result<Self> {
        let mut config =
            Self { path: path.into(), text: lossy_text(&bytes), bytes, root: Node::default() };
        let root =
            if config.is_toml() { toml::parse(&config.text) } else { json::parse(&config.text) };
        config.root = root.map_err(|(offset, cause)| config.fault(offset, &cause))?;
        Ok(config)
    }

    /// It shows no excerpt, as the line may hold a key.
    fn fault(&self, offset: usize, cause: &str) -> Error {
        let Place { line, column, .. } =
            Place::START.moved_to(&self.text, self.text.floor_char_boundary(offset));
        Error::new(format!("{}, line {line}, column {column}: {cause}", self.path.display()))
            .with_hint("no file was changed; mend this one, and run the command again")
    }

    pub fn is_toml(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "toml")
    }

    pub fn get(&self, path: &[&str]) -> Option<&Node> {
        self.root.get(path)
    }

    fn node(&self, path: &[&str]) -> Result<&Node> {
        self.get(path).ok_or_else(|| self.fault(0, &format!("there is no {}", path.join("."))))
    }

    /// A value as it is spelled.
    pub fn spelling(&self, path: &[&str]) -> Option<String> {
        self.get(path).map(|node| self.text[node.span.clone()].into())
    }

    /// Whether it is a table or a list with nothing in it, not even a comment.
    pub fn is_empty(&self, path: &[&str]) -> bool {
        let is_bare =
            |node: &&Node| matches!(node.kind, Kind::Braces | Kind::List) && node.span.len() >= 2;
        self.get(path)
            .filter(is_bare)
            .is_some_and(|node| self.text[node.span.start + 1..node.span.end - 1].trim().is_empty())
    }

    fn splice(&mut self, splices: Vec<Splice>) -> Result<()> {
        let place = splices.first().map_or(0, |splice| splice.0.start);
        let edited = Self::parse(&self.path, spliced(&self.bytes, splices));
        *self = edited
            .map_err(|_| self.fault(place, "this is laid out in a way that we can't edit"))?;
        Ok(())
    }

    pub fn replace(&mut self, path: &[&str], spelling: &str) -> Result<()> {
        self.splice(vec![Splice(self.node(path)?.span.clone(), spelling.into())])
    }

    /// The new key needs no escapes, and gets the quotes of the old.
    pub fn rename(&mut self, path: &[&str], key: &str) -> Result<()> {
        let Range { start, end } = self.node(path)?.key_span;
        let quotes = usize::from(self.text[start..].starts_with(['"', '\'']));
        self.splice(vec![Splice(start + quotes..end - quotes, key.into())])
    }

    /// Puts items first in a list.
    pub fn prepend(&mut self, path: &[&str], items: &str) -> Result<()> {
        let list = self.node(path)?;
        self.splice(vec![match list.children.first() {
            _ if !list.is_list() => return Err(self.fault(list.span.start, "expected a list")),
            Some(first) => Splice(first.span.start..first.span.start, format!("{items}, ")),
            None => Splice(list.span.start + 1..list.span.start + 1, items.into()),
        }])
    }

    /// Removes the first items of a list.
    pub fn drop_first(&mut self, path: &[&str], count: usize) -> Result<()> {
        let items = &self.node(path)?.children;
        let (Some(first), Some(last)) = (items.first(), items.last()) else { return Ok(()) };
        let has_comma = self.text[last.span.end..].starts_with(',');
        let end =
            items.get(count).map_or(last.span.end + usize::from(has_comma), |next| next.span.start);
        self.splice(vec![Splice(first.span.start..end, String::new())])
    }

    /// Adds a value of one line to the table that a member is in, right after that member.
    pub fn add_after(&mut self, path: &[&str], key: &str, spelling: &str) -> Result<()> {
        let (sibling, parent) = (self.node(path)?, self.node(&path[..path.len() - 1])?);
        let add = if self.is_toml() { toml::add_after } else { json::add_after };
        self.splice(vec![add(&self.text, parent, sibling, key, spelling)])
    }

    /// Adds a table under a key, or with none as a list's last item, and makes what leads there.
    pub fn add_table(
        &mut self,
        parent: &[&str],
        key: Option<&str>,
        members: &[(&str, String)],
    ) -> Result<()> {
        for depth in 0..=parent.len() {
            let is_list = depth == parent.len() && key.is_none();
            match self.get(&parent[..depth]) {
                Some(node) if if is_list { node.is_list() } else { node.is_table() } => {}
                Some(node) if depth == 0 && node.span.is_empty() => {
                    self.splice(vec![Splice::block(&self.text, "{}")])?;
                }
                Some(node) => {
                    return Err(self.fault(
                        node.span.start,
                        if is_list { "expected a list" } else { "expected a table" },
                    ));
                }
                None if self.is_toml() => {}
                None => self.append(
                    &parent[..depth - 1],
                    Some(parent[depth - 1]),
                    if is_list { "[]" } else { "{}" },
                )?,
            }
        }
        match self.is_toml() {
            true => self.splice(vec![toml::add_table(
                &self.text,
                self.get(parent),
                parent,
                key.unwrap_or_default(),
                members,
            )]),
            false => self.append(parent, key, &json::table(members)),
        }
    }

    fn append(&mut self, parent: &[&str], key: Option<&str>, spelling: &str) -> Result<()> {
        self.splice(json::append(&self.text, &self.root, self.node(parent)?, key, spelling))
    }

    pub fn remove(&mut self, path: &[&str]) -> Result<()> {
        let Some((_, above)) = path.split_last() else {
            return self.splice(vec![Splice::without_block(&self.text, self.root.span.clone())]);
        };
        // In TOML a table's parts may lie anywhere, and a host refuses to start on what is left of one.
        let lies_apart = |table: &Node, child: &Node| {
            table.kind == Kind::Implied || matches!(child.kind, Kind::Section | Kind::Implied)
        };
        while let Some(key) = self.get(path).and_then(|table| {
            Some(table.children.iter().find(|child| lies_apart(table, child))?.key.clone())
        }) {
            self.remove(&[path, &[&key]].concat())?;
        }
        let (Some(node), Some(parent)) = (self.get(path), self.get(above)) else { return Ok(()) };
        self.splice(match parent.kind {
            Kind::Braces | Kind::List => json::remove(&self.text, parent, node),
            _ => vec![toml::remove(&self.text, node)],
        })
    }
}

/// Where the line that holds a place begins.
fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |end| end + 1).min(at)
}
