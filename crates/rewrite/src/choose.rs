//! Packs each outline that was proposed, and chooses the smallest text that restores exactly.

use std::cell::Cell;

use tersely_pack::internal::{Body, estimate, is_clear_saving, pack_body};
use tersely_pack::{Level, minify};

use crate::expand::{Expanded, expand};
use crate::formats::{Format, same_letters};
use crate::history::History;
use crate::lines::{self, Lines};
use crate::mark::{Mark, Marked, check_of, letters_of};
use crate::outcome::Kind;
use crate::outline::{self, END, END_UNESCAPED};
use crate::propose::Proposal;
use crate::rewriter::{Rewriter, Shape, ToolResult};

const COMPLETE_JSON: &str = "complete JSON";
const COMPLETE_TEXT: &str = "nothing is left out";
const NO_QUOTES: &str = "needless quotes and commas are left out";

/// A form whose estimate is this many times the best one's is not worth counting.
const CLEARLY_WORSE: f64 = 1.25;

pub(crate) struct Chosen {
    pub(crate) text: String,
    pub(crate) kind: Option<Kind>,
    pub(crate) expanded: Expanded,
}

struct Candidate<'p> {
    text: String,
    proposal: &'p Proposal,
    /// Whether it is surely smaller than the result, so that neither needs counting.
    is_clear_saving: bool,
    /// None unless it was counted.
    tokens: Option<usize>,
}

/// The candidates that have fewer tokens than the result.
struct Ranking<'p> {
    /// The smallest first.
    candidates: Vec<Candidate<'p>>,
    /// The result has at least this many tokens. None if nothing needed counting.
    min_tokens_before: Option<usize>,
}

/// None if no text is both exact and smaller than the result.
pub(crate) fn choose(
    rewriter: &Rewriter,
    result: &ToolResult,
    proposals: &[Proposal],
    history: Option<&History>,
) -> Option<Chosen> {
    let mut writer =
        Writer { rewriter, result, history, may_invest: true, has_invested: Cell::new(false) };
    let chosen = choose_with(&writer, proposals);
    if chosen.is_some() || !writer.has_invested.get() {
        return chosen;
    }

    // Templates for the results to come would have made this one longer than it was.
    writer.may_invest = false;
    choose_with(&writer, proposals)
}

fn choose_with(writer: &Writer, proposals: &[Proposal]) -> Option<Chosen> {
    let Writer { rewriter, result, history, .. } = *writer;
    let written = proposals.iter().filter_map(|proposal| writer.write(proposal)).collect();
    let Ranking { candidates, min_tokens_before } = rank(rewriter, result, written);

    let no_history = History::default();
    for candidate in candidates {
        let kind = candidate.proposal.kind;
        let proposal = kind.map_or("lines", Kind::name);
        let Some(expanded) = verify(&candidate, result, history.unwrap_or(&no_history)) else {
            tracing::debug!(proposal, "a proposal doesn't restore exactly, and is dropped");
            continue;
        };

        // A clear saving is chosen without counting tokens, so its line has only the bytes.
        tracing::trace!(
            proposal,
            proposals = proposals.len(),
            min_tokens_before,
            tokens_after = candidate.tokens,
            bytes_before = result.text.len(),
            bytes_after = candidate.text.len(),
            "chose a proposal"
        );
        return Some(Chosen { text: candidate.text, kind, expanded });
    }

    tracing::trace!(
        proposals = proposals.len(),
        min_tokens_before,
        "no proposal is exact and smaller"
    );
    None
}

/// Reads a candidate back as `restore` would. None unless it stands for the result.
fn verify(candidate: &Candidate, result: &ToolResult, history: &History) -> Option<Expanded> {
    let marked = Marked::parse(&candidate.text)?;
    let expanded = expand(&marked, result.call, history).ok()?;

    let proposal = candidate.proposal;
    let is_exact = expanded.outline == proposal.outline
        && (proposal.is_read_back || stands_for(&expanded.outline, result.text));
    if is_exact { Some(expanded) } else { None }
}

/// Sorts the candidates by their tokens, and drops those that save none.
fn rank<'p>(
    rewriter: &Rewriter,
    result: &ToolResult,
    mut candidates: Vec<Candidate<'p>>,
) -> Ranking<'p> {
    // Counting is slow, so estimates settle what they can.
    if candidates.len() > 1 {
        drop_clearly_worse(&mut candidates);
    }
    if matches!(&candidates[..], [] | [Candidate { is_clear_saving: true, .. }]) {
        return Ranking { candidates, min_tokens_before: None };
    }

    let mut max_tokens = 0;
    for candidate in &mut candidates {
        let tokens = rewriter.tokens(&[&candidate.text]);
        candidate.tokens = Some(tokens);
        max_tokens = max_tokens.max(tokens);
    }
    candidates.sort_by_key(|candidate| candidate.tokens);

    let before = tokens_up_to(rewriter, result.text, with_margin(max_tokens, result.shape) + 1);
    candidates.retain(|candidate| {
        candidate.tokens.is_some_and(|tokens| with_margin(tokens, result.shape) < before)
    });
    Ranking { candidates, min_tokens_before: Some(before) }
}

fn drop_clearly_worse(candidates: &mut Vec<Candidate>) {
    let estimates: Vec<_> =
        candidates.iter().map(|candidate| lines::cost(&candidate.text)).collect();
    let best = estimates.iter().copied().fold(f64::INFINITY, f64::min);

    // `retain` visits the candidates in order, so each meets its own estimate.
    let mut estimates = estimates.into_iter();
    candidates.retain(|_| estimates.next().is_some_and(|cost| cost < best * CLEARLY_WORSE));
}

/// A value of the request itself becomes a string, whose quotes and escapes may count too.
fn with_margin(tokens: usize, shape: Shape) -> usize {
    if shape == Shape::Value { tokens + tokens / 8 + 4 } else { tokens }
}

/// The tokens of a text, or any number of them from `enough` up.
fn tokens_up_to(rewriter: &Rewriter, text: &str, enough: usize) -> usize {
    // The built-in tokenizers never join two words, so a text has at least as many tokens as words.
    if rewriter.tokenizer.is_built_in() && lines::fewest_tokens(text) >= enough {
        return enough;
    }
    rewriter.tokens(&[text])
}

/// Whether an outline renders as the text, but for the layout and quoting of its data.
fn stands_for(outline: &str, text: &str) -> bool {
    if outline == text {
        return true;
    }
    if let Some((format, json)) = outline::only_data(outline)
        && format.is_plain_json()
    {
        return minify(text).is_ok_and(|minified| minified == json);
    }
    outline::render(outline).is_ok_and(|rendered| same_letters(&rendered, text))
}

/// Writes the packed text for an outline.
struct Writer<'w> {
    rewriter: &'w Rewriter,
    result: &'w ToolResult<'w>,
    history: Option<&'w History>,
    /// Whether data may come with templates that only later results pay for.
    may_invest: bool,
    has_invested: Cell<bool>,
}

impl Writer<'_> {
    /// None if it would be the result itself under a mark.
    fn write<'p>(&self, proposal: &'p Proposal) -> Option<Candidate<'p>> {
        let is_built_in = self.rewriter.tokenizer.is_built_in();

        if let Some((format, json)) = outline::only_data(&proposal.outline)
            && format == Format::JSON
        {
            let body = self.body(json, self.history);
            let text = self.bare_json(&proposal.outline, &body);
            let is_clear_saving = is_built_in && is_clear_saving(&text, &body, json);
            return Some(Candidate { text, proposal, is_clear_saving, tokens: None });
        }

        let text = self.text(&proposal.outline)?;
        let is_all_lines = proposal.kind.is_none();
        let is_clear_saving =
            is_built_in && is_all_lines && lines::is_clear_saving(&text, self.result.text);
        Some(Candidate { text, proposal, is_clear_saving, tokens: None })
    }

    /// The text for a result that is one JSON value, which needs no directive above it.
    fn bare_json(&self, outline: &str, body: &Body) -> String {
        let Some(history) = self.history else {
            let legend = if body.legend.is_empty() { &[NO_QUOTES] } else { &body.legend[..] };
            return Mark::Json.above(legend, &body.text);
        };

        let mut legend = Vec::with_capacity(1 + body.legend.len());
        legend.push(COMPLETE_JSON);
        legend.extend(&body.legend);

        if body.is_whole {
            let check = letters_of(outline, self.result.call.hash);
            let mark = Mark::Value { number: history.next_number(), check };
            mark.above(&self.unexplained(&legend), &body.text)
        } else if outline::has_sigil(&body.text) {
            // It would be read as text, unless a line says what it is.
            self.marked(outline, &legend, &format!("{}\n{}", outline::JSON, body.text))
        } else {
            self.marked(outline, &legend, &body.text)
        }
    }

    fn text(&self, outline: &str) -> Option<String> {
        let lines = Lines::new(outline.into());

        // Data builds on earlier results only where it is alone in its own, as `expand` expects.
        let values = match self.history {
            Some(history) if lines.data_count() == 1 => Some(history),
            _ => None,
        };
        let mut legend = Vec::new();
        let mut pack = |json: &str| {
            let body = self.body(json, values);
            legend.extend(body.legend);
            body.text
        };

        let texts = self.history.map(|history| &history.texts);
        let uses_names = self.rewriter.level == Level::Full;
        let written = lines::write(&lines, self.result.call, texts, uses_names, &mut pack)?;

        legend.extend(written.legend);
        if self.history.is_some() {
            legend.insert(0, COMPLETE_TEXT);
        }
        Some(self.marked(outline, &legend, without_last_ends(&written.text)))
    }

    /// The parts of a legend that the model has not had yet, each once.
    fn unexplained<'l>(&self, legend: &[&'l str]) -> Vec<&'l str> {
        let mut unexplained = Vec::new();
        for part in legend {
            let is_known = self.history.is_some_and(|history| history.has_explained(part));
            if !is_known && !unexplained.contains(part) {
                unexplained.push(*part);
            }
        }
        unexplained
    }

    fn marked(&self, outline: &str, legend: &[&str], body: &str) -> String {
        let check = check_of(outline);
        let mark = match self.history {
            None => Mark::Text { check },
            Some(history) => Mark::Result {
                number: history.next_number(),
                check,
                call_tag: self.result.call.tag(),
            },
        };
        mark.above(&self.unexplained(legend), body)
    }

    /// The cheapest way to write a piece of data.
    fn body(&self, json: &str, history: Option<&History>) -> Body {
        let level = self.rewriter.level;
        let Some(history) = history else { return pack_body(json, level) };

        let mut bodies = history.values.bodies(json, level);
        let mut cheapest = 0;
        if bodies.len() > 1 {
            let costs = bodies.iter().map(|body| self.cost(body, history)).enumerate();
            cheapest = costs.min_by(|(_, a), (_, b)| a.total_cmp(b)).map_or(0, |(index, _)| index);
        }

        let best = bodies.swap_remove(cheapest);
        if best.weight > 1.0 {
            self.has_invested.set(true);
        }
        best
    }

    /// The estimated tokens of a body and its new legend. A weight above 1 discounts an investment in templates.
    fn cost(&self, body: &Body, history: &History) -> f64 {
        if body.weight > 1.0 && !self.may_invest {
            return f64::INFINITY;
        }
        let unexplained = body.legend.iter().filter(|part| !history.has_explained(part));
        let tokens = estimate(&body.text) + unexplained.map(|part| estimate(part)).sum::<f64>();
        tokens / body.weight
    }
}

/// What is open at the end of a text ends there, so the lines that say so can go.
fn without_last_ends(mut text: &str) -> &str {
    while let Some((before, END | END_UNESCAPED)) = text.rsplit_once('\n') {
        text = before;
    }
    text
}
