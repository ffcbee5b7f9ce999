//! A YAML document as a tree with offsets. Every scalar stays text, so `no` and `1.10` are kept as written.

use granit_parser::{Event, Parser};
use tersely_pack::internal::without_bom;

use crate::message::check_size;
use crate::problem::{Problem, Result};
use crate::text::offset_in;

/// Far more than the four levels that a vocabulary file needs.
const MAX_DEPTH: usize = 16;

pub(super) struct Node {
    pub(super) at: usize,
    pub(super) content: Content,
}

pub(super) enum Content {
    Text(String),
    List(Vec<Node>),
    /// Keys and values in turn.
    Map(Vec<Node>),
}

impl Node {
    pub(super) fn text(&self) -> Option<&str> {
        if let Content::Text(text) = &self.content { Some(text) } else { None }
    }

    pub(super) fn pairs(&self) -> Option<&[[Self; 2]]> {
        if let Content::Map(nodes) = &self.content { Some(nodes.as_chunks().0) } else { None }
    }
}

/// Reads the one document of a YAML text.
pub(super) fn read(text: &str) -> Result<Node> {
    check_size(text)?;

    // An empty document, as after a final `---`, doesn't count.
    let mut documents = read_documents(text)?.into_iter().filter(|node| node.text() != Some(""));
    let Some(only) = documents.next() else {
        let hint = "give it `domain`, `description` and `entries`";
        return Err(bad_yaml("the file is empty", hint, 0));
    };
    if let Some(second) = documents.next() {
        let hint = "put each domain in its own file";
        return Err(bad_yaml("the file has a second document", hint, second.at));
    }
    Ok(only)
}

fn read_documents(text: &str) -> Result<Vec<Node>> {
    // Offsets refer to the caller's text, so they count a byte order mark.
    let yaml = without_bom(text);
    let start = offset_in(text, yaml);

    let mut tree = TreeBuilder::default();
    for event in Parser::new_from_str(yaml) {
        let (event, span) = event.map_err(|error| {
            let at = start + error.marker().byte_offset().unwrap_or(0);
            bad_yaml(&error.info(), "fix the YAML; quote a text that has `: ` or ` #`", at)
        })?;

        let at = start + span.start.byte_offset().unwrap_or(0);
        match event {
            Event::Scalar { value, .. } => {
                tree.add(Node { at, content: Content::Text(value.into()) });
            }
            Event::SequenceStart { .. } => tree.open(at, Content::List(Vec::new()))?,
            Event::MappingStart { .. } => tree.open(at, Content::Map(Vec::new()))?,
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => tree.close(),
            Event::Alias { .. } => {
                return Err(bad_yaml("a vocabulary has no aliases", "write the value out", at));
            }
            _ => {}
        }
    }
    Ok(tree.documents)
}

#[derive(Default)]
struct TreeBuilder {
    /// The lists and maps that have begun and not yet ended, outermost first.
    unfinished: Vec<Node>,
    documents: Vec<Node>,
}

impl TreeBuilder {
    fn open(&mut self, at: usize, content: Content) -> Result<()> {
        if self.unfinished.len() == MAX_DEPTH {
            let message = format!("the YAML nests deeper than the limit of {MAX_DEPTH}");
            return Err(Problem::new("limit", message, "flatten it").at(at));
        }

        self.unfinished.push(Node { at, content });
        Ok(())
    }

    fn close(&mut self) {
        if let Some(node) = self.unfinished.pop() {
            self.add(node);
        }
    }

    /// Adds a finished node to the innermost list or map, or else as a document.
    fn add(&mut self, node: Node) {
        match self.unfinished.last_mut().map(|parent| &mut parent.content) {
            Some(Content::List(nodes) | Content::Map(nodes)) => nodes.push(node),
            _ => self.documents.push(node),
        }
    }
}

fn bad_yaml(message: &str, hint: &str, at: usize) -> Problem {
    Problem::new("yaml", message, hint).at(at)
}
