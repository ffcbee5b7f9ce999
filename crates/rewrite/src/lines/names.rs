//! Names for folders and templates: how they are chosen, defined and expanded.
//!
//! ```text
//! » $parser = /home/dev/shop/src/parser
//! » $Fetched = Fetched <1> in <2> from the mirror
//! $Fetched($parser/mod.rs 12ms)
//! ```
//!
//! No name is used that the text has after a `$` of its own, so nothing needs an escape.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};

use crate::error::{Error, Result};
use crate::expand::too_large;

fn name_at(text: &str) -> &str {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    &text[..text.len() - rest.len()]
}

/// Hands out names that are not taken.
pub(super) struct Namer<'t> {
    in_text: HashSet<&'t str>,
    given: Vec<String>,
}

impl<'t> Namer<'t> {
    pub(super) fn new(text: &'t str) -> Self {
        let dollars = memchr::memchr_iter(b'$', text.as_bytes());
        Self { in_text: dollars.map(|at| name_at(&text[at + 1..])).collect(), given: Vec::new() }
    }

    /// The first of these that is free. None begins with another, as a reader would mix those up.
    pub(super) fn take(&mut self, mut names: impl Iterator<Item = String>) -> Option<String> {
        let name = names.find(|name| self.is_free(name))?;
        self.given.push(name.to_ascii_lowercase());
        Some(name)
    }

    fn is_free(&self, name: &str) -> bool {
        if !name.starts_with(|c: char| c.is_ascii_alphabetic()) || self.in_text.contains(name) {
            return false;
        }
        let lower = name.to_ascii_lowercase();
        !self.given.iter().any(|other| other.starts_with(&lower) || lower.starts_with(other))
    }
}

/// The definitions that a reader has met.
#[derive(Default)]
pub(crate) struct Names(HashMap<String, String>);

impl Names {
    /// Takes in a line of ours if it is a definition, and gives its size.
    pub(crate) fn define(&mut self, words: &str, max_bytes: usize) -> Result<Option<usize>> {
        let Some(rest) = words.strip_prefix('$') else { return Ok(None) };
        let name = name_at(rest);
        let Some(value) = rest[name.len()..].strip_prefix(" = ") else { return Ok(None) };

        let value = self.expand(value, max_bytes)?.into_owned();
        let bytes = value.len();
        self.0.insert(name.into(), value);
        Ok(Some(bytes))
    }

    /// A line with each defined name replaced. A `$` before any other word stays as it is.
    pub(crate) fn expand<'t>(&self, line: &'t str, max_bytes: usize) -> Result<Cow<'t, str>> {
        if self.0.is_empty() || !line.contains('$') {
            return Ok(line.into());
        }

        let mut text = String::new();
        let mut template = None;
        let mut rest = line;
        while let Some((before, after)) = rest.split_once('$') {
            text.push_str(before);
            let name = name_at(after);
            rest = &after[name.len()..];
            match self.0.get(name) {
                // Its arguments run to the end of the line.
                Some(value) if rest.starts_with('(') && template.is_none() => {
                    template = Some((text.len(), value));
                }
                Some(value) => text.push_str(value),
                None => text.extend(["$", name]),
            }
            if text.len() > max_bytes {
                return Err(too_large());
            }
        }
        text.push_str(rest);

        if let Some((start, template)) = template {
            let call = text.split_off(start);
            let arguments = call[1..]
                .strip_suffix(')')
                .ok_or_else(|| Error::damaged("expected `)` at the end of the line"))?;
            fill(&mut text, template, &arguments.split(' ').collect::<Vec<_>>(), max_bytes)?;
        }
        Ok(text.into())
    }
}

/// Appends a template with its holes filled.
fn fill(text: &mut String, template: &str, arguments: &[&str], max_bytes: usize) -> Result<()> {
    let mut rest = template;
    while let Some((before, after)) = rest.split_once('<') {
        text.push_str(before);
        rest = after;
        let Some(number) = hole_at(after) else {
            text.push('<');
            continue;
        };

        let argument = arguments
            .get(number - 1)
            .ok_or_else(|| Error::damaged(format!("expected a value for <{number}>")))?;
        text.push_str(argument);
        rest = &after[2..];
        if text.len() > max_bytes {
            return Err(too_large());
        }
    }
    text.push_str(rest);
    Ok(())
}

/// The number of the hole whose `<` stands just before this text.
pub(super) fn hole_at(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [digit @ b'1'..=b'9', b'>', ..] => Some(usize::from(digit - b'0')),
        _ => None,
    }
}
