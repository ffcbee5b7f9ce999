//! `tersely shrink --stats`: what was saved, by kind of result, and why the rest stayed.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use tersely_rewrite::request::Report;
use tersely_rewrite::{Kind, Reason, Rewriter};

use crate::cli::output::{self, counted, percent_saved};

#[derive(Serialize)]
pub(super) struct ShrinkStats {
    tokenizer: String,
    results: usize,
    results_packed: usize,
    /// The tokens of all tool results, also of those that stay.
    before: usize,
    minified: usize,
    after: usize,
    /// The tokens of all text in the request.
    request_before: usize,
    request_after: usize,
    /// The results that were rewritten.
    kinds: Vec<KindRow>,
    stayed: Vec<ReasonRow>,
}

#[derive(Serialize)]
struct KindRow {
    kind: &'static str,
    results: usize,
    before: usize,
    after: usize,
}

#[derive(Serialize)]
struct ReasonRow {
    reason: &'static str,
    #[serde(skip)]
    description: &'static str,
    results: usize,
    tokens: usize,
}

impl KindRow {
    fn new(kind: Kind) -> Self {
        Self { kind: kind.name(), results: 0, before: 0, after: 0 }
    }

    fn cells(&self) -> Vec<String> {
        vec![
            self.kind.into(),
            self.results.to_string(),
            self.before.to_string(),
            self.after.to_string(),
            percent_saved(self.before, self.after),
        ]
    }
}

impl ReasonRow {
    fn new(reason: Reason) -> Self {
        Self { reason: reason.name(), description: reason.description(), results: 0, tokens: 0 }
    }
}

impl ShrinkStats {
    pub(super) fn new(request: &str, reports: &[Report], rewriter: &Rewriter) -> Self {
        let (kinds, stayed) = group(reports, rewriter);

        let unchanged: usize = stayed.iter().map(|row| row.tokens).sum();
        let before = unchanged + kinds.iter().map(|row| row.before).sum::<usize>();
        let after = unchanged + kinds.iter().map(|row| row.after).sum::<usize>();

        // The request's count is rough, and must not fall below that of its results.
        let request_before = request_tokens(request, rewriter).max(before);
        Self {
            tokenizer: rewriter.tokenizer.to_string(),
            results: reports.len(),
            results_packed: kinds.iter().map(|row| row.results).sum(),
            before,
            minified: reports.iter().map(|report| minified_tokens(report, rewriter)).sum(),
            after,
            request_before,
            request_after: request_before - before + after,
            kinds,
            stayed,
        }
    }

    pub(super) fn describe(&self) -> String {
        let results = counted(self.results, "result");
        let mut lines = vec![format!("{} of {results} packed", self.results_packed)];

        if !self.kinds.is_empty() {
            let mut rows = vec![output::row(&["kind", "results", "before", "after", "saves"])];
            rows.extend(self.kinds.iter().map(KindRow::cells));
            lines.push(output::table(rows));
        }
        for row in &self.stayed {
            let results = counted(row.results, "result");
            lines.push(format!("stayed: {results} of {} tokens, {}", row.tokens, row.description));
        }

        let &Self { before, after, request_before, request_after, .. } = self;
        lines.push(format!(
            "tool results   {before} to {after} tokens ({}): saves {}",
            self.tokenizer,
            percent_saved(before, after)
        ));
        lines.push(format!(
            "whole request  about {request_before} to {request_after} tokens: saves {}",
            percent_saved(request_before, request_after)
        ));
        lines.join("\n")
    }
}

/// Sums the rewritten results by their kind, and the others by the reason that they stayed.
fn group(reports: &[Report], rewriter: &Rewriter) -> (Vec<KindRow>, Vec<ReasonRow>) {
    let mut kinds = BTreeMap::new();
    let mut stayed = BTreeMap::new();

    for report in reports {
        let before = rewriter.tokens(&report.before);
        match &report.rewritten.text {
            Ok(text) => {
                let kind = report.rewritten.kind;
                let row = kinds.entry(kind).or_insert(KindRow::new(kind));
                row.results += 1;
                row.before += before;
                row.after += rewriter.tokens(&[text]);
            }
            Err(reason) => {
                let row = stayed.entry(*reason).or_insert(ReasonRow::new(*reason));
                row.results += 1;
                row.tokens += before;
            }
        }
    }
    (kinds.into_values().collect(), stayed.into_values().collect())
}

/// The tokens of a result if its JSON were only minified.
fn minified_tokens(report: &Report, rewriter: &Rewriter) -> usize {
    let mut tokens = 0;
    for text in &report.before {
        tokens += match tersely::minify(text) {
            // The text of a file must keep its layout, even if it is JSON.
            Ok(json) if report.rewritten.kind != Kind::File => rewriter.tokens(&[json]),
            _ => rewriter.tokens(&[text]),
        };
    }
    tokens
}

fn request_tokens(request: &str, rewriter: &Rewriter) -> usize {
    match serde_json::from_str(request) {
        Ok(value) => visible_tokens(&value, rewriter),
        // The request nests deeper than serde_json reads.
        Err(_) => rewriter.tokens(&[request]),
    }
}

/// Roughly the tokens that a model reads of a part of a request: its strings, without the JSON around them.
fn visible_tokens(value: &Value, rewriter: &Rewriter) -> usize {
    match value {
        Value::String(text) => rewriter.tokens(&[text]),
        Value::Array(items) => items.iter().map(|item| visible_tokens(item, rewriter)).sum(),
        Value::Object(members) => {
            members.iter().map(|(key, value)| member_tokens(key, value, rewriter)).sum()
        }
        _ => 0,
    }
}

fn member_tokens(key: &str, value: &Value, rewriter: &Rewriter) -> usize {
    match key {
        // A model reads these as JSON: the tools' definitions, and results that are values.
        "tools" | "functions" | "toolConfig" | "json" | "response" => {
            rewriter.tokens(&[value.to_string()])
        }
        _ => visible_tokens(value, rewriter),
    }
}
