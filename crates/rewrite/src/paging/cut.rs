//! Takes the first part of a JSON value, and says where the rest is.

use tersely_pack::internal::{pointer_step, raw};

use super::error::PageError;

/// Each layer that is cut adds a line to the notice. What lies deeper is left for the next call.
const MAX_CUT_LAYERS: usize = 4;
const MAX_DEPTH: usize = 32;
/// How many large members of an object are shown side by side.
const MAX_LARGE_MEMBERS: usize = 3;
/// A value of up to this many bytes is never cut, as the notice would be longer than the value.
const MAX_UNCUT_BYTES: usize = 64;
/// An error lists the keys of an object that has at most this many.
const MAX_LISTED_KEYS: usize = 40;

/// What a page shows of one list, object or string.
#[derive(Debug)]
pub(super) struct Shown {
    pub(super) pointer: String,
    pub(super) unit: &'static str,
    pub(super) range: std::ops::Range<usize>,
    pub(super) total: usize,
}

/// The outermost layer of a value. A list's items have no keys, and keys keep their quotes.
pub(super) enum Layer<'j> {
    List(Vec<Member<'j>>),
    Object(Vec<Member<'j>>),
    Text(String),
    Other(&'j str),
}

type Member<'j> = (&'j str, &'j str);

impl<'j> Layer<'j> {
    pub(super) fn of(json: &'j str) -> Self {
        let layer = match json.as_bytes().first() {
            Some(b'[') => raw::items(json).map(Self::list),
            Some(b'{') => raw::members(json).map(Self::Object),
            Some(b'"') => raw::text(json).map(Self::Text),
            _ => None,
        };
        layer.unwrap_or(Self::Other(json))
    }

    fn list(items: Vec<&'j str>) -> Self {
        Self::List(items.into_iter().map(|item| ("", item)).collect())
    }

    /// What it has, for a model that asked for a part that isn't there.
    fn describe(&self) -> String {
        if let Self::Object(members) = self
            && members.len() <= MAX_LISTED_KEYS
        {
            let keys: Vec<_> = members.iter().map(|(key, _)| *key).collect();
            return format!("the keys {:.1000}", keys.join(", "));
        }
        let (count, unit) = self.size();
        format!("{count} {unit}")
    }

    /// How many parts it has, and what they are called.
    pub(super) fn size(&self) -> (usize, &'static str) {
        match self {
            Self::List(items) => (items.len(), "rows"),
            Self::Object(members) => (members.len(), "keys"),
            Self::Text(text) => (text.chars().count(), "characters"),
            Self::Other(_) => (0, "parts"),
        }
    }

    fn child(&self, step: &str) -> Option<&'j str> {
        let (_, value) = match self {
            Self::List(items) => items.get(step.parse::<usize>().ok()?)?,
            Self::Object(members) => {
                members.iter().find(|(key, _)| step_to(key).as_deref() == Some(step))?
            }
            Self::Text(_) | Self::Other(_) => return None,
        };
        Some(value)
    }

    /// The step of a pointer to a part. A repeated key has none after its first use.
    fn step(&self, place: usize) -> Option<String> {
        let Self::Object(members) = self else { return Some(place.to_string()) };
        let (key, _) = members[place];
        let is_repeated = members[..place].iter().any(|(earlier, _)| *earlier == key);
        if is_repeated { None } else { step_to(key) }
    }
}

fn step_to(key: &str) -> Option<String> {
    Some(pointer_step(&raw::text(key)?))
}

/// The part of minified JSON that a JSON Pointer names.
pub(super) fn find<'j>(json: &'j str, pointer: &str) -> Result<&'j str, PageError> {
    if !pointer.is_empty() && !pointer.starts_with('/') {
        return Err(PageError::MalformedPointer);
    }

    let mut found = json;
    let mut reached = 0;
    for step in pointer.split('/').skip(1) {
        let layer = Layer::of(found);
        let Some(child) = layer.child(step) else {
            return Err(PageError::NoSuchPart {
                step: step.into(),
                parent: pointer[..reached].into(),
                parts: layer.describe(),
            });
        };
        found = child;
        reached += 1 + step.len();
    }
    Ok(found)
}

/// Cuts a value, and gathers what it shows of each part that is not whole.
#[derive(Default)]
pub(super) struct Cutter {
    pub(super) shown: Vec<Shown>,
    depth: usize,
    cut_layers: usize,
}

impl Cutter {
    /// About `room` bytes of a value from its part `offset` on, and always something.
    pub(super) fn cut(
        &mut self,
        layer: &Layer,
        pointer: &str,
        offset: usize,
        room: usize,
    ) -> String {
        // A value's notice goes before those of its parts.
        let first_notice = self.shown.len();
        let is_too_deep = self.depth == MAX_DEPTH || self.cut_layers == MAX_CUT_LAYERS;

        let (json, taken) = match layer {
            Layer::Other(json) => return (*json).into(),
            Layer::List(_) if is_too_deep => ("[]".into(), 0),
            Layer::Object(_) if is_too_deep => ("{}".into(), 0),
            Layer::Text(text) => {
                let rest = from_char(text, offset);
                let part = &rest[..rest.ceil_char_boundary(room.max(1))];
                (serde_json::Value::from(part).to_string(), part.chars().count())
            }
            Layer::List(items) => {
                let parts = self.members(layer, items, pointer, offset, room);
                (format!("[{}]", parts.join(",")), parts.len())
            }
            Layer::Object(members) => {
                let parts = self.members(layer, members, pointer, offset, room);
                (format!("{{{}}}", parts.join(",")), parts.len())
            }
        };

        let (total, unit) = layer.size();
        if taken < total {
            let shown =
                Shown { pointer: pointer.into(), unit, range: offset..offset + taken, total };
            self.shown.insert(first_notice, shown);
        }
        json
    }

    /// The members from `offset` on that get any room, each as JSON.
    fn members(
        &mut self,
        parent: &Layer,
        members: &[Member],
        pointer: &str,
        offset: usize,
        room: usize,
    ) -> Vec<String> {
        let rest = &members[offset.min(members.len())..];
        let rooms = match parent {
            Layer::Object(_) => side_by_side(rest, room).unwrap_or_else(|| in_order(rest, room)),
            _ => in_order(rest, room),
        };

        let outer_cut_layers = self.cut_layers;
        if rooms.len() < members.len() {
            self.cut_layers += 1;
        }
        let mut parts = Vec::with_capacity(rooms.len());
        for (place, room) in (offset..members.len()).zip(rooms) {
            parts.push(self.member(parent, members[place], pointer, place, room));
        }
        self.cut_layers = outer_cut_layers;
        parts
    }

    fn member(
        &mut self,
        parent: &Layer,
        (key, value): Member,
        pointer: &str,
        place: usize,
        room: usize,
    ) -> String {
        // A value that no pointer can name stays whole, as the model couldn't ask for its rest.
        let mut part = None;
        if value.len() > room
            && let Some(step) = parent.step(place)
        {
            self.depth += 1;
            part = Some(self.cut(&Layer::of(value), &format!("{pointer}/{step}"), 0, room));
            self.depth -= 1;
        }

        let value = part.as_deref().unwrap_or(value);
        if key.is_empty() { value.into() } else { format!("{key}:{value}") }
    }
}

/// A text from its character number `offset` on.
pub(super) fn from_char(text: &str, offset: usize) -> &str {
    text.char_indices().nth(offset).map_or("", |(at, _)| &text[at..])
}

fn size((key, value): &Member) -> usize {
    key.len() + value.len() + 1
}

/// The room for each of the first members: all that fit whole, or else a part of one.
fn in_order(members: &[Member], room: usize) -> Vec<usize> {
    let mut used = 0;
    let mut count = 0;
    for member in members {
        used += size(member);
        if used > room {
            break;
        }
        count += 1;
    }

    if count == 0 { vec![room.max(MAX_UNCUT_BYTES)] } else { vec![usize::MAX; count] }
}

/// The room for each member where a few are large, so that a `total` or `cursor` after the rows is shown.
fn side_by_side(members: &[Member], room: usize) -> Option<Vec<usize>> {
    let max_small = (room / 4).max(MAX_UNCUT_BYTES);
    let large_count = members.iter().filter(|(_, value)| value.len() > max_small).count();
    let small_bytes: usize =
        members.iter().filter(|(_, value)| value.len() <= max_small).map(size).sum();
    if !(1..=MAX_LARGE_MEMBERS).contains(&large_count) || small_bytes > room / 2 {
        return None;
    }

    let share = (room - small_bytes) / large_count;
    let rooms =
        members.iter().map(|(_, value)| if value.len() > max_small { share } else { usize::MAX });
    Some(rooms.collect())
}
