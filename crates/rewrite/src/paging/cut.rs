//! Takes the first part of a JSON value, and says where the rest is.

use tersely_pack::internal::{pointer_step, raw};

/// Each level that is cut adds a line to the notice. What lies deeper is left for the next call.
const MOST_CUT_LEVELS: usize = 4;
const DEEPEST: usize = 32;
/// How many large members of an object are shown side by side.
const MOST_LARGE: usize = 3;

/// What a page shows of one list, object or string.
#[derive(Debug)]
pub(super) struct Shown {
    pub(super) pointer: String,
    pub(super) unit: &'static str,
    pub(super) range: std::ops::Range<usize>,
    pub(super) total: usize,
}

/// One level of a value. A list's items have no keys, and keys keep their quotes.
pub(super) enum Level<'j> {
    List(Vec<Member<'j>>),
    Object(Vec<Member<'j>>),
    Text(String),
    Other(&'j str),
}

type Member<'j> = (&'j str, &'j str);

impl<'j> Level<'j> {
    pub(super) fn of(json: &'j str) -> Self {
        let items =
            |items: Vec<&'j str>| Self::List(items.into_iter().map(|item| ("", item)).collect());
        let level = match json.as_bytes().first() {
            Some(b'[') => raw::items(json).map(items),
            Some(b'{') => raw::members(json).map(Self::Object),
            Some(b'"') => raw::text(json).map(Self::Text),
            _ => None,
        };
        level.unwrap_or(Self::Other(json))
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
        match self {
            Self::List(items) => Some(items.get(step.parse::<usize>().ok()?)?.1),
            Self::Object(members) => {
                Some(members.iter().find(|(key, _)| step_to(key).as_deref() == Some(step))?.1)
            }
            _ => None,
        }
    }

    /// The step of a pointer to a part. A repeated key has none after its first use.
    fn step(&self, place: usize) -> Option<String> {
        let Self::Object(members) = self else { return Some(place.to_string()) };
        let key = members[place].0;
        step_to(key).filter(|_| members[..place].iter().all(|(earlier, _)| *earlier != key))
    }
}

fn step_to(key: &str) -> Option<String> {
    Some(pointer_step(&raw::text(key)?))
}

/// The part of minified JSON that a JSON Pointer names.
pub(super) fn find<'j>(json: &'j str, pointer: &str) -> Result<&'j str, String> {
    if !pointer.is_empty() && !pointer.starts_with('/') {
        return Err("a pointer is empty or begins with /, like /items/3/name".into());
    }
    let (mut found, mut reached) = (json, 0);
    for step in pointer.split('/').skip(1) {
        let level = Level::of(found);
        found = level.child(step).ok_or_else(|| {
            let has = match &level {
                Level::Object(members) if members.len() <= 40 => {
                    let keys: Vec<_> = members.iter().map(|(key, _)| *key).collect();
                    format!("the keys {:.1000}", keys.join(", "))
                }
                level => format!("{} {}", level.size().0, level.size().1),
            };
            format!("there is no {step:?} at {:?}, which has {has}", &pointer[..reached])
        })?;
        reached += 1 + step.len();
    }
    Ok(found)
}

/// Cuts a value, and gathers what it shows of each part that is not whole.
#[derive(Default)]
pub(super) struct Cutter {
    pub(super) shown: Vec<Shown>,
    depth: usize,
    cut_levels: usize,
}

impl Cutter {
    /// About `room` bytes of a value from its part `offset` on, and always something.
    pub(super) fn cut(
        &mut self,
        level: &Level,
        pointer: &str,
        offset: usize,
        room: usize,
    ) -> String {
        let (first_notice, is_too_deep) =
            (self.shown.len(), self.depth == DEEPEST || self.cut_levels == MOST_CUT_LEVELS);
        let (json, taken) = match level {
            Level::Other(json) => return (*json).into(),
            Level::List(_) if is_too_deep => ("[]".into(), 0),
            Level::Object(_) if is_too_deep => ("{}".into(), 0),
            Level::Text(text) => {
                let rest = from_char(text, offset);
                let part = &rest[..rest.ceil_char_boundary(room.max(1))];
                (serde_json::Value::from(part).to_string(), part.chars().count())
            }
            Level::List(all) | Level::Object(all) => {
                let is_list = matches!(level, Level::List(_));
                let rest = all.get(offset..).unwrap_or_default();
                let rooms = (!is_list).then(|| side_by_side(rest, room)).flatten();
                let rooms = rooms.unwrap_or_else(|| in_order(rest, room));
                let is_cut = usize::from(rooms.len() < all.len());
                self.cut_levels += is_cut;
                let write = |(place, room)| self.member(level, all[place], pointer, place, room);
                let parts: Vec<_> = (offset..all.len()).zip(rooms).map(write).collect();
                self.cut_levels -= is_cut;
                let (open, close) = if is_list { ("[", "]") } else { ("{", "}") };
                ([open, &parts.join(","), close].concat(), parts.len())
            }
        };
        let (total, unit) = level.size();
        if taken < total {
            let shown =
                Shown { pointer: pointer.into(), unit, range: offset..offset + taken, total };
            self.shown.insert(first_notice, shown);
        }
        json
    }

    fn member(
        &mut self,
        parent: &Level,
        (key, value): Member,
        pointer: &str,
        place: usize,
        room: usize,
    ) -> String {
        let step = (value.len() > room).then(|| parent.step(place)).flatten();
        self.depth += 1;
        let part =
            step.map(|step| self.cut(&Level::of(value), &format!("{pointer}/{step}"), 0, room));
        self.depth -= 1;
        [key, if key.is_empty() { "" } else { ":" }, part.as_deref().unwrap_or(value)].concat()
    }
}

pub(super) fn from_char(text: &str, offset: usize) -> &str {
    text.char_indices().nth(offset).map_or("", |(at, _)| &text[at..])
}

fn size((key, value): &Member) -> usize {
    key.len() + value.len() + 1
}

/// The room for each of the first members: all that fit whole, or else a part of one.
fn in_order(members: &[Member], room: usize) -> Vec<usize> {
    let mut left = Some(room);
    let fitting = members.iter().take_while(|member| {
        left = left.and_then(|left| left.checked_sub(size(member)));
        left.is_some()
    });
    match fitting.count() {
        // A notice about a short value is longer than the value.
        0 => vec![room.max(64)],
        count => vec![usize::MAX; count],
    }
}

/// The room for each member where a few are large, so that a `total` or `cursor` after the rows is shown.
fn side_by_side(members: &[Member], room: usize) -> Option<Vec<usize>> {
    let is_large = |member: &&Member| member.1.len() > (room / 4).max(64);
    let large = members.iter().filter(is_large).count();
    let small: usize = members.iter().filter(|member| !is_large(member)).map(size).sum();
    let share = room.saturating_sub(small) / large.max(1);
    let rooms = members.iter().map(|member| if is_large(&member) { share } else { usize::MAX });
    ((1..=MOST_LARGE).contains(&large) && small <= room / 2).then(|| rooms.collect())
}
