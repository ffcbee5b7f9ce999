//! Prices each turn of a conversation, and each result in all the turns that sent it.
//!
//! A result's text depends only on those before it. So one rewriting of the last request gives what every turn would have sent.

use tersely_rewrite::request;

use super::conversation::Conversation;
use super::estimate::Sizes;
use super::{Audit, Problem};
use crate::figures::add_money;
use crate::prices::Rates;
use crate::usage::Usage;

pub(super) struct Replayed {
    pub(super) turns: Vec<PricedTurn>,
    pub(super) results: Vec<PricedResult>,
}

/// One turn. All is zero for one that was counted before.
#[derive(Default)]
pub(super) struct PricedTurn {
    pub(super) usage: Usage,
    pub(super) is_estimated: bool,
    pub(super) cost: Option<f64>,
    pub(super) saved_tokens: f64,
    pub(super) saved_cost: Option<f64>,
    /// What one token costs, of a result that this turn sends first, and of one that it sends again.
    new_price: Option<f64>,
    old_price: Option<f64>,
}

pub(super) struct PricedResult {
    pub(super) tool: String,
    pub(super) kind: &'static str,
    pub(super) line: usize,
    pub(super) tokens: i64,
    pub(super) saved_tokens: i64,
    /// The index of the turn that sent it first.
    pub(super) first_turn: usize,
    pub(super) times_sent: i64,
    /// What one of its tokens cost over all turns.
    pub(super) token_price: Option<f64>,
}

/// Tokens of results, and how many of them rewriting saves.
#[derive(Clone, Copy, Default)]
struct Load {
    tokens: i64,
    saved: i64,
}

pub(super) fn replay(audit: &Audit, conversation: &Conversation) -> Replayed {
    let mut results = sent_results(audit, conversation);
    let mut new_loads = vec![Load::default(); conversation.turns.len()];
    for result in &results {
        new_loads[result.first_turn].tokens += result.tokens;
        new_loads[result.first_turn].saved += result.saved_tokens;
    }

    let mut sizes = None;
    let mut old = Load::default();
    let mut turns = Vec::new();
    for (index, new) in new_loads.into_iter().enumerate() {
        let (mut turn, rates) = bill(audit, conversation, index, &mut sizes);
        turn.price_results(rates, new, old);
        turns.push(turn);
        old = Load { tokens: old.tokens + new.tokens, saved: old.saved + new.saved };
    }

    add_later_turns(&mut results, &turns);
    Replayed { turns, results }
}

/// The results that some turn sent, in their order.
fn sent_results(audit: &Audit, conversation: &Conversation) -> Vec<PricedResult> {
    if conversation.items.is_empty() {
        return Vec::new();
    }
    let reports = match request::shrink(audit.rewriter, &conversation.request) {
        Ok(shrunk) => shrunk.reports,
        Err(error) => {
            let cause = format!("its bill counts, but not its results: {}", error.message());
            let line = Some(conversation.items[0].line);
            audit.observer.skip(&Problem { path: &conversation.file, line, cause });
            return Vec::new();
        }
    };

    let mut results = Vec::new();
    for report in reports {
        let item = conversation.item_at(report.offset);
        let first_turn = conversation.turns.partition_point(|turn| turn.reply_item <= item);
        if first_turn == conversation.turns.len() {
            break;
        }

        let tokens = audit.rewriter.tokens(&report.before) as i64;
        let after =
            report.rewritten.text.map_or(tokens, |text| audit.rewriter.tokens(&[text]) as i64);
        results.push(PricedResult {
            tool: report.tool.unwrap_or("unknown".into()),
            kind: report.rewritten.kind.name(),
            line: conversation.items[item].line,
            tokens,
            saved_tokens: tokens - after,
            first_turn,
            times_sent: 0,
            token_price: None,
        });
    }
    results
}

/// A turn's usage and cost. `sizes` is filled when the first estimate needs it.
fn bill(
    audit: &Audit,
    conversation: &Conversation,
    index: usize,
    sizes: &mut Option<Sizes>,
) -> (PricedTurn, Option<Rates>) {
    let turn = &conversation.turns[index];
    if !turn.bills_request && !turn.bills_reply {
        return (PricedTurn::default(), None);
    }
    let model = audit.model.unwrap_or(&turn.model);

    let whole = turn.usage.unwrap_or_else(|| {
        let sizes = sizes.get_or_insert_with(|| Sizes::of(conversation, audit.rewriter));
        let rates = audit.prices.rates(model, "", &turn.day, 0);
        sizes.usage(conversation, index, rates.is_some_and(|rates| rates.charges_for_writes()))
    });
    let rates = audit.prices.rates(model, "", &turn.day, whole.size_class());

    let mut usage = if turn.bills_request { whole } else { Usage::default() };
    usage.output = if turn.bills_reply { whole.output } else { 0 };
    let cost = rates.map(|rates| rates.cost(usage.by_price()));
    (PricedTurn { usage, is_estimated: turn.usage.is_none(), cost, ..PricedTurn::default() }, rates)
}

impl PricedTurn {
    fn price_results(&mut self, rates: Option<Rates>, new: Load, old: Load) {
        let usage = self.usage;
        // Hosts clear old results without logging it. No turn sent more of them than the provider read.
        let new_sent = part_within(new.tokens, usage.input);
        let old_sent = part_within(old.tokens, usage.input - new.tokens);
        self.saved_tokens = new_sent * new.saved as f64 + old_sent * old.saved as f64;

        let Some(rates) = rates else { return };
        let cached_price = rates.cost(usage.sort(0, 1));
        // Nor can more of them have missed the cache than the provider says.
        let missed = part_within(new.tokens, usage.input - usage.cached);
        let new_price = missed * rates.cost(usage.sort(1, 0)) + (new_sent - missed) * cached_price;
        let old_price = old_sent * cached_price;

        self.new_price = Some(new_price);
        self.old_price = Some(old_price);
        self.saved_cost = Some(new_price * new.saved as f64 + old_price * old.saved as f64);
    }
}

/// The share of some tokens that fits within a limit.
fn part_within(tokens: i64, limit: i64) -> f64 {
    (limit as f64 / tokens.max(1) as f64).clamp(0.0, 1.0)
}

/// Gives each result its price in the turn that sent it first, and in all after that.
fn add_later_turns(results: &mut [PricedResult], turns: &[PricedTurn]) {
    let mut results = results.iter_mut().rev().peekable();
    let mut later_price = None;
    let mut times_sent = 0;

    for (index, turn) in turns.iter().enumerate().rev() {
        times_sent += turn.usage.requests;
        while let Some(result) = results.next_if(|result| result.first_turn == index) {
            result.times_sent = times_sent;
            result.token_price = later_price;
            add_money(&mut result.token_price, turn.new_price);
        }
        add_money(&mut later_price, turn.old_price);
    }
}
