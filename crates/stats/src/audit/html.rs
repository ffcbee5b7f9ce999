//! The findings as one page. It loads nothing, runs no script, and has names and numbers but no content.

use std::path::Path;

use super::findings::{CostlyResult, Findings, Named, Results, Spending};
use crate::figures::{dollars, grouped, percent, share};

const MAX_ROWS: usize = 20;
const MAX_DAYS: usize = 90;

/// The whole page.
pub fn html(findings: &Findings) -> String {
    let is_priced = findings.total.spending.cost.is_some();
    let notes: String =
        findings.notes().iter().map(|note| format!("<li>{}</li>", escaped(note))).collect();

    let sections = [
        tiles(findings),
        days(&findings.days, is_priced),
        spending_table(&findings.models, is_priced),
        results_table("By tool", &findings.tools, is_priced),
        results_table("By kind", &findings.kinds, is_priced),
        costliest_table(&findings.costliest, is_priced),
    ];
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Tersely audit</title>
<style>{style}</style>
<h1>{verdict}</h1>
<p>{extent}. In each bar, <span class="key kept"></span> stays and <span class="key saved"></span> is saved.</p>
{sections}
<h2>What is estimated</h2>
<ul>{notes}</ul>
</html>"#,
        style = include_str!("page.css"),
        verdict = escaped(&findings.verdict()),
        extent = findings.extent(),
        sections = sections.join("\n"),
    )
}

/// A whole and its saved part, in money or else in tokens.
#[derive(Clone, Copy)]
struct Bar {
    whole: f64,
    saved: f64,
}

impl Bar {
    fn of_spending(row: &Spending, is_priced: bool) -> Self {
        if is_priced {
            return Self { whole: row.cost.unwrap_or(0.0), saved: row.saved_cost.unwrap_or(0.0) };
        }
        Self { whole: row.all_input() as f64, saved: row.saved_tokens as f64 }
    }

    fn of_results(row: &Results, is_priced: bool) -> Self {
        if is_priced {
            return Self { whole: row.cost.unwrap_or(0.0), saved: row.saved_cost.unwrap_or(0.0) };
        }
        Self { whole: row.tokens as f64, saved: row.saved_tokens as f64 }
    }

    /// The lengths of the part that stays and of the saved part, where `longest` is 100.
    fn lengths(self, longest: f64) -> (f64, f64) {
        let scale = share(100.0, longest).unwrap_or(0.0);
        let saved = self.saved.max(0.0).min(self.whole);
        ((self.whole - saved) * scale, saved * scale)
    }
}

struct Row {
    name: String,
    bar: Bar,
    cells: Vec<String>,
}

fn tiles(findings: &Findings) -> String {
    let total = &findings.total;
    let results_saved = share(total.saved_result_tokens as f64, total.result_tokens as f64);
    let tiles = [
        ("The bill", dollars(total.spending.cost)),
        ("Would be saved", dollars(total.spending.saved_cost)),
        ("Of the bill", percent(total.saved_share)),
        ("Of the tokens of tool results", percent(results_saved)),
    ];
    let tiles = tiles.map(|(label, value)| format!("<div><dt>{label}</dt><dd>{value}</dd></div>"));
    format!("<dl>{}</dl>", tiles.concat())
}

fn days(days: &[Named<Spending>], is_priced: bool) -> String {
    let days = &days[days.len().saturating_sub(MAX_DAYS)..];
    let [first, .., last] = days else { return String::new() };
    let bars: Vec<_> = days.iter().map(|day| Bar::of_spending(&day.row, is_priced)).collect();
    let longest = bars.iter().map(|bar| bar.whole).fold(0.0, f64::max);
    let amount = |value: f64| if is_priced { dollars(Some(value)) } else { grouped(value as i64) };

    let mut columns = String::new();
    for (place, (day, bar)) in days.iter().zip(bars).enumerate() {
        let (kept, saved) = bar.lengths(longest);
        columns += &format!(
            r#"<g><title>{name}: {whole}, of which {part} is saved</title><rect class="kept" x="{place}.1" width="0.8" y="{kept_top:.2}" height="{kept:.2}"/><rect class="saved" x="{place}.1" width="0.8" y="{top:.2}" height="{saved:.2}"/></g>"#,
            name = day.name,
            whole = amount(bar.whole),
            part = amount(bar.saved),
            kept_top = 100.0 - kept,
            top = 100.0 - kept - saved,
        );
    }
    format!(
        r#"<h2>By day of use</h2><figure><svg viewBox="0 0 {count} 100" preserveAspectRatio="none" role="img" aria-label="The bill by day">{columns}</svg><figcaption><span>{first}</span><span>The highest is {highest}</span><span>{last}</span></figcaption></figure>"#,
        count = days.len(),
        first = first.name,
        last = last.name,
        highest = amount(longest),
    )
}

fn spending_table(models: &[Named<Spending>], is_priced: bool) -> String {
    let rows = models.iter().map(|Named { name, row }| {
        let tokens = [
            row.requests,
            row.input_tokens,
            row.cache_write_tokens,
            row.cache_read_tokens,
            row.output_tokens,
        ];
        let mut cells = Vec::from(tokens.map(grouped));
        cells.extend([dollars(row.cost), dollars(row.saved_cost)]);
        Row { name: name.clone(), bar: Bar::of_spending(row, is_priced), cells }
    });
    let headings =
        ["Requests", "Fresh input", "Cache writes", "Cache reads", "Output", "Cost", "Saved"];
    table("By model", &headings, rows)
}

fn results_table(title: &str, groups: &[Named<Results>], is_priced: bool) -> String {
    let rows = groups
        .iter()
        .map(|Named { name, row }| results_row(name.clone(), row.results, row, is_priced));
    table(title, &["Results", "Tokens", "Tokens saved", "Cost", "Saved"], rows)
}

fn costliest_table(costliest: &[CostlyResult], is_priced: bool) -> String {
    let rows = costliest.iter().map(|result| {
        // The page may be shared, and folders name people and projects.
        let file = Path::new(&result.file).file_name().unwrap_or(result.file.as_ref()).display();
        let name = format!("{} ({}), {file}:{}", result.tool, result.kind, result.line);
        results_row(name, result.times_sent, &result.row, is_priced)
    });
    table("The costliest results", &["Times sent", "Tokens", "Tokens saved", "Cost", "Saved"], rows)
}

fn results_row(name: String, count: i64, row: &Results, is_priced: bool) -> Row {
    let cells = vec![
        grouped(count),
        grouped(row.tokens),
        percent(row.saved_share()),
        dollars(row.cost),
        dollars(row.saved_cost),
    ];
    Row { name, bar: Bar::of_results(row, is_priced), cells }
}

fn table(title: &str, headings: &[&str], rows: impl Iterator<Item = Row>) -> String {
    let rows: Vec<_> = rows.take(MAX_ROWS).collect();
    if rows.is_empty() {
        return String::new();
    }
    let longest = rows.iter().map(|row| row.bar.whole).fold(0.0, f64::max);

    let headings: String =
        headings.iter().map(|heading| format!(r#"<th scope="col">{heading}</th>"#)).collect();
    let mut body = String::new();
    for Row { name, bar, cells } in rows {
        let (kept, saved) = bar.lengths(longest);
        let cells: String = cells.iter().map(|cell| format!("<td>{cell}</td>")).collect();
        body += &format!(
            r#"<tr><th scope="row">{name}</th><td><svg viewBox="0 0 100 1" preserveAspectRatio="none" aria-hidden="true"><rect class="kept" width="{kept:.2}" height="1"/><rect class="saved" x="{kept:.2}" width="{saved:.2}" height="1"/></svg></td>{cells}</tr>"#,
            name = escaped(&name),
        );
    }
    format!("<h2>{title}</h2><table><tr><td></td><td></td>{headings}</tr>{body}</table>")
}

/// For the text of an element. No name goes into an attribute.
fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
