//! What an audit has found. Money is in US dollars, and none where no model has a price.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use super::Audit;
use super::conversation::Conversation;
use super::reader::ReadCounts;
use super::replay::{PricedResult, PricedTurn, Replayed};
use crate::figures::{add_money, share};
use crate::sums::truncated;

const COSTLIEST_RESULTS: usize = 10;

/// All that an audit has found.
#[derive(Debug, Serialize)]
pub struct Findings {
    /// The sum of all.
    pub total: Total,
    /// The costliest first.
    pub models: Vec<Named<Spending>>,
    /// In their order. Requests with no date are in none.
    pub days: Vec<Named<Spending>>,
    /// The costliest first.
    pub tools: Vec<Named<Results>>,
    /// The costliest first.
    pub kinds: Vec<Named<Results>>,
    /// The results that cost most, over all the turns that sent them.
    pub costliest: Vec<CostlyResult>,
    /// What counted the results.
    pub tokenizer: String,
    /// The model whose prices were used for all requests, if one was named.
    pub priced_as: Option<String>,
}

/// A row with its name.
#[derive(Debug, Serialize)]
#[allow(missing_docs, reason = "the fields say what they are")]
pub struct Named<T> {
    pub name: String,
    #[serde(flatten)]
    pub row: T,
}

/// The sum of all.
#[derive(Debug, Serialize)]
pub struct Total {
    /// The whole bill.
    #[serde(flatten)]
    pub spending: Spending,
    /// `saved_cost` over `cost`.
    #[serde(serialize_with = "rounded")]
    pub saved_share: Option<f64>,
    /// Each sub-agent has its own, and each compaction begins one.
    pub conversations: i64,
    /// The tokens of tool results, each counted once.
    pub result_tokens: i64,
    /// How many of those rewriting saves.
    pub saved_result_tokens: i64,
    /// The files that were read.
    pub files: i64,
    /// The files that could not be.
    pub skipped_files: i64,
    /// The lines that could not be.
    pub damaged_lines: i64,
}

/// What some requests cost.
#[derive(Debug, Default, Serialize)]
pub struct Spending {
    /// How many there were.
    pub requests: i64,
    /// How many of them have no recorded usage.
    pub estimated_requests: i64,
    /// The input that no cache had a part in.
    pub input_tokens: i64,
    /// The input that was written to a cache.
    pub cache_write_tokens: i64,
    /// The input that was read from a cache.
    pub cache_read_tokens: i64,
    /// Reasoning too.
    pub output_tokens: i64,
    /// How much of all input rewriting saves.
    pub saved_tokens: i64,
    /// The bill.
    #[serde(serialize_with = "rounded")]
    pub cost: Option<f64>,
    /// How much of it rewriting saves.
    #[serde(serialize_with = "rounded")]
    pub saved_cost: Option<f64>,
}

/// What some tool results cost.
#[derive(Debug, Default, Serialize)]
pub struct Results {
    /// How many there were.
    pub results: i64,
    /// With each result counted once.
    pub tokens: i64,
    /// How many of those rewriting saves.
    pub saved_tokens: i64,
    /// Over all the turns that sent them.
    #[serde(serialize_with = "rounded")]
    pub cost: Option<f64>,
    /// How much of that rewriting saves.
    #[serde(serialize_with = "rounded")]
    pub saved_cost: Option<f64>,
}

/// One result, and where to find it.
#[derive(Debug, Serialize)]
#[allow(missing_docs, reason = "the fields say what they are")]
pub struct CostlyResult {
    pub file: String,
    pub line: usize,
    pub tool: String,
    pub kind: &'static str,
    pub times_sent: i64,
    #[serde(flatten)]
    pub row: Results,
}

/// Threads add in any order, which would show in the last digits.
fn rounded<S: Serializer>(amount: &Option<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    amount.map(|amount| (amount * 1e9).round() / 1e9).serialize(serializer)
}

impl Spending {
    /// All that the model read.
    pub fn all_input(&self) -> i64 {
        self.input_tokens
            .saturating_add(self.cache_write_tokens)
            .saturating_add(self.cache_read_tokens)
    }

    /// The share of the bill that rewriting saves.
    pub fn saved_share(&self) -> Option<f64> {
        share(self.saved_cost?, self.cost?)
    }

    fn add(&mut self, turn: &PricedTurn) {
        let usage = turn.usage;
        self.requests += usage.requests;
        if turn.is_estimated {
            self.estimated_requests += usage.requests;
        }

        self.input_tokens = self.input_tokens.saturating_add(usage.fresh());
        self.cache_write_tokens = self.cache_write_tokens.saturating_add(usage.cache_written);
        self.cache_read_tokens = self.cache_read_tokens.saturating_add(usage.cached);
        self.output_tokens = self.output_tokens.saturating_add(usage.output);
        self.saved_tokens += turn.saved_tokens.round() as i64;
        add_money(&mut self.cost, turn.cost);
        add_money(&mut self.saved_cost, turn.saved_cost);
    }
}

impl Results {
    /// The share of their tokens that rewriting saves.
    pub fn saved_share(&self) -> Option<f64> {
        share(self.saved_tokens as f64, self.tokens as f64)
    }

    /// `is_new` is false for a result that an earlier conversation has counted. Then only its later turns add.
    fn add(&mut self, result: &PricedResult, is_new: bool) {
        if is_new {
            self.results += 1;
            self.tokens += result.tokens;
            self.saved_tokens += result.saved_tokens;
        }
        add_money(&mut self.cost, result.token_price.map(|price| price * result.tokens as f64));
        add_money(
            &mut self.saved_cost,
            result.token_price.map(|price| price * result.saved_tokens as f64),
        );
    }
}

/// The sums while the audit runs.
#[derive(Default)]
pub(super) struct Tally {
    conversations: i64,
    all: Spending,
    models: BTreeMap<String, Spending>,
    days: BTreeMap<String, Spending>,
    tools: BTreeMap<String, Results>,
    kinds: BTreeMap<String, Results>,
    costliest: Vec<CostlyResult>,
}

impl Tally {
    pub(super) fn add(&mut self, conversation: &Conversation, replayed: Replayed) {
        self.conversations += 1;
        for (turn, priced) in conversation.turns.iter().zip(&replayed.turns) {
            if !turn.bills_request && !turn.bills_reply {
                continue;
            }
            self.all.add(priced);
            self.models.entry(truncated(&turn.model)).or_default().add(priced);
            if !turn.day.is_empty() {
                self.days.entry(turn.day.clone()).or_default().add(priced);
            }
        }

        for result in replayed.results {
            let is_new = conversation.turns[result.first_turn].bills_request;
            let tool = truncated(&result.tool);
            self.tools.entry(tool.clone()).or_default().add(&result, is_new);
            self.kinds.entry(result.kind.into()).or_default().add(&result, is_new);

            if is_new {
                let mut row = Results::default();
                row.add(&result, true);
                let PricedResult { line, kind, times_sent, .. } = result;
                let file = conversation.file.display().to_string();
                self.costliest.push(CostlyResult { file, line, tool, kind, times_sent, row });
            }
        }

        // Ties are broken by the place, so that the order of the threads doesn't show.
        self.costliest.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        sort_costliest_first(&mut self.costliest, |result| {
            (result.row.cost, result.row.tokens * result.times_sent)
        });
        self.costliest.truncate(COSTLIEST_RESULTS);
    }

    pub(super) fn into_findings(self, audit: &Audit, read: ReadCounts) -> Findings {
        let mut models = rows(self.models);
        let mut tools = rows(self.tools);
        let mut kinds = rows(self.kinds);
        sort_costliest_first(&mut models, |model| (model.row.cost, model.row.all_input()));
        sort_costliest_first(&mut tools, |tool| (tool.row.cost, tool.row.tokens));
        sort_costliest_first(&mut kinds, |kind| (kind.row.cost, kind.row.tokens));

        let total = Total {
            saved_share: self.all.saved_share(),
            spending: self.all,
            conversations: self.conversations,
            result_tokens: kinds.iter().map(|kind| kind.row.tokens).sum(),
            saved_result_tokens: kinds.iter().map(|kind| kind.row.saved_tokens).sum(),
            files: read.files,
            skipped_files: read.skipped_files,
            damaged_lines: read.damaged_lines,
        };
        Findings {
            total,
            models,
            days: rows(self.days),
            tools,
            kinds,
            costliest: self.costliest,
            tokenizer: audit.rewriter.tokenizer.to_string(),
            priced_as: audit.model.map(String::from),
        }
    }
}

fn rows<T>(by_name: BTreeMap<String, T>) -> Vec<Named<T>> {
    by_name.into_iter().map(|(name, row)| Named { name, row }).collect()
}

/// By cost, and what has no price by tokens.
fn sort_costliest_first<T>(rows: &mut [T], cost_and_tokens: impl Fn(&T) -> (Option<f64>, i64)) {
    rows.sort_by_key(|row| {
        let (cost, tokens) = cost_and_tokens(row);
        std::cmp::Reverse((cost.map(|cost| (cost * 1e9) as i64), tokens))
    });
}
