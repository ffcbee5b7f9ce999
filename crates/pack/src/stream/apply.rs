//! Carries out edits on minified JSON, opening only the lists and objects that they reach into.

use std::borrow::Cow;

use super::edit::{Action, Edit, Step};
use crate::error::{Error, ErrorKind, Result, excerpt};
use crate::json::escape::{push_escaped, unescape};
use crate::json::parts::{field, inner, parts, tokens};
use crate::limits::{MAX_DEPTH, MAX_INPUT_BYTES};

/// How many items and bytes the edits of one frame may pass over, beside a few passes over the whole.
pub(super) const MAX_WORK: usize = 1 << 26;

/// A value under edit, which stays text until an edit reaches into it.
enum Node<'a> {
    Closed(Cow<'a, str>),
    /// Its opening bracket, and each item after its key, if it has one.
    Open(char, Vec<Item<'a>>),
}

type Item<'a> = (Cow<'a, str>, Node<'a>);

/// `frame` is the text that the edits were read from.
pub(super) fn apply(base: &str, edits: &[Edit], frame: &str) -> Result<String> {
    let mut root = Node::Closed(base.into());
    let mut editor = Editor { frame, work: MAX_WORK + 16 * (base.len() + frame.len()), at: 0 };
    editor.apply_all(&mut root, edits, 0)?;
    let json = root.to_json();

    // Values that are set deep within others could nest past the limit.
    crate::json::minify(&json)
        .map_err(|error| Error::new(error.kind(), error.message()).at(frame, editor.at))?;
    Ok(json)
}

/// A value with one text for another in every string. `None` if that exceeds the limit on size.
pub(super) fn replaced(json: &str, old: &str, new: &str) -> Option<String> {
    let mut out = String::with_capacity(json.len());
    for (key, token) in tokens(json) {
        // Keys are never changed.
        let is_value = key.is_some();
        if is_value
            && !old.is_empty()
            && let Some(text) = inner(token).map(unescape)
            && text.contains(old)
        {
            let added = text.matches(old).count().checked_mul(new.len())?;
            if out.len() + added > MAX_INPUT_BYTES {
                return None;
            }
            out.push('"');
            push_escaped(&mut out, &text.replace(old, new));
            out.push('"');
        } else {
            out.push_str(token);
        }
    }
    Some(out)
}

fn list_items(rows: &[String]) -> impl Iterator<Item = Item<'_>> {
    rows.iter().map(|row| (Cow::Borrowed(""), Node::Closed(row.into())))
}

impl<'a> Node<'a> {
    /// Its items, if it opens with this bracket.
    fn open(&mut self, wanted: char) -> Option<&mut Vec<Item<'a>>> {
        match self {
            Self::Closed(Cow::Borrowed(json)) if json.starts_with(wanted) => {
                let items =
                    parts(json).map(|(key, value)| (key.into(), Self::Closed(value.into())));
                *self = Self::Open(wanted, items.collect());
            }
            Self::Closed(Cow::Owned(json)) if json.starts_with(wanted) => {
                // This text is dropped as the node opens, so its items need copies.
                let items = parts(json).map(|(key, value)| {
                    (key.to_owned().into(), Self::Closed(value.to_owned().into()))
                });
                *self = Self::Open(wanted, items.collect());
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
            if index > 0 {
                out.push(',');
            }
            if !key.is_empty() {
                out.push_str(key);
                out.push(':');
            }
            value.write(out);
        }
        out.push(if opener == '{' { '}' } else { ']' });
    }
}

struct Editor<'f> {
    frame: &'f str,
    /// How much more work the frame's edits may do.
    work: usize,
    /// Where the present edit stands.
    at: usize,
}

impl Editor<'_> {
    fn mismatch(&self, cause: String) -> Error {
        Error::new(ErrorKind::Sequence, format!("this edit doesn't fit its base: {cause}"))
            .at(self.frame, self.at)
            .with_hint("the frame belongs to another stream, or has been changed")
    }

    fn over_limit(&self) -> Error {
        Error::new(ErrorKind::Limit, "the edits pass the limit on work, size or depth")
            .at(self.frame, self.at)
            .with_hint("send the whole value")
    }

    fn spend(&mut self, work: usize) -> Result<()> {
        self.work = self.work.checked_sub(work).ok_or_else(|| self.over_limit())?;
        Ok(())
    }

    fn apply_all<'a>(
        &mut self,
        node: &mut Node<'a>,
        edits: &'a [Edit],
        depth: usize,
    ) -> Result<()> {
        for edit in edits {
            self.at = edit.at;
            self.apply_at(node, &edit.path, &edit.action, depth)?;
        }
        Ok(())
    }

    /// Follows a path, and carries out the action at its end.
    fn apply_at<'a>(
        &mut self,
        node: &mut Node<'a>,
        path: &'a [Step],
        action: &'a Action,
        depth: usize,
    ) -> Result<()> {
        let Some((step, rest)) = path.split_first() else { return self.act(node, action, depth) };
        if depth == MAX_DEPTH {
            return Err(self.over_limit());
        }

        let items = self.items(node, if matches!(step, Step::Key(_)) { '{' } else { '[' })?;
        let place = self.find(items, step)?;
        let len = items.len();

        // What adds, removes or moves an item is done here, in the item's holder.
        match (place, step, action) {
            (_, Step::Rows(rows), Action::Remove)
                if rest.is_empty() && rows.start < rows.end && rows.end <= len =>
            {
                drop(items.drain(rows.clone()));
            }
            (None, Step::Key(key), Action::Set(value)) if rest.is_empty() => {
                items.push((key.into(), Node::Closed(value.into())));
            }
            (None, ..) => return Err(self.mismatch(why_missing(step, len))),
            (Some(place), _, Action::Remove) if rest.is_empty() => drop(items.remove(place)),
            (Some(place), _, Action::Move(to)) if rest.is_empty() && *to < len => {
                let item = items.remove(place);
                items.insert(*to, item);
            }
            (Some(place), ..) => {
                return self.apply_at(&mut items[place].1, rest, action, depth + 1);
            }
        }
        self.spend(len / 8)
    }

    fn items<'n, 'a>(
        &mut self,
        node: &'n mut Node<'a>,
        opener: char,
    ) -> Result<&'n mut Vec<Item<'a>>> {
        self.spend(node.unread())?;
        let wanted = if opener == '{' { "an object" } else { "a list" };
        node.open(opener).ok_or_else(|| self.mismatch(format!("the value there is not {wanted}")))
    }

    fn find(&mut self, items: &[Item], step: &Step) -> Result<Option<usize>> {
        match step {
            Step::Place(place) if *place < items.len() => Ok(Some(*place)),
            Step::Place(_) | Step::Rows(_) => Ok(None),
            Step::Key(key) => {
                let place = items.iter().position(|(own_key, _)| own_key == key);
                self.spend(place.unwrap_or(items.len()))?;
                Ok(place)
            }
            Step::Row(key, value) => {
                let place = items.iter().position(|(_, row)| row.has_field(key, value));
                let passed = &items[..place.unwrap_or(items.len())];
                let read: usize = passed.iter().map(|(_, row)| row.unread() / 64).sum();
                self.spend(4 * passed.len() + read)?;
                Ok(place)
            }
        }
    }

    /// Carries out an action on the value that its path leads to.
    fn act<'a>(&mut self, node: &mut Node<'a>, action: &'a Action, depth: usize) -> Result<()> {
        match (action, &mut *node) {
            (Action::Set(value), _) => *node = Node::Closed(value.into()),
            (Action::Within(edits), _) => self.apply_all(node, edits, depth)?,
            (Action::Append(more), Node::Closed(text)) if text.starts_with('"') => {
                let string = if let [only] = &more[..] { inner(only) } else { None };
                let Some(more) = string else {
                    return Err(self.mismatch("only a string is appended to a string".into()));
                };
                let text = text.to_mut();
                text.insert_str(text.len() - 1, more);
            }
            (Action::Append(more), _) => self.items(node, '[')?.extend(list_items(more)),
            (Action::Insert(place, more), _) => {
                let items = self.items(node, '[')?;
                if *place > items.len() {
                    return Err(self.mismatch(why_missing(&Step::Place(*place), items.len())));
                }
                items.splice(place..place, list_items(more));
                self.spend(items.len() / 8)?;
            }
            (Action::Replace(old, new), _) => {
                let json = replaced(&node.to_json(), old, new).ok_or_else(|| self.over_limit())?;
                self.spend(json.len())?;
                *node = Node::Closed(json.into());
            }
            (Action::Move(_) | Action::Remove, _) => {
                return Err(self.mismatch("there is no such place to move it to".into()));
            }
        }
        Ok(())
    }
}

fn why_missing(step: &Step, len: usize) -> String {
    match step {
        Step::Key(key) => format!("there is no key {}", excerpt(key)),
        Step::Row(key, value) => format!("no row has {} as {}", excerpt(value), excerpt(key)),
        Step::Place(_) | Step::Rows(_) => {
            format!("the list has {len} items, and a range of them can only be removed")
        }
    }
}
