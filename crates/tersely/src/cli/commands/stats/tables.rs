//! What `tersely stats` shows to a person.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use tersely_stats::{Account, Counts, Key, Outcome, Usage};

use super::{Aspect, Recorded};
use crate::cli::output;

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

pub(super) fn describe(recorded: &Recorded, aspects: &[Aspect]) -> String {
    let mut sections = Vec::new();
    if !recorded.rows.is_empty() {
        sections.push(savings(recorded, aspects));
    }
    if !recorded.usage.is_empty() {
        sections.push(provider_usage(&recorded.usage));
    }
    sections.join("\n\n")
}

fn savings(recorded: &Recorded, aspects: &[Aspect]) -> String {
    // All aspects go into one table, so that their columns line up.
    let mut rows = Vec::new();
    for &aspect in aspects {
        let heading =
            [&output::name_of(&aspect), "results", "before", "minified", "after", "saved"];
        rows.push(output::row(&heading));
        for (name, counts) in group(&recorded.rows, aspect) {
            rows.push(savings_row(name, &counts));
        }
        rows.push(vec![String::new(); heading.len()]);
    }
    let total = recorded.total();
    rows.push(savings_row("total".into(), &total));

    let tokenizers: BTreeSet<_> =
        recorded.rows.iter().map(|(key, _)| key.tokenizer.as_str()).collect();
    format!(
        "{}\n\nTokens by {}; for Claude, whose tokenizer is not public, they are an estimate. Against minified JSON: {} saved.",
        table_of_numbers(rows),
        Vec::from_iter(tokenizers).join(", "),
        saved(total.minified, total.after),
    )
}

/// Sums the counts by one aspect. Days are in order, and other groups have the most tokens first.
fn group(rows: &[(Key, Counts)], aspect: Aspect) -> Vec<(String, Counts)> {
    let mut by_name = BTreeMap::<String, Counts>::new();
    for (key, counts) in rows {
        *by_name.entry(group_name(key, aspect)).or_default() += *counts;
    }

    let mut groups = Vec::from_iter(by_name);
    if aspect != Aspect::Day {
        groups.sort_by_key(|(_, counts)| Reverse(counts.before));
    }
    groups
}

fn group_name(key: &Key, aspect: Aspect) -> String {
    match aspect {
        Aspect::Server => key.server.clone(),
        Aspect::Tool => format!("{} {}", key.server, key.tool),
        Aspect::Day => key.day.clone(),
        Aspect::Outcome => outcome_label(&key.outcome).into(),
    }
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

fn savings_row(name: String, counts: &Counts) -> Vec<String> {
    vec![
        name,
        counts.results.to_string(),
        counts.before.to_string(),
        counts.minified.to_string(),
        counts.after.to_string(),
        saved(counts.before, counts.after),
    ]
}

fn saved(before: i64, after: i64) -> String {
    if before == 0 {
        return "-".into();
    }
    format!("{:.1}%", 100.0 - 100.0 * after as f64 / before as f64)
}

fn provider_usage(accounts: &[(Account, Usage)]) -> String {
    let mut by_model = BTreeMap::<String, Usage>::new();
    for (Account { source, server, model, .. }, usage) in accounts {
        *by_model.entry(format!("{source} {server} {model}")).or_default() += *usage;
    }

    let mut rows = vec![output::row(&[
        "reported by the provider",
        "requests",
        "input",
        "of it cached",
        "written to cache",
        "output",
    ])];
    for (name, usage) in by_model {
        rows.push(vec![
            name,
            usage.requests.to_string(),
            usage.input.to_string(),
            usage.cached.to_string(),
            usage.cache_written.to_string(),
            usage.output.to_string(),
        ]);
    }
    table_of_numbers(rows)
}

/// A table in which all columns but the first are aligned to the right.
fn table_of_numbers(mut rows: Vec<Vec<String>>) -> String {
    for column in 1..rows[0].len() {
        let width = rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
        for row in &mut rows {
            row[column] = format!("{:>width$}", row[column]);
        }
    }
    output::table(rows)
}
