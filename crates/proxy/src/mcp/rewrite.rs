//! Hands the texts of one MCP result to the rewriter, and puts what comes back in their places.

use std::borrow::Cow;

use serde_json::Value;
use tersely_pack::minify;
use tersely_stats::Outcome;

use super::client::{Reader, has_widget};
use super::json::Json;
use super::overlap::{Overlap, only_wraps};
use tersely_rewrite::paging::{Pager, SMALLEST_BUDGET};
use tersely_rewrite::{Rewriter, ToolResult, one_value};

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

/// The texts that stand at a place, in place of what was there.
type Change = (Option<usize>, Vec<String>);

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
    parts.iter().enumerate().filter_map(|(place, part)| {
        let Some(Json::Text(text)) = part.get("text") else { return None };
        let audience = part.read::<Value>("annotations").unwrap_or_default()["audience"].take();
        let is_for_model = audience
            .as_array()
            .is_none_or(|all| all.is_empty() || all.contains(&"assistant".into()));
        (is_for_model && part.read::<String>("type")? == "text").then_some((place, text.as_str()))
    })
}

impl Results {
    pub(super) fn rewrite(&mut self, call: &Call, result: &mut Json) -> Seen {
        let structured = result
            .raw(STRUCTURED)
            .map(|raw| raw.get())
            .filter(|_| call.reader == Reader::ModelOfStructured);
        let before: Vec<String> = match structured {
            Some(structured) => vec![minify(structured).map_or(structured.into(), Cow::into_owned)],
            None => texts(result).map(|(_, text)| text.into()).collect(),
        };
        let is_file = call.must_keep_structured || call.details.gives_file_text();
        let passes = if !self.rewriter.selection.chooses(&call.tool) {
            Some(Outcome::Skipped)
        } else if call.reader == Reader::Program || has_widget(result) {
            Some(Outcome::Program)
        } else {
            (is_file && structured.is_some()).then_some(Outcome::File)
        };
        let structured = structured.and(before.first()).map(String::as_str);
        let planned = passes.map_or_else(|| self.plan(call, result, structured, &before), Err);
        let (outcome, changes) = match planned {
            Ok(planned) => planned,
            Err(outcome) => return Seen { outcome, before, after: None },
        };
        if structured.is_some() {
            result.remove(STRUCTURED);
        }
        apply(result, changes);
        let after = Some(texts(result).map(|(_, text)| text.into()).collect());
        Seen { outcome, before, after }
    }

    fn plan(
        &mut self,
        call: &Call,
        result: &Json,
        structured: Option<&str>,
        before: &[String],
    ) -> Result<(Outcome, Vec<Change>), Outcome> {
        let (pieces, mut changes) = pieces(result, structured)?;
        if pieces.is_empty() {
            return Err(Outcome::NoText);
        }
        let is_error = result.read("isError") == Some(true);
        let rewrite = |text| {
            self.rewriter
                .rewrite(&ToolResult { is_error, ..ToolResult::new(text, &call.details) }, None)
        };

        let list = as_one_list(result, &pieces);
        if let Some(Ok(packed)) = list.as_deref().map(|list| rewrite(list).text)
            && self.pager.as_ref().is_none_or(|pager| pager.fits(&[&packed]))
        {
            let mut texts = vec![packed];
            changes.extend(pieces.iter().map(|piece| (piece.place, std::mem::take(&mut texts))));
            return Ok((Outcome::Packed, changes));
        }

        let rewritten: Vec<_> = pieces.iter().map(|piece| rewrite(piece.text)).collect();
        let after: Vec<_> = pieces
            .iter()
            .zip(&rewritten)
            .map(|(piece, new)| new.text.as_deref().unwrap_or(piece.text))
            .collect();
        let may_page = !is_error
            && !call.details.gives_file_text()
            && pieces.iter().any(|piece| piece.json.is_some());
        if let Some(pager) = self
            .pager
            .as_mut()
            .filter(|pager| may_page && !pager.fits(&after) && !pager.fits(before))
        {
            changes.extend(paged(pager, &self.rewriter, &call.tool, &pieces, &after));
            return Ok((Outcome::Paged, changes));
        }

        if rewritten.iter().all(|new| new.text.is_err()) {
            return Err(Outcome::of(&rewritten[0]));
        }
        // Each text was held against its own original, but hosts would have shown `structuredContent` alone.
        let shows_more = structured.is_some() && pieces.len() > 1;
        if shows_more && self.rewriter.tokens(&after) >= self.rewriter.tokens(before) {
            return Err(Outcome::NotSmaller);
        }
        changes
            .extend(pieces.iter().zip(after).map(|(piece, text)| (piece.place, vec![text.into()])));
        Ok((Outcome::Packed, changes))
    }
}

/// The Python SDK sends a list as a text for each item. None unless the result is nothing but such texts.
fn as_one_list(result: &Json, pieces: &[Piece]) -> Option<String> {
    let Some(Json::List(parts)) = result.get("content") else { return None };
    let is_plain = |part: &Json| part.raw("annotations").is_none() && part.raw("_meta").is_none();
    if pieces.len() < 2 || pieces.len() != parts.len() || !parts.iter().all(is_plain) {
        return None;
    }

    let items = pieces.iter().map(|piece| {
        piece.json.as_deref().filter(|json| piece.place.is_some() && json.starts_with(['{', '[']))
    });
    Some(format!("[{}]", items.collect::<Option<Vec<_>>>()?.join(",")))
}

/// A few large texts are paged where they stand, between their labels. Many are paged as one list.
fn paged(
    pager: &mut Pager,
    rewriter: &Rewriter,
    tool: &str,
    pieces: &[Piece],
    shown: &[&str],
) -> Vec<Change> {
    let is_small = |text: &&str| rewriter.fits(&[text], pager.budget / 4);
    let small: Vec<_> = shown.iter().copied().map(|text| Some(text).filter(is_small)).collect();
    let (spent, large) = (
        rewriter.tokens(&Vec::from_iter(small.iter().flatten())),
        small.iter().filter(|text| text.is_none()).count(),
    );
    let share = pager.budget.saturating_sub(spent) / large.max(1);
    if large > 0 && share >= SMALLEST_BUDGET {
        let mut first_page =
            |piece: &Piece| pager.first(tool, piece.text.into(), piece.json.is_some(), share);
        return pieces
            .iter()
            .zip(small)
            .map(|(piece, small)| {
                (piece.place, small.map_or_else(|| first_page(piece), |text| vec![text.into()]))
            })
            .collect();
    }
    let items: Vec<_> = pieces
        .iter()
        .map(|piece| {
            piece.json.clone().unwrap_or_else(|| Value::from(piece.text).to_string().into())
        })
        .collect();
    let mut page = pager.first(tool, format!("[{}]", items.join(",")), true, usize::MAX);
    pieces.iter().map(|piece| (piece.place, std::mem::take(&mut page))).collect()
}

/// What the model must be told, once each, and the changes that remove what is said twice.
fn pieces<'r>(
    result: &'r Json,
    structured: Option<&'r str>,
) -> Result<(Vec<Piece<'r>>, Vec<Change>), Outcome> {
    let all = || texts(result).map(|(place, text)| Piece::new(Some(place), text));
    let Some(structured) =
        structured.filter(|json| !texts(result).any(|(_, text)| only_wraps(json, text)))
    else {
        return Ok((all().collect(), Vec::new()));
    };
    if result.get("content").is_some_and(|content| !matches!(content, Json::List(_))) {
        return Err(Outcome::NoText);
    }
    let mut overlap = Overlap::with(structured);
    let (repeated, mut pieces): (Vec<_>, Vec<_>) =
        all().partition(|piece| overlap.holds(piece.text, piece.json.as_deref()));
    // It takes the place of its first copy, and so that part's annotations.
    let mut places = repeated.iter().map(|piece| piece.place);
    pieces.push(Piece {
        place: places.next().flatten(),
        text: structured,
        json: Some(structured.into()),
    });
    Ok((pieces, places.map(|place| (place, Vec::new())).collect()))
}

fn apply(result: &mut Json, changes: Vec<Change>) {
    let mut changes: std::collections::HashMap<_, _> = changes.into_iter().collect();
    let (old, mut parts) = (result.list_mut("content").map(std::mem::take), Vec::new());
    for (place, mut part) in old.into_iter().flatten().enumerate() {
        let Some(mut texts) = changes.remove(&Some(place)).map(Vec::into_iter) else {
            parts.push(part);
            continue;
        };
        if let Some(first) = texts.next() {
            part.set("text", Json::Text(first));
            parts.push(part);
        }
        parts.extend(texts.map(Json::text_part));
    }
    parts.extend(changes.remove(&None).into_iter().flatten().map(Json::text_part));
    result.set("content", Json::List(parts));
}
