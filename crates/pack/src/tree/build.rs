//! Builds the tree from JSON that `minify` has already checked.

use std::hash::BuildHasher;
use std::ops::Range;

use super::{
    ABSENT, Container, Id, Kind, MAX_RECORD_KEYS, Node, Tree, is_container, number_of, string_cost,
};
use crate::estimate::Cost;
use crate::index::{Index, RecentIndex};
use crate::json::escape::{string_len, unescape};
use crate::json::layout::{Layout, MAX_INDENT};
use crate::json::minify;
use crate::scan::len_until;

/// JSON within a string is left alone below this depth, which bounds the recursion.
const MAX_EMBEDDING_DEPTH: usize = 32;

/// With fewer quotes to escape, `json(…)` costs more than it saves.
const MIN_EMBEDDED_QUOTES: usize = 6;

/// The slots of the caches that guess each key from the one before it, and each value from its key.
const GUESSES: usize = 512;

impl<'a> Tree<'a> {
    /// With `opens_strings`, JSON that is held in strings becomes part of the tree.
    pub(crate) fn new(minified: &'a str, opens_strings: bool) -> Self {
        let mut builder = Builder::new(minified, opens_strings);
        let mut source = Source { text: minified, base: 0, at: 0 };
        while source.at < minified.len() {
            let line = builder.value(&mut source, ABSENT);
            builder.items.push(line);
            source.at += 1;
        }

        builder.tree.is_lines = builder.items.len() > 1;
        builder.tree.root = match builder.items[..] {
            [only] => only,
            _ => builder.container(Kind::List, 0..minified.len(), 0, ABSENT),
        };
        builder.tree
    }

    fn add_container(&mut self, kind: Kind, node: Node, extent: u32, items: &[Id]) -> Id {
        let id = self.containers.len() as Id;
        let first_child = self.children.len() as u32;
        for &item in items {
            if is_container(item) {
                let child = &mut self.containers[item as usize];
                child.node.refs += 1;
                child.parent = child.parent.min(id);
            } else {
                self.scalars[number_of(item)].refs += 1;
            }
        }

        self.children.extend(items);
        self.containers.push(Container { node, kind, first_child, extent, parent: ABSENT });
        id
    }
}

/// A text being read, whose spans begin at `base`.
struct Source<'t> {
    text: &'t str,
    base: usize,
    at: usize,
}

impl<'t> Source<'t> {
    /// Moves over a scalar, and returns its text and its span, without a string's quotes.
    #[inline]
    fn take_scalar(&mut self, kind: Kind) -> (&'t str, Range<usize>) {
        let quote = usize::from(kind == Kind::String);
        let len = if kind == Kind::String {
            string_len(self.rest())
        } else {
            len_until(self.rest(), ends_scalar)
        };
        let start = self.at + quote;
        let end = self.at + len - quote;

        self.at += len;
        (&self.text[start..end], self.base + start..self.base + end)
    }

    /// Moves over a value if it stands here, and says whether it does.
    #[inline]
    fn eat_value(&mut self, tree: &Tree, id: Id) -> bool {
        let json = tree.json_bytes(id);
        let rest = self.rest();
        // A number may only begin like the other, and most values that differ do so at their end.
        let is_same = matches!(rest.get(json.len()), Some(b',' | b'}' | b']'))
            && rest[json.len() - 1] == json[json.len() - 1]
            && rest[..json.len()] == *json;
        if is_same {
            self.at += json.len();
        }
        is_same
    }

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
    key_index: Index,
    shape_index: Index,
    /// The key that last followed another, which spares looking up most keys.
    next_keys: [Id; GUESSES],
    /// The value that last stood under a key. Where it comes again, it is compared and not read.
    last_values: [Id; GUESSES],
    depth: usize,
}

impl<'a> Builder<'a> {
    fn new(minified: &'a str, opens_strings: bool) -> Self {
        // Enough for typical data, so that small texts never grow their tables.
        let expected = (minified.len() / 32).min(1 << 14);
        let tree = Tree {
            source: minified,
            embedded: String::new(),
            scalars: Vec::with_capacity(expected),
            containers: Vec::with_capacity(expected / 4),
            children: Vec::with_capacity(expected),
            shapes: Vec::with_capacity(expected.min(32)),
            shape_keys: Vec::with_capacity(expected.min(256)),
            values: RecentIndex::with_capacity(expected),
            hasher: Default::default(),
            root: ABSENT,
            is_lines: false,
        };

        Self {
            tree,
            opens_strings,
            items: Vec::with_capacity(expected.min(256)),
            keys: Vec::with_capacity(expected.min(256)),
            key_index: Index::with_capacity(expected.min(200)),
            shape_index: Index::with_capacity(expected.min(28)),
            next_keys: [ABSENT; GUESSES],
            last_values: [ABSENT; GUESSES],
            depth: 0,
        }
    }

    /// Reads a value that stands under the key `label`.
    #[inline]
    fn value(&mut self, source: &mut Source, label: Id) -> Id {
        let slot = number_of(label) % GUESSES;
        let last = self.last_values[slot];
        if last == ABSENT || !source.eat_value(&self.tree, last) {
            self.last_values[slot] = self.new_value(source, label);
        }
        self.last_values[slot]
    }

    fn new_value(&mut self, source: &mut Source, label: Id) -> Id {
        match source.rest()[0] {
            b'{' => self.items_of(Kind::Object, source, label),
            b'[' => self.items_of(Kind::List, source, label),
            b'"' => self.scalar(Kind::String, source, label),
            b't' | b'f' | b'n' => self.scalar(Kind::Keyword, source, label),
            _ => self.scalar(Kind::Number, source, label),
        }
    }

    /// Reads a list or an object.
    fn items_of(&mut self, kind: Kind, source: &mut Source, label: Id) -> Id {
        let start = source.at;
        let first_item = self.items.len();
        let mut item_label = label;
        source.at += 1;
        self.depth += 1;

        while !matches!(source.rest()[0], b']' | b'}') {
            source.at += usize::from(source.rest()[0] == b',');
            if kind == Kind::Object {
                // A first key follows the object's own label, and a later one the key before it.
                let is_first = self.items.len() == first_item;
                let context = number_of(item_label) * 2 + usize::from(is_first);
                let is_in_map = self.items.len() - first_item > MAX_RECORD_KEYS;
                item_label =
                    if is_in_map { self.unshared_key(source) } else { self.key(source, context) };
                self.keys.push(item_label);
                source.at += 1;
            }
            let item = self.value(source, item_label);
            self.items.push(item);
        }

        self.depth -= 1;
        source.at += 1;
        self.container(kind, source.base + start..source.base + source.at, first_item, label)
    }

    /// Reads a key of a huge map. Those seldom come again, and their index would outgrow the processor's cache.
    fn unshared_key(&mut self, source: &mut Source) -> Id {
        let (_, span) = source.take_scalar(Kind::String);
        self.tree.add_scalar(Kind::String, span, ABSENT)
    }

    /// Reads a key, trying first the one that came after the same `context` last time.
    fn key(&mut self, source: &mut Source, context: usize) -> Id {
        let tree = &mut self.tree;
        let guess = &mut self.next_keys[context % GUESSES];
        if *guess != ABSENT && source.rest().starts_with(tree.json_bytes(*guess)) {
            source.at += tree.json_bytes(*guess).len();
            return *guess;
        }

        let (text, span) = source.take_scalar(Kind::String);
        let hash = tree.hash_text(text);
        *guess = self.key_index.find(hash, |key| tree.text(key) == text).unwrap_or_else(|| {
            let key = tree.add_scalar(Kind::String, span, ABSENT);
            self.key_index.insert(hash, key);
            key
        });
        *guess
    }

    fn scalar(&mut self, kind: Kind, source: &mut Source, label: Id) -> Id {
        let (text, span) = source.take_scalar(kind);
        let tree = &self.tree;
        let hash = tree.hash_text(text);
        let found = tree.values.find(hash, |id| {
            let is_same_kind = match tree.kind(id) {
                Kind::Embedded(_) => kind == Kind::String,
                other => other == kind,
            };
            is_same_kind && tree.text(id) == text
        });

        let may_hold_json = found.is_none() && text.starts_with(['{', '[']);
        let inner = if may_hold_json { self.embed(text, label) } else { None };
        self.tree.keep_or_add(hash, found, |tree| match inner {
            Some((layout, inner)) => tree.add_container(
                Kind::Embedded(layout),
                Node::new(span, label, string_cost(text)),
                1,
                &[inner],
            ),
            None => tree.add_scalar(kind, span, label),
        })
    }

    /// Adds the JSON that a string holds, if some layout writes it back to the same bytes.
    fn embed(&mut self, escaped: &str, label: Id) -> Option<(Layout, Id)> {
        let has_quotes = escaped.matches('"').nth(MIN_EMBEDDED_QUOTES - 1).is_some();
        let has_room = self.tree.embedded.len() + escaped.len() <= 4 * self.tree.source.len();
        if !self.opens_strings || self.depth > MAX_EMBEDDING_DEPTH || !has_quotes || !has_room {
            return None;
        }

        let value = unescape(escaped);
        // The writer adds a final line break back with `+"\n"`.
        let text = value.strip_suffix('\n').unwrap_or(&value);
        // A string that isn't one JSON value just stays a string.
        let minified = minify(text).ok()?;
        if minified.contains('\n') {
            return None;
        }
        let layout = guess_layout(text, &minified)?;
        if layout.apply(&minified, text.len())? != text {
            return None;
        }

        let base = self.tree.source.len() + self.tree.embedded.len();
        self.tree.embedded.push_str(&minified);
        Some((layout, self.value(&mut Source { text: &minified, base, at: 0 }, label)))
    }

    /// Makes a node of the open items from `first_item` on, or finds its equal.
    fn container(&mut self, kind: Kind, span: Range<usize>, first_item: usize, label: Id) -> Id {
        let count = self.items.len() - first_item;
        let extent = if kind == Kind::Object { self.shape(count) } else { count as u32 };
        let tree = &mut self.tree;
        let items = &self.items[first_item..];

        let hash = tree.hasher.hash_one((extent, items)) as u32;
        let found = tree.values.find(hash, |id| {
            tree.kind(id) == kind
                && tree.containers[id as usize].extent == extent
                && tree.children(id) == items
        });

        let id = tree.keep_or_add(hash, found, |tree| {
            let id = tree.add_container(kind, Node::new(span, label, 0.0), extent, items);
            let contents =
                tree.keys_cost(id) + items.iter().map(|&item| tree.cost(item)).sum::<Cost>();
            tree.containers[id as usize].node.cost =
                if count == 0 { 1.0 } else { 1.5 + contents as f32 };
            id
        });

        self.items.truncate(first_item);
        id
    }

    /// Takes the last `count` open keys as a shape.
    fn shape(&mut self, count: usize) -> u32 {
        let tree = &mut self.tree;
        let first_key = self.keys.len() - count;
        let keys = &self.keys[first_key..];

        let hash = tree.hasher.hash_one(keys) as u32;
        let known = self.shape_index.find(hash, |shape| tree.keys_of_shape(shape as usize) == keys);
        let shape = known.unwrap_or_else(|| {
            let shape = tree.shapes.len() as u32;
            let start = tree.shape_keys.len() as u32;
            tree.shape_keys.extend(keys);
            tree.shapes.push(start..start + count as u32);
            self.shape_index.insert(hash, shape);
            shape
        });

        self.keys.truncate(first_key);
        shape
    }
}

fn ends_scalar(byte: u8) -> bool {
    (byte == b',') | (byte == b']') | (byte == b'}') | (byte == b'\n')
}

/// The only layout that could have written `text`, judged by its second line or its length.
fn guess_layout(text: &str, minified: &str) -> Option<Layout> {
    let Some((_, second_line)) = text.split_once('\n') else {
        return Some(if text.len() == minified.len() { Layout::Minified } else { Layout::Spaced });
    };

    let indent = second_line.bytes().take_while(|&byte| byte == b' ').count();
    match u8::try_from(indent) {
        Ok(width @ 1..=MAX_INDENT) => Some(Layout::Indented(width)),
        _ => None,
    }
}
