//! What `tersely audit` prints.

use serde::Serialize;
use tersely_pack::internal::printable;
use tersely_stats::audit::{CostlyResult, Findings, Named, Results, Spending};
use tersely_stats::figures::{dollars, grouped, percent};

use crate::cli::output::{row, table_of_numbers};

/// `--json` has all rows.
const MAX_ROWS: usize = 10;
const MAX_COSTLIEST: usize = 5;

#[derive(Serialize)]
pub(super) struct Json<'f> {
    #[serde(flatten)]
    pub(super) findings: &'f Findings,
    pub(super) notes: Vec<String>,
}

pub(super) fn describe(findings: &Findings) -> String {
    let mut sections = vec![format!("{}.", findings.extent()), bill(findings)];
    if !findings.kinds.is_empty() {
        sections.push(results(findings));
        sections.push(costliest(&findings.costliest));
    }

    let notes: Vec<_> =
        findings.notes().iter().map(|note| printable(&format!("- {note}")).to_string()).collect();
    sections.push(notes.join("\n"));

    let mut verdict = findings.verdict();
    if findings.is_worthwhile() {
        verdict += "\n`tersely launch` does that for a coding agent, and `tersely gateway` for any other client.";
    }
    sections.push(verdict);
    sections.join("\n\n")
}

fn bill(findings: &Findings) -> String {
    let mut rows = vec![row(&[
        "model",
        "requests",
        "fresh input",
        "cache writes",
        "cache reads",
        "output",
        "cost",
        "saved",
        "of the bill",
    ])];
    rows.extend(findings.models.iter().map(|model| bill_row(&model.name, &model.row)));
    if findings.models.len() > 1 {
        rows.push(bill_row("total", &findings.total.spending));
    }
    table_of_numbers(rows)
}

fn bill_row(name: &str, row: &Spending) -> Vec<String> {
    let counts = [
        row.requests,
        row.input_tokens,
        row.cache_write_tokens,
        row.cache_read_tokens,
        row.output_tokens,
    ];

    let mut cells = vec![name.into()];
    cells.extend(counts.map(grouped));
    cells.extend([dollars(row.cost), dollars(row.saved_cost), percent(row.saved_share())]);
    cells
}

/// Tools and kinds go into one table, so that their columns line up.
fn results(findings: &Findings) -> String {
    let mut rows = Vec::new();
    for (heading, groups) in [("tool", &findings.tools), ("kind", &findings.kinds)] {
        rows.push(row(&[heading, "results", "tokens", "tokens saved", "cost", "saved"]));
        for Named { name, row } in groups.iter().take(MAX_ROWS) {
            rows.push(results_row(name.clone(), row.results, row));
        }
        rows.push(row(&[""; 6]));
    }
    table_of_numbers(rows).trim_end().into()
}

fn results_row(name: String, count: i64, row: &Results) -> Vec<String> {
    vec![
        name,
        grouped(count),
        grouped(row.tokens),
        percent(row.saved_share()),
        dollars(row.cost),
        dollars(row.saved_cost),
    ]
}

fn costliest(results: &[CostlyResult]) -> String {
    let mut rows =
        vec![row(&["costliest result", "times sent", "tokens", "tokens saved", "cost", "saved"])];
    let mut places = vec![String::from("where")];
    for result in results.iter().take(MAX_COSTLIEST) {
        rows.push(results_row(
            format!("{} ({})", result.tool, result.kind),
            result.times_sent,
            &result.row,
        ));
        places.push(printable(&format!("{}:{}", result.file, result.line)).to_string());
    }

    // The places are long, and are not numbers, so they follow the aligned columns.
    let table = table_of_numbers(rows);
    let lines: Vec<_> =
        table.lines().zip(places).map(|(line, place)| format!("{line}  {place}")).collect();
    lines.join("\n")
}
