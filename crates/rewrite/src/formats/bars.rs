//! Tables with bars between their cells and a rule below the header: Markdown's, psql's and MySQL's.

use std::fmt;

use super::rows::{Cells, padded, to_json};
use super::{Format, Search, Span};
use crate::lines::Lines;

const WORDS: &str = "table with bars";
const FEWEST_ROWS: usize = 3;

/// The rule below the header, with each run of dashes as one. None for Markdown's plain rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Rule(Option<String>);

impl Rule {
    pub(super) fn parse(words: &str) -> Option<Self> {
        match words.strip_prefix(WORDS)? {
            "" => Some(Self(None)),
            rule => Some(Self(Some(shortened(rule.strip_prefix(' ')?)?))),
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
            let dashes = if index == 0 { 0 } else { widths.get(index - 1)? + 2 };
            widened.extend(std::iter::repeat_n('-', dashes));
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

/// None if the line is no rule.
fn shortened(line: &str) -> Option<String> {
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
    let Some(rule) = shortened(lines.text(first + 1)) else { return none };
    let columns = rule.matches('-').count();
    let has_outer_bars = rule.starts_with(['|', '+']);

    let row_at =
        |index: usize| cells(lines.text(index), has_outer_bars).filter(|row| row.len() == columns);
    let Some(names) = row_at(first).filter(|_| columns >= 2) else { return none };
    let rows: Vec<_> = (first + 2..lines.len()).map_while(row_at).collect();
    if rows.len() < FEWEST_ROWS {
        return none;
    }

    let end = first + 2 + rows.len();
    let format = Format::Bars(Rule(Some(rule).filter(|rule| *rule != plain_rule(columns))));
    Search {
        span: Some(Span::of_lines(lines, first..end, format, to_json(&names, rows.iter()))),
        next_line: end,
    }
}

fn cells(line: &str, has_outer_bars: bool) -> Option<Vec<&str>> {
    let line =
        if has_outer_bars { line.trim_end().strip_prefix('|')?.strip_suffix('|')? } else { line };

    let mut cells = Vec::new();
    let mut start = 0;
    for (at, _) in line.match_indices('|').filter(|(at, _)| !line[..*at].ends_with('\\')) {
        cells.push(line[start..at].trim_matches(' '));
        start = at + 1;
    }
    cells.push(line[start..].trim_matches(' '));
    Some(cells)
}
