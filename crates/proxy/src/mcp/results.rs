//! Hands the texts of one MCP result to the rewriter, and puts what comes back in their places.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::Value;
use tersely_pack::minify;
use tersely_rewrite::paging::{Content, Pager, SMALLEST_BUDGET};
use tersely_rewrite::{Rewriter, Rewritten, ToolResult, one_value};
use tersely_stats::Outcome;

use super::client::{Reader, has_widget};
use super::json::Json;
use super::overlap::{Overlap, only_wraps};

const STRUCTURED: &str = "structuredContent";

pub(super) struct Results {
    pub(super) rewriter: Rewriter,
    pub(super) pager: Option<Pager>,
}

pub(super) struct Call {
    pub(super) tool: String,
    pub(super) details: tersely_rewrite::Call,
    pub(super) reader: Reader,
    /// Whether the client was told of the tool's `outputSchema`.
    pub(super) must_keep_structured: bool,
}

/// What the model would have read, and what it reads.
pub(super) struct Seen {
    pub(super) outcome: Outcome,
    pub(super) before: Vec<String>,
    pub(super) after: Option<Vec<String>>,
}

/// A text for the model.
struct Piece<'r> {
    /// Its place in `content`. None for `structuredContent`.
    place: Option<usize>,
    text: &'r str,
    /// Minified, if it is one JSON value.
    json: Option<Cow<'r, str>>,
}

/// The texts that replace the part at a place. With no texts, the part is removed.
struct Change {
    /// None adds the texts at the end of `content`.
    place: Option<usize>,
    texts: Vec<String>,
}

/// How a result is to change.
struct Plan {
    outcome: Outcome,
    changes: Vec<Change>,
}

impl<'r> Piece<'r> {
    fn new(place: Option<usize>, text: &'r str) -> Self {
        Self { place, text, json: one_value(text) }
    }
}

/// The text parts of a result that are for the model, with their places.
fn texts<'r>(result: &'r Json) -> impl Iterator<Item = (usize, &'r str)> {
    let parts = match result.get("content") {
        Some(Json::List(parts)) => &parts[..],
        _ => &[],
    };
    parts.iter().enumerate().filter_map(|(place, part)| match part.get("text") {
        Some(Json::Text(text)) if is_text_for_model(part) => Some((place, text.as_str())),
        _ => None,
    })
}

fn is_text_for_model(part: &Json) -> bool {
    let annotations = part.read("annotations").unwrap_or(Value::Null);
    let audience = annotations["audience"].as_array();
    let is_for_model =
        audience.is_none_or(|roles| roles.is_empty() || roles.contains(&"assistant".into()));

    is_for_model && part.read::<String>("type").is_some_and(|kind| kind == "text")
}

fn copy_texts(result: &Json) -> Vec<String> {
    texts(result).map(|(_, text)| text.into()).collect()
}

/// The minified `structuredContent`, if the client shows the model that in place of the text.
fn shown_structured(call: &Call, result: &Json) -> Option<String> {
    if call.reader != Reader::ModelOfStructured {
        return None;
    }
    let json = result.raw(STRUCTURED)?.get();
    Some(minify(json).unwrap_or(Cow::Borrowed(json)).into_owned())
}

impl Results {
    /// Rewrites a result in place, if that is safe and saves tokens.
    pub(super) fn rewrite(&mut self, call: &Call, result: &mut Json) -> Seen {
        let structured = shown_structured(call, result);
        let shows_structured = structured.is_some();
        let before = match structured {
            Some(json) => vec![json],
            None => copy_texts(result),
        };
        if let Some(outcome) = self.reason_to_leave(call, result, shows_structured) {
            return Seen { outcome, before, after: None };
        }

        let structured = if shows_structured { Some(before[0].as_str()) } else { None };
        let plan = match self.plan(call, result, structured, &before) {
            Ok(plan) => plan,
            Err(outcome) => return Seen { outcome, before, after: None },
        };

        // While `structuredContent` is there, the client would show it and not the packed text.
        if shows_structured {
            result.remove(STRUCTURED);
        }
        apply(result, plan.changes);
        Seen { outcome: plan.outcome, before, after: Some(copy_texts(result)) }
    }

    fn reason_to_leave(
        &self,
        call: &Call,
        result: &Json,
        shows_structured: bool,
    ) -> Option<Outcome> {
        let is_file = call.must_keep_structured || call.details.gives_file_text();

        if !self.rewriter.selection.chooses(&call.tool) {
            Some(Outcome::Skipped)
        } else if call.reader == Reader::Program || has_widget(result) {
            Some(Outcome::Program)
        } else if is_file && shows_structured {
            Some(Outcome::File)
        } else {
            None
        }
    }

    /// Chooses between one packed list, pages, and each text packed alone. The error says why the result stays.
    fn plan(
        &mut self,
        call: &Call,
        result: &Json,
        structured: Option<&str>,
        before: &[String],
    ) -> Result<Plan, Outcome> {
        let (pieces, mut changes) = pieces(result, structured)?;
        if pieces.is_empty() {
            return Err(Outcome::NoText);
        }
        let is_error = result.read("isError") == Some(true);

        if let Some(list) = as_one_list(result, &pieces)
            && let Ok(packed) = self.rewrite_text(call, &list, is_error).text
            && self.pager.as_ref().is_none_or(|pager| pager.fits(&[&packed]))
        {
            changes.extend(replace_all(&pieces, vec![packed]));
            return Ok(Plan { outcome: Outcome::Packed, changes });
        }

        let rewritten: Vec<_> =
            pieces.iter().map(|piece| self.rewrite_text(call, piece.text, is_error)).collect();
        let after: Vec<_> = pieces
            .iter()
            .zip(&rewritten)
            .map(|(piece, new)| new.text.as_deref().unwrap_or(piece.text))
            .collect();

        let has_json = pieces.iter().any(|piece| piece.json.is_some());
        let may_page = has_json && !is_error && !call.details.gives_file_text();
        if let Some(pager) = &mut self.pager
            && may_page
            && !pager.fits(&after)
            && !pager.fits(before)
        {
            changes.extend(paged(pager, &self.rewriter, &call.tool, &pieces, &after));
            return Ok(Plan { outcome: Outcome::Paged, changes });
        }

        if rewritten.iter().all(|new| new.text.is_err()) {
            return Err(Outcome::of(&rewritten[0]));
        }
        // Each text was compared with its own original, but the host would have shown `structuredContent` alone.
        let shows_more = structured.is_some() && pieces.len() > 1;
        if shows_more && self.rewriter.tokens(&after) >= self.rewriter.tokens(before) {
            return Err(Outcome::NotSmaller);
        }

        for (piece, text) in pieces.iter().zip(after) {
            changes.push(Change { place: piece.place, texts: vec![text.into()] });
        }
        Ok(Plan { outcome: Outcome::Packed, changes })
    }

    fn rewrite_text(&self, call: &Call, text: &str, is_error: bool) -> Rewritten {
        let result = ToolResult { is_error, ..ToolResult::new(text, &call.details) };
        self.rewriter.rewrite(&result, None)
    }
}

/// The Python SDK sends a list as a text for each item. None unless the result is nothing but such texts.
fn as_one_list(result: &Json, pieces: &[Piece]) -> Option<String> {
    let Some(Json::List(parts)) = result.get("content") else { return None };
    let has_extras =
        parts.iter().any(|part| part.raw("annotations").is_some() || part.raw("_meta").is_some());
    if pieces.len() < 2 || pieces.len() != parts.len() || has_extras {
        return None;
    }

    let mut items = Vec::with_capacity(pieces.len());
    for piece in pieces {
        let json = piece.json.as_deref()?;
        if piece.place.is_none() || !json.starts_with(['{', '[']) {
            return None;
        }
        items.push(json);
    }
    Some(format!("[{}]", items.join(",")))
}

/// Puts some texts in the place of the first piece, and removes the other pieces.
fn replace_all(pieces: &[Piece], mut texts: Vec<String>) -> Vec<Change> {
    pieces
        .iter()
        .map(|piece| Change { place: piece.place, texts: std::mem::take(&mut texts) })
        .collect()
}

/// A few large texts are paged where they stand, between their labels. Many are paged as one list.
fn paged(
    pager: &mut Pager,
    rewriter: &Rewriter,
    tool: &str,
    pieces: &[Piece],
    shown: &[&str],
) -> Vec<Change> {
    // The small texts stay whole, and the large ones share what is left of the budget.
    let is_small: Vec<_> =
        shown.iter().map(|text| rewriter.fits(&[text], pager.budget / 4)).collect();
    let mut small_tokens = 0;
    let mut large_count = 0;
    for (text, &is_small) in shown.iter().zip(&is_small) {
        if is_small {
            small_tokens += rewriter.tokens(&[text]);
        } else {
            large_count += 1;
        }
    }

    let share = pager.budget.saturating_sub(small_tokens) / large_count.max(1);
    if large_count == 0 || share < SMALLEST_BUDGET {
        return paged_as_one_list(pager, tool, pieces);
    }

    let mut changes = Vec::new();
    for (index, piece) in pieces.iter().enumerate() {
        let texts = if is_small[index] {
            vec![shown[index].into()]
        } else if piece.json.is_some() {
            pager.first_within(tool, Content::Json(piece.text.into()), share)
        } else {
            pager.first_within(tool, Content::Text(piece.text.into()), share)
        };
        changes.push(Change { place: piece.place, texts });
    }
    changes
}

/// Pages all pieces as the items of one JSON list.
fn paged_as_one_list(pager: &mut Pager, tool: &str, pieces: &[Piece]) -> Vec<Change> {
    let items: Vec<_> = pieces
        .iter()
        .map(|piece| match &piece.json {
            Some(json) => json.clone(),
            None => Value::from(piece.text).to_string().into(),
        })
        .collect();

    let page = pager.first(tool, Content::Json(format!("[{}]", items.join(","))));
    replace_all(pieces, page)
}

/// What the model must be told, once each, and the changes that remove what is said twice.
fn pieces<'r>(
    result: &'r Json,
    structured: Option<&'r str>,
) -> Result<(Vec<Piece<'r>>, Vec<Change>), Outcome> {
    let text_pieces = texts(result).map(|(place, text)| Piece::new(Some(place), text));
    let structured = match structured {
        Some(json) if !texts(result).any(|(_, text)| only_wraps(json, text)) => json,
        _ => return Ok((text_pieces.collect(), Vec::new())),
    };
    if result.get("content").is_some_and(|content| !matches!(content, Json::List(_))) {
        return Err(Outcome::NoText);
    }

    let mut overlap = Overlap::with(structured);
    let (repeated, mut pieces): (Vec<_>, Vec<_>) =
        text_pieces.partition(|piece| overlap.holds(piece.text, piece.json.as_deref()));

    // The JSON takes the place of its first copy, and so keeps that part's annotations.
    let mut places = repeated.iter().map(|piece| piece.place);
    pieces.push(Piece {
        place: places.next().flatten(),
        text: structured,
        json: Some(structured.into()),
    });
    Ok((pieces, places.map(|place| Change { place, texts: Vec::new() }).collect()))
}

fn apply(result: &mut Json, changes: Vec<Change>) {
    let mut new_texts: HashMap<_, _> =
        changes.into_iter().map(|change| (change.place, change.texts)).collect();
    // A result that has only `structuredContent` has no parts yet.
    let old_parts = result.list_mut("content").map(std::mem::take).unwrap_or_default();

    let mut parts = Vec::new();
    for (place, mut part) in old_parts.into_iter().enumerate() {
        let Some(texts) = new_texts.remove(&Some(place)) else {
            parts.push(part);
            continue;
        };

        // The first text goes into the old part, which keeps its other members.
        let mut texts = texts.into_iter();
        if let Some(first) = texts.next() {
            part.set("text", Json::Text(first));
            parts.push(part);
        }
        parts.extend(texts.map(Json::text_part));
    }

    if let Some(texts) = new_texts.remove(&None) {
        parts.extend(texts.into_iter().map(Json::text_part));
    }
    result.set("content", Json::List(parts));
}
