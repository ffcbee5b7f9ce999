//! The tree that both JSON and TOML are parsed into.

use std::ops::Range;

/// A value and where it is in the text.
#[derive(Default)]
pub(crate) struct Node {
    /// Its key in a table, or its index in a list.
    pub(crate) key: String,
    /// For a list's item, this begins where the item does.
    pub(super) key_span: Range<usize>,
    pub(super) span: Range<usize>,
    pub(super) kind: Kind,
    pub(crate) children: Vec<Node>,
}

#[derive(Default, PartialEq)]
pub(super) enum Kind {
    #[default]
    Other,
    Text(String),
    List,
    /// A table between braces.
    InlineTable,
    /// A table of TOML under its own header.
    Section,
    /// A table of TOML that only its members' keys or headers name.
    ImpliedTable,
}

impl Node {
    /// The value that these keys lead to. If JSON repeats a key, the last one counts.
    pub(crate) fn get(&self, keys: &[&str]) -> Option<&Self> {
        let mut node = self;
        for key in keys {
            node = node.children.iter().rfind(|child| child.key == *key)?;
        }
        Some(node)
    }

    pub(crate) fn as_text(&self) -> Option<&str> {
        match &self.kind {
            Kind::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The text under a key.
    pub(crate) fn text(&self, key: &str) -> Option<&str> {
        self.get(&[key])?.as_text()
    }

    /// The members or items under a key. A key that is not there has none.
    pub(crate) fn children_of(&self, key: &str) -> &[Self] {
        self.get(&[key]).map_or(&[], |node| &node.children)
    }

    /// The list of texts under a key. Any other item is an empty text, so that indexes stay right.
    pub(crate) fn texts(&self, key: &str) -> Vec<&str> {
        self.children_of(key).iter().map(|item| item.as_text().unwrap_or("")).collect()
    }

    pub(super) fn is_list(&self) -> bool {
        self.kind == Kind::List
    }

    pub(super) fn is_table(&self) -> bool {
        matches!(self.kind, Kind::InlineTable | Kind::Section | Kind::ImpliedTable)
    }

    pub(super) fn has_brackets(&self) -> bool {
        matches!(self.kind, Kind::InlineTable | Kind::List)
    }

    /// The first member of a TOML table that may lie outside the table's own span.
    pub(super) fn first_detached_child(&self) -> Option<&Self> {
        if self.kind == Kind::ImpliedTable {
            return self.children.first();
        }
        self.children.iter().find(|child| matches!(child.kind, Kind::Section | Kind::ImpliedTable))
    }
}
