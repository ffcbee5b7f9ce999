//! Finds the cheapest edits that turn one value into another.

use super::align::{self, Sources};
use super::apply::{MOST_WORK, replaced};
use super::edit::{Action, Edit, Step};
use crate::estimate::{Cost, estimate};
use crate::json::escape::unescape;
use crate::json::parts::{field, inner, parts};

/// Below this depth a changed value is written whole, which bounds how often it is read.
const DEEPEST_EDIT: usize = 24;

/// What packing leaves of a value's estimate, at a guess.
const PACKED_SHARE: Cost = 0.8;

/// A text is replaced throughout only if it is this long, and stands this often.
const SHORTEST_REPLACED: usize = 6;
const FEWEST_REPLACED: usize = 3;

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
        Step::Key(key) => estimate(inner(key).unwrap_or_default()) + 0.5,
        Step::Place(_) => 2.5,
        Step::Rows(_) => 4.5,
        Step::Row(key, value) => value_cost(key) + value_cost(value) + 1.0,
    }
}

impl Edits {
    fn add(&mut self, step: Option<Step>, action: Action) {
        self.cost += step.as_ref().map_or(0.0, step_cost)
            + match &action {
                Action::Set(value) => value_cost(value),
                Action::Remove | Action::Within(_) => 1.0,
                Action::Append(rows) | Action::Insert(_, rows) => {
                    3.0 + rows.iter().map(|row| value_cost(row)).sum::<Cost>()
                }
                Action::Move(_) => 4.0,
                Action::Replace(old, new) => 4.0 + estimate(old) + estimate(new),
            };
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
        match (old.as_bytes()[0], new.as_bytes()[0]) {
            _ if old == new => Some(Edits::default()),
            _ if self.depth == DEEPEST_EDIT => None,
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
        match (Self { depth: self.depth + 1, ..self })
            .within(old, new)
            .filter(|inner| inner.cost < value_cost(new))
        {
            Some(inner) => edits.add_within(step(), inner),
            None => edits.add(Some(step()), Action::Set(new.into())),
        }
    }

    fn object(self, old: &str, new: &str) -> Option<Edits> {
        let (old, new): (Vec<_>, Vec<_>) = (parts(old).collect(), parts(new).collect());
        let sources =
            align::by_key(old.iter().map(|field| field.0), new.iter().map(|field| field.0))?;
        let (mut edits, step) = (Edits::default(), |key: &str| Step::Key(key.into()));
        gone(&sources, old.len())
            .into_iter()
            .for_each(|place| edits.add(Some(step(old[place].0)), Action::Remove));
        let mut order = Order::new(&sources, old.len())?;
        for (item, (&(key, value), source)) in new.iter().zip(&sources).enumerate() {
            match source {
                Some(source) => self.change(&mut edits, || step(key), old[*source].1, value),
                None => {
                    edits.add(Some(step(key)), Action::Set(value.into()));
                    order.items.push(item);
                }
            }
            order
                .settle(item)
                .into_iter()
                .for_each(|(_, to)| edits.add(Some(step(key)), Action::Move(to)));
        }
        Some(edits)
    }

    /// Where a field's old value also stands within other strings, as a version does in URLs.
    fn with_replacement(self, old: &str, new: &str) -> Option<Edits> {
        let may_replace = |text: &&str| {
            self.may_replace && text.len() >= SHORTEST_REPLACED && !text.contains('\\')
        };
        let changed = parts(old)
            .zip(parts(new))
            .filter(|(before, after)| before.0 == after.0 && before.1 != after.1);
        let texts = changed.filter_map(|((key, before), (_, after))| {
            Some((key, inner(before).filter(may_replace)?, after))
        });
        let is_widespread = |text: &str| {
            old.matches(text).nth(FEWEST_REPLACED - 1).is_some() && !new.contains(text)
        };
        let (key, before, after) = texts.take(4).find(|(_, before, _)| is_widespread(before))?;
        let text = unescape(inner(after)?);
        let rest =
            Self { may_replace: false, ..self }.within(&replaced(old, before, &text)?, new)?;
        let mut edits = Edits::default();
        edits.add(None, Action::Replace(before.into(), text.into()));
        // The field itself is stated, so that a reader finds its latest value whole.
        edits.add(Some(Step::Key(key.into())), Action::Set(after.into()));
        Some(Edits { cost: edits.cost + rest.cost, all: [edits.all, rest.all].concat() })
    }

    fn list(self, old: &str, new: &str) -> Option<Edits> {
        let [old, new] =
            [old, new].map(|list| parts(list).map(|(_, item)| item).collect::<Vec<_>>());
        if let Some((key, sources)) = align::by_id(&old, &new) {
            return self.rows(&old, &new, &sources, Some(key));
        }
        let (by_value, in_place): (_, Sources) = (
            align::by_value(&old, &new),
            (0..new.len()).map(|place| (place < old.len()).then_some(place)).collect(),
        );
        // Each pairing is searched to the bottom, so a second is tried only for scalars.
        let is_flat = !new.iter().any(|item| item.starts_with(['[', '{']));
        let rival =
            (is_flat && in_place != by_value).then(|| self.rows(&old, &new, &in_place, None));
        cheapest([self.rows(&old, &new, &by_value, None), rival.flatten()])
    }

    /// Removes, then arranges, then edits, so that an edit's place is the row's final one.
    fn rows(
        self,
        old: &[&str],
        new: &[&str],
        sources: &Sources,
        id: Option<&str>,
    ) -> Option<Edits> {
        let by_id =
            |row: &str| id.and_then(|key| Some(Step::Row(key.into(), field(row, key)?.into())));
        let mut edits = Edits::default();
        for run in gone(sources, old.len()).chunk_by(|a, b| id.is_none() && a + 1 == *b).rev() {
            let by_place = if let [only] = run {
                Step::Place(*only)
            } else {
                Step::Rows(run[0]..run[0] + run.len())
            };
            edits.add(by_id(old[run[0]]).or(Some(by_place)), Action::Remove);
        }
        let (mut order, items): (_, Vec<_>) =
            (Order::new(sources, old.len())?, (0..new.len()).collect());
        for run in items.chunk_by(|a, b| sources[*a].is_none() && sources[*b].is_none()) {
            if sources[run[0]].is_some() {
                order.settle(run[0]).into_iter().for_each(|(from, to)| {
                    edits.add(by_id(new[run[0]]).or(Some(Step::Place(from))), Action::Move(to));
                });
                continue;
            }
            let (place, rows) =
                (order.after_previous(run[0]), run.iter().map(|&item| new[item].into()).collect());
            edits.add(
                None,
                if place == order.items.len() {
                    Action::Append(rows)
                } else {
                    Action::Insert(place, rows)
                },
            );
            order.items.splice(place..place, run.iter().copied());
        }
        for (place, source) in
            sources.iter().enumerate().filter_map(|(place, source)| Some((place, (*source)?)))
        {
            self.change(
                &mut edits,
                || by_id(new[place]).unwrap_or(Step::Place(place)),
                old[source],
                new[place],
            );
        }
        // A decoder searches the list for each row that is named by its id.
        (id.is_none() || edits.all.len().saturating_mul(new.len()) < MOST_WORK / 4).then_some(edits)
    }
}

/// Text added at a string's end, or the one stretch of whole words in which two strings differ.
fn text_edit(old: &str, new: &str) -> Option<Action> {
    const CONTEXT: usize = 12;
    if let Some(more) = new.strip_prefix(&old[..old.len() - 1]) {
        return Some(Action::Append(vec![format!("\"{more}")]));
    }
    let (before, after) = (unescape(inner(old)?), unescape(inner(new)?));
    let lead = before.bytes().zip(after.bytes()).take_while(|(a, b)| a == b).count();
    let tail = before
        .bytes()
        .skip(lead)
        .rev()
        .zip(after.bytes().skip(lead).rev())
        .take_while(|(a, b)| a == b)
        .count();
    let is_space = |byte: &u8| byte.is_ascii_whitespace();
    let start = before.as_bytes()[..lead.saturating_sub(CONTEXT)]
        .iter()
        .rposition(is_space)
        .map_or(0, |at| at + 1);
    let kept = before.as_bytes()[before.len() - tail.saturating_sub(CONTEXT)..]
        .iter()
        .skip_while(|byte| !is_space(byte))
        .count();
    let [from, to] = [&before, &after].map(|text| text[start..text.len() - kept].to_owned());
    (replaced(old, &from, &to)? == new).then_some(Action::Replace(from, to))
}

/// The places of the old items that no new one comes from.
fn gone(sources: &Sources, len: usize) -> Vec<usize> {
    let mut is_kept = vec![false; len];
    sources.iter().flatten().for_each(|&place| is_kept[place] = true);
    (0..len).filter(|&place| !is_kept[place]).collect()
}

/// The items as they stand while edits are carried out, each by its final place.
struct Order {
    items: Vec<usize>,
    stays: Vec<bool>,
}

impl Order {
    /// After the removals. `None` if so much moves that a decoder would refuse the work.
    fn new(sources: &Sources, len: usize) -> Option<Self> {
        let stays = align::unmoved(sources);
        let runs = sources
            .iter()
            .zip(&stays)
            .collect::<Vec<_>>()
            .chunk_by(|a, b| a.0.is_none() && b.0.is_none())
            .filter(|run| !run[0].1)
            .count();
        let mut by_source = vec![None; len];
        sources
            .iter()
            .enumerate()
            .filter_map(|(item, source)| Some((item, (*source)?)))
            .for_each(|(item, source)| by_source[source] = Some(item));
        (runs.saturating_mul(sources.len()) < MOST_WORK / 4)
            .then(|| Self { items: by_source.into_iter().flatten().collect(), stays })
    }

    /// From the end, where an added key and the one before it mostly are.
    fn place(&self, item: usize) -> usize {
        self.items.iter().rposition(|&own| own == item).unwrap_or(0)
    }

    fn after_previous(&self, item: usize) -> usize {
        item.checked_sub(1).map_or(0, |previous| self.place(previous) + 1)
    }

    /// Moves an item to just after the one that it must follow, and says from where to where.
    fn settle(&mut self, item: usize) -> Option<(usize, usize)> {
        let from = (!self.stays[item]).then(|| self.place(item))?;
        self.items.remove(from);
        let to = self.after_previous(item);
        self.items.insert(to, item);
        (from != to).then_some((from, to))
    }
}
