//! Where each value of a request stands, found in one pass. Opening it level by level would read its long strings five times.

use std::ops::Range;

/// Nothing that we look for lies deeper.
const MAX_DEPTH: usize = 10;

pub(super) struct Node {
    /// With its quotes. Empty for an item of a list.
    pub(super) key: Range<usize>,
    pub(super) value: Range<usize>,
    /// The node after its last descendant.
    next: usize,
}

/// The values in the order in which they begin. The first is the request.
pub(super) struct Tape<'r> {
    pub(super) text: &'r str,
    pub(super) nodes: Vec<Node>,
}

impl<'r> Tape<'r> {
    /// `text` must be valid JSON.
    pub(super) fn of(text: &'r str) -> Self {
        let bytes = text.as_bytes();
        let mut nodes: Vec<Node> = Vec::new();
        let mut open: Vec<usize> = Vec::new();
        let mut depth = 0;
        let mut key = 0..0;
        let mut at = 0;

        while let Some(&byte) = bytes.get(at) {
            let start = at;
            at = token_end(bytes, start);
            match byte {
                b' ' | b'\t' | b'\r' | b'\n' | b',' | b':' => {}
                b'}' | b']' => {
                    depth -= 1;
                    if depth <= MAX_DEPTH
                        && let Some(index) = open.pop()
                    {
                        nodes[index].value.end = at;
                        nodes[index].next = nodes.len();
                    }
                }
                // Values below the limit get no nodes, but their brackets must be counted.
                b'{' | b'[' if depth > MAX_DEPTH => depth += 1,
                _ if depth > MAX_DEPTH => {}
                b'"' if bytes[at..].trim_ascii_start().starts_with(b":") => key = start..at,
                _ => {
                    if byte == b'{' || byte == b'[' {
                        open.push(nodes.len());
                        depth += 1;
                    }
                    nodes.push(Node {
                        key: std::mem::take(&mut key),
                        value: start..at,
                        next: nodes.len() + 1,
                    });
                }
            }
        }
        Self { text, nodes }
    }

    /// The members of an object, or the items of a list.
    pub(super) fn children(&self, index: usize) -> impl Iterator<Item = usize> {
        let end = self.nodes[index].next;
        let mut next = index + 1;
        std::iter::from_fn(move || {
            if next >= end {
                return None;
            }
            let child = next;
            next = self.nodes[child].next;
            Some(child)
        })
    }

    pub(super) fn key(&self, index: usize) -> &'r str {
        &self.text[self.nodes[index].key.clone()]
    }

    pub(super) fn value(&self, index: usize) -> &'r str {
        &self.text[self.nodes[index].value.clone()]
    }
}

/// Where the first item begins of the first list that has one of these keys, in the request or in its envelope.
///
/// It reads no further than that, and `text` need not be valid.
pub(super) fn find_first_item(text: &str, keys: &[&str]) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut depth = 0_usize;
    let mut last_string = "";
    let mut at = 0;

    while let Some(&byte) = bytes.get(at) {
        let start = at;
        at = token_end(bytes, start);
        match byte {
            b'"' => last_string = text.get(start + 1..at - 1)?,
            b'[' if depth <= 2 && keys.contains(&last_string) => {
                return Some(bytes.len() - bytes[at..].trim_ascii_start().len());
            }
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth = depth.checked_sub(1)?,
            _ => {}
        }
    }
    None
}

/// Where the string, the word or the single byte ends that begins at `start`.
fn token_end(bytes: &[u8], start: usize) -> usize {
    if bytes[start] == b'"' {
        return string_end(bytes, start + 1);
    }
    let word = bytes[start..]
        .iter()
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte));
    start + word.count().max(1)
}

fn string_end(bytes: &[u8], content: usize) -> usize {
    for offset in memchr::memchr_iter(b'"', &bytes[content..]) {
        let quote = content + offset;
        // A quote after an odd number of backslashes is escaped.
        let backslashes = bytes[..quote].iter().rev().take_while(|&&byte| byte == b'\\').count();
        if backslashes % 2 == 0 {
            return quote + 1;
        }
    }
    bytes.len()
}
