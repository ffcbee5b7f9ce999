//! Packs the JSON in one tool result, or says why it stays.

use std::borrow::Cow;

use serde_json::Value;
use tersely_pack::minify;
use tersely_savings::ledger::Outcome;

use super::json::Json;
use super::overlap::{Overlap, only_wraps};
use crate::paging::{Pager, SMALLEST_BUDGET};
use tersely_savings::wording::{Wording, one_value};

const STRUCTURED: &str = "structuredContent";

pub(super) struct Rewriter {
    pub(super) wording: Wording,
    pub(super) keep_structured: bool,
    pub(super) pager: Option<Pager>,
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

impl Rewriter {
    pub(super) fn rewrite(
        &mut self,
        tool: &str,
        passes: Option<Outcome>,
        result: &mut Json,
    ) -> Seen {
        let structured =
            result.raw(STRUCTURED).map(|raw| raw.get()).filter(|_| !self.keep_structured);
        // Hosts show `structuredContent` alone where there is one.
        let before: Vec<String> = match structured {
            Some(structured) => vec![minify(structured).map_or(structured.into(), Cow::into_owned)],
            None => texts(result).map(|(_, text)| text.into()).collect(),
        };
        let passes = (result.read("isError") == Some(true)).then_some(Outcome::Error).or(passes);
        let structured = structured.and(before.first()).map(String::as_str);
        let planned = passes.map_or_else(|| self.plan(tool, result, structured, &before), Err);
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
        tool: &str,
        result: &Json,
        structured: Option<&str>,
        before: &[String],
    ) -> Result<(Outcome, Vec<Change>), Outcome> {
        let (pieces, mut changes) = pieces(result, structured)?;
        if pieces.iter().all(|piece| piece.json.is_none()) {
            return Err(if pieces.is_empty() { Outcome::NoText } else { Outcome::NotJson });
        }
        let pack =
            |piece: &Piece| self.wording.packed_if_smaller(piece.json.as_deref()?, piece.text);
        let packed: Vec<_> = pieces.iter().map(pack).collect();
        let after: Vec<_> = pieces
            .iter()
            .zip(&packed)
            .map(|(piece, packed)| packed.as_deref().unwrap_or(piece.text))
            .collect();
        if let Some(pager) =
            self.pager.as_mut().filter(|pager| !pager.fits(&after) && !pager.fits(before))
        {
            changes.extend(paged(pager, &self.wording, tool, &pieces, &after));
            return Ok((Outcome::Paged, changes));
        }
        // Each text was held against its own original, but hosts would have shown `structuredContent` alone.
        let shows_more = structured.is_some() && pieces.len() > 1;
        if packed.iter().all(Option::is_none)
            || (shows_more && self.wording.tokens(&after) >= self.wording.tokens(before))
        {
            return Err(Outcome::NotSmaller);
        }
        changes
            .extend(pieces.iter().zip(after).map(|(piece, text)| (piece.place, vec![text.into()])));
        Ok((Outcome::Packed, changes))
    }
}

/// A few large texts are paged where they stand, between their labels. Many are paged as one list.
fn paged(
    pager: &mut Pager,
    wording: &Wording,
    tool: &str,
    pieces: &[Piece],
    shown: &[&str],
) -> Vec<Change> {
    let is_small = |text: &&str| wording.fits(&[text], pager.budget / 4);
    let small: Vec<_> = shown.iter().copied().map(|text| Some(text).filter(is_small)).collect();
    let (spent, large) = (
        wording.tokens(&Vec::from_iter(small.iter().flatten())),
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
