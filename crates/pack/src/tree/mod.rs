//! Minified JSON as a graph in which equal values are one node.
//!
//! A node's text is a span of the input, and strings stay escaped. A list or object always has
//! a higher id than what it holds, so a loop over ids visits children before parents.

mod build;

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::estimate::{Cost, estimate};
use crate::json::layout::Layout;

pub(crate) type Id = u32;

/// Stands where a node would, for a key that an object lacks or a link that a node lacks.
pub(crate) const ABSENT: Id = Id::MAX;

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

struct Node {
    kind: Kind,
    /// Its text, without a string's quotes.
    span: Range<u32>,
    first_child: u32,
    /// An object's shape, or else the number of children.
    extent: u32,
    /// How many places in distinct lists and objects hold it.
    refs: u32,
    /// The first list or object that holds it.
    parent: Id,
    /// What it costs when written out in full, with the space or colon before it.
    cost: f32,
}

/// Finds an id by a hash. Part of the hash is kept, so that growing reads no node.
#[derive(Default)]
struct Index(HashTable<(u32, Id)>);

impl Index {
    fn with_capacity(capacity: usize) -> Self {
        Self(HashTable::with_capacity(capacity))
    }

    fn spread(hash: u32) -> u64 {
        u64::from(hash) << 32 | u64::from(hash)
    }

    fn find(&self, hash: u32, is_match: impl Fn(Id) -> bool) -> Option<Id> {
        self.0.find(Self::spread(hash), |&(kept, id)| kept == hash && is_match(id)).map(|e| e.1)
    }

    fn insert(&mut self, hash: u32, id: Id) {
        self.0.insert_unique(Self::spread(hash), (hash, id), |entry| Self::spread(entry.0));
    }
}

pub(crate) struct Tree<'a> {
    source: &'a str,
    /// The JSON found within strings. Its spans go on from the end of `source`.
    embedded: String,
    nodes: Vec<Node>,
    children: Vec<Id>,
    /// Each distinct sequence of keys, as a range of `shape_keys`.
    shapes: Vec<Range<u32>>,
    shape_keys: Vec<Id>,
    /// The key that each node first stood under, directly or within lists.
    labels: Vec<Id>,
    node_index: Index,
    hasher: RandomState,
    pub(crate) root: Id,
    /// Whether the root is a list of the values of JSON Lines.
    pub(crate) is_lines: bool,
}

fn widen(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl Tree<'_> {
    fn node(&self, id: Id) -> &Node {
        &self.nodes[id as usize]
    }

    pub(crate) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(crate) fn ids(&self) -> Range<Id> {
        0..self.nodes.len() as Id
    }

    pub(crate) fn kind(&self, id: Id) -> Kind {
        self.node(id).kind
    }

    /// Like comparing `kind`, and false for `ABSENT`.
    pub(crate) fn is(&self, id: Id, kind: Kind) -> bool {
        id != ABSENT && self.kind(id) == kind
    }

    /// Whether it is a list or an object with something in it. False for `ABSENT`.
    pub(crate) fn has_items(&self, id: Id) -> bool {
        (self.is(id, Kind::List) || self.is(id, Kind::Object)) && !self.children(id).is_empty()
    }

    pub(crate) fn text(&self, id: Id) -> &str {
        self.span_text(widen(&self.node(id).span))
    }

    fn span_text(&self, span: Range<usize>) -> &str {
        match span.start.checked_sub(self.source.len()) {
            Some(start) => &self.embedded[start..start + span.len()],
            None => &self.source[span],
        }
    }

    pub(crate) fn children(&self, id: Id) -> &[Id] {
        let node = self.node(id);
        let count = match node.kind {
            Kind::Object => self.shapes[node.extent as usize].len(),
            _ => node.extent as usize,
        };
        &self.children[node.first_child as usize..][..count]
    }

    pub(crate) fn shape(&self, object: Id) -> usize {
        self.node(object).extent as usize
    }

    pub(crate) fn shape_count(&self) -> usize {
        self.shapes.len()
    }

    pub(crate) fn keys_of_shape(&self, shape: usize) -> &[Id] {
        &self.shape_keys[widen(&self.shapes[shape])]
    }

    pub(crate) fn keys(&self, object: Id) -> &[Id] {
        self.keys_of_shape(self.shape(object))
    }

    pub(crate) fn fields(&self, object: Id) -> impl Iterator<Item = (Id, Id)> {
        self.keys(object).iter().copied().zip(self.children(object).iter().copied())
    }

    pub(crate) fn refs(&self, id: Id) -> u32 {
        self.node(id).refs
    }

    pub(crate) fn parent(&self, id: Id) -> Id {
        self.node(id).parent
    }

    /// The key that a node first stood under, directly or within lists, or `ABSENT`.
    pub(crate) fn label(&self, id: Id) -> Id {
        self.labels.get(id as usize).copied().unwrap_or(ABSENT)
    }

    pub(crate) fn cost(&self, id: Id) -> Cost {
        self.node(id).cost.into()
    }

    /// What the whole input costs as minified JSON, on the low side.
    pub(crate) fn json_cost(&self) -> Cost {
        let mut costs: Vec<f32> = Vec::with_capacity(self.len());
        for id in 0..=self.root {
            let items = || self.children(id).iter().map(|&child| Cost::from(costs[child as usize]));
            let cost = match self.kind(id) {
                Kind::Object => {
                    items().chain(self.keys(id).iter().map(|&key| self.cost(key) + 1.0)).sum()
                }
                Kind::List => items().sum(),
                _ => self.cost(id),
            };
            costs.push(cost as f32);
        }
        costs[self.root as usize].into()
    }

    /// The node for a part of a string: a number if `may_be_number` and it is spelled like one.
    pub(crate) fn part_of(&mut self, string: Id, part: Range<usize>, may_be_number: bool) -> Id {
        let start = self.node(string).span.start as usize;
        let span = start + part.start..start + part.end;
        let text = self.span_text(span.clone());
        let is_number = may_be_number && crate::syntax::is_number(text);
        let kind = if is_number { Kind::Number } else { Kind::String };
        let hash = self.hasher.hash_one(text.as_bytes()) as u32;
        let is_same = |id| self.kind(id) == kind && self.text(id) == text;
        self.node_index.find(hash, is_same).unwrap_or_else(|| self.add_scalar(hash, kind, span))
    }

    fn add_scalar(&mut self, hash: u32, kind: Kind, span: Range<usize>) -> Id {
        let text = self.span_text(span.clone());
        let cost = match kind {
            Kind::Keyword => 1.0,
            // Three digits make a token, and so does the space or the point before them.
            Kind::Number => {
                text.split('.').map(|digits| 1 + digits.len().div_ceil(3)).sum::<usize>() as Cost
            }
            _ if text.is_empty() => 1.0,
            _ if memchr::memchr(b' ', text.as_bytes()).is_some() => estimate(text) + 1.7,
            _ => estimate(text),
        };
        self.add(hash, kind, span, cost)
    }

    fn add(&mut self, hash: u32, kind: Kind, span: Range<usize>, cost: Cost) -> Id {
        let id = self.nodes.len() as Id;
        self.nodes.push(Node {
            kind,
            span: span.start as u32..span.end as u32,
            first_child: 0,
            extent: 0,
            refs: 0,
            parent: ABSENT,
            cost: cost as f32,
        });
        self.node_index.insert(hash, id);
        id
    }
}
