//! Finds the cheapest edits that turn one value into another.

use super::align::{self, Pairing};
use super::apply::{MAX_WORK, replaced};
use super::edit::{Action, Edit, Step};
use crate::estimate::{Cost, estimate};
use crate::json::escape::unescape;
use crate::json::parts::{field, inner, key_text, parts};

/// Below this depth a changed value is written whole, which bounds how often it is read.
const MAX_EDIT_DEPTH: usize = 24;

/// What packing leaves of a value's estimate, at a guess.
const PACKED_SHARE: Cost = 0.8;

/// A text is replaced throughout only if it is this long, and stands this often.
const MIN_REPLACED_BYTES: usize = 6;
const MIN_REPLACED_COUNT: usize = 3;

/// Edits, and what they cost.
#[derive(Default)]
pub(super) struct Edits {
    pub(super) all: Vec<Edit>,
    pub(super) cost: Cost,
}

#[derive(Clone, Copy)]
struct Search {
    depth: usize,
    /// Trying a replacement within each one that is tried would take exponential time.
    may_replace: bool,
}

/// The edits, if the two are lists, objects or strings that can be edited.
pub(super) fn diff(old: &str, new: &str) -> Option<Edits> {
    Search { depth: 0, may_replace: true }.within(old, new)
}

fn value_cost(json: &str) -> Cost {
    PACKED_SHARE * estimate(json)
}

fn step_cost(step: &Step) -> Cost {
    match step {
        Step::Key(key) => estimate(key_text(key)) + 0.5,
        Step::Place(_) => 2.5,
        Step::Rows(_) => 4.5,
        Step::Row(key, value) => value_cost(key) + value_cost(value) + 1.0,
    }
}

impl Edits {
    fn add(&mut self, step: Option<Step>, action: Action) {
        let action_cost = match &action {
            Action::Set(value) => value_cost(value),
            Action::Remove | Action::Within(_) => 1.0,
            Action::Append(rows) | Action::Insert(_, rows) => {
                3.0 + rows.iter().map(|row| value_cost(row)).sum::<Cost>()
            }
            Action::Move(_) => 4.0,
            Action::Replace(old, new) => 4.0 + estimate(old) + estimate(new),
        };
        self.cost += step.as_ref().map_or(0.0, step_cost) + action_cost;
        self.all.push(Edit::new(step, action));
    }

    /// Adds the edits of what stands at a step. A lone one goes on the same path.
    fn add_within(&mut self, step: Step, mut inner: Self) {
        self.cost += inner.cost;
        if let [edit] = &mut inner.all[..] {
            self.cost += step_cost(&step);
            edit.path.insert(0, step);
            self.all.append(&mut inner.all);
        } else {
            self.add(Some(step), Action::Within(inner.all));
        }
    }
}

fn cheapest(candidates: impl IntoIterator<Item = Option<Edits>>) -> Option<Edits> {
    candidates.into_iter().flatten().min_by(|a, b| a.cost.total_cmp(&b.cost))
}

impl Search {
    fn within(self, old: &str, new: &str) -> Option<Edits> {
        if old == new {
            return Some(Edits::default());
        }
        if self.depth == MAX_EDIT_DEPTH {
            return None;
        }

        match (old.as_bytes()[0], new.as_bytes()[0]) {
            (b'{', b'{') => cheapest([self.object(old, new), self.with_replacement(old, new)]),
            (b'[', b'[') => self.list(old, new),
            // A short string is easier to read whole.
            (b'"', b'"') if estimate(old) > 16.0 => {
                let mut edits = Edits::default();
                edits.add(None, text_edit(old, new)?);
                Some(edits)
            }
            _ => None,
        }
    }

    /// Adds what turns the item at a step into another: edits within it, or the new value.
    fn change(self, edits: &mut Edits, step: impl FnOnce() -> Step, old: &str, new: &str) {
        if old == new {
            return;
        }

        let deeper = Self { depth: self.depth + 1, ..self };
        match deeper.within(old, new) {
            Some(inner) if inner.cost < value_cost(new) => edits.add_within(step(), inner),
            _ => edits.add(Some(step()), Action::Set(new.into())),
        }
    }

    fn object(self, old: &str, new: &str) -> Option<Edits> {
        let old_fields: Vec<_> = parts(old).collect();
        let new_fields: Vec<_> = parts(new).collect();
        let sources = align::by_key(
            old_fields.iter().map(|&(key, _)| key),
            new_fields.iter().map(|&(key, _)| key),
        )?;

        let mut edits = Edits::default();
        for place in removed_places(&sources, old_fields.len()) {
            let (key, _) = old_fields[place];
            edits.add(Some(Step::Key(key.into())), Action::Remove);
        }

        let mut order = Order::new(&sources, old_fields.len())?;
        for (item, &(key, value)) in new_fields.iter().enumerate() {
            if let Some(source) = sources[item] {
                let (_, old_value) = old_fields[source];
                self.change(&mut edits, || Step::Key(key.into()), old_value, value);
            } else {
                // A new key goes last, and is then moved if it belongs elsewhere.
                edits.add(Some(Step::Key(key.into())), Action::Set(value.into()));
                order.items.push(item);
            }
            if let Some((_, to)) = order.settle(item) {
                edits.add(Some(Step::Key(key.into())), Action::Move(to));
            }
        }
        Some(edits)
    }

    /// Where a field's old value also stands within other strings, as a version does in URLs.
    fn with_replacement(self, old: &str, new: &str) -> Option<Edits> {
        if !self.may_replace {
            return None;
        }
        let (key, old_text, new_value) = widespread_change(old, new)?;
        let new_text = unescape(inner(new_value)?);
        let search = Self { may_replace: false, ..self };
        let rest = search.within(&replaced(old, old_text, &new_text)?, new)?;

        let mut edits = Edits::default();
        edits.add(None, Action::Replace(old_text.into(), new_text.into()));
        // The field itself is stated, so that a reader finds its latest value whole.
        edits.add(Some(Step::Key(key.into())), Action::Set(new_value.into()));
        edits.cost += rest.cost;
        edits.all.extend(rest.all);
        Some(edits)
    }

    fn list(self, old_list: &str, new_list: &str) -> Option<Edits> {
        let old: Vec<_> = parts(old_list).map(|(_, item)| item).collect();
        let new: Vec<_> = parts(new_list).map(|(_, item)| item).collect();
        if let Some((key, sources)) = align::by_id(&old, &new) {
            return self.rows(&old, &new, &sources, Some(key));
        }

        let by_value = align::by_value(&old, &new);
        let edits = self.rows(&old, &new, &by_value, None);

        // Each pairing is searched to the bottom, so a second is tried only for scalars.
        let is_flat = !new.iter().any(|item| item.starts_with(['[', '{']));
        let mut in_place: Pairing = (0..old.len()).map(Some).collect();
        in_place.resize(new.len(), None);
        if !is_flat || in_place == by_value {
            return edits;
        }
        cheapest([edits, self.rows(&old, &new, &in_place, None)])
    }

    /// Removes, then arranges, then edits, so that an edit's place is the row's final one.
    fn rows(
        self,
        old: &[&str],
        new: &[&str],
        sources: &Pairing,
        id: Option<&str>,
    ) -> Option<Edits> {
        let mut edits = Edits::default();
        remove_rows(&mut edits, old, sources, id);
        arrange_rows(&mut edits, Order::new(sources, old.len())?, new, sources, id);
        for (place, &row) in new.iter().enumerate() {
            if let Some(source) = sources[place] {
                self.change(&mut edits, || row_step(row, id, place), old[source], row);
            }
        }

        // A decoder searches the list for each row that is named by its id.
        if id.is_some() && edits.all.len().saturating_mul(new.len()) >= MAX_WORK / 4 {
            return None;
        }
        Some(edits)
    }
}

/// A changed field whose old text stands often in `old` and nowhere in `new`: its key, that text and its new value.
fn widespread_change<'j>(old: &'j str, new: &'j str) -> Option<(&'j str, &'j str, &'j str)> {
    const MAX_TRIED: usize = 4;

    let changed = parts(old).zip(parts(new)).filter_map(|((key, before), (new_key, after))| {
        if key != new_key || before == after {
            return None;
        }
        let text = inner(before)?;
        if text.len() < MIN_REPLACED_BYTES || text.contains('\\') {
            return None;
        }
        Some((key, text, after))
    });
    changed.take(MAX_TRIED).find(|&(_, text, _)| {
        old.matches(text).nth(MIN_REPLACED_COUNT - 1).is_some() && !new.contains(text)
    })
}

/// The step to a row: by the value under its `id` key if there is one, and else by its place.
fn row_step(row: &str, id: Option<&str>, place: usize) -> Step {
    if let Some(key) = id
        && let Some(value) = field(row, key)
    {
        return Step::Row(key.into(), value.into());
    }
    Step::Place(place)
}

fn remove_rows(edits: &mut Edits, old: &[&str], sources: &Pairing, id: Option<&str>) {
    let removed = removed_places(sources, old.len());
    // Without ids, neighbours go as one range. The last go first, so that earlier places hold.
    for run in removed.chunk_by(|a, b| id.is_none() && a + 1 == *b).rev() {
        let step = match *run {
            [only] => row_step(old[only], id, only),
            _ => Step::Rows(run[0]..run[0] + run.len()),
        };
        edits.add(Some(step), Action::Remove);
    }
}

/// Moves the rows that stay into their new order, and adds the new ones, a run at a time.
fn arrange_rows(
    edits: &mut Edits,
    mut order: Order,
    new: &[&str],
    sources: &Pairing,
    id: Option<&str>,
) {
    let items: Vec<_> = (0..new.len()).collect();
    for run in items.chunk_by(|a, b| sources[*a].is_none() && sources[*b].is_none()) {
        let first = run[0];
        if sources[first].is_some() {
            if let Some((from, to)) = order.settle(first) {
                edits.add(Some(row_step(new[first], id, from)), Action::Move(to));
            }
            continue;
        }

        let place = order.after_previous(first);
        let rows = run.iter().map(|&item| new[item].into()).collect();
        if place == order.items.len() {
            edits.add(None, Action::Append(rows));
        } else {
            edits.add(None, Action::Insert(place, rows));
        }
        order.items.splice(place..place, run.iter().copied());
    }
}

/// Text added at a string's end, or the one stretch of whole words in which two strings differ.
fn text_edit(old: &str, new: &str) -> Option<Action> {
    const CONTEXT: usize = 12;

    if let Some(more) = new.strip_prefix(&old[..old.len() - 1]) {
        return Some(Action::Append(vec![format!("\"{more}")]));
    }

    let before = unescape(inner(old)?);
    let after = unescape(inner(new)?);
    let lead = before.bytes().zip(after.bytes()).take_while(|(a, b)| a == b).count();
    let tail = before
        .bytes()
        .skip(lead)
        .rev()
        .zip(after.bytes().skip(lead).rev())
        .take_while(|(a, b)| a == b)
        .count();

    // The stretch grows by some context on each side, and then out to white space.
    let head = &before.as_bytes()[..lead.saturating_sub(CONTEXT)];
    let start = head.iter().rposition(u8::is_ascii_whitespace).map_or(0, |at| at + 1);
    let end = &before.as_bytes()[before.len() - tail.saturating_sub(CONTEXT)..];
    let kept = end.iter().skip_while(|byte| !byte.is_ascii_whitespace()).count();
    let from = before[start..before.len() - kept].to_owned();
    let to = after[start..after.len() - kept].to_owned();

    // A replacement changes every occurrence, which may be more than this one.
    if replaced(old, &from, &to)? == new { Some(Action::Replace(from, to)) } else { None }
}

/// The places of the old items that no new one comes from.
fn removed_places(sources: &Pairing, len: usize) -> Vec<usize> {
    let is_kept = align::taken_places(sources, len);
    (0..len).filter(|&place| !is_kept[place]).collect()
}

/// The items as they stand while edits are carried out, each by its final place.
struct Order {
    items: Vec<usize>,
    stays: Vec<bool>,
}

impl Order {
    /// After the removals. `None` if so much moves that a decoder would refuse the work.
    fn new(sources: &Pairing, len: usize) -> Option<Self> {
        let stays = align::unmoved(sources);

        // Each move, and each run of new items, is one edit that may shift the whole list.
        let mut shifts: usize = 0;
        let mut by_source = vec![None; len];
        for (item, source) in sources.iter().enumerate() {
            let continues_run = source.is_none() && item > 0 && sources[item - 1].is_none();
            if !stays[item] && !continues_run {
                shifts += 1;
            }
            if let Some(source) = *source {
                by_source[source] = Some(item);
            }
        }

        if shifts.saturating_mul(sources.len()) >= MAX_WORK / 4 {
            return None;
        }
        Some(Self { items: by_source.into_iter().flatten().collect(), stays })
    }

    /// An item's present place. It searches from the end, where an added key and the one before it mostly are.
    fn place(&self, item: usize) -> usize {
        self.items.iter().rposition(|&own| own == item).unwrap_or(0)
    }

    fn after_previous(&self, item: usize) -> usize {
        if item == 0 { 0 } else { self.place(item - 1) + 1 }
    }

    /// Moves an item to just after the one that it must follow, and says from where to where.
    fn settle(&mut self, item: usize) -> Option<(usize, usize)> {
        if self.stays[item] {
            return None;
        }

        let from = self.place(item);
        self.items.remove(from);
        let to = self.after_previous(item);
        self.items.insert(to, item);
        if from == to { None } else { Some((from, to)) }
    }
}
