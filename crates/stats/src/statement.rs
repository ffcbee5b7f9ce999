//! The ledger's rows with their prices, as the command and the page show them.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::{Timestamp, ToSpan, tz};
use serde::Serialize;

use crate::counter::Counts;
use crate::error::Error;
use crate::figures::{add_money, share};
use crate::prices::Prices;
use crate::store::Store;
use crate::sums::{Account, Event, Key, Sums};
use crate::usage::{Tokens, Usage};

/// The dates in UTC of the last `count` days, oldest first. Today is one of them.
pub fn last_days(count: u32) -> impl DoubleEndedIterator<Item = String> {
    let today = tz::Offset::UTC.to_datetime(Timestamp::now()).date();
    let newest_first: Vec<_> = today
        .series((-1).day())
        .take_while(|day| day.year() >= 1970)
        .take(count as usize)
        .collect();
    newest_first.into_iter().rev().map(|day| day.to_string())
}

/// Rows of the ledger. Money is in US dollars, and none where a model has no price.
#[derive(Debug, Default, Serialize)]
pub struct Statement {
    /// The tokens of tool results, as we counted them.
    pub rows: Vec<SavingRow>,
    /// What providers reported.
    pub usage: Vec<UsageRow>,
    /// What else gateways counted.
    pub events: Vec<EventRow>,
}

/// Some tool results.
#[derive(Debug, Serialize)]
#[allow(missing_docs, reason = "the types say what the fields are")]
pub struct SavingRow {
    #[serde(flatten)]
    pub key: Key,
    #[serde(flatten)]
    pub counts: Counts,
    pub saved_cost: Option<f64>,
}

/// Some requests.
#[derive(Debug, Serialize)]
#[allow(missing_docs, reason = "the types say what the fields are")]
pub struct UsageRow {
    #[serde(flatten)]
    pub account: Account,
    #[serde(flatten)]
    pub usage: Usage,
    pub cost: Option<f64>,
}

/// Some events.
#[derive(Debug, Serialize)]
#[allow(missing_docs, reason = "the types say what the fields are")]
pub struct EventRow {
    #[serde(flatten)]
    pub event: Event,
    pub count: i64,
}

/// The sum of some rows.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Bill {
    /// Of tool results.
    #[serde(flatten)]
    pub counts: Counts,
    /// What providers reported.
    #[serde(skip)]
    pub usage: Usage,
    /// What the requests cost.
    pub cost: Option<f64>,
    /// What was saved, or would have been.
    pub saved_cost: Option<f64>,
    /// What the requests cost, or would have, without Tersely.
    pub full_cost: Option<f64>,
}

impl Bill {
    /// Adds a row of results.
    pub fn add_saving(&mut self, row: &SavingRow) {
        self.counts += row.counts;
        add_money(&mut self.saved_cost, row.saved_cost);
        // Measured traffic went out whole, so its cost has these tokens already.
        if !row.key.account.is_measured() {
            add_money(&mut self.full_cost, row.saved_cost);
        }
    }

    /// Adds a row of requests.
    pub fn add_usage(&mut self, row: &UsageRow) {
        self.usage += row.usage;
        add_money(&mut self.cost, row.cost);
        add_money(&mut self.full_cost, row.cost);
    }

    /// Adds all rows of a statement.
    pub fn add(&mut self, statement: &Statement) {
        for row in &statement.rows {
            self.add_saving(row);
        }
        for row in &statement.usage {
            self.add_usage(row);
        }
    }

    /// The saving as a share of the whole bill without Tersely.
    pub fn saved_share(&self) -> Option<f64> {
        share(self.saved_cost.unwrap_or(0.0), self.full_cost?)
    }
}

impl Statement {
    /// Reads a ledger from a day on. A file that isn't there has no rows, and is not made.
    pub fn read(path: &Path, first_day: Option<&str>, prices: &Prices) -> Result<Self, Error> {
        // If its existence can't be checked, opening says why.
        if !path.try_exists().unwrap_or(true) {
            return Ok(Self::default());
        }

        // Days are compared as text, and the empty text comes before all of them.
        let sums = Store::open(path)?.read(first_day.unwrap_or(""))?;
        Ok(Self::of(&sums, prices))
    }

    /// Prices some rows.
    pub fn of(sums: &Sums, prices: &Prices) -> Self {
        let mut rows = Vec::new();
        for (key, saving) in &sums.savings {
            // A saving counts at the price for small requests, which is the lowest.
            let saved_cost = cost(prices, &key.account, 0, saving.saved);
            rows.push(SavingRow { key: key.clone(), counts: saving.counts, saved_cost });
        }

        let mut by_account = BTreeMap::<&Account, (Usage, Option<f64>)>::new();
        for ((account, size), usage) in &sums.usage {
            let (all_usage, all_cost) = by_account.entry(account).or_default();
            *all_usage += *usage;
            add_money(all_cost, cost(prices, account, *size, usage.by_price()));
        }
        let usage = by_account.into_iter().map(|(account, (usage, cost))| UsageRow {
            account: account.clone(),
            usage,
            cost,
        });

        let events =
            sums.events.iter().map(|(event, &count)| EventRow { event: event.clone(), count });
        Self { rows, usage: usage.collect(), events: events.collect() }
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.usage.is_empty() && self.events.is_empty()
    }

    /// The sum of all rows.
    pub fn total(&self) -> Bill {
        let mut total = Bill::default();
        total.add(self);
        total
    }

    /// The sum for each name that `name_of` gives to an account.
    pub fn group<K: Ord>(&self, name_of: impl Fn(&Account) -> K) -> BTreeMap<K, Bill> {
        let mut groups = BTreeMap::<K, Bill>::new();
        for row in &self.rows {
            groups.entry(name_of(&row.key.account)).or_default().add_saving(row);
        }
        for row in &self.usage {
            groups.entry(name_of(&row.account)).or_default().add_usage(row);
        }
        groups
    }

    /// Takes out the rows of traffic that was only measured.
    #[must_use]
    pub fn take_measured(&mut self) -> Self {
        Self {
            rows: self.rows.extract_if(.., |row| row.key.account.is_measured()).collect(),
            usage: self.usage.extract_if(.., |row| row.account.is_measured()).collect(),
            events: self.events.extract_if(.., |row| row.event.account.is_measured()).collect(),
        }
    }
}

fn cost(prices: &Prices, account: &Account, size: i64, tokens: Tokens) -> Option<f64> {
    // The MCP proxy never learns which model reads its results.
    if account.model.is_empty() {
        return None;
    }
    Some(prices.rates(&account.model, &account.server, &account.day, size)?.cost(tokens))
}
