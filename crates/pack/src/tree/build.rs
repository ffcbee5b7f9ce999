//! Builds the tree from JSON that `minify` has already checked.

use std::hash::BuildHasher;
use std::ops::Range;

use super::{ABSENT, Id, Index, Kind, Tree};
use crate::estimate::Cost;
use crate::json::escape::{string_len, unescape_printable};
use crate::json::layout::{Layout, MAX_INDENT, token_len};
use crate::json::minify;

/// JSON within a string is left alone below this depth, which bounds the recursion.
const DEEPEST_EMBEDDING: usize = 32;

/// With fewer quotes to escape, `json(…)` costs more than it saves.
const FEWEST_EMBEDDED_QUOTES: usize = 6;

const KEY_GUESSES: usize = 512;

impl<'a> Tree<'a> {
    /// With `opens_strings`, JSON that is held in strings becomes part of the tree.
    pub(crate) fn new(minified: &'a str, opens_strings: bool) -> Self {
        // Enough for typical data, so that small texts never grow their tables.
        let expected = (minified.len() / 24).min(1 << 14);
        let tree = Self {
            source: minified,
            embedded: String::new(),
            nodes: Vec::with_capacity(expected),
            children: Vec::with_capacity(expected),
            shapes: Vec::new(),
            shape_keys: Vec::new(),
            labels: Vec::new(),
            node_index: Index::with_capacity(expected),
            hasher: Default::default(),
            root: ABSENT,
            is_lines: false,
        };
        let (items, keys, shape_index) = Default::default();
        let next_keys = [ABSENT; KEY_GUESSES];
        let mut builder =
            Builder { tree, opens_strings, items, keys, shape_index, next_keys, depth: 0 };
        let mut source = Source { text: minified, base: 0, at: 0 };
        while source.at < minified.len() {
            let line = builder.value(&mut source);
            builder.items.push(line);
            source.at += 1;
        }
        builder.tree.is_lines = builder.items.len() > 1;
        builder.tree.root = match builder.items[..] {
            [only] => only,
            _ => builder.container(Kind::List, 0..minified.len(), 0),
        };
        builder.tree.assign_labels();
        builder.tree
    }

    fn assign_labels(&mut self) {
        let mut labels = vec![ABSENT; self.len()];
        for id in self.ids().rev() {
            let keys = if self.kind(id) == Kind::Object { self.keys(id) } else { &[] };
            for (index, &child) in self.children(id).iter().enumerate() {
                if self.parent(child) == id {
                    labels[child as usize] =
                        keys.get(index).copied().unwrap_or(labels[id as usize]);
                }
            }
        }
        self.labels = labels;
    }
}

/// A text being read, whose spans begin at `base`.
struct Source<'t> {
    text: &'t str,
    base: usize,
    at: usize,
}

impl Source<'_> {
    fn rest(&self) -> &[u8] {
        &self.text.as_bytes()[self.at..]
    }
}

struct Builder<'a> {
    tree: Tree<'a>,
    opens_strings: bool,
    /// The values and the keys of the lists and objects that are open.
    items: Vec<Id>,
    keys: Vec<Id>,
    shape_index: Index,
    /// For a key, the one that followed it last, which spares looking up most keys.
    next_keys: [Id; KEY_GUESSES],
    depth: usize,
}

impl Builder<'_> {
    fn value(&mut self, source: &mut Source) -> Id {
        match source.rest()[0] {
            b'{' => self.items_of(Kind::Object, source),
            b'[' => self.items_of(Kind::List, source),
            b'"' => self.scalar(Kind::String, source),
            b't' | b'f' | b'n' => self.scalar(Kind::Keyword, source),
            _ => self.scalar(Kind::Number, source),
        }
    }

    fn items_of(&mut self, kind: Kind, source: &mut Source) -> Id {
        let (start, first_item) = (source.at, self.items.len());
        let mut previous_key = None;
        source.at += 1;
        self.depth += 1;
        while !matches!(source.rest()[0], b']' | b'}') {
            source.at += usize::from(source.rest()[0] == b',');
            if kind == Kind::Object {
                let key = self.key(source, previous_key);
                previous_key = Some(key);
                self.keys.push(key);
                source.at += 1;
            }
            let item = self.value(source);
            self.items.push(item);
        }
        self.depth -= 1;
        source.at += 1;
        self.container(kind, source.base + start..source.base + source.at, first_item)
    }

    fn key(&mut self, source: &mut Source, previous: Option<Id>) -> Id {
        let slot = previous.map(|key| key as usize % KEY_GUESSES);
        if let Some(guess) = slot.map(|slot| self.next_keys[slot]).filter(|&guess| guess != ABSENT)
        {
            let text = self.tree.text(guess).as_bytes();
            if source.rest()[1..].strip_prefix(text).is_some_and(|rest| rest.starts_with(b"\"")) {
                source.at += text.len() + 2;
                return guess;
            }
        }
        let key = self.scalar(Kind::String, source);
        if let Some(slot) = slot {
            self.next_keys[slot] = key;
        }
        key
    }

    fn scalar(&mut self, kind: Kind, source: &mut Source) -> Id {
        let is_string = kind == Kind::String;
        let len = if is_string { string_len(source.rest()) } else { token_len(source.rest()) };
        let span = source.at + usize::from(is_string)..source.at + len - usize::from(is_string);
        source.at += len;
        let text = &source.text[span.clone()];
        let tree = &self.tree;
        let hash = tree.hasher.hash_one(text.as_bytes()) as u32;
        let is_same_kind = |id| match tree.kind(id) {
            Kind::Embedded(_) => is_string,
            other => other == kind,
        };
        if let Some(id) = tree.node_index.find(hash, |id| is_same_kind(id) && tree.text(id) == text)
        {
            return id;
        }
        let span = source.base + span.start..source.base + span.end;
        let inner = if is_string && text.starts_with(['{', '[']) { self.embed(text) } else { None };
        let Some((layout, inner)) = inner else { return self.tree.add_scalar(hash, kind, span) };
        let id = self.tree.add_scalar(hash, Kind::Embedded(layout), span);
        self.items.push(inner);
        self.adopt(id, self.items.len() - 1, 1);
        id
    }

    /// Adds the JSON that a string holds, if some layout writes it back to the same bytes.
    fn embed(&mut self, escaped: &str) -> Option<(Layout, Id)> {
        let has_quotes = escaped.matches('"').nth(FEWEST_EMBEDDED_QUOTES - 1).is_some();
        let has_room = self.tree.embedded.len() + escaped.len() <= 4 * self.tree.source.len();
        if !self.opens_strings || self.depth > DEEPEST_EMBEDDING || !has_quotes || !has_room {
            return None;
        }
        let value = unescape_printable(escaped)?;
        let value = value.strip_suffix('\n').unwrap_or(&value);
        let minified = minify(value).ok().filter(|minified| !minified.contains('\n'))?;
        let layout = match value.split_once('\n') {
            Some((_, second_line)) => {
                let indent = second_line.bytes().take_while(|&byte| byte == b' ').count();
                Layout::Indented(
                    u8::try_from(indent).ok().filter(|n| (1..=MAX_INDENT).contains(n))?,
                )
            }
            None if value.len() == minified.len() => Layout::Minified,
            None => Layout::Spaced,
        };
        layout.apply(&minified, value.len()).filter(|written| written == value)?;
        let base = self.tree.source.len() + self.tree.embedded.len();
        self.tree.embedded.push_str(&minified);
        Some((layout, self.value(&mut Source { text: &minified, base, at: 0 })))
    }

    /// Makes a node of the open items from `first_item` on, or finds its equal.
    fn container(&mut self, kind: Kind, span: Range<usize>, first_item: usize) -> Id {
        let count = self.items.len() - first_item;
        let extent = if kind == Kind::Object { self.shape(count) } else { count as u32 };
        let (tree, items) = (&self.tree, &self.items[first_item..]);
        let hash = tree.hasher.hash_one((extent, items)) as u32;
        let is_same = |id| {
            tree.kind(id) == kind && tree.node(id).extent == extent && tree.children(id) == items
        };
        if let Some(id) = tree.node_index.find(hash, is_same) {
            self.items.truncate(first_item);
            return id;
        }
        let keys = if kind == Kind::Object { tree.keys_of_shape(extent as usize) } else { &[] };
        let key_costs = keys.iter().map(|&key| tree.cost(key) + 0.6);
        let cost: Cost = items.iter().map(|&item| tree.cost(item)).chain(key_costs).sum();
        let id = self.tree.add(hash, kind, span, cost + if count == 0 { 1.0 } else { 1.5 });
        self.adopt(id, first_item, extent);
        id
    }

    fn adopt(&mut self, id: Id, first_item: usize, extent: u32) {
        let Tree { nodes, children, .. } = &mut self.tree;
        nodes[id as usize].first_child = children.len() as u32;
        nodes[id as usize].extent = extent;
        for item in self.items.drain(first_item..) {
            let child = &mut nodes[item as usize];
            child.refs += 1;
            child.parent = child.parent.min(id);
            children.push(item);
        }
    }

    /// Takes the last `count` open keys as a shape.
    fn shape(&mut self, count: usize) -> u32 {
        let (tree, first_key) = (&mut self.tree, self.keys.len() - count);
        let keys = &self.keys[first_key..];
        let hash = tree.hasher.hash_one(keys) as u32;
        let known = self.shape_index.find(hash, |shape| tree.keys_of_shape(shape as usize) == keys);
        let shape = known.unwrap_or_else(|| {
            let (shape, start) = (tree.shapes.len() as u32, tree.shape_keys.len() as u32);
            tree.shape_keys.extend(keys);
            tree.shapes.push(start..start + count as u32);
            self.shape_index.insert(hash, shape);
            shape
        });
        self.keys.truncate(first_key);
        shape
    }
}
