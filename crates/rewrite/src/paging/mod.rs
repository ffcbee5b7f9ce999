//! Keeps results that are over a budget, and gives them out a page at a time.

mod cut;
mod error;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;

use serde::Deserialize;
use serde_json::{Value, json};
use tersely_pack::{minify, unpack};

use crate::Rewriter;
use cut::{Cutter, Layer, Shown, find, from_char};
pub use error::PageError;

/// A page needs room for a legend, a notice and some data.
pub const SMALLEST_BUDGET: usize = 200;

const NOTICE_START: &str = "Shown: ";
const MAX_KEPT: usize = 100;
const MAX_KEPT_BYTES: usize = 128 << 20;
/// Bounds the search for the largest page: none is expected to pack better than this.
const MAX_BYTES_PER_TOKEN: usize = 64;

/// The results that were over the budget.
pub struct Pager {
    /// The name of the tool that fetches the rest.
    pub tool: &'static str,
    /// The most tokens of one page.
    pub budget: usize,
    rewriter: Rewriter,
    /// The most recently used is at the back.
    kept: VecDeque<PagedResult>,
    ids: fastrand::Rng,
}

/// A result to page.
pub enum Content {
    /// One JSON value, which is cut between its rows and members.
    Json(String),
    /// Any other text, which is cut between its lines.
    Text(String),
}

struct PagedResult {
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

    /// Keeps a result of the tool `origin`, and gives its first page.
    pub fn first(&mut self, origin: &str, content: Content) -> Vec<String> {
        self.first_within(origin, content, self.budget)
    }

    /// As [`first`](Self::first), for a result that has only a share of the budget.
    pub fn first_within(&mut self, origin: &str, content: Content, budget: usize) -> Vec<String> {
        let is_json = matches!(content, Content::Json(_));
        let (Content::Json(raw) | Content::Text(raw)) = content;
        let id: String = std::iter::repeat_with(|| self.ids.lowercase()).take(7).collect();
        let kept = PagedResult { id: id.clone(), origin: origin.into(), raw, is_json };

        let budget = budget.clamp(SMALLEST_BUDGET, self.budget);
        let page = self.page(&kept, &More { id, ..More::default() }, budget).unwrap_or_else(|_| {
            // With no pointer and no offset, the one error is a text that isn't JSON after all.
            tracing::warn!("a result can't be paged as JSON, and is given whole");
            vec![kept.raw.clone()]
        });

        self.kept.push_back(kept);
        self.evict();
        page
    }

    /// Drops the least recently used results that are over the limits. The newest always stays.
    fn evict(&mut self) {
        while self.kept.len() > MAX_KEPT
            || (self.kept.len() > 1 && self.kept_bytes() > MAX_KEPT_BYTES)
        {
            tracing::debug!("evicted a paged result");
            self.kept.pop_front();
        }
    }

    fn kept_bytes(&self) -> usize {
        self.kept.iter().map(|kept| kept.raw.len()).sum()
    }

    /// A page, and the name of the tool that gave its result.
    pub fn more(&mut self, more: &More) -> Result<(Vec<String>, String), PageError> {
        let place = self.kept.iter().position(|kept| kept.id == more.id);
        let Some(kept) = place.and_then(|place| self.kept.remove(place)) else {
            return Err(PageError::UnknownId(more.id.clone()));
        };

        let page = self.page(&kept, more, self.budget);
        let origin = kept.origin.clone();
        self.kept.push_back(kept);

        Ok((page?, origin))
    }

    fn page(
        &self,
        kept: &PagedResult,
        more: &More,
        budget: usize,
    ) -> Result<Vec<String>, PageError> {
        let pointer = more.pointer.as_deref().unwrap_or("");
        let offset = more.offset.unwrap_or(0);
        let wants_raw = more.raw == Some(true);
        if !kept.is_json || (wants_raw && pointer.is_empty()) {
            return self.raw_page(&kept.raw, more, budget);
        }

        let json = minify(&kept.raw).map_err(PageError::NotJson)?;
        let part = find(&json, pointer)?;
        if wants_raw {
            return self.raw_page(part, more, budget);
        }

        let layer = Layer::of(part);
        let (total, unit) = layer.size();
        check_offset(offset, total, unit)?;
        let page = self.largest(part.len(), budget, |room| {
            let mut cutter = Cutter::default();
            let json = cutter.cut(&layer, pointer, offset, room);
            let is_whole = cutter.shown.is_empty() && pointer.is_empty();
            // If packing fails, the plain JSON says the same.
            let packed = self.rewriter.pack_page(&json, is_whole).unwrap_or(json);
            self.with_notice(packed, &more.id, &cutter.shown, false)
        });

        // What can't be cut as JSON, such as a huge key, can be cut as text.
        if offset == 0 && !self.rewriter.fits(&page, budget) {
            let text = if pointer.is_empty() { &kept.raw } else { part };
            return self.raw_page(text, more, budget);
        }
        Ok(page)
    }

    fn raw_page(&self, text: &str, more: &More, budget: usize) -> Result<Vec<String>, PageError> {
        let pointer = more.pointer.as_deref().unwrap_or("");
        let offset = more.offset.unwrap_or(0);
        let total = text.chars().count();
        let unit = "characters";
        check_offset(offset, total, unit)?;

        let rest = from_char(text, offset);
        Ok(self.largest(rest.len(), budget, |room| {
            let part = first_lines(rest, room);
            let range = offset..offset + part.chars().count();
            if range.len() == total {
                return vec![part.to_owned()];
            }
            let shown = Shown { pointer: pointer.into(), unit, range, total };
            self.with_notice(part.to_owned(), &more.id, &[shown], true)
        }))
    }

    /// The largest page that keeps to the budget, or else the smallest. `page` makes one of about so many bytes.
    fn largest(
        &self,
        bytes: usize,
        budget: usize,
        page: impl Fn(usize) -> Vec<String>,
    ) -> Vec<String> {
        let mut high = bytes.saturating_mul(2).min(budget.saturating_mul(MAX_BYTES_PER_TOKEN));
        let largest = page(high);
        if self.rewriter.fits(&largest, budget) {
            return largest;
        }

        // Each step packs and counts a page, so the search stops within about 2% of the best.
        let mut low = 0;
        let mut best = None;
        while high - low > 8 + low / 50 {
            let middle = low.midpoint(high);
            let candidate = page(middle);
            if self.rewriter.fits(&candidate, budget) {
                low = middle;
                best = Some(candidate);
            } else {
                high = middle;
            }
        }
        best.unwrap_or_else(|| page(0))
    }

    /// A page: the text, and a notice with a line for each part that is not shown whole.
    fn with_notice(&self, text: String, id: &str, shown: &[Shown], is_raw: bool) -> Vec<String> {
        if shown.is_empty() {
            return vec![text];
        }
        let lines: Vec<_> = shown.iter().map(|part| self.notice_line(id, part, is_raw)).collect();
        vec![text, lines.join("\n")]
    }

    fn notice_line(&self, id: &str, shown: &Shown, is_raw: bool) -> String {
        let Shown { pointer, unit, range, total } = shown;
        let mut line = format!("{NOTICE_START}{} of {total} {unit}", range.len());
        if !pointer.is_empty() {
            line += &format!(" in {pointer}");
        }
        if range.start > 0 {
            line += &format!(" from offset {}", range.start);
        }
        if range.end >= *total {
            return format!("{line}. These are the last.");
        }

        let mut arguments = format!(r#""id":"{id}""#);
        if !pointer.is_empty() {
            arguments += &format!(r#","pointer":{}"#, json!(pointer));
        }
        arguments += &format!(r#","offset":{}"#, range.end);
        if is_raw {
            arguments += r#","raw":true"#;
        }
        format!("{line}. Next: {} {{{arguments}}}", self.tool)
    }
}

/// What a page shows, as plain text and without its notices. A saving is measured against this, as the rest was only withheld.
pub fn plain_content(page: &[String]) -> Vec<String> {
    let content = page.iter().filter(|text| !text.starts_with(NOTICE_START));
    content.map(|text| plain_text(text).unwrap_or_else(|| text.clone())).collect()
}

/// None for a text that is not packed, or only looks so.
fn plain_text(text: &str) -> Option<String> {
    if text.starts_with("# packed JSON") { unpack(text).ok() } else { crate::restore(text).ok() }
}

/// About `room` bytes from the start of a text.
fn first_lines(text: &str, room: usize) -> &str {
    let part = &text[..text.ceil_char_boundary(room.max(1))];

    // The part ends with a line where it can, so that the next page of a quote begins as a quote.
    match part.rfind('\n') {
        Some(end) if part.len() < text.len() && end > part.len() / 2 => &part[..=end],
        _ => part,
    }
}

fn check_offset(offset: usize, total: usize, unit: &'static str) -> Result<(), PageError> {
    // An empty value still has its first page.
    if offset > 0 && offset >= total {
        return Err(PageError::OffsetPastEnd { offset, total, unit });
    }
    Ok(())
}
