//! Minified JSON as a graph in which equal values are one node.
//!
//! A node's text is a span of the input, and strings stay escaped. Containers (lists, objects and
//! strings that hold JSON) are numbered from zero, each after those that it holds, so that a loop
//! over them visits children before parents and their ids index plain vectors.

mod build;

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;

use crate::estimate::{Cost, estimate};
use crate::index::RecentIndex;
use crate::json::layout::Layout;
use crate::json::parts::inner;
use crate::syntax::is_number;

/// A container's number, or a scalar's with its kind in the top two bits.
pub(crate) type Id = u32;

/// Stands where a node would, for a key that an object lacks or a link that a node lacks.
pub(crate) const ABSENT: Id = Id::MAX;

/// An object with more keys than this is a map, and never a row.
pub(crate) const MAX_RECORD_KEYS: usize = 4096;

const KIND_SHIFT: u32 = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// `true`, `false` or `null`.
    Keyword,
    Number,
    String,
    /// A string that holds JSON in this layout, which is its only child.
    Embedded(Layout),
    List,
    Object,
}

/// What scalars and containers have in common.
struct Node {
    /// Its text, without a string's quotes.
    span: Range<u32>,
    /// How many places in distinct containers hold it.
    refs: u32,
    /// The key that it first stood under, directly or within lists.
    label: Id,
    /// What it costs when written out in full, with the space or colon before it.
    cost: f32,
}

struct Container {
    node: Node,
    kind: Kind,
    first_child: u32,
    /// An object's shape, or else the number of children.
    extent: u32,
    /// The first container that holds it.
    parent: Id,
}

pub(crate) struct Tree<'a> {
    source: &'a str,
    /// The JSON found within strings. Its spans go on from the end of `source`.
    embedded: String,
    scalars: Vec<Node>,
    containers: Vec<Container>,
    children: Vec<Id>,
    /// Each distinct sequence of keys, as a range of `shape_keys`.
    shapes: Vec<Range<u32>>,
    shape_keys: Vec<Id>,
    values: RecentIndex,
    hasher: RandomState,
    pub(crate) root: Id,
    /// Whether the root is a list of the values of JSON Lines.
    pub(crate) is_lines: bool,
}

pub(crate) fn is_container(id: Id) -> bool {
    id >> KIND_SHIFT == 0
}

fn number_of(id: Id) -> usize {
    (id & ((1 << KIND_SHIFT) - 1)) as usize
}

fn widen(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl Tree<'_> {
    fn node(&self, id: Id) -> &Node {
        if is_container(id) {
            &self.containers[id as usize].node
        } else {
            &self.scalars[number_of(id)]
        }
    }

    pub(crate) fn containers(&self) -> Range<Id> {
        0..self.containers.len() as Id
    }

    pub(crate) fn kind(&self, id: Id) -> Kind {
        match id >> KIND_SHIFT {
            0 => self.containers[id as usize].kind,
            1 => Kind::String,
            2 => Kind::Number,
            _ => Kind::Keyword,
        }
    }

    /// Like comparing `kind`, and false for `ABSENT`.
    pub(crate) fn is(&self, id: Id, kind: Kind) -> bool {
        id != ABSENT && self.kind(id) == kind
    }

    /// Whether it is a list or an object with something in it. False for `ABSENT`.
    pub(crate) fn has_items(&self, id: Id) -> bool {
        matches!(self.kind(id), Kind::List | Kind::Object) && !self.children(id).is_empty()
    }

    #[inline]
    pub(crate) fn text(&self, id: Id) -> &str {
        self.span_text(widen(&self.node(id).span))
    }

    /// A node that was read from the input as it stands there, with a string's quotes.
    #[inline]
    fn json_bytes(&self, id: Id) -> &[u8] {
        let quote = usize::from(self.is_string(id));
        let Range { start, end } = widen(&self.node(id).span);
        match start.checked_sub(self.source.len()) {
            Some(within) => &self.embedded.as_bytes()[within - quote..within + end - start + quote],
            None => &self.source.as_bytes()[start - quote..end + quote],
        }
    }

    #[inline]
    fn span_text(&self, span: Range<usize>) -> &str {
        match span.start.checked_sub(self.source.len()) {
            Some(start) => &self.embedded[start..start + span.len()],
            None => &self.source[span],
        }
    }

    #[inline]
    pub(crate) fn children(&self, id: Id) -> &[Id] {
        let Some(container) = self.containers.get(id as usize) else { return &[] };
        let count = match container.kind {
            Kind::Object => self.shapes[container.extent as usize].len(),
            _ => container.extent as usize,
        };
        &self.children[container.first_child as usize..][..count]
    }

    pub(crate) fn shape(&self, object: Id) -> usize {
        self.containers[object as usize].extent as usize
    }

    pub(crate) fn shape_count(&self) -> usize {
        self.shapes.len()
    }

    pub(crate) fn keys_of_shape(&self, shape: usize) -> &[Id] {
        &self.shape_keys[widen(&self.shapes[shape])]
    }

    /// An object's keys, and none for any other node. Equal keys have one id, but for those of a huge map.
    pub(crate) fn keys(&self, id: Id) -> &[Id] {
        if self.kind(id) == Kind::Object { self.keys_of_shape(self.shape(id)) } else { &[] }
    }

    #[inline]
    pub(crate) fn fields(&self, object: Id) -> impl Iterator<Item = (Id, Id)> {
        self.keys(object).iter().copied().zip(self.children(object).iter().copied())
    }

    pub(crate) fn refs(&self, id: Id) -> u32 {
        self.node(id).refs
    }

    /// The first container that holds a container, or `ABSENT`.
    pub(crate) fn parent(&self, container: Id) -> Id {
        self.containers[container as usize].parent
    }

    /// The key that a node first stood under, directly or within lists, or `ABSENT`.
    pub(crate) fn label(&self, id: Id) -> Id {
        self.node(id).label
    }

    pub(crate) fn cost(&self, id: Id) -> Cost {
        self.node(id).cost.into()
    }

    pub(crate) fn set_cost(&mut self, container: Id, cost: Cost) {
        self.containers[container as usize].node.cost = cost as f32;
    }

    /// Whether a node is this minified JSON. False for `ABSENT`.
    pub(crate) fn is_json(&self, id: Id, json: &str) -> bool {
        let inner = inner(json);
        id != ABSENT
            && self.is_string(id) == inner.is_some()
            && self.text(id) == inner.unwrap_or(json)
    }

    /// Whether a node is a string in JSON, whatever that holds.
    pub(crate) fn is_string(&self, id: Id) -> bool {
        matches!(self.kind(id), Kind::String | Kind::Embedded(_))
    }

    /// What an object's keys cost with their colons.
    pub(crate) fn keys_cost(&self, id: Id) -> Cost {
        self.fields(id).map(|(key, value)| self.cost(key) + self.colon_cost(value)).sum()
    }

    /// What a `:` or a `=` before a value costs more than a space does.
    ///
    /// A space merges with a word. Before anything else, both are a token or both merge.
    pub(crate) fn colon_cost(&self, value: Id) -> Cost {
        if self.is(value, Kind::String) { 0.6 } else { 0.1 }
    }

    /// The node for a part of a string: a number if `may_be_number` and it is spelled like one.
    pub(crate) fn part_of(&mut self, string: Id, part: Range<usize>, may_be_number: bool) -> Id {
        let start = self.node(string).span.start as usize;
        let span = start + part.start..start + part.end;
        let text = self.span_text(span.clone());
        let kind = if may_be_number && is_number(text) { Kind::Number } else { Kind::String };

        let hash = self.hash_text(text);
        let found = self.values.find(hash, |id| self.kind(id) == kind && self.text(id) == text);
        self.keep_or_add(hash, found, |tree| tree.add_scalar(kind, span, tree.label(string)))
    }

    fn hash_text(&self, text: &str) -> u32 {
        self.hasher.hash_one(text.as_bytes()) as u32
    }

    /// Returns the value that was found, or else a new one, and keeps it findable.
    fn keep_or_add(
        &mut self,
        hash: u32,
        found: Option<(Id, bool)>,
        add: impl FnOnce(&mut Self) -> Id,
    ) -> Id {
        let id = match found {
            Some((id, false)) => return id,
            // It was found in the older generation, which is dropped next.
            Some((id, true)) => id,
            None => add(self),
        };
        self.values.insert(hash, id);
        id
    }

    fn add_scalar(&mut self, kind: Kind, span: Range<usize>, label: Id) -> Id {
        let text = self.span_text(span.clone());
        let (tag, cost) = match kind {
            Kind::Keyword => (3, 1.0),
            Kind::Number => (2, number_cost(text)),
            _ => (1, string_cost(text)),
        };

        self.scalars.push(Node::new(span, label, cost));
        tag << KIND_SHIFT | (self.scalars.len() - 1) as Id
    }
}

impl Node {
    fn new(span: Range<usize>, label: Id, cost: Cost) -> Self {
        Self { span: span.start as u32..span.end as u32, refs: 0, label, cost: cost as f32 }
    }
}

/// Three digits make a token, and so does the space or the point before them.
fn number_cost(text: &str) -> Cost {
    text.as_bytes()
        .split(|&byte| byte == b'.')
        .map(|digits| 1 + digits.len().div_ceil(3))
        .sum::<usize>() as Cost
}

fn string_cost(text: &str) -> Cost {
    const SAMPLED_BYTES: usize = 32;

    // No choice turns on the exact cost of a long string, so its end stands for all of it.
    let sample = &text[text.floor_char_boundary(text.len().saturating_sub(SAMPLED_BYTES))..];
    let scale =
        if sample.len() < text.len() { text.len() as Cost / sample.len() as Cost } else { 1.0 };
    let needs_quotes = sample.bytes().fold(false, |found, byte| found | (byte == b' '));
    (estimate(sample) * scale).max(1.0) + if needs_quotes { 1.7 } else { 0.0 }
}

/// A count for each node, all zero at first.
#[derive(Default)]
pub(crate) struct Counts {
    containers: Vec<u32>,
    scalars: Vec<u32>,
}

impl Counts {
    /// Makes room for the nodes that the tree has now.
    pub(crate) fn cover(&mut self, tree: &Tree) {
        self.containers.resize(tree.containers.len(), 0);
        self.scalars.resize(tree.scalars.len(), 0);
    }

    /// Zero for a node that it doesn't cover.
    pub(crate) fn get(&self, id: Id) -> u32 {
        let counts = if is_container(id) { &self.containers } else { &self.scalars };
        counts.get(number_of(id)).copied().unwrap_or(0)
    }

    pub(crate) fn of(&mut self, id: Id) -> &mut u32 {
        let counts = if is_container(id) { &mut self.containers } else { &mut self.scalars };
        &mut counts[number_of(id)]
    }
}
