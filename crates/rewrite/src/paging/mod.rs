//! Keeps results that are over a budget, and gives them out a page at a time.

mod cut;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use serde::Deserialize;
use serde_json::{Value, json};
use tersely_pack::minify;

use crate::Rewriter;
use cut::{Cutter, Level, Shown, find, from_char};

/// A page needs room for a legend, a notice and some data.
pub const SMALLEST_BUDGET: usize = 200;

const MOST_KEPT: usize = 100;
const MOST_BYTES_KEPT: usize = 128 << 20;
/// No page is searched for that packs better than this.
const MOST_BYTES_A_TOKEN: usize = 64;

/// The results that were over the budget.
pub struct Pager {
    /// The name of the tool that fetches the rest.
    pub tool: &'static str,
    /// The most tokens of one page.
    pub budget: usize,
    rewriter: Rewriter,
    /// The one that was used last is at the back.
    kept: VecDeque<Kept>,
    ids: fastrand::Rng,
}

struct Kept {
    id: String,
    /// The tool that gave it.
    origin: String,
    raw: String,
    is_json: bool,
}

/// The arguments of the tool that fetches the rest.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct More {
    id: String,
    pointer: Option<String>,
    offset: Option<usize>,
    raw: Option<bool>,
}

impl More {
    /// What a model is told of the tool.
    pub const DESCRIPTION: &str = "Get more of a paged result: the rows from offset, any part by JSON Pointer, or the raw text.";

    /// The JSON Schema of the arguments.
    pub fn schema() -> Value {
        let properties = json!({
            "id": {"type": "string"},
            "pointer": {"type": "string"},
            "offset": {"type": "integer"},
            "raw": {"type": "boolean"},
        });
        json!({"type": "object", "properties": properties, "required": ["id"]})
    }
}

impl Pager {
    /// `seed` must be random, so that an id from before a restart never finds another result.
    pub fn new(tool: &'static str, budget: usize, rewriter: Rewriter, seed: u64) -> Self {
        Self { tool, budget, rewriter, kept: VecDeque::new(), ids: fastrand::Rng::with_seed(seed) }
    }

    /// Whether some texts are within the budget together.
    pub fn fits(&self, texts: &[impl AsRef<str>]) -> bool {
        self.rewriter.fits(texts, self.budget)
    }

    /// Keeps a text, and gives its first page, which may have to share the budget.
    pub fn first(
        &mut self,
        origin: &str,
        raw: String,
        is_json: bool,
        budget: usize,
    ) -> Vec<String> {
        let id: String = std::iter::repeat_with(|| self.ids.lowercase()).take(7).collect();
        let kept = Kept { id: id.clone(), origin: origin.into(), raw, is_json };
        let budget = budget.clamp(SMALLEST_BUDGET, self.budget);
        let page = self.page(&kept, &More { id, ..More::default() }, budget);
        let page = page.unwrap_or_else(|_| vec![kept.raw.clone()]);
        self.kept.push_back(kept);
        let bytes = |kept: &VecDeque<Kept>| kept.iter().map(|kept| kept.raw.len()).sum::<usize>();
        while self.kept.len() > MOST_KEPT
            || (self.kept.len() > 1 && bytes(&self.kept) > MOST_BYTES_KEPT)
        {
            self.kept.pop_front();
        }
        page
    }

    /// A page, and the tool whose result it is of.
    pub fn more(&mut self, more: &More) -> Result<(Vec<String>, String), String> {
        let place = self.kept.iter().position(|kept| kept.id == more.id);
        let kept = place.and_then(|place| self.kept.remove(place)).ok_or_else(|| {
            format!("no result {:.40} is kept any more; call the tool that gave it again, or for mail read its thread", more.id)
        })?;
        let page = self.page(&kept, more, self.budget).map(|page| (page, kept.origin.clone()));
        self.kept.push_back(kept);
        page
    }

    fn page(&self, kept: &Kept, more: &More, budget: usize) -> Result<Vec<String>, String> {
        let (pointer, offset) = (more.pointer.as_deref().unwrap_or(""), more.offset.unwrap_or(0));
        if !kept.is_json || (more.raw == Some(true) && pointer.is_empty()) {
            return self.raw_page(&kept.raw, more, budget);
        }
        let json = minify(&kept.raw).map_err(|error| error.to_string())?;
        let part = find(&json, pointer)?;
        if more.raw == Some(true) {
            return self.raw_page(part, more, budget);
        }
        let level = Level::of(part);
        check_offset(offset, level.size())?;
        let page = self.largest(part.len(), budget, |room| {
            let mut cutter = Cutter::default();
            let json = cutter.cut(&level, pointer, offset, room);
            let is_whole = cutter.shown.is_empty() && pointer.is_empty();
            let packed = self.rewriter.pack_page(&json, is_whole).unwrap_or(json);
            [packed].into_iter().chain(self.notice(&more.id, &cutter.shown, false)).collect()
        });
        // What can't be cut as JSON, such as a vast key, can as text.
        match offset == 0 && !self.rewriter.fits(&page, budget) {
            true => self.raw_page(if pointer.is_empty() { &kept.raw } else { part }, more, budget),
            false => Ok(page),
        }
    }

    fn raw_page(&self, text: &str, more: &More, budget: usize) -> Result<Vec<String>, String> {
        let (offset, total, unit) = (more.offset.unwrap_or(0), text.chars().count(), "characters");
        check_offset(offset, (total, unit))?;
        let rest = from_char(text, offset);
        Ok(self.largest(rest.len(), budget, |room| {
            let part = &rest[..rest.ceil_char_boundary(room.max(1))];
            // It ends with a line where it can, so that the next page of a quote begins as one.
            let line_end = part.rfind('\n').filter(|end| part != rest && *end > part.len() / 2);
            let part = line_end.map_or(part, |end| &part[..=end]);
            let (pointer, range) =
                (more.pointer.clone().unwrap_or_default(), offset..offset + part.chars().count());
            let shown = (range.len() < total).then_some(Shown { pointer, unit, range, total });
            [part.to_owned()]
                .into_iter()
                .chain(self.notice(&more.id, shown.as_slice(), true))
                .collect()
        }))
    }

    /// The page with the most room that keeps to the budget, or else the least.
    fn largest(
        &self,
        bytes: usize,
        budget: usize,
        page: impl Fn(usize) -> Vec<String>,
    ) -> Vec<String> {
        let fitting = |room| Some(page(room)).filter(|page| self.rewriter.fits(page, budget));
        let (mut low, mut high) =
            (0, bytes.saturating_mul(2).min(budget.saturating_mul(MOST_BYTES_A_TOKEN)));
        let mut best = fitting(high);
        if best.is_some() {
            low = high;
        }
        while high - low > 8 + low / 50 {
            let middle = low.midpoint(high);
            match fitting(middle) {
                Some(page) => (low, best) = (middle, Some(page)),
                None => high = middle,
            }
        }
        best.unwrap_or_else(|| page(0))
    }

    fn notice(&self, id: &str, shown: &[Shown], is_raw: bool) -> Option<String> {
        let line = |Shown { pointer, unit, range, total }: &Shown| {
            let (of, pointer) = match pointer.as_str() {
                "" => Default::default(),
                pointer => (format!(" in {pointer}"), format!(",\"pointer\":{}", json!(pointer))),
            };
            let (raw, offset) = (if is_raw { ",\"raw\":true" } else { "" }, range.end);
            let from = if range.start > 0 {
                format!(" from offset {}", range.start)
            } else {
                String::new()
            };
            let next = match offset < *total {
                true => format!(
                    "Next: {} {{\"id\":\"{id}\"{pointer},\"offset\":{offset}{raw}}}",
                    self.tool
                ),
                false => "These are the last.".into(),
            };
            format!("Shown: {} of {total} {unit}{of}{from}. {next}", range.len())
        };
        (!shown.is_empty()).then(|| shown.iter().map(line).collect::<Vec<_>>().join("\n"))
    }
}

fn check_offset(offset: usize, (total, unit): (usize, &str)) -> Result<(), String> {
    match offset > 0 && offset >= total {
        true => Err(format!("offset {offset} is past the end: there are {total} {unit}")),
        false => Ok(()),
    }
}
