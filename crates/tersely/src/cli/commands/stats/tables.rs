//! What `tersely stats` shows to a person.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use tersely_stats::figures::{dollars, percent, share};
use tersely_stats::{Account, Bill, EventKind, EventRow, Key, Outcome, SavingRow, Statement};

use super::Aspect;
use crate::cli::output::{self, table_of_numbers};

/// Why a result passed through, or what else it cost.
const OUTCOME_LABELS: &[(Outcome, &str)] = &[
    (Outcome::Packed, "packed"),
    (Outcome::Paged, "paged: its first page"),
    (Outcome::More, "paged: a later page"),
    (Outcome::Overhead, "the paging tool's definition"),
    (Outcome::NotJson, "passed: text with nothing to save"),
    (Outcome::NotSmaller, "passed: packing saves nothing"),
    (Outcome::File, "passed: the text of a file"),
    (Outcome::Skipped, "passed: --only or --skip"),
    (Outcome::Error, "passed: an error"),
    (Outcome::NoText, "passed: no text"),
    (Outcome::Program, "passed: for a program"),
];

pub(super) fn describe(mut statement: Statement, aspects: &[Aspect]) -> String {
    let measured = statement.take_measured();

    let mut sections = sections_of(&statement, aspects, "saved");
    if !measured.is_empty() {
        sections.push(
            "With --measure-only nothing was changed. This is what would have been saved:".into(),
        );
        sections.extend(sections_of(&measured, aspects, "would have saved"));
    }
    sections.join("\n\n")
}

fn sections_of(statement: &Statement, aspects: &[Aspect], verb: &str) -> Vec<String> {
    let mut sections = Vec::new();
    if !statement.rows.is_empty() {
        sections.push(savings(statement, aspects));
    }
    if !statement.usage.is_empty() {
        sections.push(provider_usage(statement, aspects.contains(&Aspect::Team)));
    }
    if !statement.events.is_empty() {
        sections.push(events(&statement.events));
    }

    let total = statement.total();
    if total.saved_cost.is_some() && total.saved_share().is_some() {
        sections.push(format!(
            "Tersely {verb} {} of {}: {} of the whole bill. A result that is sent again counts at the cached price.",
            dollars(total.saved_cost),
            dollars(total.full_cost),
            percent(total.saved_share()),
        ));
    }
    sections
}

fn savings(statement: &Statement, aspects: &[Aspect]) -> String {
    let total = statement.total();
    // The MCP proxy alone knows no model, and so no price.
    let columns = if total.saved_cost.is_some() { 7 } else { 6 };

    // All aspects go into one table, so that their columns line up.
    let mut rows = Vec::new();
    for &aspect in aspects {
        rows.push(output::row(&[
            &output::name_of(&aspect),
            "results",
            "before",
            "minified",
            "after",
            "saved",
            "in money",
        ]));
        for (name, sum) in group(&statement.rows, aspect) {
            rows.push(savings_row(name, &sum));
        }
        rows.push(vec![String::new(); columns]);
    }
    rows.push(savings_row("total".into(), &total));
    for row in &mut rows {
        row.truncate(columns);
    }

    let tokenizers: BTreeSet<_> =
        statement.rows.iter().map(|row| row.key.tokenizer.as_str()).collect();
    format!(
        "{}\n\nTokens by {}; for Claude, whose tokenizer is not public, they are an estimate. Against minified JSON: {} saved.",
        table_of_numbers(rows),
        Vec::from_iter(tokenizers).join(", "),
        saved(total.counts.minified, total.counts.after),
    )
}

/// Sums the rows by one aspect. Days are in order, and other groups have the most tokens first.
fn group(rows: &[SavingRow], aspect: Aspect) -> Vec<(String, Bill)> {
    let mut by_name = BTreeMap::<String, Bill>::new();
    for row in rows {
        by_name.entry(group_name(&row.key, aspect)).or_default().add_saving(row);
    }

    let mut groups = Vec::from_iter(by_name);
    if aspect != Aspect::Day {
        groups.sort_by_key(|(_, sum)| Reverse(sum.counts.before));
    }
    groups
}

fn group_name(key: &Key, aspect: Aspect) -> String {
    let Account { day, server, model, team, .. } = &key.account;
    match aspect {
        Aspect::Server => server.clone(),
        Aspect::Tool => format!("{server} {}", key.tool),
        Aspect::Day => day.clone(),
        Aspect::Outcome => outcome_label(&key.outcome).into(),
        Aspect::Model => name_or(model, "(not known)"),
        Aspect::Team => name_or(team, "(no team)"),
    }
}

fn name_or(name: &str, stand_in: &str) -> String {
    if name.is_empty() { stand_in.into() } else { name.into() }
}

fn outcome_label(stored_name: &str) -> &str {
    for (outcome, label) in OUTCOME_LABELS {
        if outcome.name() == stored_name {
            return label;
        }
    }
    // Another release may have stored an outcome that this one doesn't know.
    stored_name
}

fn savings_row(name: String, Bill { counts, saved_cost, .. }: &Bill) -> Vec<String> {
    vec![
        name,
        counts.results.to_string(),
        counts.before.to_string(),
        counts.minified.to_string(),
        counts.after.to_string(),
        saved(counts.before, counts.after),
        dollars(*saved_cost),
    ]
}

fn saved(before: i64, after: i64) -> String {
    percent(share(before as f64 - after as f64, before as f64))
}

fn provider_usage(statement: &Statement, by_team: bool) -> String {
    let groups = statement.group(|Account { source, server, model, team, .. }| {
        if by_team { name_or(team, "(no team)") } else { format!("{source} {server} {model}") }
    });

    let mut rows = vec![output::row(&[
        "reported by the provider",
        "requests",
        "input",
        "of it cached",
        "written to cache",
        "output",
        "cost",
        "saved",
        "of the bill",
    ])];
    for (name, bill) in groups.into_iter().filter(|(_, bill)| bill.usage.requests > 0) {
        let usage = bill.usage;
        let counts = [usage.requests, usage.input, usage.cached, usage.cache_written, usage.output];

        let mut cells = vec![name];
        cells.extend(counts.map(|count| count.to_string()));
        cells.extend([dollars(bill.cost), dollars(bill.saved_cost), percent(bill.saved_share())]);
        rows.push(cells);
    }

    let mut text = table_of_numbers(rows);
    if statement.usage.iter().any(|row| row.cost.is_none()) {
        text += "\n\nA model with no price has tokens only. Give it [prices] in tersely.toml.";
    }
    text
}

fn events(events: &[EventRow]) -> String {
    let mut counts = BTreeMap::<_, i64>::new();
    for EventRow { event, count } in events {
        *counts
            .entry((event_label(&event.kind), &event.account.server, &event.route))
            .or_default() += count;
    }

    let mut rows = vec![output::row(&["requests", "what happened", "server", "route"])];
    for ((label, server, route), count) in counts {
        rows.push(output::row(&[&format!("{count:8}"), label, server, route]));
    }
    output::table(rows)
}

fn event_label(stored_name: &str) -> &str {
    match EventKind::named(stored_name) {
        Some(EventKind::UnknownPath) => "passed: not a conversation's path",
        Some(EventKind::UnknownBody) => "passed: a body that isn't understood",
        Some(EventKind::Signed) => "passed: the body is signed",
        Some(EventKind::NoUsage) => "not in the bill: the reply had no usage",
        Some(EventKind::ThinkingDropped) => "sent again: earlier thinking was dropped",
        None => stored_name,
    }
}
