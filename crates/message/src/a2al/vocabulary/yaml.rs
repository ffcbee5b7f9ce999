//! A YAML document as a tree with places. Every scalar stays text, so `no` and `1.10` are kept as written.

use granit_parser::{Event, Marker, Parser};

use crate::message::check_size;
use crate::problem::{Problem, Result};

/// A vocabulary nests four deep.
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

pub(super) fn read(text: &str) -> Result<Node> {
    check_size(text)?;
    let yaml = text.trim_start_matches('\u{feff}');
    let offset = |marker: &Marker| text.len() - yaml.len() + marker.byte_offset().unwrap_or(0);
    let refuse = |message: &str, hint: &str, at| Problem::new("yaml", message, hint).at(at);
    let (mut open, mut documents) = (Vec::<Node>::new(), Vec::new());
    for event in Parser::new_from_str(yaml) {
        let (event, span) = event.map_err(|error| {
            refuse(
                &error.info(),
                "mend the YAML; quote a text that has `: ` or ` #`",
                offset(error.marker()),
            )
        })?;
        let at = offset(&span.start);
        let finished = match event {
            Event::Scalar { value, .. } => Some(Node { at, content: Content::Text(value.into()) }),
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => open.pop(),
            Event::SequenceStart { .. } | Event::MappingStart { .. } if open.len() == MAX_DEPTH => {
                return Err(Problem::new(
                    "limit",
                    format!("the YAML nests deeper than the limit of {MAX_DEPTH}"),
                    "flatten it",
                )
                .at(at));
            }
            Event::SequenceStart { .. } | Event::MappingStart { .. } => {
                let content = if matches!(event, Event::MappingStart { .. }) {
                    Content::Map
                } else {
                    Content::List
                };
                open.push(Node { at, content: content(Vec::new()) });
                None
            }
            Event::Alias { .. } => {
                return Err(refuse("a vocabulary has no aliases", "write the value out", at));
            }
            _ => None,
        };
        match open.last_mut().map(|parent| &mut parent.content) {
            Some(Content::List(nodes) | Content::Map(nodes)) => nodes.extend(finished),
            _ => documents.extend(finished),
        }
    }
    let mut documents = documents.into_iter().filter(|document| document.text() != Some(""));
    match (documents.next(), documents.next()) {
        (Some(only), None) => Ok(only),
        (None, _) => {
            Err(refuse("the file is empty", "give it `domain`, `description` and `entries`", 0))
        }
        (_, Some(second)) => Err(refuse(
            "the file has a second document",
            "put each domain in its own file",
            second.at,
        )),
    }
}
