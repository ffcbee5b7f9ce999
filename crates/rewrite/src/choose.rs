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
    let candidates = proposals.iter().filter_map(|proposal| writer.write(proposal));
    let no_history = History::default();

    for Candidate { text, proposal, .. } in smaller_ones(rewriter, result, candidates.collect()) {
        let Some(marked) = Marked::parse(&text) else { continue };
        let Ok(expanded) = expand(&marked, result.call, history.unwrap_or(&no_history)) else {
            continue;
        };
        if expanded.outline == proposal.outline
            && (proposal.is_read_back || stands_for(&expanded.outline, result.text))
        {
            return Some(Chosen { text, kind: proposal.kind, expanded });
        }
    }
    None
}

/// The candidates that have fewer tokens than the result, the smallest first.
fn smaller_ones<'p>(
    rewriter: &Rewriter,
    result: &ToolResult,
    mut all: Vec<Candidate<'p>>,
) -> Vec<Candidate<'p>> {
    if all.len() > 1 {
        let estimates: Vec<_> = all.iter().map(|candidate| lines::cost(&candidate.text)).collect();
        let best = estimates.iter().copied().fold(f64::INFINITY, f64::min);
        let mut estimates = estimates.into_iter();
        all.retain(|_| estimates.next().is_some_and(|cost| cost < best * CLEARLY_WORSE));
    }
    if matches!(&all[..], [] | [Candidate { is_clear_saving: true, .. }]) {
        return all;
    }

    let mut counted: Vec<_> =
        all.into_iter().map(|one| (rewriter.tokens(&[&one.text]), one)).collect();
    counted.sort_by_key(|(tokens, _)| *tokens);

    // A value of the request itself becomes a string, whose quotes and escapes may count too.
    let margin = |tokens: usize| if result.shape == Shape::Value { tokens / 8 + 4 } else { 0 };
    let needed = counted.last().map_or(0, |(tokens, _)| tokens + margin(*tokens));
    let before = tokens_up_to(rewriter, result.text, needed + 1);
    counted.retain(|(tokens, _)| tokens + margin(*tokens) < before);
    counted.into_iter().map(|(_, candidate)| candidate).collect()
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
        if let Some((format, json)) = outline::only_data(&proposal.outline)
            && format == Format::JSON
        {
            let (text, is_clear_saving) = self.bare_json(&proposal.outline, json);
            return Some(Candidate { text, proposal, is_clear_saving });
        }

        let text = self.text(&proposal.outline)?;
        let is_all_lines = proposal.kind.is_none() && self.rewriter.tokenizer.is_built_in();
        let is_clear_saving = is_all_lines && lines::is_clear_saving(&text, self.result.text);
        Some(Candidate { text, proposal, is_clear_saving })
    }

    fn bare_json(&self, outline: &str, json: &str) -> (String, bool) {
        let body = self.body(json, self.history);
        let text = match self.history {
            None if body.legend.is_empty() => Mark::Json.above(&[NO_QUOTES], &body.text),
            None => Mark::Json.above(&body.legend, &body.text),
            Some(history) => {
                let legend = [&[COMPLETE_JSON], &body.legend[..]].concat();
                if body.is_whole {
                    let check = letters_of(outline, self.result.call.hash);
                    Mark::Value { number: history.next_number(), check }
                        .above(&self.unexplained(&legend), &body.text)
                } else if outline::has_sigil(&body.text) {
                    // It would be read as text, unless a line says what it is.
                    self.marked(outline, &legend, &format!("{}\n{}", outline::JSON, body.text))
                } else {
                    self.marked(outline, &legend, &body.text)
                }
            }
        };

        let is_clear = self.rewriter.tokenizer.is_built_in() && is_clear_saving(&text, &body, json);
        (text, is_clear)
    }

    fn text(&self, outline: &str) -> Option<String> {
        let lines = Lines::new(outline.into());
        let values = self.history.filter(|_| lines.data_count() == 1);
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

        let cost = |body: &Body| {
            let unexplained = body.legend.iter().filter(|part| !history.has_explained(part));
            let tokens = estimate(&body.text) + unexplained.map(|part| estimate(part)).sum::<f64>();
            if body.weight > 1.0 && !self.may_invest { f64::INFINITY } else { tokens / body.weight }
        };

        let mut bodies = history.values.bodies(json, level);
        if bodies.len() > 1 {
            let mut costed: Vec<_> = bodies.into_iter().map(|body| (cost(&body), body)).collect();
            costed.sort_by(|a, b| a.0.total_cmp(&b.0));
            bodies = costed.into_iter().map(|(_, body)| body).collect();
        }
        let best = bodies.swap_remove(0);
        self.has_invested.set(self.has_invested.get() || best.weight > 1.0);
        best
    }
}

/// What is open at the end of a text ends there, so the lines that say so can go.
fn without_last_ends(mut text: &str) -> &str {
    loop {
        match text.rsplit_once('\n') {
            Some((before, END | END_UNESCAPED)) => text = before,
            _ => return text,
        }
    }
}
