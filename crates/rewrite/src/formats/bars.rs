//! Tables with bars between their cells and a rule below the header: Markdown's, psql's and MySQL's.

use std::fmt;

use super::rows::{Cells, padded, to_json};
use super::{Format, Search, Span};
use crate::lines::Lines;

const WORDS: &str = "table with bars";
const MIN_ROWS: usize = 3;

/// The rule below the header, with each run of dashes as one. None for Markdown's plain rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Rule(Option<String>);

impl Rule {
    pub(super) fn parse(words: &str) -> Option<Self> {
        match words.strip_prefix(WORDS)? {
            "" => Some(Self(None)),
            rule => Some(Self(Some(short_rule(rule.strip_prefix(' ')?)?))),
        }
    }

    pub(super) fn write(&self, json: &str) -> Option<String> {
        let cells = Cells::from_json(json)?;
        let widths = cells.widths();
        let plain = plain_rule(widths.len());
        let rule = self.0.as_deref().unwrap_or(&plain);
        let has_outer_bars = rule.starts_with(['|', '+']);

        let mut lines: Vec<_> = cells.0.iter().map(|row| padded(row, &widths, " | ")).collect();
        for line in &mut lines {
            *line = if has_outer_bars {
                format!("| {line} |")
            } else {
                format!(" {}", line.trim_end())
            };
        }

        let mut widened = String::new();
        for (index, part) in rule.split('-').enumerate() {
            if index > 0 {
                // The dashes also span the space on each side of a cell.
                widened.extend(std::iter::repeat_n('-', widths.get(index - 1)? + 2));
            }
            widened.push_str(part);
        }
        lines.insert(1, widened);
        Some(lines.join("\n"))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Some(rule) => write!(f, "{WORDS} {rule}"),
            None => f.write_str(WORDS),
        }
    }
}

fn plain_rule(columns: usize) -> String {
    "|-".repeat(columns) + "|"
}

/// A rule without its spaces, and with each run of dashes as one. None if the line is no rule.
fn short_rule(line: &str) -> Option<String> {
    if !line.bytes().all(|byte| b"-:|+ ".contains(&byte)) || !line.contains(['|', '+']) {
        return None;
    }
    let mut rule: Vec<_> = line.chars().filter(|&c| c != ' ').collect();
    rule.dedup_by(|a, b| *a == '-' && *b == '-');
    Some(rule.into_iter().collect())
}

pub(super) fn table_at(lines: &Lines, first: usize) -> Search {
    let none = Search::none_before(first + 1);
    if first + 1 == lines.len() {
        return none;
    }
    let Some(rule) = short_rule(lines.text(first + 1)) else { return none };
    let columns = rule.matches('-').count();
    let has_outer_bars = rule.starts_with(['|', '+']);

    if columns < 2 {
        return none;
    }

    let Some(names) = cells(lines.text(first), has_outer_bars, columns) else { return none };
    let rows: Vec<_> = (first + 2..lines.len())
        .map_while(|index| cells(lines.text(index), has_outer_bars, columns))
        .collect();
    if rows.len() < MIN_ROWS {
        return none;
    }

    let end = first + 2 + rows.len();
    let rule = if rule == plain_rule(columns) { Rule(None) } else { Rule(Some(rule)) };
    let span = Span::of_lines(lines, first..end, Format::Bars(rule), to_json(&names, &rows));
    Search { span: Some(span), next_line: end }
}

/// The cells of a row. None unless it has so many columns.
fn cells(line: &str, has_outer_bars: bool, columns: usize) -> Option<Vec<&str>> {
    let line =
        if has_outer_bars { line.trim_end().strip_prefix('|')?.strip_suffix('|')? } else { line };

    let mut cells = Vec::new();
    let mut start = 0;

    // In Markdown, `\|` is a bar within a cell.
    for (at, _) in line.match_indices('|').filter(|(at, _)| !line[..*at].ends_with('\\')) {
        cells.push(line[start..at].trim_matches(' '));
        start = at + 1;
    }
    cells.push(line[start..].trim_matches(' '));

    if cells.len() == columns { Some(cells) } else { None }
}
