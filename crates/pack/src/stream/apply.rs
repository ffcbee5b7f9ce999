//! Carries out edits on minified JSON, opening only the lists and objects that they reach into.

use std::borrow::Cow;

use super::edit::{Action, Edit, Step};
use crate::error::{Error, ErrorKind, Result, excerpt};
use crate::json::escape::{push_escaped, unescape};
use crate::json::parts::{field, inner, parts, tokens};
use crate::limits::{MAX_DEPTH, MAX_INPUT_BYTES};

/// How many items and bytes the edits of one frame may pass over, beside a few passes over the whole.
pub(super) const MOST_WORK: usize = 1 << 26;

enum Node<'a> {
    Closed(Cow<'a, str>),
    /// Its opening bracket, and each item after its key, if it has one.
    Open(char, Vec<Item<'a>>),
}

type Item<'a> = (Cow<'a, str>, Node<'a>);

/// `frame` is the text that the edits were read from.
pub(super) fn apply(base: &str, edits: &[Edit], frame: &str) -> Result<String> {
    let mut root = Node::Closed(base.into());
    let mut editor = Editor { frame, work: MOST_WORK + 16 * (base.len() + frame.len()), at: 0 };
    editor.all(&mut root, edits, 0)?;
    let json = root.to_json();
    // Values that are set deep within others could nest past the limit.
    crate::json::minify(&json)
        .map_err(|error| Error::new(error.kind(), error.message()).at(frame, editor.at))?;
    Ok(json)
}

/// A value with one text for another in every string. `None` if that passes the limit on size.
pub(super) fn replaced(json: &str, old: &str, new: &str) -> Option<String> {
    let mut out = String::with_capacity(json.len());
    for (key, token) in tokens(json) {
        match inner(token).filter(|_| key.is_some() && !old.is_empty()).map(unescape) {
            Some(text) if text.contains(old) => {
                (out.len() + text.matches(old).count().checked_mul(new.len())? <= MAX_INPUT_BYTES)
                    .then_some(())?;
                out.push('"');
                push_escaped(&mut out, &text.replace(old, new));
                out.push('"');
            }
            _ => out.push_str(token),
        }
    }
    Some(out)
}

impl<'a> Node<'a> {
    /// Its items, if it opens with this bracket.
    fn open(&mut self, wanted: char) -> Option<&mut Vec<Item<'a>>> {
        match self {
            Self::Closed(Cow::Borrowed(json)) if json.starts_with(wanted) => {
                *self = Self::Open(
                    wanted,
                    parts(json)
                        .map(|(key, value)| (key.into(), Self::Closed(value.into())))
                        .collect(),
                );
            }
            Self::Closed(Cow::Owned(json)) if json.starts_with(wanted) => {
                *self = Self::Open(
                    wanted,
                    parts(json)
                        .map(|(key, value)| {
                            (key.to_owned().into(), Self::Closed(value.to_owned().into()))
                        })
                        .collect(),
                );
            }
            _ => {}
        }
        match self {
            Self::Open(opener, items) if *opener == wanted => Some(items),
            _ => None,
        }
    }

    /// The bytes that opening it would read.
    fn unread(&self) -> usize {
        if let Self::Closed(json) = self { json.len() } else { 0 }
    }

    fn has_field(&self, key: &str, value: &str) -> bool {
        match self {
            Self::Closed(json) => field(json, key) == Some(value),
            Self::Open(_, items) => items
                .iter()
                .find(|item| item.0 == key)
                .is_some_and(|item| item.1.to_json() == value),
        }
    }

    fn to_json(&self) -> String {
        let mut out = String::new();
        self.write(&mut out);
        out
    }

    fn write(&self, out: &mut String) {
        let (opener, items) = match self {
            Self::Closed(json) => return out.push_str(json),
            Self::Open(opener, items) => (*opener, items),
        };
        out.push(opener);
        for (index, (key, value)) in items.iter().enumerate() {
            out.extend([
                if index > 0 { "," } else { "" },
                key,
                if key.is_empty() { "" } else { ":" },
            ]);
            value.write(out);
        }
        out.push(if opener == '{' { '}' } else { ']' });
    }
}

struct Editor<'f> {
    frame: &'f str,
    work: usize,
    /// Where the present edit stands.
    at: usize,
}

impl Editor<'_> {
    fn misfit(&self, cause: String) -> Error {
        Error::new(ErrorKind::Sequence, format!("this edit doesn't fit its base: {cause}"))
            .at(self.frame, self.at)
            .with_hint("the frame belongs to another stream, or has been changed")
    }

    fn too_much(&self) -> Error {
        Error::new(ErrorKind::Limit, "the edits pass the limit on work, size or depth")
            .at(self.frame, self.at)
            .with_hint("send the whole value")
    }

    fn spend(&mut self, work: usize) -> Result<()> {
        self.work = self.work.checked_sub(work).ok_or_else(|| self.too_much())?;
        Ok(())
    }

    fn all<'a>(&mut self, node: &mut Node<'a>, edits: &'a [Edit], depth: usize) -> Result<()> {
        edits.iter().try_for_each(|edit| {
            self.at = edit.at;
            self.one(node, &edit.path, &edit.action, depth)
        })
    }

    fn one<'a>(
        &mut self,
        node: &mut Node<'a>,
        path: &'a [Step],
        action: &'a Action,
        depth: usize,
    ) -> Result<()> {
        let Some((step, rest)) = path.split_first() else { return self.act(node, action, depth) };
        if depth == MAX_DEPTH {
            return Err(self.too_much());
        }
        let items = self.items(node, if matches!(step, Step::Key(_)) { '{' } else { '[' })?;
        let (place, len) = (self.find(items, step)?, items.len());
        match (place, step, action) {
            (_, Step::Rows(rows), Action::Remove)
                if rest.is_empty() && rows.start < rows.end && rows.end <= len =>
            {
                drop(items.drain(rows.clone()));
            }
            (None, Step::Key(key), Action::Set(value)) if rest.is_empty() => {
                items.push((key.into(), Node::Closed(value.into())));
            }
            (None, ..) => return Err(self.misfit(absence(step, len))),
            (Some(place), _, Action::Remove) if rest.is_empty() => drop(items.remove(place)),
            (Some(place), _, Action::Move(to)) if rest.is_empty() && *to < len => {
                let item = items.remove(place);
                items.insert(*to, item);
            }
            (Some(place), ..) => return self.one(&mut items[place].1, rest, action, depth + 1),
        }
        self.spend(len / 8)
    }

    fn items<'n, 'a>(
        &mut self,
        node: &'n mut Node<'a>,
        opener: char,
    ) -> Result<&'n mut Vec<Item<'a>>> {
        self.spend(node.unread())?;
        node.open(opener).ok_or_else(|| {
            self.misfit(format!(
                "the value there is not {}",
                if opener == '{' { "an object" } else { "a list" }
            ))
        })
    }

    fn find(&mut self, items: &[Item], step: &Step) -> Result<Option<usize>> {
        let (place, each) = match step {
            Step::Place(place) => return Ok(Some(*place).filter(|&place| place < items.len())),
            Step::Rows(_) => return Ok(None),
            Step::Key(key) => (items.iter().position(|item| item.0 == *key), 1),
            Step::Row(key, value) => {
                (items.iter().position(|item| item.1.has_field(key, value)), 4)
            }
        };
        let passed = &items[..place.unwrap_or(items.len())];
        let read = if each > 1 { passed.iter().map(|item| item.1.unread() / 64).sum() } else { 0 };
        self.spend(each * passed.len() + read).map(|()| place)
    }

    fn act<'a>(&mut self, node: &mut Node<'a>, action: &'a Action, depth: usize) -> Result<()> {
        let rows = |rows: &'a [String]| {
            rows.iter().map(|row| (Cow::Borrowed(""), Node::Closed(row.into())))
        };
        match (action, &mut *node) {
            (Action::Set(value), _) => *node = Node::Closed(value.into()),
            (Action::Within(edits), _) => self.all(node, edits, depth)?,
            (Action::Append(more), Node::Closed(text)) if text.starts_with('"') => {
                let more = more.first().filter(|_| more.len() == 1).and_then(|more| inner(more));
                let more = more
                    .ok_or_else(|| self.misfit("only a string is appended to a string".into()))?;
                let text = text.to_mut();
                text.insert_str(text.len() - 1, more);
            }
            (Action::Append(more), _) => self.items(node, '[')?.extend(rows(more)),
            (Action::Insert(place, more), _) => {
                let items = self.items(node, '[')?;
                items
                    .get(..*place)
                    .ok_or_else(|| self.misfit(absence(&Step::Place(*place), items.len())))?;
                items.splice(place..place, rows(more));
                self.spend(items.len() / 8)?;
            }
            (Action::Replace(old, new), _) => {
                let json = replaced(&node.to_json(), old, new).ok_or_else(|| self.too_much())?;
                self.spend(json.len())?;
                *node = Node::Closed(json.into());
            }
            (Action::Move(_) | Action::Remove, _) => {
                return Err(self.misfit("there is no such place to move it to".into()));
            }
        }
        Ok(())
    }
}

fn absence(step: &Step, len: usize) -> String {
    match step {
        Step::Key(key) => format!("there is no key {}", excerpt(key)),
        Step::Row(key, value) => format!("no row has {} as {}", excerpt(value), excerpt(key)),
        Step::Place(_) | Step::Rows(_) => {
            format!("the list has {len} items, and a range of them can only be removed")
        }
    }
}
